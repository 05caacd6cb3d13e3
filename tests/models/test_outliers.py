"""Wild targets are left out and named, and large targets that are real are kept."""

import numpy as np
import pytest
from support import wavy

import gramless as gl
from gramless.kernels._rows import as_rows
from gramless.models import outliers
from gramless.models.observations import Observations


def wild_rows(x, y):
    return outliers.without_wild(Observations.of(as_rows(x, "x"), y), None, 0)[1].places.tolist()


@pytest.mark.parametrize("model", [gl.GaussianProcess, gl.KernelRidge])
def test_one_target_in_twenty_in_a_wrong_unit_is_left_out_and_named(model):
    x, y = wavy(160, 2)
    y, factors = y + 6, np.r_[[10, 100] * 4, np.ones(152)]
    dirty, clean = model().fit(x, y * factors), model().fit(x[8:], y[8:])
    assert dirty.outliers_.tolist() == [*range(8)]
    assert f"row 1 ({100 * y[1]:.3f}".rstrip("0") in dirty.notices_[0]
    np.testing.assert_allclose(dirty.predict(x), clean.predict(x))


@pytest.mark.parametrize("stand_in", [9999, -999])
def test_one_stand_in_value_is_left_out_when_a_warp_is_asked_for(stand_in):
    x = np.linspace(0, 6, 120)[:, None]
    y = np.sin(x[:, 0]) + np.random.default_rng(0).normal(0, 0.05, 120)
    y[40] = stand_in
    model = gl.GaussianProcess("matern", warp=True).fit(x, y)
    assert f"row 40 ({stand_in})" in model.notices_[0]
    np.testing.assert_allclose(model.predict(x), np.sin(x[:, 0]), atol=0.08)


def test_a_kernel_or_a_penalty_that_is_given_keeps_every_row():
    x, y = wavy(30, 1)
    y[0] = 9999
    for model in gl.GaussianProcess("gaussian"), gl.KernelRidge(penalty=1):
        assert len(model.fit(x, y).X_fit_) == 30


def test_a_target_that_is_wild_only_for_its_inputs_is_found_past_the_first_block(monkeypatch):
    monkeypatch.setattr(outliers, "_ROWS_TO_FIT", 100)
    x = np.random.default_rng(0).normal(size=(250, 1))
    y = np.exp(1.5 * x[:, 0] + np.random.default_rng(1).normal(0, 0.1, 250))
    y[::25] *= 10
    assert np.sum(y[::25] < np.delete(y, np.s_[::25]).max()) >= 8
    assert wild_rows(x, y) == [*range(0, 250, 25)]


def test_tenfold_targets_are_told_from_a_skewed_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(180, 2))
    y = rng.lognormal(x[:, 0] / 2, 0.45) * np.where(np.arange(180) < 9, 10, 1)
    found = set(wild_rows(x, y))
    assert len(found & {*range(9)}) >= 7
    assert len(found - {*range(9)}) <= 1


TAILS = {
    "log-normal": lambda rng, x: rng.lognormal(x[:, 0], 1.5),
    "Pareto": lambda rng, x: (1 + rng.pareto(1.5, len(x))) * np.exp(x[:, 0] / 2),
    "rare claims": lambda rng, x: (rng.random(len(x)) < 0.04) * rng.gamma(2, 50, len(x)),
    "a rare kind": lambda rng, x: rng.normal(10, 1, len(x)) * np.where(x[:, 1] > 1.8, 20, 1),
}


@pytest.mark.parametrize("tail", TAILS)
def test_large_targets_that_are_real_are_kept(tail):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(180, 2))
    assert wild_rows(x, TAILS[tail](rng, x)) == []


def test_a_peak_that_recurs_is_kept():
    days = np.arange(180.0)
    y = np.random.default_rng(0).normal(10, 1, 180) * np.where(days % 30 == 29, 10, 1)
    assert wild_rows(days, y) == []
    assert len(wild_rows(np.random.default_rng(0).permutation(days), y)) == 6
