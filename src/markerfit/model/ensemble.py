"""Predictors made of other predictors."""

from dataclasses import dataclass

import numpy as np

from markerfit.model.predictors import Predictor, require
from markerfit.preprocess.scalers import Scaler


def ballots(probabilities: np.ndarray) -> np.ndarray:
    """One whole vote for the likeliest class; a trace of the probabilities settles tied counts."""
    votes = np.eye(probabilities.shape[-1])[probabilities.argmax(axis=-1)]
    return votes + 1e-6 * (probabilities - votes)


@dataclass(frozen=True, eq=False)
class Member:
    """A predictor on its own scaled columns."""

    columns: np.ndarray
    scaler: Scaler
    predictor: Predictor

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        return self.predictor.predict_proba(self.scaler.transform(x[:, self.columns]))

    def effects(self, n_inputs: int) -> np.ndarray:
        effects = np.zeros(n_inputs)
        effects[self.columns] = self.predictor.effects(len(self.columns))
        return effects / (effects.sum() or 1)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The mean of its members' probabilities or, with ``majority``, their shares of the vote."""

    members: tuple[Predictor, ...]
    majority: bool

    def __post_init__(self) -> None:
        require(self.members, "an ensemble has no members")

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        opinions = np.stack([member.predict_proba(x) for member in self.members])
        return (ballots(opinions) if self.majority else opinions).mean(axis=0)

    def effects(self, n_inputs: int) -> np.ndarray:
        return sum((member.effects(n_inputs) for member in self.members), np.zeros(n_inputs))


@dataclass(frozen=True, eq=False)
class Routed:
    """Sends the samples that ``router`` gives to its second class to ``hard``, and the rest to ``easy``."""

    router: Predictor
    easy: Predictor
    hard: Predictor

    def predict_proba(self, x: np.ndarray) -> np.ndarray:
        is_hard = self.router.predict_proba(x)[:, 1:] > 0.5
        return np.where(is_hard, self.hard.predict_proba(x), self.easy.predict_proba(x))

    def effects(self, n_inputs: int) -> np.ndarray:
        return Ensemble((self.router, self.easy, self.hard), False).effects(n_inputs)


def holds_samples(predictor: Predictor) -> bool:
    """Whether it, or any predictor inside it, contains training samples' values."""
    match predictor:
        case Member():
            return holds_samples(predictor.predictor)
        case Ensemble():
            return any(map(holds_samples, predictor.members))
        case Routed():
            return any(map(holds_samples, (predictor.router, predictor.easy, predictor.hard)))
        case _:
            return getattr(predictor, "holds_samples", False)
