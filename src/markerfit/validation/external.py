"""Scoring a locked model on another cohort."""

from typing import Any

import numpy as np
import pandas as pd

from markerfit.errors import InputError, counted, listing
from markerfit.model.coverage import Coverage
from markerfit.model.labels import plain
from markerfit.model.locked import Calls, Model
from markerfit.preprocess.alignment import aligned, sample_ids
from markerfit.preprocess.matrix import values_and_names
from markerfit.runtime.events import Note
from markerfit.runtime.threads import single_threaded_blas
from markerfit.validation.columns import batch_codes, subject_codes
from markerfit.validation.design import duplicates_note, merge_duplicates
from markerfit.validation.folds import seed_from
from markerfit.validation.intervals import INDEPENDENT, check_prevalence, estimate, per_batch, per_class
from markerfit.validation.outcomes import Outcomes
from markerfit.validation.results import Validation, ambiguity_notes

# In standard deviations. A change of class mix alone seldom moves the median gene so far.
LARGE_SHIFT = 1.0


def validate(
    model: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    batches: Any = None,
    *,
    covariates: Any = None,
    prevalence: float | None = None,
    random_state: int | None = 0,
) -> Validation:
    """Score a locked model on a labelled cohort. Nothing is fitted.

    Training samples, unlabelled samples and classes that the model never saw are called but not scored.

    Parameters
    ----------
    model : Model or a fitted markerfit classifier
    X : DataFrame or array, samples x genes
        Values as stored. A DataFrame's genes are matched by name.
    y : one label a sample
        Matched to the model's classes regardless of case and spaces.
    groups : one subject a sample, optional
        The intervals resample subjects, and a training sample's whole subject is left out.
    batches : one batch a sample, optional
        Adds metrics by batch, and serves a model with batch correction.
    covariates : DataFrame, for a model that uses clinical columns
    prevalence : float, optional
        Also give PPV and NPV where this share of samples is positive.
    random_state : int, optional
        Seeds the intervals.
    """
    model, seed = _locked(model), seed_from(random_state)
    check_prevalence(prevalence, len(model.classes))
    labels = np.asarray(aligned(y, "y", X), dtype=object).ravel()
    groups = None if groups is None else subject_codes(aligned(groups, "groups", X))
    batches = None if batches is None else np.asarray(aligned(batches, "batches", X))
    with single_threaded_blas:
        calls = model.call(X, batches, None if covariates is None else aligned(covariates, "covariates", X))
        subjects, pairs = merge_duplicates(values_and_names(X)[0], groups)
        everyone = _outcomes(model, calls, sample_ids(X), labels, subjects)
        scored, notes = _scored_rows(everyone, labels, calls.seen)
        if pairs:
            notes.append(duplicates_note(pairs, everyone.samples, everyone.truth, "counts as one subject"))
        distances, guard_notes = _guard_findings(model, X)
        outcomes = everyone.take(scored)
        metrics = estimate(outcomes, INDEPENDENT, seed, prevalence)
        by_batch = None
        if batches is not None:
            names, codes = batch_codes(batches)
            by_batch = per_batch(outcomes, names, codes[scored], seed)
        predictions = everyone.table().assign(flag=calls.flags)
        predictions["label"] = predictions["label"].mask(everyone.truth < 0, pd.Series(labels).map(_as_given))
        coverage, shift = model.coverage(X), _shift(model, X)
        notes += _difference_notes(
            coverage, shift, everyone.samples[calls.unusual & scored], len(outcomes.truth)
        )
        unseen = predictions[(everyone.truth < 0) & ~pd.isna(labels)]
        return Validation(
            outcomes=outcomes,
            metrics=metrics,
            per_class=per_class(outcomes, INDEPENDENT, seed),
            predictions=predictions,
            prevalence=prevalence,
            notes=notes + guard_notes + ambiguity_notes(metrics),
            by_batch=by_batch,
            coverage=coverage,
            shift=shift,
            distances=distances,
            n_unusual=int(calls.unusual.sum()),
            seen=tuple(everyone.samples[calls.seen]),
            unseen_classes=unseen.groupby(["label", "predicted"]).size().reset_index(name="n"),
        )


def _locked(model: Any) -> Model:
    model = getattr(model, "model_", model)
    if not isinstance(model, Model):
        raise InputError(
            f"{type(model).__name__} is not a locked model. Pass a fitted markerfit classifier, or what "
            "markerfit.load returns."
        )
    return model


def _as_given(label: Any) -> str:
    """A column of whole numbers turns to floats when it has a gap, and 1.0 still names the class 1."""
    if pd.isna(label):
        return ""
    return str(int(label) if isinstance(label, float | np.floating) and label.is_integer() else label)


def _outcomes(
    model: Model, calls: Calls, samples: np.ndarray, labels: np.ndarray, subjects: np.ndarray
) -> Outcomes:
    """Every sample's calls. Its truth is -1 where its label is not one of the model's classes."""
    names = list(map(_as_given, model.classes))
    exact = {name: code for code, name in enumerate(names)}
    loose = {plain(name).replace(" ", ""): code for code, name in enumerate(names)}
    truth = [exact.get(text, loose.get(plain(text).replace(" ", ""), -1)) for text in map(_as_given, labels)]
    positive = model.positive if len(names) == 2 else None
    predictions = calls.probabilities[None], calls.predicted[None]
    return Outcomes(
        samples, tuple(map(str, model.classes)), positive, np.array(truth), subjects, *predictions
    )


def _scored_rows(everyone: Outcomes, labels: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, list[Note]]:
    """Which samples count towards the metrics, and why the others do not."""
    unlabelled, known = pd.isna(labels), everyone.truth >= 0
    overlap = np.isin(everyone.subjects, everyone.subjects[seen])
    strangers = sorted(set(map(_as_given, labels[~known & ~unlabelled])))
    if not known.any():
        raise InputError(
            f"None of the labels ({listing(strangers)}) is a class of the model, which knows "
            f"{listing(everyone.classes, 10)}. Choose the right label column, or rename its values."
        )
    if not (scored := known & ~overlap).any():
        raise InputError(
            "Every sample of a known class was used to train this model, so a score would mean nothing. "
            "Validate on another cohort; the estimate from training already covers this one."
        )
    reasons = {
        "as the model was trained on them": seen,
        "as they share a subject with a training sample": overlap & ~seen,
        f"as the model never saw the class {listing(strangers)}": ~known & ~unlabelled,
        "as they have no label": unlabelled,
    }
    notes = []
    for why, rows in reasons.items():
        if names := everyone.samples[rows].tolist():
            text = f"Left {counted(len(names), 'sample')} out of the metrics, {why}: {listing(names)}."
            notes.append(Note(text, "caution"))
    if absent := [name for code, name in enumerate(everyone.classes) if code not in everyone.truth[scored]]:
        notes.append(
            Note(f"No scored sample is of class {listing(absent)}, so it was not tested.", "caution")
        )
    return scored, notes


def _shift(model: Model, X: Any) -> pd.DataFrame:
    values = pd.DataFrame(model.signature_values(X), copy=False)
    mean, spread = values.mean().to_numpy(float), values.std().to_numpy(float)
    table = {
        "feature": model.genes.take(model.columns).labels(),
        "training_mean": model.fill.astype(float),
        "cohort_mean": mean,
        "shift": (mean - model.fill) / np.where(spread > 0, spread, np.nan),
    }
    return pd.DataFrame(table).sort_values(
        "shift", key=abs, ascending=False, kind="stable", ignore_index=True
    )


def _guard_findings(model: Model, X: Any) -> tuple[np.ndarray, list[Note]]:
    """Each sample's distance from training, and a caution if training samples could have gone unnoticed."""
    values = model.guard_values(X)
    if values is not None and model.guard is not None and model.guard.can_judge(values).any():
        return model.guard.distance(values), []
    text = (
        "There are too few genes to recognise training samples, so none were left out. "
        "Check that these samples are new."
    )
    return np.full(len(X), np.nan), [Note(text, "caution")]


def _difference_notes(
    coverage: Coverage, shift: pd.DataFrame, unusual: np.ndarray, n_scored: int
) -> list[Note]:
    notes = []
    if coverage.found < coverage.needed:
        text = f"The cohort has {coverage.found:,} of the model's {counted(coverage.needed, 'gene')}."
        if coverage.absent:
            text += (
                f" It lacks {counted(len(coverage.absent), 'signature gene')} ({listing(coverage.absent)}), "
                f"with {coverage.absent_share:.0%} of the importance; their training means stood in."
            )
        notes.append(Note(text, "caution" if coverage.absent else "info"))
    if (typical := shift["shift"].dropna().abs().median()) > LARGE_SHIFT:
        text = (
            f"After normalisation, the typical signature gene lies {typical:.1f} standard deviations from "
            "its training mean. Expect the probabilities to be off even where the AUC holds."
        )
        notes.append(Note(text, "caution"))
    if len(unusual):
        text = (
            f"Unlike anything in training, but scored: {len(unusual):,} of {counted(n_scored, 'sample')} "
            f"({listing(unusual)}). Check the tissue and the platform."
        )
        notes.append(Note(text, "alarm" if 2 * len(unusual) > n_scored else "caution"))
    return notes
