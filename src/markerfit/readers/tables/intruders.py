"""Columns of numbers that describe the samples but stand beside the genes, under names that are not known."""

import numpy as np

from markerfit.cohort import Cohort
from markerfit.readers.names import DATE, FEATURE_IDS, matching
from markerfit.readers.options import Hints
from markerfit.runtime.events import Note

EDGE = 5
CODES = np.arange(-1, 6)
MAX_GAP = 2
MIN_FEATURES, MANY_FEATURES = 4, 100
WORDS = r".*[a-z]{2}[ \x5f.(]+[a-z(].*"
# How a table's features may be named, and the names that do not belong among those.
STYLES = (
    (
        rf"{FEATURE_IDS}|\D{{0,6}}\d{{3,}}.*|[fgvx]_\d+|(column|att|var)_\d+",
        rf"\D+|{WORDS}",
    ),  # probes
    (r"(?-i:([^a-z]|orf)+)", rf"(?-i:\D*[a-z]{{2}}\D*|.*[a-z]{{5}}.*|{WORDS})"),  # human symbols
    (r"(?-i:([A-Z\d]|mt-)[A-Za-z\d.-]*)", rf"(?-i:[a-z]{{2,}})|{WORDS}"),  # other symbols
    (r"[a-z\d.-]+", WORDS),
)


def without_intruders(cohort: Cohort, hints: Hints) -> Cohort:
    """Make sample columns of the first and last features that are unlike the rest."""
    for find, reason in ((_named_otherwise, "are not named as the features are"), (_coded, "hold codes")):
        names = cohort.expression.columns
        found = [name for name in names[find(cohort)] if not hints.is_values(name)]
        if found := [name for name in found if np.count_nonzero(names == name) == 1]:
            text = (
                f"Taken to describe the samples, because they {reason}: {', '.join(map(repr, found))}. "
                "--keep-values NAME makes one a feature."
            )
            cohort = cohort.as_sample_columns(found).noting(Note(text, "caution"))
    return cohort


def _named_otherwise(cohort: Cohort) -> np.ndarray:
    """The names at either end that break the style of all the others, as ``psa`` does beside ``TP53``."""
    names = cohort.expression.columns
    reach = min(len(names) // 2, 500)
    ends = names[:reach].append(names[len(names) - reach :])
    gap = MAX_GAP if len(names) >= MANY_FEATURES else 0
    for usual, unusual in STYLES:
        odd = matching(ends, unusual) & ~matching(ends, rf"{FEATURE_IDS}|{DATE}|-.*")
        start, stop = _run(odd[:reach], gap), len(names) - _run(odd[reach:][::-1], gap)
        rest = names[start : stop : len(names) // 1000 + 1]
        if stop - start >= max(MIN_FEATURES, len(names) / 2) and matching(rest, usual).mean() >= 0.97:
            return np.r_[:start, stop : len(names)]
    return np.empty(0, np.intp)


def _run(odd: np.ndarray, gap: int) -> int:
    """How many names reach to the last odd one of an opening run. ``RIN`` may stand between two of them."""
    positions = np.flatnonzero(odd)
    breaks = np.flatnonzero(np.diff(positions, prepend=-1) > gap + 1)
    run = positions[: breaks[0]] if len(breaks) else positions
    return int(run[-1]) + 1 if len(run) else 0


def _coded(cohort: Cohort) -> np.ndarray:
    """The first and last features that hold a few small whole numbers, in a table of fractions."""
    values = cohort.expression.to_numpy()
    some = values[:, :: values.shape[1] // 50 + 1]
    some = some[np.isfinite(some) & (some != 0)]
    if len(values) < 8 or 2 * np.count_nonzero(some % 1) <= len(some):
        return np.empty(0, np.intp)
    columns = range(values.shape[1])
    levels = {
        column: np.unique(values[~np.isnan(values[:, column]), column])
        for column in sorted({*columns[:EDGE], *columns[-EDGE:]})
    }
    codes = [column for column, found in levels.items() if len(found) > 1 and np.isin(found, CODES).all()]
    return np.array(codes, np.intp)
