"""Probabilities for methods whose call follows a rule of their own."""

import numpy as np

from markerfit.model.predictors import softmax

_LEAD = 1e-6  # survives calibration in float64


def softmax_keeping(scores: np.ndarray, called: np.ndarray) -> np.ndarray:
    """The softmax of samples x classes, after raising each called class just above the rest if it is not."""
    is_called = called[:, None] == np.arange(scores.shape[1])
    best_other = np.where(is_called, -np.inf, scores).max(axis=1, keepdims=True)
    return softmax(np.where(is_called, np.maximum(scores, best_other + _LEAD), scores))
