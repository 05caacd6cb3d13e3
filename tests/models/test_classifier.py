import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax
from sklearn import gaussian_process

import gramless as gl
from gramless.kernels import Gaussian


@pytest.mark.parametrize("solver", ["cholesky", "cg", "nystrom"])
def test_the_log_odds_are_the_mode_that_scikit_learn_finds(solver):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 2))
    y = rng.random(300) < expit(3 * np.sin(2 * x[:, 0]))
    kernel = 9.0 * gaussian_process.kernels.RBF(1.0)
    theirs = gaussian_process.GaussianProcessClassifier(kernel, optimizer=None).fit(x, y)
    ours = gl.GaussianProcessClassifier(9 * Gaussian(1.0), False, False, solver=solver).fit(x, y)
    assert ours.converged_
    found = logit(ours.predict_proba(x)[:, 1])
    np.testing.assert_allclose(found, logit(theirs.base_estimator_.pi_), atol=0.02)


@pytest.mark.parametrize(("count", "solver"), [(2, "auto"), (4, "auto"), (3, "nystrom")])
def test_probabilities_are_near_the_true_ones(count, solver):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 3))
    truth = softmax(2 * np.sin(x[:, :2] @ rng.normal(size=(2, count)) + np.arange(count)), axis=1)
    y = np.array(list("abcd"))[(rng.random((1500, 1)) > truth.cumsum(axis=1)).sum(axis=1)]
    model = gl.GaussianProcessClassifier(solver=solver).fit(x[:900], y[:900])
    assert np.abs(model.predict_proba(x[900:]) - truth[900:]).mean() < 0.06
    assert model.relevance_[2] < 0.05


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (["a"] * 202, "only the class 'a'"),
        (["a", "b"] * 100 + ["a", None], "no label in row 201"),
        (["a", "b"], "X has 202 rows"),
        ([*range(101)] * 2, "the limit is 100"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(gl.InputError, match=message):
        gl.GaussianProcessClassifier().fit(np.arange(202.0)[:, None], y)


def test_a_regression_on_noisy_labels_does_not_end_in_a_kernel_of_no_width():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 3))
    truth = softmax(2 * np.sin(x[:, :2] @ rng.normal(size=(2, 4)) + np.arange(4)), axis=1)
    y = np.eye(4)[(rng.random((1500, 1)) > truth.cumsum(axis=1)).sum(axis=1)]
    found = gl.GaussianProcess().fit(x[:900], y[:900]).predict(x[900:])
    assert np.abs(found - truth[900:]).mean() < 0.07


def test_the_exact_values_of_a_number_can_matter():
    """Every third price is a list price. A kernel that is smooth in the price can't tell those."""
    rng = np.random.default_rng(0)
    table = {"price": rng.integers(150, size=3000) * 1.0, "size": rng.normal(size=3000).round(1)}
    chances = 1 / (1 + np.exp(-table["size"] - np.where(table["price"] % 3, -1.5, 1.5)))
    y, rows = rng.random(3000) < chances, pd.DataFrame(table)
    model = gl.GaussianProcessClassifier().fit(rows[:2000], y[:2000])
    assert np.abs(model.predict_proba(rows[2000:])[:, 1] - chances[2000:]).mean() < 0.12
    assert str(model.kernel_).count("Gaussian") == 1
    rounded = rows[2000:].assign(price=rows.price[2000:] * 0.1 * 10).astype(np.float32)
    np.testing.assert_allclose(
        model.predict_proba(rounded + 1e-9), model.predict_proba(rows[2000:]), atol=1e-4
    )
    unnamed = gl.GaussianProcessClassifier().fit(rows[:2000].to_numpy(), y[:2000])
    np.testing.assert_allclose(
        unnamed.predict_proba(rows[2000:].to_numpy()), model.predict_proba(rows[2000:]), atol=1e-6
    )


def test_a_missing_label_in_a_list_of_words_is_refused():
    with pytest.raises(gl.InputError, match="no label in row 1"):
        gl.GaussianProcessClassifier().fit(np.eye(4), ["a", np.nan, "b", "a"])
