"""Figures of the expression values themselves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from markerfit.errors import InputError, counted
from markerfit.model.locked import Model
from markerfit.preprocess.matrix import column_means
from markerfit.report import glimpse
from markerfit.report.charts.chart import (
    GREY,
    MOST_GROUPS,
    Chart,
    UnsuitedError,
    add_legend,
    dots,
    label_axes,
    name_columns,
    name_rows,
    rows_height,
)

_PCA_SAMPLES = 1500
_HEAT_SAMPLES = 300
_HEAT_EMS = 48
_Z_LIMIT = 2.5


@dataclass(frozen=True, eq=False)
class Projection:
    """Samples on two principal components, made once for every colouring."""

    rows: np.ndarray
    samples: np.ndarray
    scores: np.ndarray
    shares: np.ndarray
    n_genes: int


def project(X: Any, groups: Any) -> Projection:
    values = np.asarray(X)
    if min(values.shape) < 2:
        raise UnsuitedError("Principal components need at least two samples and two genes.")
    rows = np.sort(glimpse.rows_by_group(_coded(groups, X, ())[0], _PCA_SAMPLES))
    return Projection(rows, _sample_ids(X)[rows], *glimpse.principal_components(values, rows))


def pca(projection: Projection, X: Any, groups: Any, kind: str, first: Sequence[str] = ()) -> Chart:
    """``kind`` is "class" or "batch"; the groups in ``first`` take the first colours."""
    codes, names = _coded(groups, X, first)
    codes, (x, y) = codes[projection.rows], projection.scores.T
    table = pd.DataFrame({"sample": projection.samples, kind: names[codes], "pc1": x, "pc2": y})
    sizes = np.bincount(codes)
    largest = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    named = np.sort(largest if len(largest) <= MOST_GROUPS else largest[: MOST_GROUPS - 1])

    def draw(ax: Axes) -> None:
        entries = [
            (ax.plot(x[codes == code], y[codes == code], **dots(number, len(x)))[0], names[code])
            for number, code in zip(
                named if len(sizes) <= MOST_GROUPS else range(len(named)), named, strict=True
            )
        ]
        if (rest := ~np.isin(codes, named)).any():
            style = dots(0, len(x), color=GREY, marker=".", zorder=1)
            entries.append((ax.plot(x[rest], y[rest], **style)[0], f"{len(largest) - len(named)} others"))
        add_legend(ax, entries)
        ax.locator_params(nbins=4)
        label_axes(ax, *(f"PC{i} ({share:.0%} of variance)" for i, share in enumerate(projection.shares, 1)))

    shown = "Samples" if len(x) == len(X) else f"Of {len(x):,} evenly chosen samples, those"
    reading = (
        "classes that overlap here can still differ in a few genes"
        if kind == "class"
        else "batches that form their own clusters differ technically, or in their class mix"
    )
    guide = f"{shown} that lie close are alike in {counted(projection.n_genes, 'variable gene')}; {reading}."
    return Chart(f"Principal components by {kind}", guide, table, draw)


def heat_map(model: Model, X: Any, y: Any, count: int = 30, unseen: np.ndarray | None = None) -> Chart:
    """``unseen`` marks the samples that the model did not learn from, if only those are to be shown."""
    top = np.argsort(-model.importance, kind="stable")[:count]
    columns = model.columns[top[np.argsort(model.highest_in[top], kind="stable")]]
    places = glimpse.gene_places(model, columns, X)
    features = model.genes.take(columns[places >= 0]).labels()
    if not features:
        raise UnsuitedError("The table has none of the signature's leading genes.")
    codes, classes = _coded(y, X, [str(name) for name in model.classes])
    eligible = np.arange(len(codes)) if unseen is None else np.flatnonzero(unseen)
    rows = eligible[glimpse.rows_by_group(codes[eligible], _HEAT_SAMPLES)]
    z = _standardised(glimpse.gene_values(np.asarray(X), rows, places[places >= 0]))
    present, starts, sizes = np.unique(codes[rows], return_index=True, return_counts=True)

    def draw(ax: Axes) -> None:
        image = ax.imshow(
            z.T, "RdBu_r", aspect="auto", interpolation="nearest", vmin=-_Z_LIMIT, vmax=_Z_LIMIT
        )
        ax.vlines(starts[1:] - 0.5, -0.5, len(features) - 0.5, color="black", linewidth=0.9)
        name_rows(ax, glimpse.gene_names(model, features))
        name_columns(ax, starts + (sizes - 1) / 2, classes[present], _HEAT_EMS * sizes.min() / len(rows))
        ax.spines[:].set_visible(False)
        key = ax.figure.colorbar(image, cax=ax.inset_axes((1.02, 0.25, 0.018, 0.5)), ticks=(-2, 0, 2))
        key.set_label("SD from mean")
        key.outline.set_visible(False)

    samples = pd.DataFrame({"sample": _sample_ids(X)[rows], "label": classes[codes[rows]]})
    table = pd.concat([samples, pd.DataFrame(z, columns=features)], axis=1)
    shown = "samples" if len(rows) == len(eligible) else f"{len(rows)} evenly chosen samples"
    reading = (
        "the genes were chosen on these samples, so some pattern would show even in noise"
        if unseen is None
        else "blocks that follow the classes mean that the signature has carried over"
    )
    guide = f"Rows are the leading genes and columns are {shown}, red for high and blue for low; {reading}."
    return Chart("The signature's heat map", guide, table, draw, rows_height(len(features), 0.125), wide=True)


def _standardised(x: np.ndarray) -> np.ndarray:
    centred = x - column_means(x)
    deviations = np.sqrt(column_means(centred**2))
    return centred / np.where(deviations > 1e-6, deviations, 1)


def _sample_ids(X: Any) -> np.ndarray:
    return np.asarray(X.index if isinstance(X, pd.DataFrame) else range(len(X)))


def _coded(groups: Any, X: Any, first: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each row's group as a code, and the names of the codes."""
    if len(groups) != len(X):
        raise InputError(f"There are {len(groups):,} labels for {len(X):,} samples. Give one a sample.")
    if isinstance(groups, pd.Series) and isinstance(X, pd.DataFrame) and not groups.index.equals(X.index):
        groups = groups.loc[X.index] if X.index.isin(groups.index).all() else groups
    texts = ["not given" if pd.isna(group) else str(group) for group in groups]
    # Numbered batches go in the order 1, 2, 10.
    rest = sorted(set(texts) - set(first), key=lambda text: text.zfill(20) if text.isdigit() else text)
    names = np.array([*first, *rest], dtype=object)
    return pd.Index(names).get_indexer(texts), names
