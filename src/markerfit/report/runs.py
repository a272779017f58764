"""What a report is written from. Importing this module loads no plotting code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from markerfit.model.locked import Model
from markerfit.runtime.events import Note
from markerfit.validation.results import (
    Baseline,
    BatchAudit,
    Comparison,
    Evaluation,
    PermutationTest,
    Validation,
)


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """What it takes to repeat a run.

    Attributes
    ----------
    command : str
        A shell line, quoted already.
    settings : mapping
        Option names and their values, the seed among them.
    versions : mapping
        Packages and their versions.
    inputs : mapping
        File names and their SHA-256 digests.
    """

    command: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    versions: Mapping[str, str] = field(default_factory=dict)
    inputs: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class Run:
    """The cohort that a command worked on.

    Attributes
    ----------
    name : str
        A short name for the data, such as its file's.
    expression : DataFrame, samples x features
        Values as stored. It is never copied whole.
    labels, groups, batches : Series indexed like ``expression``
        Each is named after its column in the sample sheet.
    notes : sequence of Note
        Every note of the run. The report shows these and gathers no others.
    """

    name: str
    expression: pd.DataFrame
    labels: pd.Series
    groups: pd.Series | None = None
    batches: pd.Series | None = None
    batch_audit: BatchAudit | None = None
    notes: Sequence[Note] = ()
    provenance: Provenance = field(default_factory=Provenance)


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainRun(Run):
    """A fitted model, and whichever estimates and audits were made of it.

    Attributes
    ----------
    classifier : fitted classifier, optional
        Its parameters and its search's tables (``members_``, ``ensembles_``, ``growth_``, ``stage_``)
        are read where it has them. None after an interrupted search.
    substitutes : DataFrame, optional
        ``feature``, ``substitute`` and ``correlation``.
    """

    model: Model
    classifier: Any = None
    evaluation: Evaluation | None = None
    permutation: PermutationTest | None = None
    baselines: Sequence[Baseline] = ()
    substitutes: pd.DataFrame | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class ValidateRun(Run):
    """A locked model's score on another cohort."""

    model: Model
    validation: Validation


@dataclass(frozen=True, eq=False, kw_only=True)
class CompareRun(Run):
    """Several methods on identical folds."""

    comparison: Comparison
