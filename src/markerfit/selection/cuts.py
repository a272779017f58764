"""Sorting a gene's values and cutting them into bins. The CPU and the GPU both compile :func:`next_cut`."""

from functools import lru_cache

import numpy as np


def next_cut(ordered: np.ndarray, lane: int, n: int, level: int, bins: int, previous: int) -> int:
    """How many of the sorted values ``ordered[:n, lane]`` lie below bin ``level``, which is 1 or more.

    A value of average rank r, from 1 to n, is in bin ``floor(bins * (r - 1/2) / n)``. With ``bins`` 0 each
    distinct value is a bin, and ``previous`` is the answer for the level before.
    """
    at = (2 * level * n + bins - 1) // (2 * bins) if bins else previous
    if at >= n:
        return n
    value = ordered[at, lane]
    if bins and (at == 0 or ordered[at - 1, lane] < value):
        return at
    # The run of equal values is start:stop. It goes whole to the side that its middle is on.
    start, high = 0, at
    while start < high:
        middle = (start + high) // 2
        start, high = (middle + 1, high) if ordered[middle, lane] < value else (start, middle)
    stop, high = at + 1, n
    while stop < high:
        middle = (stop + high) // 2
        stop, high = (stop, middle) if ordered[middle, lane] > value else (middle + 1, high)
    return start if (start + stop) * bins >= 2 * level * n else stop


@lru_cache(maxsize=8)
def sorting_network(n: int) -> np.ndarray:
    """Pairs of positions that sort any ``n`` values if each is put in order in turn.

    This is Batcher's merge exchange. It has no branches, so it sorts many genes side by side.
    """
    pairs = [np.empty((0, 2), dtype=np.uint32)]
    powers = [1 << exponent for exponent in reversed(range((n - 1).bit_length()))]
    for stage, bit in enumerate(powers):
        for distance, wanted in [(bit, 0), *((power - bit, bit) for power in powers[:stage])]:
            lower = np.arange(n - distance, dtype=np.uint32)
            lower = lower[lower & bit == wanted]
            pairs.append(np.stack([lower, lower + distance], axis=1))
    return np.concatenate(pairs)
