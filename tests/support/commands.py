"""Running the command line inside the test's own process."""

import io
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from markerfit.cli.app import main


class Done(NamedTuple):
    status: int
    out: str
    err: str


def markerfit(*words):
    """Run ``markerfit WORDS`` and return its exit status and what it printed."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = main([str(word) for word in words])
    return Done(status, out.getvalue(), err.getvalue())
