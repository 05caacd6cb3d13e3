"""Warped targets, noise that varies, counts and heaps."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gramless as gl
from gramless.models.processes.forecasts import Departures, Forecasts
from gramless.models.processes.warping import Warp

PLAIN = {"warp": False, "heteroscedastic": False, "robust": False}


def prices(rng, rows):
    x = rng.uniform(0, 4, (rows, 2))
    return x, np.exp(x[:, 0] + rng.normal(0, 0.3, rows))


def fanning(rng, rows):
    x = rng.uniform(0, 4, (rows, 2))
    return x, np.sin(2 * x[:, 0]) + (0.05 + x[:, 1] / 8) * rng.normal(size=rows)


def coverage_by_fifths(model, x, y, by):
    lower, upper = model.predict_interval(x)
    covered = ((lower <= y) & (y <= upper))[by.argsort()]
    return np.array([fifth.mean() for fifth in np.array_split(covered, 5)])


@given(st.floats(-1e6, 1e6), st.floats(0.01, 100), st.sampled_from([0, 0.25, 0.5]))
def test_a_warp_has_its_inverse_and_its_slope(y, scale, power):
    warp, y, step = Warp(3.0, scale, power), np.array([y]), 1e-5 * max(abs(y - 3), scale)
    assert warp.inverse(warp(y)) == pytest.approx(y, rel=1e-9, abs=1e-9)
    slope = (warp(y + step) - warp(y - step)) / (2 * step)
    assert np.exp(warp.log_slopes(y)) == pytest.approx(slope, rel=1e-4)


def test_a_log_normal_target_gets_its_true_mean_spread_and_bounds():
    model = gl.GaussianProcess().fit(*prices(np.random.default_rng(0), 900))
    at = np.array([[0.5, 2], [2, 2], [3.5, 2]])
    truth = stats.lognorm(0.3, scale=np.exp(at[:, 0]))
    np.testing.assert_allclose(model.predict(at, True), [truth.mean(), truth.std()], rtol=0.12)
    np.testing.assert_allclose(model.predict_interval(at, 0.8), truth.interval(0.8), rtol=0.08)
    draws = model.sample_y(at, 4000, rng=0, noisy=True)
    np.testing.assert_allclose(draws.mean(axis=1), model.predict(at), rtol=0.03)
    with pytest.warns(UserWarning, match="far outside"):
        assert model.predict_interval([[-50, 2]], 0.999999)[0] > 0
    near = np.array([[2, 2], [2.2, 2], [3.5, 2]])
    found = model.predict(near, return_cov=True, noisy=False)[1]
    expected = np.cov(model.sample_y(near, 40_000, rng=0))
    np.testing.assert_allclose(
        found, expected, rtol=0.05, atol=0.01 * expected.max() ** 0.5 * expected[0, 0] ** 0.5
    )


def test_the_likelihood_is_that_of_the_targets_own_units():
    x, y = prices(np.random.default_rng(0), 150)
    model = gl.GaussianProcess(warp=True, normalize=False).fit(x, y)
    normal = stats.multivariate_normal(cov=model.kernel_(x) + model.noise_ * np.eye(150))
    slopes = (model.warp_(y * 1.000001) - model.warp_(y)) / (y * 1e-6)
    expected = normal.logpdf(model.warp_(y)) + np.log(slopes).sum()
    assert model.log_marginal_likelihood_ == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(("solver", "rows"), [("cholesky", 900), ("cg", 3000), ("nystrom", 3000)])
def test_intervals_follow_noise_that_varies(solver, rows, tmp_path):
    rng = np.random.default_rng(0)
    (x, y), new = fanning(rng, rows), fanning(rng, 4000)
    model = gl.GaussianProcess("gaussian(1).on(0)", 0.1, False, solver=solver, heteroscedastic=True)
    np.testing.assert_allclose(
        coverage_by_fifths(model.fit(x, y), *new, new[0][:, 1]), 0.95, atol=0.045
    )
    some = new[0][:20]
    spreads = model.predict(some, True)[1]
    np.testing.assert_allclose(model.predict(some, return_cov=True)[1].diagonal(), spreads**2, 1e-4)
    model.save(tmp_path / "model")
    loaded = gl.GaussianProcess.load(tmp_path / "model")
    np.testing.assert_allclose(loaded.predict_interval(some), model.predict_interval(some), 1e-3)
    plain = model.set_params(heteroscedastic=False).fit(x, y)
    assert np.ptp(coverage_by_fifths(plain, *new, new[0][:, 1])) > 0.08


@pytest.mark.parametrize("seed", range(4))
def test_even_noise_keeps_the_textbook_process(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 4, (300, 2))
    y = np.sin(2 * x[:, 0]) + rng.normal(0, 0.2, 300)
    found = gl.GaussianProcess().fit(x, y)
    plain = gl.GaussianProcess(found.kernel_, found.noise_, optimize=False).fit(x, y)
    assert (found.warp_, found.heteroscedastic_) == (None, False)
    np.testing.assert_allclose(found.predict(x, True), plain.predict(x, True))


COUNTS_AND_ZEROS = {
    "counts": lambda rng, x: rng.negative_binomial(2, 1 / (1 + np.exp(3 * x - 2))),
    "mostly zero": lambda rng, x: (rng.random(len(x)) < 0.05 + x / 2) * rng.lognormal(3 + x, 0.8),
    "sometimes zero": lambda rng, x: (rng.random(len(x)) < 0.85) * rng.lognormal(3 + 2 * x, 0.3),
}


@pytest.mark.parametrize("kind", COUNTS_AND_ZEROS)
def test_counts_and_zeros_are_covered_in_every_fifth_by_possible_bounds(kind):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(3000, 1))
    y = COUNTS_AND_ZEROS[kind](rng, x[:, 0])
    model = gl.GaussianProcess().fit(x[:180], y[:180])
    assert coverage_by_fifths(model, x[180:], y[180:], x[180:, 0]).min() >= 0.9
    bounds = np.array(model.predict_interval(x[:150]))
    assert bounds.min() == 0
    assert (bounds == bounds.round()).all() == (kind == "counts")
    assert np.ptp(bounds, axis=0).mean() < 1.5 * np.ptp(np.quantile(y, [0.025, 0.975]))


@pytest.mark.parametrize("y", [np.zeros(250), np.arange(250) % 2, np.arange(250) % 9 * 1.0])
def test_odd_targets_give_finite_bounds(y):
    x = np.random.default_rng(0).normal(size=(250, 2))
    lower, upper = gl.GaussianProcess().fit(x, y).predict_interval(x)
    assert np.all((lower >= 0) & (lower <= upper) & (upper < 30))
    assert upper.max() == 1 or y.max() != 1


def test_several_targets_are_refused():
    with pytest.raises(gl.InputError, match="single target"):
        gl.GaussianProcess(warp=True).fit(np.eye(5), np.eye(5))


@pytest.mark.parametrize("zeros", [0.1, 0.19, 0.5, 0.9])
def test_a_heap_of_zeros_leaves_the_predictions_as_good_as_plain_ones(zeros):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (1500, 1))
    y = np.exp(rng.normal(x[:, 0] / 3 + 6)) * (rng.random(1500) > zeros)
    ours, plain = (
        np.mean(
            (gl.GaussianProcess(**options).fit(x[:500], y[:500]).predict(x[500:]) - y[500:]) ** 2
        )
        for options in ({}, PLAIN)
    )
    assert ours < 1.2 * plain


def test_a_far_tail_does_not_rule_the_mean():
    departures = Departures(Warp(0, 1, 0)).spanning(np.array([0.0, 100.0]))
    found = Forecasts(np.array([2.0, 2.0, 9.0]), np.array([0.1, 30, 30]), departures).mean
    assert found[0] == pytest.approx(np.sinh(2) * np.exp(0.005), rel=1e-3)
    assert found[1] < 200
    assert found[2] < np.sinh(9) + 100


@pytest.mark.parametrize("bend", [np.exp, np.positive])
def test_the_targets_unit_changes_nothing(bend):
    x, noise = np.random.default_rng(0).normal(size=(2, 300))
    usual, tiny = (
        np.array(
            gl.GaussianProcess().fit(x[:, None], bend(x + noise / 3) * unit).predict_interval([[1]])
        )
        / unit
        for unit in (1, 1e-200)
    )
    np.testing.assert_allclose(tiny, usual, rtol=1e-3)


@pytest.mark.filterwarnings("ignore:.*far outside")
def test_a_wild_input_does_not_blow_up_the_mean_of_a_logarithm():
    x, y = prices(np.random.default_rng(0), 150)
    model, slipped = gl.GaussianProcess().fit(x, y), [[30.0, 1.0], [-30.0, 1.0]]
    (lower, upper), means = model.predict_interval(slipped), model.predict(slipped)
    assert model.warp_.power == 0
    assert ((lower < means) & (means < np.minimum(upper, y.max()))).all()
