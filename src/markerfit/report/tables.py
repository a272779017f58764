"""The page's tables, as rows of text."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup, escape

from markerfit.report.runs import CompareRun, Run, TrainRun, ValidateRun
from markerfit.report.verdict import main_result
from markerfit.report.words import METRIC_NAMES, meaning
from markerfit.validation.results import Estimate, Scored

_MOST_GENES = 3000
_MOST_ROWS = 20_000
_MOST_CROSSED = 40
# Of the page's 3 MB.
_SAMPLE_BYTES, _OTHER_BYTES = 1_000_000, 300_000


@dataclass(frozen=True)
class Table:
    """A table ready for the template. ``rows`` may be fewer than ``total``; the rest are in ``file``."""

    name: str
    title: str
    guide: str
    columns: list[tuple[str, bool]]  # each heading, and whether its cells are numbers
    rows: list[Markup]
    total: int
    file: str | None  # None for a short table, which needs no search box


def _table(
    name: str, title: str, guide: str, frame: pd.DataFrame, file: str | None = None, total: int = 0
) -> Table:
    shown, room = frame.head(_MOST_ROWS), _SAMPLE_BYTES if name == "samples" else _OTHER_BYTES
    numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
    columns = [[_cell(value) for value in column.tolist()] for _, column in shown.items()]
    # HTML lets the closing tags go, which saves a third of a long table.
    rows = ["<tr><td>" + "<td>".join(cells) for cells in zip(*columns, strict=True)]
    fit = np.searchsorted(np.cumsum([len(row.encode(errors="replace")) for row in rows]), room)
    headings = list(zip(map(str, frame.columns), numeric, strict=True))
    return Table(name, title, guide, headings, list(map(Markup, rows[:fit])), max(total, len(frame)), file)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if np.isnan(value) else f"{value:.1g}" if 0 < abs(value) < 0.001 else f"{value:.3f}"
    return "" if value is None or value is pd.NA else str(escape(value))


def _estimates(long: pd.DataFrame, keys: dict[str, str], metrics: tuple[str, ...]) -> pd.DataFrame:
    """A table with a row for each key and metric, as one with a column for each metric."""
    rows: dict[tuple[Any, ...], dict[str, Any]] = {}
    for row in long[long["metric"].isin(metrics)].to_dict("records"):
        named = {heading: row[key] for key, heading in keys.items()}
        estimate = Estimate(row["value"], row["low"], row["high"])
        rows.setdefault(tuple(named.values()), named)[METRIC_NAMES[row["metric"]]] = estimate
    return pd.DataFrame(rows.values())


def score_tables(result: Scored) -> Iterator[Table]:
    rows = [(METRIC_NAMES[name], one, meaning(name, result.positive)) for name, one in result.metrics.items()]
    frame = pd.DataFrame(rows, columns=["Metric", "Estimate (95% interval)", "Meaning"])
    yield _table("metrics", "All metrics", "", frame)
    if result.positive is None:
        frame = _estimates(
            result.per_class, {"class": "Class", "n": "Samples"}, ("auc", "sensitivity", "specificity", "ppv")
        )
        yield _table("classes", "Each class against the rest", "With 95% intervals.", frame)


def cross_table(run: Run) -> Table | None:
    audit = run.batch_audit
    if audit is None:
        return None
    counts = audit.cross_table
    frame = counts.head(_MOST_CROSSED).rename_axis(index="Batch").reset_index(allow_duplicates=True)
    guide = (
        f"Cramér's V is {audit.association:.2f}, where 0 is an even spread "
        "and 1 means that batch gives the label away."
    )
    return _table("cross", "Samples of each class in each batch", guide, frame, total=len(counts))


def audit_tables(run: Run) -> Iterator[Table]:
    if baselines := getattr(run, "baselines", ()):
        rows = [(one.name, one.metrics["mcc"], one.gain["mcc"], one.gain["auc"]) for one in baselines]
        frame = pd.DataFrame(rows, columns=["Baseline", "Its MCC", "Gain in MCC", "Gain in AUC"])
        guide = (
            "The classifier is clearly better than a baseline only where the gain's interval stays above 0."
        )
        yield _table("baselines", "Gain over the baselines", guide, frame)
    scored_apart = run.validation if isinstance(run, ValidateRun) else run.batch_audit
    if scored_apart is not None and scored_apart.by_batch is not None:
        frame = _estimates(
            scored_apart.by_batch, {"batch": "Batch", "n": "Samples"}, ("mcc", "accuracy", "auc")
        )
        guide = "MCC and AUC are undefined in a batch of one class."
        yield _table(
            "batches",
            "Scores by batch" if isinstance(run, ValidateRun) else "Each batch, held out in turn",
            guide,
            frame,
        )
    if isinstance(run, ValidateRun) and len(unseen := run.validation.unseen_classes):
        frame = unseen.rename(columns={"label": "Class", "predicted": "Called", "n": "Samples"})
        yield _table("unseen", "Classes that the model never saw", "These samples are in no metric.", frame)


def gene_table(run: TrainRun | ValidateRun) -> Table:
    frame = run.model.signature.head(_MOST_GENES).copy()
    guide = "Importance is a gene's share of the model's weight"
    if len(run.model.classes) == 2:
        guide += f"; \u201cup\u201d is higher in {run.model.classes[run.model.positive]}"
    frame["importance"] *= 100
    if isinstance(run, ValidateRun):
        frame["shift (SDs)"] = frame["feature"].map(run.validation.shift.set_index("feature")["shift"])
    else:
        if run.evaluation is not None:
            frame["selection frequency"] = (
                frame["feature"].map(run.evaluation.selection_frequency).fillna(0.0)
            )
        if run.substitutes is not None and len(run.substitutes):
            frame["substitutes (correlation)"] = frame["feature"].map(_substitutes(run.substitutes))
    frame = frame.rename(columns={"importance": "importance (%)"})
    frame.columns = [name[0].upper() + name[1:] for name in frame.columns]
    frame.insert(0, "Rank", np.arange(1, len(frame) + 1))
    file = "signature.tsv" if isinstance(run, TrainRun) else "shift.tsv"
    return _table("genes", "Genes of the signature", f"{guide}.", frame, file, len(run.model.columns))


def _substitutes(table: pd.DataFrame) -> dict[str, str]:
    texts: dict[str, list[str]] = {}
    for row in table.to_dict("records"):
        name = row.get("substitute_symbol") or row["substitute"]
        texts.setdefault(row["feature"], []).append(f"{name} ({row['correlation']:.2f})")
    return {feature: ", ".join(names) for feature, names in texts.items()}


def sample_table(run: Run) -> Table | None:
    result = main_result(run)
    if result is None:
        return None
    calls = result.predictions
    frame = pd.DataFrame({"Sample": calls["sample"], "True class": calls["label"]})
    for heading, column in (("Subject", run.groups), ("Batch", run.batches)):
        if column is not None:
            frame[heading] = calls["sample"].map(column.rename(index=str))
    guide = "The samples given the least probability of their true class come first."
    if isinstance(run, CompareRun):
        scores = {name: _own_probability(one.predictions) for name, one in run.comparison.evaluations.items()}
        guide = (
            "Each method's probability of the true class. Check the labels of samples that all methods miss."
        )
        frame, order = (
            pd.concat([frame, pd.DataFrame(scores, calls.index)], axis=1),
            np.mean(list(scores.values()), axis=0),
        )
    else:
        order = _own_probability(calls)
        frame["Called"], frame["P(true class)"] = calls["predicted"], order
        unscored, right = ~calls["sample"].isin(result.outcomes.samples), calls["label"] == calls["predicted"]
        frame["Result"] = np.select([unscored, right], ["not scored", "right"], "wrong")
        order = order + 2 * unscored.to_numpy()  # They go last.
        if calls["flag"].astype(bool).any():
            frame["Flag"] = calls["flag"]
    return _table("samples", "", guide, frame.iloc[np.argsort(order, kind="stable")], "predictions.tsv")


def _own_probability(calls: pd.DataFrame) -> np.ndarray:
    """NaN for a sample whose class the model does not know."""
    columns = calls.columns.get_indexer("p_" + calls["label"].astype(str))
    own = calls.to_numpy()[np.arange(len(calls)), columns]
    return np.where(columns >= 0, own, np.nan).astype(float)


def ensemble_table(run: TrainRun) -> Table | None:
    ensembles = getattr(run.classifier, "ensembles_", None)
    if ensembles is None or ensembles.empty:
        return None
    scores = {"accuracy": "Accuracy", "mcc": "MCC", "rho": "Rho"}
    frame = ensembles[["ensemble", "members", *scores]].rename(
        columns=scores | {"ensemble": "Row", "members": "Members"}
    )
    frame.insert(1, "Kind", "selection score")
    for key, name in scores.items():
        frame[f"Final's gain in {name.lower() if key != 'mcc' else name}"] = [
            "" if pd.isna(gain) else f"{gain:+.1f}%" for gain in ensembles[f"gain_{key}"]
        ]
    if run.evaluation is not None:
        accuracy, mcc = (run.evaluation.metrics[name].value for name in ("accuracy", "mcc"))
        frame = frame.astype({"Members": object})
        frame.loc[len(frame)] = [
            "the whole search",
            "nested estimate",
            "",
            accuracy,
            mcc,
            max(mcc, 0) * accuracy,
            "",
            "",
            "",
        ]
    return _table("ensembles", "Selection scores of members and ensembles", "", frame)


def member_table(run: TrainRun) -> Table | None:
    members = getattr(run.classifier, "members_", None)
    if members is None or members.empty:
        return None
    frame = members.sort_values("rho", ascending=False, kind="stable")
    fate = np.select([frame["kept"], frame["survived"]], ["kept", "survived"], "dropped")
    frame = frame.drop(columns=["survived", "kept"]).round({"seconds": 3})
    frame.insert(1, "fate", fate)
    frame["setting"] = frame.pop("setting")  # The widest column goes last.
    frame.columns = [METRIC_NAMES.get(name, name.capitalize()) for name in frame.columns]
    return _table("members", "Every member", "All scores here are selection scores.", frame, "members.tsv")


def method_table(run: CompareRun) -> Table:
    rows = [
        {
            "Method": name,
            **{METRIC_NAMES[metric]: one.metrics[metric] for metric in ("mcc", "accuracy", "auc")},
            "Genes": round(one.folds["n_genes"].mean()),
            "Training (s)": one.folds["train_seconds"].mean(),
            "Testing (s)": one.folds["test_seconds"].mean(),
        }
        for name, one in run.comparison.evaluations.items()
    ]
    rows.sort(key=lambda row: -row["MCC"].value)
    return _table(
        "methods", "", "Scores with 95% intervals; genes and times are means a fold.", pd.DataFrame(rows)
    )


def fold_table(run: CompareRun) -> Table:
    names = METRIC_NAMES | {"n_train": "Trained on", "n_test": "Tested on"}
    names |= {"train_seconds": "Training (s)", "test_seconds": "Testing (s)"}
    frame = run.comparison.folds.rename(columns=lambda name: names.get(name, name.capitalize()))
    return _table("folds", "Every fold", "", frame, "fold_metrics.tsv")
