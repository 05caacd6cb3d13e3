import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import mutual_info_regression
from support import assert_levels

import gramless as gl
from gramless.causal import api, grci, model, rcc, residuals, synthetic, train
from gramless.causal.variable import CausalVariable


def bent(rows=600, seed=0):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return x, x**3 / 3 + x + 4 * np.sin(2 * x) + noise


@pytest.mark.parametrize("method", [m for m in api.METHODS if m not in ("rcc", "granularity")])
def test_each_method_finds_a_plain_case(method):
    found = gl.cause_effect(*bent(), rng=0, method=method, confidence=0.55)
    assert (found.direction, found.probability) == ("x->y", found.probabilities[method])


@pytest.mark.parametrize("method", api.METHODS)
def test_each_method_leans_the_right_way_on_a_rounded_cause(method):
    x, noise = (
        np.random.default_rng(0).random(600).round(2),
        np.random.default_rng(1).normal(size=600),
    )
    found = gl.cause_effect(x, np.sin(7 * x) + noise / 4, rng=0, method=method, confidence=0.51)
    assert (found.direction, found.probability) == ("x->y", found.probabilities[method])


def test_the_default_is_the_committee():
    found = gl.cause_effect(*bent(), rng=0)
    assert (found.direction, found.probability) == ("x->y", found.probabilities["committee"])


def test_an_answer_that_rests_on_rounding_says_so():
    x, noise = 10 * np.random.default_rng(0).normal(size=(2, 2000))
    found = gl.cause_effect(x.round(), x + noise, rng=0)
    assert found.direction == "x->y"
    assert "rests on 'x' having fewer distinct values than 'y'" in found.notices[0]
    assert not gl.cause_effect(*bent(), rng=0).notices


def test_the_information_agrees_with_scikit_learn_and_the_closed_form():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    x, y = stats.zscore(x), stats.zscore(0.8 * x + 0.6 * noise)
    (peer,) = mutual_info_regression(x[:, None], y, n_neighbors=10, random_state=0)
    assert grci.mutual_information(x, y) == pytest.approx(peer, abs=0.02)
    assert grci.mutual_information(x, y) == pytest.approx(-np.log(0.6), abs=0.05)


def test_grci_recovers_noise_whose_size_varies():
    rng = np.random.default_rng(0)
    x, noise = rng.uniform(-2, 2, 2000), rng.normal(size=2000)
    found = grci.noise(x, np.sin(2 * x) + np.exp(x) * noise / 4)
    assert np.corrcoef(found, noise)[0, 1] > 0.97


def test_the_flat_forest_gives_the_probabilities_of_scikit_learn():
    rows = np.random.default_rng(0).normal(size=(900, 6)).astype(np.float16)
    fitted = RandomForestClassifier(20, min_samples_leaf=5, random_state=0)
    fitted.fit(rows[:600], rows[:600, 0] * rows[:600, 1] > 0)
    truth = fitted.predict_proba(rows)[:, 1]
    np.testing.assert_allclose(rcc.Forest.of(fitted)(rows), truth, atol=5e-4)


def test_the_forest_knows_fresh_pairs_of_its_own_recipe():
    rng = np.random.default_rng(99)
    assert sum(rcc.shipped().score(*synthetic.spline_pair(rng)) > 0 for _ in range(30)) >= 26


def test_only_the_location_scale_form_allows_for_growing_noise():
    x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    additive, scaled = residuals.fits(
        CausalVariable.of(x), CausalVariable.of(np.tanh(x) + np.exp(x / 2) * noise)
    )
    assert scaled.hsic < 3 < 10 < additive.hsic
    assert abs(np.corrcoef(np.log(scaled.spread), x)[0, 1]) > 0.97


def test_the_residuals_hsic_is_the_distance_covariance_of_ranks():
    x, y = np.random.default_rng(0).normal(size=(2, 500))
    fit, _ = residuals.fits(CausalVariable.of(x), CausalVariable.of(y * np.exp(x)))
    ranks = [stats.rankdata(x) / 500, fit.noise.ranks]
    expected = 500 * gl.hsic(*ranks, *[gl.kernels.Distance()] * 2) / (1 / 6) ** 2
    assert fit.hsic == pytest.approx(expected, rel=0.2)


@given(st.integers(0, 10**6), st.sampled_from(api.METHODS))
def test_swapping_flips_the_answer_exactly(seed, method):
    x, y = synthetic.pair(np.random.default_rng(seed))
    one, other = (gl.cause_effect(*pair, rng=1, method=method) for pair in ((x, y), (y, x)))
    assert one.probability + other.probability == 1
    assert other.direction == {"x->y": "y->x", "y->x": "x->y"}.get(one.direction, "undecided")


@given(st.integers(0, 10**6), st.sampled_from([1e-4, -1, 1000]), st.sampled_from([0, 273.15]))
def test_units_change_nothing(seed, scale, shift):
    x, y = synthetic.pair(np.random.default_rng(seed))
    one, other = (
        gl.cause_effect(x, y, rng=1),
        gl.cause_effect(scale * (x + shift), y / scale, rng=1),
    )
    assert one.probabilities == pytest.approx(other.probabilities, abs=1e-3)


def test_tiny_units_and_mere_copies():
    x, y = bent()
    assert gl.cause_effect(1e-170 * x, y, 0).probabilities == pytest.approx(
        gl.cause_effect(x, y, 0).probabilities, abs=1e-3
    )
    assert gl.cause_effect(x > 0, x <= 0, 0).probability == 0.5


def test_many_rows_are_sampled_alike_both_ways():
    x, y = bent(50_000)
    one, other = (
        gl.cause_effect(np.sort(x), y[np.argsort(x)], 0),
        gl.cause_effect(y[np.argsort(x)], np.sort(x), 0),
    )
    assert (one.direction, one.rows, one.probability + other.probability) == ("x->y", 50_000, 1)


@pytest.mark.slow
def test_a_line_with_gaussian_noise_is_undecided():
    rng = np.random.default_rng(0)
    pairs = (
        (x := rng.normal(size=1000), x + rng.uniform(0.3, 2) * rng.normal(size=1000))
        for _ in range(40)
    )
    assert sum(gl.cause_effect(*pair, rng).direction == "undecided" for pair in pairs) >= 36


@pytest.mark.slow
def test_independent_variables_are_undecided_but_for_false_alarms():
    rng = np.random.default_rng(0)
    found = [gl.cause_effect(rng.random(150), rng.poisson(3, 150), rng) for _ in range(200)]
    assert_levels([result.independence_pvalue for result in found], exact=False)
    assert sum(result.direction != "undecided" for result in found) <= 6
    assert gl.cause_effect(np.ones(50), np.arange(50), 0).probability == 0.5


@pytest.mark.slow
def test_probabilities_are_accurate_and_not_too_sure_on_fresh_pairs():
    rng, trained = np.random.default_rng(12345), model.shipped()
    scores = [
        train._scores(trained, *map(CausalVariable.of, synthetic.pair(rng))) for _ in range(500)
    ]
    odds = trained.slopes["combined"] * np.array([score["combined"] for score in scores])
    assert np.mean(odds > 0) > 0.8
    assert np.mean(1 / (1 + np.exp(-np.abs(odds)))) == pytest.approx(np.mean(odds > 0), abs=0.05)


@pytest.mark.slow
def test_training_is_seeded_and_gives_a_model_like_the_shipped_one(tmp_path):
    from joblib import parallel_config

    with parallel_config(backend="sequential"):
        first, second = (train.train(pairs=130, epochs=2) for _ in range(2))
    assert first.slopes == second.slopes
    model.FORMAT.save(first, tmp_path / "model")
    np.testing.assert_array_equal(first.together, model.shipped().together)
    assert (tmp_path / "model").stat().st_size == pytest.approx(model.PATH.stat().st_size, rel=0.01)
    assert model.PATH.stat().st_size + rcc.PATH.stat().st_size < 5e6
    with parallel_config(backend="sequential"):
        first, second = (train.train_forest(pairs=40, trees=3) for _ in range(2))
    np.testing.assert_array_equal(first.forest.values, second.forest.values)
    np.testing.assert_array_equal(first.embedding.together, rcc.shipped().embedding.together)


def test_missing_values_are_left_out_with_a_notice():
    x, y = bent()
    found = gl.cause_effect(pd.Series([*x, None]), [*y, 3.0], 0)
    assert found.probability == gl.cause_effect(x, y, 0).probability
    assert "Left out 1 row" in found.notices[0]
    found.plot().savefig(io.BytesIO())


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (bent(20), {}, "20 row.* needs 30"),
        ((np.ones(40), np.ones(41)), {}, "40 rows, and y has 41"),
        ((np.ones((40, 2)), np.ones(40)), {}, "one column"),
        ((["a", "b"] * 20, np.ones(40)), {}, "must be numbers"),
        (([np.inf] * 40, np.ones(40)), {}, "inf in row 1"),
        (bent(), {"method": "igci"}, "method must be"),
        (bent(), {"confidence": 0.2}, "from 0.5"),
    ],
)
def test_bad_requests_name_their_cause(arguments, options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.cause_effect(*arguments, **options)
