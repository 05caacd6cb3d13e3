"""The compiled steps that summarise all of a sample's columns at once, beside pandas and SciPy."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from gramless.features.profile import traits_of_numbers
from gramless.features.sketches import DistinctSample, Histogram
from gramless.inference.history.summaries import values
from gramless.inference.history.summaries.ranking import Ranking
from gramless.inference.history.summaries.relations import Relations

seeds = st.integers(0, 10**6)


def sample(seed, rows):
    rng = np.random.default_rng(seed)
    kind, x = rng.integers(3, size=rows) * 1.0, rng.normal(size=rows)
    table = pd.DataFrame({"kind": kind, "tied": (x + kind).round(1), "x": x, "none": np.nan})
    table = table.mask(rng.random(table.shape) < 0.05)
    return table, {
        name: values.of_numbers(name, "number", table[name].to_numpy()) for name in table
    }


@given(seeds, st.integers(1, 400))
@settings(max_examples=25)
def test_short_columns_are_sketched_together_as_they_are_alone(seed, rows):
    """Added to nothing, an exact sketch is cut down by other code."""
    columns = list(sample(seed, rows)[1].values())
    histograms = Histogram.of_each([one.numbers for one in columns])
    samples = DistinctSample.of_each([one.hashes for one in columns])
    for one, histogram, distinct in zip(columns, histograms, samples, strict=True):
        hashes, counts = np.unique(one.hashes[one.hashes > 0], return_counts=True)
        np.testing.assert_array_equal(
            [distinct.hashes, distinct.counts], [hashes[:256], counts[:256]]
        )
        exact = Histogram.exact(*np.unique(one.numbers[one.hashes > 0], return_counts=True))
        exact += Histogram.exact(np.zeros(0), np.zeros(0, int))
        assert (histogram.dropped, histogram.ends) == (exact.dropped, exact.ends)
        assert (list(histogram.keys), list(histogram.counts)) == (
            list(exact.keys),
            list(exact.counts),
        )


@given(seeds, st.integers(60, 300))
@settings(max_examples=15)
def test_relations_are_those_of_their_definitions(seed, rows):
    table, columns = sample(seed, rows)
    table = table.drop(columns="none")
    found = Relations.of(Ranking.of(columns, rows), list(table), "")
    ranks = (table.rank() - 0.5) / table.count()
    scores = pd.DataFrame(stats.norm.ppf(ranks), columns=table.columns)
    np.testing.assert_allclose(found.correlations, scores.fillna(0).corr(), atol=1e-5)
    for a, b in (0, 1), (1, 2), (2, 0):
        own = ranks.iloc[:, b].dropna().to_numpy()
        chance = np.abs(own[:, None] - own).sum() / len(own) / (len(own) - 1)
        order = table.iloc[:, a].dropna().sort_values(kind="stable").index
        gap = ranks.iloc[order, b].diff().abs().mean() / chance
        np.testing.assert_allclose(found.gaps[a, b], gap, rtol=1e-4)
    whole = stats.zscore(table.dropna().to_numpy())
    left = np.linalg.lstsq(whole[:, :2], whole[:, 2])[1] / len(whole)
    np.testing.assert_allclose(found.unexplained[0, 2], left**0.5, rtol=1e-4)
    for (_, level, size), figures in zip(found.segments, found.in_segments[:, :, 2].T, strict=True):
        inside = table.kind == int(level)
        median = table.x[inside].quantile(0.5, "lower")
        expected = [inside.sum(), median, scores.x[inside].mean(), table.x[inside].isna().mean()]
        np.testing.assert_allclose([size, *figures], expected, atol=1e-5)
    assert len(found.segments) == 3


@given(seeds, st.integers(1, 3000))
@settings(max_examples=25)
def test_a_histogram_s_quantiles_lie_in_the_buckets_of_the_true_ones(seed, rows):
    rng = np.random.default_rng(seed)
    numbers, levels = rng.standard_cauchy(rows).round(2), np.r_[rng.random(20), 0, 1].reshape(2, -1)
    histogram = Histogram.of(numbers)
    truth, found = np.quantile(numbers, levels, method="inverted_cdf"), histogram.quantiles(levels)
    low, high = histogram.bounds[:, histogram.bounds[1].searchsorted(truth)]
    assert ((low <= truth) & (low - 1e-9 <= found) & (found <= high)).all()
    assert (histogram.bounds[1, :-1] < histogram.bounds[0, 1:]).all()


def test_each_column_has_its_own_decimals_and_grids():
    numbers, counts = np.array([0.5, 1.25, 3, 100, 2000]), np.array([1, 1, 2, 3, 1])
    small, empty, large = traits_of_numbers(numbers, counts, [0, 3, 3, 5])
    assert (small["decimals"], small["fractions"], small["on 0.1"]) == (0.75, 0.5, 0.75)
    assert (empty["decimals"], large["decimals"], large["on 100"], large["on 1000"]) == (
        0,
        0,
        1,
        0.25,
    )
    assert "on 10" not in small
