"""The classic cases of examples/dependence.py, against their published figures."""

import numpy as np
import pandas as pd
import pytest
from support import assert_levels, shared

import gramless as gl
from examples import dependence as cases
from gramless.kernels import Gaussian, Linear


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_hsic_is_the_sum_of_squared_coco_values_and_an_mmd(rng):
    hsic, *others = cases.three_views(*cases.ring(rng, 30))
    assert hsic > 0
    assert others == pytest.approx([hsic, hsic])


def test_the_witnesses_see_a_ring_that_correlation_misses(rng):
    x, y = cases.ring(rng)
    found = gl.coco(x, y)
    assert abs(np.corrcoef(x, y)[0, 1]) < 0.1
    assert np.corrcoef(found.f(x).T, found.g(y).T)[0, 1] == pytest.approx(0.9, abs=0.05)


def test_the_second_pair_of_witnesses_can_show_more(rng):
    found = gl.coco(*cases.tilted_ring(rng), Gaussian(1.5), Gaussian(1.5), n_components=2)
    assert found.values[0] > found.values[1]
    assert found.correlations[1] > found.correlations[0] + 0.3


@pytest.mark.slow
def test_coco_falls_with_the_frequency_to_a_bias_that_falls_with_the_rows(rng):
    def coco(frequency, rows=1500):
        return np.mean([cases.narrow_coco(*cases.sinusoid(rng, frequency, rows)) for _ in range(8)])

    values, bias = [coco(frequency) for frequency in range(1, 7)], coco(0)
    assert values[:4] == pytest.approx([0.09, 0.07, 0.03, 0.02], abs=0.01)
    assert values[4:] == pytest.approx([bias, bias], rel=0.25)
    assert coco(0, 6000) == pytest.approx(bias / 2, rel=0.25)


def test_the_default_test_still_finds_the_highest_frequency(rng):
    assert gl.independence_test(*cases.sinusoid(rng, 6), rng=rng).pvalue == 0.001


def test_a_linear_kernel_is_blind_to_a_density_that_is_symmetric_in_y(rng):
    x, y = cases.symmetric_in_y(rng)
    mirrored = np.r_[x, x], np.r_[y, -y]
    assert gl.hsic(*mirrored, Gaussian(), Linear(), normalize=True) < 1e-12
    assert gl.hsic(*mirrored, Gaussian(), Gaussian(), normalize=True) > 0.05
    assert gl.independence_test(x, y, kernels=[Gaussian(), Gaussian()], rng=rng).pvalue == 0.001


@pytest.mark.slow
def test_three_variables_that_are_independent_only_in_pairs(rng):
    samples = [cases.independent_in_pairs(rng, 200) for _ in range(100)]
    assert_levels([gl.independence_test(x, z, rng=rng).pvalue for x, _, z in samples])
    for lancaster in False, True:
        assert gl.independence_test(*samples[0], lancaster=lancaster, rng=rng).pvalue == 0.001


def test_the_weather_at_german_stations_is_not_independent(rng):
    stations = pd.read_csv(shared("dwd_stations.csv"))
    three = stations.altitude, stations.temperature, stations.sunshine
    assert gl.independence_test(*three, rng=rng).pvalue == 0.001


@pytest.mark.slow
def test_the_script_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cases.main(shared("dwd_stations.csv"))
    assert "Dependence in 3 of 3 pairs" in capsys.readouterr().out
    assert {path.name for path in tmp_path.iterdir()} == {"ring.png", "tilted_ring.png"}
