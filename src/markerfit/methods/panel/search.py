"""Choosing a panel's genes and size on inner folds."""

from dataclasses import replace
from functools import cached_property
from numbers import Integral

import numpy as np

from markerfit.errors import InputError, counted
from markerfit.methods.inputs import Inputs
from markerfit.methods.panel.discriminant import fit_discriminant, pick_genes
from markerfit.methods.preparation import Prepared, prepare
from markerfit.methods.search import Found, balanced_brier
from markerfit.preprocess.levels import LogLevels
from markerfit.preprocess.matrix import gather
from markerfit.preprocess.quantiles import FrozenQuantiles
from markerfit.preprocess.scale import SCALE_WORDS, Scale
from markerfit.runtime.events import Note, stop_if_asked
from markerfit.selection.moments import class_moments
from markerfit.selection.ordering import top
from markerfit.selection.univariate import one_versus_rest

SIZES = (2, 3, 5, 7, 10, 15, 20, 30, 50)
MAX_SIZE = 1000
_POOL = 300
_INNER_FOLDS = 5


def check_max_genes(max_genes: object) -> None:
    """Refuse what is not a panel size."""
    if max_genes not in (None, "auto") and not (
        isinstance(max_genes, Integral) and 1 <= int(max_genes) <= MAX_SIZE
    ):
        raise InputError(f"A panel cannot have {max_genes!r} genes. Give 1 to {MAX_SIZE:,}, or 'auto'.")


class Panels:
    """Linear panels of several sizes. Genes are chosen on the whole table, then normalised on their own."""

    def __init__(
        self, whole: Prepared, inputs: Inputs, scale: Scale, batch_method: str | None, max_genes: int | str
    ) -> None:
        self.whole, self.inputs, self.batch_method = whole, inputs, batch_method
        self.scale = scale
        # Only where the whole table was normalised is a sample's overall level known not to be the signal.
        self.centred = isinstance(whole.normaliser, FrozenQuantiles)
        width = len(whole.columns)
        asked = None if max_genes == "auto" else min(int(max_genes), width)
        self._sizes = sorted({min(size, width) for size in (*SIZES, asked or SIZES[0])})
        self.size = asked or self._smallest_within_one_error()
        self._notes = [] if asked else [self._describe_choice(self._sizes)]

    @cached_property
    def fitted(self) -> dict[int, tuple[Prepared, Found]]:
        """The linear panel of each size. Another method's panel of a given size never asks for them."""
        folds, longest = self.whole.training.folds(_INNER_FOLDS), self._sizes[-1]
        held_out = [folds == fold for fold in range(folds.max() + 1)]
        inner = [(rows, self._pick(np.flatnonzero(~rows), longest)) for rows in held_out]
        picks = self._pick(np.arange(len(folds)), longest)
        return {size: self._fit(picks[:size], inner) for size in self._sizes}

    def prepared(self, columns: np.ndarray) -> Prepared:
        """The training samples as a model would see them from these columns of the whole table alone."""
        places = self.whole.columns[columns]
        x, normaliser = gather(self.inputs.values, self.inputs.rows, places), None
        if self.whole.normaliser is not None:
            normaliser = LogLevels.fit(x, self.scale, centred=self.centred and len(columns) > 1)
        genes, seed = self.inputs.genes.take(places), self.whole.training.seed
        return prepare(x, genes, normaliser, None, self.inputs, self.batch_method, seed)

    def _pick(self, rows: np.ndarray, size: int) -> np.ndarray:
        stop_if_asked()
        training = self.whole.training
        signed = one_versus_rest(class_moments(training.x, training.y, training.n_classes, rows))
        share = -(-max(_POOL, 2 * size) // len(signed))
        pool = np.unique([top(t, min(share, len(t))) for t in signed])
        if len(pool) < size:
            pool = np.union1d(pool, top(np.abs(signed).max(axis=0), size))
        x = training.x[np.ix_(rows, pool)].astype(np.float64)
        return pool[pick_genes(x, training.y[rows], size, self.centred)]

    def _fit(self, columns: np.ndarray, inner: list[tuple[np.ndarray, np.ndarray]]) -> tuple[Prepared, Found]:
        """``inner`` has each inner fold's held-out mask, and the genes picked without those rows."""
        y, n_classes = self.inputs.y, self.whole.training.n_classes
        out_of_fold = np.empty((len(y), n_classes))
        for held_out, picks in inner:
            x = self.prepared(picks[: len(columns)]).training.x.astype(np.float64)
            out_of_fold[held_out] = fit_discriminant(x[~held_out], y[~held_out], n_classes).predict_proba(
                x[held_out]
            )
        prepared = self.prepared(columns)
        score = fit_discriminant(prepared.training.x.astype(np.float64), y, n_classes)
        return prepared, Found(score.columns, score, out_of_fold, linear=True)

    def _smallest_within_one_error(self) -> int:
        losses = {
            size: balanced_brier(found.out_of_fold, self.inputs.y) for size, (_, found) in self.fitted.items()
        }
        best = min(losses.values(), key=np.mean)
        limit = best.mean() + best.std() / np.sqrt(len(best))
        return min(size for size, loss in losses.items() if loss.mean() <= limit)

    def _describe_choice(self, sizes: list[int]) -> Note:
        return Note(
            f"Of panels from {sizes[0]} to {sizes[-1]} genes, {self.size} is the smallest within one "
            "standard error of the best, by out-of-fold Brier score."
        )

    def described(self, panel: Prepared) -> Prepared:
        """With notes on what the panel needs, how it normalises, and how its size was chosen."""
        return replace(panel, notes=[self._describe(panel), *self._notes, *panel.notes])

    def _describe(self, panel: Prepared) -> Note:
        needs = f"The model needs only {counted(len(panel.genes), 'gene')}"
        if not isinstance(panel.normaliser, LogLevels):
            return Note(f"{needs}, used as stored.")
        level = (
            "and removes each sample's brightness by its mean over them"
            if panel.normaliser.centred
            else "alone"
        )
        return Note(
            f"The values look like {SCALE_WORDS[self.scale]}. {needs}: it takes their log2 values {level}."
        )
