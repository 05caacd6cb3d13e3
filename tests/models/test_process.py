import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as sk
from support import shared, wavy

import gramless as gl
from gramless import kernels as k
from gramless.kernels import _tree
from gramless.kernels._rows import as_rows
from gramless.models.processes import likelihood
from gramless.models.processes.posterior import Posterior


def fixed(kernel, noise, **options):
    return gl.GaussianProcess(kernel, noise, optimize=False, normalize=False, **options)


def test_two_points_by_hand():
    model = fixed(k.Gaussian(1.0), 0.1).fit([[0], [1]], [1, 3])
    mean, latent = model.predict([[0.5]], return_std=True, noisy=False)
    assert (mean[0], latent[0] ** 2) == pytest.approx((2.068517, 0.087270), abs=1e-6)
    assert model.predict([[0.5]], return_std=True)[1] ** 2 == pytest.approx(0.187270, abs=1e-6)


@given(st.integers(1, 300), st.integers(1, 4), st.floats(1e-4, 10))
def test_the_posterior_is_scikit_learns(rows, width, noise):
    x, y = wavy(rows + 7, width)
    ours = fixed(2 * k.Matern(0.8, 1.5), noise).fit(x[7:], y[7:])
    theirs = GaussianProcessRegressor(2 * sk.Matern(0.8, nu=1.5), alpha=noise, optimizer=None)
    mean, covariance = theirs.fit(x[7:], y[7:]).predict(x[:7], return_cov=True)
    found = ours.predict(x[:7], return_cov=True, noisy=False)
    np.testing.assert_allclose(found[0], mean, atol=1e-8)
    np.testing.assert_allclose(found[1], covariance, atol=1e-8)
    spreads = ours.predict(x[:7], return_std=True)[1]
    np.testing.assert_allclose(spreads**2, covariance.diagonal() + noise, atol=1e-8)
    assert ours.log_marginal_likelihood_ == pytest.approx(theirs.log_marginal_likelihood_value_)


@pytest.mark.parametrize("solver", ["cholesky", "cg", "nystrom"])
def test_a_noise_or_a_weight_for_each_row_is_scikit_learns_alpha(solver, tmp_path):
    (x, y), alpha = wavy(60, 2), np.geomspace(0.01, 1, 60)
    theirs = GaussianProcessRegressor(sk.RBF(0.8), alpha=alpha, optimizer=None).fit(x, y)
    fixed(k.Gaussian(0.8), alpha, solver=solver).fit(x, y).save(tmp_path / "model")
    weighted = fixed(k.Gaussian(0.8), 0.5, solver=solver).fit(x, y, sample_weight=0.5 / alpha)
    for ours in gl.GaussianProcess.load(tmp_path / "model"), weighted:
        found = ours.predict(x / 2, True, noisy=False)
        np.testing.assert_allclose(found, theirs.predict(x / 2, True), atol=2e-3)


def test_a_noise_that_is_learnt_is_that_of_the_median_weight():
    rng = np.random.default_rng(0)
    x, weights = rng.uniform(0, 6, (180, 1)), rng.permutation([1e3, 1e4, 1e6] * 60)
    y = np.sin(x[:, 0]) + rng.normal(0, 20 / np.sqrt(weights))
    model = gl.GaussianProcess("gaussian", normalize=False).fit(x, y, weights)
    assert model.noise_**0.5 == pytest.approx(0.2, rel=0.15)
    assert np.abs(model.predict(x) - np.sin(x[:, 0])).max() < 0.03


def test_the_dual_coefficients_and_the_likelihood_elsewhere_are_scikit_learns():
    x, y = wavy(40, 2)
    theirs = GaussianProcessRegressor(2 * sk.RBF(0.8) + sk.WhiteKernel(0.1), optimizer=None)
    ours, _ = fixed(2 * k.Gaussian(0.8), 0.1).fit(x, y), theirs.fit(x, y)
    np.testing.assert_allclose(ours.dual_coef_, theirs.alpha_, rtol=1e-6)
    expected = theirs.log_marginal_likelihood(np.log([3, 1.5, 0.4]))
    assert ours.log_marginal_likelihood("3 * gaussian(1.5)", 0.4) == pytest.approx(expected)
    assert ours.log_marginal_likelihood() == pytest.approx(theirs.log_marginal_likelihood())
    for model in gl.GaussianProcess("gaussian"), gl.KernelRidge():
        mean = model.fit(x, 9 * y + 5).kernel_(x / 2, x) @ model.dual_coef_ + model.intercept_
        np.testing.assert_allclose(mean, model.predict(x / 2))
        np.testing.assert_array_equal(model.X_fit_, x)


def test_before_a_fit_it_predicts_from_the_prior(tmp_path):
    x, model = wavy(5, 2)[0], gl.GaussianProcess(4 * k.Gaussian(0.8), 0.41)
    np.testing.assert_allclose(model.predict(x, True), [[0] * 5, [2.1] * 5])
    found = model.predict(x, return_cov=True, noisy=False)[1]
    np.testing.assert_allclose(found, 4 * sk.RBF(0.8)(x))
    with pytest.raises(NotFittedError):
        model.save(tmp_path / "model")


def test_fixed_and_bounded_hyperparameters_stay_where_they_are_put():
    x, y = np.arange(6.0)[:, None], np.array([0.1, 1.2, 1.9, 3.2, 3.9, 5.1])

    def fitted(text):
        model = gl.GaussianProcess(text).fit(x, y)
        return {
            name.split("__")[-1]: own for name, own in _tree.nested_fields(model.kernel_).items()
        }

    assert fitted("periodic(period=3)")["period"] > 10
    assert fitted("periodic(period=3).fix(period)")["period"] == 3
    assert 2.5 <= fitted("periodic(period=3).bound(period=(2.5, 3.5))")["period"] <= 3.5 + 1e-9
    assert fitted("gaussian.bound(bandwidth=(0.1, 0.9))")["bandwidth"] == pytest.approx(0.9)
    both = fitted("(2 * gaussian(0.7)).fix()")
    assert (both["weight"], both["bandwidth"]) == (2, 0.7)
    ridge = gl.KernelRidge("gaussian.bound(bandwidth=(0.1, 0.9))").fit(x, y)
    assert ridge.kernel_.kernel.bandwidth == 0.9


def test_the_likelihood_is_that_of_the_targets_in_their_own_units():
    x, y = wavy(80, 2)
    model = gl.GaussianProcess().fit(x, y := 1000 * y + 5)
    covariance = y.var() * (model.kernel_(x) + model.noise_ * np.eye(80))
    expected = stats.multivariate_normal(np.full(80, y.mean()), covariance).logpdf(y)
    assert model.log_marginal_likelihood_ == pytest.approx(expected)


@pytest.mark.parametrize("normalize", [True, False])
def test_its_mean_is_kernel_ridges(normalize):
    x, y = wavy(200, 3)
    kernel = k.Gaussian(1.2) + k.Linear()
    process = gl.GaussianProcess(kernel, 0.3, optimize=False, normalize=normalize).fit(x, y + 9)
    ridge = gl.KernelRidge(kernel, 0.3, fit_intercept=normalize, normalize=normalize).fit(x, y + 9)
    np.testing.assert_allclose(process.predict(x + 0.1), ridge.predict(x + 0.1))


@pytest.mark.parametrize("outputs", [1, 6])
def test_the_gradient_matches_finite_differences_with_duplicated_rows(outputs):
    x, _ = wavy(60, 3)
    x[30::5] = x[0]
    rows, y = as_rows(x, "x"), np.random.default_rng(0).normal(size=(60, outputs))
    kernel = 2 * k.Matern([1.0, 2.0, 0.5], 0.5) + 0.5 * k.Periodic(1.3).on(0)
    point = likelihood.SearchPoint.at(
        kernel, rows, 0.2, True, likelihood.Hyperprior(0.3, 0.1)
    ).moved(np.linspace(-0.3, 0.3, 8))
    blocks = [
        likelihood.LikelihoodBlock(rows.take(run), y[run]) for run in (slice(40), slice(40, 60))
    ]

    def loss(step):
        return likelihood.NegativeLogLikelihood(point.moved(step), blocks).loss

    expected = optimize.approx_fprime(np.zeros(8), loss, 1e-7)
    np.testing.assert_allclose(
        likelihood.NegativeLogLikelihood(point, blocks).derivatives()[0], expected, 1e-4, 1e-4
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(3))
def test_the_search_climbs_as_high_as_scikit_learn(seed):
    x, y = wavy(150, 3, seed=seed)
    theirs = GaussianProcessRegressor(1 * sk.RBF(np.ones(3)) + sk.WhiteKernel(), normalize_y=True)
    best = theirs.fit(x, y).log_marginal_likelihood_value_ - 150 * np.log(y.std())
    assert gl.GaussianProcess(k.Gaussian()).fit(x, y).log_marginal_likelihood_ > best - 0.05


@pytest.mark.parametrize(("nu", "rough"), [(0.5, True), (2.5, False)])
def test_the_default_finds_the_roughness_and_the_noise(nu, rough):
    x = np.random.default_rng(0).uniform(0, 10, (500, 1))
    y = gl.GaussianProcess(k.Matern(1.0, nu), 0.01).sample_y(x, rng=1, noisy=True)[:, 0]
    model = gl.GaussianProcess().fit(x, y)
    assert (getattr(model.kernel_.kernel, "nu", np.inf) == 0.5) == rough
    assert model.noise_ * y.var() == pytest.approx(0.01, rel=0.4)


def test_fast_wiggles_are_not_taken_for_noise():
    x = np.linspace(0, 1, 300)[:, None]
    y = np.sin(120 * x[:, 0]) + np.random.default_rng(0).normal(0, 0.1, 300)
    for model in gl.GaussianProcess(), gl.KernelRidge():
        assert np.std(model.fit(x, y).predict(x + 0.001) - np.sin(120 * x[:, 0] + 0.12)) < 0.08


@pytest.mark.parametrize("model", [gl.GaussianProcess(k.Gaussian()), gl.KernelRidge()], ids=repr)
def test_copies_of_rows_do_not_hide_the_noise(model):
    x, y = wavy(1150, 2, noise=0.5)
    once = np.std(model.fit(x[:150], y[:150]).predict(x[150:]) - y[150:])
    twice = model.fit(np.tile(x[:150], (2, 1)), np.tile(y[:150], 2)).predict(x[150:])
    assert np.std(twice - y[150:]) < 1.05 * once


def test_a_constant_target():
    x, _ = wavy(30, 2)
    mean, spread = gl.GaussianProcess().fit(x, np.full(30, 5)).predict(x + 1, return_std=True)
    np.testing.assert_allclose(mean, 5)
    assert np.isfinite(spread).all()
    np.testing.assert_allclose(gl.KernelRidge().fit(x, np.full(30, 5)).predict(x + 1), 5)


@pytest.mark.parametrize("kernel", [None, k.Gaussian(1.0) + k.Linear()], ids=repr)
def test_units_change_nothing(kernel):
    x, y = wavy(220, 3)
    plain = gl.GaussianProcess(kernel).fit(x[20:], y[20:]).predict(x[:20], return_std=True)
    x = x * [1e6, 1e-5, 1] + [0, 0, 1.7e9]
    model = gl.GaussianProcess(kernel).fit(x[20:], np.c_[y + 1000, 1000 * y][20:])
    mean, spread = model.predict(x[:20], return_std=True)
    np.testing.assert_allclose(mean[:, 0] - 1000, plain[0], atol=0.02)
    np.testing.assert_allclose(spread[:, 0], plain[1], rtol=0.05)
    np.testing.assert_allclose(spread[:, 1], 1000 * spread[:, 0])


def test_equal_bandwidths_for_each_column_are_the_one_bandwidth():
    x, y = wavy(300, 4)
    one, each = (fixed(k.Gaussian(b), 0.1).fit(x, y).predict(x) for b in (0.7, [0.7] * 4))
    np.testing.assert_allclose(one, each, atol=1e-12)


def test_draws_have_the_stated_moments():
    x, y = wavy(20, 1)
    points, model = (
        np.array([[-0.5], [0.0], [0.0], [3.0]]),
        gl.GaussianProcess(k.Gaussian(0.5), 0.2),
    )
    prior = model.sample_y(points, 40_000, rng=0)
    np.testing.assert_allclose(np.cov(prior), k.Gaussian(0.5)(points), atol=0.03)
    for noisy in True, False:
        mean, covariance = model.fit(x, 3 * y).predict(points, return_cov=True, noisy=noisy)
        draws = model.sample_y(points, 40_000, rng=0, noisy=noisy)
        np.testing.assert_allclose(draws.mean(axis=1), mean, atol=0.05)
        np.testing.assert_allclose(np.cov(draws), covariance, atol=0.02 * covariance.max())
    assert model.fit(x, np.c_[y, y]).sample_y(points, 3).shape == (4, 2, 3)


def test_relevance_is_each_columns_share_of_the_variance():
    x = np.random.default_rng(0).normal(size=(300, 3))
    model = gl.GaussianProcess().fit(x * [1, 1000, 1], 2 * x[:, 0] + x[:, 1])
    np.testing.assert_allclose(model.relevance_, [0.8, 0.2, 0], atol=0.06)


@pytest.mark.slow
def test_the_period_of_carbon_dioxide_is_a_year():
    table = pd.read_csv(shared("co2_monthly.csv"))
    model = gl.GaussianProcess("gaussian * periodic(period=1.002) + linear")
    model.fit(table[["decimal_year"]], table.co2_ppm)
    assert model.kernel_.left.kernel.right.period == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, y: gl.GaussianProcess(noise=-1).fit(x, y), "noise must be"),
        (lambda x, y: gl.GaussianProcess(solver="lu").fit(x, y), "solver must be one of"),
        (lambda x, y: gl.GaussianProcess().fit(x, y[1:]), "X has 9 rows, and y has 8"),
        (lambda x, y: gl.GaussianProcess().fit(x, np.r_[y[1:], np.nan]), "y has NaN in row 8"),
        (lambda x, y: gl.KernelRidge().fit(x * [1, np.inf], y), "inf in row 0, column 1"),
        (lambda x, y: gl.KernelRidge().fit(x, y, -np.ones(9)), "not negative"),
        (lambda x, y: fixed(k.Precomputed([[1, 2], [2, 1]]), 0.1), "indefinite"),
        (lambda x, y: fixed(lambda u, v: -u @ v.T, 0.1).fit(x, y), "not positive definite"),
        (lambda x, y: fixed(None, [1, 2]).fit(x, y), "noise needs one number or 9"),
        (lambda x, y: fixed(None, -np.ones(9)).fit(x, y), "not negative in every row"),
        (lambda x, y: gl.GaussianProcess(2 * sk.RBF(1.0)).fit(x, y), "RBF is Gaussian"),
        (lambda x, y: gl.GaussianProcessClassifier(sk.RBF()).fit(x, y > 0), "can't be tuned"),
        (lambda x, y: fixed(None, 1).fit(x, y).predict(x, True, True), "not for both"),
        (lambda x, y: fixed(None, 1).fit(x, y).sample_y(np.ones((10**5, 2))), "80.0 GB"),
    ],
)
def test_bad_requests_name_their_cause(call, message):
    with pytest.raises(gl.InputError, match=message):
        call(*wavy(9, 2))


def test_the_default_finds_the_seasons_under_the_trend():
    table = pd.read_csv(shared("co2_monthly.csv"))
    known, new = table[table.index % 5 > 0], table[::5]
    model = gl.GaussianProcess().fit(known[["decimal_year"]], known.co2_ppm)
    assert np.std(model.predict(new) - new.co2_ppm) < 0.4


@pytest.mark.parametrize(("rows", "width"), [(10, 1), (30, 10), (100, 60)])
def test_intervals_allow_for_overfitting_few_rows(rows, width):
    covered = []
    for seed in range(8):
        x, y = wavy(rows + 300, width, noise=0.5, seed=seed)
        mean, spread = gl.GaussianProcess().fit(x[:rows], y[:rows]).predict(x[rows:], True)
        covered.append(np.mean(np.abs(mean - y[rows:]) < 1.96 * spread))
    assert np.mean(covered) > 0.86


def test_one_wild_target_that_is_kept_is_named_and_not_followed():
    x, y = wavy(1000, 3)
    model = gl.GaussianProcess(robust=False).fit(x[:500], np.r_[100, y[1:500]])
    assert "One value, 100," in model.notices_[0]
    assert np.abs(model.predict(x[500:])).max() < 10


@pytest.mark.parametrize("model", [gl.GaussianProcess(), gl.KernelRidge()], ids=repr)
def test_a_few_fill_in_values_do_not_erase_a_column(model):
    x, y = wavy(1000, 3)
    x[:6, 0] = -99_999
    assert model.fit(x[:500], y[:500]).score(x[500:], y[500:]) > 0.85


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_gradient_from_probes_costs_less_likelihood_than_the_tolerance(outputs):
    x, kernel = wavy(400, 3)[0], 2 * k.Matern([1.0, 2.0, 0.5])
    lower = np.linalg.cholesky(kernel(x) + 0.2 * np.eye(400))
    rows, targets = as_rows(x, "x"), lower @ np.random.default_rng(1).normal(size=(400, outputs))
    point = likelihood.SearchPoint.at(kernel, rows, 0.2, True, likelihood.Hyperprior())
    loss = likelihood.NegativeLogLikelihood(point, [likelihood.LikelihoodBlock(rows, targets)])
    (exact, curvature), (estimate, _) = loss.derivatives(), loss.derivatives(tolerance=0.5)
    error = estimate - exact
    assert 0 < error @ np.linalg.solve(curvature, error) / 2 < 0.5


@pytest.mark.parametrize(("solver", "tolerance"), [("cholesky", 1e-7), ("cg", 1e-3)])
def test_a_posterior_that_takes_in_later_rows_is_that_of_all_the_rows(solver, tolerance):
    x, y = wavy(90, 2)
    kernel, factors = k.Matern(1.0), np.linspace(0.5, 2, 90)
    data = likelihood.LikelihoodBlock(as_rows(x, "x"), y[:, None], factors)
    known, later = map(data.take, np.split(np.arange(90), [60]))
    first, _, whole, variances = Posterior.fit(kernel, 0.1, known, solver, False, True, later)
    matrix = kernel(x) + 0.1 * np.diag(factors)
    explained = matrix[60:, :60] @ np.linalg.solve(matrix[:60, :60], matrix[:60, 60:])
    if solver == "cholesky":
        np.testing.assert_allclose(variances, 1 - explained.diagonal())
    for found, count in (first, 60), (whole, 90):
        own, targets = matrix[:count, :count], y[:count]
        weights = np.linalg.solve(own, targets)
        np.testing.assert_allclose(found.mean.weights[:, 0], weights, atol=tolerance)
        np.testing.assert_allclose(found.noises, 0.1 * factors[:count])
        expected = stats.multivariate_normal(cov=own).logpdf(targets)
        assert found.log_likelihood == pytest.approx(expected, rel=tolerance)
