"""What the figures share: their form, their colours, and labels that stay plain text."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from markerfit.errors import InputError

# Okabe and Ito's colours, less the yellow that fades on white. Markers and dashes tell further groups apart.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"
INK, SLATE, GREY, FAINT = "#22272E", "#59626D", "#7A828C", "#E3E6EA"
COLOURS = (BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, INK)
MARKERS = "o^sDvPX<>p*h"
MOST_GROUPS = len(MARKERS)
REFERENCE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (3, 3)), "zorder": 1}
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
HEIGHT = 2.3
_LEGEND_EMS = 26


class UnsuitedError(InputError):
    """The result has nothing for this figure to show. The report then leaves the figure out."""


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure before it is drawn."""

    title: str
    guide: str  # one sentence on how to read it
    table: pd.DataFrame
    draw: Callable[[Axes], None]
    height: float = HEIGHT  # of the axes, in inches
    wide: bool = False  # two columns of a journal page, not one


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def dots(number: int, count: int, **changes: Any) -> dict[str, Any]:
    """How to plot the samples of a group, among ``count`` samples in all."""
    return {
        "linestyle": "",
        "marker": MARKERS[number % len(MARKERS)],
        "color": colour(number),
        "markersize": 4.2 if count <= 300 else 2.5,
        "markeredgewidth": 0,
        "alpha": 0.8,
        "rasterized": count > 1000,  # Each vector marker adds 100 bytes to the page.
        **changes,
    }


def ems(text: str) -> float:
    """A generous guess at a text's width. Measuring would need a layout pass, and the reader's fonts."""
    return sum(
        1.15 if unicodedata.east_asian_width(letter) in "WF"
        else 0.9 if letter in "MWmw<=>+&%@#~^…"
        else 0.72 if letter.isupper()
        else 0.35 if letter in " .,:()-fijlrt"
        else 0.61
        for letter in text
    )  # fmt: skip


def shortened(name: object, room: float = 13, keep_end: bool = False) -> str:
    """A name on one line of at most ``room`` ems. It loses its end, or else its middle."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(name))
    short, kept = text, min(len(text), int(4 * room))
    while ems(short) > room:
        kept -= 1
        end = kept // 2 if keep_end else 0
        short = f"{text[: kept - end].rstrip()}…{text[len(text) - end :]}"
    return short


def short_labels(names: Iterable[object], room: float = 13) -> list[str]:
    """Shortened names, which keep their ends if their beginnings do not tell them apart."""
    names = list(names)
    labels = [shortened(name, room) for name in names]
    return labels if len(set(labels)) == len(labels) else [shortened(name, room, True) for name in names]


def name_rows(ax: Axes, names: Iterable[object], room: float = 13, below: Sequence[object] = ()) -> None:
    """Label the rows 0, 1, ... from the top, with a second line from ``below`` if it is given."""
    labels = short_labels(names, room)
    ax.set_yticks(range(len(labels)), labels, va="bottom" if below else "center_baseline", **AS_TEXT)
    if below:  # As minor ticks, since SVG cannot keep the lines of one label flush right.
        ax.yaxis.remove_overlapping_locs = False
        ax.set_yticks(range(len(below)), list(map(str, below)), minor=True, va="top", color=SLATE)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.tick_params(axis="y", which="both", length=0, pad=3.5)


def name_columns(ax: Axes, places: Iterable[float], names: Iterable[object], upright_within: float) -> None:
    """Label columns, slanting the labels if one is wider than ``upright_within`` ems."""
    labels = short_labels(names)
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    fits = max(map(ems, labels)) <= upright_within
    ax.set_xticks(list(places), labels, **AS_TEXT, **({} if fits else slant))
    ax.tick_params(axis="x", length=0)


def legend_columns(labels: Sequence[str]) -> int:
    widths = [ems(label) + 2.4 for label in labels]
    return len(labels) if sum(widths) <= _LEGEND_EMS else max(1, int(_LEGEND_EMS / max(widths)))


def add_legend(ax: Axes, entries: Sequence[tuple[Artist, object]]) -> None:
    """Put a key above the axes, where it hides nothing."""
    labels = short_labels((name for _, name in entries), _LEGEND_EMS / min(2, len(entries)) - 2.5)
    legend = ax.legend(
        [artist for artist, _ in entries],
        ["-"] * len(entries),  # The names go in afterwards: matplotlib drops one that starts with "_".
        loc="lower left",
        bbox_to_anchor=(0, 1.02),
        ncols=legend_columns(labels),
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        columnspacing=0.9,
        handlelength=1.2,
        handletextpad=0.3,
        labelspacing=0.25,
    )
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **AS_TEXT)


def label_axes(ax: Axes, x: str, y: str = "") -> None:
    ax.set_xlabel(x, **AS_TEXT)
    ax.set_ylabel(y, **AS_TEXT)


def unit_square(ax: Axes, x: str, y: str) -> None:
    """Axes for two shares."""
    ticks = (0, 0.25, 0.5, 0.75, 1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xticks=ticks, yticks=ticks)
    label_axes(ax, x, y)


def band(ax: Axes, x: Any, table: pd.DataFrame, shade: str = BLUE) -> None:
    """Shade from the table's ``low`` to its ``high``."""
    ax.fill_between(x, table["low"], table["high"], color=shade, alpha=0.16, linewidth=0)


def jitter(count: int) -> np.ndarray:
    """Even, repeatable offsets within a row, by the golden ratio."""
    return ((np.arange(count) * 0.6180339887 + 0.5) % 1 - 0.5) * 0.6


def rows_height(count: int, inches_a_row: float) -> float:
    return max(HEIGHT, count * inches_a_row)
