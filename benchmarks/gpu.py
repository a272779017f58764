"""Every leave-one-out JMI selection of 250 from 214 x 695,556, on the GPU and on the same machine's CPU."""

import sys
import time

import numpy as np
import pandas as pd

from benchmarks.harness import main, simulated_cohort
from markerfit.errors import InputError
from markerfit.runtime.threads import available_threads
from markerfit.selection.devices import require_device
from markerfit.selection.information import rank_features


def leave_one_out(x, y, k, device):
    """Seconds from the matrix in host memory to the picks in host memory, and the picks."""
    folds = [np.delete(np.arange(len(y)), row) for row in range(len(y))]
    rank_features(x[:, :10_000].copy(), y, 2, ["jmi"], 5, folds=folds[:2], device=device)  # Compiles.
    start = time.perf_counter()
    rankings = rank_features(x, y, 2, ["jmi"], k, folds=folds, device=device)
    return time.perf_counter() - start, [fold["jmi"].columns for fold in rankings]


def run(quick):
    try:
        require_device("cuda")
    except InputError as error:
        print(f"Skipping the GPU: {error}", file=sys.stderr)
        return
    n, p, k = (20, 20_000, 10) if quick else (214, 695_556, 250)
    x, y = simulated_cohort(n, p)
    (gpu, gpu_picks), (cpu, cpu_picks) = (leave_one_out(x, y, k, device) for device in ("cuda", "cpu"))
    row = {
        "GPU (s)": gpu,
        f"CPU, {available_threads()} threads (s)": cpu,
        "times faster": cpu / gpu,
        "same picks": np.array_equal(gpu_picks, cpu_picks),
    }
    yield f"{n} leave-one-out JMI selections of {k} from {p:,} features", pd.DataFrame([row])


if __name__ == "__main__":
    main(run)
