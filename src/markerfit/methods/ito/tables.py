"""How a search went, as tables. Every figure in them is a selection score, and so optimistic."""

import pandas as pd

from markerfit.methods.ito.combining import in_order
from markerfit.methods.ito.engine import Search
from markerfit.methods.ito.members import Candidate
from markerfit.methods.ito.plan import FOLDS
from markerfit.methods.ito.rankings import WHOLE
from markerfit.methods.ito.scores import Score

_MEASURES = ("accuracy", "mcc", "rho")
_ROWS = {"quick": "quick ensemble", "tuned": "tuned ensemble", "union": "union", "extended": "extended"}


def _measures(score: Score) -> dict[str, float]:
    return {name: getattr(score, name) for name in _MEASURES}


def member_table(search: Search) -> pd.DataFrame:
    """One row for each member tried."""
    rankings = search.trials.rankings
    passed, kept = set(search.passed), set(search.teams["final"].members)

    def row(member: Candidate) -> dict[str, object]:
        vector, genes = member.vector, member.vector.genes
        named = isinstance(genes.selector, str)
        return {
            "phase": member.phase,
            "scaler": vector.scaler,
            "selector": genes.selector if named else type(genes.selector).__name__,
            "size": genes.size if named else len(rankings.splits(WHOLE, genes)[0].columns),
            "validation": f"{rankings.n_splits(FOLDS)}-fold" if vector.scheme == FOLDS else vector.scheme,
            "learner": member.learner.name,
            "setting": ", ".join(f"{key}={value}" for key, value in member.setting.items()),
            **_measures(member.score),
            "brier": member.score.brier,
            "seconds": member.seconds,
            "survived": member in passed,
            "kept": member in kept,
        }

    return pd.DataFrame(map(row, search.candidates))


def ensemble_table(search: Search) -> pd.DataFrame:
    """The paper's Tables 5 and 6: each ensemble's scores, and the final one's gain in percent of its own."""
    entries = {}
    for phase in ("quick", "tuned"):
        if members := [member for member in search.candidates if member.phase == phase]:
            entries[f"best {phase} member"] = 1, in_order(members, search.plan)[0].score
    for name, label in (*_ROWS.items(), ("final", "final")):
        if team := search.teams.get(name):
            entries[label] = len(team.members), team.score
    final = _measures(search.teams["final"].score)

    def gains(score: Score) -> dict[str, float]:
        return {
            f"gain_{name}": 100 * (1 - value / final[name]) if final[name] > 0 else float("nan")
            for name, value in _measures(score).items()
        }

    return pd.DataFrame(
        {"ensemble": label, "members": size, **_measures(score), **gains(score)}
        for label, (size, score) in entries.items()
    )


def growth_table(search: Search) -> pd.DataFrame:
    """Each ensemble's scores as members were added to it."""
    rows = {member: row for row, member in enumerate(search.candidates)}
    return pd.DataFrame(
        {"ensemble": name, "step": step, "member": rows[member], **_measures(score), "kept": stayed}
        for name in ("quick", "tuned", "final")
        if name in search.teams
        for step, (member, score, stayed) in enumerate(search.teams[name].growth, 1)
    )
