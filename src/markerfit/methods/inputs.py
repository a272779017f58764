"""Checking what is passed to ``fit``."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from markerfit.errors import InputError, listing
from markerfit.model.genes import GeneSet, refuse_repeats
from markerfit.preprocess.alignment import aligned
from markerfit.preprocess.matrix import values_and_names
from markerfit.runtime.limits import check_size
from markerfit.selection.labels import encode_labels
from markerfit.validation.columns import subject_codes


@dataclass(frozen=True, eq=False)
class Inputs:
    """The caller's matrix, uncopied, and what is known of the rows to learn from."""

    values: np.ndarray
    genes: GeneSet
    rows: np.ndarray
    classes: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    batches: np.ndarray | None
    covariates: pd.DataFrame | None


def checked_matrix(X: Any, estimator: Any) -> Any:
    """A DataFrame as it is; anything else through scikit-learn's checks."""
    if isinstance(X, pd.DataFrame) and X.size:
        return X
    return check_array(X, dtype="numeric", ensure_all_finite=False, estimator=estimator)


def check_inputs(X: Any, y: Any, rows: Any, groups: Any, batches: Any, covariates: Any) -> Inputs:
    """Line everything up with the rows of X, and keep ``rows`` (None for all)."""
    values, names = values_and_names(X)
    check_size(len(values), values.shape[1], "X")
    if names is not None:
        refuse_repeats(names)
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    rows = np.arange(len(values)) if rows is None else np.asarray(rows)

    def kept(column: Any, name: str) -> Any:
        return None if column is None else aligned(column, name, X).take(rows, axis=0)

    classes, codes = encode_labels(kept(y, "y"))
    return Inputs(
        values,
        GeneSet(values.shape[1], None, None if names is None else tuple(names)),
        rows,
        classes,
        codes,
        None if groups is None else subject_codes(kept(groups, "groups")),
        None if batches is None else np.asarray(kept(batches, "batches")),
        None if covariates is None else pd.DataFrame(kept(covariates, "covariates")),
    )


def prior_columns(wanted: Any, genes: GeneSet) -> tuple[np.ndarray, list[str]]:
    """The columns of a prior gene list, given by name, position or mask, and the names not found."""
    wanted = [wanted] if isinstance(wanted, str) else list(wanted)
    if wanted and all(isinstance(entry, bool | np.bool_) for entry in wanted):
        if len(wanted) != genes.width or not any(wanted):
            raise InputError(f"As a mask, genes needs {genes.width:,} entries, some of them true.")
        return np.flatnonzero(wanted), []
    if genes.names is None:
        if not wanted or not all(isinstance(i, int | np.integer) and 0 <= i < genes.width for i in wanted):
            raise InputError("X has no gene names, so genes must list column numbers. Or pass a DataFrame.")
        return np.unique(wanted), []
    names = tuple(dict.fromkeys(map(str, wanted)))
    located = GeneSet(len(names), None, names).locate(genes.names, genes.width) if names else np.empty(0)
    located = np.arange(genes.width) if located is None else located
    if not np.any(located >= 0):
        raise InputError(
            f"None of the listed genes ({listing(names, 3)}) is in the data, whose genes look like "
            f"{listing(genes.names[:3])}. Use the same kind of id in both."
        )
    return np.unique(located[located >= 0]), [names[i] for i in np.flatnonzero(located < 0)]
