"""The iterative solvers against Cholesky, and their variances against held-out rows."""

import tracemalloc

import numpy as np
import pytest
from support import wavy

import gramless as gl
from gramless import kernels as k
from gramless.kernels._rows import as_rows
from gramless.linalg import conjugate, neighbours
from gramless.models import solvers
from gramless.models.processes.learning import HyperparameterSearch

ITERATIVE = ["cg", "nystrom"]


def fitted(solver, x, y, kernel, noise):
    return gl.GaussianProcess(kernel, noise, False, False, solver=solver).fit(x, y)


@pytest.mark.parametrize("solver", ITERATIVE)
def test_a_sine_with_hardly_any_noise(solver):
    x, points = np.linspace(0, 20, 2000)[:, None], np.linspace(-5, 25, 101)[:, None]
    exact, model = (
        fitted(s, x, np.sin(x[:, 0]), k.Gaussian(1.0), 1e-6) for s in ("cholesky", solver)
    )
    mean, spread = model.predict(points, return_std=True, noisy=False)
    np.testing.assert_allclose(mean, exact.predict(points), atol=2e-3)
    np.testing.assert_allclose(spread, exact.predict(points, True, noisy=False)[1], atol=0.02)
    assert ((spread >= 0) & (spread <= 1)).all()
    assert (model.solver_, model.converged_) == (solver, True)


@pytest.mark.parametrize("solver", ITERATIVE)
def test_the_posterior_is_close_to_choleskys(solver):
    x, y = wavy(3100, 3)
    exact, model = (fitted(s, x[100:], y[100:], k.Matern(2.0), 0.01) for s in ("cholesky", solver))
    (mean, spread), expected = (m.predict(x[:100], return_std=True) for m in (model, exact))
    assert (np.abs(mean - expected[0]) < {"cg": 0.01, "nystrom": 1}[solver] * spread).all()
    np.testing.assert_allclose(spread, expected[1], rtol={"cg": 0.1, "nystrom": 0.6}[solver])
    assert np.median(spread / expected[1]) == pytest.approx(1, abs=0.01)
    covariance = model.predict(x[:100], return_cov=True)[1]
    np.testing.assert_allclose(covariance.diagonal(), spread**2)
    assert np.linalg.eigvalsh(covariance).min() > 0
    assert model.log_marginal_likelihood_ == pytest.approx(exact.log_marginal_likelihood_, rel=0.03)


@pytest.mark.parametrize("solver", solvers.SOLVERS)
def test_a_prediction_does_not_depend_on_its_company(solver):
    x, y = wavy(1500, 2)
    model = fitted(solver, x, y, k.Gaussian(1.0), 0.1)
    alone = model.predict([[0.3, 0.1]], return_std=True)
    beside = model.predict([[0.3, 0.1], [1e6, 1e6]], return_std=True)
    np.testing.assert_allclose(np.array(beside)[:, :1], alone, rtol=1e-8)
    np.testing.assert_allclose(np.array(beside)[:, 1], [0, 1.1**0.5], atol=1e-12)


@pytest.mark.parametrize("solver", solvers.SOLVERS)
def test_held_out_errors_are_those_of_a_fit_without_the_rows(solver):
    x, y = wavy(1200, 2)
    kernel = k.Gaussian(1.0)
    problem = solvers.KernelSystem(kernel, as_rows(x, "x"), y[:, None], np.full(1200, 0.05), 100)
    weights = np.linalg.solve(kernel(x[:1100]) + 0.05 * np.eye(1100), y[:1100])
    errors = solvers.SOLVERS[solver](problem).held_out_errors[:, 0]
    np.testing.assert_allclose(errors, y[1100:] - kernel(x[1100:], x[:1100]) @ weights, atol=1e-3)


@pytest.fixture(scope="module")
def searches():
    return {}


@pytest.mark.slow
@pytest.mark.parametrize("solver", solvers.SOLVERS)
def test_intervals_are_calibrated_where_the_noise_has_heavy_tails(solver, searches, monkeypatch):
    def run_once(search, start, run=HyperparameterSearch.run):
        """Cholesky and conjugate gradients ask for the very same search."""
        if search.local not in searches:
            searches[search.local] = run(search, start)
        return searches[search.local]

    monkeypatch.setattr(HyperparameterSearch, "run", run_once)
    x, y = wavy(12_000, 3, noise=0)
    y += 0.1 * np.random.default_rng(1).standard_t(2.5, len(y))
    model = gl.GaussianProcess(k.Gaussian(), solver=solver).fit(x[:6000], y[:6000])
    mean, spread = model.predict(x[6000:], return_std=True)
    assert np.mean(np.abs(y[6000:] - mean) < 1.96 * spread) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("solver", ITERATIVE)
def test_weights_and_several_outputs(solver):
    x, y = wavy(1500, 2)
    targets, weights = np.c_[y, 0 * y, x[:, 0]], np.random.default_rng(0).exponential(size=1500)
    models = (gl.KernelRidge(k.Gaussian(1.0), 0.1, solver=s) for s in ("cholesky", solver))
    np.testing.assert_allclose(*(m.fit(x, targets, weights).predict(x) for m in models), atol=2e-3)


def test_a_solve_that_stops_short_says_so(monkeypatch):
    monkeypatch.setattr(conjugate, "MOST_ITERATIONS", 1)
    with pytest.warns(gl.ConvergenceWarning, match="after 1 iterations"):
        assert not fitted("cg", *wavy(2500, 6), k.Gaussian(2.0), 1e-3).converged_


def test_the_choice_follows_the_size():
    sizes = 8000, 8001, 100_000, 100_001
    assert [solvers.choose("auto", n) for n in sizes] == ["cholesky", "cg", "cg", "nystrom"]


@pytest.mark.parametrize("model", [gl.KernelRidge, gl.GaussianProcess])
def test_a_dense_solve_that_cannot_fit_is_refused_at_once(model):
    with pytest.raises(gl.InputError, match=r"would need 320\.0 GB"):
        model(solver="cholesky").fit(*wavy(200_000, 1))


@pytest.mark.slow
@pytest.mark.parametrize("solver", ITERATIVE)
def test_the_gram_matrix_is_never_stored(solver):
    x, y = wavy(12_000, 2)
    tracemalloc.start()
    fitted(solver, x, y, k.Gaussian(1.0), 0.1).predict(x[:50], return_std=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12_000**2 * 8 / 4


@pytest.mark.slow
@pytest.mark.parametrize("solver", ITERATIVE)
def test_without_noise_the_solvers_own_error_stays_within_the_intervals(solver):
    x = np.random.default_rng(0).uniform(0, 100, (3000, 1))
    model = gl.GaussianProcess(solver=solver).fit(x[:2000], np.sin(x[:2000, 0]))
    mean, spread = model.predict(x[2000:], return_std=True)
    assert np.mean(np.abs(mean - np.sin(x[2000:, 0])) < 1.96 * spread) > 0.9
    assert np.median(spread) < 1e-3


def test_noisy_rows_of_a_smooth_function_take_few_iterations():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2500, 12))
    y = np.sin(x[:, :1]) + x[:, 1:2] + rng.normal(0, 0.3, (2500, 1))
    system = solvers.KernelSystem(
        1000 * k.Matern(80.0, 1.5), as_rows(x, "x"), y, np.full(2500, 0.1)
    )
    assert solvers.cg(system).iterations <= 8


def test_a_faint_term_has_little_say_in_which_rows_are_near():
    rows = as_rows(np.random.default_rng(0).normal(size=(50, 2)), "x")
    kernel = k.Gaussian(1.0).on(0) + 1e-8 * k.Gaussian(0.1).on(1)
    main, faint = neighbours.coordinates(kernel, rows).std(axis=0)
    assert faint < main / 100
