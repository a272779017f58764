"""Which figures and tables each kind of run gets, and in what order."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np
import pandas as pd

from markerfit.errors import counted
from markerfit.report import tables
from markerfit.report.charts import calls, cohort, discrimination, genes, rivals, search
from markerfit.report.charts.chart import Chart, UnsuitedError
from markerfit.report.runs import CompareRun, Run, TrainRun, ValidateRun
from markerfit.report.tables import Table
from markerfit.report.verdict import main_result, verdict
from markerfit.validation.results import Scored


@dataclass(frozen=True)
class Section:
    """A part of the page. Its charts are under the names of their files."""

    name: str
    title: str
    lead: str
    charts: dict[str, Chart] = field(default_factory=dict)
    tables: list[Table] = field(default_factory=list)
    formula: str | None = None


def sections(run: Run) -> list[Section]:
    """The sections that have something to show."""
    result = main_result(run)
    parts = []
    if isinstance(run, CompareRun):
        parts += _comparison(run)
    elif result is not None:
        parts.append(_performance(result, isinstance(run, ValidateRun)))
    parts.append(_checks(run))
    if isinstance(run, TrainRun | ValidateRun):
        parts.append(_signature(run))
    parts.append(Section("calls", "Samples", "", tables=_present([tables.sample_table(run)])))
    if isinstance(run, TrainRun):
        parts.append(_search(run))
    return [part for part in parts if part.charts or part.tables]


def _suited(**makers: Callable[[], Chart] | None) -> dict[str, Chart]:
    charts = {}
    for name, make in makers.items():
        with suppress(UnsuitedError):
            if make is not None:
                charts[name] = make()
    return charts


def _present(found: Iterable[Table | None]) -> list[Table]:
    return [table for table in found if table is not None]


def _performance(result: Scored, external: bool) -> Section:
    charts = _suited(
        roc=partial(discrimination.roc, result),
        precision_recall=partial(discrimination.precision_recall, result),
        confusion=partial(calls.confusion, result),
        probabilities=partial(calls.probabilities, result),
        calibration=partial(calls.calibration, result),
        decision_curve=partial(calls.decision_curve, result),
    )
    lead = (
        "The model was locked before it met these samples."
        if external
        else "Each sample was called by a model that was built, genes and all, without it."
    )
    return Section("performance", "Performance", lead, charts, list(tables.score_tables(result)))


def _comparison(run: CompareRun) -> list[Section]:
    comparison = run.comparison
    overall = _suited(
        forest=partial(rivals.forest, comparison, *filter(None, [run.batch_audit])),
        differences=partial(rivals.differences, comparison),
        roc=partial(discrimination.roc, comparison),
    )
    metrics = ("mcc", "accuracy", "tpr", "tnr", "n_genes")
    by_fold = {f"fold_{name}": partial(rivals.fold_scores, comparison, name) for name in metrics}
    charts = _suited(**by_fold, fold_times=partial(rivals.fold_times, comparison))
    return [
        Section("performance", "Performance", "Every method met the same folds.", overall),
        Section("by-fold", "Fold by fold", "", charts, [tables.fold_table(run)]),
    ]


def _checks(run: Run) -> Section:
    result, audit, test = main_result(run), run.batch_audit, getattr(run, "permutation", None)
    projection = cache(partial(cohort.project, run.expression, run.labels))

    def pca(groups: pd.Series, kind: str, first: tuple[str, ...] = ()) -> Chart:
        return cohort.pca(projection(), run.expression, groups, kind, first)

    charts = _suited(
        forest=partial(rivals.forest, *_rivals(run)),
        pca_class=partial(pca, run.labels, "class", result.classes if result else ()),
        pca_batch=None if run.batches is None else partial(pca, run.batches, "batch"),
        permutation=test and partial(rivals.permutation_null, test),
    )
    # Where batch and label are confounded, the cross-table is at the top of the page instead.
    cross = None if audit is not None and audit.confounded else tables.cross_table(run)
    lead = "Could something other than the biology explain the result?"
    return Section("checks", "Checks", lead, charts, _present([*tables.audit_tables(run), cross]))


def _rivals(run: Run) -> list[rivals.Rival]:
    """The estimate and what stands beside it; nothing if it would stand alone."""
    if isinstance(run, TrainRun) and run.evaluation and (run.batch_audit or run.baselines):
        return [run.evaluation, *filter(None, [run.batch_audit]), *run.baselines]
    if isinstance(run, ValidateRun) and run.batches is not None:
        return [run.validation, *filter(None, [run.batch_audit])]
    return []


def _signature(run: TrainRun | ValidateRun) -> Section:
    model = run.model
    unseen = ~run.labels.index.isin(run.validation.seen) if isinstance(run, ValidateRun) else None
    evaluation = run.evaluation if isinstance(run, TrainRun) else None
    charts = _suited(
        heat_map=partial(cohort.heat_map, model, run.expression, run.labels, unseen=unseen),
        selection_frequency=partial(genes.selection_frequency, evaluation, model) if evaluation else None,
        panel_size=partial(genes.panel_size, evaluation, model) if evaluation else None,
        gene_shift=partial(genes.gene_shift, run.validation, model) if isinstance(run, ValidateRun) else None,
    )
    formula = model.formula() if len(model.columns) * (len(model.classes) - 1) <= 200 else None
    return Section("signature", "Signature", _signature_lead(run), charts, [tables.gene_table(run)], formula)


def _signature_lead(run: TrainRun | ValidateRun) -> str:
    model = run.model
    lead = f"The model weighs {counted(len(model.columns), 'gene')}"
    if len(model.columns) > 30:
        half = np.searchsorted(np.cumsum(np.sort(model.importance)[::-1]), 0.5) + 1
        lead += f", with half of its weight on {half:,}"
    if len(model.genes) > len(model.columns):
        lead += f", and reads {len(model.genes):,} to normalise a sample"
    lead += "."
    evaluation = run.evaluation if isinstance(run, TrainRun) else None
    if evaluation is not None and not np.isnan(evaluation.stability):
        lead += (
            f" The stability of its choice is {evaluation.stability:z.2f}, where 1 means the same leading "
            "genes in every fold and 0 means no more agreement than by chance."
        )
    if evaluation is not None and verdict(run).level == "poor":
        lead += " As the classifier is not clearly better than chance, these genes may be noise."
    return lead


def _search(run: TrainRun) -> Section:
    charts = _suited(
        members_quick=partial(search.members, run.classifier, "quick"),
        members_tuned=partial(search.members, run.classifier, "tuned"),
        growth=partial(search.growth, run.classifier),
    )
    lead = (
        "These are selection scores. The members were chosen by them, so they run high: "
        "do not report them as accuracy."
    )
    if run.evaluation is not None:
        lead += f" The figure to report is the nested estimate, MCC {run.evaluation.metrics['mcc']}."
    return Section(
        "search", "The search", lead, charts, _present([tables.ensemble_table(run), tables.member_table(run)])
    )
