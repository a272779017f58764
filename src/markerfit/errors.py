"""The one error that users are meant to see, and help with wording it."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """Bad input or usage. The message names the place, the cause and the remedy."""


def listing(items: Iterable[object], limit: int = 5) -> str:
    """Quote the first few items and count the rest: ``'a', 'b' and 3 more``."""
    items = list(items)
    shown = ", ".join(repr(str(item)) for item in items[:limit])
    return shown if len(items) <= limit else f"{shown} and {len(items) - limit:,} more"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """``1 gene``, ``1,200 genes``."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def require_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Refuse a setting that is not one of its choices."""
    choices = list(choices)
    if value not in choices:
        raise InputError(f"{name} cannot be {value!r}. Choose one of {listing(choices, len(choices))}.")


def require_range(name: str, value: Any, low: float, high: float | None = None, whole: bool = False) -> None:
    """Refuse a value that is not a number, or with ``whole`` an integer, from ``low`` to ``high``."""
    is_number = isinstance(value, Integral if whole else Real)
    if is_number and low <= value and (high is None or value <= high):
        return
    span = f"of {low:g} or more" if high is None else f"from {low:g} to {high:g}"
    raise InputError(f"{name} cannot be {value!r}. Give a {'whole ' * whole}number {span}.")
