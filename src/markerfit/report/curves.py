"""The numbers behind the curves of held-out predictions.

Repeats are pooled, each sample counting once in all. Averaging a sample's probabilities over the repeats
first would score an ensemble of models, which flatters the one model that the user gets.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import sparse

from markerfit.validation.intervals import subject_weights
from markerfit.validation.outcomes import Outcomes

GRID = np.linspace(0, 1, 201)
_DRAWS = 200
_MOST_THRESHOLDS = 1000

# From the weights of false and true positives at falling thresholds to a curve's heights on GRID.
Tracer = Callable[[np.ndarray, np.ndarray], np.ndarray]


def sensitivity_on_grid(false: np.ndarray, true: np.ndarray) -> np.ndarray:
    """At each false positive rate."""
    return np.interp(GRID, false / false[-1], true / true[-1])


def precision_on_grid(false: np.ndarray, true: np.ndarray) -> np.ndarray:
    """At the first threshold that reaches each recall."""
    reached = np.searchsorted(true / true[-1], np.maximum(GRID - 1e-9, 1e-12))
    return true[reached] / (true[reached] + false[reached])


def scored_classes(outcomes: Outcomes) -> list[int]:
    """The positive class, or else every class that has samples; none where all samples share a class."""
    present = np.unique(outcomes.truth).tolist()
    if len(present) < 2:
        return []
    return present if outcomes.positive is None else [outcomes.positive]


def class_curves(outcomes: Outcomes, trace: Tracer) -> np.ndarray:
    """Scored classes x GRID."""
    once = np.ones((len(outcomes.truth), 1))
    counts = (_positives(outcomes, code, once) for code in scored_classes(outcomes))
    return np.array([trace(false[0], true[0]) for false, true in counts])


def mean_band(outcomes: Outcomes, trace: Tracer, worth: float) -> dict[str, np.ndarray]:
    """A 95% band for the mean of the classes' curves, by the bootstrap that the metrics use.

    As there, each bound counts one imaginary subject against itself, so a perfect curve still has a band.
    """
    rng, codes = np.random.default_rng(0), scored_classes(outcomes)
    weights = np.ascontiguousarray(subject_weights(outcomes.subjects, _DRAWS, rng, worth).T)
    calls_a_subject = outcomes.called.size / len(np.unique(outcomes.subjects))
    worst, best = np.zeros((2, _DRAWS, len(GRID)))
    for code in codes:
        false, true = _positives(outcomes, code, weights)
        control, case = calls_a_subject * rng.standard_gamma(1 / max(2, len(codes)), (2, _DRAWS, 1))
        # For the worst, each imaginary sample scores like the other class's median; for the best, beyond all.
        like_a_case, like_a_control = (2 * counts >= counts[:, -1:] for counts in (true, false))
        worst += list(map(trace, false + control * like_a_case, true + case * like_a_control))
        false, true = (np.pad(counts, ((0, 0), (1, 1)), "edge") for counts in (false, true))
        false[:, -1:] += control
        true[:, 1:] += case
        best += list(map(trace, false, true))
    return {
        "low": np.quantile(worst, 0.025, 0) / len(codes),
        "high": np.quantile(best, 0.975, 0) / len(codes),
    }


def _positives(outcomes: Outcomes, code: int, weights: np.ndarray) -> list[np.ndarray]:
    """False and true positives, draws x thresholds, starting from a threshold that no sample reaches."""
    scores, is_class = outcomes.probabilities[:, :, code], outcomes.truth == code
    distinct, rank = np.unique(-scores.ravel(), return_inverse=True)
    steps = min(len(distinct), _MOST_THRESHOLDS)
    places = (1 + rank * steps // len(distinct), np.tile(np.arange(len(is_class)), len(scores)))
    return [
        (sparse.csr_array((np.tile(side, len(scores)), places), (steps + 1, len(is_class))) @ weights)
        .cumsum(axis=0)
        .T
        for side in (1.0 - is_class, 1.0 * is_class)
    ]


def calibration_table(outcomes: Outcomes) -> pd.DataFrame:
    """Stated against observed probability, in equal bins: of the positive class, or else of the likeliest."""
    if outcomes.positive is None:
        stated = outcomes.probabilities.max(axis=2)
        happened = outcomes.probabilities.argmax(axis=2) == outcomes.truth
    else:
        stated = outcomes.probabilities[:, :, outcomes.positive]
        happened = np.broadcast_to(outcomes.truth == outcomes.positive, stated.shape)
    n_bins, repeats = (5 if len(outcomes.truth) < 300 else 10), len(stated)
    points = pd.DataFrame(
        {
            "stated": stated.ravel(),
            "happened": happened.ravel(),
            "subject": np.tile(outcomes.subjects, repeats),
        }
    )
    bins = points.groupby(np.minimum((stated.ravel() * n_bins).astype(int), n_bins - 1))
    samples, observed = bins.size() / repeats, bins["happened"].mean()
    low, high = _wilson(observed, np.minimum(samples, bins["subject"].nunique()))
    table = {"probability": bins["stated"].mean(), "observed": observed, "low": low, "high": high}
    return pd.DataFrame(table | {"samples": samples}).reset_index(drop=True)


def _wilson(share: pd.Series, count: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Wilson's 95% interval; resampling would give a bin with no errors no width at all."""
    spread = 1.96**2 / count
    reach = np.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return (share + spread / 2 - reach) / (1 + spread), (share + spread / 2 + reach) / (1 + spread)


def net_benefit_table(outcomes: Outcomes, prevalence: float | None) -> pd.DataFrame:
    """True positives less false ones at the threshold's odds, per sample (Vickers and Elkin 2006)."""
    thresholds = np.arange(1, 100) / 100
    is_positive = outcomes.truth == outcomes.positive
    share = is_positive.mean() if prevalence is None else prevalence
    true_rate, false_rate = (
        1 - np.searchsorted(scores, thresholds) / len(scores)
        for side in (is_positive, ~is_positive)
        for scores in [np.sort(outcomes.probabilities[:, side, outcomes.positive], axis=None)]
    )
    cost = (1 - share) * thresholds / (1 - thresholds)
    benefits = {"model": share * true_rate - cost * false_rate, "everyone": share - cost, "no_one": 0.0}
    return pd.DataFrame({"threshold": thresholds, **benefits})
