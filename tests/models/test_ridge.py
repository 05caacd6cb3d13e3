import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import kernel_ridge
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.preprocessing import PolynomialFeatures
from support import wavy

import gramless as gl
from gramless import kernels as k

EXPLICIT = [
    k.Linear(),
    k.Linear(2.0),
    k.Polynomial(3, 0.5, 0.7),
    k.FeatureMap(np.sin),
    2 * k.Linear().on(0) + k.Polynomial(2).after(np.tanh) + 1,
]


def weights(rows):
    return np.random.default_rng(rows).exponential(size=rows)


@given(st.sampled_from(EXPLICIT), st.integers(2, 60), st.booleans(), st.floats(1e-3, 10))
def test_the_primal_and_the_dual_agree(kernel, rows, intercept, penalty):
    x, y = wavy(rows, 3)
    primal, dual = (
        gl.KernelRidge(kernel, penalty, fit_intercept=intercept, solver=solver).fit(
            x + 3, np.c_[y, -y], weights(rows)
        )
        for solver in ("primal", "cholesky")
    )
    np.testing.assert_allclose(primal.predict(x + 2), dual.predict(x + 2), rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(primal.coef_, dual.coef_, atol=1e-5)


@pytest.mark.parametrize("kernel", EXPLICIT, ids=repr)
def test_explicit_features_give_the_kernel(kernel):
    x, y = wavy(50, 3)
    model = gl.KernelRidge(kernel, 0.5, fit_intercept=False, normalize=False, solver="primal")
    expected = kernel(x + 1, x) @ np.linalg.solve(kernel(x) + 0.5 * np.eye(50), y)
    np.testing.assert_allclose(model.fit(x, y).predict(x + 1), expected, atol=1e-8)


@pytest.mark.parametrize(("rows", "width", "solver"), [(9000, 4, "primal"), (20, 40, "cholesky")])
def test_the_linear_kernel_is_ridge_in_the_cheaper_form(rows, width, solver):
    x, y = wavy(rows, width)
    ours = gl.KernelRidge(k.Linear(), 3.0, normalize=False).fit(x + 5, y, weights(rows))
    theirs = Ridge(3.0).fit(x + 5, y, weights(rows))
    assert ours.solver_ == solver
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    assert ours.intercept_ == pytest.approx(theirs.intercept_)


def test_the_gaussian_kernel_is_scikit_learns():
    x, y = wavy(300, 2)
    ours = gl.KernelRidge(k.Gaussian(0.5), 0.2, fit_intercept=False).fit(x, y, weights(300))
    theirs = kernel_ridge.KernelRidge(0.2, kernel="rbf", gamma=2).fit(x, y, weights(300))
    np.testing.assert_allclose(ours.predict(x + 0.1), theirs.predict(x + 0.1), atol=1e-9)
    assert not hasattr(ours, "coef_")


@pytest.mark.parametrize("solver", ["primal", "cholesky"])
def test_the_penalty_is_that_of_scikit_learns_leave_one_out(solver):
    x, y = wavy(40, 20, noise=1)
    y += x[:, 3]
    ours = gl.KernelRidge(k.Linear(), normalize=False, solver=solver).fit(x, y, weights(40))
    theirs = RidgeCV(ours.penalty_ * 10.0 ** (np.arange(-8, 9) / 4)).fit(x, y, weights(40))
    assert theirs.alpha_ == pytest.approx(ours.penalty_)


def test_no_nearby_setting_does_better_by_brute_force():
    x, y = wavy(60, 2, noise=0.3)
    model = gl.KernelRidge(fit_intercept=False, normalize=False).fit(x, y)

    def left_out(bandwidth, penalty):
        gram = k.Gaussian(bandwidth)(x) + penalty * np.eye(60)
        others = [np.arange(60) != i for i in range(60)]
        fits = [gram[~o][0, o] @ np.linalg.solve(gram[o][:, o], y[o]) for o in others]
        return np.mean((fits - y) ** 2)

    bandwidth, penalty = model.kernel_.bandwidth, model.penalty_
    around = [
        left_out(bandwidth * b, penalty * p) for b in (2**-0.5, 1, 2**0.5) for p in (0.1, 1, 10)
    ]
    assert left_out(bandwidth, penalty) <= 1.002 * min(around)


@pytest.mark.slow
def test_blocks_choose_well_for_a_table_too_large_for_one():
    x, y = wavy(6000, 2, noise=0.3)
    points, truth = wavy(500, 2, noise=0, seed=1)
    assert (
        np.median(np.abs(gl.KernelRidge().fit(x * [1, 1e4], y).predict(points * [1, 1e4]) - truth))
        < 0.025
    )


def test_a_polynomial_of_high_degree_keeps_its_digits():
    x = np.linspace(1990, 2020, 40)[:, None]
    y = np.random.default_rng(0).normal(size=40)
    expected = np.polynomial.Chebyshev.fit(x[:, 0], y, 15)(x[:, 0])
    found = gl.BasisRegression("polynomial", 15, 0).fit(x, y).predict(x)
    np.testing.assert_allclose(found, expected, atol=1e-7)


def test_a_basis_is_ridge_on_its_features():
    x, y = wavy(80, 2)
    features = PolynomialFeatures(3, include_bias=False).fit_transform
    expected = Ridge(0.5).fit(features(x), y)
    for basis in "polynomial", features:
        model = gl.BasisRegression(basis, 3, 0.5, normalize=False).fit(x, y)
        np.testing.assert_allclose(model.coef_, expected.coef_)
        assert model.intercept_ == pytest.approx(expected.intercept_)


def test_a_fourier_basis_finds_the_harmonics():
    t = np.linspace(0, 20, 200)
    y = 4 + 2 * np.cos(2 * np.pi * t / 7) - np.sin(6 * np.pi * t / 7)
    model = gl.BasisRegression("fourier", 3, length=7).fit(t[:, None], y)
    np.testing.assert_allclose([model.intercept_, *model.coef_], [4, 2, 0, 0, 0, 0, -1], atol=1e-6)


def test_random_features_approach_the_gaussian_kernel():
    x, y = wavy(200, 2)
    exact = gl.KernelRidge(k.Gaussian(1.0), 1.0).fit(x, y).predict(x)
    gaps = [
        np.std(
            gl.BasisRegression("random_fourier", size, 1.0, length=1.0).fit(x, y).predict(x) - exact
        )
        for size in (20, 2000)
    ]
    assert gaps[1] < min(0.02, gaps[0] / 3)
    assert gl.BasisRegression("random_fourier").fit(x * [1, 1e4], y).score(x * [1, 1e4], y) > 0.97


def test_requests_that_cannot_be_met():
    x, y = wavy(20, 100)
    with pytest.raises(gl.InputError, match="explicit features"):
        gl.KernelRidge(solver="primal").fit(x, y)
    with pytest.raises(gl.InputError, match="GB"):
        gl.BasisRegression("polynomial", 8).fit(x, y)


def test_the_linear_kernels_coefficients_are_in_the_datas_units():
    x = wavy(50, 2)[0] * [100, 1] + [1000, 0]
    model = gl.KernelRidge("linear", 0).fit(x, x @ [2, 3] + 5)
    np.testing.assert_allclose([*model.coef_, model.intercept_], [2, 3, 5])


def test_a_basis_chooses_its_size_and_stays_small_on_many_columns():
    x, y = wavy(300, 60)
    cubic = x[:, 0] ** 3 + np.random.default_rng(0).normal(0, 0.1, 300)
    assert gl.BasisRegression().fit(x[:, :2], cubic).size_ in (3, 4)
    assert gl.BasisRegression().fit(x, y).size_ == 1


def test_a_large_table_gets_a_bandwidth_for_each_column():
    x, y = wavy(2500, 12)
    bandwidths = gl.KernelRidge().fit(x, y).kernel_.bandwidth
    assert min(bandwidths[2:]) > 5 * bandwidths[0]
