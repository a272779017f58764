"""Accuracy of the published methods, and of the default, on a cohort from the field of each paper."""

from functools import partial

import pandas as pd

import markerfit as mf
from benchmarks.harness import REAL_DATA, main

METHODS = {
    "ito": mf.ITOClassifier,
    "cuckoo": mf.CuckooNestClassifier,
    "forward-svm": mf.ForwardSVMClassifier,
    "ito-paper": partial(mf.ITOClassifier, "paper"),
}
METRICS = ("mcc", "accuracy", "sensitivity", "specificity", "ppv", "auc", "ambiguous_rate")


def cohort(name):
    folder = REAL_DATA / "cohorts" / name
    read = mf.read(folder / "expression.tsv.gz", samples=folder / "samples.tsv")
    return read.expression, read.samples


def row(method, result, genes):
    figures = {name: str(result.metrics.get(name, "")) for name in METRICS}
    return {"method": method, "genes": genes, **figures}


def original_split(method):
    X, samples = cohort("maqc2_breast_er")
    y, train = samples["label"], samples["split"] == "train"
    model = METHODS[method](positive="ER_pos").fit(X[train], y[train])
    return row(method, mf.validate(model, X[~train], y[~train]), len(model.signature_))


def nested(method):
    X, samples = cohort("cad_gse42148")
    result = mf.evaluate(METHODS[method](positive="CAD"), X, samples["label"], repeats=1)
    return row(method, result, result.folds["n_genes"].median())


def run(quick):
    if not (REAL_DATA / "cohorts").exists():
        return
    methods = list(METHODS)[: 3 if quick else None]
    yield "maqc2_breast_er, original split", pd.DataFrame([original_split(method) for method in methods])
    yield "cad_gse42148, nested", pd.DataFrame([nested(method) for method in methods])


if __name__ == "__main__":
    main(run)
