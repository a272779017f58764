"""The named plans."""

from collections.abc import Callable

from markerfit.learners.elastic_net import ElasticNet
from markerfit.learners.ridge import ReweightedRidge, Ridge
from markerfit.methods.ito.plan import FOLDS, LEAVE_ONE_OUT, Phase, Plan

# More than any expression array has; it bounds the baselines' memory on raw probe cells.
_ALL_GENES = 70_000


def _default() -> Plan:
    quick = Phase("quick", [Ridge()], ["moderated"], ["moderated_t", "mrmr", "jmi"], [20, 100])
    learners = [ReweightedRidge([10, 3, 1]), ElasticNet([0.15, 0.03])]
    tuned = Phase("tuned", learners, ["moderated", "standard"], ["moderated_t"], [2000], every_setting=True)
    return Plan(quick, tuned, pool=2000)


def _paper() -> Plan:
    from markerfit.learners.network import Network
    from markerfit.learners.svm import Svm
    from markerfit.learners.trees import AdaBoost, DecisionTree, ExtraTrees, RandomForest

    grid = (
        ["standard", "robust", "quantile", "impute"],
        ["mrmr", "jmi", "jmim"],
        [10, 50, 100, 150, 200, 250],
        [FOLDS, LEAVE_ONE_OUT],
    )
    quick = Phase("quick", [DecisionTree(), AdaBoost(), ExtraTrees()], *grid, share=0.5)
    tuned = Phase("tuned", [Svm(), RandomForest(), Network()], *grid, share=0.5)
    return Plan(quick, tuned, n_folds=10, greedy=True, voting="hard", search="random")


def _baseline(learner: Ridge | ElasticNet) -> Plan:
    grid = ["standard"], ["moderated_t"], [_ALL_GENES]
    return Plan(Phase("quick", [], *grid), Phase("tuned", [learner], *grid))


PRESETS: dict[str, Callable[[], Plan]] = {
    "default": _default,
    "paper": _paper,
    "ridge": lambda: _baseline(Ridge([30, 10, 3, 1, 0.3, 0.1, 0.03, 0.01])),
    "elastic-net": lambda: _baseline(ElasticNet([0.8, 0.6, 0.45, 0.3, 0.2, 0.15, 0.1, 0.07, 0.03, 0.01])),
}
