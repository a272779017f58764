"""A time limit on a whole run, and how long work will take."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from numba.core import event

from markerfit.runtime.events import checked_by

# Kept back from a limit, to write the results: this many seconds, or this share of a short limit.
_WRITING_SECONDS = 3.0
_WRITING_SHARE = 0.25


class _OutOfTime(Exception):
    pass


class Deadline:
    """The moment at which work must stop.

    Parameters
    ----------
    limit : float or None
        Seconds for the whole run.
    started : float, optional
        ``time.monotonic()`` when the run began; now, by default.
    """

    def __init__(self, limit: float | None, started: float | None = None) -> None:
        self.limit = limit
        allowed = math.inf if limit is None else limit - min(_WRITING_SECONDS, _WRITING_SHARE * limit)
        self.end = (time.monotonic() if started is None else started) + allowed
        self.cut = False

    @property
    def remaining(self) -> float:
        """Seconds left."""
        return self.end - time.monotonic()

    @contextmanager
    def cutting(self) -> Iterator[None]:
        """Abandon the rest of this block at its first step past the deadline, and set ``cut``."""
        with suppress(_OutOfTime), checked_by(self._check):
            yield

    def _check(self) -> None:
        if self.remaining <= 0:
            self.cut = True
            raise _OutOfTime


@dataclass
class Stopwatch:
    """What a piece of work would take if it were done again."""

    seconds: float = 0.0


@contextmanager
def stopwatch() -> Iterator[Stopwatch]:
    """Time a block, less the time that it spends compiling or loading kernels."""
    watch, start = Stopwatch(), time.monotonic()
    compiling: list[float] = []
    with event.install_timer("numba:compiler_lock", compiling.append):
        yield watch
    watch.seconds = max(0.0, time.monotonic() - start - sum(compiling))


def duration(seconds: float) -> str:
    """A rough length of time, in words."""
    for unit, length in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 1.5 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
