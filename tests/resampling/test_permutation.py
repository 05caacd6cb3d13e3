import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gramless.resampling import evidence, permutation


def assert_sound(design, m, n):
    assert sorted(design.order) == list(range(m + n))
    np.testing.assert_array_equal(design.observed, design.order >= m)
    assert (np.diff(design.edges) > 0).all()


@given(st.integers(2, 3000), st.integers(2, 3000))
def test_rows_are_all_kept_and_the_sizes_never_change(m, n):
    design = permutation.of_rows(m, n, 128, 19, np.random.default_rng(0))
    assert_sound(design, m, n)
    assert set(design.sizes[0]) == {m}
    assert len(design.edges) <= 128 + 3


@given(st.integers(20, 500), st.integers(20, 500), st.integers(1, 20))
def test_stretches_stay_whole(m, n, length):
    design = permutation.of_stretches(m, n, length, 19, np.random.default_rng(0))
    assert_sound(design, m, n)
    assert all((np.diff(rows) == 1).all() for rows in np.split(design.order, design.edges[1:-1]))


@given(*[st.lists(st.integers(0, 300), min_size=2, max_size=400).map(np.array)] * 2)
def test_a_group_moves_whole_or_has_its_parts_swapped(first, second):
    design = permutation.of_groups(first, second, 32, 19, np.random.default_rng(0))
    assert_sound(design, len(first), len(second))
    groups = np.r_[first, second][design.order]
    flipped = design.labels[:, design.bins] != design.observed
    for group in np.unique(groups):
        assert (flipped[:, groups == group] == flipped[:, [np.argmax(groups == group)]]).all()


def test_the_layout_says_nothing_of_the_labels():
    rng = np.random.default_rng(0)
    first_bins = [permutation.of_rows(40, 40, 128, 1, rng).labels[0, 0] for _ in range(400)]
    assert stats.binomtest(int(sum(first_bins)), 400).pvalue > 0.001


def test_the_observed_labelling_is_counted_and_ties_count_against_rejection():
    assert evidence.pvalue(np.array([9.0, 1, 2, 3])) == 0.25
    assert evidence.pvalue(np.array([3.0, 1, 2, 3 - 1e-12])) == 0.5


def test_surprise_is_minus_log_p_and_treats_all_labellings_alike():
    rng = np.random.default_rng(0)
    statistics, shuffle = rng.poisson(30, size=(1000, 2)).astype(float), rng.permutation(1000)
    surprise = evidence.surprise(statistics)
    ranked = -np.log(stats.rankdata(-statistics, "max", axis=0) / 1000)
    np.testing.assert_allclose(surprise[ranked < 4], ranked[ranked < 4])
    np.testing.assert_allclose(evidence.surprise(statistics[shuffle]), surprise[shuffle])


def test_adjusted_pvalues_of_independent_statistics_are_holm_sidak():
    surprises = np.random.default_rng(0).exponential(size=(40_000, 3))
    surprises[0] = -np.log([0.04, 0.01, 0.5])
    expected = [1 - 0.96**2, 1 - 0.99**3, 0.5]
    np.testing.assert_allclose(evidence.adjusted_pvalues(surprises), expected, rtol=0.08)
