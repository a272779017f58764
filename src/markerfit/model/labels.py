"""Which of two classes counts as positive."""

import re
from collections.abc import Sequence
from typing import Any

from markerfit.errors import InputError, listing

_NEGATIVE = re.compile(
    r"(?<![a-z])(non|no|not|normal|controls?|ctrl|healthy|benign|neg|negative|wt|wild.?type|untreated|false"
    r"|absent|survived|alive|adjacent|unaffected)(?![a-z])|-$"
)


def plain(label: object) -> str:
    """A label without the differences of case and spacing that people type."""
    return " ".join(str(label).split()).casefold()


def positive_code(classes: Sequence[Any], positive: object = None) -> int:
    """The positive class's position: the one named, else the one not worded as a control, else the last."""
    if positive is None:
        negative = [bool(_NEGATIVE.search(plain(name))) for name in classes]
        return 0 if negative == [False, True] else len(classes) - 1
    if len(classes) != 2:
        raise InputError(f"A positive class needs two classes, and there are {len(classes)}. Leave it out.")
    for same in (str, plain):
        if same(positive) in (names := [same(name) for name in classes]):
            return names.index(same(positive))
    raise InputError(
        f"The positive class {str(positive)!r} is not a label. Choose one of {listing(classes)}."
    )
