"""Whether the classifier works, in plain words that follow from the intervals and audits alone."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from markerfit.errors import counted
from markerfit.report.runs import CompareRun, Run, TrainRun, ValidateRun
from markerfit.report.words import joined
from markerfit.validation.results import Comparison, Scored

Level = Literal["good", "mixed", "poor", "unknown"]

# What the lower end of the MCC's interval must reach.
WORKS_WELL, WORKS = 0.6, 0.3
SIGNIFICANT = 0.05
# A class is mostly missed below this sensitivity.
MISSED = 0.5
# Above this lower bound, an AUC shows a ranking worth keeping even where the calls fail.
RANKS_WELL = 0.7


@dataclass(frozen=True)
class Verdict:
    """A level, one sentence, and the findings behind it."""

    level: Level
    headline: str
    reasons: list[str]


def main_result(run: Run) -> Scored | None:
    """The estimate that a run is judged by: for a comparison, its best method's."""
    match run:
        case TrainRun():
            return run.evaluation
        case ValidateRun():
            return run.validation
        case CompareRun():
            return run.comparison.evaluations[run.comparison.best]
    raise TypeError(f"{type(run).__name__} is not a kind of run")


def verdict(run: Run) -> Verdict:
    """Judge a run. A finding against the classifier outranks a good score, and confounding is said first."""
    judged = _judge(run, main_result(run))
    if run.batch_audit is None or not run.batch_audit.confounded:
        return judged
    if judged.level in ("poor", "unknown"):
        return replace(judged, reasons=["Batch and label are confounded.", *judged.reasons])
    headline = "Batch and label are confounded, so the classifier may have learnt the batch."
    return Verdict("mixed", headline, [*judged.reasons, "These scores may not reflect biology."])


def _judge(run: Run, result: Scored | None) -> Verdict:
    if result is None:
        reason = "The model was fitted, but it has not been scored on any sample that it did not learn from."
        return Verdict("unknown", "Whether the classifier works is not known.", [reason])
    mcc, accuracy = result.metrics["mcc"], result.metrics["accuracy"]
    if np.isnan(mcc.value):
        reason = f"All scored samples are of one class. The share of right calls is {accuracy}."
        return Verdict("unknown", "This cohort cannot show whether the classifier works.", [reason])
    subject = f"The best method, {run.comparison.best}," if isinstance(run, CompareRun) else "The classifier"
    place = "on the new cohort" if isinstance(run, ValidateRun) else "in this cohort"
    doubts = list(_doubts(run, result)) if mcc.low > 0 else []
    reasons = [_score(run, result), *filter(None, (reason for _, reason in doubts)), *_remarks(run, result)]
    if mcc.low <= 0:
        return Verdict("poor", f"{subject} is not clearly better than chance {place}.", reasons)
    if doubts:
        return Verdict("mixed", f"{subject} scores above chance, but {doubts[0][0]}.", reasons)
    if isinstance(run, TrainRun):
        reasons.append("Only another cohort can show whether that carries over.")
    if mcc.low >= WORKS:
        how = f"works well {place}" if mcc.low >= WORKS_WELL else f"works {place}, but expect some errors"
        return Verdict("good", f"{subject} {how}.", reasons)
    how = "only weakly" if mcc.high < WORKS_WELL else "by how much is uncertain"
    return Verdict("mixed", f"{subject} beats chance {place}, but {how}.", reasons)


def _score(run: Run, result: Scored) -> str:
    mcc, accuracy = result.metrics["mcc"], result.metrics["accuracy"].value
    commonest = np.bincount(result.outcomes.truth).max() / result.n_samples
    samples = "the new samples" if isinstance(run, ValidateRun) else "held-out samples"
    if result.n_samples < len(run.labels):
        samples = f"the {counted(result.n_samples, 'sample')} that could be scored"
    # Short of a perfect score, the percentage must not round up to one.
    right = accuracy if accuracy == 1 else min(accuracy, 0.99)
    return (
        f"It was right for {right:.0%} of {samples}; always naming the commonest class would get "
        f"{commonest:.0%}. Its MCC is {mcc.value:z.2f}, with a 95% interval of "
        f"{mcc.low:.2f} to {mcc.high:.2f}."
    )


def _doubts(run: Run, result: Scored) -> Iterator[tuple[str, str]]:
    """Findings against the score, the gravest first: each as the end of a headline, and as a reason."""
    audit, test = run.batch_audit, getattr(run, "permutation", None)
    if any(note.severity == "alarm" for note in run.notes):
        yield "an alarm puts the score in doubt", ""  # The alarm gives its own reason.
    if test is not None and test.p_value > SIGNIFICANT >= 1 / (test.n_permutations + 1):
        yield (
            "the permutation test does not confirm it",
            f"Shuffled labels score as well too often (p = {test.p_value:.2g}).",
        )
    if audit is not None and audit.left_out and audit.left_out["mcc"].low <= 0:
        yield (
            "not clearly on a batch that it never saw",
            f"With whole batches held out, its MCC is {audit.left_out['mcc']}.",
        )
    sensitivities = result.per_class[result.per_class["metric"] == "sensitivity"]
    if missed := sensitivities.loc[sensitivities["value"] < MISSED, "class"].tolist():
        yield (
            f"it misses most samples of {'one class' if len(missed) == 1 else f'{len(missed)} classes'}",
            f"It finds fewer than half of {joined(missed, 5)}.",
        )


def _remarks(run: Run, result: Scored) -> Iterator[str]:
    mcc, auc = result.metrics["mcc"], result.metrics["auc"]
    if mcc.low < WORKS and auc.low > RANKS_WELL:
        yield f"It ranks the samples better than it calls them: the AUC is {auc}."
    elif mcc.low <= 0:
        yield (
            "The interval is wide, so more samples could still show a useful classifier."
            if mcc.high >= WORKS
            else "The interval leaves little room for a useful classifier."
        )
    if isinstance(run, CompareRun) and len(run.comparison.evaluations) > 1:
        yield _lead(run.comparison)
    if isinstance(run, TrainRun):
        if run.permutation is not None and (p := run.permutation.p_value) <= SIGNIFICANT:
            finding = "agrees" if mcc.low > 0 else "does hint at some signal"
            yield f"The permutation test {finding} (p = {p:.2g})."
        if mcc.low <= 0:
            yield "Do not read the gene list as a finding."


def _lead(comparison: Comparison) -> str:
    table = comparison.differences
    leads = table[(table["metric"] == "mcc") & (table["first"] == comparison.best)]
    close = leads.loc[leads["low"] <= 0, "second"].tolist()
    if not close:
        return "Its lead over every other method is clear."
    return f"Its lead over {joined(close)} is within chance, so it may not be the best on another cohort."
