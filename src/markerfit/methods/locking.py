"""Putting the frozen steps and a search's result together as one model."""

import numpy as np

from markerfit.methods.calibration import fit_decision, with_threshold
from markerfit.methods.inputs import Inputs
from markerfit.methods.preparation import Prepared
from markerfit.methods.search import Found
from markerfit.model.decision import Decision
from markerfit.model.ensemble import leaves
from markerfit.model.locked import Model
from markerfit.runtime.events import Note

_HOLDS_SAMPLES = Note(
    "The model file holds training samples' values of the chosen genes (support vectors or eggs), though not "
    "their ids. Share it only as you would share the data.",
    "caution",
)


def lock(
    method: str,
    inputs: Inputs,
    prepared: Prepared,
    found: Found,
    positive: int,
    sensitivity: float | None,
    specificity: float | None,
) -> Model:
    """Calibrate, set the threshold, describe the signature, and freeze."""
    decision, threshold_notes = _decide(inputs, found, positive, sensitivity, specificity)
    notes = prepared.notes + found.notes + threshold_notes
    if any(getattr(part, "holds_samples", False) for part in leaves(found.predictor)):
        notes.append(_HOLDS_SAMPLES)
    x, counts = prepared.training.x[:, found.columns], np.bincount(inputs.y)
    class_means = np.eye(len(counts))[inputs.y].T @ x / counts[:, None]
    effects = np.asarray(found.predictor.effects(len(found.columns)), dtype=np.float64)
    correction = prepared.batch_correction
    return Model(
        method=method,
        classes=tuple(inputs.classes.tolist()),
        genes=prepared.genes,
        normaliser=prepared.normaliser,
        columns=prepared.columns[found.columns],
        fill=prepared.fill[found.columns],
        spread=x.std(axis=0),
        importance=effects / effects.sum() if effects.any() else np.ones_like(effects) / max(1, len(effects)),
        highest_in=class_means.argmax(axis=0),
        batch_correction=None if correction is None else correction.take(found.columns),
        predictor=found.predictor,
        decision=decision,
        class_counts=tuple(counts.tolist()),
        notes=tuple(notes),
    )


def _decide(
    inputs: Inputs, found: Found, positive: int, sensitivity: float | None, specificity: float | None
) -> tuple[Decision, list[Note]]:
    decision = fit_decision(found, inputs.y, inputs.covariates, positive)
    target = sensitivity or specificity
    if target is None:
        return decision, _describe_imbalance(decision, inputs.classes)
    calibrated = decision.calibrate(found.out_of_fold, inputs.covariates)
    decision = with_threshold(decision, calibrated, inputs.y, target, of_positives=sensitivity is not None)
    text = (
        f"For a {'sensitivity' if sensitivity else 'specificity'} of {target:.0%}, a sample is called "
        f"{str(inputs.classes[positive])!r} from a probability of {decision.threshold:.3g}."
    )
    return decision, [Note(text)]


def _describe_imbalance(decision: Decision, classes: np.ndarray) -> list[Note]:
    if not decision.intercepts.any():
        return []
    if decision.threshold is None:
        rule = "the class whose probability is the largest multiple of its share of the training samples"
    else:
        name = str(classes[decision.positive])
        rule = f"{name!r} from a probability of {decision.threshold:.2f}, its share of the training samples"
    return [Note(f"The classes differ in size. So that each counts equally, a sample is called {rule}.")]
