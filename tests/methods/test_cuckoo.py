import numpy as np
import pytest
from scipy import stats

from markerfit import CuckooNestClassifier, InputError
from tests.support.data import simulate


def notes(model):
    return " ".join(note.text for note in model.notes_)


@pytest.mark.parametrize(
    ("test", "oracle"),
    [
        ("welch", lambda a, b: stats.ttest_ind(a, b, equal_var=False)),
        ("wilcoxon", lambda a, b: stats.ranksums(a, b)),
    ],
)
@pytest.mark.parametrize("p_threshold", [0.01, 0.1])
def test_the_filter_keeps_the_prior_genes_that_scipy_passes(test, oracle, p_threshold):
    X, y = simulate(p=300)
    prior = X.columns[5:150]
    model = CuckooNestClassifier(test, p_threshold, genes=prior, normalize="none").fit(X, y)
    p_values = oracle(X.loc[y == "class0", prior], X.loc[y == "class1", prior]).pvalue
    assert set(model.signature_["feature"]) == set(prior[p_values < p_threshold])


def test_the_entropy_test_finds_genes_that_differ_only_in_spread():
    X, y = simulate(p=100, effect=0)
    X.loc[y == "class0", X.columns[:6]] += 2 * np.random.default_rng(1).normal(size=(30, 6))
    model = CuckooNestClassifier("entropy", 1e-6, normalize="none").fit(X, y)
    assert set(model.signature_["feature"]) == set(X.columns[:6])


def test_when_thousands_pass_the_best_are_kept():
    X, y = simulate(p=5000, informative=2000)
    model = CuckooNestClassifier().fit(X, y)
    assert len(model.signature_) == 100
    assert "the best 100 were kept" in notes(model)
    assert model.score(*simulate(p=5000, informative=2000, seed=1)) > 0.95


def test_when_none_pass_the_best_ten_are_used_with_a_caution():
    model = CuckooNestClassifier(p_threshold=1e-30).fit(*simulate())
    assert len(model.signature_) == 10
    assert any(note.severity == "caution" and "0 of 600 genes passed" in note.text for note in model.notes_)


def test_a_sample_that_both_classes_have_laid_is_ambiguous_but_can_be_forced():
    X = np.array([[0, 0], [0, 1], [1, 1], [0, 1]] * 5, float)
    y = np.array(["a", "a", "b", "b"] * 5)
    model = CuckooNestClassifier(levels=2, p_threshold=1, normalize="none").fit(X, y)
    calls = model.call(X[:3])
    assert calls.predicted.tolist() == [0, -1, 1]
    assert ["ambiguous" in flag for flag in calls.flags] == [False, True, False]
    assert model.predict(X[:3])[1] in ("a", "b")
    assert calls.probabilities[1] == pytest.approx([0.5, 0.5], abs=1e-3)


def test_tuning_finds_the_levels_that_the_classes_need():
    X = np.random.default_rng(0).uniform(size=(200, 1)) * np.ones(2)
    y = (X[:, 0] > np.quantile(X[:, 0], 0.75)).astype(int)
    model = CuckooNestClassifier(levels=(2, 3, 4), normalize="none").fit(X, y)
    assert model.best_params_["levels"] == 4


@pytest.mark.parametrize(
    "setting",
    [
        {"test": "z"},
        {"p_threshold": 5},
        {"levels": 1},
        {"levels": (2, 2.5)},
        {"nest_size": 40},
        {"hierarchy": "flat"},
        {"margin": ()},
        {"max_kept": None},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        CuckooNestClassifier(**setting).fit(*simulate(p=20))
