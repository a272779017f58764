"""The locked model: the one prediction path, for a fitted and a loaded model alike."""

import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from markerfit.errors import InputError
from markerfit.model.coverage import Coverage
from markerfit.model.decision import Decision
from markerfit.model.display import as_html, as_text
from markerfit.model.ensemble import holds_samples
from markerfit.model.formula import write_formula
from markerfit.model.genes import GeneSet
from markerfit.model.guard import Guard
from markerfit.model.predictors import Predictor, require
from markerfit.preprocess.alignment import aligned
from markerfit.preprocess.batches import BatchCorrection
from markerfit.preprocess.matrix import fill_missing, gather, values_and_names
from markerfit.preprocess.normalisers import Normaliser
from markerfit.preprocess.quantiles import FrozenQuantiles
from markerfit.preprocess.rma import FrozenRma
from markerfit.runtime.events import Note
from markerfit.runtime.threads import spans

_FAR_SPREADS = 4
_VALUES_AT_ONCE = 8_000_000


@dataclass(frozen=True, eq=False)
class Calls:
    """What a model says of each sample. Classes are positions in ``Model.classes``."""

    probabilities: np.ndarray  # samples x classes
    predicted: np.ndarray  # -1 for an ambiguous call
    forced: np.ndarray  # the call where one must be made
    flags: list[str]  # empty, or why to distrust the call
    seen: np.ndarray  # recognised as a training sample
    unusual: np.ndarray  # unlike anything in training


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted classifier as plain arrays. Get one from ``markerfit.load`` or a classifier's ``model_``."""

    method: str
    classes: tuple[Any, ...]
    genes: GeneSet  # all that it reads
    normaliser: Normaliser | None
    columns: np.ndarray  # the signature, as places in ``genes``
    fill: np.ndarray  # the signature genes' training means, for missing values
    spread: np.ndarray  # their standard deviations
    level_spread: float | None  # that of a sample's mean over them; None where normalising removes it
    importance: np.ndarray  # sums to 1
    highest_in: np.ndarray  # the class in which each signature gene is highest
    batch_correction: BatchCorrection | None
    predictor: Predictor
    decision: Decision
    class_counts: tuple[int, ...]
    guard: Guard | None = None
    guard_genes: GeneSet | None = None
    rma: FrozenRma | None = None
    collapsed: bool = False  # whether its genes are symbols, made from probes
    symbols: tuple[str, ...] | None = None  # of the signature
    notes: tuple[Note, ...] = field(default=())

    def __post_init__(self) -> None:
        per_gene = (self.fill, self.spread, self.importance, self.highest_in)
        require(all(part.shape == self.columns.shape for part in per_gene), "the signature's arrays differ")
        require(np.all((self.columns >= 0) & (self.columns < len(self.genes))), "a gene is out of range")
        require(len(self.classes) == len(self.decision.intercepts), "classes and calibration differ")

    @property
    def classes_(self) -> np.ndarray:
        """The classes, in the order of the probabilities."""
        return np.array(self.classes)

    @property
    def positive(self) -> int:
        """The position of the positive class."""
        return self.decision.positive

    @property
    def features(self) -> list[str]:
        """Every gene that the model reads, normalisation included."""
        return self.genes.labels()

    @property
    def holds_samples(self) -> bool:
        """Whether it contains training samples' values, as support vectors or eggs."""
        return holds_samples(self.predictor)

    @property
    def signature(self) -> pd.DataFrame:
        """The genes that decide the call, the most important first."""
        if len(self.classes) == 2:
            direction = np.where(self.highest_in == self.positive, "up", "down")
        else:
            direction = np.array([f"up in {name}" for name in self.classes])[self.highest_in]
        table = {
            "feature": self.genes.take(self.columns).labels(),
            **({} if self.symbols is None else {"symbol": self.symbols}),
            "importance": self.importance,
            "direction": direction,
        }
        return pd.DataFrame(table).sort_values(
            "importance", ascending=False, kind="stable", ignore_index=True
        )

    def formula(self) -> str | None:
        """A linear panel's score as text; None for any other model."""
        if self.batch_correction is not None:
            return None
        genes = self.genes.take(self.columns).labels()
        if self.symbols is not None:
            pairs = zip(genes, self.symbols, strict=True)
            genes = [gene if symbol in ("", gene) else f"{symbol} ({gene})" for gene, symbol in pairs]
        return write_formula(self.predictor, self.normaliser, self.decision, genes, self.classes)

    def predict(self, X: Any, batches: Any = None, covariates: Any = None) -> np.ndarray:
        """The class of each sample. An ambiguous call is forced; :meth:`call` shows it."""
        return self.classes_[self._call(X, batches, covariates, guarded=False).forced]

    def predict_proba(self, X: Any, batches: Any = None, covariates: Any = None) -> np.ndarray:
        """Samples x classes."""
        return self._call(X, batches, covariates, guarded=False).probabilities

    def call(self, X: Any, batches: Any = None, covariates: Any = None) -> Calls:
        """Probabilities, calls and flags.

        Parameters
        ----------
        X : DataFrame or array, samples x genes
            Values as stored. A DataFrame's genes are matched by name, an array's by position.
        batches : one label a sample, for a model with batch correction
        covariates : DataFrame, for a model that uses clinical columns
        """
        return self._call(X, batches, covariates, guarded=True)

    def coverage(self, X: Any) -> Coverage:
        """Which of the model's genes the table has."""
        values, names = _table(X)
        return Coverage.of(
            self.genes, self.genes.locate(names, values.shape[1]), self.columns, self.importance
        )

    def signature_values(self, X: Any) -> np.ndarray:
        """The normalised values of the genes in ``columns``; missing ones stay missing."""
        values, names = _table(X)
        return self._normalise(values, self.genes.locate(names, values.shape[1]))

    def guard_values(self, X: Any) -> np.ndarray | None:
        """The values that ``guard`` judges; None if it has nothing to go on."""
        return self._guard_values(*_table(X))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file atomically, replacing any file of that name."""
        from markerfit.model.file import save

        save(self, path)

    def _call(self, X: Any, batches: Any, covariates: Any, guarded: bool) -> Calls:
        X = _as_rows(X)
        values, names = _table(X)
        batches = None if batches is None else aligned(batches, "batches", X)
        covariates = None if covariates is None else aligned(covariates, "covariates", X)
        located = self.genes.locate(names, values.shape[1])
        coverage = Coverage.of(self.genes, located, self.columns, self.importance)
        coverage.refuse_if_poor(self.genes, names, ranked=isinstance(self.normaliser, FrozenQuantiles))
        x = self._normalise(values, located)
        reasons = coverage.flags(np.isnan(x) @ self.importance)
        fill_missing(x, self.fill)
        x, batch_reasons = self._correct_batches(x, batches)
        x = x.astype(np.float64)
        probabilities = self.decision.calibrate(self.predictor.predict_proba(x), covariates)
        forced = self.decision.choose(probabilities)
        ambiguous = seen = unusual = np.zeros(len(x), bool)
        if hasattr(self.predictor, "ambiguous") and self.decision.threshold is None:
            ambiguous = self.predictor.ambiguous(x)
        if guarded and self.guard and (judged := self._guard_values(values, names)) is not None:
            seen, unusual = self.guard.check(judged)
        if guarded and x.shape[1]:
            unusual = unusual | self._far_from_training(x)
        reasons |= batch_reasons | {
            "ambiguous": ambiguous,
            "training sample": seen,
            "unlike the training samples": unusual,
        }
        flags = ["; ".join(text for text, applies in reasons.items() if applies[i]) for i in range(len(x))]
        return Calls(probabilities, np.where(ambiguous, -1, forced), forced, flags, seen, unusual)

    def _far_from_training(self, x: np.ndarray) -> np.ndarray:
        """The guard works on ranks among many genes; this catches a few genes on a foreign scale."""
        gaps = x - self.fill
        far = (np.abs(gaps) > _FAR_SPREADS * self.spread).mean(axis=1) > 0.5
        if self.level_spread is None:
            return far
        return far | (np.abs(gaps.mean(axis=1)) > _FAR_SPREADS * self.level_spread)

    def _normalise(self, values: np.ndarray, located: np.ndarray | None) -> np.ndarray:
        x = np.empty((len(values), len(self.columns)), np.float32)
        for block in spans(len(values), _VALUES_AT_ONCE // len(self.genes)):
            rows = gather(values, np.arange(block.start, block.stop), located)
            if self.normaliser:
                self.normaliser.apply(rows)
            x[block] = rows[:, self.columns]
        return x

    def _correct_batches(self, x: np.ndarray, batches: Any) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        if self.batch_correction is None:
            return x, {}
        if batches is None:
            return x, {"batch not given, so not corrected": np.ones(len(x), bool)}
        treatment = self.batch_correction.treatment(batches)
        return self.batch_correction.apply(x, batches), {
            "new batch, corrected by its other samples": treatment == "estimated",
            "new batch, too small to correct": treatment == "uncorrected",
        }

    def _guard_values(self, values: np.ndarray, names: list[str] | None) -> np.ndarray | None:
        genes = self.guard_genes
        if genes is None or ((names is None or genes.names is None) and values.shape[1] != genes.width):
            return None
        return gather(values, np.arange(len(values)), genes.locate(names, values.shape[1]))

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


def _as_rows(X: Any) -> Any:
    """A Series is one sample."""
    return X.to_frame().T if isinstance(X, pd.Series) else X


def _table(X: Any) -> tuple[np.ndarray, list[str] | None]:
    values, names = values_and_names(_as_rows(X))
    if values.ndim != 2:
        raise InputError(
            f"Expected samples x genes, not an array of shape {values.shape}. Reshape your data."
        )
    return values, names
