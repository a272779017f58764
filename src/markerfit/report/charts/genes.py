"""Figures about the chosen genes."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from markerfit.model.locked import Model
from markerfit.report import glimpse
from markerfit.report.charts.chart import (
    BLUE,
    FAINT,
    REFERENCE,
    VERMILION,
    Chart,
    UnsuitedError,
    add_legend,
    band,
    label_axes,
    name_rows,
    rows_height,
)
from markerfit.validation.results import Evaluation, Validation

_GENE_ROW_INCHES = 0.125


def selection_frequency(evaluation: Evaluation, model: Model | None = None, count: int = 30) -> Chart:
    shares = evaluation.selection_frequency
    if shares.empty:
        raise UnsuitedError("The classifier does not say which genes it chose.")
    if model is None:
        shares, genes = shares.head(count), "the genes chosen most often"
    else:
        shares = shares.reindex(model.signature["feature"].head(count), fill_value=0.0)
        shares, genes = shares.sort_values(ascending=False, kind="stable"), "the model's leading genes"
    table = pd.DataFrame({"feature": shares.index, "selection_frequency": shares.to_numpy()})

    def draw(ax: Axes) -> None:
        _lollipops(ax, table["selection_frequency"], glimpse.gene_names(model, table["feature"].tolist()))
        ax.set(xlim=(0, 1.04), xticks=(0, 0.5, 1))
        label_axes(ax, "Share of folds that chose the gene")

    guide = (
        f"Of {genes}, those near 1 were in the panel, or the leading 100, whichever samples were held out."
    )
    return Chart("Selection frequency", guide, table, draw, rows_height(len(table), _GENE_ROW_INCHES))


def gene_shift(validation: Validation, model: Model | None = None, count: int = 30) -> Chart:
    table = validation.shift.dropna(subset="shift")
    if model is None:
        table = table.head(count)
    else:
        table = table[table["feature"].isin(model.signature["feature"].head(count))]
    if table.empty:
        raise UnsuitedError("No gene's shift is known.")
    reach = 1.08 * max(1.5, table["shift"].abs().max())

    def draw(ax: Axes) -> None:
        _lollipops(ax, table["shift"], glimpse.gene_names(model, table["feature"].tolist()))
        ax.axvline(-1, **REFERENCE)
        ax.axvline(1, **REFERENCE)
        ax.set_xlim(-reach, reach)
        ax.locator_params(axis="x", nbins=5)
        label_axes(ax, "Shift from training, in SDs")

    guide = (
        "A gene beyond the dashed lines sits at another level than in training, technically or by class mix."
    )
    return Chart("Shift of the leading genes", guide, table, draw, rows_height(len(table), _GENE_ROW_INCHES))


def _lollipops(ax: Axes, values: pd.Series, names: list[str]) -> None:
    rows = np.arange(len(values))
    ax.hlines(rows, 0, values, color=FAINT, linewidth=2.5)
    ax.plot(values, rows, "o", color=BLUE, markersize=4, markeredgewidth=0, clip_on=False, zorder=3)
    name_rows(ax, names, 11)


def panel_size(evaluation: Evaluation, model: Model | None = None) -> Chart:
    table = evaluation.size_curve
    if table is None or table.empty:
        raise UnsuitedError("There is no curve of panel sizes. Evaluate a classifier that has max_genes.")
    mcc, accuracy = (table[table["metric"] == name].sort_values("size") for name in ("mcc", "accuracy"))

    def draw(ax: Axes) -> None:
        band(ax, mcc["size"], mcc)
        entries = [
            (ax.plot(part["size"], part["value"], marker=marker, color=shade, markersize=3.5)[0], name)
            for part, marker, shade, name in ((mcc, "o", BLUE, "MCC"), (accuracy, "^", VERMILION, "accuracy"))
        ]
        if model is not None:
            entries.append((ax.axvline(len(model.columns), **REFERENCE), "this panel"))
        add_legend(ax, entries)
        sizes = mcc["size"].to_numpy()
        ticks = sizes[glimpse.spread(len(sizes), 7)]
        ax.set_xscale("log")
        ax.set_xticks(ticks, [f"{size:g}" for size in ticks])
        ax.minorticks_off()
        ax.set_ylim(min(0, mcc["low"].min()) - 0.02, 1.02)
        label_axes(ax, "Genes in the panel", "Nested estimate")

    guide = "More genes stop helping where the curve levels off; the band is the MCC's 95% interval."
    return Chart("Accuracy against panel size", guide, table, draw)
