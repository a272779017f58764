"""A path of penalised logistic regressions by coordinate descent (Friedman, Hastie and Tibshirani 2010)."""

import numpy as np

from markerfit.runtime.jit import REORDER_SUMS, kernel

_MIN_CURVATURE = 1e-3
_MAX_ROUNDS = 50
_MAX_SWEEPS = 200


@kernel(fastmath=REORDER_SUMS)
def logistic_path(
    genes: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    penalties: np.ndarray,
    l1_share: float,
    tolerance: float,
    path: np.ndarray,
) -> None:
    """Fill ``path``, penalties x (genes + intercept), each solution starting from the one before.

    ``genes`` is genes x samples, with a last row of ones for the intercept; ``weights`` sum to 1; the
    penalties fall. Each round forms the quadratic approximation, admits the genes whose gradient breaks the
    optimality condition, and solves over the admitted ones.
    """
    k, n = genes.shape
    beta, spread, admitted = np.zeros(k), np.zeros(k), np.zeros(k, np.int64)
    score, curvature, residual = np.zeros(n), np.zeros(n), np.zeros(n)
    for step in range(len(penalties)):
        l1, l2 = penalties[step] * l1_share, penalties[step] * (1 - l1_share)
        for _ in range(_MAX_ROUNDS):
            for i in range(n):
                fitted = 1 / (1 + np.exp(-score[i]))
                curvature[i] = weights[i] * max(fitted * (1 - fitted), _MIN_CURVATURE)
                residual[i] = weights[i] * (target[i] - fitted)
            count = 0
            for j in range(k - 1, -1, -1):
                gradient = 0.0
                for i in range(n):
                    gradient += genes[j, i] * residual[i]
                if beta[j] != 0 or abs(gradient) > l1 or j == k - 1:
                    admitted[count] = j
                    count += 1
                    total = 0.0
                    for i in range(n):
                        total += curvature[i] * genes[j, i] * genes[j, i]
                    spread[j] = total
            sweeps = 0
            while sweeps < _MAX_SWEEPS:
                sweeps += 1
                largest = 0.0
                for place in range(count):
                    j = admitted[place]
                    pull = spread[j] * beta[j]
                    for i in range(n):
                        pull += genes[j, i] * residual[i]
                    if j == k - 1:
                        change = pull / spread[j] - beta[j]
                    else:
                        change = (pull - min(max(pull, -l1), l1)) / (spread[j] + l2) - beta[j]
                    if change != 0:
                        beta[j] += change
                        largest = max(largest, spread[j] * change * change)
                        for i in range(n):
                            residual[i] -= change * curvature[i] * genes[j, i]
                            score[i] += change * genes[j, i]
                if largest < tolerance:
                    break
            if sweeps == 1:
                break
        for j in range(k):
            path[step, j] = beta[j]
