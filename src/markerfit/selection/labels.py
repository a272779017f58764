"""From labels to the class codes that selection, fitting and scoring work on."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from markerfit.errors import InputError, listing
from markerfit.runtime.limits import MAX_CLASSES

# Whole numbers with more values than this, and under three samples a value, are ages or doses.
_FEW_NUMBERS = 10


def encode_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each sample's position among them."""
    y = np.asarray(y)
    if y.ndim != 1:
        from sklearn.utils.validation import column_or_1d  # Slow to import, and `select` never needs it.

        y = column_or_1d(y, warn=True)
    if (unlabelled := np.flatnonzero(pd.isna(y))).size:
        raise InputError(f"y is missing (NaN) for sample number {listing(unlabelled + 1)}. Leave those out.")
    classes, codes = np.unique(_of_one_kind(y), return_inverse=True)
    if classes.dtype.kind == "f" and not np.all(np.isfinite(classes) & (classes == classes.round())):
        raise InputError(
            f"Unknown label type: y is continuous ({listing(classes, 3)}). Cut it into classes first."
        )
    if len(classes) < 2:
        raise InputError(f"All samples are of one class, {listing(classes)}. Two or more are needed.")
    if len(classes) > MAX_CLASSES or len(classes) == len(codes):
        raise InputError(
            f"There are {len(classes):,} classes among {len(y):,} samples, such as {listing(classes, 3)}. "
            f"Use a label with at most {MAX_CLASSES} classes and several samples in each."
        )
    return classes, codes


def looks_measured(classes: np.ndarray, n_samples: int) -> bool:
    """Whether the labels are more likely a measurement, such as age, than names of classes."""
    many = len(classes) > _FEW_NUMBERS and n_samples < 3 * len(classes)
    return many and bool(pd.to_numeric(pd.Series(classes), errors="coerce").notna().all())


def _of_one_kind(y: np.ndarray) -> np.ndarray:
    if y.dtype.kind != "O" or all(isinstance(label, str) for label in y):
        return y
    if all(isinstance(label, Real | np.bool_) for label in y):
        return np.array(y.tolist())
    kinds = sorted({type(label).__name__ for label in y})
    raise InputError(f"Unknown label type: y holds {listing(kinds)}. Give all text or all whole numbers.")
