"""Sums of n log n over the contingency tables of a tile of genes with one picked gene and the class."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from markerfit.runtime.jit import kernel
from markerfit.selection.criteria import class_entropy, n_log_n
from markerfit.selection.cuts import WORD, Fold
from markerfit.selection.lanes import TILE, Lanes, aligned_empty, count_bits, load, spread, store, sum_entries

MOST_PAIRS = 1 << 20


class Tables(NamedTuple):
    """What a fold's cells are looked up in.

    ``entries`` has n log n, then from ``negated`` its negative. For two classes, from ``paired`` on, it has
    ``f(a) + f(b) - f(a + b)`` at ``a * stride + b``, which makes three look-ups one; else ``stride`` is 0.
    ``whole`` is n log n of all the rows.
    """

    entries: np.ndarray
    negated: int
    paired: int
    stride: int
    whole: int
    class_entropy: int
    words: np.ndarray


class Partners(NamedTuple):
    """Genes that others are tabulated against: ``masks[i, level, word]`` and ``sizes[i, level, class]``.

    Partner 0 is constant, so that a table against it is one of the gene alone. Partner i + 1 is pick i.
    """

    masks: np.ndarray
    sizes: np.ndarray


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


def new_partners(fold: Fold, levels: int, n_picks: int) -> Partners:
    """Room for ``n_picks`` partners after the constant one."""
    sizes = np.diff(fold.bounds)
    partners = Partners(
        np.zeros((n_picks + 1, levels, fold.words[-1]), dtype=np.uint32),
        np.zeros((n_picks + 1, levels, len(sizes)), dtype=np.int64),
    )
    partners.masks[0, 0] = (1 << WORD) - 1
    partners.masks[0, 0, fold.words[1:] - 1] = (1 << (1 + (sizes - 1) % WORD)) - 1
    partners.sizes[0, 0] = sizes
    return partners


def new_cells(partners: Partners) -> np.ndarray:
    """One thread's working space for :func:`cell_sum`."""
    _, levels, n_classes = partners.sizes.shape
    return aligned_empty((levels * levels * (n_classes + 1), TILE), np.uint32)


@kernel(_nrt=False)
def add_partner(planes: np.ndarray, gene: int, words: np.ndarray, partners: Partners, slot: int) -> None:
    """Make the gene at position ``gene`` of ``planes`` partner ``slot``."""
    last = planes.shape[1]
    for level in range(last + 1):
        for code in range(len(words) - 1):
            size = 0
            for word in range(words[code], words[code + 1]):
                if level == 0:
                    partners.masks[slot, last, word] = partners.masks[0, 0, word]
                if level < last:
                    partners.masks[slot, level, word] = planes[gene // TILE, level, word, gene % TILE]
                    partners.masks[slot, last, word] ^= partners.masks[slot, level, word]
                bits = np.int64(partners.masks[slot, level, word])
                while bits:
                    bits &= bits - 1
                    size += 1
            partners.sizes[slot, level, code] = size


@kernel(_nrt=False, forceinline=True)
def _overlap(
    planes: np.ndarray, plane: int, masks: np.ndarray, slot: int, level: int, start: int, stop: int
) -> Lanes:
    count = spread(0, planes)
    for word in range(start, stop):
        mask = spread(masks[np.uint64(slot), np.uint64(level), np.uint64(word)], planes)
        count = count + count_bits(load(planes, plane + word) & mask)
    return count


@kernel(_nrt=False)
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
    last, n_words, words = planes.shape[1], planes.shape[2], tables.words
    first_plane, n_cells = tile * last * n_words, 0
    for level in range(last + 1):
        size = 0
        for code in range(len(words) - 1):
            size += partners.sizes[slot, level, code]
        if size == 0:
            continue
        if by_class and not tables.stride:
            totals = n_cells
            for own in range(last + 1):
                store(cells, totals + own, spread(tables.negated, cells))
            n_cells += last + 1
            for code in range(len(words) - 1):
                rest = spread(partners.sizes[slot, level, code], cells)
                for own in range(last + 1):
                    plane, cell = first_plane + own * n_words, rest
                    if own < last:
                        cell = _overlap(
                            planes, plane, partners.masks, slot, level, words[code], words[code + 1]
                        )
                    store(cells, n_cells, cell)
                    store(cells, totals + own, load(cells, totals + own) + cell)
                    rest, n_cells = rest - cell, n_cells + 1
            continue
        # A position among the pairs is linear in the two counts, so the last cell is still a subtraction.
        split, origin = (words[1], tables.paired) if by_class else (0, 0)
        if by_class:
            size += partners.sizes[slot, level, 0] * (tables.stride - 1)
        rest = spread(origin + size, cells)
        for own in range(last):
            plane = first_plane + own * n_words
            cell = _overlap(planes, plane, partners.masks, slot, level, 0, split) * spread(
                tables.stride, cells
            )
            cell = cell + _overlap(planes, plane, partners.masks, slot, level, split, n_words)
            store(cells, n_cells, cell + spread(origin, cells))
            rest, n_cells = rest - cell, n_cells + 1
        store(cells, n_cells, rest)
        n_cells += 1
    return sum_entries(tables.entries, cells, n_cells)
