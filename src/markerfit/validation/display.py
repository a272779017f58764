"""What every result shares: a form for JSON, one for the terminal and one for a notebook."""

import dataclasses
import html
import math
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from markerfit.runtime.events import Note


class Result:
    """Base of the result dataclasses, which give a headline, a summary table and the fields to save."""

    notes: list[Note]
    _saved: ClassVar[tuple[str, ...]]

    def headline(self) -> str:
        """One line that says what this is."""
        raise NotImplementedError

    def summary(self) -> pd.DataFrame:
        """The main figures."""
        raise NotImplementedError

    def to_dict(self) -> dict[str, Any]:
        """Plain values for JSON. A table is a list of rows, and an undefined number is ``None``."""
        return {name: json_ready(getattr(self, name)) for name in (*self._saved, "notes")}

    def __repr__(self) -> str:
        table = self.summary().to_string(index=False, float_format="{:.3f}".format, na_rep="-")
        return "\n".join([self.headline(), table, *(f"{note.severity}: {note.text}" for note in self.notes)])

    def _repr_html_(self) -> str:
        table = self.summary().to_html(index=False, float_format="{:.3f}".format, na_rep="-", border=0)
        notes = "".join(f"<li><b>{note.severity}</b>: {html.escape(note.text)}</li>" for note in self.notes)
        # The classes stop a notebook from reading dollar signs in names as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{html.escape(self.headline())}</b></p>'
            f"{table}<ul>{notes}</ul></div>"
        )


def json_ready(value: Any) -> Any:
    """Turn results, tables, arrays and dataclasses into dicts, lists and scalars, with ``None`` for NaN."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, pd.DataFrame):
        if value.index.name is not None:  # A cross-table, whose column names are the user's.
            return json_ready(value.to_dict("split"))
        return json_ready(value.to_dict("records"))
    if dataclasses.is_dataclass(value):
        return json_ready(vars(value))
    if isinstance(value, dict):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return json_ready(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value
