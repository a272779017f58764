"""Tukey's median polish, on many probe sets of one size at once."""

import numpy as np

MAX_SWEEPS = 10
TOLERANCE = 0.01


def last_axis_median(values: np.ndarray) -> np.ndarray:
    """Medians along the last axis. On short rows NumPy sorts several times faster than it partitions."""
    ordered = np.array(values, order="C")
    ordered.sort()
    length = ordered.shape[-1]
    return (ordered[..., (length - 1) // 2] + ordered[..., length // 2]) / 2


def probe_effects(values: np.ndarray) -> np.ndarray:
    """Sets x probes effects, with median 0 in each set. Overwrites its arrays x sets x probes log values.

    Every sweep ends by removing the arrays' medians, so an array's polished value is exactly the median of
    its log values less these effects. That is what lets a new array be summarised alone.
    """
    effects = np.zeros(values.shape[1:])
    active, previous = np.arange(len(effects)), np.zeros(len(effects))
    for _ in range(MAX_SWEEPS):
        by_probe = last_axis_median(values.transpose(1, 2, 0))
        effects[active] += by_probe
        values -= by_probe
        values -= last_axis_median(values)[..., None]
        total = np.abs(values).sum(axis=0).sum(axis=1)
        moving = (total > 0) & (np.abs(total - previous) >= TOLERANCE * total)
        if not moving.any():
            break
        if not moving.all():
            values = values.compress(moving, axis=1)
        active, previous = active[moving], total[moving]
    return effects - last_axis_median(effects)[:, None]
