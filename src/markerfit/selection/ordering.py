"""The best few of many scores."""

from numbers import Integral

import numpy as np

from markerfit.errors import InputError


def top(scores: np.ndarray, k: int) -> np.ndarray:
    """Positions of the ``k`` largest scores, best first, ties to the lowest position."""
    if not 0 < k < len(scores):
        return np.argsort(-scores, kind="stable")[:k]
    last = np.partition(scores, -k)[-k]
    above = np.flatnonzero(scores > last)
    tied = np.flatnonzero(scores == last)[: k - len(above)]
    return np.concatenate([above[np.argsort(-scores[above], kind="stable")], tied])


def checked_size(k: object) -> int:
    """The number of genes to keep, if it makes sense."""
    if not isinstance(k, Integral) or isinstance(k, bool) or int(k) < 1:
        raise InputError(f"k cannot be {k!r}. Give the number of genes to keep, 1 or more.")
    return int(k)
