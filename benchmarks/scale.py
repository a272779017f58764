"""Time and peak memory from the usual size to a million features, beside sorting the same matrix once."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import markerfit as mf
from benchmarks.harness import MARKERFIT, best_time, main, run_process, simulated_cohort, write_cohort

FROM_FILES = [(70, 1_004_004), (214, 695_556)]
SHAPES = [(200, 54_675), (200, 546_750), (2000, 54_675), (10_000, 20_000), *FROM_FILES]
FIT = "import sys, numpy, markerfit; markerfit.ITOClassifier().fit(*map(numpy.load, sys.argv[1:]))"


def measure(n, p, folder, from_file):
    x, y = simulated_cohort(n, p)
    fit, sort = best_time(partial(mf.ITOClassifier().fit, x, y), 1), best_time(partial(np.sort, x), 1)
    np.save(folder / "x.npy", x)
    np.save(folder / "y.npy", y)
    peak = run_process([sys.executable, "-c", FIT, folder / "x.npy", folder / "y.npy"])[1]
    row = {
        "shape": f"{n:,} x {p:,}",
        "matrix (MB)": x.nbytes / 1e6,
        "fit (s)": fit,
        "times a sort": fit / sort,
    }
    row["fit: peak / matrix"] = peak / x.nbytes
    if from_file:
        data = write_cohort(folder / "cohort.tsv", x, y)
        seconds, peak = run_process([*MARKERFIT, "train", *data, "-o", folder / "run"])
        row |= {"train (s)": seconds, "train: peak / matrix": peak / x.nbytes}
    return row


def run(quick):
    mf.ITOClassifier().fit(*simulated_cohort(40, 3000))
    rows = []
    for n, p in [(40, 5000)] if quick else SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measure(n, p, Path(folder), quick or (n, p) in FROM_FILES))
    yield "Scale", pd.DataFrame(rows)


if __name__ == "__main__":
    main(run)
