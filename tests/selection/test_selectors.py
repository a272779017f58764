import doctest
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

from markerfit import MutualInfoSelector, UnivariateSelector
from markerfit.errors import InputError
from markerfit.selection import selectors
from tests.selection import oracle
from tests.support.data import simulate

BOTH = [MutualInfoSelector(k=2), UnivariateSelector(k=2)]


@parametrize_with_checks(BOTH)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("selector", BOTH)
def test_column_names_are_checked(selector):
    check_dataframe_column_names_consistency(type(selector).__name__, selector)


def test_the_example_in_the_docstring():
    assert doctest.testmod(selectors) == (0, 2)


def test_a_dataframe_with_text_labels():
    X, y = simulate(30, 40, classes=3)
    selector = MutualInfoSelector("mrmr", k=5, bins=4).set_output(transform="pandas").fit(X, y)
    picked, scores = oracle.select(X, y, "mrmr", 5, 4)
    assert selector.selected_.tolist() == picked
    assert_allclose(selector.scores_, scores, atol=1e-8)
    assert selector.transform(X).equals(X.iloc[:, sorted(picked)])


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, "Int64"])
def test_codes_of_any_type(dtype):
    X, y = simulate(30, 12)
    codes = X.median() < X
    selector = MutualInfoSelector("cmim", k=4, bins=None).fit(codes.astype(dtype), y)
    assert selector.selected_.tolist() == oracle.select(codes, y, "cmim", 4, None)[0]


def test_anova_equals_select_k_best():
    X, y = simulate(classes=3)
    ours, theirs = UnivariateSelector("anova", k=20).fit(X, y), SelectKBest(k=20).fit(X, y)
    assert_allclose(ours.scores_, theirs.scores_, rtol=1e-6)
    assert_array_equal(ours.selected_, np.argsort(-theirs.scores_)[:20])
    assert_array_equal(ours.transform(X), theirs.transform(X))


def test_the_p_threshold_and_k_both_apply():
    X, y = simulate()
    test = stats.ttest_ind(X[y == "class0"], X[y == "class1"], equal_var=False)
    passing = [column for column in np.argsort(-abs(test.statistic)) if test.pvalue[column] < 0.01]
    for k in (None, 3, 500):
        assert UnivariateSelector("welch", k, p_threshold=0.01).fit(X, y).selected_.tolist() == passing[:k]


@pytest.mark.parametrize("selector", BOTH)
def test_in_a_grid_search(selector):
    pipeline = make_pipeline(selector, LogisticRegression())
    size = f"{pipeline.steps[0][0]}__k"
    search = GridSearchCV(pipeline, {size: [1, 15]}, cv=3).fit(*simulate())
    assert search.best_params_ == {size: 15}
    assert search.score(*simulate(seed=1)) > 0.9


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")  # Other libraries leave threads running.
@pytest.mark.parametrize(
    "start", ["threads", *sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})]
)
def test_on_other_threads_and_processes(start):
    X, y = simulate(p=20_000)
    expected = MutualInfoSelector(n_jobs=2).fit(X, y).selected_
    threads = start == "threads"
    with (
        ThreadPoolExecutor(2)
        if threads
        else ProcessPoolExecutor(1, multiprocessing.get_context(start)) as pool
    ):
        for fitted in [pool.submit(MutualInfoSelector(n_jobs=2).fit, X.to_numpy(), y) for _ in range(2)]:
            assert_array_equal(fitted.result(timeout=120).selected_, expected)


@pytest.mark.parametrize(
    ("selector", "spoil", "message"),
    [
        (MutualInfoSelector(), lambda X, y: (X.assign(sex="f"), y), "text in column 'sex'"),
        (MutualInfoSelector(), lambda X, y: (X, ["a"] * 20), "one class"),
        (MutualInfoSelector(), lambda X, y: (X, y.index), "several samples in each"),
        (MutualInfoSelector(), lambda X, y: (X, [None, *y.iloc[1:]]), "number '1'"),
        (MutualInfoSelector(), lambda X, y: (np.broadcast_to(0.0, (20, 10**8)), y), "the limit is"),
        (MutualInfoSelector(), lambda X, y: (X, y.iloc[::-1]), "in another order"),
        (UnivariateSelector(p_threshold=5), lambda X, y: (X, y), "p_threshold cannot be 5"),
        (UnivariateSelector(k=-1), lambda X, y: (X, y), "k cannot be -1"),
    ],
)
def test_bad_input_is_refused(selector, spoil, message):
    with pytest.raises(InputError, match=message):
        selector.fit(*spoil(*simulate(20, 30)))
