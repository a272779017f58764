"""Fitting any scikit-learn classifier on some rows, and reading its calls and genes as ours are read."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, clone, is_classifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from markerfit.errors import InputError
from markerfit.learners.seeds import seeded
from markerfit.model.predictors import softmax

# A long signature holds nearly every gene in every fold, so only its head says what was chosen.
LEADING_GENES = 100


def is_ours(estimator: Any) -> bool:
    """Whether it is a markerfit classifier, which fits on rows without copying and makes its own calls."""
    return hasattr(estimator, "fit_rows")


def own_positive(estimator: Any) -> Any:
    """The positive class that a classifier was given. In scikit-learn, ``positive`` means something else."""
    last = _steps(estimator)[-1]
    return last.positive if is_ours(last) else None


def template(estimator: Any, seed: int) -> Any:
    """An unfitted copy that gives the same result every time, and leaves the threads to the caller."""
    if not (isinstance(estimator, BaseEstimator) and is_classifier(estimator)):
        raise InputError(
            f"{type(estimator).__name__} is not a classifier that can be fitted. Pass one such as "
            "ITOClassifier() or a scikit-learn Pipeline; to score a locked model, use validate."
        )
    threads = [name for name in estimator.get_params() if name.rpartition("__")[2] == "n_jobs"]
    return seeded(estimator, seed).set_params(**dict.fromkeys(threads))


def method_name(estimator: Any) -> str:
    """The class's name, or those of a pipeline's steps."""
    return " + ".join(type(step).__name__ for step in _steps(estimator))


def keywords_for(estimator: Any, column: str) -> list[str]:
    """The keywords under which ``fit`` takes ``groups``, ``batches`` or ``covariates``."""
    if isinstance(estimator, Pipeline):
        steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
        return [f"{name}__{keyword}" for name, step in steps for keyword in keywords_for(step, column)]
    if splits_by(getattr(estimator, "cv", None), column):
        return [column]
    if hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions"):
        # A search hands other keywords to what it tunes, but keeps "groups" for its own splitter.
        return [keyword for keyword in keywords_for(estimator.estimator, column) if keyword != "groups"]
    return [column] if has_fit_parameter(estimator, column) else []


def splits_by(splitter: Any, column: str) -> bool:
    """Whether it is a scikit-learn splitter that uses this column. Others warn when they are given it."""
    routing = getattr(splitter, "get_metadata_routing", None)
    return bool(routing and routing().consumes("split", [column]))


def take_rows(table: Any, rows: np.ndarray) -> Any:
    """Rows of an array or DataFrame."""
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def fit_on_rows(estimator: Any, X: Any, y: np.ndarray, rows: np.ndarray, columns: dict[str, Any]) -> Any:
    """Fit a copy on ``rows``, passing on those of the full-length sample ``columns`` that it takes."""
    estimator = clone(estimator)
    if is_ours(estimator):
        return estimator.fit_rows(X, y, rows, **columns)
    keywords = {
        keyword: take_rows(column, rows)
        for name, column in columns.items()
        for keyword in keywords_for(estimator, name)
    }
    return estimator.fit(take_rows(X, rows), y[rows], **keywords)


def scores_and_calls(fitted: Any, X: Any, columns: dict[str, Any]) -> tuple[np.ndarray, np.ndarray, bool]:
    """Scores for each of ``classes_``, calls as positions in it, and whether the scores are probabilities."""
    fitted = getattr(fitted, "best_estimator_", fitted)
    keywords = columns if is_ours(_steps(fitted)[-1]) else {}
    called = pd.Index(fitted.classes_).get_indexer(np.ravel(fitted.predict(X, **keywords)))
    if hasattr(fitted, "predict_proba"):
        return fitted.predict_proba(X, **keywords), called, True
    if not hasattr(fitted, "decision_function"):
        return np.eye(len(fitted.classes_))[called], called, False
    margins = fitted.decision_function(X).astype(float)
    margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    # Large margins would all round to 0 or 1, and lose their order.
    return softmax(np.arcsinh(margins)), called, False


def used_columns(fitted: Any, width: int, leading: bool = False) -> np.ndarray:
    """The columns that a fitted classifier chose, as far as its selectors and coefficients show.

    With ``leading``, only the most important of a markerfit signature that is not a panel.
    """
    columns = np.arange(width)
    for step in _steps(getattr(fitted, "best_estimator_", fitted)):
        if getattr(step, "n_features_in_", width) != len(columns):
            break
        if is_ours(step):
            model, most = step.model_, LEADING_GENES if leading and step.max_genes is None else None
            chosen = model.columns[np.argsort(-model.importance, kind="stable")[:most]]
            return columns[model.genes.take(chosen).positions]
        if hasattr(step, "get_support"):
            columns = columns[step.get_support()]
        elif isinstance(coefficients := getattr(step, "coef_", None), np.ndarray):
            return columns[np.atleast_2d(coefficients).any(axis=0)]
        elif not isinstance(step, OneToOneFeatureMixin | SimpleImputer):
            break  # It may mix its columns, so all that reach it count.
    return columns


def _steps(estimator: Any) -> list[Any]:
    if not isinstance(estimator, Pipeline):
        return [estimator]
    return [inner for _, step in estimator.steps if hasattr(step, "fit") for inner in _steps(step)]
