"""``markerfit train`` as a function: fit, estimate, audit and write a folder of results."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import clone

from markerfit.report.runs import TrainRun
from markerfit.runtime.events import Note
from markerfit.runtime.executors import using_cluster
from markerfit.studies.arrays import summariser, with_frozen_rma
from markerfit.studies.assessment import Assessment, Findings, audit_layout
from markerfit.studies.checks import check_study, joined_covariates
from markerfit.studies.clock import Deadline
from markerfit.studies.final_fit import FinalFit, Fit
from markerfit.studies.folder import Folder, open_folder
from markerfit.studies.plan import Plan
from markerfit.studies.provenance import parameters, provenance, run_key
from markerfit.studies.publishing import publish
from markerfit.studies.study import Study
from markerfit.studies.tables import training_tables, with_symbols
from markerfit.validation.genes import substitutes
from markerfit.validation.nested import positive_notes

MAX_GENES_WITH_SUBSTITUTES = 100


def train(
    study: Study,
    classifier: Any,
    output: str | os.PathLike[str],
    plan: Plan | None = None,
    *,
    force: bool = False,
    command: str = "",
    started: float | None = None,
) -> TrainRun:
    """Fit a classifier to all samples, estimate how well it does, and write the results.

    The same call finishes a run that was interrupted. A ``KeyboardInterrupt`` leaves the best model so far in
    the folder and carries a note that says which it is.

    Parameters
    ----------
    study : Study
    classifier : a markerfit classifier
        It is cloned, and left unfitted.
    output : path
        The folder for the results.
    plan : Plan, optional
        The estimates and tests to make.
    force : bool
        Whether to replace earlier results.
    command : str
        How to repeat this run, for the record.
    started : float, optional
        The ``time.monotonic()`` from which the time limit counts, if that is before this call.
    """
    plan = plan or Plan()
    deadline = Deadline(plan.time_limit, started)
    design = check_study(study, [classifier], plan)
    decisions = design.notes + (positive_notes(design) if classifier.positive is None else [])
    findings = Findings(audit_layout(study, classifier.positive, plan.seed))
    settings = {**study.roles(), **plan.settings(), "classifier": type(classifier).__name__}
    origin = provenance(command, settings | {"parameters": parameters(classifier)}, study.cohort.sources)
    opening = open_folder(Path(output), run_key(study, origin), force, study.cohort.sources, plan.time_limit)
    with using_cluster(plan.scheduler), opening as folder:
        cohort, rma = with_frozen_rma(study.cohort)
        study = replace(study, cohort=cohort)
        final = FinalFit(study, rma, folder)
        try:
            fit = final.run(clone(classifier), design.subjects, joined_covariates(study, plan), deadline)
            _assess(study, classifier, plan, fit, folder, deadline, findings)
            run = TrainRun(
                **study.for_report(),
                notes=[*cohort.notes, *decisions, *fit.model.notes, *findings.notes],
                provenance=origin,
                model=fit.model,
                classifier=fit.classifier,
                evaluation=findings.evaluation and replace(findings.evaluation, method=fit.model.method),
                permutation=findings.permutation,
                baselines=findings.baselines,
                batch_audit=findings.batch_audit,
                substitutes=None if classifier.max_genes is None else _substitutes(study, fit),
            )
            publish(folder, run, _results(run, fit), training_tables(run), keep_work=deadline.cut)
        except KeyboardInterrupt as interruption:
            interruption.add_note(final.what_is_left())
            raise
    return run


def _assess(
    study: Study,
    classifier: Any,
    plan: Plan,
    fit: Fit,
    folder: Folder,
    deadline: Deadline,
    findings: Findings,
) -> None:
    if not plan.estimate:
        text = "The estimate was skipped, as asked, so nothing here says how well the model works."
        findings.omissions.append(Note(text, "caution"))
    elif fit.stage != "final":
        text = "The estimate was skipped: it would describe the whole search, and not this model."
        findings.omissions.append(Note(text, "caution"))
    else:
        running = {
            "covariates": joined_covariates(study, plan),
            "refit": summariser(study.cohort),
            "checkpoints": folder.checkpoints,
        }
        Assessment(study, classifier, plan, running, findings).run(deadline, fit.seconds)


def _substitutes(study: Study, fit: Fit) -> pd.DataFrame:
    cohort, genes = study.cohort, fit.model.signature["feature"].head(MAX_GENES_WITH_SUBSTITUTES)
    table = with_symbols(substitutes(cohort.expression, study.labels, genes), cohort, "feature", "symbol")
    return with_symbols(table, cohort, "substitute", "substitute_symbol")


def _results(run: TrainRun, fit: Fit) -> dict[str, Any]:
    model = run.model
    if run.evaluation is None:
        positive = model.classes[model.positive] if len(model.classes) == 2 else None
        estimate: dict[str, Any] = {
            "n_samples": len(run.labels),
            "classes": model.classes,
            "positive": positive,
            "metrics": {},
        }
    else:
        estimate = run.evaluation.to_dict()
    return estimate | {
        "method": model.method,
        "n_features": run.expression.shape[1],
        "model": {
            "stage": fit.stage,
            "class_counts": dict(zip(model.classes, model.class_counts, strict=True)),
            "n_genes_read": len(model.genes),
            "n_signature_genes": len(model.columns),
            "threshold": model.decision.threshold,
            "formula": model.formula(),
            "holds_samples": model.holds_samples,
        },
        "baselines": run.baselines,
        "batch_audit": run.batch_audit,
        "permutation": run.permutation,
    }
