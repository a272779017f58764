"""Simple rivals on the model's own folds: random genes, and clinical columns alone."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from markerfit.errors import InputError, counted, require_range
from markerfit.preprocess.alignment import aligned
from markerfit.preprocess.covariates import Covariates
from markerfit.preprocess.matrix import values_and_names
from markerfit.runtime.events import Note
from markerfit.runtime.threads import thread_map
from markerfit.validation.folds import Split, by_repeat, resources, seed_from, splits_of
from markerfit.validation.genes import normalised
from markerfit.validation.intervals import CROSS_VALIDATED, estimate, paired_difference
from markerfit.validation.results import Baseline, Evaluation

MAX_RANDOM_GENES = 2000
MAX_SETS_A_REPEAT = 7
# Sets are drawn from a random pool, which is wide enough to normalise by and cheap at any width of X.
POOL = 4000


def random_gene_baseline(
    evaluation: Evaluation,
    X: Any,
    n_genes: int | None = None,
    *,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Baseline:
    """Score ridge logistic regression on random sets of genes, and the model's gain over it.

    Parameters
    ----------
    evaluation : Evaluation
        The model's estimate, whose folds are reused.
    X : DataFrame or array
        The matrix that it was made from.
    n_genes : int, optional
        The size of each set, at most 2,000; by default the median size of the folds' signatures.
    n_jobs, random_state : int, optional
        Threads, and the seed of the sets.
    """
    seed, values = seed_from(random_state), values_and_names(_in_order(X, "X", evaluation))[0]
    n_genes = max(1, int(evaluation.folds["n_genes"].median())) if n_genes is None else n_genes
    require_range("n_genes", n_genes, 1, whole=True)
    size = min(n_genes, MAX_RANDOM_GENES, values.shape[1])
    n_sets = min(MAX_SETS_A_REPEAT, MAX_RANDOM_GENES // size)  # Large sets all score much the same.

    def inputs(repeat: int, train: np.ndarray) -> list[np.ndarray]:
        rng = np.random.default_rng((seed, repeat))
        pool = np.sort(rng.choice(values.shape[1], min(POOL, values.shape[1]), replace=False))
        x = normalised(values, train, pool)
        return [x[:, rng.choice(len(pool), size, replace=False)] for _ in range(n_sets)]

    drawn = size < values.shape[1]
    name = counted(size, "random gene") if drawn else f"ridge on all {counted(size, 'gene')}"
    baseline = _baseline(name, evaluation, inputs, n_jobs, seed)
    if drawn and baseline.metrics["mcc"].low > 0 >= baseline.gain["mcc"].low:
        text = (
            f"Sets of {baseline.name} reach an MCC of {baseline.metrics['mcc']}, and the model is not "
            "clearly better. The classes differ in many genes, so the chosen ones need not be special."
        )
        baseline.notes.append(Note(text))
    return baseline


def clinical_baseline(evaluation: Evaluation, covariates: Any, *, random_state: int | None = 0) -> Baseline:
    """Score ridge logistic regression on clinical columns alone, and the model's gain over it.

    Parameters
    ----------
    evaluation : Evaluation
        The model's estimate, whose folds are reused.
    covariates : DataFrame
        One row a sample: measurements, categories or both.
    random_state : int, optional
        Seeds the intervals.
    """
    table = pd.DataFrame(_in_order(covariates, "covariates", evaluation))

    def inputs(_repeat: int, train: np.ndarray) -> list[np.ndarray]:
        return [Covariates.fit(table.iloc[train]).encode(table)]

    baseline = _baseline("clinical columns alone", evaluation, inputs, 1, seed_from(random_state))
    if baseline.metrics["mcc"].low > 0 >= baseline.gain["mcc"].low:
        text = (
            f"The clinical columns alone reach an MCC of {baseline.metrics['mcc']}, and the model's gain "
            f"over them, {baseline.gain['mcc']}, is not clear."
        )
        baseline.notes.append(Note(text, "caution"))
    return baseline


def _in_order(table: Any, name: str, evaluation: Evaluation) -> Any:
    if len(table) != evaluation.n_samples:
        raise InputError(
            f"The evaluation has {counted(evaluation.n_samples, 'sample')} and {name} has {len(table):,}. "
            "Pass the same samples."
        )
    return aligned(table, name, pd.DataFrame(index=evaluation.outcomes.samples))


def _baseline(
    name: str,
    evaluation: Evaluation,
    inputs: Callable[[int, np.ndarray], list[np.ndarray]],
    n_jobs: int | None,
    seed: int,
) -> Baseline:
    """``inputs(repeat, training rows)`` gives one or more matrices of all samples, each a rival."""
    truth, splits = evaluation.outcomes.truth, splits_of(evaluation.assignments)

    def fold(item: tuple[int, Split]) -> np.ndarray:
        repeat, (train, test) = item
        return np.stack([_logistic(x, truth, train, test) for x in inputs(repeat, train)], axis=1)

    with resources(None, n_jobs):
        parts = thread_map(fold, zip(evaluation.folds["repeat"], splits, strict=True))
        by_rival = np.moveaxis(by_repeat(parts, splits, len(truth)), 2, 0)
        probabilities = by_rival.reshape(-1, *by_rival.shape[2:])
        rival = replace(
            evaluation.outcomes,
            probabilities=probabilities,
            called=probabilities.argmax(-1),
            probabilistic=True,
        )
        gain = paired_difference(evaluation.outcomes, rival, seed)
        return Baseline(name, estimate(rival, CROSS_VALIDATED, seed), gain, [])


def _logistic(x: np.ndarray, truth: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
    x = StandardScaler().fit(x[train]).transform(x.astype(float))
    fitted = LogisticRegression(class_weight="balanced", max_iter=1000).fit(x[train], truth[train])
    probabilities = np.zeros((len(test), truth.max() + 1))
    probabilities[:, fitted.classes_] = fitted.predict_proba(x[test])
    return probabilities
