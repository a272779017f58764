"""The figures' numbers, against scikit-learn, scipy and counting."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import beta, binomtest, norm, zscore
from sklearn.calibration import calibration_curve
from sklearn.decomposition import PCA
from sklearn.metrics import precision_recall_curve, roc_auc_score, roc_curve

from markerfit.report import curves, glimpse
from markerfit.report.charts import cohort, discrimination
from markerfit.report.charts.chart import ems, short_labels, shortened
from tests.support.data import simulate
from tests.support.reports import outcomes, validation


@given(st.integers(4, 60), st.integers(1, 3), st.sampled_from([1, 12]), st.integers(0, 99))
def test_curves_match_scikit_learn_on_pooled_repeats(n, repeats, decimals, seed):
    made = outcomes(n, repeats=repeats, seed=seed, decimals=decimals)
    truth, scores = np.tile(made.truth, repeats), made.probabilities[:, :, 1].ravel()
    false, true, _ = roc_curve(truth, scores, drop_intermediate=False)
    roc = curves.class_curves(made, curves.sensitivity_on_grid)[0]
    np.testing.assert_allclose(roc, np.interp(curves.GRID, false, true), atol=1e-9)

    precision, recall = (values[-2::-1] for values in precision_recall_curve(truth, scores)[:2])
    expected = [precision[np.argmax((recall >= level - 1e-9) & (recall > 0))] for level in curves.GRID]
    np.testing.assert_allclose(curves.class_curves(made, curves.precision_on_grid)[0], expected)


def test_each_class_of_a_large_cohort_has_its_own_area():
    made = outcomes(3000, classes=3, signal=1)
    table = discrimination.roc(validation(made)).table
    areas = table.groupby("curve")["sensitivity"].agg(lambda heights: np.trapezoid(heights, curves.GRID))
    expected = [roc_auc_score(made.truth == code, made.probabilities[0, :, code]) for code in range(3)]
    np.testing.assert_allclose(areas, [*expected, np.mean(expected)], atol=0.002)


def test_the_band_resamples_subjects_not_samples():
    def width(made):
        band = curves.mean_band(made, curves.sensitivity_on_grid, 1.0)
        return np.mean(band["high"] - band["low"])

    once = outcomes(60, signal=1)
    copies = once.take(np.tile(np.arange(60), 9))
    assert width(copies) == pytest.approx(width(once), rel=0.02)
    assert width(replace(copies, subjects=np.arange(540))) < width(once) / 2


def test_a_perfect_curve_has_the_band_of_a_perfect_proportion():
    band = curves.mean_band(outcomes(40, signal=20, repeats=3), curves.sensitivity_on_grid, 1.0)
    jeffreys = beta.ppf(0.025, 20, 0.5)
    assert (band["low"][50], band["high"][50]) == pytest.approx((jeffreys, 1), abs=0.04)


def test_the_band_covers_the_true_curve():
    true_sensitivity = norm.sf(norm.isf(0.2) - np.sqrt(2))
    bands = [
        curves.mean_band(outcomes(50, signal=1, seed=seed), curves.sensitivity_on_grid, 1.0)
        for seed in range(40)
    ]
    assert sum(band["low"][40] <= true_sensitivity <= band["high"][40] for band in bands) >= 36


def test_calibration_matches_scikit_learn_and_wilson():
    made = outcomes(120, signal=1)
    table = curves.calibration_table(made)
    observed, stated = calibration_curve(
        made.truth, made.probabilities[0, :, 1], n_bins=5, strategy="uniform"
    )
    np.testing.assert_allclose(table[["observed", "probability"]].T, [observed, stated])
    for row in table.itertuples():
        interval = binomtest(round(row.observed * row.samples), int(row.samples)).proportion_ci(
            method="wilson"
        )
        assert (row.low, row.high) == pytest.approx(tuple(interval), abs=1e-4)


def test_net_benefit_by_counting():
    made = outcomes(50, signal=1)
    for row in curves.net_benefit_table(made, None).iloc[::7].itertuples():
        acted, odds = made.probabilities[0, :, 1] >= row.threshold, row.threshold / (1 - row.threshold)
        assert row.model == pytest.approx(
            (made.truth[acted].sum() - (1 - made.truth[acted]).sum() * odds) / 50
        )
        assert row.everyone == pytest.approx(0.5 - 0.5 * odds)


def test_a_stated_prevalence_is_like_a_cohort_with_that_mix():
    made = outcomes(50, signal=1)
    diluted = made.take(np.r_[np.arange(50), np.repeat(np.flatnonzero(made.truth == 0), 3)])
    pd.testing.assert_frame_equal(
        curves.net_benefit_table(made, 0.2), curves.net_benefit_table(diluted, None)
    )


@pytest.mark.parametrize("shape", [(30, 100), (100, 30)])
def test_principal_components_match_scikit_learn(shape):
    values = simulate(*shape, effect=3)[0].to_numpy()
    scores, shares, n_genes = glimpse.principal_components(values, np.arange(len(values)))
    oracle = PCA(2, svd_solver="full").fit(values)
    np.testing.assert_allclose(np.abs(scores), np.abs(oracle.transform(values)), atol=2e-3)
    np.testing.assert_allclose(shares, oracle.explained_variance_ratio_, rtol=1e-4)
    assert n_genes == shape[1]


def test_the_heat_map_finds_its_genes_in_any_order_or_case(plain_run):
    X, y, model = plain_run.expression, plain_run.labels, plain_run.model
    shuffled = X.iloc[::-1, ::-1].rename(columns=str.upper)
    table = cohort.heat_map(model, shuffled, y, count=5).table.set_index("sample").loc[X.index]
    assert table["label"].tolist() == y.tolist()
    genes = model.signature["feature"].head(5)
    normalised = pd.DataFrame(model.signature_values(X), columns=model.genes.take(model.columns).labels())
    np.testing.assert_allclose(table[genes], zscore(normalised[genes].to_numpy()), atol=1e-3)


def test_a_sample_of_rows_keeps_a_rare_group():
    codes = np.r_[np.zeros(4999, int), 1, np.zeros(5000, int)]
    rows = glimpse.rows_by_group(codes, 100)
    assert np.bincount(codes[rows]).tolist() == [100, 1]


@given(st.text(max_size=200))
def test_any_name_fits_its_room_on_one_line(name):
    short = shortened(name, 9)
    assert short.isprintable()
    assert ems(short) <= 9
    assert short == name or not name.isprintable() or ems(name) > 9


def test_long_names_that_begin_alike_stay_distinct():
    assert (
        len(set(short_labels(f"a very long name of a kind of tumour, grade {grade}" for grade in "123"))) == 3
    )
