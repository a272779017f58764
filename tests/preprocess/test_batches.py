from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from markerfit.errors import InputError
from markerfit.preprocess.batches import METHODS, PRIOR_SAMPLES, BatchCorrection

TABLE = np.loadtxt(Path(__file__).parent / "data" / "combat.tsv", dtype=np.float32)
BATCHES, X, FROM_R = TABLE[:, 0].astype(int), TABLE[:, 1:26], TABLE[:, 26:]


def new_batch(n):
    return (X.mean(axis=0) + 3 + np.random.default_rng(0).normal(size=(n, 25))).astype(np.float32)


def test_combat_equals_sva():
    corrected = BatchCorrection.fit(X, BATCHES).apply(X, BATCHES)
    assert corrected.dtype == np.float32
    np.testing.assert_allclose(corrected, FROM_R, atol=1e-4)


def test_ratio_gives_every_batch_the_training_mean():
    expected = X - pd.DataFrame(X).groupby(BATCHES).transform("mean") + X.mean(axis=0)
    np.testing.assert_allclose(
        BatchCorrection.fit(X, BATCHES, "ratio").apply(X, BATCHES), expected, atol=1e-5
    )


@pytest.mark.parametrize("label", [1, 1.0, "1"])
def test_a_known_batch_is_frozen(label):
    correction = BatchCorrection.fit(X, BATCHES)
    np.testing.assert_array_equal(correction.apply(X[:1], [label]), correction.apply(X, BATCHES)[:1])


@pytest.mark.parametrize("method", METHODS)
def test_an_unseen_batch_is_estimated_from_each_samples_mates(method):
    correction, new = BatchCorrection.fit(X, BATCHES, method), new_batch(8)
    corrected = correction.apply(new, ["new"] * 8)
    for row in range(8):
        others = np.delete(new, row, axis=0)
        variance = (6 * others.var(axis=0, ddof=1) / correction.spread**2 + PRIOR_SAMPLES) / (
            6 + PRIOR_SAMPLES
        )
        scale = np.sqrt(variance) if method == "combat" else 1
        expected = X.mean(axis=0) + (new[row] - others.mean(axis=0)) / scale
        np.testing.assert_allclose(corrected[row], expected, atol=1e-4)


def test_small_and_unnamed_batches_are_left_alone_and_reported():
    correction, new = BatchCorrection.fit(X, BATCHES), new_batch(18)
    batches = [2] + ["large"] * 6 + ["small"] * 5 + [None, np.nan, pd.NA, "", None, None]
    assert list(correction.treatment(batches)) == ["known"] + ["estimated"] * 6 + ["uncorrected"] * 11
    assert list((correction.apply(new, batches) == new).all(axis=1)) == [False] * 7 + [True] * 11


def test_a_lone_training_sample_changes_nothing():
    x, batches = np.vstack([X, new_batch(1)]), [*BATCHES, "lone"]
    corrected = BatchCorrection.fit(x, batches).apply(x, batches)
    np.testing.assert_allclose(corrected, np.vstack([FROM_R, x[-1]]), atol=1e-4)


@given(st.lists(st.integers(0, 4), min_size=1, max_size=20), st.sampled_from(METHODS), st.integers(1, 25))
def test_any_layout_keeps_a_constant_gene_and_commutes_with_take(batches, method, genes):
    x = X[: len(batches), :genes].copy()
    x[:, 0] = 7.3
    x[np.equal(batches, 0)] = x[0]
    correction = BatchCorrection.fit(x, batches, method)
    x, batches = np.vstack([x, x[:1].repeat(6, axis=0)]), batches + ["new"] * 6
    corrected, columns = correction.apply(x, batches), np.arange(genes)[::-2]
    assert np.isfinite(corrected).all()
    np.testing.assert_allclose(corrected[:, 0], 7.3, rtol=1e-6)
    np.testing.assert_allclose(correction.take(columns).apply(x[:, columns], batches), corrected[:, columns])


def test_bad_settings_are_refused():
    with pytest.raises(InputError, match="'combat', 'ratio'"):
        BatchCorrection.fit(X, BATCHES, "limma")
    with pytest.raises(InputError, match="3 batch labels for 20 samples"):
        BatchCorrection.fit(X, [1, 2, 3])
    with pytest.raises(ValueError, match="each batch and gene"):
        replace(BatchCorrection.fit(X, BATCHES), batches=("1",))
