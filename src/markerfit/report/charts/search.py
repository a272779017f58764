"""Figures of the ITO search. They show selection scores, which are not estimates."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from markerfit.errors import require_choice
from markerfit.report.charts.chart import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    Chart,
    UnsuitedError,
    add_legend,
    colour,
    label_axes,
)

_METRICS = {"accuracy": "accuracy", "mcc": "MCC", "rho": "rho"}
_ENSEMBLES = {"final": "-", "quick": (0, (4, 1.5)), "tuned": (0, (1, 1))}


def members(classifier: Any, phase: str) -> Chart:
    require_choice("phase", phase, ("quick", "tuned"))
    table = _search_table(classifier, "members_")
    table = table[table["phase"] == phase].sort_values(["rho", "mcc"], ascending=False, kind="stable")
    if table.empty:
        raise UnsuitedError(f"The search scored no member in its {phase} phase.")
    rank, kept = np.arange(1, len(table) + 1), table["kept"].to_numpy(bool)

    def draw(ax: Axes) -> None:
        entries = [
            (ax.plot(rank, table[metric], color=shade, linewidth=width)[0], _METRICS[metric])
            for metric, shade, width in (("accuracy", ORANGE, 0.9), ("mcc", GREEN, 0.9), ("rho", BLUE, 1.8))
        ]
        (marks,) = ax.plot(rank[kept], table["rho"].to_numpy()[kept], "o", color=INK, markersize=2.6, mew=0)
        add_legend(ax, [*entries, (marks, "kept")])
        _score_axes(ax, "Member, best first", "Selection score")

    guide = (
        f"The {len(table):,} {phase} members are ranked by rho (MCC \N{MULTIPLICATION SIGN} accuracy), "
        "and dots mark those kept in the final ensemble."
    )
    return Chart(f"Members of the {phase} phase", guide, table, draw)


def growth(classifier: Any, metric: str = "rho") -> Chart:
    require_choice("metric", metric, _METRICS)
    table = _search_table(classifier, "growth_")

    def draw(ax: Axes) -> None:
        entries, refused = [], None
        for number, (name, dashes) in enumerate(_ENSEMBLES.items()):
            steps = table[table["ensemble"] == name]
            kept = steps["kept"].to_numpy(bool)
            if kept.any():
                held = steps[metric].where(kept).ffill()
                marks = {
                    "marker": "o",
                    "markersize": 2.6,
                    "markevery": kept.tolist(),
                    "mew": 0,
                    "lw": 1.3 if number else 3,
                }
                entries.append(
                    (ax.plot(steps["step"], held, color=colour(number), ls=dashes, **marks)[0], name)
                )
            if not kept.all():
                crosses: dict[str, Any] = {
                    "color": colour(number),
                    "markersize": 2.5,
                    "mew": 0.5,
                    "alpha": 0.6,
                }
                (refused,) = ax.plot(steps["step"][~kept], steps[metric][~kept], "x", **crosses)
        add_legend(ax, entries + ([] if refused is None else [(refused, "left out")]))
        _score_axes(ax, "Members offered, best first", f"Selection score ({_METRICS[metric]})")

    guide = (
        "Each line follows an ensemble's own score as members join it; a flat line means more add nothing."
    )
    return Chart("Growth of the ensembles", guide, table, draw)


def _search_table(classifier: Any, name: str) -> pd.DataFrame:
    table = getattr(classifier, name, None)
    if table is None or table.empty:
        raise UnsuitedError(f"This figure needs a fitted ITOClassifier that has {name}.")
    return table.assign(kind="selection score")


def _score_axes(ax: Axes, x: str, y: str) -> None:
    low, high = ax.get_ylim()
    ax.set_ylim(min(low, high - 0.2), min(high + 0.02, 1.02))  # Lest a trifling change fill the figure.
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.locator_params(axis="y", nbins=4)
    label_axes(ax, x, y)
