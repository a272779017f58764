"""Normalisation for few genes, where ranks would throw the signal away: logs, and perhaps a common level."""

from dataclasses import dataclass

import numpy as np

from markerfit.preprocess.matrix import column_means, row_blocks
from markerfit.preprocess.scale import Scale, to_log

# A sample is taken to be on the other scale only if that brings it this many times closer to training.
_CLOSER = 4.0


@dataclass(frozen=True, eq=False)
class LogLevels:
    """Puts each sample on the training log scale; ``centred`` also removes its overall brightness."""

    means: np.ndarray  # each gene's mean log value in training
    linear: bool  # whether the training values were stored unlogged
    centred: bool

    @classmethod
    def fit(cls, values: np.ndarray, scale: Scale, centred: bool) -> "LogLevels":
        """Learn each gene's level from samples x genes, as stored."""
        return cls(np.nan_to_num(column_means(to_log(values, scale))), scale != "log", centred)

    def apply(self, values: np.ndarray) -> None:
        """Normalise rows in place. Missing values stay missing."""
        for block in row_blocks(values):
            logs = self._logs(values[block])
            values[block] = logs - _row_means(logs - self.means) if self.centred else logs

    def _logs(self, rows: np.ndarray) -> np.ndarray:
        logged = to_log(rows, "linear")
        expected, other = (logged, rows) if self.linear else (rows, logged)
        far, near = (_row_means(np.abs(logs - self.means)) for logs in (expected, other))
        return np.where(far > _CLOSER * np.maximum(near, 1), other, expected)


def _row_means(rows: np.ndarray) -> np.ndarray:
    return column_means(rows.T)[:, None]
