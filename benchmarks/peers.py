"""What users would otherwise run. Each peer takes a Problem and gives its MCC, or None if it is absent."""

import tempfile
import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.harness import run_r
from markerfit.preprocess.scale import detect_scale, to_log

_EACH_SPLIT = """
set.seed(1); colnames(x) <- paste0("g", seq_len(ncol(x))); y <- factor(y)
for (s in seq_len(ncol(role))) {{
  a <- x[role[, s] == 1, ]; ya <- droplevels(y[role[, s] == 1]); b <- x[role[, s] == 2, , drop = FALSE]
  w <- as.numeric(1 / table(ya)[ya]); family <- if (nlevels(ya) > 2) "multinomial" else "binomial"
  inner <- integer(length(ya)); inner[order(ya, runif(length(ya)))] <- rep_len(1:5, length(ya))
  capture.output(calls <- {{ {code} }})
  cat(as.character(calls), "\\n")
}}
"""
# glmnet refuses a class of fewer than two samples, so the rarest are entered twice.
_GLMNET = """
rows <- c(seq_along(ya), which(table(ya)[ya] < 3))
fit <- cv.glmnet(a[rows, ], ya[rows], weights = as.numeric(1 / table(ya[rows])[ya[rows]]), family = family,
                 alpha = {alpha}, foldid = inner[rows], nlambda = 40)
allowed <- which(fit$nzero <= {most})
predict(fit, b, s = fit$lambda[allowed[which.min(fit$cvm[allowed])]], type = "class")
"""
_PAMR = """
data <- list(x = t(a), y = ya); fit <- pamr.train(data); cv <- pamr.cv(fit, data, nfold = 5)
pamr.predict(fit, t(b), threshold = cv$threshold[max(which(cv$error == min(cv$error)))])
"""
# Bagged, because a single hold-out of a dozen samples is no fair way to let it choose.
_AUTOGLUON = {
    "time_limit": 20,
    "num_cpus": 1,
    "num_bag_folds": 5,
    "excluded_model_types": ["NN_TORCH", "FASTAI"],
    "ag_args_ensemble": {"fold_fitting_strategy": "sequential_local"},
}


def log_values(x):
    """What the peers are given: log2 values, log2 CPM for counts, and medians for missing values."""
    scale = detect_scale(x)
    x = to_log(x * (1e6 / np.nansum(x, axis=1, keepdims=True)) if scale == "counts" else x, scale)
    x = x[:, ~np.isnan(x).all(axis=0)]
    return np.where(np.isnan(x), np.nanmedian(x, axis=0), x)[:, np.nanstd(x, axis=0) > 0]


def _in_r(package, code):
    def score(problem):
        role = np.zeros((len(problem.y), len(problem.splits)))
        for column, (train, test) in zip(role.T, problem.splits, strict=True):
            column[train], column[test] = 1, 2
        printed = run_r(
            package, _EACH_SPLIT.format(code=code), x=log_values(problem.x), y=problem.y, role=role
        )
        return printed and problem.mcc(np.array(line.split(), int) for line in printed.splitlines())

    return score


glmnet = _in_r("glmnet", _GLMNET.format(alpha=0.2, most="Inf"))
glmnet_ten_genes = _in_r("glmnet", _GLMNET.format(alpha=1, most=10))
pamr = _in_r("pamr", _PAMR)
ranger = _in_r("ranger", "predict(ranger(x = a, y = ya), b)$predictions")


def filter_and_svm(problem):
    """scikit-learn: an F filter and a linear SVM, with the size and C tuned on inner folds."""
    x, y = log_values(problem.x), problem.y
    steps = (
        VarianceThreshold(),
        SelectKBest(),
        StandardScaler(),
        SVC(kernel="linear", class_weight="balanced"),
    )
    grid = {"selectkbest__k": [10, 50, 200], "svc__C": [0.01, 1]}
    search = GridSearchCV(make_pipeline(*steps), grid, cv=3, scoring="balanced_accuracy")
    with warnings.catch_warnings(action="ignore"):
        return problem.mcc(
            [search.fit(x[train], y[train]).predict(x[test]) for train, test in problem.splits]
        )


def autogluon(problem):
    """On each training set's best 200 genes by F, at most 20 s a fit, and on the first round only."""
    if not find_spec("autogluon"):
        return None
    from autogluon.tabular import TabularPredictor

    x, y, calls = log_values(problem.x), problem.y, []
    for train, test in problem.rounds[0]:
        with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
            table = pd.DataFrame(SelectKBest(k=200).fit(x[train], y[train]).transform(x)).add_prefix("g")
            predictor = TabularPredictor(
                "label", eval_metric="log_loss", sample_weight="balance_weight", path=folder, verbosity=0
            )
            data = table.iloc[train].assign(label=y[train])
            predictor.fit(data, **_AUTOGLUON)
            calls.append(predictor.predict(table.iloc[test]).to_numpy())
    return problem.mcc(calls)
