"""What a command checks before it writes a single file."""

from collections.abc import Iterable
from pathlib import Path

from markerfit.errors import InputError
from markerfit.runtime.files import refuse_overwrite

_NOT_TEXT = (".xlsx", ".xls", ".ods", ".parquet", ".h5ad", ".json", ".html", ".mkf")


def check_table_name(output: Path, force: bool) -> None:
    """Refuse, before any work, a name that is taken or that promises anything but a text table."""
    if str(output) == "-":
        raise InputError("The table cannot go to standard output. Give the name of a file.")
    if output.suffix.lower() in _NOT_TEXT:
        raise InputError(f"Cannot write {output}: the table is plain text. End its name in .tsv or .csv.")
    refuse_overwrite(output, force)


def refuse_input(output: Path, inputs: Iterable[Path | None]) -> None:
    """Not even ``--force`` replaces a file that the command reads."""
    if output.exists() and any(map(output.samefile, filter(None, inputs))):
        raise InputError(f"{output} is an input of this command. Choose another name.")
