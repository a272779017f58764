"""Sums of n log n over the contingency tables of a tile of genes with one picked gene and the class.

A cell is an AND and a count of bits. It is stored as a position in one table, where it is then looked up.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from markerfit.runtime.jit import kernel
from markerfit.selection.criteria import class_entropy, n_log_n
from markerfit.selection.lanes import Lanes, aligned_empty, count_bits, load, spread, store, sum_entries
from markerfit.selection.layout import TILE, Fold
from markerfit.selection.partners import Partners

MOST_PAIRS = 1 << 20


class Tables(NamedTuple):
    """What a fold's cells are looked up in.

    ``entries`` has f(n) = n log n, then from ``negated`` on -f(n). For two classes ``paired`` starts
    f(a) + f(b) - f(a + b) at ``a * stride + b``, which makes three look-ups one; otherwise ``stride`` is 0.
    ``whole`` is f of the number of rows.
    """

    entries: np.ndarray
    negated: int
    paired: int
    stride: int
    whole: int
    class_entropy: int
    words: np.ndarray


def fold_tables(fold: Fold) -> Tables:
    """The tables for a fold's class sizes."""
    return Tables(*_entries(tuple(np.diff(fold.bounds).tolist())), fold.words)


@lru_cache(maxsize=8)
def _entries(sizes: tuple[int, ...]) -> tuple[np.ndarray, int, int, int, int, int]:
    f = n_log_n(sum(sizes))
    parts, stride = [f, -f], 0
    if len(sizes) == 2 and sizes[0] * sizes[1] <= MOST_PAIRS:
        stride = sizes[1] + 1
        a, b = np.ogrid[: sizes[0] + 1, :stride]
        parts.append((f[a] + f[b] - f[a + b]).ravel())
    return (
        np.concatenate(parts),
        len(f),
        2 * len(f),
        stride,
        int(f[sum(sizes)]),
        class_entropy(np.array(sizes)),
    )


def new_cells(partners: Partners) -> np.ndarray:
    """One thread's working space for :func:`cell_sum`."""
    _, levels, n_classes = partners.sizes.shape
    return aligned_empty((levels * levels * (n_classes + 1), TILE), np.uint32)


@kernel(_nrt=False, forceinline=True)
def cell_sum(
    planes: np.ndarray,
    tile: int,
    partners: Partners,
    slot: int,
    tables: Tables,
    by_class: bool,
    cells: np.ndarray,
) -> Lanes:
    """With ``by_class``, -n H(y | gene, partner); else the sum of n log n over the gene-by-partner table."""
    used = np.int64(0)
    for level in range(partners.sizes.shape[1]):
        mask, sizes = partners.masks[slot, level], partners.sizes[slot, level]
        size = 0
        for code in range(len(sizes)):
            size += sizes[code]
        if size == 0:
            continue
        if by_class and not tables.stride:
            used = _cells_by_class(planes[tile], mask, sizes, tables, cells, used)
        else:
            split, origin = (tables.words[1], tables.paired) if by_class else (0, 0)
            whole = size + sizes[0] * (tables.stride - 1) if by_class else size
            used = _joint_cells(planes[tile], mask, whole, split, tables.stride, origin, cells, used)
    return sum_entries(tables.entries, cells, used)


@kernel(_nrt=False, forceinline=True)
def _joint_cells(
    planes: np.ndarray,
    mask: np.ndarray,
    whole: int,
    split: int,
    stride: int,
    origin: int,
    cells: np.ndarray,
    used: int,
) -> int:
    """One position for each bin, in which samples of the words before ``split`` count ``stride`` times.

    Positions are linear in the counts, so the last bin's follows from that of the ``whole`` mask.
    """
    rest = spread(origin + whole, cells)
    for level in range(len(planes)):
        cell = _overlap(planes, level, mask, np.int64(0), split) * spread(stride, cells)
        cell = cell + _overlap(planes, level, mask, split, len(mask))
        store(cells, used + level, cell + spread(origin, cells))
        rest = rest - cell
    store(cells, used + len(planes), rest)
    return used + len(planes) + 1


@kernel(_nrt=False, forceinline=True)
def _cells_by_class(
    planes: np.ndarray, mask: np.ndarray, sizes: np.ndarray, tables: Tables, cells: np.ndarray, used: int
) -> int:
    """A negated position for each bin's total, then a position for each class and bin."""
    levels, totals = len(planes) + 1, used
    for level in range(levels):
        store(cells, totals + level, spread(tables.negated, cells))
    used += levels
    for code in range(len(sizes)):
        if sizes[code] == 0:
            continue
        rest = spread(sizes[code], cells)
        for level in range(levels):
            cell = rest
            if level < len(planes):
                cell = _overlap(planes, level, mask, tables.words[code], tables.words[code + 1])
            store(cells, used + level, cell)
            store(cells, totals + level, load(cells, totals + level) + cell)
            rest = rest - cell
        used += levels
    return used


@kernel(_nrt=False, forceinline=True)
def _overlap(planes: np.ndarray, level: int, mask: np.ndarray, start: int, stop: int) -> Lanes:
    count = spread(0, planes)
    for word in range(start, stop):
        count = count + count_bits(
            load(planes, level * len(mask) + word) & spread(mask[np.uint64(word)], planes)
        )
    return count
