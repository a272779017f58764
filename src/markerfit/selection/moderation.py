"""Empirical Bayes variances: Smyth (2004), Stat. Appl. Genet. Mol. Biol. 3:3, as in limma's eBayes."""

import numpy as np
from scipy.special import digamma, zeta

OUTLYING = 1e-5  # Variances below this share of the median count as that much, as in limma.


def moderate(variances: np.ndarray, df: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shrink each gene's variance towards a prior fitted to all of them; also the new degrees of freedom.

    Genes without variance say nothing about the others' and stay out of the prior.
    """
    varying = variances > 0
    if np.count_nonzero(varying) < 2:
        return variances, df
    prior, prior_df = _fit_prior(variances[varying], df[varying])
    share = df / (df + prior_df)
    return share * variances + (1 - share) * prior, np.minimum(df + prior_df, df[varying].sum())


def _fit_prior(variances: np.ndarray, df: np.ndarray) -> tuple[float, float]:
    """Match the mean and variance of the log variances to those of a scaled F distribution."""
    if variances.min() < OUTLYING * variances.max():
        variances = np.maximum(variances, OUTLYING * np.median(variances))
    # The special functions are slow, and the degrees of freedom are a few whole numbers.
    lowest = int(df.min())
    which = df.astype(np.intp) - lowest
    genes = np.bincount(which)
    halves = (lowest + np.arange(len(genes))) / 2
    logs = np.log(variances) - (digamma(halves) - np.log(halves))[which]
    excess = logs.var(ddof=1) - np.average(zeta(2, halves), weights=genes)
    if excess <= 0:
        return float(variances.mean()), np.inf
    half = _inverse_trigamma(excess)
    return float(np.exp(logs.mean() + digamma(half) - np.log(half))), 2 * half


def _inverse_trigamma(target: float) -> float:
    """Newton's method on 1 / trigamma, which is nearly linear (the paper's appendix)."""
    root = 0.5 + 1 / target
    for _ in range(50):
        trigamma = zeta(2, root)
        step = trigamma * (trigamma / target - 1) / (2 * zeta(3, root))
        root += step
        if abs(step) < 1e-10 * root:
            break
    return float(root)
