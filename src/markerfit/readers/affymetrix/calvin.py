"""Command Console ("Calvin") CEL files: big-endian, with nested headers and named data sets."""

import re

import numpy as np

from markerfit.readers.affymetrix.binary import Cursor
from markerfit.readers.affymetrix.header import Header, chip_type, scan_date

FILE_HEADER_BYTES = 10
INTENSITY_FILE = b"affymetrix-calvin-intensity"
FLOAT32 = 6
MAX_DATA_SETS = 100


def read_header(start: bytes) -> Header:
    """The header, from the file's own parameters and those of the scan that it was made from."""
    kind = Cursor(start, ">", FILE_HEADER_BYTES).counted()
    if kind != INTENSITY_FILE:
        raise ValueError(f"it holds {kind[:60].decode('latin-1')!r}, not one channel of cell intensities")
    parameters = _all_parameters(Cursor(start, ">", FILE_HEADER_BYTES))
    cols, rows = (
        int.from_bytes(parameters.get(f"affymetrix-cel-{side}", b"")[:4]) for side in ("cols", "rows")
    )
    chip, stated, scanner, partial = (
        _text(parameters.get(f"affymetrix-{name}", b""))
        for name in ("array-type", "scan-date", "dat-header", "partial-dat-header")
    )
    day = re.match(r"\d{4}-\d\d-\d\d", stated)
    return Header(chip or chip_type(scanner), cols, rows, day[0] if day else scan_date(scanner or partial))


def read_intensities(data: bytes, _header: Header) -> np.ndarray:
    """The first group's ``Intensity`` data set. The others are walked too, to notice a cut-off file."""
    cursor = Cursor(data, ">", 6)
    (cursor.position,) = cursor.fields("I")
    _next_group, cursor.position, n_sets = cursor.fields("IIi")
    if n_sets > MAX_DATA_SETS:
        raise ValueError(f"it claims {n_sets:,} data sets")
    intensities = None
    for _ in range(n_sets):
        first_row, next_set = cursor.fields("II")
        name = _text(cursor.counted(2))
        _parameters(cursor)
        columns = [_column(cursor) for _ in range(cursor.fields("I")[0])]
        (n_rows,) = cursor.fields("I")
        cursor.position = first_row
        if name == "Intensity" and columns == [(FLOAT32, 4)]:
            intensities = cursor.array(">f4", n_rows).astype(np.float32)
        elif n_rows:
            cursor.skip(n_rows * sum(width for _kind, width in columns))
        cursor.position = next_set
    if intensities is None:
        raise ValueError("it has no data set of intensities")
    return intensities


def _column(cursor: Cursor) -> tuple[int, ...]:
    """A column's type and its width in bytes; its name is passed over."""
    cursor.counted(2)
    return cursor.fields("bi")


def _all_parameters(cursor: Cursor) -> dict[str, bytes]:
    """The parameters of a data header and of its ancestors, which follow it; the nearest wins."""
    parameters: dict[str, bytes] = {}
    pending = 1
    while pending > 0:
        for width in (1, 1, 2, 2):  # Type, file id, creation time and locale.
            cursor.counted(width)
        for name, value in _parameters(cursor):
            parameters.setdefault(name, value)
        pending += cursor.fields("i")[0] - 1
    return parameters


def _parameters(cursor: Cursor) -> list[tuple[str, bytes]]:
    """Names and raw values. Each one's third field, its MIME type, follows from its name."""
    count = cursor.fields("i")[0]
    return [(_text(cursor.counted(2)), cursor.counted(), cursor.counted(2))[:2] for _ in range(count)]


def _text(raw: bytes) -> str:
    return raw.decode("utf-16-be", errors="replace").partition("\0")[0]
