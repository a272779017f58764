import numpy as np
import pytest

from markerfit import InputError
from markerfit.validation import genes
from tests.support.data import simulate


def test_stability_is_one_less_the_variance_over_that_of_chance():
    chosen = np.random.default_rng(0).random((12, 50)) < np.linspace(0, 0.6, 50)
    share = chosen.sum(axis=1).mean() / 50
    expected = 1 - chosen.var(axis=0, ddof=1).mean() / (share * (1 - share))
    assert genes.stability(chosen.mean(axis=0), 12) == pytest.approx(expected)
    assert genes.stability(np.array([1.0, 0, 0]), 12) == 1


def test_a_substitute_follows_the_gene_within_the_classes(monkeypatch):
    monkeypatch.setattr(genes, "_VALUES_AT_ONCE", 80 * 16)
    x, y = simulate(n=80, p=100, effect=6)
    noise = np.random.default_rng(1).normal(size=(2, 80))
    x["g50"], x["g90"], x["g91"] = x["g0"] + 0.1 * noise[0], 20 - x["g0"] + 0.3 * noise[1], 5.0
    assert x["g0"].corr(x["g1"]) > 0.8  # Only through the label.
    found = genes.substitutes(x, y, ["g0", "g91"])
    assert found[["feature", "substitute"]].to_numpy().tolist() == [["g0", "g50"], ["g0", "g90"]]
    within = (x - x.groupby(y).transform("mean")).corr()["g0"]
    assert found["correlation"].tolist() == pytest.approx(within[["g50", "g90"]].tolist(), abs=1e-4)


def test_an_unknown_gene_is_named():
    with pytest.raises(InputError, match="'TP53'"):
        genes.substitutes(*simulate(p=20), ["TP53"])
