"""The arithmetic of the information criteria, which the CPU and the GPU share.

Information is held as the whole number ``n x nats x UNIT``, summed from one table of n log n. Sums are then
exact, in any order and on any device.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

CRITERIA = ("mim", "mrmr", "jmi", "jmim", "cmim")
MIM, MRMR, JMI, JMIM, CMIM = range(5)

UNIT = 1 << 32
LARGEST_SUM = 1 << 60
UNBOUNDED = 1 << 62
PICKED = -UNBOUNDED  # The score of a gene that is out of the running; no sum of terms brings it back.


@dataclass(frozen=True)
class Ranking:
    """The picked ``columns`` in order, and the criterion's value in nats when each was picked."""

    columns: np.ndarray
    scores: np.ndarray


def as_ranking(criterion: int, columns: np.ndarray, scores: np.ndarray, n_rows: int) -> Ranking:
    """Convert whole-number scores. Those of mRMR come multiplied by the number of earlier picks."""
    nats = scores / (UNIT * n_rows)
    if criterion == MRMR:
        nats[1:] /= np.arange(1, len(nats))
    return Ranking(columns, nats)


def term_offset(criterion: int, whole: int, class_entropy: int, relevance: int, alone: int) -> int:
    """What turns a sum over a table with the picked gene s into a term, from s's ``relevance`` and ``alone``.

    With f(n) = n log n, mRMR's n I(g; s) is f(n) + sum f(n_gs) - sum f(n_g) - sum f(n_s). The others use
    I(g, s; y) = H(y) - H(y | g, s), and CMIM's I(g; y | s) is that less I(s; y).
    """
    if criterion == MRMR:
        return whole - alone
    return class_entropy - relevance if criterion == CMIM else class_entropy


def n_log_n(n: int) -> np.ndarray:
    """The table for counts of 0 to at least ``n``."""
    return _table(1 << n.bit_length())


@lru_cache(maxsize=4)
def _table(size: int) -> np.ndarray:
    # Each log is the sum of its prime factors' rounded logs. Two sums of n log n that are equal on paper
    # have the same factors, so they are equal here, and the tie goes to the lowest column.
    logs = np.zeros(size, dtype=np.int64)
    for number in range(2, size):
        if logs[number] == 0:
            power = number
            while power < size:
                logs[power::power] += round(math.log(number) * UNIT)
                power *= number
    return logs * np.arange(size)


def class_entropy(sizes: np.ndarray) -> int:
    """n H(y), from the sizes of the classes."""
    n = int(sizes.sum())
    table = n_log_n(n)
    return int(table[n] - table[sizes].sum())
