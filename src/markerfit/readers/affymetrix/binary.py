"""Reading bytes that may be cut off, corrupt or dishonest about their size."""

import re
import struct
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from markerfit.runtime.limits import MAX_FEATURES

MAX_CELLS = MAX_FEATURES


def check_grid(cols: int, rows: int) -> None:
    """Refuse a chip size that no real file has, before anything is allocated for it."""
    if cols < 1 or rows < 1 or cols * rows > MAX_CELLS:
        raise ValueError(f"it claims {cols:,} x {rows:,} cells, and a chip can have 1 to {MAX_CELLS:,}")


def setting(text: bytes, key: str) -> str:
    """The value of the first ``key=value`` line."""
    found = re.search(rb"(?:^|\n)" + key.encode() + rb"=([^\r\n]*)", text)
    if not found:
        raise ValueError(f"a {key}= line is missing")
    return found[1].decode("latin-1").strip()


def tab_columns(text: bytes | memoryview, types: dict[int, str]) -> list[Any]:
    """Some columns of tab-separated lines as Arrow arrays; ``types`` maps their positions to Arrow types."""
    import pyarrow as pa
    from pyarrow import csv

    named = {f"f{position}": pa.type_for_alias(kind) for position, kind in types.items()}
    try:
        table = csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(use_threads=False, autogenerate_column_names=True),
            csv.ParseOptions(delimiter="\t", quote_char=False),
            csv.ConvertOptions(include_columns=list(named), column_types=named, null_values=[]),
        )
    except pa.ArrowKeyError:
        raise ValueError("its table lacks columns") from None
    return table.columns


class Cursor:
    """Reads binary fields in one byte order (``<`` or ``>``), and never past the end."""

    def __init__(self, data: bytes, order: str, position: int = 0) -> None:
        self.data, self.order, self.position = data, order, position

    def skip(self, size: int) -> int:
        """Move on by ``size`` bytes, and return where they start."""
        start = self.position
        if size < 0 or not 0 <= start <= len(self.data) - size:
            raise ValueError(f"it has no room for the {size:,} bytes that it claims at byte {start:,}")
        self.position += size
        return start

    def fields(self, layout: str) -> tuple[Any, ...]:
        """The next fields, in ``struct``'s notation."""
        layout = self.order + layout
        return struct.unpack_from(layout, self.data, self.skip(struct.calcsize(layout)))

    def take(self, size: int) -> bytes:
        """The next ``size`` bytes."""
        return self.data[self.skip(size) : self.position]

    def counted(self, width: int = 1) -> bytes:
        """A 32-bit count, then that many items of ``width`` bytes."""
        return self.take(self.fields("i")[0] * width)

    def array(self, dtype: DTypeLike, count: int) -> np.ndarray:
        """A view of the next ``count`` records."""
        return np.frombuffer(self.data, dtype, count, self.skip(np.dtype(dtype).itemsize * count))
