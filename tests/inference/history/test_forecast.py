import numpy as np
import pytest

from gramless.columns.calendar import RHYTHMS
from gramless.inference.history.judging import forecast


def test_the_weights_are_those_of_a_dense_gaussian_process():
    """The process is a random walk with steps of variance 0.2, in noise of variance 1."""
    steps = np.arange(11.0)
    covariance = 1e8 + 0.2 * np.minimum.outer(steps, steps) + np.eye(11)
    expected = np.linalg.solve(covariance[:10, :10], covariance[:10, 10])
    np.testing.assert_allclose(forecast._weights(RHYTHMS["week"])[10, 1, :10], expected, atol=1e-4)


@pytest.mark.parametrize(
    "signal",
    [
        lambda t: 0 * t,
        lambda t: 2.0 * t,
        lambda t: 30.0 * (t % 7 > 4),
        lambda t: 20 * np.sin(t / 30),
    ],
    ids=["level", "trend", "weekends", "season"],
)
def test_a_pattern_is_learnt_and_the_spread_is_that_of_the_errors(signal):
    values = signal(np.arange(150.0))[:, None] + np.random.default_rng(0).normal(size=(150, 200))
    forecaster, noise, errors, spreads = (
        forecast.Forecaster.start("day", 200),
        np.ones(200),
        [],
        [],
    )
    for row in values:
        errors.append(row - forecaster.predict())
        spreads.append(
            forecaster.observe(row, noise, np.zeros(200, bool), None, learn=True).spreads
        )
    assert np.std(errors[60:]) < 1.45
    assert np.std(np.divide(errors, spreads)[60:]) == pytest.approx(1, abs=0.2)
