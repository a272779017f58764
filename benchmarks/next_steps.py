"""What the ITO paper's proposed next steps, and its other ways to merge the phases, do on real cohorts."""

from dataclasses import replace
from itertools import islice
from unittest import mock

import markerfit as mf
from benchmarks import cohorts
from benchmarks.harness import main
from markerfit.methods.ito.plan import FOLDS
from markerfit.methods.ito.presets import PRESETS

DEFAULT = {"as it is": {}, "hard voting": {"voting": "hard"}, "router": {"router": True}}
PAPER = {
    "as published": {},
    "soft voting": {"voting": "soft"},
    "screen": {"screen": True},
    "router": {"router": True},
    "union": {"merge": "union"},
    "extend": {"merge": "extend"},
}


def affordable(plan):
    """A sixth of the paper's 10-fold vectors, and no perceptron, to bring hundreds of fits within reach."""
    quick, tuned = (replace(phase, schemes=[FOLDS], share=1 / 6) for phase in (plan.quick, plan.tuned))
    return replace(plan, quick=quick, tuned=replace(tuned, learners=tuned.learners[:2]))


def table(preset, variants, rounds, quick):
    rows = []
    for problem in islice(cohorts.two_class(), 1 if quick else None):
        problem = replace(problem, rounds=problem.rounds[:rounds])
        scores = {
            name: problem.score(mf.ITOClassifier(preset, **options)) for name, options in variants.items()
        }
        rows.append({"cohort": problem.name, **scores})
    return cohorts.with_mean(rows).tail(1)


def run(quick):
    if next(cohorts.two_class(), None):
        yield "Default preset", table("default", DEFAULT, 3, quick)
        plan = affordable(PRESETS["paper"]())
        with mock.patch.dict(PRESETS, paper=lambda: plan):
            yield "Paper preset on a reduced grid, first repeat", table("paper", PAPER, 1, quick)


if __name__ == "__main__":
    main(run)
