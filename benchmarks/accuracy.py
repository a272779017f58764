"""MCC on real cohorts, beside the peers on the same splits."""

import sys
from itertools import islice

import markerfit as mf
from benchmarks import cohorts, peers
from benchmarks.harness import main


def ours(**options):
    return lambda problem: problem.score(mf.ITOClassifier(**options))


CORE = {"markerfit": ours(), "glmnet": peers.glmnet, "ranger": peers.ranger}
MORE = {"pamr": peers.pamr, "filter + SVM": peers.filter_and_svm, "AutoGluon": peers.autogluon}
PANELS = {"markerfit, 10 genes": ours(max_genes=10), "glmnet, 10 genes": peers.glmnet_ten_genes}


def run(quick):
    tables = {
        "Two classes": (cohorts.two_class(), CORE | MORE | PANELS),
        "External tests": (cohorts.external(), CORE | PANELS),
        "More classes": (cohorts.multi_class(), CORE),
        "Two classes, on fresh folds": (
            cohorts.two_class(fresh=True),
            {"markerfit": ours(), "glmnet": peers.glmnet},
        ),
    }
    for title, (problems, methods) in tables.items():
        rows = [
            {"cohort": problem.name, **{name: score(problem) for name, score in methods.items()}}
            for problem in islice(problems, 1 if quick else None)
        ]
        if rows:
            yield title, cohorts.with_mean(rows)
        else:
            print(f"Skipping {title!r}: set MARKERFIT_DATA to the folder of real cohorts.", file=sys.stderr)


if __name__ == "__main__":
    main(run)
