"""`independence_test` of two variables and of many."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from scipy.spatial.distance import cdist
from support import assert_levels, customers, slow_but

import gramless as gl
from gramless.kernels import Gaussian, Linear, WordNgrams


def pvalues(draw, runs, **options):
    streams = np.random.default_rng(5).spawn(runs)
    return [
        gl.independence_test(*draw(rng), n_permutations=39, rng=rng, **options).pvalue
        for rng in streams
    ]


def gaussian(x):
    return np.exp(-cdist(x, x, "sqeuclidean") / 2)


def correlated(rng, rows, width):
    return rng.normal(size=(rows, 1)) + rng.normal(0, 0.5, (rows, width))


NULLS = {
    "ten rows": lambda rng: rng.normal(size=(2, 10)),
    "sorted, with heavy tails": lambda rng: (np.sort(rng.normal(size=90)), rng.standard_cauchy(90)),
    "missing values and a category": lambda rng: (
        customers(rng, 60).spend,
        customers(rng, 60).plan,
    ),
    "blocks of unlike widths": lambda rng: [correlated(rng, 24, width) for width in (1, 2, 4)],
}


@pytest.mark.parametrize("draw", slow_but(["ten rows"], NULLS))
@pytest.mark.usefixtures("one_thread")
def test_the_level_is_exact(draw):
    assert_levels(pvalues(draw, 300))


@pytest.mark.usefixtures("one_thread")
def test_the_level_holds_with_mostly_zeros():
    assert_levels(pvalues(lambda rng: 1.0 * (rng.random((2, 100)) < 0.1), 300), exact=False)


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
def test_the_level_holds_with_chosen_kernels():
    assert_levels(pvalues(lambda rng: rng.normal(size=(2, 40, 2)), 300, kernels=[Gaussian()] * 2))


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
def test_lancaster_ignores_a_dependent_pair():
    def draw(rng):
        x, noise, z = rng.normal(size=(3, 30))
        return x, x + noise / 3, z

    assert_levels(pvalues(draw, 150, lancaster=True), exact=False)
    assert np.mean(np.array(pvalues(draw, 10)) <= 0.05) == 1


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
def test_groups_keep_the_level_on_clustered_rows():
    shops = np.repeat(np.arange(32), 4 + np.arange(32) % 5)

    def draw(rng):
        return rng.normal(size=(2, 32))[:, shops] + rng.normal(0, 0.4, (2, len(shops)))

    assert np.mean(np.array(pvalues(draw, 30, ordered=False)) <= 0.05) > 0.3
    assert_levels(pvalues(draw, 200, groups=shops))


@pytest.mark.slow
@pytest.mark.usefixtures("one_thread")
def test_stretches_keep_the_level_on_time_series_and_find_a_link():
    def draw(rng):
        return signal.lfilter([1], [1, -0.9], rng.normal(size=(2, 2100)))[:, 100:]

    assert np.mean(np.array(pvalues(draw, 30, ordered=False)) <= 0.05) > 0.3
    assert_levels(pvalues(draw, 200), exact=False)
    x, noise = draw(np.random.default_rng(0))
    assert gl.independence_test(x, abs(x) + noise, ordered=True, rng=0).reject
    assert "taken as ordered" in gl.independence_test(x, noise, rng=0).notices[0]


@pytest.mark.parametrize(
    "link",
    [
        lambda x, noise: x + 2 * noise,
        lambda x, noise: x * noise,
        lambda x, noise: np.cos(6 * x) + noise / 2,
        lambda x, noise: np.where(abs(x) + noise / 2 > 1, "far", "near"),
        lambda x, noise: np.where(abs(x) > 1, np.nan, noise),
        lambda x, noise: [f"the {'big' if v > 0 else 'small'} dog, number {v:.5f}" for v in x],
    ],
)
def test_any_shape_of_dependence_is_found(link):
    x, noise = np.random.default_rng(1).normal(size=(2, 300))
    assert gl.independence_test(x, link(x, noise), n_permutations=99, rng=0).pvalue == 0.01


def test_one_column_among_many_is_found():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 30))
    y = x[:, 17] + rng.normal(0, 2, 300)
    for table in x, pd.DataFrame(x), pl.DataFrame(x), {"embedding": list(x)}:
        assert gl.independence_test(table, y, n_permutations=99, rng=0).pvalue == 0.01


def test_documents_take_a_kernel_of_their_own():
    labels = np.arange(60) % 2
    texts = [f"{('good', 'bad')[label]} film {k}" for k, label in enumerate(labels)]
    with pytest.warns(gl.NotCharacteristicWarning):
        assert gl.independence_test(texts, labels, kernels=[WordNgrams(), None], rng=0).reject


@given(st.integers(0, 99), st.sampled_from([(1e4, 0), (1e-4, 0), (1, 1.7e9)]))
def test_units_change_nothing(seed, change):
    x, noise = np.random.default_rng(seed).normal(size=(2, 40))
    y = x / 3 + noise
    first, second = (
        gl.independence_test(x, v, n_permutations=99, rng=1) for v in (y, y * change[0] + change[1])
    )
    assert first.pvalue == second.pvalue >= 0.01


def test_threads_change_nothing_and_the_global_generator_is_left_alone(monkeypatch):
    x, y, z = np.random.default_rng(0).normal(size=(3, 600, 2))
    state, found = np.random.get_state()[1].copy(), []  # noqa: NPY002
    for threads in "1", "4":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        found.append([gl.independence_test(x, y, given=g, rng=3) for g in (None, z)])
    assert found[0] == found[1]
    assert (np.random.get_state()[1] == state).all()  # noqa: NPY002


@pytest.mark.parametrize("constant", [[0.1] * 50, ["a"] * 50, [None] * 50, np.ones((50, 3))])
def test_nothing_depends_on_a_constant(constant):
    x, y = np.random.default_rng(0).normal(size=(2, 50))
    for options in {}, {"given": y}:
        result = gl.independence_test(x, constant, rng=0, **options)
        assert (result.statistic, result.pvalue, result.reject) == (0, 1, False)


def test_with_chosen_kernels_the_statistics_are_the_published_ones():
    rng = np.random.default_rng(0)
    x, y, noise = rng.normal(size=(3, 60, 1))
    z, kernels = x * y + noise / 2, [Gaussian(1.0)] * 3
    k, m, q = grams = np.array([gaussian(v) for v in (x, y, z)])

    two = gl.independence_test(x, z, kernels=kernels[:2], rng=0)
    assert two.statistic == pytest.approx(gl.hsic(x, z, *kernels[:2]), rel=1e-4)
    means = grams.mean(axis=1)
    dhsic = (k * m * q).mean() + means.mean(axis=1).prod() - 2 * means.prod(axis=0).mean()
    three = gl.independence_test(x, y, z, kernels=kernels, rng=0)
    assert three.statistic == pytest.approx(dhsic, rel=1e-9)
    h = np.eye(60) - 1 / 60
    lancaster = gl.independence_test(x, y, z, kernels=kernels, lancaster=True, rng=0)
    assert lancaster.statistic == pytest.approx((h @ grams @ h).prod(axis=0).mean(), rel=1e-3)


def test_the_parity_of_four_bits_is_found():
    bits = np.random.default_rng(0).integers(2, size=(3, 200))
    assert gl.independence_test(*bits, rng=0).pvalue > 0.05
    assert gl.independence_test(*bits, bits.sum(axis=0) % 2, rng=0).pvalue == 0.001


def test_too_few_groups_are_pointed_out():
    x = np.arange(30.0)
    result = gl.independence_test(x, x, groups=x // 10, rng=0)
    assert not result.reject
    assert "too few rows or groups" in result.notices[-1]


X = np.arange(30.0)


@pytest.mark.parametrize(
    ("variables", "options", "message"),
    [
        ([X], {}, "2 to 100 variables, but got 1.*gramless.dependence"),
        ([X] * 101, {}, "but got 101"),
        ([X, X[1:]], {}, "x has 30 rows, and y has 29"),
        ([X[:1], X[:1]], {}, "at least 4"),
        ([X, X], {"given": X[1:]}, "given has 29"),
        ([X[:9], X[:9]], {"given": X[:9]}, "at least 20 rows"),
        ([X, X, X], {"given": X}, "two variables"),
        ([X, X], {"lancaster": True}, "three variables"),
        ([X, X], {"groups": X[1:]}, "29 labels"),
        ([X, X], {"groups": X, "ordered": True}, "not both"),
        ([X, X], {"kernels": Linear()}, "list of 2"),
        ([X, X], {"kernels": [Gaussian(), None], "given": X}, "own kernels"),
        ([X, np.r_[X[1:], np.inf]], {"kernels": [None, Gaussian()]}, "y.*row"),
        ([X, X], {"n_permutations": 9}, "n_permutations"),
        ([X, X], {"alpha": 5}, "alpha"),
    ],
)
def test_bad_input_names_its_cause(variables, options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.independence_test(*variables, **options)


def test_the_statistic_of_a_narrow_kernel_is_hsic():
    x, narrow = np.random.default_rng(0).random(600), gl.kernels.Gaussian(0.001)
    found = gl.independence_test(x, x, kernels=[narrow, narrow], rng=0)
    assert found.statistic == pytest.approx(gl.hsic(x, x, narrow, narrow))


def test_row_numbers_of_a_precomputed_kernel_are_no_time_series():
    samples, rows = np.random.default_rng(0).normal(size=(2, 200)), np.arange(200)
    kernels = [gl.kernels.Precomputed(gl.kernels.Gaussian()(x), True) for x in samples]
    assert gl.independence_test(rows, rows, kernels=kernels, rng=0).notices == []


def test_series_that_pandas_would_align_get_a_notice():
    x, y = map(pd.Series, np.random.default_rng(0).normal(size=(2, 50)))
    assert gl.independence_test(x, y, rng=0).notices == []
    assert "by position" in gl.independence_test(x, y.sort_values(), rng=0).notices[0]
    assert "by position" in gl.dependence({"x": x, "y": y.sort_values()}, rng=0).notices[0]
