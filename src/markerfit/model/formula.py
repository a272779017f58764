"""A linear panel written out, so that it can be worked by hand."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from markerfit.model.decision import Decision
from markerfit.model.ensemble import Member
from markerfit.model.predictors import Linear, Predictor
from markerfit.preprocess.levels import LogLevels
from markerfit.preprocess.normalisers import Normaliser
from markerfit.preprocess.scalers import Affine


def write_formula(
    predictor: Predictor,
    normaliser: Normaliser | None,
    decision: Decision,
    genes: Sequence[str],
    classes: Sequence[Any],
) -> str | None:
    """The calibrated score as text; None unless it is one linear function of the genes alone."""
    if not (isinstance(predictor, Member) and isinstance(predictor.predictor, Linear)):
        return None
    if not isinstance(predictor.scaler, Affine) or decision.floor > 1e-100 or decision.covariates:
        return None
    weights = decision.slope * predictor.predictor.coefficients / predictor.scaler.spread[:, None]
    offsets = decision.slope * predictor.predictor.intercepts + decision.intercepts
    terms = np.vstack([offsets - predictor.scaler.centre @ weights, weights])
    if len(classes) == 2:
        lines = [
            f"score = {_sum(terms[:, decision.positive] - terms[:, 1 - decision.positive], genes)}",
            f"P({classes[decision.positive]}) = 1 / (1 + exp(-score))",
        ]
    else:
        lines = [
            f"score({name}) = {_sum(column, genes)}" for name, column in zip(classes, terms.T, strict=True)
        ]
        lines.append("P(class) = exp(its score) / the sum of exp(score) over the classes")
    return "\n".join([*lines, f"[gene] is {_meaning(normaliser)}."])


def _sum(terms: np.ndarray, genes: Sequence[str]) -> str:
    products = (
        f"{'-' if w < 0 else '+'} {abs(w):.5g} * [{gene}]" for w, gene in zip(terms[1:], genes, strict=True)
    )
    return " ".join([f"{terms[0]:.5g}", *products])


def _meaning(normaliser: Normaliser | None) -> str:
    if not isinstance(normaliser, LogLevels):
        return "the gene's value as stored"
    if not normaliser.centred:
        return "log2(1 + the gene's value)" if normaliser.linear else "the gene's log2 value"
    value = "log2(1 + c * the gene's value)" if normaliser.linear else "the gene's log2 value + c"
    return f"{value}, with c set for each sample so that these terms average {normaliser.means.mean():.5g}"
