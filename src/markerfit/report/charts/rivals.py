"""Figures that set an estimate beside its rivals: chance, baselines, batches and other methods."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from markerfit.errors import InputError, require_choice
from markerfit.report.charts.chart import (
    BLUE,
    FAINT,
    GREY,
    INK,
    REFERENCE,
    SKY,
    VERMILION,
    Chart,
    UnsuitedError,
    add_legend,
    dots,
    jitter,
    label_axes,
    name_rows,
    rows_height,
)
from markerfit.report.words import METRIC_NAMES
from markerfit.validation.results import (
    Baseline,
    BatchAudit,
    Comparison,
    Estimate,
    Evaluation,
    Metrics,
    PermutationTest,
    Validation,
)

Rival = Evaluation | Validation | Comparison | Baseline | BatchAudit
_MOST_BATCHES = 12
_FOREST_METRICS = ("mcc", "accuracy", "balanced_accuracy", "auc")
_FOLD_METRICS = ("ppv", "tpr", "tnr", "fnr", "fpr", "accuracy", "mcc", "n_genes")
_CHANCE = {"mcc": 0.0, "auc": 0.5}
_SHADES = {"estimate": BLUE, "batch": SKY, "baseline": GREY}


def forest(*results: Rival, metric: str = "mcc") -> Chart:
    require_choice("metric", metric, _FOREST_METRICS)
    rows = [
        {"name": name, "kind": kind, "metric": metric, **vars(metrics[metric])}
        for result in results
        for name, kind, metrics in _forest_rows(result)
        if metric in metrics and not np.isnan(metrics[metric].value)
    ]
    if not rows:
        raise UnsuitedError(f"None of these results has a defined {METRIC_NAMES[metric]}.")
    table = pd.DataFrame(rows)

    def draw(ax: Axes) -> None:
        _intervals(ax, table, table["name"], table["kind"].map(_SHADES).tolist())
        if metric in _CHANCE:
            ax.axvline(_CHANCE[metric], **REFERENCE)
        ax.set_xlim(min(0, table["low"].min()) - 0.05, 1.03)
        label_axes(ax, METRIC_NAMES[metric])

    guide = "Bars are 95% intervals, and one that stays right of the dashed line beats chance"
    guide += "; grey rows are simple rivals." if "baseline" in set(table["kind"]) else "."
    return Chart("Estimates side by side", guide, table, draw, rows_height(len(table), 0.32))


def _forest_rows(result: Rival) -> Iterator[tuple[str, str, Metrics]]:
    match result:
        case Evaluation():
            yield "Nested estimate", "estimate", result.metrics
        case Validation():
            yield "New cohort", "estimate", result.metrics
            yield from _batch_rows(result.by_batch)
        case Comparison():
            yield from ((name, "estimate", one.metrics) for name, one in result.evaluations.items())
        case Baseline():
            yield result.name[0].upper() + result.name[1:], "baseline", result.metrics
        case BatchAudit():
            yield "Leave one batch out", "estimate", result.left_out or {}
            yield from _batch_rows(result.by_batch)
            yield "Batch alone", "baseline", result.batch_alone
        case _:
            raise InputError(
                f"A forest plot cannot show a {type(result).__name__}. Give it validation results."
            )


def _batch_rows(by_batch: pd.DataFrame | None) -> Iterator[tuple[str, str, Metrics]]:
    if by_batch is not None and by_batch["batch"].nunique() <= _MOST_BATCHES:
        for (batch, n), rows in by_batch.groupby(["batch", "n"], sort=False):
            metrics = {row.metric: Estimate(row.value, row.low, row.high) for row in rows.itertuples()}
            yield f"batch {batch} (n = {n})", "batch", metrics


def differences(comparison: Comparison, metric: str = "mcc") -> Chart:
    table = comparison.differences
    if table.empty:
        raise UnsuitedError("Differences need at least two methods.")
    require_choice("metric", metric, table["metric"].unique())
    table = table[table["metric"] == metric].sort_values("value", ascending=False, kind="stable")
    names = table["first"] + " \N{MINUS SIGN} " + table["second"]

    def draw(ax: Axes) -> None:
        _intervals(ax, table, names, np.where((table["low"] > 0) | (table["high"] < 0), BLUE, GREY).tolist())
        ax.axvline(0, **REFERENCE)
        label_axes(ax, f"Difference in {METRIC_NAMES[metric]}")

    guide = "Two methods differ clearly only where their 95% interval (then blue) misses the dashed line."
    return Chart("Paired differences", guide, table, draw, rows_height(len(table), 0.32))


def _intervals(ax: Axes, table: pd.DataFrame, names: pd.Series, shades: list[str]) -> None:
    rows = np.arange(len(table))
    ax.hlines(rows, table["low"], table["high"], colors=shades, linewidth=1.6)
    ax.scatter(table["value"], rows, 26, shades, marker="s", linewidths=0, zorder=3)
    estimates = [Estimate(*figures) for figures in table[["value", "low", "high"]].to_numpy()]
    name_rows(ax, names, 14, below=estimates)
    ax.locator_params(axis="x", nbins=4)


def permutation_null(test: PermutationTest) -> Chart:
    labels = ["true", *["shuffled"] * test.n_permutations]
    table = pd.DataFrame({"labels": labels, "mcc": np.r_[test.observed, test.null]})

    def draw(ax: Axes) -> None:
        counts, edges = np.histogram(test.null, np.linspace(-1, 1, 41))
        null = ax.stairs(counts, edges, fill=True, color=GREY, alpha=0.6, linewidth=0)
        observed = ax.axvline(test.observed, color=VERMILION, linewidth=1.8)
        add_legend(ax, [(null, "shuffled labels"), (observed, f"true (p = {test.p_value:.2g})")])
        ax.set_xlim(min(-0.5, table["mcc"].min() - 0.1), 1.03)
        ax.locator_params(axis="x", nbins=4)
        ax.locator_params(axis="y", nbins=4, integer=True)
        label_axes(ax, "Cross-validated MCC", "Permutations")

    guide = (
        "Luck is an unlikely cause if the true labels' line is right of nearly all the shuffled ones; "
        "each is one split, so the line need not equal the estimate."
    )
    return Chart("Permutation test", guide, table, draw)


def fold_scores(comparison: Comparison, metric: str = "mcc") -> Chart:
    require_choice("metric", metric, _FOLD_METRICS)
    table = comparison.folds[["method", "repeat", "fold", metric]]

    def draw(ax: Axes) -> None:
        _fold_strips(ax, table, metric, 0)
        if metric == "n_genes":
            _log_axis(ax)
        label_axes(ax, f"{METRIC_NAMES[metric]} in each fold")

    guide = (
        "Each mark is one fold and the black bar is the method's median; folds are small, so they scatter."
    )
    return Chart(f"{METRIC_NAMES[metric]} by fold", guide, table, draw)


def fold_times(comparison: Comparison) -> Chart:
    table = comparison.folds[["method", "repeat", "fold", "train_seconds", "test_seconds"]]

    def draw(ax: Axes) -> None:
        steps = {"train_seconds": "training", "test_seconds": "testing"}
        add_legend(
            ax, [(_fold_strips(ax, table, key, i), name) for i, (key, name) in enumerate(steps.items())]
        )
        _log_axis(ax)
        label_axes(ax, "Seconds a fold")

    guide = "Further left is faster, on a log scale; a first fold may include one-off compiling."
    return Chart("Time by fold", guide, table, draw)


def _fold_strips(ax: Axes, table: pd.DataFrame, column: str, number: int) -> Line2D:
    rows, methods = pd.factorize(table["method"])
    medians, places = table[column].groupby(rows).median(), np.arange(len(methods))
    ax.set_axisbelow(True)
    ax.grid(axis="x", color=FAINT, linewidth=0.6)
    ax.vlines(medians, places - 0.36, places + 0.36, color=INK, linewidth=1.2, zorder=3)
    name_rows(ax, methods, 9)
    return ax.plot(table[column], rows + jitter(len(rows)), **dots(number, len(rows), alpha=0.6))[0]


def _log_axis(ax: Axes) -> None:
    """Plain numbers on the ticks, since typesetting powers of ten takes longer than the whole figure."""
    low, high = ax.dataLim.minposx, ax.dataLim.x1
    ax.set_xscale("log")
    ax.set_xlim(10 ** np.floor(np.log10(low) - 0.05), 10 ** np.ceil(np.log10(high) + 0.05))
    ax.xaxis.set_major_locator(LogLocator(numticks=5))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    ax.xaxis.set_minor_locator(NullLocator())
