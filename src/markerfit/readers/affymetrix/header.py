"""What a CEL file says about itself, whatever its version."""

import re
from dataclasses import dataclass
from datetime import date

from markerfit.readers.affymetrix.binary import check_grid

CHIP = re.compile(r"(?<![^\s\x14])([^\s\x14]+)\.1sq", re.IGNORECASE)
# Some scanners pad with spaces, and wrote the year 2000 as " 0".
SCAN_DATE = re.compile(r"(\d\d?)/([ \d]?\d)/([ \d]\d) +\d\d?:")


@dataclass(frozen=True)
class Header:
    """The chip's type (empty if not stated) and size, and the day of the scan as YYYY-MM-DD."""

    chip: str
    cols: int
    rows: int
    scan_date: str | None

    def __post_init__(self) -> None:
        check_grid(self.cols, self.rows)

    def __str__(self) -> str:
        return f"{self.chip or 'an unnamed chip'} ({self.cols} x {self.rows} cells)"


def chip_type(scanner_text: str) -> str:
    """The chip named in the scanner's free-text DatHeader."""
    found = CHIP.search(scanner_text)
    return found[1] if found else ""


def scan_date(scanner_text: str) -> str | None:
    """The date in the scanner's free-text DatHeader."""
    found = SCAN_DATE.search(scanner_text)
    if not found:
        return None
    month, day, year = map(int, found.groups())
    try:
        return date(year + (1900 if year >= 90 else 2000), month, day).isoformat()
    except ValueError:
        return None
