"""RMA's background correction (Irizarry et al., Biostatistics 4:249, 2003), one array at a time.

An intensity is taken to be normal background plus exponential signal, and is replaced by the expected signal.
Arrays repeat their values many times over, so everything here works on distinct values and their counts.
"""

import numpy as np

GRID = 16384


def correct_background(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The expected signal behind each distinct, sorted intensity."""
    from scipy.special import erfcx

    mean, deviation, rate = background_parameters(values, counts)
    excess = values - mean - rate * deviation**2
    # The normal density over its distribution function, in a form that survives the far tails.
    return excess + deviation * np.sqrt(2 / np.pi) / erfcx(-excess / deviation / np.sqrt(2))


def background_parameters(values: np.ndarray, counts: np.ndarray) -> tuple[float, float, float]:
    """The background's mean and standard deviation, and the signal's rate.

    Raises ValueError where the intensities have no such shape.
    """
    low = values < _mode(values, counts)
    mean = _mode(values[low], counts[low])
    low, high = values < mean, values > mean
    if counts[low].sum() < 2:
        raise ValueError("too few intensities lie below the background level")
    variance = 2 * (counts[low] * (values[low] - mean) ** 2).sum() / (counts[low].sum() - 1)
    return mean, float(np.sqrt(variance)), 1 / _mode(values[high] - mean, counts[high])


def _mode(values: np.ndarray, counts: np.ndarray) -> float:
    """The peak of an Epanechnikov density estimate, on the grids that Bioconductor's RMA uses."""
    if counts.sum() < 2:
        raise ValueError("its intensities hardly vary")
    bandwidth = _bandwidth(values, counts)
    start, stop = values[0] - 7 * bandwidth, values[-1] + 7 * bandwidth
    position = (values - start) / ((stop - start) / (GRID - 1))
    left = position.astype(np.intp)
    to_right = counts * (position - left)
    mass = np.bincount(left, counts - to_right, 2 * GRID) + np.bincount(left + 1, to_right, 2 * GRID)

    steps = np.arange(2 * GRID)
    distance = np.minimum(steps, 2 * GRID - steps) * 2 * (stop - start) / (2 * GRID - 1)
    kernel = np.maximum(1 - (distance / (bandwidth * np.sqrt(5))) ** 2, 0)
    density = np.fft.irfft(np.fft.rfft(mass) * np.fft.rfft(kernel))[:GRID]

    candidates = np.linspace(values[0] - 3 * bandwidth, values[-1] + 3 * bandwidth, GRID)
    return float(candidates[np.interp(candidates, np.linspace(start, stop, GRID), density).argmax()])


def _bandwidth(values: np.ndarray, counts: np.ndarray) -> float:
    """Silverman's rule of thumb."""
    n = counts.sum()
    deviation = np.sqrt((counts * (values - np.average(values, weights=counts)) ** 2).sum() / (n - 1))
    places, ends = np.array([0.25, 0.75]) * (n - 1), counts.cumsum()
    below, above = (values[np.searchsorted(ends, side(places), "right")] for side in (np.floor, np.ceil))
    lower, upper = below + (above - below) * (places % 1)
    spread = min(deviation, (upper - lower) / 1.34) or deviation or abs(values[0]) or 1.0
    return float(0.9 * spread * n**-0.2)
