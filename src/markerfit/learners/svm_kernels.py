"""Sequential minimal optimisation with second-order pair selection (Fan, Chen and Lin, JMLR 6:1889, 2005).

A sample's coefficient carries the sign of its target and lies between 0 and its signed cost. A sample of
cost 0 takes no part but still gets its margin, so folds and pairs of classes need no matrix of their own.
"""

import numpy as np

from markerfit.learners.absent import IMPOSSIBLE
from markerfit.runtime.jit import REORDER_SUMS, kernel

_INDEX = (1 << 20) - 1
_NONE = -(1 << 63)
_MOST_STEPS_A_SAMPLE = 5000

_inner = kernel(_nrt=False, no_cpython_wrapper=True, fastmath=REORDER_SUMS)


@_inner
def _key(value: float, index: int) -> int:
    """An integer that sorts as ``value`` and ends in ``index``. A maximum vectorises; argmax does not."""
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & ~_NONE)) & ~_INDEX) | index  # type: ignore[return-value]


@_inner
def _optimise(
    gram: np.ndarray,
    diagonal: np.ndarray,
    costs: np.ndarray,
    beta: np.ndarray,
    residual: np.ndarray,
    tol: float,
) -> None:
    """Move weight between pairs of samples until no pair's residuals differ by ``tol``."""
    n = len(beta)
    up = down = np.int64(0)
    step = 0.0
    for _ in range(_MOST_STEPS_A_SAMPLE * n):
        best = _NONE
        for k in range(n):
            residual[k] -= step * (gram[up, k] - gram[down, k])
        for k in range(n):
            key = _key(residual[k], k)
            best = max(best, key if beta[k] < max(costs[k], 0.0) else _NONE)
        if best == _NONE:
            return
        up = np.int64(best & _INDEX)
        highest, own, best, unsettled = residual[up], diagonal[up], _NONE, 0
        for k in range(n):
            gap = highest - residual[k]
            key = _key(gap * gap / max(own + diagonal[k] - 2 * gram[up, k], 1e-12), k)
            can_fall = beta[k] > min(costs[k], 0.0)
            best = max(best, key if can_fall & (gap > 0) else _NONE)
            unsettled += can_fall & (gap >= tol)
        if not unsettled:
            return
        down = np.int64(best & _INDEX)
        ceiling, floor = max(costs[up], 0.0), min(costs[down], 0.0)
        rise, fall = ceiling - beta[up], beta[down] - floor
        curvature = max(own + diagonal[down] - 2 * gram[up, down], 1e-12)
        step = min((highest - residual[down]) / curvature, min(rise, fall))
        # A bound is met to within rounding; the intercept depends on which samples are free.
        beta[up] = ceiling if step >= rise * (1 - 1e-12) else beta[up] + step
        beta[down] = floor if step >= fall * (1 - 1e-12) else beta[down] - step


@_inner
def _intercept(costs: np.ndarray, beta: np.ndarray, residual: np.ndarray) -> float:
    """The mean residual of the samples on the margin, or else the middle of the range that the rest allow."""
    low, high, total, free = -np.inf, np.inf, 0.0, 0
    for k in range(len(beta)):
        slack = 1e-12 * abs(costs[k])
        can_rise, can_fall = beta[k] < max(costs[k], 0.0) - slack, beta[k] > min(costs[k], 0.0) + slack
        if can_rise and can_fall:
            total += residual[k]
            free += 1
        elif can_rise:
            low = max(low, residual[k])
        elif can_fall:
            high = min(high, residual[k])
    if free:
        return total / free
    if low == -np.inf:  # the first class of the pair is absent
        return IMPOSSIBLE
    return -IMPOSSIBLE if high == np.inf else (low + high) / 2


@kernel(_nrt=False, fastmath=REORDER_SUMS)
def solve(
    gram: np.ndarray,
    diagonal: np.ndarray,
    costs: np.ndarray,
    betas: np.ndarray,
    margins: np.ndarray,
    intercepts: np.ndarray,
    tol: float,
) -> None:
    """Solve a problem for each row of signed ``costs`` from the start in ``betas``, and fill in the rest."""
    n = len(gram)
    for problem in range(len(costs)):
        cost, beta, residual = costs[problem], betas[problem], margins[problem]
        for k in range(n):
            residual[k] = 1.0 if cost[k] > 0 else -1.0
        for sample in range(n):
            start = beta[sample]
            if start != 0:
                for k in range(n):
                    residual[k] -= start * gram[sample, k]
        _optimise(gram, diagonal, cost, beta, residual, tol)
        intercept = intercepts[problem] = _intercept(cost, beta, residual)
        for k in range(n):
            residual[k] = (1.0 if cost[k] > 0 else -1.0) - residual[k] + intercept
