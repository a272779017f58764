"""From a method's raw probabilities to calibrated ones, and from those to a call."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from markerfit.model.predictors import require, softmax
from markerfit.preprocess.covariates import Covariates


def log_scores(probabilities: np.ndarray, floor: float) -> np.ndarray:
    """Logs that stay finite, and in order, where a method is certain."""
    return np.log(probabilities + floor)


@dataclass(frozen=True, eq=False)
class Decision:
    """``softmax(slope * log(raw + floor) + intercepts + clinical @ clinical_weights)``, and a threshold."""

    slope: float
    floor: float
    intercepts: np.ndarray  # classes
    covariates: Covariates | None
    clinical_weights: np.ndarray  # coded clinical columns x classes
    positive: int
    # On the positive class's probability. None calls the class that has risen most from its intercept.
    threshold: float | None

    def __post_init__(self) -> None:
        require(0 <= self.positive < len(self.intercepts), "the positive class is not a class")

    def calibrate(self, raw: np.ndarray, clinical: Any) -> np.ndarray:
        scores = self.slope * log_scores(raw, self.floor) + self.intercepts
        if self.covariates is not None:
            scores += self.covariates.encode(clinical) @ self.clinical_weights
        return softmax(scores)

    def choose(self, probabilities: np.ndarray) -> np.ndarray:
        if self.threshold is None:
            return (probabilities / np.exp(self.intercepts)).argmax(axis=1)
        return np.where(probabilities[:, self.positive] >= self.threshold, self.positive, 1 - self.positive)
