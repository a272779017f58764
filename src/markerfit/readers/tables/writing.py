"""Writing a matrix with its features in rows, so that reading it back gives the same numbers."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from xopen import xopen

from markerfit.errors import InputError
from markerfit.runtime.events import progress
from markerfit.runtime.files import as_text, atomic_path
from markerfit.runtime.threads import spans

VALUES_AT_ONCE = 1 << 19


def check_suffix(path: Path, parquet: bool) -> None:
    """Refuse a name that promises a format which would not be written."""
    if not re.search(r"\.(tsv|txt|csv)(\.gz)?$" + (r"|\.parquet$" if parquet else ""), path.name):
        choices = ".tsv, .txt or .csv, with or without .gz" + (", or .parquet" if parquet else "")
        raise InputError(f"Cannot write {path} in the format that its name suggests. End it in {choices}.")


def write_matrix(expression: pd.DataFrame, symbols: pd.Series | None, path: Path) -> None:
    """Write samples x features values, turned round, in the format that the suffix names."""
    text = {"feature": expression.columns.tolist()}
    if symbols is not None:
        text["symbol"] = [symbol if isinstance(symbol, str) else "" for symbol in symbols]
    header, values = [*text, *expression.index], expression.to_numpy()
    with atomic_path(path) as partial:
        if path.suffix == ".parquet":
            pq.write_table(pa.table([*map(pa.array, text.values()), *map(pa.array, values)], header), partial)
            return
        delimiter = "," if path.name.removesuffix(".gz").endswith(".csv") else "\t"
        with (
            xopen(partial, "wt", threads=0, compresslevel=2, newline="") as file,
            progress(f"Writing {path.name}", values.shape[1]) as advance,
        ):
            file.write(_joined(header, delimiter) + "\n")
            for span in spans(values.shape[1], VALUES_AT_ONCE // len(values)):
                names = zip(*(cells[span] for cells in text.values()), strict=True)
                rows = zip(names, _number_rows(values[:, span].T, delimiter), strict=True)
                file.writelines(
                    f"{_joined(cells, delimiter)}{delimiter}{numbers}\n" for cells, numbers in rows
                )
                advance(span.stop - span.start)


def _joined(cells: Iterable[str], delimiter: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter).writerow(map(as_text, cells))
    return line.getvalue().removesuffix("\r\n")


def _number_rows(block: np.ndarray, delimiter: str) -> list[str]:
    # Arrow writes the shortest digits that read back exactly, many times faster than pandas does.
    cells = pa.array(block.ravel(), from_pandas=True).cast(pa.string()).fill_null("NA")
    rows = pa.ListArray.from_arrays(np.arange(0, block.size + 1, block.shape[1], dtype=np.int32), cells)
    return pc.binary_join(rows, delimiter).to_pylist()
