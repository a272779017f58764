"""Selection by the definitions, with exact arithmetic and nothing shared with the library."""

import math
from collections import Counter
from fractions import Fraction
from functools import cache

import numpy as np
from scipy.stats import rankdata

CRITERIA = ("mim", "mrmr", "jmi", "jmim", "cmim")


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
