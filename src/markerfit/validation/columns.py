"""Labels, subjects and batches as integer codes."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from markerfit.errors import InputError, listing
from markerfit.runtime.limits import MAX_CLASSES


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
