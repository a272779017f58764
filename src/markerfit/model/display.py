"""A model as a terminal or a notebook shows it."""

from html import escape
from typing import TYPE_CHECKING

from markerfit.errors import counted, listing

if TYPE_CHECKING:
    from markerfit.model.locked import Model


def as_text(model: "Model") -> str:
    """A few lines."""
    return "\n  ".join(["markerfit model", *(f"{key}: {text}" for key, text in _facts(model).items())])


def as_html(model: "Model") -> str:
    """A table, and the notes."""
    rows = "".join(f"<tr><th>{key}</th><td>{escape(text)}</td></tr>" for key, text in _facts(model).items())
    notes = "".join(f"<li>{escape(note.text)}</li>" for note in model.notes)
    return f"<table><caption>markerfit model</caption>{rows}</table><ul>{notes}</ul>"


def _facts(model: "Model") -> dict[str, str]:
    counts = zip(model.classes, model.class_counts, strict=True)
    return {
        "method": model.method,
        "trained on": ", ".join(f"{count} {name}" for name, count in counts),
        "reads": counted(len(model.genes), "gene"),
        "signature": listing(model.signature["feature"]),
    }
