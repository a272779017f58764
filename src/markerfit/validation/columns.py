"""Subjects and batches as integer codes."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import column_or_1d

from markerfit.errors import InputError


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
