"""Binning on the device, one thread a gene. Each gene is sorted once, and every fold filters that order."""

import math
from typing import Any

import numpy as np
from numba_cuda_mlir import cuda

from markerfit.selection import cuts
from markerfit.selection.cuda.launch import launch
from markerfit.selection.layout import TILE, WORD, Fold
from markerfit.selection.matrix import strided

_next_cut = cuda.jit(device=True)(cuts.next_cut)


class DeviceMatrix:
    """A matrix on the device, with each gene's values in order."""

    def __init__(self, x: np.ndarray, most_rows: int) -> None:
        matrix = strided(x if x.flags.forc else x.copy())
        dtype, self.shape = matrix.values.dtype, x.shape
        self.values, self.ordered = cuda.device_array(x.shape, dtype), cuda.device_array(x.shape, dtype)
        self.order = cuda.device_array(x.shape, np.int32)
        uploaded = cuda.to_device(matrix.values)
        launch(copy_genes, x.shape[1], uploaded, matrix.row_step, matrix.gene_step, self.values)
        launch(
            sort_genes,
            x.shape[1],
            self.values,
            cuda.to_device(cuts.sorting_network(len(x))),
            self.ordered,
            self.order,
        )
        cuda.synchronize()
        del uploaded
        self.kept = cuda.device_array((most_rows, x.shape[1]), dtype)

    @staticmethod
    def bytes_needed(x: np.ndarray, most_rows: int) -> int:
        """At the peak, when the upload and the working space may both be there."""
        itemsize = strided(x[:1, :1]).values.itemsize
        return x.shape[1] * (len(x) * (3 * itemsize + 4) + most_rows * itemsize)

    def bin_into(self, planes: Any, folds: list[Fold], words: np.ndarray, bins: int) -> None:
        """Fill ``planes[fold, tile, level, word, lane]``, where every fold's classes start at ``words``."""
        copies = np.stack([np.bincount(fold.rows, minlength=self.shape[0]) for fold in folds])
        bit_rows = np.full((len(folds), words[-1] * WORD), -1, dtype=np.int64)
        for rows, fold in zip(bit_rows, folds, strict=True):
            for word, members in zip(words, np.split(fold.rows, fold.bounds[1:-1]), strict=False):
                rows[word * WORD : word * WORD + len(members)] = members
        copies, bit_rows = cuda.to_device(copies), cuda.to_device(bit_rows)
        edges = cuda.device_array((planes.shape[2] + 1, self.shape[1]), self.values.dtype)
        for at in range(len(folds)):
            launch(cut_genes, self.shape[1], self.ordered, self.order, copies, at, bins, self.kept, edges)
            launch(pack_genes, self.shape[1], self.values, edges, bit_rows, at, planes)


@cuda.jit
def copy_genes(n_genes: int, flat: Any, row_step: int, gene_step: int, values: Any) -> None:
    """Into C order, where neighbouring threads read neighbouring values."""
    gene = cuda.grid(1)
    if gene < n_genes:
        for row in range(values.shape[0]):
            values[row, gene] = flat[row * row_step + gene * gene_step]


@cuda.jit
def sort_genes(n_genes: int, values: Any, network: Any, ordered: Any, order: Any) -> None:
    """``order`` gets the row of each sorted value, or -1 for a missing one."""
    gene = cuda.grid(1)
    if gene >= n_genes:
        return
    for row in range(values.shape[0]):
        ordered[row, gene], order[row, gene] = values[row, gene], row
        if math.isnan(values[row, gene]):
            ordered[row, gene], order[row, gene] = math.inf, -1
    for pair in range(network.shape[0]):
        lower, upper = np.int64(network[pair, 0]), np.int64(network[pair, 1])
        a, b = ordered[lower, gene], ordered[upper, gene]
        if b < a:
            ordered[lower, gene], ordered[upper, gene] = b, a
            order[lower, gene], order[upper, gene] = order[upper, gene], order[lower, gene]


@cuda.jit
def cut_genes(
    n_genes: int, ordered: Any, order: Any, copies: Any, fold: int, bins: int, kept: Any, edges: Any
) -> None:
    """``edges[0]`` stands in for missing values; bins from ``level`` up start at ``edges[level]``."""
    gene = cuda.grid(1)
    if gene >= n_genes:
        return
    n = 0
    for at in range(ordered.shape[0]):
        row = order[at, gene]
        if row >= 0:
            for _ in range(copies[fold, row]):
                kept[n, gene] = ordered[at, gene]
                n += 1
    edges[0, gene] = kept[(n - 1) // 2, gene] if n > 0 else math.nan
    cut = 0
    for level in range(1, edges.shape[0]):
        cut = _next_cut(kept, gene, n, level, bins, cut)
        edges[level, gene] = kept[cut, gene] if cut < n else math.nan


@cuda.jit
def pack_genes(n_genes: int, values: Any, edges: Any, bit_rows: Any, fold: int, planes: Any) -> None:
    """``bit_rows`` has the row that each bit stands for, or -1."""
    gene = cuda.grid(1)
    if gene >= n_genes:
        return
    median = edges[0, gene]
    for word in range(planes.shape[3]):
        taken = 0
        for level in range(planes.shape[2]):
            edge, below = edges[level + 1, gene], 0
            for bit in range(WORD):
                row = bit_rows[fold, word * WORD + bit]
                if row >= 0:
                    value = median if math.isnan(values[row, gene]) else values[row, gene]
                    if not value >= edge:
                        below |= 1 << bit
            planes[fold, gene // TILE, level, word, gene % TILE] = below ^ taken
            taken = below
