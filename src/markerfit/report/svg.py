"""Drawing a chart as SVG at a journal's column width, with its text left as text."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from markerfit.report.charts.chart import GREY, INK, Chart, ems, legend_columns

_COLUMN_INCHES, _PAGE_INCHES = 3.5, 7.2
_POINTS = 8
_EM = _POINTS / 72
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "font.size": _POINTS,
    "font.sans-serif": ["Arial", "Helvetica", "Liberation Sans", "DejaVu Sans"],
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # Placing even an empty title would measure every label.
    "lines.linewidth": 1.3,
    **{
        f"{axis}tick.{key}": value
        for axis in "xy"
        for key, value in {"color": GREY, "labelcolor": INK, "major.width": 0.6, "major.size": 2.5}.items()
    },
}


@contextmanager
def house_style() -> Iterator[None]:
    """The report's look whatever the user's matplotlib settings, which come back afterwards."""
    defaults = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
    with matplotlib.rc_context(defaults | _STYLE), warnings.catch_warnings():
        # The reader's fonts draw the text; matplotlib's only measure it.
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        yield


def render(chart: Chart, name: str) -> str:
    """The chart as an SVG document whose element ids no other chart has. Call it within ``house_style``."""
    figure = Figure()
    ax = figure.add_axes((0, 0, 1, 1))
    chart.draw(ax)
    left, right, bottom, top = _margins(ax)
    width, height = _PAGE_INCHES if chart.wide else _COLUMN_INCHES, bottom + chart.height + top
    figure.set_size_inches(width, height)
    figure.set_dpi(200)
    ax.set_position((left / width, bottom / height, 1 - (left + right) / width, chart.height / height))
    ax.xaxis.set_label_coords(0.5, (1.6 * _EM - bottom) / chart.height)
    ax.yaxis.set_label_coords((1.3 * _EM - left) / (width - left - right), 0.5)
    matplotlib.rcParams["svg.hashsalt"] = name
    text = io.StringIO()
    FigureCanvasSVG(figure).print_svg(text, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    document = text.getvalue()
    return re.sub(r'<g id="[^"]*"', "<g", document[document.index("<svg") :])


def _margins(ax: Axes) -> tuple[float, float, float, float]:
    """Inches left, right, below and above, from the lengths of the labels: a layout pass would draw twice."""
    rows, columns = ax.get_yticklabels(which="both"), ax.get_xticklabels()
    left = max(2.4, *(ems(label.get_text()) for label in rows)) + (2.5 if ax.get_ylabel() else 1.2)
    slanted = [0.71 * ems(label.get_text()) for label in columns if label.get_rotation()]
    left = max(left, slanted[0] if slanted else 0)
    bottom = max([1.2, *slanted]) + (2.7 if ax.get_xlabel() else 1.2)
    right = 6 if ax.child_axes else 1.2  # A colour bar.
    legend = ax.get_legend()
    keys = [] if legend is None else [text.get_text() for text in legend.get_texts()]
    top = 0.9 + 1.3 * (-(-len(keys) // legend_columns(keys)) if keys else 1)
    return left * _EM, right * _EM, bottom * _EM, top * _EM
