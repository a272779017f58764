"""ROC and precision-recall curves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from markerfit.report import curves
from markerfit.report.charts.chart import (
    BLUE,
    COLOURS,
    GREY,
    INK,
    MOST_GROUPS,
    REFERENCE,
    Chart,
    UnsuitedError,
    add_legend,
    band,
    colour,
    unit_square,
)
from markerfit.validation.intervals import CROSS_VALIDATED, INDEPENDENT
from markerfit.validation.outcomes import Outcomes
from markerfit.validation.results import Comparison, Evaluation, Scored

_MEAN = "mean of classes"


def roc(result: Scored | Comparison) -> Chart:
    table, remark = _curve_table(result, curves.sensitivity_on_grid)

    def draw(ax: Axes) -> None:
        ax.plot([0, 1], [0, 1], **REFERENCE)
        _draw_curves(ax, table, result, from_origin=True)
        unit_square(ax, "False positive rate (1 \N{MINUS SIGN} specificity)", "Sensitivity")

    guide = f"A curve near the top left corner is good and one on the diagonal is chance; {remark}."
    return Chart("ROC curve", guide, table.rename(columns={"x": "fpr", "value": "sensitivity"}), draw)


def precision_recall(result: Scored | Comparison) -> Chart:
    table, remark = _curve_table(result, curves.precision_on_grid)
    outcomes = _outcomes(result)
    chance = np.mean([np.mean(outcomes.truth == code) for code in curves.scored_classes(outcomes)])

    def draw(ax: Axes) -> None:
        ax.axhline(chance, **REFERENCE)
        _draw_curves(ax, table, result, from_origin=False)
        unit_square(ax, "Recall (sensitivity)", "Precision (PPV)")

    guide = f"A curve near the top right corner is good and one on the dashed line is chance; {remark}."
    return Chart(
        "Precision and recall", guide, table.rename(columns={"x": "recall", "value": "precision"}), draw
    )


def _outcomes(result: Scored | Comparison) -> Outcomes:
    return (result.evaluations[result.best] if isinstance(result, Comparison) else result).outcomes


def _curve_table(result: Scored | Comparison, trace: curves.Tracer) -> tuple[pd.DataFrame, str]:
    """The curves, of which only the last can have a band, and a remark on what they are."""
    outcomes = _outcomes(result)
    codes = curves.scored_classes(outcomes)
    if not codes:
        raise UnsuitedError("A curve needs scored samples of at least two classes.")
    if isinstance(result, Comparison):
        lines = [
            {"curve": name, "value": curves.class_curves(one.outcomes, trace).mean(axis=0)}
            for name, one in result.evaluations.items()
        ]
        remark = "each line is a method" + (", averaged over the classes" if len(codes) > 1 else "")
    else:
        traced = curves.class_curves(outcomes, trace)
        lines = [
            {"curve": outcomes.classes[code], "value": one} for code, one in zip(codes, traced, strict=True)
        ]
        remark = "the band is the 95% interval"
        if len(codes) > 1:
            lines.append({"curve": _MEAN, "value": traced.mean(axis=0)})
            remark = "thin lines are each class against the rest, and the band is their mean's 95% interval"
        worth = CROSS_VALIDATED if isinstance(result, Evaluation) else INDEPENDENT
        lines[-1] |= curves.mean_band(outcomes, trace, worth)
    frames = [pd.DataFrame({"curve": line["curve"], "x": curves.GRID} | line) for line in lines]
    return pd.concat(frames, ignore_index=True), remark


def _draw_curves(ax: Axes, table: pd.DataFrame, result: Scored | Comparison, from_origin: bool) -> None:
    parts = [table.iloc[start : start + len(curves.GRID)] for start in range(0, len(table), len(curves.GRID))]
    by_class = isinstance(result, Scored)
    numbers = curves.scored_classes(_outcomes(result)) if by_class else range(len(parts))
    start = [0] if from_origin else []
    entries = []
    style: dict[str, Any]
    for place, part in enumerate(parts):
        name = part["curve"].iloc[0]
        if by_class and part is parts[-1]:
            style = {"color": BLUE if len(parts) == 1 else INK, "linewidth": 1.8}
            name = name if len(parts) > 1 else f"positive class: {name}"
            band(ax, part["x"], part, style["color"])
        elif len(numbers) > MOST_GROUPS:
            style, name = {"color": GREY, "linewidth": 0.4}, None
        else:
            dashes = "-" if numbers[place] < len(COLOURS) - 1 else (0, (2, 1))
            style = {"color": colour(numbers[place]), "linewidth": 0.8 if by_class else 1.3, "ls": dashes}
        (line,) = ax.plot(np.r_[start, part["x"]], np.r_[start, part["value"]], **style)
        if name is not None:
            entries.append((line, name))
    add_legend(ax, entries)
