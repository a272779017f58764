"""Selection by the definitions, with exact arithmetic and nothing shared with the library."""

import math
from collections import Counter
from fractions import Fraction
from functools import cache

import numpy as np
from scipy.stats import rankdata


def binned(column, bins):
    observed = ~np.isnan(column)
    codes = np.zeros(len(column), dtype=int)
    if observed.any():
        values = column[observed]
        codes[observed] = values if bins is None else bins * (2 * rankdata(values) - 1) // (2 * len(values))
        codes[~observed] = np.sort(codes[observed])[(len(values) - 1) // 2]
    return codes


def exp_entropy(*columns):
    """exp(n H) of the columns together, which is a fraction: sums of information are products of these."""
    n = len(columns[0])
    return Fraction(n**n, math.prod(count**count for count in Counter(zip(*columns, strict=True)).values()))


def select(x, y, criterion, k, bins):
    """The picked columns and their scores in nats."""
    columns = [binned(column, bins).tolist() for column in np.asarray(x, dtype=float).T] + [list(y)]
    h = cache(lambda *which: exp_entropy(*(columns[j] for j in which)))
    label = -1

    def score(f, picked):
        relevance = h(f) * h(label) / h(f, label)
        if not picked or criterion == "mim":
            return relevance
        if criterion == "mrmr":
            return math.prod(relevance * h(f, s) / (h(f) * h(s)) for s in picked)
        if criterion == "cmim":
            return min(relevance, *(h(f, s) * h(s, label) / (h(f, s, label) * h(s)) for s in picked))
        joint = [h(f, s) * h(label) / h(f, s, label) for s in picked]
        return math.prod(joint) if criterion == "jmi" else min(joint)

    picked, scores = [], []
    for step in range(min(k, x.shape[1])):
        left = {f: score(f, picked) for f in range(x.shape[1]) if f not in picked}
        picked.append(max(left, key=left.get))
        best = left[picked[-1]]
        terms = max(step, 1) if criterion == "mrmr" else 1
        scores.append((math.log(best.numerator) - math.log(best.denominator)) / (len(y) * terms))
    return picked, scores


def check(rankings, x, y, k, bins):
    for criterion, ranking in rankings.items():
        picked, scores = select(x, y, criterion, k, bins)
        assert ranking.columns.tolist() == picked, criterion
        np.testing.assert_allclose(ranking.scores, scores, atol=1e-8)


def awkward_cohort(n, p, classes, whole=False):
    """Correlated genes with ties and gaps; among them a copy, a constant, an empty and a mostly zero one."""
    rng = np.random.default_rng(n + p)
    y = rng.permutation(np.arange(n) % classes)
    x = rng.normal(size=(n, p)) + np.column_stack([y / classes, rng.normal(size=n)]) @ rng.normal(size=(2, p))
    x = x.round().clip(-3, 3) * 10 if whole else x.round(1)
    x[rng.random(x.shape) < 0.03] = np.nan
    x[:, 0], x[:, 1], x[:, 2], x[:, 3] = x[:, -1], 4, np.nan, np.where(rng.random(n) < 0.8, 0, y + 1)
    return x, y
