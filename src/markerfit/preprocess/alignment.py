"""Lining up a sample column with the rows of a matrix."""

from typing import Any

import numpy as np
import pandas as pd

from markerfit.errors import InputError, counted, listing


def aligned(column: Any, name: str, X: Any) -> Any:
    """One entry a sample. A Series with the same ids as X in another order is put in X's order."""
    column = column if isinstance(column, pd.Series | pd.DataFrame) else np.asarray(column)
    if not column.ndim:
        raise InputError(
            f"{name} must have one entry a sample. Pass the column itself, not {column.item()!r}."
        )
    if len(column) != len(X):
        raise InputError(
            f"X has {counted(len(X), 'sample')} and {name} has {len(column):,}: inconsistent numbers of "
            "samples. X must have one row a sample; transpose it if its rows are genes."
        )
    if not isinstance(X, pd.DataFrame) or isinstance(column, np.ndarray) or X.index.dtype.kind in "iu":
        return column
    # As text, because pandas reads the id 7 as text in a header and as a number in a column.
    wanted, given = (pd.Index(sample_ids(table)) for table in (X, column))
    row_numbers = pd.Index(sample_ids(range(len(X))))
    if (
        not wanted.is_unique
        or wanted.equals(given)
        or row_numbers.equals(wanted)
        or row_numbers.equals(given)
    ):
        return column
    found = wanted.isin(given)
    if found.all():
        return column.iloc[given.get_indexer(wanted)]
    if found.any() and column.index.dtype.kind not in "iu":
        raise InputError(
            f"{name} has no entry for sample {listing(wanted[~found])}. Use the same ids in both."
        )
    return column


def sample_ids(table: Any) -> np.ndarray:
    """The index of a DataFrame or Series as text; otherwise row numbers."""
    ids = table.index if isinstance(table, pd.DataFrame | pd.Series) else range(len(table))
    return np.fromiter(map(str, ids), object, len(ids))
