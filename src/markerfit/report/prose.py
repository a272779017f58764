"""The methods paragraph: the cohort, the model's recipe, and how it was judged, all as it really ran."""

from collections.abc import Iterator

import numpy as np

from markerfit.errors import counted
from markerfit.report.recipe import building, candidates, gaps, output, preprocessing, shared_options
from markerfit.report.runs import CompareRun, Run, TrainRun, ValidateRun
from markerfit.report.verdict import main_result
from markerfit.report.words import class_sizes, joined
from markerfit.validation.results import Evaluation, Scored
from markerfit.version import __version__


def methods_paragraph(run: Run) -> str:
    """What ran, in the past tense, for the author to edit."""
    parts = [cohort(run)]
    if isinstance(run, TrainRun):
        model = [preprocessing(run), gaps(run), candidates(run), building(run), output(run.model)]
        parts += [*model, estimation(run)]
    elif isinstance(run, ValidateRun):
        parts += [locked_model(run), preprocessing(run), exclusions(run)]
    else:
        parts += [estimation(run), shared_options(run)]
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
    strangers = int(validation.unseen_classes["n"].sum())
    relatives = len(run.labels) - validation.n_samples - len(validation.seen) - strangers
    left_out = {
        "recognised as training samples": len(validation.seen),
        "that shared a subject with those": relatives,
        "of classes that the model never saw": strangers,
    }
    reasons = [f"{count:,} {why}" for why, count in left_out.items() if count > 0]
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
        names = joined(f"on {baseline.name.removeprefix('ridge on ')}" for baseline in run.baselines)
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
