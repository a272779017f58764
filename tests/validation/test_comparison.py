import json

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from markerfit import InputError, compare, evaluate
from markerfit.validation.baselines import clinical_baseline, random_gene_baseline
from tests.support.classifiers import Centroids
from tests.support.data import simulate

X, Y = simulate(n=60, p=600, effect=2)


@pytest.fixture(scope="module")
def evaluation():
    return evaluate(Centroids(), X, Y, repeats=2)


def test_methods_share_folds_and_differ_by_their_paired_scores(evaluation):
    result = compare(
        {"guess": DummyClassifier(), "ten": Centroids(), "twelve": Centroids(12)}, X, Y, repeats=2
    )
    assert result.evaluations["ten"].metrics == evaluation.metrics
    assert np.array_equal(result.evaluations["guess"].assignments, evaluation.assignments)
    differences = result.differences.set_index(["first", "second", "metric"])
    gain = differences.loc["ten", "guess", "mcc"]
    assert gain["low"] > 0.5
    assert gain["value"] == pytest.approx(evaluation.metrics["mcc"].value)
    assert "cannot tell it from 't" in result.notes[-1].text
    assert result.folds.groupby("method").size().tolist() == [20, 20, 20]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["best"] in ("ten", "twelve")
    assert "guess" in repr(result)


def test_one_method_is_not_a_comparison():
    with pytest.raises(InputError, match="two or more"):
        compare({"only": Centroids()}, X, Y)


def test_random_genes_lose_where_few_genes_differ(evaluation):
    baseline = random_gene_baseline(evaluation, X, n_jobs=1)
    assert baseline.name == "10 random genes"
    assert baseline.gain["mcc"].low > 0
    rival = baseline.metrics["mcc"].value
    assert baseline.gain["mcc"].value == pytest.approx(evaluation.metrics["mcc"].value - rival)
    assert not baseline.notes


def test_random_genes_are_normalised_and_keep_up_where_most_genes_differ():
    x, y = simulate(n=40, p=400, effect=3, informative=200)
    brightness = np.random.default_rng(0).uniform(1, 1000, (40, 1))
    baseline = random_gene_baseline(evaluate(Centroids(), x, y, repeats=1), 2**x * brightness)
    assert baseline.metrics["mcc"].value > 0.9
    assert "need not be special" in baseline.notes[0].text


def test_clinical_columns_are_matched_by_id_and_scored_alone(evaluation):
    age = np.random.default_rng(0).normal(60, 9, 60)
    clinical = pd.DataFrame({"age": age, "stage": Y.map({"class0": "I", "class1": "III"})})[::-1]
    telling, useless = clinical_baseline(evaluation, clinical), clinical_baseline(evaluation, clinical["age"])
    assert telling.metrics["mcc"].value == 1
    assert telling.notes[0].severity == "caution"
    assert useless.metrics["mcc"].low < 0 < useless.gain["mcc"].low
    with pytest.raises(InputError, match="same samples"):
        clinical_baseline(evaluation, clinical[1:])
