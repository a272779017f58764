"""Figures of the calls made for held-out samples, and of what their probabilities are worth."""

import numpy as np
from matplotlib.axes import Axes

from markerfit.report import curves
from markerfit.report.charts.chart import (
    BLUE,
    FAINT,
    INK,
    ORANGE,
    REFERENCE,
    Chart,
    UnsuitedError,
    add_legend,
    dots,
    jitter,
    label_axes,
    name_columns,
    name_rows,
    rows_height,
    shortened,
    unit_square,
)
from markerfit.validation.outcomes import Outcomes
from markerfit.validation.results import Scored

_MOST_CLASSES_COUNTED = 14
_MOST_CLASSES = 60


def confusion(result: Scored) -> Chart:
    table = result.confusion
    _refuse_crowd(len(table))
    counts = table.to_numpy()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    small = len(table) <= 4

    def draw(ax: Axes) -> None:
        edges = (np.arange(size + 1) - 0.5 for size in shares.shape[::-1])
        ax.pcolormesh(*edges, shares, cmap="Blues", vmin=0, vmax=1.1, rasterized=len(table) > 20)
        if len(table) <= _MOST_CLASSES_COUNTED:
            for row, column in np.argwhere((counts > 0) | small):
                count, share = counts[row, column], shares[row, column]
                text = f"{round(count, 1 if count < (100 if small else 10) else 0):g}"
                text += f"\n({share:.0%})" if small else ""
                shade, size = "white" if share > 0.6 else INK, "medium" if small else "x-small"
                ax.text(column, row, text, ha="center", va="center", color=shade, size=size, usetex=False)
        name_rows(ax, table.index, 11)
        name_columns(ax, range(shares.shape[1]), table.columns, 18 / shares.shape[1])
        label_axes(ax, "Called", "True class")
        ax.spines[:].set_visible(False)

    guide = "Right calls lie on the diagonal, and a darker cell holds more of its row"
    guide += "; counts are means over the repeats." if len(result.outcomes.called) > 1 else "."
    numbers = table.reset_index(allow_duplicates=True)
    return Chart("Confusion matrix", guide, numbers, draw, rows_height(len(table), 0.13))


def probabilities(result: Scored) -> Chart:
    outcomes = result.outcomes
    _refuse_crowd(len(outcomes.classes))
    own = outcomes.probabilities[:, np.arange(len(outcomes.truth)), outcomes.truth].mean(axis=0)
    table = outcomes.table()[["sample", "label", "predicted"]].assign(p_true_class=own)
    if outcomes.positive is None:
        x, of = own, "the true class"
        guide = "Each mark is a held-out sample, and the further right it lies, the surer the right answer."
    else:
        x, of = outcomes.probabilities[:, :, outcomes.positive].mean(axis=0), shortened(result.positive, 9)
        table = table.assign(p_positive=x)
        guide = "Each mark is a held-out sample; a good classifier pushes the two rows to opposite ends."
    right = (table["label"] == table["predicted"]).to_numpy()
    y = outcomes.truth + jitter(len(x))

    def draw(ax: Axes) -> None:
        ax.hlines(np.arange(1, len(outcomes.classes)) - 0.5, -0.03, 1.03, color=FAINT, linewidth=0.6)
        (hits,) = ax.plot(x[right], y[right], **dots(0, len(x)))
        (misses,) = ax.plot(x[~right], y[~right], **dots(1, len(x), marker="x", markeredgewidth=1.1))
        add_legend(
            ax,
            [(hits, "right call"), (misses, "wrong" + " or ambiguous" * bool((outcomes.called < 0).any()))],
        )
        name_rows(ax, outcomes.classes, 11)
        if outcomes.probabilistic:
            ax.set(xlim=(-0.03, 1.03), xticks=(0, 0.25, 0.5, 0.75, 1))
        label_axes(ax, f"{'Probability' if outcomes.probabilistic else 'Score'} of {of}", "True class")

    return Chart("Each sample's probability", guide, table, draw, rows_height(len(outcomes.classes), 0.17))


def calibration(result: Scored) -> Chart:
    _require_probabilities(result.outcomes)
    table = curves.calibration_table(result.outcomes)
    if result.positive is None:
        x, y = "Probability given to the likeliest class", "Share truly in that class"
    else:
        name = shortened(result.positive, 9)
        x, y = f"Probability given to {name}", f"Share truly in class {name}"

    def draw(ax: Axes) -> None:
        ax.plot([0, 1], [0, 1], **REFERENCE)
        ax.vlines(table["probability"], table["low"], table["high"], color=BLUE, alpha=0.35, linewidth=1)
        areas = 10 + 60 * table["samples"] / table["samples"].max()
        ax.scatter(
            table["probability"], table["observed"], areas, BLUE, linewidths=0, clip_on=False, zorder=3
        )
        unit_square(ax, x, y)

    guide = (
        "Probabilities can be taken at face value where the bars (95% intervals) reach the diagonal; "
        "larger points hold more samples."
    )
    return Chart("Calibration", guide, table, draw)


def decision_curve(result: Scored) -> Chart:
    _require_probabilities(result.outcomes)
    if result.positive is None or not curves.scored_classes(result.outcomes):
        raise UnsuitedError("A decision curve needs exactly two classes, with samples of both.")
    table = curves.net_benefit_table(result.outcomes, result.prevalence)
    top = max(table["everyone"].max(), table["model"].max(), 0.01)

    def draw(ax: Axes) -> None:
        x = table["threshold"]
        (no_one,) = ax.plot(x, table["no_one"], **REFERENCE)
        (everyone,) = ax.plot(x, table["everyone"], color=ORANGE, linewidth=1.1)
        (model,) = ax.plot(x, table["model"], color=BLUE, linewidth=1.8)
        add_legend(ax, [(model, "classifier"), (everyone, "act on all"), (no_one, "act on none")])
        ax.set(xlim=(0, 1), xticks=(0, 0.25, 0.5, 0.75, 1), ylim=(-0.2 * top, 1.1 * top))
        ax.locator_params(axis="y", nbins=5)
        label_axes(ax, f"Probability of {shortened(result.positive, 9)} at which to act", "Net benefit")

    mix = (
        "this cohort's class mix" if result.prevalence is None else f"a prevalence of {result.prevalence:.3g}"
    )
    guide = f"At {mix}, the classifier helps a decision wherever its line lies above both of the others."
    return Chart("Decision curve", guide, table, draw)


def _require_probabilities(outcomes: Outcomes) -> None:
    if not outcomes.probabilistic:
        raise UnsuitedError("This figure needs probabilities, and the classifier gives only scores.")


def _refuse_crowd(n_classes: int) -> None:
    if n_classes > _MOST_CLASSES:
        raise UnsuitedError(f"This figure has room for {_MOST_CLASSES} classes, and there are {n_classes}.")
