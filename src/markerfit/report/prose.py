"""The methods paragraph. Every sentence is read off the model and the results, never off a default."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from markerfit.errors import counted
from markerfit.model.locked import Model
from markerfit.preprocess.quantiles import FrozenQuantiles
from markerfit.report.runs import CompareRun, Run, TrainRun, ValidateRun
from markerfit.report.verdict import main_result
from markerfit.report.words import class_sizes, joined
from markerfit.validation.results import Evaluation, Scored
from markerfit.version import __version__

_METHODS = {
    "ito": "an ensemble from a search adapted from Infiltration Tactics Optimization (Zahoor and Zafar 2020)",
    "ito-paper": "an ensemble from Infiltration Tactics Optimization (Zahoor and Zafar 2020)",
    "cuckoo": "a univariate filter followed by cuckoo nests (Neelima and Prasad Babu 2020)",
    "forward-svm": "a support vector machine on genes picked by greedy forward selection",
    "elastic-net": "an elastic-net regression",
    "ridge": "a ridge regression",
}

_LINEAR_PANEL = "a linear score, from shrunken linear discriminant analysis with forward selection of genes"
_SELECTORS = {"moderated_t": "moderated t", "welch": "Welch's t", "mrmr": "mRMR"} | {
    name: name.upper() for name in ("anova", "mim", "jmi", "jmim", "cmim")
}


def methods_paragraph(run: Run) -> str:
    """What ran, in the past tense, for the author to edit."""
    parts = [cohort(run)]
    if isinstance(run, TrainRun):
        parts += [preprocessing(run), gaps(run), candidates(run), building(run), output(run.model)]
        parts += [estimation(run)]
    elif isinstance(run, ValidateRun):
        parts += [locked_model(run), preprocessing(run), exclusions(run)]
    else:
        parts += [estimation(run)]
    parts += [measures(run), batches(run), rivals(run), f"The analysis used markerfit {__version__}."]
    return " ".join(filter(None, parts))


def cohort(run: Run) -> str:
    result, samples = main_result(run), len(run.labels)
    subjects = samples if run.groups is None else run.groups.nunique()
    sizes = class_sizes(sorted(run.labels.value_counts().items(), key=lambda item: str(item[0])))
    text = (
        f"The cohort had {counted(samples, 'sample')} ({sizes})"
        f"{f' from {subjects:,} subjects' if subjects < samples else ''}, each with "
        f"{counted(run.expression.shape[1], 'feature')}."
    )
    return text + (f" The positive class was {result.positive}." if result and result.positive else "")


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
        name = {"combat": "ComBat", "ratio": "the ratio method"}[model.batch_correction.method]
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
    if getattr(run.classifier, "stage_", "final") != "final":
        sentences.append(f"The search was stopped early, at its {run.classifier.stage_} ensemble.")
    if chosen := getattr(run.classifier, "best_params_", None):
        sentences += _tuning(run.classifier, chosen)
    return " ".join([*sentences, _size(model, max_genes)])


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
    if np.ptp(intercepts) > 0:
        return "as the class whose probability was the largest multiple of its share of the training samples"
    return "as its likeliest class" + ", or else as ambiguous" * hasattr(model.predictor, "ambiguous")


def estimation(run: Run) -> str:
    result = main_result(run)
    if not isinstance(result, Evaluation):
        return "Its performance was not estimated."
    repeats = "" if result.n_repeats == 1 else f"{result.n_repeats} repeats of "
    design = f"{repeats}stratified {result.n_folds}-fold nested cross-validation"
    if isinstance(run, CompareRun):
        opening = (
            f"The methods {joined(run.comparison.evaluations)} were scored on identical folds by {design}"
        )
    else:
        opening = f"Performance was estimated by {design}"
    text = f"{opening}, in which every step from normalisation to threshold was learnt without the test fold."
    if result.n_subjects < result.n_samples:
        text += " Samples of one subject, and duplicate arrays, stayed in one fold."
    return text


def locked_model(run: ValidateRun) -> str:
    model = run.model
    sizes = class_sizes(zip(model.classes, model.class_counts, strict=True))
    return (
        f"A locked model (method {model.method}, {counted(len(model.columns), 'gene')}), trained on "
        f"{counted(sum(model.class_counts), 'sample')} ({sizes}), was applied "
        "without refitting or recalibration."
    )


def exclusions(run: ValidateRun) -> str:
    validation = run.validation
    coverage = validation.coverage
    left_out = {
        "recognised as training samples": len(validation.seen),
        "of classes that the model never saw": int(validation.unseen_classes["n"].sum()),
    }
    reasons = [f"{count:,} {why}" for why, count in left_out.items() if count]
    return (
        f"The cohort had {coverage.found:,} of the {coverage.needed:,} genes that the model reads. "
        f"{counted(validation.n_samples, 'sample')} {'was' if validation.n_samples == 1 else 'were'} scored"
        f"{f', leaving out {joined(reasons)}' if reasons else ''}."
    )


def measures(run: Run) -> str:
    result = main_result(run)
    if result is None:
        return ""
    return " ".join(_measure_sentences(run, result))


def _measure_sentences(run: Run, result: Scored) -> Iterator[str]:
    yield (
        "The main measure was Matthews' correlation coefficient (MCC), with accuracy, the area under the ROC "
        "curve (AUC) and the Brier score beside it. Their 95% intervals came from a conservative Bayesian "
        "bootstrap over subjects."
    )
    if "ambiguous_rate" in result.metrics:
        yield "Ambiguous calls counted as errors."
    if result.prevalence is not None:
        yield f"Predictive values were also computed for a prevalence of {result.prevalence:.3g}."
    if isinstance(run, CompareRun):
        yield "Differences between methods were paired, with no correction for multiple comparisons."


def batches(run: Run) -> str:
    audit, sentences = run.batch_audit, []
    if audit is not None:
        count = counted(len(audit.cross_table), "batch", "batches")
        held_out = ", and each batch was held out in turn" if audit.left_out else ""
        sentences.append(f"The label's association with {count} was measured by Cramér's V{held_out}.")
    if isinstance(run, ValidateRun) and run.validation.by_batch is not None:
        sentences.append("Each batch was also scored apart.")
    return " ".join(sentences)


def rivals(run: Run) -> str:
    if not isinstance(run, TrainRun):
        return ""
    sentences = []
    if run.baselines:
        names = joined(f"on {baseline.name}" for baseline in run.baselines)
        sentences.append(f"As a baseline, ridge logistic regression {names} was scored on the same folds.")
    if run.permutation is not None:
        sentences.append(f"The whole procedure was repeated for {run.permutation.headline()}.")
    return " ".join(sentences)


def performance(run: Run) -> str:
    result = main_result(run)
    if result is None:
        return ""
    shown = {"MCC": "mcc", "accuracy": "accuracy", "AUC": "auc", "Brier score": "brier"}
    known = {name: one for name, key in shown.items() if not np.isnan((one := result.metrics[key]).value)}
    whose = f"For {run.comparison.best}: " if isinstance(run, CompareRun) else ""
    return whose + joined(f"{name} {estimate}" for name, estimate in known.items()) + ", with 95% intervals."
