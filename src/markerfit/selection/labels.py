"""From labels to the class codes that selection works on."""

import numpy as np
import pandas as pd

from markerfit.errors import InputError, listing
from markerfit.runtime.limits import MAX_CLASSES


def class_codes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each sample's position among them."""
    codes, classes = pd.factorize(labels, sort=True)
    if (unlabelled := np.flatnonzero(codes < 0)).size:
        raise InputError(f"Sample number {listing(unlabelled + 1)} has no label. Leave it out.")
    if len(classes) < 2:
        raise InputError(f"All samples are of one class, {listing(classes)}. Selection needs two or more.")
    if len(classes) > MAX_CLASSES or len(classes) == len(codes):
        raise InputError(
            f"The label takes {len(classes):,} values in {len(codes):,} samples ({listing(classes, 3)}). "
            f"Selection needs at most {MAX_CLASSES} classes, with several samples in each."
        )
    return classes, codes
