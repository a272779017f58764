"""Logistic regression with an elastic-net penalty."""

from collections.abc import Sequence

import numpy as np

from markerfit.learners.elastic_net_kernels import logistic_path
from markerfit.learners.one_versus_rest import LinearPath
from markerfit.learners.task import Setting, Task

# Every path passes these, so that no solution starts far from the one before.
_STEPPING_STONES = (0.6, 0.3, 0.15, 0.07, 0.03, 0.01)


class ElasticNet(LinearPath):
    """One class against the rest.

    Parameters
    ----------
    penalties
        Shares of the smallest penalty at which no gene enters.
    l1_share
        1 is the lasso; lower values keep correlated genes together.
    tolerance
        The fit stops when no coordinate step lowers the mean loss by about this much.
    """

    name = "elastic net"

    def __init__(
        self, penalties: Sequence[float] = (0.15, 0.03), l1_share: float = 0.2, tolerance: float = 1e-5
    ) -> None:
        self.settings = [{"penalty": penalty} for penalty in penalties]
        self.l1_share, self.tolerance = l1_share, tolerance

    def _path(self, task: Task, targets: np.ndarray, settings: Sequence[Setting]) -> np.ndarray:
        wanted = [setting["penalty"] for setting in settings]
        known = {*_STEPPING_STONES, *wanted, *(setting["penalty"] for setting in self.settings)}
        shares = sorted((share for share in known if share >= min(wanted)), reverse=True)
        weights = task.weights / task.weights.sum()
        centre = weights @ task.x
        genes = np.ones((task.x.shape[1] + 1, len(task.x)))
        np.subtract(task.x.T, centre[:, None], out=genes[:-1])
        paths = np.zeros((targets.shape[1], len(shares), len(genes)))
        for target, path in zip(np.ascontiguousarray(targets.T), paths, strict=True):
            largest = np.abs(genes[:-1] @ (weights * target)).max() / self.l1_share
            penalties = max(largest, 1e-9) * np.array(shares)
            logistic_path(genes, target, weights, penalties, float(self.l1_share), self.tolerance, path)
        paths[..., -1] -= paths[..., :-1] @ centre
        return paths[:, [shares.index(share) for share in wanted]].transpose(1, 2, 0)
