"""How a member or an ensemble did out of fold. These guide the search; they do not estimate accuracy."""

from dataclasses import dataclass

import numpy as np

from markerfit.methods.search import balanced_brier
from markerfit.validation.metrics import mcc


@dataclass(frozen=True)
class Score:
    """Selection scores."""

    accuracy: float
    mcc: float
    brier: float  # with the classes weighted equally

    @classmethod
    def of(cls, probabilities: np.ndarray, y: np.ndarray) -> "Score":
        called = probabilities.argmax(axis=1)
        correlation = float(mcc(y, called, probabilities.shape[1]))
        return cls(float(np.mean(called == y)), correlation, float(balanced_brier(probabilities, y).mean()))

    @property
    def rho(self) -> float:
        """The paper's efficiency index: MCC times accuracy where MCC is positive, else 0."""
        return max(self.mcc, 0.0) * self.accuracy

    def rank(self, by_rho: bool) -> tuple[float, float]:
        """A sort key, the best lowest. The Brier score settles equal rho."""
        return -self.rho if by_rho else 0.0, self.brier
