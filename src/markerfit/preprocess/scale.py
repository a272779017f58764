"""Telling log values from linear signal and read counts, and taking logs."""

from typing import Literal

import numpy as np

Scale = Literal["log", "linear", "counts"]
SCALE_WORDS = {"log": "log values", "linear": "linear signal", "counts": "counts"}
_VALUES_LOOKED_AT = 50_000


def detect_scale(values: np.ndarray) -> Scale:
    """Judge a matrix by a regular sample of its values.

    This is GEO2R's rule, widened to sequencing tables, whose many zeros hide them from it.
    """
    rows = values[:: max(1, len(values) // 25)]
    sample = rows[:, :: max(1, rows.size // _VALUES_LOOKED_AT)].ravel()
    sample = np.sort(sample[np.isfinite(sample)])
    if not sample.size:
        return "log"
    low, quartile, top, high = (sample[int(share * (sample.size - 1))] for share in (0, 0.25, 0.99, 1))
    if not (top > 100 or (high - low > 50 and (quartile > 0 or low >= 0))):
        return "log"
    return "counts" if low >= 0 and np.array_equal(sample, np.round(sample)) else "linear"


def to_log(values: np.ndarray, scale: Scale) -> np.ndarray:
    """``log2(1 + x)`` with negative signal taken as none; log values are returned as they are."""
    return values if scale == "log" else np.log2(np.maximum(values, 0) + 1)
