"""Finding bad input before the first fit, so that it costs no time and leaves nothing behind."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from markerfit.errors import InputError
from markerfit.methods.calibration import check_targets
from markerfit.model.labels import positive_code
from markerfit.preprocess.covariates import Covariates
from markerfit.selection.devices import require_device
from markerfit.studies.plan import Plan
from markerfit.studies.study import Study
from markerfit.validation.design import Design, make_design, require_enough_subjects
from markerfit.validation.intervals import check_prevalence

_FEW_CATEGORIES = 5


def check_study(study: Study, classifiers: Iterable[Any], plan: Plan) -> Design:
    """Refuse what cannot work. In the design that is returned, duplicate arrays share a subject."""
    design = make_design(study.cohort.expression, study.labels, study.groups, None, None, None, None)
    check_prevalence(plan.prevalence, len(design.classes))
    if plan.estimate:
        require_enough_subjects(design)
    if study.covariates is not None:
        coding = Covariates.fit(study.covariates)
        if plan.join_covariates:
            _refuse_identifiers(coding, len(np.unique(design.subjects)))
    elif plan.join_covariates:
        raise InputError("--join-covariates needs clinical columns. Name them with --covariates.")
    for classifier in classifiers:
        positive_code(design.classes.tolist(), classifier.positive)
        check_targets(classifier.target_sensitivity, classifier.target_specificity, len(design.classes))
        require_device(getattr(classifier, "device", "cpu"))
        if classifier.batch_correction is not None and study.batches is None:
            raise InputError("--batch-correction needs each sample's batch. Name the column with --batch.")
    return design


def _refuse_identifiers(coding: Covariates, n_subjects: int) -> None:
    """A category's name goes into the model file, which must stay safe to share."""
    for name, levels in zip(coding.names, coding.levels, strict=True):
        if len(levels) > max(_FEW_CATEGORIES, n_subjects / 2):
            raise InputError(
                f"The covariate {name!r} has {len(levels)} categories for {n_subjects} subjects, so it names "
                "people, and would name them in the model file. Merge its categories, or leave it out."
            )


def joined_covariates(study: Study, plan: Plan) -> pd.DataFrame | None:
    """The clinical columns that the classifier is to learn from."""
    return study.covariates if plan.join_covariates else None
