import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramless.features import sketches
from gramless.features.sketches import DistinctSample, Histogram


def numbers(seed, rows):
    rng = np.random.default_rng(seed)
    values = rng.standard_t(2, rows) * 10.0 ** rng.integers(-5, 9) + rng.choice([0, 1e3])
    return np.where(rng.random(rows) < 0.1, np.nan, values.round(rng.integers(0, 9)))


@given(st.integers(0, 999), st.integers(0, 3000), st.floats(0, 1))
def test_the_sum_of_two_sketches_is_the_sketch_of_both(seed, rows, cut):
    values = numbers(seed, rows)
    parts = np.split(values, [int(cut * rows)])
    for sketch in Histogram.of, lambda part: DistinctSample.of(sketches.of_numbers(part)):
        whole, added = sketch(values), sketch(parts[1]) + sketch(parts[0])
        np.testing.assert_equal(vars(added), vars(whole))


@pytest.mark.parametrize("draw", ["normal", "lognormal", "uniform"])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_quantiles_are_close_to_numpys(draw, offset):
    values = getattr(np.random.default_rng(0), draw)(size=20_000) + offset
    levels = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
    expected = np.quantile(values, levels)
    found = Histogram.of(values).quantiles(levels)
    np.testing.assert_allclose(found - offset, expected - offset, atol=0.02 * np.ptp(expected))


def test_a_few_values_are_kept_exactly():
    found = Histogram.of(np.array([-2.5, 0.0, -0.0, 7, 7, np.nan]))
    assert (found.bounds[0].tolist(), found.counts.tolist()) == ([-2.5, 0, 7], [1, 2, 2])


@pytest.mark.parametrize("distinct", [1, 255, 1000, 100_000])
def test_distinct_values_are_counted(distinct):
    sample = DistinctSample.of(sketches.of_numbers(np.arange(3.0 * distinct) % distinct))
    assert sample.distinct == pytest.approx(distinct, rel=0.2 * (distinct > 255))
    assert set(sample.counts) == {3}


def test_the_overlap_of_two_sets_is_estimated():
    a, b = (DistinctSample.of(sketches.of_numbers(np.arange(k, k + 9000.0))) for k in (0, 6000))
    assert a.share_in(b) == pytest.approx(1 / 3, abs=0.1)
