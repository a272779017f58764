"""How the selection kernels see a matrix and its training rows, without copying it."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from markerfit.runtime.threads import available_threads, spans

VALUES_A_THREAD = 1 << 20  # With fewer, starting a thread costs more than it saves.
VALUES_A_TASK = 1 << 26  # Ctrl-C is only noticed between tasks.


class Strided(NamedTuple):
    """``x[i, j]`` is ``values[i * row_step + j * gene_step]``: one compiled signature for every layout."""

    values: np.ndarray
    row_step: int
    gene_step: int


def strided(x: np.ndarray) -> Strided:
    """View a matrix as read-only floats. Only other types, and reversed or unaligned views, are copied."""
    if x.dtype not in (np.float32, np.float64):
        x = x.astype(np.float32 if x.itemsize <= 2 else np.float64)
    if not x.flags.aligned or any(stride < 0 or stride % x.itemsize for stride in x.strides):
        x = x.copy()
    row_step, gene_step = (stride // x.itemsize for stride in x.strides)
    length = (x.shape[0] - 1) * row_step + (x.shape[1] - 1) * gene_step + 1 if x.size else 0
    return Strided(as_strided(x, (length,), (x.itemsize,), writeable=False), row_step, gene_step)


def rows_by_class(y: np.ndarray, n_classes: int, rows: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The rows (``None`` is all) sorted by class, and bounds: class c is ``bounds[c]:bounds[c + 1]``."""
    every = np.arange(len(y), dtype=np.int64)
    rows = every if rows is None else every[rows]
    codes = np.asarray(y)[rows]
    bounds = np.zeros(n_classes + 1, dtype=np.int64)
    np.cumsum(np.bincount(codes, minlength=n_classes), out=bounds[1:])
    return rows[np.argsort(codes, kind="stable")], bounds


def gene_spans(work_a_gene: int, n_genes: int) -> list[slice]:
    """Share the genes among as many threads as the work, counted in values read, can keep busy."""
    work = work_a_gene * n_genes
    threads = min(available_threads(), max(1, work // VALUES_A_THREAD))
    tasks = threads * (1 + work // (threads * VALUES_A_TASK))
    return spans(n_genes, -(-n_genes // tasks))
