"""RMA, split into what is learnt from a cohort and what is then done to each array alone."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike

from markerfit.errors import InputError
from markerfit.preprocess.rma_background import correct_background
from markerfit.preprocess.rma_polish import last_axis_median, probe_effects
from markerfit.runtime.threads import spans, thread_map

BLOCK_VALUES = 2**18


@dataclass(frozen=True)
class ChipLayout:
    """Where each probe set's perfect-match probes lie on a chip.

    Attributes
    ----------
    chip, cols, rows
        The chip's type and its size in cells.
    probe_sets, sizes
        Each probe set's name and its number of probes.
    cells
        Each probe's cell, ``y * cols + x``, set after set.
    """

    chip: str
    cols: int
    rows: int
    probe_sets: tuple[str, ...]
    sizes: np.ndarray
    cells: np.ndarray

    def __post_init__(self) -> None:
        if (
            self.sizes.dtype.kind != "i"
            or self.sizes.shape != (len(self.probe_sets),)
            or self.sizes.min() < 1
        ):
            raise ValueError("Each probe set needs a positive number of probes.")
        if self.cells.dtype.kind != "i" or self.cells.shape != (self.sizes.sum(),):
            raise ValueError("Each probe needs one cell.")
        if self.cells.min() < 0 or self.cells.max() >= self.cols * self.rows:
            raise ValueError("A probe lies outside the chip.")


@dataclass(frozen=True)
class ArrayProbes:
    """One array's background-corrected probes: sorted distinct values, their counts, and which each has.

    Quantile normalisation then only has to replace the short list of values, and never sorts again.
    """

    values: np.ndarray
    counts: np.ndarray
    codes: np.ndarray

    @classmethod
    def from_intensities(cls, intensities: np.ndarray) -> "ArrayProbes":
        """Correct raw perfect-match intensities. Raises ValueError if they show no background and signal."""
        values, codes, counts = np.unique(intensities, return_inverse=True, return_counts=True)
        corrected = correct_background(values.astype(np.float64), counts)
        return cls(corrected, counts.astype(np.int32), codes.astype(np.min_scalar_type(len(values))))

    def normalised(self, target: np.ndarray) -> np.ndarray:
        """For each distinct value, the log2 of the target at its mean rank."""
        twice_the_rank = 2 * self.counts.cumsum() - self.counts - 1
        return np.log2((target[twice_the_rank // 2] + target[(twice_the_rank + 1) // 2]) / 2)


@dataclass(frozen=True, eq=False, repr=False)
class ProbeData:
    """A cohort's arrays after the one step of RMA that involves no other array."""

    layout: ChipLayout
    arrays: tuple[ArrayProbes, ...]

    def take(self, rows: Sequence[int] | np.ndarray) -> "ProbeData":
        """The arrays at these positions, or where this mask is true. Nothing is copied."""
        return ProbeData(self.layout, tuple(self.arrays[row] for row in np.arange(len(self.arrays))[rows]))

    def freeze(self, rows: Sequence[int] | np.ndarray | None = None) -> "FrozenRma":
        """Learn the quantile target and the probe effects from these rows alone; None means all."""
        everyone = np.arange(len(self.arrays))
        return (self if rows is None or np.array_equal(everyone[rows], everyone) else self.take(rows))._frozen

    @cached_property
    def _frozen(self) -> "FrozenRma":
        target = np.zeros(len(self.layout.cells))
        for array in self.arrays:
            target += np.repeat(array.values, array.counts)
        target /= len(self.arrays)
        effects = np.empty_like(target)

        def polish(_sets: np.ndarray, probes: np.ndarray, values: np.ndarray) -> None:
            effects[probes] = probe_effects(values)

        _for_each_block(self, target, polish)
        return FrozenRma(self.layout, target, effects)


@dataclass(frozen=True)
class FrozenRma:
    """What RMA learnt from a cohort: the mean sorted intensities, and each probe's log2 effect."""

    layout: ChipLayout
    target: np.ndarray
    probe_effects: np.ndarray

    def __post_init__(self) -> None:
        if not self.target.shape == self.probe_effects.shape == self.layout.cells.shape:
            raise ValueError("RMA needs one target value and one effect a probe.")
        if not (self.target > 0).all():
            raise ValueError("RMA's target must be positive.")

    def summarise(self, probe_data: ProbeData, dtype: DTypeLike = np.float64) -> np.ndarray:
        """Samples x probe sets log2 expression, each array on its own.

        For the arrays that it was frozen from, this is ordinary RMA.
        """
        if not np.array_equal(probe_data.layout.cells, self.layout.cells):
            raise InputError("These arrays were read with another chip layout. Read them again with rma=.")
        expression = np.empty((len(probe_data.arrays), len(self.layout.probe_sets)), dtype)

        def summarise(sets: np.ndarray, probes: np.ndarray, values: np.ndarray) -> None:
            values -= self.probe_effects[probes]
            expression[:, sets] = last_axis_median(values)

        _for_each_block(probe_data, self.target, summarise)
        return expression


def _for_each_block(
    data: ProbeData, target: np.ndarray, work: Callable[[np.ndarray, np.ndarray, np.ndarray], None]
) -> None:
    """Call ``work(sets, probes, values)`` on sets of one size, with arrays x sets x probes log values."""
    tables = [array.normalised(target) for array in data.arrays]
    sizes = data.layout.sizes
    starts = sizes.cumsum() - sizes
    blocks = []
    for size in np.unique(sizes).tolist():
        sets = np.flatnonzero(sizes == size)
        # Small blocks stay in the cache, but each costs a step of Python for every array.
        length = max(BLOCK_VALUES // max(len(tables), 1), 2048) // size
        blocks += [sets[span] for span in spans(len(sets), length)]

    def run(sets: np.ndarray) -> None:
        probes = starts[sets, None] + np.arange(sizes[sets[0]])
        values = np.empty((len(tables), *probes.shape))
        for row, (array, table) in enumerate(zip(data.arrays, tables, strict=True)):
            values[row] = table.take(array.codes.take(probes))
        work(sets, probes, values)

    thread_map(run, blocks)
