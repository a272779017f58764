"""The options of every compiled kernel, set once."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from numba.core import event

from markerfit.runtime.events import announce

# Lets sums vectorise. Unlike full fastmath, it keeps NaN and infinity meaningful.
REORDER_SUMS = {"reassoc", "contract", "nsz"}


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function to cached machine code that releases the GIL. Takes ``numba.njit``'s options."""
    if function is None:
        return partial(kernel, **options)
    compile_with = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        return compile_with(cache=True)(function)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        return compile_with(cache=False)(function)


class _CompileNotice(event.Listener):
    """Explains the pause, once a process, when a kernel is not in the cache."""

    said = False

    def on_start(self, compiling: event.Event) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith("markerfit"):
            self.said = True
            announce("Compiling kernels for this processor. This happens once; later runs start at once.")

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
