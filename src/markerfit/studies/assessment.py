"""The nested estimate, the baselines, the batch audit and the permutation test, within a time limit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from markerfit.errors import counted
from markerfit.runtime.events import Listener, Note, announce, listening, stop_if_asked
from markerfit.studies.clock import Deadline, duration
from markerfit.studies.plan import Plan
from markerfit.studies.study import Study
from markerfit.validation.baselines import clinical_baseline, random_gene_baseline
from markerfit.validation.batches import audit_batches
from markerfit.validation.nested import evaluate
from markerfit.validation.permutation import permutation_test
from markerfit.validation.results import Baseline, BatchAudit, Evaluation, PermutationTest

LONG_SECONDS = 60


@dataclass
class Findings:
    """What is known of a classifier so far."""

    batch_audit: BatchAudit | None = None
    evaluation: Evaluation | None = None
    baselines: list[Baseline] = field(default_factory=list)
    permutation: PermutationTest | None = None
    omissions: list[Note] = field(default_factory=list)

    @property
    def notes(self) -> list[Note]:
        """The notes of every result, and those on what was left undone."""
        results = (self.batch_audit, self.evaluation, *self.baselines, self.permutation)
        return [note for result in results if result is not None for note in result.notes] + self.omissions


def audit_layout(study: Study, positive: Any, seed: int) -> BatchAudit | None:
    """How batch and label are related. It fits no classifier."""
    if study.batches is None:
        return None
    expression = study.cohort.expression
    return audit_batches(
        None, expression, study.labels, study.batches, study.groups, positive=positive, random_state=seed
    )


class Assessment:
    """Judges one classifier and adds each result to ``findings`` as soon as it exists.

    Parameters
    ----------
    classifier : unfitted classifier
    running : dict
        Keywords for every validation function that fits it: ``covariates``, ``refit``, ``checkpoints``.
    """

    def __init__(
        self, study: Study, classifier: Any, plan: Plan, running: dict[str, Any], findings: Findings
    ) -> None:
        self.study, self.plan, self.findings = study, plan, findings
        self.arguments = {
            "estimator": classifier,
            "X": study.cohort.expression,
            "y": study.labels,
            "groups": study.groups,
            "batches": study.batches,
            "random_state": plan.seed,
            **running,
        }

    def run(self, deadline: Deadline, fit_seconds: float) -> None:
        """Do all that the plan asks for and the deadline allows, and note what it does not allow."""
        self._forecast(fit_seconds)
        steps = dict(self._steps())
        with deadline.cutting():
            for name in list(steps):
                steps[name]()
                del steps[name]
        if self.findings.evaluation is None:
            self._use_finished_repeats(deadline)
        if steps:
            self.findings.omissions.append(self._cut_note(list(steps)))

    def _use_finished_repeats(self, deadline: Deadline) -> None:
        """Past the deadline no fold can start, so only repeats whose folds are all saved succeed."""
        with deadline.cutting(), listening(Listener()):
            for repeats in range(1, self.plan.repeats):
                self._evaluate(repeats)

    def _steps(self) -> Iterator[tuple[str, Callable[[], None]]]:
        yield "the estimate", lambda: self._evaluate(self.plan.repeats)
        yield "the baselines", self._compare_with_baselines
        if self.study.batches is not None:
            yield "the leave-one-batch-out estimate", self._leave_batches_out
        if self.plan.permutations:
            yield "the permutation test", self._permute

    def _evaluate(self, repeats: int) -> None:
        self.findings.evaluation = evaluate(
            **self.arguments, folds=self.plan.folds, repeats=repeats, prevalence=self.plan.prevalence
        )

    def _compare_with_baselines(self) -> None:
        evaluation, seed, baselines = self.findings.evaluation, self.plan.seed, self.findings.baselines
        assert evaluation is not None
        stop_if_asked()
        if self.study.covariates is not None:
            baselines.append(clinical_baseline(evaluation, self.study.covariates, random_state=seed))
        baselines.append(random_gene_baseline(evaluation, self.study.cohort.expression, random_state=seed))

    def _leave_batches_out(self) -> None:
        self.findings.batch_audit = audit_batches(**self.arguments)

    def _permute(self) -> None:
        self.findings.permutation = permutation_test(
            **self.arguments, permutations=self.plan.permutations, folds=self.plan.permutation_folds
        )

    def _forecast(self, fit_seconds: float) -> None:
        plan, batches = self.plan, self.study.batches
        fits = plan.folds * plan.repeats + plan.permutation_folds * plan.permutations
        fits += 0 if batches is None else batches.nunique()
        seconds = fits * fit_seconds * (1 - 1 / plan.folds)
        if seconds > LONG_SECONDS:
            announce(
                f"The model is saved. The nested estimate and its tests need {counted(fits, 'more fit')}: "
                f"about {duration(seconds)}. Ctrl-C keeps the model, and the same command goes on from there."
            )

    def _cut_note(self, undone: list[str]) -> Note:
        evaluation = self.findings.evaluation
        if evaluation is None:
            text = (
                "The time limit passed before one repeat of the estimate was done, so there is no estimate."
            )
        elif evaluation.n_repeats < self.plan.repeats:
            text = (
                f"The time limit cut the estimate to {evaluation.n_repeats} of its {self.plan.repeats} "
                f"repeats, and left no time for {' or '.join(undone[1:])}."
            )
        else:
            text = f"The time limit left no time for {' or '.join(undone)}."
        return Note(
            f"{text} Run again with --force and more time to go on from the finished folds.", "caution"
        )
