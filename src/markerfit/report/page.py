"""Writing ``report.html`` and its figures."""

import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from markerfit.errors import counted
from markerfit.report import tables
from markerfit.report.prose import methods_paragraph
from markerfit.report.runs import CompareRun, Run, TrainRun, ValidateRun
from markerfit.report.sections import Section, sections
from markerfit.report.svg import house_style, render
from markerfit.report.tripod import checklist
from markerfit.report.verdict import main_result, verdict
from markerfit.report.words import METRIC_NAMES, class_sizes, joined, meaning
from markerfit.runtime.events import Note
from markerfit.runtime.files import write_table, write_text
from markerfit.validation.results import Evaluation, Scored

_KINDS = {TrainRun: "Training report", ValidateRun: "Validation report", CompareRun: "Comparison of methods"}
_MOST_INPUTS = 500


def write_report(run: Run, folder: str | os.PathLike[str]) -> Path:
    """Write a run's page and figures, replacing any files of the same names.

    Parameters
    ----------
    run : TrainRun, ValidateRun or CompareRun
    folder : path
        It gets ``report.html``, and an SVG and a TSV for each figure under ``figures``.

    Returns
    -------
    Path
        The page.
    """
    parts, page = sections(run), Path(folder, "report.html")
    figures = _write_figures(parts, Path(folder, "figures"))
    templates = Environment(
        loader=PackageLoader("markerfit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = templates.get_template("page.html").render(
        **_first_screen(run), **_record(run), sections=parts, figures=figures
    )
    # A file name that is not UTF-8 reaches here as surrogates, which cannot be written.
    write_text(html.encode(errors="replace").decode(), page)
    return page


def _write_figures(parts: list[Section], folder: Path) -> dict[str, tuple[int, Markup]]:
    """Each figure's number and SVG."""
    figures: dict[str, tuple[int, Markup]] = {}
    with house_style():
        for part in parts:
            for name, chart in part.charts.items():
                drawing = render(chart, name)
                write_text(drawing, folder / f"{name}.svg")
                write_table(chart.table, folder / f"{name}.tsv")
                figures[name] = (len(figures) + 1, Markup(drawing))
    return figures


def _first_screen(run: Run) -> dict[str, Any]:
    result, audit = main_result(run), run.batch_audit
    return {
        "kind": _KINDS[type(run)],
        "name": run.name,
        "facts": list(_facts(run)),
        "verdict": verdict(run),
        "scores": [] if result is None or isinstance(run, CompareRun) else list(_main_scores(result)),
        "method_table": tables.method_table(run) if isinstance(run, CompareRun) else None,
        "warnings": [*_notes(run, "alarm"), *_notes(run, "caution")],
        "decisions": _notes(run, "info"),
        "cross_table": tables.cross_table(run) if audit is not None and audit.confounded else None,
    }


def _notes(run: Run, severity: str) -> list[Note]:
    return [note for note in dict.fromkeys(run.notes) if note.severity == severity]


def _facts(run: Run) -> Iterator[str]:
    sizes = run.labels.value_counts().sort_index()
    classes = class_sizes(sizes.items()) if len(sizes) <= 3 else counted(len(sizes), "class", "classes")
    yield f"{counted(len(run.labels), 'sample')}: {classes}"
    if isinstance(run, ValidateRun) and run.validation.n_samples < len(run.labels):
        yield f"{run.validation.n_samples:,} scored"
    if run.groups is not None and run.groups.nunique() < len(run.groups):
        yield counted(run.groups.nunique(), "subject")
    if run.batches is not None:
        yield counted(run.batches.nunique(), "batch", "batches")
    yield counted(run.expression.shape[1], "feature")
    if isinstance(run, TrainRun | ValidateRun):
        yield f"method {run.model.method}"
    if isinstance(design := main_result(run), Evaluation):
        yield f"{design.n_repeats} \N{MULTIPLICATION SIGN} {design.n_folds}-fold nested cross-validation"


def _main_scores(result: Scored) -> Iterator[dict[str, Any]]:
    rest = ("balanced_accuracy",) if result.positive is None else ("sensitivity", "specificity")
    for name in ("mcc", "auc", "accuracy", *rest):
        if not np.isnan((estimate := result.metrics[name]).value):
            yield {
                "name": METRIC_NAMES[name],
                "estimate": estimate,
                "meaning": meaning(name, result.positive),
            }


def _record(run: Run) -> dict[str, Any]:
    origin = run.provenance
    command = shlex.join(map(_without_folders, shlex.split(origin.command)))
    return {
        "methods": methods_paragraph(run),
        "checklist": checklist(run),
        "command": command,
        "is_shortened": command != origin.command,
        "settings": dict(_settings(origin.settings)),
        "versions": origin.versions,
        "inputs": [(_without_folders(name), digest) for name, digest in origin.inputs.items()][:_MOST_INPUTS],
        "n_inputs": len(origin.inputs),
    }


def _without_folders(word: str) -> str:
    """The page is passed around, and an absolute path tells of the author's account and projects."""
    option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
    if not (path := Path(value)).is_absolute():
        return word
    inside = path.is_relative_to(Path.cwd()) and Path.cwd().name
    return f"{option}{equals}{path.relative_to(Path.cwd()) if inside else path.name}"


def _settings(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """The settings that have a value, with nested ones under dotted names."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _settings(value, f"{prefix}{name}.".removeprefix("parameters."))
        elif (
            text := joined(value) if isinstance(value, list | tuple) else "" if value is None else str(value)
        ):
            yield f"{prefix}{name}", text
