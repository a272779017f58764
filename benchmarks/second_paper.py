"""Accuracy of the cuckoo nests and the forward-selection SVM on two real cohorts."""

import pandas as pd
from harness import REAL_DATA, main

import markerfit as mf

METHODS = {"cuckoo": mf.CuckooNestClassifier, "forward-svm": mf.ForwardSVMClassifier}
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


def nested(method, repeats):
    X, samples = cohort("cad_gse42148")
    result = mf.evaluate(METHODS[method](positive="CAD"), X, samples["label"], repeats=repeats)
    return row(method, result, result.folds["n_genes"].median())


def run(quick):
    if not (REAL_DATA / "cohorts").exists():
        return
    yield "maqc2_breast_er, original split", pd.DataFrame([original_split(method) for method in METHODS])
    yield "cad_gse42148, nested", pd.DataFrame([nested(method, 1 if quick else 3) for method in METHODS])


if __name__ == "__main__":
    main(run)
