"""What the caller knows about a file, for the readers that need it."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from markerfit.readers.names import ANNOTATION, SAMPLE_FIELD, matching, pattern_of

BACTERIAL_GENE = re.compile(r"[a-z]{3}[A-Z]")  # folD and sitE are not a fold and a site


@dataclass(frozen=True)
class Hints:
    """The arguments of :func:`markerfit.read` that bear on parsing; ``sheets`` are the candidate sheets."""

    dtype: np.dtype = field(default_factory=lambda: np.dtype(np.float64))
    platform: str | None = None
    samples_in: str | None = None
    worksheet: str | None = None
    decimal: str | None = None
    sample_columns: tuple[str, ...] = ()
    known_features: frozenset[str] = frozenset()
    sheets: tuple[pd.DataFrame, ...] = ()

    def not_values(self, names: list[str], pattern: str = f"{SAMPLE_FIELD}|{ANNOTATION}") -> np.ndarray:
        """Which of these columns or rows are named for something other than expression."""
        usual = matching(names, pattern)
        for position in np.flatnonzero(usual):
            name = names[position]
            usual[position] = not (
                name in self.known_features or BACTERIAL_GENE.fullmatch(name) or self._is_sample(name)
            )
        return usual | matching(names, pattern_of(self.sample_columns)) if self.sample_columns else usual

    def _is_sample(self, name: str) -> bool:
        """Whether a sheet has this among its ids."""
        first_columns = (sheet.iloc[:, 0] for sheet in self.sheets if sheet.shape[1])
        return any(column.is_unique and (column == name).any() for column in first_columns)
