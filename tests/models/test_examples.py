"""Each picture of examples/models.py shows what the docs say that it does."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from support import shared

from examples import models as examples


@pytest.mark.parametrize("draw", [examples.degrees, examples.penalties])
def test_the_second_fit_is_best(draw):
    assert np.argmin(draw(Figure())) == 1


def test_the_right_length_is_most_likely():
    assert np.argmax(examples.lengths(Figure())) == 1


def test_draws_of_lines_and_their_squares_are_polynomials():
    examples.priors(figure := Figure())
    curves = {axes.get_title(): axes.lines[0].get_ydata() for axes in figure.axes}
    assert len(curves) == 7
    assert np.abs(np.diff(curves["Lin"], 2)).max() < 1e-4 < np.abs(np.diff(curves["SE"], 2)).max()
    assert np.abs(np.diff(curves["Lin × Lin"], 3)).max() < 1e-4


@pytest.mark.slow
def test_kernel_pca_denoises_best():
    errors = examples.denoising(Figure())
    assert errors["kernel PCA"] < errors["PCA"] < errors["noisy"]


@pytest.mark.slow
def test_the_forecast_is_within_a_few_ppm():
    error, covered = examples.forecast(Figure(), shared("co2_monthly.csv"))
    assert error < 3
    assert covered >= 0.85


@pytest.mark.slow
def test_spam_is_filtered():
    assert examples.spam(Figure(), shared("sms_spam.csv")) > 0.98
