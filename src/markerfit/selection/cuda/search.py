"""Rankings on the GPU: the matrix is sent once, and as many folds as fit advance together."""

import threading

import numpy as np
from numba_cuda_mlir import cuda

from markerfit.errors import InputError
from markerfit.runtime.events import stop_if_asked
from markerfit.runtime.threads import spans
from markerfit.selection.criteria import MIM, Ranking, as_ranking, class_entropy, n_log_n
from markerfit.selection.cuda.binning import DeviceMatrix
from markerfit.selection.cuda.greedy import narrow, record, scoring_kernel
from markerfit.selection.cuda.launch import free_bytes, launch
from markerfit.selection.layout import TILE, Fold, word_bounds
from markerfit.selection.ordering import top
from markerfit.selection.partners import new_partners

BATCH_BYTES = 1 << 32  # More would only save kernel launches, which by then cost little.
SCORING_THREADS = 1 << 20
NARROWING = 64

_one_caller = threading.Lock()  # Each call plans for all the memory that it finds free.


def rank_on_gpu(
    x: np.ndarray, folds: list[Fold], criteria: list[int], k: int, levels: int, bins: int
) -> list[list[Ranking]]:
    """Each fold's ranking by each criterion, exactly as on the CPU."""
    class_sizes = np.zeros((len(folds), max(len(fold.bounds) for fold in folds) - 1), dtype=np.int64)
    for sizes, fold in zip(class_sizes, folds, strict=True):
        sizes[: len(fold.bounds) - 1] = np.diff(fold.bounds)
    words, most_rows = word_bounds(class_sizes.max(axis=0)), int(class_sizes.sum(axis=1).max())
    fold_bytes = (x.shape[1] + TILE) * (4 * (levels - 1) * int(words[-1]) + 5 * 8)
    rankings = []
    with _one_caller:
        room = _room_for_folds(DeviceMatrix.bytes_needed(x, most_rows), fold_bytes)
        matrix = DeviceMatrix(x, most_rows)
        for some in spans(len(folds), room // fold_bytes):
            batch = _Batch(matrix, folds[some], class_sizes[some], words, levels, bins)
            ranked = [batch.rank(criterion, k) for criterion in criteria]
            rankings += [[each[at] for each in ranked] for at in range(len(batch.n_rows))]
            del batch
    return rankings


def _room_for_folds(matrix_bytes: int, fold_bytes: int) -> int:
    free = 0.9 * free_bytes()
    if matrix_bytes + fold_bytes > free:
        raise InputError(
            f"This selection needs {(matrix_bytes + fold_bytes) / 1e9:.1f} GB on the GPU, which has "
            f"{free / 1e9:.1f} GB to spare. Use the device 'cpu', or fewer features."
        )
    return int(min(BATCH_BYTES, free - matrix_bytes))


class _Batch:
    """The bit planes and running scores of some folds, on the device."""

    def __init__(
        self,
        matrix: DeviceMatrix,
        folds: list[Fold],
        class_sizes: np.ndarray,
        words: np.ndarray,
        levels: int,
        bins: int,
    ) -> None:
        n_folds, n_genes, n_words = len(folds), matrix.shape[1], int(words[-1])
        self.n_rows = class_sizes.sum(axis=1).tolist()
        planes = cuda.device_array((n_folds, -(-n_genes // TILE), levels - 1, n_words, TILE), np.uint32)
        matrix.bin_into(planes, folds, words, bins)
        partners = [new_partners(sizes, n_words, levels, 1) for sizes in class_sizes]
        masks, sizes = (cuda.to_device(np.stack(part)) for part in zip(*partners, strict=True))
        table = n_log_n(max(self.n_rows))
        facts = [(table[sizes.sum()], class_entropy(sizes), 0) for sizes in class_sizes]
        self.table, self.facts = cuda.to_device(table), cuda.to_device(np.array(facts, dtype=np.int64))
        self.genes = [
            cuda.device_array((n_folds, n_genes), np.int64) for _ in ("relevance", "alone", "running")
        ]
        self.width = min(n_genes, TILE * max(1, SCORING_THREADS // (TILE * n_folds)))
        self.best = [cuda.device_array((n_folds, self.width), np.int64) for _ in ("scores", "genes")]
        self.bits = planes, cuda.to_device(words), masks, sizes
        self.score_genes = scoring_kernel(levels)

    def rank(self, criterion: int, k: int) -> list[Ranking]:
        """Each fold's first ``k`` picks."""
        if criterion == MIM:
            self._score(MIM, 0)
            picked = [((columns := top(row, k)), row[columns]) for row in self.genes[0].copy_to_host()]
        else:
            picks = cuda.device_array((len(self.n_rows), 2, k), np.int64)
            for step in range(k):
                stop_if_asked()
                self._score(criterion, step)
                self._pick(criterion, step, picks)
            picked = picks.copy_to_host()
        return [as_ranking(criterion, *pair, n) for pair, n in zip(picked, self.n_rows, strict=True)]

    def _score(self, criterion: int, step: int) -> None:
        threads = len(self.n_rows) * self.width
        launch(
            self.score_genes,
            threads,
            criterion,
            step,
            *self.bits,
            self.table,
            self.facts,
            *self.genes,
            *self.best,
        )

    def _pick(self, criterion: int, step: int, picks: object) -> None:
        n_folds, width = len(self.n_rows), self.width
        while width > 1:
            narrower = -(-width // NARROWING)
            launch(narrow, n_folds * narrower, width, *self.best)
            width = narrower
        launch(record, n_folds, criterion, step, *self.bits, self.facts, *self.genes, *self.best, picks)
