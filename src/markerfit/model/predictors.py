"""What every learner fits to, and the simplest such thing."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Predictor(Protocol):
    """A frozen dataclass of plain arrays that scores each row on its own."""

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        """Samples x inputs (float64, no missing values) to samples x classes."""

    def effects(self, n_inputs: int) -> np.ndarray:
        """How much each input matters, not negative, on any scale."""


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities from scores along the last axis."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def require(condition: object, fault: str) -> None:
    """Check that a part's arrays fit together; loading turns the failure into a message about the file."""
    if not condition:
        raise ValueError(fault)


@dataclass(frozen=True, eq=False)
class Linear:
    """``softmax(x @ coefficients + intercepts)``."""

    coefficients: np.ndarray  # inputs x classes
    intercepts: np.ndarray  # classes

    def __post_init__(self) -> None:
        require(self.coefficients.shape[1:] == self.intercepts.shape, "coefficients and intercepts differ")

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return softmax(x @ self.coefficients + self.intercepts)

    def effects(self, n_inputs: int) -> np.ndarray:
        return np.ptp(self.coefficients, axis=1)
