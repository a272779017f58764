"""One held-out fold as a plain function, which threads, a cluster and checkpoints can all run."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from markerfit.errors import InputError, require_range
from markerfit.runtime.checkpoints import Arrays, Folder, run_resumable
from markerfit.runtime.executors import using_cluster
from markerfit.runtime.threads import available_threads, single_threaded_blas, thread_budget
from markerfit.validation.design import Design
from markerfit.validation.estimators import (
    fit_on_rows,
    is_ours,
    keywords_for,
    method_name,
    scores_and_calls,
    take_rows,
    template,
    used_columns,
)
from markerfit.validation.outcomes import Outcomes

Split = tuple[np.ndarray, np.ndarray]  # training rows, test rows

# Each running fit holds a copy of the matrix. Past this many values in all, fits take turns.
VALUES_SIDE_BY_SIDE = 50_000_000


@dataclass(frozen=True, eq=False)
class Trial:
    """A classifier and the cohort to try it on: all that a task needs beside its rows."""

    estimator: Any
    design: Design

    @classmethod
    def of(cls, estimator: Any, design: Design, seed: int) -> "Trial":
        """Pair them, with the classifier's randomness fixed."""
        estimator = template(estimator, seed)
        if design.covariates is not None and not keywords_for(estimator, "covariates"):
            raise InputError(f"{method_name(estimator)} does not take covariates. Add them to X as columns.")
        return cls(estimator, design)

    def run(
        self, label: str, task: Callable[["Trial", Any], Arrays], items: Sequence[Any], checkpoints: Folder
    ) -> list[Arrays]:
        """``task(self, item)`` for each item."""
        heavy = (
            self.design.X.size * available_threads() > VALUES_SIDE_BY_SIDE or self.design.refit is not None
        )
        return run_resumable(label, task, self, items, checkpoints, one_at_a_time=heavy)


@contextmanager
def resources(scheduler: Any, n_jobs: int | None, estimator: Any = None) -> Iterator[None]:
    """Connect to the cluster and bound the threads, by default as the classifier would."""
    n_jobs = getattr(estimator, "n_jobs", None) if n_jobs is None else n_jobs
    with thread_budget(n_jobs), using_cluster(scheduler), single_threaded_blas:
        yield


def seed_from(random_state: int | None) -> int:
    """The seed given, or a fresh one."""
    if random_state is None:
        return secrets.randbits(31)
    require_range("random_state", random_state, 0, whole=True)
    return int(random_state) % 2**31


def splits_of(assignments: np.ndarray) -> list[Split]:
    """The training and test rows of every fold, repeat after repeat."""
    return [
        (np.flatnonzero(folds != fold), np.flatnonzero(folds == fold))
        for folds in assignments
        for fold in range(folds.max() + 1)
    ]


def fit_and_call(trial: Trial, split: Split) -> Arrays:
    """Fit on the training rows and call the test rows. Classes are coded as in the whole cohort."""
    design, (train, test) = trial.design, split
    given = {"batches": design.batches, "covariates": design.covariates}
    columns = {name: column for name, column in given.items() if column is not None}
    subjects = {"groups": design.subjects} if design.groups is not None or design.has_repeats else {}
    started = time.perf_counter()
    X = _matrix_for(design, train)
    fitted = fit_on_rows(trial.estimator, X, design.classes[design.truth], train, columns | subjects)
    trained = time.perf_counter()
    # Our models match a bare array by position, which spares looking up a million names for each panel.
    held_out = take_rows(np.asarray(X) if is_ours(fitted) else X, test)
    columns = {name: take_rows(column, test) for name, column in columns.items()}
    result = _call(fitted, held_out, columns, design.classes)
    result["seconds"] = np.array([trained - started, time.perf_counter() - trained])
    result["genes"] = np.sort(used_columns(fitted, X.shape[1])).astype(np.int32)
    result["leading"] = used_columns(fitted, X.shape[1], leading=True).astype(np.int32)
    for size, panel in getattr(fitted, "panels_", {}).items():
        calls = _call(panel, held_out, columns, design.classes)
        result |= {f"{name}@{size}": calls[name] for name in ("probabilities", "called")}
    return result


def panel_sizes(results: list[Arrays]) -> list[int]:
    """The panel sizes that every fold tried."""
    sizes = [{int(name.partition("@")[2]) for name in result if "@" in name} for result in results]
    return sorted(set.intersection(*sizes))


def pool(design: Design, splits: list[Split], results: list[Arrays], size: int | None = None) -> Outcomes:
    """Gather the folds' calls, or those of their panels of one size, into whole repeats."""
    suffix = "" if size is None else f"@{size}"
    probabilities, called = (
        by_repeat([result[name + suffix] for result in results], splits, len(design.truth))
        for name in ("probabilities", "called")
    )
    return design.outcomes(probabilities, called, bool(results[0]["probabilistic"]))


def by_repeat(parts: list[np.ndarray], splits: list[Split], n_samples: int) -> np.ndarray:
    """Put each fold's entries at its test rows: repeats x samples x anything further."""
    rows, entries = np.concatenate([test for _, test in splits]), np.concatenate(parts)
    whole = np.zeros((-(-len(rows) // n_samples), n_samples, *entries.shape[1:]), entries.dtype)
    whole[np.arange(len(rows)) // n_samples, rows] = entries
    return whole


def _matrix_for(design: Design, train: np.ndarray) -> Any:
    if design.refit is None:
        return design.X
    matrix = design.refit(train)
    if np.shape(matrix) != design.X.shape:
        raise InputError(f"refit must return all of X, of shape {design.X.shape}, not {np.shape(matrix)}.")
    if isinstance(design.X, pd.DataFrame) and not isinstance(matrix, pd.DataFrame):
        return pd.DataFrame(matrix, design.X.index, design.X.columns, copy=False)
    return matrix


def _call(fitted: Any, X: Any, columns: dict[str, Any], classes: np.ndarray) -> Arrays:
    if hasattr(fitted, "call"):
        calls = fitted.call(X, **columns)
        scores, called, probabilistic, flags = calls.probabilities, calls.predicted, True, calls.flags
    else:
        scores, called, probabilistic = scores_and_calls(fitted, X, columns)
        flags = [""] * len(called)
    codes = pd.Index(classes).get_indexer(fitted.classes_)
    probabilities = np.zeros((len(called), len(classes)))
    probabilities[:, codes] = scores
    return {
        "probabilities": probabilities,
        "called": np.where(called < 0, -1, codes[called]),
        "probabilistic": np.array(probabilistic),
        "flags": np.array(flags, dtype=str),
    }
