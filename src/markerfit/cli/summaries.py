"""What ``train``, ``validate`` and ``compare`` print when they end."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from markerfit.cli.display import say, show_notes, show_table
from markerfit.errors import counted
from markerfit.model.locked import Model
from markerfit.report.runs import CompareRun, Run, TrainRun, ValidateRun
from markerfit.report.verdict import verdict
from markerfit.report.words import METRIC_NAMES
from markerfit.validation.results import BatchAudit, Estimate, Scored

_REPORT_ONLY = ("ppv", "npv", "brier")
_VERDICT_STYLES = {"good": "bold green", "mixed": "bold yellow", "poor": "bold red", "unknown": "bold"}
_GENES_SHOWN = 10


def show_training(run: TrainRun, folder: Path) -> None:
    """The verdict, the estimate and its rivals, the genes and the notes."""
    _open(run, run.batch_audit)
    if run.evaluation is not None:
        _show_metrics(run.evaluation)
        if rivals := list(_rivals(run)):
            show_table(pd.DataFrame(rivals, columns=["", "MCC", "the model's gain"]), "Checks")
            say()
        if (curve := run.evaluation.size_curve) is not None:
            sizes = curve[curve["metric"] == "mcc"]
            show_table(pd.DataFrame({"genes": sizes["size"], "MCC": _estimates(sizes)}), "Panel sizes")
            stability = run.evaluation.stability
            say(f"Stability of the genes over folds: {stability:z.2f} (1 is always the same).\n")
    _show_genes(run.model)
    _close(run, run.batch_audit, f"The model is {folder / 'model.mkf'}. Read", folder)


def show_validation(run: ValidateRun, folder: Path) -> None:
    """The verdict, the metrics, those of each batch, and the notes."""
    _open(run, run.batch_audit)
    _show_metrics(run.validation)
    if (by_batch := run.validation.by_batch) is not None:
        table = by_batch[["batch", "n"]].drop_duplicates()
        for metric in ("mcc", "accuracy"):
            table[METRIC_NAMES[metric]] = _estimates(by_batch[by_batch["metric"] == metric])
        show_table(table, "By batch")
        say()
    _close(run, run.batch_audit, "Read", folder)


def show_comparison(run: CompareRun, folder: Path) -> None:
    """The verdict, each method's score and its distance from the best, and the notes."""
    _open(run, run.batch_audit)
    comparison = run.comparison
    pairs = comparison.differences
    pairs = pairs[(pairs["first"] == comparison.best) & (pairs["metric"] == "mcc")]
    behind = dict(zip(pairs["second"], _estimates(pairs), strict=True))
    summary = comparison.summary().sort_values("mcc", ascending=False, kind="stable")
    table = {
        "method": summary["method"],
        "MCC": [str(comparison.evaluations[name].metrics["mcc"]) for name in summary["method"]],
        "behind the best": [behind.get(name) for name in summary["method"]],
        "genes": summary["n_genes"].round().astype("Int64"),
        "seconds a fit": summary["train_seconds"].round(2),
    }
    show_table(pd.DataFrame(table), comparison.headline())
    say()
    _close(run, run.batch_audit, "Read", folder)


def _open(run: Run, audit: BatchAudit | None) -> None:
    """Confounding comes first, because it changes how all that follows must be read."""
    judged = verdict(run)
    if audit is not None and audit.confounded:
        show_notes(audit.notes[:1])
        show_table(audit.cross_table.reset_index(allow_duplicates=True))
        say()
    say(judged.headline, _VERDICT_STYLES[judged.level])
    if judged.level != "good":
        say(" ".join(judged.reasons))
    classes = ", ".join(
        f"{name}: {number:,}" for name, number in run.labels.value_counts().sort_index().items()
    )
    n, p = run.expression.shape
    say(f"{run.name}: {counted(n, 'sample')} ({classes}) and {counted(p, 'feature')}.\n")


def _close(run: Run, audit: BatchAudit | None, lead: str, folder: Path) -> None:
    said = audit.notes[:1] if audit is not None and audit.confounded else []
    if notes := [note for note in run.notes if note not in said]:
        show_notes(notes)
        say()
    say(f"{lead} the report at {folder / 'report.html'}", "bold")


def _show_metrics(scored: Scored) -> None:
    rows = [(METRIC_NAMES[key], str(one)) for key, one in scored.metrics.items() if key not in _REPORT_ONLY]
    sense = "mean over classes" if scored.positive is None else f"positive: {scored.positive}"
    table = [(name, text, sense if name == "Sensitivity" else "") for name, text in rows]
    show_table(pd.DataFrame(table, columns=["", "", ""]), scored.headline())
    say()


def _rivals(run: TrainRun) -> Iterator[tuple[str, str, str]]:
    for baseline in run.baselines:
        yield baseline.name, str(baseline.metrics["mcc"]), str(baseline.gain["mcc"])
    if (audit := run.batch_audit) is not None:
        yield "batch alone", str(audit.batch_alone["mcc"]), ""
        if audit.left_out is not None:
            yield "model on unseen batches", str(audit.left_out["mcc"]), ""
    if (test := run.permutation) is not None:
        name = counted(test.n_permutations, "label shuffle")
        yield name, f"{test.null.mean():z.2f} on average", f"p = {test.p_value:.2g}"


def _show_genes(model: Model) -> None:
    signature = model.signature.head(_GENES_SHOWN)
    symbols = signature.get("symbol", signature["feature"])
    names = [
        feature if symbol in ("", feature) else f"{symbol} ({feature})"
        for feature, symbol in zip(signature["feature"], symbols, strict=True)
    ]
    size = counted(len(model.columns), "gene")
    say(f"The model uses {size}{', led by' if len(model.columns) > len(names) else ':'} {', '.join(names)}.")
    if formula := model.formula():
        say(formula)
    say()


def _estimates(table: pd.DataFrame) -> list[str]:
    return [str(Estimate(*row)) for row in table[["value", "low", "high"]].itertuples(index=False)]
