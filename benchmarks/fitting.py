"""One default fit beside one 10-fold cv.glmnet, and the other methods beside the same peer."""

from functools import partial

import numpy as np
import pandas as pd

import markerfit as mf
from benchmarks.harness import best_time, main, run_r, simulated_cohort

GLMNET = 'cat(min(replicate(3, system.time(cv.glmnet(x, y, family = "binomial", alpha = 0.2))[[3]])))'
FORMS = {
    "float32 array": lambda x: x,
    "float64, Fortran order": lambda x: np.asfortranarray(x, np.float64),
    "DataFrame": lambda x: pd.DataFrame(x.astype(np.float64)).add_prefix("g"),
}
OTHERS = {
    "10-gene panel": mf.ITOClassifier(max_genes=10),
    "ridge": mf.ITOClassifier("ridge"),
    "elastic-net": mf.ITOClassifier("elastic-net"),
    "cuckoo": mf.CuckooNestClassifier(),
    "forward-svm": mf.ForwardSVMClassifier(),
}


def run(quick):
    rows = []
    for n, p in [(40, 2000)] if quick else [(80, 12_000), (200, 54_675)]:
        x, y = simulated_cohort(n, p)
        peer = float(run_r("glmnet", GLMNET, x=x, y=y) or "nan")
        fits = {
            f"default, {name}": partial(mf.ITOClassifier().fit, form(x), y) for name, form in FORMS.items()
        }
        for name, fit in (fits | {name: partial(other.fit, x, y) for name, other in OTHERS.items()}).items():
            seconds = best_time(fit)
            row = {"shape": f"{n} x {p:,}", "fit": name, "markerfit (s)": seconds}
            rows.append(row | {"cv.glmnet (s)": peer, "times faster": peer / seconds})
    yield "One fit", pd.DataFrame(rows)


if __name__ == "__main__":
    main(run)
