"""``markerfit validate`` as a function: score a locked model on another cohort and write the results."""

import os
from pathlib import Path

import numpy as np

from markerfit.model.locked import Model
from markerfit.report.runs import ValidateRun
from markerfit.runtime.events import Note
from markerfit.studies.assessment import audit_layout
from markerfit.studies.folder import open_folder
from markerfit.studies.prediction import cautions_of, covariate_names
from markerfit.studies.provenance import provenance, run_key
from markerfit.studies.publishing import publish
from markerfit.studies.study import Study, clinical_columns
from markerfit.validation import external
from markerfit.validation.design import MIN_SUBJECTS
from markerfit.validation.results import BatchAudit, Validation


def validate(
    model: Model,
    study: Study,
    output: str | os.PathLike[str],
    *,
    prevalence: float | None = None,
    seed: int = 0,
    force: bool = False,
    command: str = "",
    model_file: Path | None = None,
) -> ValidateRun:
    """Score a model on labelled samples that it has not seen.

    Parameters
    ----------
    model : Model
        Any clinical columns that it uses are taken from the cohort's samples.
    study : Study
    output : path
        The folder for the results.
    prevalence : float, optional
        The share of positives at which to give PPV and NPV as well.
    seed : int
        Seeds the intervals.
    force : bool
        Whether to replace earlier results.
    command : str
        How to repeat this run, for the record.
    model_file : path, optional
        Where the model came from. It is recorded among the inputs, and never replaced.
    """
    cohort = study.cohort
    inputs = [*filter(None, [model_file]), *cohort.sources]
    origin = provenance(command, {**study.roles(), "prevalence": prevalence, "seed": seed}, inputs)
    validation = external.validate(
        model,
        cohort.expression,
        study.labels,
        study.groups,
        study.batches,
        covariates=clinical_columns(cohort, covariate_names(model)),
        prevalence=prevalence,
        random_state=seed,
    )
    audit = _audit_scored(study, validation, seed)
    notes = [*cohort.notes, *cautions_of(model), *validation.notes, *(audit.notes if audit else ())]
    if model.batch_correction is not None and study.batches is None:
        text = "The model corrects batches, but none were given, so none were corrected. Add --batch."
        notes.append(Note(text, "caution"))
    run = ValidateRun(
        **study.for_report(),
        notes=notes,
        provenance=origin,
        model=model,
        validation=validation,
        batch_audit=audit,
    )
    names = model.signature.filter(["feature", "symbol"])
    shift = validation.shift[["feature"]].merge(names, how="left").merge(validation.shift)
    tables = {"predictions.tsv": validation.predictions, "shift.tsv": shift}
    with open_folder(Path(output), run_key(study, origin), force, inputs) as folder:
        publish(folder, run, validation.to_dict() | {"batch_audit": audit}, tables)
    return run


def _audit_scored(study: Study, validation: Validation, seed: int) -> BatchAudit | None:
    """How batch and label are related among the samples behind the score."""
    scored = study.labels.index.isin(validation.outcomes.samples)
    # With one class, or a stray sample of another, there is no association to measure.
    if study.batches is None or (study.labels[scored].value_counts() >= MIN_SUBJECTS).sum() < 2:
        return None
    groups = None if study.groups is None else study.groups[scored]
    cohort = study.cohort if scored.all() else study.cohort.take(np.flatnonzero(scored))
    return audit_layout(Study(cohort, study.labels[scored], groups, study.batches[scored]), None, seed)
