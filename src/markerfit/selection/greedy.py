"""The greedy loop of every criterion. It only scores the tiles of genes that could still win."""

from typing import NamedTuple

import numpy as np

from markerfit.runtime.jit import kernel
from markerfit.selection.contingency import Partners, Tables, add_partner, cell_sum
from markerfit.selection.criteria import CMIM, JMI, MRMR, PICKED
from markerfit.selection.lanes import TILE, Lanes, if_at_least, largest, lesser, load, spread, store


class Pool(NamedTuple):
    """Candidate genes in tiles. ``seen`` and ``ceiling`` have an entry a tile, the other vectors one a gene.

    ``running`` holds a gene's terms for the first ``seen`` picks. That is its score, plus for mRMR its
    ``relevance`` once for each pick. Except for JMI later terms can only lower it, so the largest ``running``
    bounds a tile that is behind. ``alone`` is the sum of n log n over the gene's bins.
    """

    planes: np.ndarray
    columns: np.ndarray
    relevance: np.ndarray
    alone: np.ndarray
    running: np.ndarray
    seen: np.ndarray
    ceiling: np.ndarray


class Picks(NamedTuple):
    """The picks so far. ``offsets`` has the part of each pick's term that is the same for all genes."""

    columns: np.ndarray
    scores: np.ndarray
    offsets: np.ndarray
    partners: Partners


@kernel(_nrt=False)
def extend(
    pool: Pool, criterion: int, tables: Tables, picks: Picks, start: int, stop: int, cells: np.ndarray
) -> None:
    """Make picks ``start`` to ``stop``, after the first. For mRMR the pool is in order of relevance."""
    for step in range(start, stop):
        best, winner, weight = PICKED, 0, step if criterion == MRMR else 0
        for tile in range(len(pool.planes)):
            rise = weight * pool.relevance[tile * TILE]
            if criterion != JMI and pool.ceiling[tile] + rise < best:
                continue
            running, seen = load(pool.running, tile), pool.seen[tile]
            rises = load(pool.relevance, tile) * spread(weight, running)
            while True:
                score = largest(running + rises)
                if (criterion != JMI or seen == step) and score <= best:
                    if score < best or _lowest(pool, tile, running + rises, score) > pool.columns[winner]:
                        break
                if seen == step:
                    best, winner = score, tile * TILE
                    column = _lowest(pool, tile, running + rises, score)
                    while pool.columns[winner] != column:
                        winner += 1
                    break
                term = cell_sum(pool.planes, tile, picks.partners, seen + 1, tables, criterion != MRMR, cells)
                term = term + spread(picks.offsets[seen], term)
                if criterion == MRMR:
                    running = running + load(pool.alone, tile) - term
                else:
                    running = running + term if criterion == JMI else lesser(running, term)
                seen += 1
            store(pool.running, tile, running)
            pool.seen[tile], pool.ceiling[tile] = seen, score - rise
        record(pool, criterion, tables, picks, step, winner, best)


@kernel(_nrt=False, forceinline=True)
def _lowest(pool: Pool, tile: int, scores: Lanes, score: int) -> int:
    """The lowest column among the tile's genes that reach ``score``."""
    negated = spread(0, scores) - load(pool.columns, tile)
    return -largest(if_at_least(scores, spread(score, scores), negated, spread(PICKED, scores)))


@kernel(_nrt=False)
def record(
    pool: Pool, criterion: int, tables: Tables, picks: Picks, step: int, winner: int, score: int
) -> None:
    """Make the gene at position ``winner`` of the pool pick ``step``."""
    picks.columns[step], picks.scores[step], pool.running[winner] = pool.columns[winner], score, PICKED
    add_partner(pool.planes, winner, tables.words, picks.partners, step + 1)
    if criterion == MRMR:  # n I(f; s) = f(n) + sum f(n_fs) - sum f(n_f) - sum f(n_s)
        picks.offsets[step] = tables.whole - pool.alone[winner]
    else:  # I(f, s; y) = H(y) - H(y | f, s), and I(f; y | s) = I(f, s; y) - I(s; y)
        picks.offsets[step] = tables.class_entropy - (pool.relevance[winner] if criterion == CMIM else 0)


@kernel(_nrt=False)
def measure(
    planes: np.ndarray,
    start: int,
    stop: int,
    partners: Partners,
    tables: Tables,
    cells: np.ndarray,
    relevance: np.ndarray,
    alone: np.ndarray,
) -> None:
    """Fill in ``relevance`` and ``alone`` for tiles ``start`` to ``stop``."""
    for tile in range(start, stop):
        for by_class in (True, False):
            total = cell_sum(planes, tile, partners, np.int64(0), tables, by_class, cells)
            if by_class:
                store(relevance, tile, total + spread(tables.class_entropy, total))
            else:
                store(alone, tile, total)


@kernel(_nrt=False)
def challenge(
    pool: Pool,
    first: int,
    last: int,
    tables: Tables,
    picks: Picks,
    start: int,
    stop: int,
    cells: np.ndarray,
    after: np.ndarray,
    rivals: np.ndarray,
) -> None:
    """Check guessed JMI picks ``start`` to ``stop`` against tiles ``first`` to ``last``, in column order.

    ``after`` gets the sums with those picks' terms, and ``rivals`` a tile's column that beats a guess, or -1.
    """
    for tile in range(first, last):
        running, rivals[tile] = load(pool.running, tile), -1
        for step in range(start, stop):
            score, guess = largest(running), picks.columns[step]
            if score >= picks.scores[step]:
                column = _lowest(pool, tile, running, score)
                if score > picks.scores[step] or column < guess:
                    rivals[tile] = column
                    break
                if guess // TILE == tile:
                    store(after, tile, running)
                    after[guess] = PICKED
                    running = load(after, tile)
            term = cell_sum(pool.planes, tile, picks.partners, step + 1, tables, np.bool_(True), cells)
            running = running + term + spread(picks.offsets[step], term)
        store(after, tile, running)
