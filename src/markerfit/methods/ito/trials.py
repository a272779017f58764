"""Running one phase: its vectors become jobs that share work, and the jobs' results become candidates."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from markerfit.learners.task import Learner, Setting
from markerfit.methods.ito.members import Candidate, Job, cross_validate, fit_members
from markerfit.methods.ito.plan import FOLDS, LEAVE_ONE_OUT, GeneChoice, Phase, Plan, Vector
from markerfit.methods.ito.rankings import WHOLE, Rankings
from markerfit.methods.ito.scores import Score
from markerfit.methods.search import Training
from markerfit.model.ensemble import Member
from markerfit.runtime.events import progress
from markerfit.runtime.executors import run_tasks
from markerfit.runtime.threads import thread_map

RANDOM_SETTINGS = 10
Inputs = tuple[GeneChoice, str]  # what a learner sees: genes and scaler
Work = dict[Inputs, dict[Learner, Sequence[Setting]]]


def _inputs(vector: Vector, learner: Learner) -> Inputs:
    return vector.genes, "impute" if learner.ignores_scale else vector.scaler


class Trials:
    """Scores and fits members, each distinct fit once."""

    def __init__(self, training: Training, plan: Plan) -> None:
        self.training, self.plan = training, plan
        self.rankings = Rankings(training, plan)
        self._seeds: dict[Inputs, int] = {}
        self._fitted: dict[Candidate, Member] = {}

    def run(self, phase: Phase, vectors: Sequence[Vector], rng: np.random.Generator) -> Iterator[Candidate]:
        """Tune on the folds; then, for the vectors that ask for it, run leave-one-out on the winner alone."""
        wanted: dict[tuple[str, Inputs, Learner], list[Vector]] = defaultdict(list)
        tuning: Work = defaultdict(dict)
        for vector in vectors:
            for learner in phase.learners:
                inputs = _inputs(vector, learner)
                wanted[vector.scheme, inputs, learner].append(vector)
                if vector.scheme == FOLDS or len(learner.settings) > 1:
                    tuning[inputs][learner] = self._settings(learner, rng)
        winners: dict[tuple[Inputs, Learner], tuple[Setting, float]] = {}
        for scheme in (FOLDS, LEAVE_ONE_OUT):
            work: Work = tuning if scheme == FOLDS else defaultdict(dict)
            for asked, inputs, learner in wanted:
                if asked == scheme == LEAVE_ONE_OUT:
                    work[inputs][learner] = [winners.get((inputs, learner), learner.settings)[0]]
            for inputs, learner, setting, out_of_fold, score, seconds in self._best(phase, scheme, work):
                tuning_seconds = winners.setdefault((inputs, learner), (setting, seconds))[1]
                if scheme == LEAVE_ONE_OUT and len(learner.settings) > 1:
                    seconds += tuning_seconds
                for vector in wanted.get((scheme, inputs, learner), ()):
                    yield Candidate(phase.name, vector, learner, setting, out_of_fold, score, seconds)

    def _settings(self, learner: Learner, rng: np.random.Generator) -> Sequence[Setting]:
        if self.plan.search == "grid":
            return learner.settings
        return [learner.settings[i] for i in sorted(rng.permutation(len(learner.settings))[:RANDOM_SETTINGS])]

    def _best(
        self, phase: Phase, scheme: str, work: Work
    ) -> Iterator[tuple[Inputs, Learner, Setting, np.ndarray, Score, float]]:
        if not work:
            return
        label = f"{phase.name.capitalize()} phase" + (f", {scheme}" if scheme == LEAVE_ONE_OUT else "")
        with progress(label, len(work)) as advance:
            jobs = [self._job(scheme, inputs, list(trials.items())) for inputs, trials in work.items()]
            with closing(run_tasks(cross_validate, self.training, jobs)) as results:
                for inputs, job, result in zip(work, jobs, results, strict=True):
                    for (learner, settings), (probabilities, seconds) in zip(job.trials, result, strict=True):
                        scores = [Score.of(each, self.training.y) for each in probabilities]
                        order = sorted(range(len(scores)), key=lambda i: scores[i].rank(self.plan.greedy))
                        kept = order if phase.every_setting else order[:1]
                        for i in kept:
                            yield (
                                inputs,
                                learner,
                                settings[i],
                                probabilities[i],
                                scores[i],
                                seconds / len(kept),
                            )
                    advance(1)

    def _job(self, scheme: str, inputs: Inputs, trials: Sequence[tuple[Learner, Sequence[Setting]]]) -> Job:
        seed = self._seeds.setdefault(inputs, (self.training.seed + len(self._seeds)) % 2**31)
        return Job(self.rankings.splits(scheme, inputs[0]), inputs[1], trials, not self.plan.greedy, seed)

    def fit(self, candidates: Sequence[Candidate]) -> list[Member]:
        """The candidates, fitted on all training samples."""
        pending: dict[Inputs, list[Candidate]] = defaultdict(list)
        for candidate in candidates:
            if candidate not in self._fitted:
                pending[_inputs(candidate.vector, candidate.learner)].append(candidate)
        jobs = [
            self._job(WHOLE, inputs, [(candidate.learner, [candidate.setting]) for candidate in alike])
            for inputs, alike in pending.items()
        ]
        fitted = thread_map(lambda job: fit_members(self.training, job), jobs)
        for alike, members in zip(pending.values(), fitted, strict=True):
            self._fitted.update(zip(alike, members, strict=True))
        return [self._fitted[candidate] for candidate in candidates]
