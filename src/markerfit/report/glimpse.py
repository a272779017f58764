"""A bounded, normalised part of a cohort to draw."""

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from markerfit.model.locked import Model
from markerfit.preprocess.matrix import column_means, gather
from markerfit.selection.ordering import top
from markerfit.validation.genes import normalised

_VALUES = 3_000_000
_PCA_GENES = 1000
_RANKED_AMONG = 5000


def spread(count: int, most: int) -> np.ndarray:
    """All of ``range(count)``, or ``most`` evenly spaced places in it."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def rows_by_group(codes: np.ndarray, most: int) -> np.ndarray:
    """About ``most`` rows, ordered by group, with the groups in proportion and none left out."""
    groups = [np.flatnonzero(codes == code) for code in np.unique(codes)]
    return np.concatenate([rows[spread(len(rows), -(-most * len(rows) // len(codes)))] for rows in groups])


def gene_values(values: np.ndarray, rows: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """Some genes, normalised among evenly spaced others as the classifiers do by default. Gaps stay."""
    others = np.setdiff1d(spread(values.shape[1], _RANKED_AMONG), genes, assume_unique=True)
    stored = gather(values, rows, np.concatenate([genes, others]))
    return np.where(np.isnan(stored), np.nan, normalised(stored, np.arange(len(rows))))[:, : len(genes)]


def principal_components(values: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Two scores a row, their shares of the variance, and how many of the most variable genes gave them."""
    x = normalised(gather(values, rows, spread(values.shape[1], _VALUES // len(rows))), np.arange(len(rows)))
    x -= column_means(x)
    x = x[:, top(np.einsum("ij,ij->j", x, x), _PCA_GENES)].astype(np.float64)
    by_sample = x.shape[0] <= x.shape[1]
    gram = x @ x.T if by_sample else x.T @ x
    variances, vectors = eigh(gram, subset_by_index=[len(gram) - 2, len(gram) - 1])
    variances = np.maximum(variances[::-1], 0)
    scores = vectors[:, ::-1] * np.sqrt(variances) if by_sample else x @ vectors[:, ::-1]
    scores *= np.sign(scores[np.abs(scores).argmax(axis=0), [0, 1]])  # LAPACK's signs are arbitrary.
    return scores, variances / (np.trace(gram) or 1), x.shape[1]


def gene_places(model: Model, columns: np.ndarray, table: pd.DataFrame | np.ndarray) -> np.ndarray:
    """The table's column for some of the genes that the model reads; -1 where it has none."""
    genes = model.genes.take(columns)
    if not isinstance(table, pd.DataFrame) or genes.names is None:
        located = model.genes.locate(None, table.shape[1])
        return columns if located is None else located[columns]
    places = table.columns.get_indexer(list(genes.names))
    # The looser search copies every name, so it is kept for when it is needed.
    return (
        places
        if places.min() >= 0
        else np.asarray(genes.locate(list(map(str, table.columns)), table.shape[1]))
    )


def gene_names(model: Model | None, features: list[str]) -> list[str]:
    """Symbols where the model knows them, with the id beside any that two features share."""
    if model is None or model.symbols is None:
        return features
    symbols = dict(zip(model.genes.take(model.columns).labels(), model.symbols, strict=True))
    names = [symbols.get(feature) or feature for feature in features]
    return [
        name if names.count(name) == 1 else f"{name} ({feature})"
        for name, feature in zip(names, features, strict=True)
    ]
