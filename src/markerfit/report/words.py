"""Names and plain meanings of the metrics, and small pieces of wording."""

from collections.abc import Iterable

from markerfit.errors import counted

METRIC_NAMES = {
    "mcc": "MCC",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "AUC",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "brier": "Brier score",
    "ppv_at_prevalence": "PPV at the stated prevalence",
    "npv_at_prevalence": "NPV at the stated prevalence",
    "ambiguous_rate": "Ambiguous calls",
    "accuracy_decided": "Accuracy of decided calls",
    "tpr": "TPR",
    "tnr": "TNR",
    "fnr": "FNR",
    "fpr": "FPR",
    "n_genes": "Genes",
}
_MEANINGS = {
    "mcc": "0 is chance and 1 is perfect",
    "accuracy": "share of calls that were right",
    "balanced_accuracy": "accuracy with the classes counted equally",
    "auc": "0.5 is chance and 1 is perfect",
    "sensitivity": "share of {} samples found",
    "specificity": "share of the rest not called {}",
    "ppv": "share of calls of {} that were right",
    "npv": "share of calls against {} that were right",
    "brier": "squared error of the probabilities: 0 is perfect",
    "ppv_at_prevalence": "share of calls of {} that would be right",
    "npv_at_prevalence": "share of the other calls that would be right",
    "ambiguous_rate": "share with no call; these count as errors",
    "accuracy_decided": "accuracy without the ambiguous calls",
}

_CLASS_MEANS = {
    "sensitivity": "share of a class's samples found",
    "specificity": "share of the rest not mistaken for the class",
    "ppv": "share of calls of a class that were right",
    "npv": "share of calls against a class that were right",
}


def meaning(metric: str, positive: str | None) -> str:
    """What a metric measures, in a few words."""
    if positive is None and metric in _CLASS_MEANS:
        return f"{_CLASS_MEANS[metric]}, averaged over the classes"
    return _MEANINGS[metric].format(f"\u201c{positive}\u201d")


def joined(items: Iterable[object], limit: int = 12) -> str:
    """``a, b and c``, or ``a, b and 3 others``."""
    texts = [str(item) for item in items]
    if len(texts) > limit:
        texts[limit - 1 :] = [counted(len(texts) - limit + 1, "other")]
    return " and ".join([", ".join(texts[:-1]), texts[-1]]) if len(texts) > 1 else "".join(texts)


def class_sizes(sizes: Iterable[tuple[object, int]]) -> str:
    """``47 ALL and 25 AML``, or ``47 of class 0 and 25 of class 1``."""
    return joined(f"{n:,} {'of class ' if str(name)[:1].isdigit() else ''}{name}" for name, n in sizes)
