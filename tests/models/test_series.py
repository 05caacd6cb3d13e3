"""Trends and cycles along a time, and forecasts."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import assert_level

import gramless as gl
from gramless import kernels as k
from gramless.kernels._rows import as_rows
from gramless.models.observations import Observations
from gramless.models.processes.likelihood import LikelihoodBlock
from gramless.models.series import cycles, structures, time_axis
from gramless.models.series.backtests import Backtest, Widening

DAYS = np.arange(200)
DATES = pd.date_range("2024-01-01", periods=200)
NOISE = np.random.default_rng(0).normal(size=200)


@pytest.mark.parametrize(
    ("inputs", "slope", "words"),
    [
        (DAYS[:, None], 0.8, "a rising trend, and a cycle of 7"),
        (
            pd.DataFrame({"date": DATES.where(DAYS != 74), "other": NOISE[::-1]}),
            -0.3,
            "a falling trend, and a cycle of one week",
        ),
    ],
    ids=["numbers", "dates, of which one is missing, and another input"],
)
def test_a_trend_and_a_weekly_cycle_are_carried_forward(inputs, slope, words):
    y = 50 + slope * DAYS + 8 * np.sin(2 * np.pi * DAYS / 7) + NOISE
    model = gl.GaussianProcess().fit(inputs[:150], y[:150])
    lower, upper = model.predict_interval(inputs[150:])
    assert model.structure_ == words
    assert np.sqrt(np.mean((model.predict(inputs[150:]) - y[150:]) ** 2)) < 1.5
    assert np.mean((lower < y[150:]) & (y[150:] < upper)) >= 0.85


def test_a_season_that_grows_with_the_level_keeps_growing():
    months = DAYS[:96]
    y = np.exp(months / 40 + 0.4 * np.sin(2 * np.pi * months / 12) + NOISE[:96] / 50)
    model = gl.GaussianProcess().fit({"year": 2000 + months[:72] / 12}, y[:72])
    np.testing.assert_allclose(model.predict({"year": 2000 + months[72:] / 12}), y[72:], rtol=0.1)


@pytest.mark.parametrize("model", [gl.GaussianProcess, gl.KernelRidge])
def test_an_open_period_is_found(model):
    x = np.random.default_rng(0).uniform(0, 100, (160, 1))
    fitted = model("periodic").fit(x, np.sin(2 * np.pi * x[:, 0] / 7) + NOISE[:160] / 5).kernel_
    assert getattr(fitted, "kernel", fitted).period == pytest.approx(7, abs=0.02)


@given(st.floats(5, 30), st.floats(0, 6), st.floats(1e-3, 1e3))
def test_the_period_is_that_of_the_cycle_and_not_of_its_strongest_harmonic(period, phase, unit):
    angles = 2 * np.pi * DAYS / period + phase
    values = np.sin(angles) + 2 * np.sin(2 * angles) + DAYS / 50 + NOISE / 3
    assert cycles.find(DAYS * unit, values)[0].period == pytest.approx(period * unit, rel=0.01)


def test_hours_have_a_day_and_a_week():
    hours = np.arange(24 * 7 * 5)
    rush = np.exp(2 * np.cos(2 * np.pi * hours / 24)) * np.where(hours // 24 % 7 < 5, 1, 0.3)
    values = rush + np.random.default_rng(0).normal(0, 0.2, len(hours))
    found = cycles.find(hours / 24 / 365.25, values, dated=True)
    assert [one.period * 365.25 for one in found] == pytest.approx([1, 7])


def time_of(table, y):
    found = time_axis.find(Observations.of(as_rows(pd.DataFrame(table), "x"), y), dates=[])
    return found and found.name


def test_a_time_that_says_nothing_is_seldom_taken_for_one():
    noises = np.random.default_rng(0).normal(size=(100, 60))
    assert_level([time_of({"day": DAYS[:60]}, y) is None for y in noises], 0.01, exact=False)


@pytest.mark.parametrize(
    ("name", "values", "is_a_time"),
    [
        ("step", DAYS * 5.0, True),
        ("year", np.tile(np.arange(2000, 2020), 10), True),
        ("area", np.sort(NOISE), False),
        ("age", np.sort(DAYS % 40), False),
        ("year_built", 1900 + np.random.default_rng(0).integers(100, size=200), False),
    ],
)
def test_numbers_are_a_time_only_with_the_signs_of_one(name, values, is_a_time):
    assert (time_of({"other": NOISE, name: values}, values + NOISE[::-1]) == name) == is_a_time


def test_a_backtest_has_the_errors_of_fits_to_each_past():
    times, kernel = np.arange(12.0) // 2, k.Matern(2.0) + k.Linear()
    y = NOISE[:12]
    data = LikelihoodBlock(as_rows(times, "x"), y[:, None])
    found = Backtest.of(kernel, 0.3, data, times, farthest=2)
    assert len(found.rows) == 10
    for row, horizon, error, spread in zip(*found, strict=True):
        past = times <= times[row] - horizon
        model = gl.GaussianProcess(kernel, 0.3, False, False).fit(times[past, None], y[past])
        (mean,), (std,) = model.predict([[times[row]]], True)
        assert (error, spread) == pytest.approx((y[row] - mean, std))


def test_intervals_widen_by_what_the_backtest_missed_and_never_narrow():
    horizons, errors = np.array([1.0, 4, 16]), np.array([0.5, -3, 2])
    widening = Widening.fit(Backtest(DAYS[:3], horizons, errors, np.ones(3)), 0, [0], DAYS)
    assert widening(as_rows([50, 200, 203, -4, 999], "x")).tolist() == [1, 1, 3, 3, 3]


@pytest.mark.parametrize(("size", "has_a_cycle"), [(0, False), (4, True)])
def test_a_long_table_gets_the_parts_of_a_series_only_if_they_help(size, has_a_cycle, monkeypatch):
    monkeypatch.setattr(structures, "_ROWS", 160)
    rng = np.random.default_rng(0)
    other = rng.normal(size=200)
    y = 9 * other + size * np.sin(2 * np.pi * DAYS / 7) + NOISE
    seen = Observations.of(as_rows(np.column_stack([DAYS, other]), "x"), y)
    axis = time_axis.TimeAxis(0, None, 0, False, [0], [1], [cycles.Cycle(7.0, 0.0)], "", True)
    found = structures.SeriesSearch(axis, seen.take(rng.permutation(200))).run([None])
    assert (found.kernel is not None) == has_a_cycle == ("cycle of 7" in found.structure)


def test_a_cycle_is_new_only_if_it_lies_outside_the_slack_of_all_known_ones():
    def axis(*found):
        return time_axis.TimeAxis(0, None, 0, False, [0], [], list(found), "", True)

    week, month = cycles.Cycle(7.0, 0.0), cycles.Cycle(30.0, 0.02)
    assert axis(week, month).adds_a_cycle_to(axis(week))
    assert not axis(week).adds_a_cycle_to(axis(week, month))
    assert not axis(month._replace(period=30.5)).adds_a_cycle_to(axis(month))
