"""The estimate: repeated, stratified cross-validation around the whole of a classifier's ``fit``."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from markerfit.errors import listing
from markerfit.runtime.checkpoints import Arrays, Folder
from markerfit.runtime.events import Note
from markerfit.validation.design import FOLDS, REPEATS, Design, Refit, assign_folds, make_design
from markerfit.validation.estimators import is_ours, method_name, own_positive
from markerfit.validation.folds import (
    Split,
    Trial,
    by_repeat,
    fit_and_call,
    panel_sizes,
    pool,
    resources,
    seed_from,
    splits_of,
)
from markerfit.validation.genes import feature_names, stability
from markerfit.validation.intervals import CROSS_VALIDATED, check_prevalence, estimate, long_table, per_class
from markerfit.validation.metrics import point_scores
from markerfit.validation.outcomes import Outcomes
from markerfit.validation.results import Evaluation, ambiguity_notes


def evaluate(
    estimator: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    batches: Any = None,
    covariates: Any = None,
    folds: Any = FOLDS,
    repeats: int = REPEATS,
    positive: Any = None,
    prevalence: float | None = None,
    refit: Refit | None = None,
    checkpoints: Folder = None,
    scheduler: Any = None,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Evaluation:
    """Estimate how a classifier fitted on this cohort will do on new samples of the same kind.

    Everything that ``fit`` learns is learnt again in each fold, without the samples that the fold scores.

    Parameters
    ----------
    estimator : classifier
        One of markerfit's, or any scikit-learn classifier or Pipeline. It is left unfitted.
    X : DataFrame or array, samples x genes
    y : one label a sample
    groups : one subject a sample, optional
        A subject's samples stay together, here and in the classifier's own folds. So do duplicate arrays.
    batches, covariates : optional
        Passed to the classifier's ``fit`` and predictions.
    folds : int, fold numbers or a scikit-learn splitter
        A count is lowered to the size of the smallest class. Fold numbers have a column for each repeat.
    repeats : int
        How many times to split, when ``folds`` is a count.
    positive : label, optional
        The class that sensitivity refers to; by default the classifier's.
    prevalence : float, optional
        Also give PPV and NPV where this share of samples is positive.
    refit : callable, optional
        Takes training row numbers and returns all of X, preprocessed with what was learnt from those rows.
        For a cohort read from CEL files, ``markerfit.studies.arrays.summariser(cohort)``.
    checkpoints : folder, optional
        Keeps finished folds, and reuses them for the same data and settings.
    scheduler : address or Dask client, optional
        Runs the folds on that cluster.
    n_jobs : int, optional
        Threads; by default the classifier's, or all cores. The result does not depend on it.
    random_state : int, optional
        Seeds the folds, the intervals, and any part of the classifier that has no seed.
    """
    seed = seed_from(random_state)
    positive = own_positive(estimator) if positive is None else positive
    with resources(scheduler, n_jobs, estimator):
        design = make_design(X, y, groups, batches, covariates, positive, refit)
        check_prevalence(prevalence, len(design.classes))
        assignments, notes = assign_folds(design, folds, repeats, seed)
        if positive is None and not is_ours(estimator):
            notes += positive_notes(design)
        trial = Trial.of(estimator, design, seed)
        return cross_validate(
            method_name(estimator), trial, assignments, design.notes + notes, prevalence, checkpoints, seed
        )


def positive_notes(design: Design) -> list[Note]:
    """Say which class was taken as positive."""
    if design.positive is None:
        return []
    return [Note(f"Sensitivity and PPV refer to {listing([design.classes[design.positive]])}.")]


def cross_validate(
    method: str,
    trial: Trial,
    assignments: np.ndarray,
    notes: list[Note],
    prevalence: float | None,
    checkpoints: Folder,
    seed: int,
) -> Evaluation:
    """Run one classifier on folds that are already assigned."""
    design, splits = trial.design, splits_of(assignments)
    results = trial.run(f"Cross-validating {method}", fit_and_call, splits, checkpoints)
    outcomes = pool(design, splits, results)
    metrics = estimate(outcomes, CROSS_VALIDATED, seed, prevalence)
    flags = by_repeat([result["flags"] for result in results], splits, len(design.truth))
    names, chosen = feature_names(design.X), [result["genes"] for result in results]
    leading = np.concatenate([result["leading"] for result in results])
    frequency = np.bincount(leading, minlength=len(names)) / len(results)
    shares = pd.Series(frequency, names, name="frequency")
    return Evaluation(
        outcomes=outcomes,
        metrics=metrics,
        per_class=per_class(outcomes, CROSS_VALIDATED, seed),
        predictions=outcomes.table().assign(flag=[_usual_flag(column) for column in flags.T]),
        prevalence=prevalence,
        notes=notes + ambiguity_notes(metrics) + _score_notes(method, outcomes),
        method=method,
        assignments=assignments,
        folds=_fold_table(outcomes, assignments, results),
        signatures=[names if len(genes) == len(names) else names[genes] for genes in chosen],
        selection_frequency=shares[frequency > 0].sort_values(ascending=False, kind="stable"),
        stability=stability(frequency, len(results)),
        size_curve=_size_curve(design, splits, results, seed),
    )


def _usual_flag(flags: np.ndarray) -> str:
    """The reasons that most repeats gave."""
    reasons = Counter(reason for flag in flags.tolist() for reason in flag.split("; ") if reason)
    return "; ".join(reason for reason, count in reasons.items() if 2 * count > len(flags))


def _score_notes(method: str, outcomes: Outcomes) -> list[Note]:
    if outcomes.probabilistic:
        return []
    return [Note(f"{method} gives no probabilities, so it has no Brier score, and the p_ columns only rank.")]


def _fold_table(outcomes: Outcomes, assignments: np.ndarray, results: list[Arrays]) -> pd.DataFrame:
    places = [(repeat, fold) for repeat, folds in enumerate(assignments) for fold in range(folds.max() + 1)]
    rows = []
    for (repeat, fold), result in zip(places, results, strict=True):
        test = assignments[repeat] == fold
        scores = point_scores(outcomes.repeat(repeat).take(test))
        rows.append(
            {
                "repeat": repeat + 1,
                "fold": fold + 1,
                "n_train": np.sum(~test),
                "n_test": np.sum(test),
                "ppv": scores["ppv"],
                "tpr": scores["sensitivity"],
                "tnr": scores["specificity"],
                "fnr": 1 - scores["sensitivity"],
                "fpr": 1 - scores["specificity"],
                "accuracy": scores["accuracy"],
                "mcc": scores["mcc"],
                "n_genes": len(result["genes"]),
                "train_seconds": result["seconds"][0],
                "test_seconds": result["seconds"][1],
            }
        )
    return pd.DataFrame(rows)


def _size_curve(design: Design, splits: list[Split], results: list[Arrays], seed: int) -> pd.DataFrame | None:
    tables = []
    for size in panel_sizes(results):
        metrics = estimate(pool(design, splits, results, size), CROSS_VALIDATED, seed)
        tables.append(long_table({"size": size}, metrics, ("mcc", "accuracy", "auc")))
    return pd.concat(tables, ignore_index=True) if tables else None
