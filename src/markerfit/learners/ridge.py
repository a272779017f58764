"""Ridge regression on class indicators, which for two classes is shrunken linear discriminant analysis."""

from collections.abc import Sequence

import numpy as np

from markerfit.learners.one_versus_rest import LinearPath
from markerfit.learners.task import Setting, Task

# The log odds at a class's training mean. Least squares has no scale of its own for probabilities, and a
# common one lets members of any strength of penalty be averaged.
MEAN_LOG_ODDS = 3.0
_PILOT_PENALTY = 0.3


class RidgeSystem:
    """Weighted least squares with a free intercept, in the smaller of the gene and sample spaces.

    A penalty is in units of the samples' mean squared length, so it means the same at any size and scale.
    """

    def __init__(self, x: np.ndarray, weights: np.ndarray) -> None:
        self.weights, self.roots = weights, np.sqrt(weights)[:, None]
        self.design = x - weights @ x / weights.sum()
        self.design *= self.roots
        self.dual = x.shape[1] > len(x)
        self.gram = self.design @ self.design.T if self.dual else self.design.T @ self.design
        self.unit = np.trace(self.gram) / len(x) or 1.0

    def solve(self, targets: np.ndarray, penalty: float) -> np.ndarray:
        """Coefficients, genes x columns of ``targets``."""
        goal = (targets - self.weights @ targets / self.weights.sum()) * self.roots
        system = self.gram + penalty * self.unit * np.eye(len(self.gram))
        if self.dual:
            return self.design.T @ np.linalg.solve(system, goal)
        return np.linalg.solve(system, self.design.T @ goal)


def _log_odds(task: Task, targets: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Scale and shift settings x genes x columns so that each class and its rest straddle zero evenly."""
    inside, outside = (side * task.weights[:, None] for side in (targets, 1 - targets))
    scores = task.x @ directions
    high, low = ((scores * side).sum(axis=1, keepdims=True) / side.sum(axis=0) for side in (inside, outside))
    scale = np.divide(2 * MEAN_LOG_ODDS, high - low, out=np.zeros_like(high), where=high - low > 1e-12)
    return np.concatenate([directions, -(high + low) / 2], axis=1) * scale


class Ridge(LinearPath):
    """Ridge regression; one Gram matrix serves every penalty and class."""

    name = "ridge"

    def __init__(self, penalties: Sequence[float] = (3.0,)) -> None:
        self.settings = [{"penalty": penalty} for penalty in penalties]

    def _path(self, task: Task, targets: np.ndarray, settings: Sequence[Setting]) -> np.ndarray:
        system = RidgeSystem(task.x, task.weights)
        directions = np.stack([system.solve(targets, setting["penalty"]) for setting in settings])
        return _log_odds(task, targets, directions)


class ReweightedRidge(Ridge):
    """Ridge regression after multiplying each gene by the size of its coefficient in a first, light ridge.

    This is one step from ridge towards a sparse fit. It favours genes that matter jointly, which a filter
    misses, without dropping the many weak ones, as the lasso does.
    """

    name = "reweighted ridge"

    def _path(self, task: Task, targets: np.ndarray, settings: Sequence[Setting]) -> np.ndarray:
        sizes = np.abs(RidgeSystem(task.x, task.weights).solve(targets, _PILOT_PENALTY))
        directions = np.empty((len(settings), *sizes.shape))
        for column, size in enumerate(sizes.T):
            size = size / (size.max() or 1)
            system = RidgeSystem(task.x * size, task.weights)
            for direction, setting in zip(directions, settings, strict=True):
                direction[:, column] = size * system.solve(targets[:, [column]], setting["penalty"])[:, 0]
        return _log_odds(task, targets, directions)
