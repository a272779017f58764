"""How a model was made, in sentences that are read off the model and never off a default."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from markerfit.errors import counted
from markerfit.model.ensemble import Ensemble
from markerfit.model.locked import Model
from markerfit.preprocess.quantiles import FrozenQuantiles
from markerfit.report.runs import Run, TrainRun, ValidateRun
from markerfit.report.words import joined

_METHODS = {
    "ito": "an ensemble from a search adapted from Infiltration Tactics Optimization (Zahoor and Zafar 2020)",
    "ito-paper": "an ensemble from Infiltration Tactics Optimization (Zahoor and Zafar 2020)",
    "cuckoo": "a univariate filter followed by cuckoo nests (Neelima and Prasad Babu 2020)",
    "forward-svm": "a support vector machine on genes picked by greedy forward selection",
    "elastic-net": "an elastic-net regression",
    "ridge": "a ridge regression",
}

_OWN_RULES = {
    "ito-paper": "by the ensemble's own vote",
    "cuckoo": "by the nests' own rule, which can leave a call ambiguous",
    "forward-svm": "by the machine's own decision function",
}
_CORRECTIONS = {"combat": "ComBat", "ratio": "the ratio method"}
_LINEAR_PANEL = "a linear score, from shrunken linear discriminant analysis with forward selection of genes"
_SELECTORS = {"moderated_t": "moderated t", "welch": "Welch's t", "mrmr": "mRMR"} | {
    name: name.upper() for name in ("anova", "mim", "jmi", "jmim", "cmim")
}


def preprocessing(run: TrainRun | ValidateRun) -> str:
    model, steps = run.model, []
    if model.rma is not None:
        steps.append("Arrays were summarised by RMA with its parameters frozen on the training arrays.")
    if model.collapsed:
        steps.append("Probes were collapsed to genes by each sample's highest probe.")
    if isinstance(model.normaliser, FrozenQuantiles):
        steps.append("Each sample's ranks were mapped onto the training samples' mean log quantiles.")
    elif model.normaliser is None:
        steps.append("Values were not normalised.")
    else:
        centred = getattr(model.normaliser, "centred", False)
        steps.append(
            f"Values were put on a log scale{', at a common level for each sample' if centred else ''}."
        )
    if model.batch_correction is not None and run.batches is not None:
        name = _CORRECTIONS[model.batch_correction.method]
        steps.append(f"Batches were corrected by {name}, without using the labels.")
    return " ".join(steps)


def gaps(run: TrainRun) -> str:
    n_features = np.isnan(run.expression.to_numpy().sum(axis=0)).sum()
    if not n_features:
        return ""
    # As in the ITO paper, which keeps such genes only if there are no others.
    dropped = run.model.method == "ito-paper" and n_features < run.expression.shape[1]
    how = "such features could not be chosen" if dropped else "training means stood in for them"
    return f"Values were missing in {counted(n_features, 'feature')}, and {how}."


def candidates(run: TrainRun) -> str:
    if run.classifier is None:
        return ""
    if getattr(run.classifier, "genes", None) is None:
        return "No prior gene list limited the choice."
    return "Genes were chosen only from a prior list."


def building(run: TrainRun) -> str:
    model, members = run.model, getattr(run.classifier, "members_", None)
    max_genes = getattr(run.classifier, "max_genes", None)
    # The ITO classifier either searches its members or fits a linear panel.
    is_linear_panel = max_genes is not None and hasattr(run.classifier, "preset") and members is None
    kind = _LINEAR_PANEL if is_linear_panel else _METHODS.get(model.method, f"of the method {model.method}")
    sentences = [f"The classifier was {kind}."]
    if members is not None and len(members) and model.method.startswith("ito"):
        sentences.append(_search(members))
    sentences.append(_mechanism(run))
    if max_genes is not None and not is_linear_panel:
        sentences.append("It was fitted twice: to all candidates, and then to the first fit's leading genes.")
    if getattr(run.classifier, "stage_", "final") != "final":
        sentences.append(f"The search was stopped early, at its {run.classifier.stage_} ensemble.")
    if chosen := getattr(run.classifier, "best_params_", None):
        sentences += _tuning(run.classifier, chosen)
    return " ".join(filter(None, [*sentences, _size(model, max_genes)]))


def _mechanism(run: TrainRun) -> str:
    """The choices that a reader needs to rebuild the method."""
    classifier, predictor = run.classifier, run.model.predictor
    if hasattr(classifier, "p_threshold"):
        return (
            f"The filter was the {classifier.test.replace('_', ' ')} test at p < {classifier.p_threshold:g}, "
            f"keeping at most {counted(classifier.max_kept, 'gene')}."
        )
    if hasattr(classifier, "kernel"):
        return f"Its kernel was {classifier.kernel}, with C = {classifier.C:g}."
    if isinstance(predictor, Ensemble) and len(predictor.members) > 1:
        return (
            f"Members were combined by their {'majority vote' if predictor.majority else 'mean probability'}."
        )
    return ""


def _tuning(classifier: Any, chosen: dict[str, Any]) -> Iterator[str]:
    for opening, was_given in (("It was set to", True), ("Inner folds chose", False)):
        names = [name for name in chosen if np.isscalar(getattr(classifier, name)) == was_given]
        if names:
            yield f"{opening} {joined(f'{name} {chosen[name]}'.replace('_', ' ') for name in names)}."


def _size(model: Model, max_genes: int | str | None) -> str:
    if max_genes is None:
        return f"It drew on {counted(len(model.columns), 'gene')}."
    why = ", the smallest size within one standard error of the best on inner folds" * (max_genes == "auto")
    return f"It was held to a panel of {counted(len(model.genes), 'gene')}{why}, and read no others."


def _search(members: pd.DataFrame) -> str:
    def kinds(column: str) -> str:
        return joined(_SELECTORS.get(name, name) for name in members[column].dropna().unique())

    return (
        f"The search scored {counted(len(members), 'member')} (selectors: {kinds('selector')}; learners: "
        f"{kinds('learner')}) by inner cross-validation ({kinds('validation')}) "
        f"and kept {members['kept'].sum():,}."
    )


def output(model: Model) -> str:
    covariates = model.decision.covariates
    clinical = "" if covariates is None else f", with {joined(covariates.names)} added,"
    return (
        f"Probabilities were calibrated by logistic regression{clinical} on out-of-fold predictions, "
        f"and a sample was called {_call_rule(model)}."
    )


def _call_rule(model: Model) -> str:
    threshold, intercepts = model.decision.threshold, model.decision.intercepts
    if threshold is not None:
        is_share = np.isclose(threshold, model.class_counts[model.positive] / sum(model.class_counts))
        why = "its share of the training samples" if is_share else "set on those predictions to meet a target"
        return f"{model.classes[model.positive]} from a probability of {threshold:.3g} ({why})"
    if model.method in _OWN_RULES:
        return _OWN_RULES[model.method] + ", shifted by those columns" * bool(model.decision.covariates)
    if np.ptp(intercepts) > 0:
        return "as the class whose probability was the largest multiple of its share of the training samples"
    return "as its likeliest class"


def shared_options(run: Run) -> str:
    """What every method of a comparison was held to."""
    settings = run.provenance.settings
    given: dict[str, Any] = next(iter(settings.get("methods", {}).values()), {})
    size, correction = given.get("max_genes"), given.get("batch_correction", "")
    options = {
        "chose genes only from a prior list": given.get("genes"),
        f"was held to a panel{'' if size == 'auto' else f' of at most {size} genes'}": size,
        f"corrected batches by {_CORRECTIONS.get(correction)}": correction,
        f"had {joined(settings.get('covariates', ()))} added": settings.get("join_covariates"),
    }
    used = [text for text, value in options.items() if value]
    return f"Each method {joined(used)}." if used else ""
