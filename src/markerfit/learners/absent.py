"""Classes that a training set lacks, which must get a probability of 0."""

import numpy as np

IMPOSSIBLE = -1000.0  # a score whose softmax is exactly 0


def widen(columns: np.ndarray, present: np.ndarray, n_classes: int, fill: float = 0.0) -> np.ndarray:
    """Spread a last axis of the classes ``present`` over all classes."""
    wide = np.full((*columns.shape[:-1], n_classes), fill, columns.dtype)
    wide[..., present] = columns
    return wide


def widen_scores(
    coefficients: np.ndarray, intercepts: np.ndarray, present: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """Linear scores of all classes. One column for two classes scores the second against 0."""
    if len(intercepts) < len(present):
        coefficients, intercepts = np.insert(coefficients, 0, 0, axis=1), np.insert(intercepts, 0, 0)
    return widen(coefficients, present, n_classes), widen(intercepts, present, n_classes, IMPOSSIBLE)
