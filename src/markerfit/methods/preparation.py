"""From checked inputs to the matrix that a search learns from."""

from dataclasses import dataclass

import numpy as np

from markerfit.errors import InputError, counted
from markerfit.methods.inputs import Inputs
from markerfit.methods.search import Training
from markerfit.model.genes import GeneSet
from markerfit.preprocess.batches import BatchCorrection
from markerfit.preprocess.matrix import column_means, fill_missing
from markerfit.preprocess.normalisers import Normaliser
from markerfit.runtime.events import Note

# A gene known in fewer training samples than this share would mostly be its own filled-in mean.
_MIN_KNOWN_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class Prepared:
    """A search's input, and the frozen steps that made it."""

    training: Training
    genes: GeneSet  # all that the normaliser reads
    normaliser: Normaliser | None
    columns: np.ndarray  # the places in ``genes`` of the columns of training.x
    fill: np.ndarray
    batch_correction: BatchCorrection | None
    notes: list[Note]


def prepare(
    x: np.ndarray,
    genes: GeneSet,
    normaliser: Normaliser | None,
    columns: np.ndarray | None,
    inputs: Inputs,
    batch_method: str | None,
    seed: int,
) -> Prepared:
    """Normalise ``x`` in place, keep ``columns`` (None for all), fill gaps and correct batches."""
    if normaliser:
        normaliser.apply(x)
    columns, x = (np.arange(x.shape[1]), x) if columns is None else (columns, x.take(columns, axis=1))
    fill, had_gaps, notes = _fill_gaps(x)
    correction = None
    if batch_method is not None:
        if inputs.batches is None:
            raise InputError("Batch correction needs each sample's batch. Give --batch, or batches= to fit.")
        correction = BatchCorrection.fit(x, inputs.batches, batch_method)
        x = np.ascontiguousarray(correction.apply(x, inputs.batches), np.float32)
        text = f"Batches were corrected ({batch_method}) without using the labels."
        if left := int(np.sum(correction.treatment(inputs.batches) == "uncorrected")):
            text += f" {counted(left, 'sample')} in batches too small to correct stayed as they were."
        notes.append(Note(text))
    training = Training(x, inputs.y, len(inputs.classes), inputs.groups, seed, had_gaps)
    return Prepared(training, genes, normaliser, columns, fill, correction, notes)


def _fill_gaps(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[Note]]:
    fill = x.sum(axis=0, dtype=np.float64) / len(x)
    had_gaps = np.isnan(fill)
    if not had_gaps.any():
        return fill.astype(np.float32), had_gaps, []
    fill = np.nan_to_num(column_means(x)).astype(np.float32)
    missing = np.isnan(x).sum(axis=0)
    sparse = missing > len(x) * (1 - _MIN_KNOWN_SHARE)
    if sparse.all():
        raise InputError("Every gene is missing in more than half of the samples. Check the table's values.")
    x[:, sparse] = np.nan
    fill_missing(x, fill)
    text = f"Missing values ({missing.sum():,}) were replaced by their gene's training mean."
    if sparse.any():
        text += f" {counted(int(sparse.sum()), 'gene')} missing in most samples played no part."
    return fill, had_gaps, [Note(text)]
