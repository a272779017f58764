"""Each class's count, mean and sum of squares for every gene, in one pass over the matrix."""

from dataclasses import dataclass

import numpy as np

from markerfit.runtime.jit import kernel
from markerfit.runtime.threads import thread_map
from markerfit.selection.matrix import Strided, gene_spans, rows_by_class, strided

STRIPE = 1024  # Genes whose running sums stay in the first-level cache together.


@dataclass(frozen=True)
class Moments:
    """Arrays of classes x genes, over the values that are not missing. An empty class has zeros.

    ``squares`` holds the sums of squared deviations from ``means``, and is exactly 0 for equal values.
    """

    counts: np.ndarray
    means: np.ndarray
    squares: np.ndarray


def class_moments(x: np.ndarray, y: np.ndarray, n_classes: int, rows: np.ndarray | None = None) -> Moments:
    """Summarise ``x`` (samples x genes) by the class codes ``y``, over ``rows`` or all samples."""
    matrix = strided(x)
    rows, bounds = rows_by_class(y, n_classes, rows)
    out = np.zeros((3, n_classes, x.shape[1]))
    add_up = _along_samples if matrix.gene_step == 1 else _along_genes
    thread_map(
        lambda genes: add_up(matrix, rows, bounds, genes.start, genes.stop, out),
        gene_spans(len(rows), x.shape[1]),
    )
    return Moments(*out)


@kernel(inline="always")
def _first_observed(matrix: Strided, rows: np.ndarray, gene: int) -> float:
    """Sums are taken about this value, so that they neither cancel nor round when a gene is constant."""
    for row in rows:
        value = matrix.values[row * matrix.row_step + gene * matrix.gene_step]
        if value == value:
            return np.float64(value)
    return 0.0


@kernel(fastmath={"contract"})
def _along_samples(
    matrix: Strided, rows: np.ndarray, bounds: np.ndarray, start: int, stop: int, out: np.ndarray
) -> None:
    """For a matrix that stores each sample's values together."""
    origins = np.empty(STRIPE)
    for first in range(start, stop, STRIPE):
        width = min(STRIPE, stop - first)
        for code in range(len(bounds) - 1):
            members = rows[bounds[code] : bounds[code + 1]]
            counts, sums, squares = out[0, code, first:], out[1, code, first:], out[2, code, first:]
            for gene in range(width):
                origins[gene] = _first_observed(matrix, members, first + gene)
            # Four rows at a time, because storing the running sums costs more than reading the values.
            for at in range(0, len(members), 4):
                a, b, c, d = (
                    matrix.values[members[at] * matrix.row_step + first :],
                    matrix.values[members[min(at + 1, len(members) - 1)] * matrix.row_step + first :],
                    matrix.values[members[min(at + 2, len(members) - 1)] * matrix.row_step + first :],
                    matrix.values[members[min(at + 3, len(members) - 1)] * matrix.row_step + first :],
                )
                left = len(members) - at
                for gene in range(width):
                    origin, running = origins[gene], (counts[gene], sums[gene], squares[gene])
                    running = _add(running, a[gene] - origin, True)
                    running = _add(running, b[gene] - origin, left > 1)
                    running = _add(running, c[gene] - origin, left > 2)
                    counts[gene], sums[gene], squares[gene] = _add(running, d[gene] - origin, left > 3)
            for gene in range(width):
                sums[gene], squares[gene] = _centre(origins[gene], counts[gene], sums[gene], squares[gene])


@kernel(fastmath={"contract"})
def _along_genes(
    matrix: Strided, rows: np.ndarray, bounds: np.ndarray, start: int, stop: int, out: np.ndarray
) -> None:
    """For any other layout. It adds in the same order, so the results are the same to the last bit."""
    step = matrix.gene_step
    for gene in range(start, stop, 2):
        twin = min(gene + 1, stop - 1)  # Two genes at a time hide the latency of each one's sums.
        for code in range(len(bounds) - 1):
            members = rows[bounds[code] : bounds[code + 1]]
            origin, twin_origin = (
                _first_observed(matrix, members, gene),
                _first_observed(matrix, members, twin),
            )
            a = b = (0.0, 0.0, 0.0)
            for row in members:
                at = row * matrix.row_step
                a = _add(a, matrix.values[np.uint64(at + gene * step)] - origin, True)
                b = _add(b, matrix.values[np.uint64(at + twin * step)] - twin_origin, True)
            out[0, code, gene], out[0, code, twin] = a[0], b[0]
            out[1, code, gene], out[2, code, gene] = _centre(origin, a[0], a[1], a[2])
            out[1, code, twin], out[2, code, twin] = _centre(twin_origin, b[0], b[1], b[2])


@kernel(fastmath={"contract"})
def _add(running: tuple[float, float, float], value: float, wanted: bool) -> tuple[float, float, float]:
    observed = (value == value) & wanted
    value = value if observed else 0.0
    return running[0] + (1.0 if observed else 0.0), running[1] + value, running[2] + value * value


@kernel
def _centre(origin: float, count: float, total: float, squares: float) -> tuple[float, float]:
    shift = total / max(count, 1.0)
    return origin + shift, max(squares - shift * total, 0.0)
