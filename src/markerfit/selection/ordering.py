"""The best few of many scores."""

import numpy as np


def top(scores: np.ndarray, k: int) -> np.ndarray:
    """Positions of the ``k`` largest scores, best first, ties to the lowest position."""
    if not 0 < k < len(scores):
        return np.argsort(-scores, kind="stable")[:k]
    last = np.partition(scores, -k)[-k]
    above = np.flatnonzero(scores > last)
    tied = np.flatnonzero(scores == last)[: k - len(above)]
    return np.concatenate([above[np.argsort(-scores[above], kind="stable")], tied])
