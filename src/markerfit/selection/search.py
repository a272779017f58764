"""One fold's search on the CPU: which genes the greedy loop sees, in what order, and on which threads."""

import numpy as np

from markerfit.runtime.threads import spans, thread_map
from markerfit.selection.binning import regroup
from markerfit.selection.contingency import fold_tables, new_cells, new_partners
from markerfit.selection.criteria import CMIM, JMI, JMIM, MIM, PICKED, Ranking, as_ranking
from markerfit.selection.cuts import Fold
from markerfit.selection.greedy import Picks, Pool, challenge, extend, measure, record
from markerfit.selection.lanes import TILE, aligned_empty
from markerfit.selection.matrix import gene_spans
from markerfit.selection.ordering import top

SHORTLIST = 512
MOST_GUESSES = 48
WORDS_A_CALL = 1 << 32  # Ctrl-C is only noticed between calls of a kernel.


class Search:
    """Ranks the genes of one fold's bit planes by any criterion."""

    def __init__(self, planes: np.ndarray, n_genes: int, fold: Fold) -> None:
        self.planes, self.n_genes, self.fold = planes, n_genes, fold
        self.levels = planes.shape[1] + 1
        self.tables = fold_tables(fold)
        self.relevance, self.alone = aligned_empty((2, len(planes) * TILE), np.int64)
        constant = new_partners(fold, self.levels, 0)
        thread_map(
            lambda tiles: measure(
                planes,
                tiles.start,
                tiles.stop,
                constant,
                self.tables,
                new_cells(constant),
                self.relevance,
                self.alone,
            ),
            gene_spans(planes[0].size, len(planes)),
        )
        self._by_relevance: tuple[np.ndarray, np.ndarray] | None = None

    def rank(self, criterion: int, k: int) -> Ranking:
        """The first ``k`` picks."""
        relevance = self.relevance[: self.n_genes]
        if criterion == MIM:
            columns = top(relevance, k)
            return as_ranking(MIM, columns, relevance[columns], len(self.fold.rows))
        picks = Picks(*np.zeros((3, k), dtype=np.int64), new_partners(self.fold, self.levels, k))
        pool = self._first_pool(criterion)
        first = int(relevance.argmax())
        record(
            pool, criterion, self.tables, picks, 0, int((pool.columns == first).argmax()), relevance[first]
        )
        if criterion == JMI and self.n_genes > 16 * SHORTLIST:
            self._guess_and_check(pool, picks)
        else:
            cells = new_cells(picks.partners)
            for steps in spans(k - 1, WORDS_A_CALL // (self.planes.size * self.levels)):
                extend(pool, criterion, self.tables, picks, steps.start + 1, steps.stop + 1, cells)
        return as_ranking(criterion, picks.columns, picks.scores, len(self.fold.rows))

    def _first_pool(self, criterion: int) -> Pool:
        """JMI scores every gene at every step. For the others, weak genes share tiles that can be skipped."""
        if criterion == JMI:
            pool = self._pool(self.planes, np.arange(len(self.relevance)), self.relevance, self.alone)
        else:
            if self._by_relevance is None:
                self._by_relevance = self._regroup(np.argsort(-self.relevance[: self.n_genes]))
            planes, columns = self._by_relevance
            pool = self._pool(planes, columns, self.relevance[columns], self.alone[columns])
        pool.running[:] = pool.relevance if criterion == CMIM else -PICKED if criterion == JMIM else 0
        pool.running[self.n_genes :] = PICKED
        return pool

    def _regroup(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The planes of these columns, and the columns, with the last one repeated to fill its tile."""
        columns = np.concatenate([columns, np.full(-len(columns) % TILE, columns[-1])])
        planes = aligned_empty((len(columns) // TILE, *self.planes.shape[1:]), np.uint32)
        regroup(self.planes, columns, planes)
        return planes, columns

    @staticmethod
    def _pool(planes: np.ndarray, columns: np.ndarray, relevance: np.ndarray, alone: np.ndarray) -> Pool:
        seen, ceiling = np.zeros(len(planes), dtype=np.int64), np.full(len(planes), -PICKED)
        return Pool(planes, columns, relevance, alone, aligned_empty(columns.shape, np.int64), seen, ceiling)

    def _guess_and_check(self, pool: Pool, picks: Picks) -> None:
        """Guess a run of JMI picks from the leading genes, then check the run against all of them.

        The picks are those of the plain loop. But a tile takes a whole run while it is in the cache, and
        threads meet once a run instead of once a pick.
        """
        after, rivals = (
            aligned_empty(pool.running.shape, np.int64),
            np.empty(len(pool.planes), dtype=np.int64),
        )
        # The first pick is certain, and checking it is the way to add its terms.
        pool.running[picks.columns[0]], relevance, picks.scores[0] = 1, picks.scores[0], 1
        start, stop, k = 0, 1, len(picks.columns)
        while True:
            thread_map(
                lambda tiles, pool=pool, start=start, stop=stop, after=after: challenge(
                    pool,
                    tiles.start,
                    tiles.stop,
                    self.tables,
                    picks,
                    start,
                    stop,
                    new_cells(picks.partners),
                    after,
                    rivals,
                ),
                gene_spans((stop - start) * self.planes[0].size, len(self.planes)),
            )
            if rivals.max() < 0:
                pool, after = pool._replace(running=after), pool.running
                start, stop = stop, min(k, stop + min(2 * (stop - start), MOST_GUESSES))
                if start == k:
                    break
                shortlist = top(pool.running[: self.n_genes], SHORTLIST)
            else:
                shortlist = np.union1d(shortlist, rivals[rivals >= 0])
                stop = start + (stop - start + 1) // 2
            planes, columns = self._regroup(shortlist)
            leading = self._pool(planes, columns, self.relevance[columns], self.alone[columns])
            leading.running[:], leading.seen[:] = pool.running[columns], start
            leading.running[len(shortlist) :] = PICKED
            extend(leading, JMI, self.tables, picks, start, stop, new_cells(picks.partners))
        picks.scores[0] = relevance
