"""Each compiled step of the pass from rows to sums, beside plain NumPy."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramless.columns import precision
from gramless.columns.cells import Intervals
from gramless.columns.number import Numbers
from gramless.features import hashing
from gramless.features.bins import Bins
from gramless.features.panels import Panel
from gramless.features.sketches import DistinctSample, Histogram, of_numbers
from gramless.inference.history.summaries import values

seeds = st.integers(0, 10**6)
DRAWS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy": lambda rng, n: rng.standard_cauchy(n) ** 5,
    "counts": lambda rng, n: rng.poisson(3, n) * 1.0,
    "sorted": lambda rng, n: np.arange(n) + 1.7e9,
    "alternating": lambda rng, n: np.where(np.arange(n) % 4, rng.normal(size=n), 1.0),
    "extreme": lambda rng, n: rng.choice([-np.inf, -1e308, -0.0, 0, 5e-324, 1e308, np.inf], n),
}


def drawn(kind, seed, rows):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(rows) < 0.05, np.nan, DRAWS[kind](rng, rows))


@given(st.sampled_from(list(DRAWS)), st.sampled_from(list(DRAWS)), seeds)
def test_cells_are_those_of_a_binary_search(fitted, placed, seed):
    cells = Intervals.fit(drawn(fitted, seed, 700))
    new = np.r_[drawn(placed, seed + 1, 1100), cells.lows, np.nextafter(cells.lows, 0), -np.nan]
    truth = np.where(np.isnan(new), 0, np.searchsorted(cells.lows[1:], new, "right") + 1)
    np.testing.assert_array_equal(cells.place(new), truth)


@pytest.mark.parametrize("kind", DRAWS)
def test_the_sketches_of_many_rows_are_the_sums_of_those_of_few(kind):
    """Small parts are simply sorted, while the whole goes through the table of counts."""
    numbers = drawn(kind, 0, 8192 * 4)
    parts = np.split(numbers, 32)
    whole, summed = Histogram.of(numbers), sum(map(Histogram.of, parts[1:]), Histogram.of(parts[0]))
    assert (whole.dropped, whole.ends) == (summed.dropped, summed.ends)
    np.testing.assert_array_equal([whole.keys, whole.counts], [summed.keys, summed.counts])
    sample = DistinctSample.of(hashes := of_numbers(numbers))
    least = sorted(Counter(hashes[hashes > 0].tolist()).items())[:256]
    assert list(zip(sample.hashes.tolist(), sample.counts.tolist(), strict=True)) == least


def test_numbers_keep_their_hashes():
    numbers = np.array([0.0, -0.0, 1.5, -2e300, np.inf])
    np.testing.assert_array_equal(of_numbers(numbers), hashing.short((numbers + 0).view(np.uint64)))
    assert of_numbers(np.array([np.nan]))[0] == 0


@given(st.floats(1e-9, 1e11), st.sampled_from([-1, 1]))
def test_numbers_are_rounded_to_twelve_digits_or_to_their_decimals(size, sign):
    number = np.array([sign * size])
    (rounded,) = values.of_numbers("x", "number", number).numbers
    assert rounded == float(f"{rounded:.11e}") == pytest.approx(number[0], rel=5.01e-12, abs=0)
    assert precision.applied(number, {"decimals": 6}) == (number.round(6) if size < 1e8 else number)


@given(seeds, st.integers(0, 900))
def test_rows_are_sorted_counted_and_added_up_by_bins(seed, rows):
    rng = np.random.default_rng(seed)
    numbers, cells = rng.choice([0, 1, 3], rows), rng.integers(2, size=rows, dtype=np.int16)
    order, bins = Bins.sorting(numbers, 5)
    np.testing.assert_array_equal(order, np.argsort(numbers, kind="stable"))
    members, features = numbers == np.arange(5)[:, None], rng.normal(size=(rows, 3))
    np.testing.assert_array_equal(bins.counts(cells[order], 2), members @ np.eye(2)[cells])
    sums = bins.sums(np.asfortranarray(features[order]))
    np.testing.assert_allclose(sums, members @ features, atol=1e-10)


def test_values_from_other_rows_stand_out_as_strays():
    x, noise = np.random.default_rng(0).normal(size=(2, 3000))
    y = np.r_[-x[:30], x[30:] + noise[30:] / 10]
    columns = [Numbers(own).encoded(name) for name, own in (("x", x), ("y", y))]
    panel = Panel(columns, [0, 1])
    residuals = panel.residuals(features := panel.features(columns))
    unit, left = (features - panel.centre) / panel.spread, residuals.var(axis=0) + 1e-3
    ratios = ((residuals**2 / left - unit**2 + np.log(left)) / 2).clip(-8, 8)[:, [0, 2]]
    strays = panel.shuffle_scores(features, residuals)
    np.testing.assert_allclose(strays, np.tanh(np.log1p(np.exp(ratios - 0.5)) / 3), atol=1e-3)
    assert strays[:30].mean() > 10 * strays[30:].mean()
