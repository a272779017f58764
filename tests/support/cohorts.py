"""Real cohorts as plain arrays, read without the package's own readers."""

import numpy as np
import pandas as pd

from tests.support.data import real


def stored_cohort(name):
    """Samples x features float32 values, and the sample sheet in the same order."""
    folder = real(f"cohorts/{name}")
    samples = pd.read_csv(folder / "samples.tsv", sep="\t", dtype=str).set_index("sample")
    table = pd.read_csv(folder / "expression.tsv.gz", sep="\t", index_col=0)
    return table[samples.index].to_numpy(np.float32).T, samples
