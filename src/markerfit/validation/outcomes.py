"""Held-out predictions beside the truth: what every metric, interval and table is computed from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd


def call_names(classes: Sequence[object]) -> np.ndarray:
    """Indexed by a call's code: the classes as text, and last a word for no call that is none of them."""
    names, undecided = list(map(str, classes)), "ambiguous"
    while undecided in names:
        undecided += " call"
    return np.array([*names, undecided], dtype=object)


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Predictions for samples that the model did not learn from, once for each repeat.

    Attributes
    ----------
    samples : array of str
        Sample ids.
    classes : tuple of str
        Class names, in the order of their codes.
    positive : int or None
        The positive class's code; ``None`` with more than two classes.
    truth, subjects : int arrays, one entry a sample
        Class codes and subject codes.
    probabilities : array, repeats x samples x classes
    called : int array, repeats x samples
        Class codes, and -1 for an ambiguous call.
    probabilistic : bool
        False when the classifier gives only scores. They then rank samples but have no Brier score.
    """

    samples: np.ndarray
    classes: tuple[str, ...]
    positive: int | None
    truth: np.ndarray
    subjects: np.ndarray
    probabilities: np.ndarray
    called: np.ndarray
    probabilistic: bool = True

    def take(self, rows: np.ndarray) -> "Outcomes":
        """The outcomes of some samples, given by position or by a mask."""
        return replace(
            self,
            samples=self.samples[rows],
            truth=self.truth[rows],
            subjects=self.subjects[rows],
            probabilities=self.probabilities[:, rows],
            called=self.called[:, rows],
        )

    def repeat(self, number: int) -> "Outcomes":
        """The outcomes of one repeat."""
        return replace(self, probabilities=self.probabilities[[number]], called=self.called[[number]])

    def table(self) -> pd.DataFrame:
        """``sample``, ``label``, ``predicted`` (the commonest call) and mean ``p_<class>`` over repeats."""
        mean = self.probabilities.mean(axis=0)
        votes = self._votes().astype(float)
        votes[:, :-1] += 0.25 + mean / 2  # Less than a vote: it only settles ties.
        names = call_names(self.classes)
        columns = {
            "sample": self.samples,
            "label": names[self.truth],
            "predicted": names[votes.argmax(axis=1)],
        }
        return pd.DataFrame(columns | {f"p_{name}": mean[:, code] for code, name in enumerate(self.classes)})

    def confusion(self) -> pd.DataFrame:
        """True classes x calls, as mean counts over repeats. Ambiguous calls, if any, get the last column."""
        counts = np.eye(len(self.classes))[self.truth].T @ self._votes() / len(self.called)
        table = pd.DataFrame(counts, pd.Index(self.classes, name="label"), list(call_names(self.classes)))
        return table if counts[:, -1].any() else table.iloc[:, :-1]

    def _votes(self) -> np.ndarray:
        """Samples x (classes, then ambiguous): in how many repeats each call was made."""
        return (self.called[..., None] == [*range(len(self.classes)), -1]).sum(axis=0)
