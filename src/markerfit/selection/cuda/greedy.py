"""One greedy step for a batch of folds: score every gene, find each fold's best, and record it.

``facts[fold]`` is n log n of the fold's rows, n H(y), and the offset of the latest pick's terms. Partner 0 is
the constant gene, and partner 1 the latest pick.
"""

from functools import cache
from typing import Any

import numpy as np
from numba_cuda_mlir import cuda

from markerfit.selection import criteria, partners
from markerfit.selection.criteria import CMIM, JMI, JMIM, MRMR, PICKED, UNBOUNDED
from markerfit.selection.layout import TILE

WHOLE, CLASS_ENTROPY, OFFSET = range(3)

_add_partner = cuda.jit(device=True)(partners.add_partner)
_term_offset = cuda.jit(device=True)(criteria.term_offset)


@cache
def scoring_kernel(levels: int) -> Any:
    """Compiled for one number of bins, so that loops over bins unroll and the counts stay in registers."""
    last, n_cells = levels - 1, levels * levels

    @cuda.jit(device=True)
    def table_sums(planes: Any, words: Any, masks: Any, sizes: Any, table: Any) -> tuple[int, int]:
        """Sums of n log n over one gene's table with the partner and the class, and with the partner alone.

        Indices are unsigned where that spares a test for negative ones.
        """
        cells, totals = cuda.local.array(n_cells, np.uint32), cuda.local.array(n_cells, np.uint32)
        for cell in range(n_cells):
            totals[cell] = 0
        by_class = 0
        for code in range(len(words) - 1):
            for cell in range(n_cells):
                cells[cell] = 0
            for word in range(words[code], words[code + 1]):
                for level in range(levels):
                    mask = masks[level, np.uint64(word)]
                    for own in range(last):
                        cells[level * levels + own] += cuda.popc(planes[own, np.uint64(word)] & mask)
            for level in range(levels):
                cells[level * levels + last] = sizes[level, code]
                for own in range(last):
                    cells[level * levels + last] -= cells[level * levels + own]
            for cell in range(n_cells):
                by_class += table[cells[cell]]
                totals[cell] += cells[cell]
        joint = 0
        for cell in range(n_cells):
            joint += table[totals[cell]]
        return by_class, joint

    @cuda.jit
    def score_genes(
        threads: int,
        criterion: int,
        step: int,
        planes: Any,
        words: Any,
        masks: Any,
        sizes: Any,
        table: Any,
        facts: Any,
        relevance: Any,
        alone: Any,
        running: Any,
        best_scores: Any,
        best_genes: Any,
    ) -> None:
        """Each thread takes every ``width``-th gene of one fold, and reports the best of them."""
        thread = cuda.grid(1)
        if thread >= threads:
            return
        width, n_genes = best_scores.shape[1], running.shape[1]
        fold, slot = thread // width, min(step, 1)
        best, winner, offset = PICKED, 0, facts[fold, OFFSET]
        for gene in range(thread % width, n_genes, width):
            own_planes = planes[fold, gene // TILE, :, :, gene % TILE]
            by_class, joint = table_sums(own_planes, words, masks[fold, slot], sizes[fold, slot], table)
            if step == 0:
                score = by_class - joint + facts[fold, CLASS_ENTROPY]
                relevance[fold, gene], alone[fold, gene] = score, joint
                running[fold, gene] = score if criterion == CMIM else UNBOUNDED if criterion == JMIM else 0
            elif criterion == MRMR:
                running[fold, gene] += alone[fold, gene] - joint - offset
                score = running[fold, gene] + step * relevance[fold, gene]
            else:
                term = by_class - joint + offset
                score = running[fold, gene] + term if criterion == JMI else min(running[fold, gene], term)
                running[fold, gene] = score
            if score > best:
                best, winner = score, gene
        best_scores[fold, thread % width], best_genes[fold, thread % width] = best, winner

    return score_genes


@cuda.jit
def narrow(threads: int, width: int, scores: Any, genes: Any) -> None:
    """Leave the best of each fold's first ``width`` candidates among its first ``threads / folds``."""
    thread = cuda.grid(1)
    if thread >= threads:
        return
    narrower = threads // scores.shape[0]
    fold, place = thread // narrower, thread % narrower
    best, winner = scores[fold, place], genes[fold, place]
    for at in range(place + narrower, width, narrower):
        if scores[fold, at] > best or (scores[fold, at] == best and genes[fold, at] < winner):
            best, winner = scores[fold, at], genes[fold, at]
    scores[fold, place], genes[fold, place] = best, winner


@cuda.jit
def record(
    n_folds: int,
    criterion: int,
    step: int,
    planes: Any,
    words: Any,
    masks: Any,
    sizes: Any,
    facts: Any,
    relevance: Any,
    alone: Any,
    running: Any,
    best_scores: Any,
    best_genes: Any,
    picks: Any,
) -> None:
    """Make each fold's first candidate its pick, and its partner for the next step."""
    fold = cuda.grid(1)
    if fold >= n_folds:
        return
    gene = best_genes[fold, 0]
    picks[fold, 0, step], picks[fold, 1, step], running[fold, gene] = gene, best_scores[fold, 0], PICKED
    _add_partner(planes[fold], gene, words, masks[fold], sizes[fold], 1)
    facts[fold, OFFSET] = _term_offset(
        criterion, facts[fold, WHOLE], facts[fold, CLASS_ENTROPY], relevance[fold, gene], alone[fold, gene]
    )
