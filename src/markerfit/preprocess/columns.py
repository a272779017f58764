"""Lining up labels, subjects and other sample columns with the rows of a matrix."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from markerfit.errors import InputError, counted, listing
from markerfit.runtime.limits import MAX_CLASSES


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
    if not wanted.is_unique or wanted.equals(row_numbers) or given.equals(row_numbers):
        return column
    found = wanted.isin(given)
    if found.all():
        return column.iloc[given.get_indexer(wanted)]
    if found.any() and column.index.dtype.kind not in "iu":
        raise InputError(
            f"{name} has no entry for sample {listing(wanted[~found])}. Use the same ids in both."
        )
    return column


def encode_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each sample's position among them."""
    y = column_or_1d(y, warn=True)
    if (unlabelled := np.flatnonzero(pd.isna(y))).size:
        raise InputError(f"y is missing (NaN) for sample number {listing(unlabelled + 1)}. Leave those out.")
    if y.dtype.kind == "f" or (y.dtype.kind == "O" and not all(isinstance(label, str) for label in y)):
        check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f"All samples are of one class, {listing(classes)}. A classifier needs two or more.")
    if len(classes) > MAX_CLASSES or np.bincount(codes).max() < 2:
        raise InputError(
            f"There are {len(classes):,} classes among {len(y):,} samples, such as {listing(classes, 3)}. "
            f"Use a label with at most {MAX_CLASSES} classes and several samples in each."
        )
    return classes, codes


def subject_codes(groups: Any) -> np.ndarray:
    """Number the subjects from 0. Each sample without one is its own."""
    codes = pd.factorize(column_or_1d(groups))[0]
    unknown = codes < 0
    codes[unknown] = codes.max() + 1 + np.arange(unknown.sum())
    if codes.max() == 0:
        raise InputError("All samples belong to one subject, so none can be held out. Check the groups.")
    return codes


def batch_codes(batches: Any) -> tuple[list[str], np.ndarray]:
    """The batches' names in order, and each sample's position among them. Those with none share a batch."""
    codes, names = pd.factorize(column_or_1d(batches), sort=True)
    names = [*map(str, names), *(["(none)"] if (codes < 0).any() else [])]
    return names, codes % len(names)


def sample_ids(table: Any) -> np.ndarray:
    """The index of a DataFrame or Series as text; otherwise row numbers."""
    ids = table.index if isinstance(table, pd.DataFrame | pd.Series) else range(len(table))
    return np.fromiter(map(str, ids), object, len(ids))
