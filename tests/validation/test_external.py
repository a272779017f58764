import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef, roc_auc_score

from markerfit import InputError, ITOClassifier, validate
from tests.support.data import simulate

X, Y = simulate(n=60, effect=1.2)
NEW, TRUTH = simulate(n=40, effect=1.2, seed=1)


@pytest.fixture(scope="module")
def model():
    return ITOClassifier(preset="ridge", n_jobs=1).fit(X, Y).model_


def test_metrics_overall_and_by_batch_equal_scikit_learns(model):
    batches = pd.Series(["early"] * 25 + ["late"] * 15, NEW.index)
    result = validate(model, NEW, TRUTH[::-1], batches=batches[::-1])
    called = model.predict(NEW)
    assert result.metrics["mcc"].value == pytest.approx(matthews_corrcoef(TRUTH, called))
    assert result.metrics["auc"].value == pytest.approx(roc_auc_score(TRUTH, model.predict_proba(NEW)[:, 1]))
    late = result.by_batch.set_index(["batch", "metric"]).loc["late", "mcc"]
    assert (late["n"], late["value"]) == pytest.approx((15, matthews_corrcoef(TRUTH[25:], called[25:])))
    assert not result.notes
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["coverage"]["found"] == 600


def test_class_names_match_regardless_of_case_and_spaces(model):
    retyped = TRUTH.map({"class0": " Class 0", "class1": "CLASS1"})
    assert validate(model, NEW, retyped).metrics == validate(model, NEW, TRUTH).metrics


def test_whole_numbers_match_in_any_type():
    fitted = ITOClassifier(preset="ridge", n_jobs=1).fit(X, (Y == "class1").astype(int))
    numbers = (TRUTH == "class1").astype(int)
    assert validate(fitted, NEW, numbers.astype(str)).n_samples == 40
    assert validate(fitted, NEW, numbers.mask(NEW.index == "s1_0")).n_samples == 39


def test_training_samples_and_their_subjects_are_left_out(model):
    disguised = (2 ** X[:3] * 7).set_axis(["a", "b", "c"])
    result = validate(model, pd.concat([2**NEW, disguised]), [*TRUTH, *Y[:3]], groups=[*range(40), 0, 41, 42])
    assert (result.seen, result.n_samples, len(result.predictions)) == (("a", "b", "c"), 39, 43)
    assert result.metrics["mcc"].value == validate(model, NEW[1:], TRUTH[1:]).metrics["mcc"].value
    assert "trained on them: 'a', 'b', 'c'" in result.notes[0].text
    assert "share a subject with a training sample: 's1_0'" in result.notes[1].text


def test_an_unseen_class_is_reported_and_not_scored(model):
    result = validate(model, NEW, TRUTH.mask(np.arange(40) < 6, "other"))
    assert result.n_samples == 34
    assert result.unseen_classes.groupby("label")["n"].sum().to_dict() == {"other": 6}
    assert result.predictions["label"][0] == "other"
    assert "never saw the class 'other'" in result.notes[0].text


def test_a_cohort_of_one_class_has_a_sensitivity_and_no_mcc(model):
    result = validate(model, NEW[TRUTH == "class1"], TRUTH[TRUTH == "class1"])
    assert result.to_dict()["metrics"]["mcc"]["value"] is None
    assert result.metrics["sensitivity"].value > 0.7
    assert "'class0', so it was not tested" in result.notes[0].text


def test_missing_and_shifted_genes_are_named(model):
    result = validate(model, NEW.drop(columns="g500").assign(g7=NEW["g7"] + 2), TRUTH)
    assert (result.coverage.found, result.coverage.absent) == (599, ("g500",))
    assert result.shift["feature"][0] == "g7"
    assert result.shift["shift"][0] > 2 > 1 > result.median_shift


def test_shuffled_genes_raise_an_alarm(model):
    result = validate(model, NEW.set_axis(np.random.default_rng(0).permutation(NEW.columns), axis=1), TRUTH)
    assert (result.n_unusual, result.notes[-1].severity) == (40, "alarm")
    assert min(result.median_shift, result.median_distance) > 1.5


def test_nothing_to_score_is_an_error(model):
    with pytest.raises(InputError, match="used to train"):
        validate(model, X, Y)
    with pytest.raises(InputError, match=r"None of the labels \('f', 'm'\)"):
        validate(model, NEW, ["m", "f"] * 20)
    with pytest.raises(InputError, match="not a locked model"):
        validate(ITOClassifier(), NEW, TRUTH)
