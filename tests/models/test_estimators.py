"""What all the estimators share: scikit-learn's contract, tables and documents."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)
from support import customers, wavy

import gramless as gl
from gramless import kernels as k

REGRESSORS = [gl.GaussianProcess(), gl.KernelRidge()]


ESTIMATORS = [
    *REGRESSORS,
    gl.BasisRegression(),
    gl.PCA(),
    gl.KernelPCA(),
    gl.GaussianProcessClassifier(),
]


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_scikit_learns_check_of_column_names(estimator):
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("model", [*REGRESSORS, gl.GaussianProcessClassifier()], ids=repr)
def test_a_prediction_far_outside_the_fitted_rows_gets_a_warning(model):
    x = np.random.default_rng(0).uniform(0, 10, 12)
    model = clone(model).fit({"size": x}, x > 5)
    model.predict({"size": [-2, 12]})
    with pytest.warns(UserWarning, match="2 row.* far outside what the model has seen, in 'size'"):
        model.predict({"size": [-30, 5, 30]})


def test_a_grid_search_reaches_into_a_composed_kernel_in_a_pipeline():
    x, y = wavy(150, 2)
    ridge = gl.KernelRidge(2 * k.Gaussian(1.0) + k.Linear(), 0.01)
    pipeline, name = make_pipeline(gl.PCA(), ridge), "kernelridge__kernel__left__kernel__bandwidth"
    assert pipeline.get_params()[name] == 1.0
    search = GridSearchCV(pipeline, {name: [0.01, 1.5, 100.0]}, cv=3).fit(x, y)
    assert search.best_estimator_[-1].kernel == 2 * k.Gaussian(1.5) + k.Linear()
    assert ridge.kernel.left.kernel.bandwidth == 1.0
    with pytest.raises(gl.InputError, match="It has left, right, left__kernel"):
        ridge.set_params(kernel__bandwidth=1)
    with pytest.raises(gl.InputError, match="weight must be"):
        ridge.set_params(kernel__left__weight=-1)


def orders(rows, seed):
    rng = np.random.default_rng(seed)
    table = customers(rng, rows).assign(
        order_id=rng.permutation(rows),
        shop=[f"shop {n}" for n in rng.integers(40, size=rows)],
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=rows), "D"),
        review=[
            f"it came {w} on day {rng.integers(999)}" for w in rng.choice(["broken", "fine"], rows)
        ],
    )
    effects = [
        table.age / 10,
        2.0 * (table.plan == "plus"),
        3.0 * table.spend.isna(),
        table.shop.str[5:].astype(int) % 2,
        (table.day - table.day.min()).dt.days / 300,
        2.0 * table.review.str.contains("broken"),
    ]
    return table, sum(effects).to_numpy()


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_every_kind_of_column_is_used(model):
    (table, y), (new, truth) = orders(500, 0), orders(200, 1)
    model = clone(model).fit(table, y)
    assert model.score(new, truth) > 0.97
    assert "'order_id'" in model.notices_[0]
    others = new.drop(columns="order_id").assign(extra=1).iloc[:, ::-1]
    for same in others, pl.from_pandas(others), others.to_dict("records"), new.to_numpy():
        np.testing.assert_allclose(model.predict(same), model.predict(new))
    np.testing.assert_allclose(model.predict(new[:1]), model.predict(new)[:1])


def test_relevance_follows_the_tables_columns():
    table, _ = orders(200, 0)
    model = gl.GaussianProcess().fit(table, table.review.str.contains("broken") + table.age / 23)
    shares = dict(zip(model.feature_names_in_, model.relevance_, strict=True))
    assert min(shares["review"], shares["age"]) > 0.35
    assert shares["order_id"] == 0


def test_a_kernel_chooses_a_tables_columns_by_name_or_position():
    table, y = orders(80, 0)
    kernel = k.Gaussian(9.0).on("age") * k.Delta().on(3) + k.WordNgrams().on("review")
    expected = kernel(plain := table.assign(spend=0, day=0))
    expected = expected @ np.linalg.solve(kernel(plain) + np.eye(80), y)
    found = gl.KernelRidge(kernel, 1.0, fit_intercept=False).fit(table, y).predict(table)
    np.testing.assert_allclose(found, expected)
    with pytest.raises(gl.InputError, match="Did you mean 'age'"):
        gl.KernelRidge(k.Gaussian().on("agee")).fit(table, y)


@pytest.mark.parametrize(
    "kernel", [None, k.WordNgrams(), k.Gaussian().after(k.WordNgrams().features)], ids=str
)
def test_documents(kernel):
    table, _ = orders(120, 0)
    texts, broken = list(table.review), table.review.str.contains("broken")
    for model in gl.KernelRidge(kernel), gl.GaussianProcess(kernel):
        assert list(model.fit(texts, broken).predict(["it came broken", "it came fine"]) > 0.5) == [
            1,
            0,
        ]
    first = gl.KernelPCA(kernel).fit_transform(texts)[:, 0]
    assert abs(np.corrcoef(first, broken)[0, 1]) > 0.95


def test_years_are_not_taken_for_a_key():
    years = np.arange(1950, 2020)
    model = gl.KernelRidge().fit({"year": years}, np.sin(years / 9))
    assert model.predict({"year": [1984.5]}) == pytest.approx(np.sin(1984.5 / 9), abs=1e-3)


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_sparse_rows_are_as_dense_ones(model):
    x, y = wavy(100, 4)
    x[np.abs(x) < 0.7] = 0
    found, expected = (
        clone(model).set_params(normalize=False).fit(rows, y).predict(rows)
        for rows in (sparse.csr_array(x), x)
    )
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_what_the_model_has_not_seen_gets_a_warning_and_what_it_cannot_use_an_error():
    table, y = orders(100, 0)
    model = gl.KernelRidge().fit(table, y)
    with pytest.warns(UserWarning, match="'plan' of X has categories new to the model: 'gold'"):
        model.predict(table.assign(plan="gold"))
    with pytest.warns(UserWarning, match="'age' of X has no usable value in 100 row"):
        assert np.isfinite(model.predict(table.assign(age=None))).all()
    with pytest.raises(gl.InputError, match=r"lacks column.*'age'"):
        model.predict(table.drop(columns="age"))
    with pytest.raises(gl.InputError, match="'age' of X has inf in row 1"):
        model.predict(table.assign(age=np.inf))
