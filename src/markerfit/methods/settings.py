"""Checks of a classifier's numeric parameters."""

from numbers import Integral, Real
from typing import Any

from markerfit.errors import InputError


def require_range(name: str, value: Any, low: float, high: float | None = None, whole: bool = False) -> None:
    """Refuse a value that is not a number, or with ``whole`` an integer, from ``low`` to ``high``."""
    is_number = isinstance(value, Integral if whole else Real)
    if is_number and low <= value and (high is None or value <= high):
        return
    span = f"of {low:g} or more" if high is None else f"from {low:g} to {high:g}"
    raise InputError(f"{name} cannot be {value!r}. Give a {'whole ' * whole}number {span}.")
