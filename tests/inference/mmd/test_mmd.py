import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics.pairwise import rbf_kernel
from support import assert_levels, slow_but

import gramless as gl
from gramless.kernels import CharNgrams, Distance, Gaussian, Linear, Precomputed, WordNgrams

BACKENDS = ["numpy", "numba"]


def dense_mmd(x, y, unbiased=True):
    xx, yy = (rbf_kernel(s, gamma=0.5) for s in (x, y))
    within = ((k.sum() - unbiased * len(k)) / (len(k) * (len(k) - unbiased)) for k in (xx, yy))
    return sum(within) - 2 * rbf_kernel(x, y, gamma=0.5).mean()


@pytest.mark.parametrize("backend", BACKENDS)
def test_closed_form(backend):
    x, y = [0, 1, 2], [1, 3]
    assert gl.mmd(x, y, Gaussian(1), backend=backend) == pytest.approx(-0.4038779355, abs=1e-10)
    assert gl.mmd(x, y, Gaussian(1), False, backend=backend) == pytest.approx(
        0.2119659115, abs=1e-10
    )


@given(st.integers(2, 400), st.integers(2, 400), st.booleans(), st.sampled_from(BACKENDS))
def test_matches_a_dense_reference(m, n, unbiased, backend):
    rng = np.random.default_rng(m)
    x, y = rng.normal(size=(m, 3)), rng.normal(0.3, size=(n, 3))
    found = gl.mmd(x, y, Gaussian(1), unbiased, backend=backend)
    assert found == pytest.approx(dense_mmd(x, y, unbiased), abs=1e-11)


def test_the_distance_kernel_gives_energy_distance():
    x, y = np.random.default_rng(0).gamma([[1], [2]], size=(2, 60))
    assert 2 * gl.mmd(x, y, Distance(), False) == pytest.approx(stats.energy_distance(x, y) ** 2)


def test_the_pvalue_matches_a_full_enumeration():
    rows = np.random.default_rng(3).normal(size=(9, 1)) + np.arange(9)[:, None] / 4
    splits = [np.isin(np.arange(9), c) for c in itertools.combinations(range(9), 4)]
    values = np.array([dense_mmd(rows[s], rows[~s]) for s in splits])
    result = gl.mmd_test(rows[:4], rows[4:], Gaussian(1), n_permutations=20_000, rng=0)
    assert result.statistic == pytest.approx(values[0])
    assert result.pvalue == pytest.approx(np.mean(values >= values[0] - 1e-12), abs=0.01)


@pytest.mark.parametrize("kernel", [None, Gaussian(1)])
def test_the_extremes(kernel):
    x, y = np.random.default_rng(0).normal([[0], [100]], size=(2, 50))
    assert gl.mmd_test(x, y, kernel, n_permutations=99, rng=0).pvalue == 0.01
    assert gl.mmd_test(np.full(300, 7.0), np.full(90, 7.0), kernel, rng=0).pvalue == 1


NULLS = {
    "unequal": lambda rng: (rng.normal(size=500), rng.normal(size=30)),
    "sorted": lambda rng: (np.sort(rng.normal(size=500)), np.sort(rng.normal(size=30))),
    "mostly zero": lambda rng: rng.random((2, 150, 3)) < 0.1,
}


@pytest.mark.parametrize("draw", slow_but(["mostly zero"], NULLS))
@pytest.mark.parametrize("kernel", [None, Gaussian()], ids=["ladder", "one kernel"])
@pytest.mark.usefixtures("one_thread")
def test_level(draw, kernel):
    rng = np.random.default_rng(1)
    runs = (gl.mmd_test(*draw(rng), kernel, n_permutations=99, rng=rng) for _ in range(300))
    assert_levels([result.pvalue for result in runs])


def test_finds_changes_that_one_median_bandwidth_misses():
    rng = np.random.default_rng(2)
    assert gl.mmd_test(rng.random(500) < 0.1, rng.random(500) < 0.25, rng=0).reject
    x, y = rng.normal(size=(2, 100, 2)) * [1, 1e4]
    assert gl.mmd_test(x, y + np.array([3, 0]), rng=0).reject
    x, y = 40 * rng.integers(2, size=(2, 400, 2)) + rng.normal(size=(2, 400, 2)) * [[[1]], [[1.5]]]
    assert gl.mmd_test(x, y, rng=0).reject
    assert not gl.mmd_test(x, y, Gaussian(), rng=0).reject


@pytest.mark.parametrize("kernel", [None, Gaussian()])
@pytest.mark.parametrize("change", [lambda v: v + 1.7e9, lambda v: v * 1000, lambda v: v * 1e-4])
def test_units_and_origin_change_nothing(kernel, change):
    x, y = np.random.default_rng(4).normal([[[0]], [[0.1]]], size=(2, 300, 2))
    assert (
        gl.mmd_test(change(x), change(y), kernel, rng=0).pvalue
        == gl.mmd_test(x, y, kernel, rng=0).pvalue
    )


def test_back_ends_agree_and_the_global_generator_is_untouched():
    x, y = np.random.default_rng(5).normal([[[0]], [[0.05]]], size=(2, 400, 5))
    state = str(np.random.get_state())  # noqa: NPY002
    assert len({gl.mmd_test(x, y, rng=0, backend=backend).pvalue for backend in BACKENDS}) == 1
    assert str(np.random.get_state()) == state  # noqa: NPY002


def test_the_witness_is_the_difference_of_mean_embeddings():
    x, y, points = np.random.default_rng(6).normal([[[0]], [[1]], [[0]]], size=(3, 80, 2))
    expected = rbf_kernel(points, x, 0.5).mean(axis=1) - rbf_kernel(points, y, 0.5).mean(axis=1)
    np.testing.assert_allclose(gl.mmd_test(x, y, Gaussian(1), rng=0).witness(points), expected)
    ladder = gl.mmd_test(x, y, rng=0)
    assert ladder.witness([[-1, -1]])[0] > 0 > ladder.witness([[2, 2]])[0]


def test_documents_and_precomputed_kernels_go_through_the_same_test():
    rng = np.random.default_rng(7)
    x, y = (
        [" ".join(rng.choice(w.split(), 5)) for _ in range(40)]
        for w in ("to be or not", "to be is it")
    )
    with pytest.warns(gl.NotCharacteristicWarning):
        assert gl.mmd_test(x, y, WordNgrams() + CharNgrams(), rng=0).reject
    points = rng.normal(size=(60, 2))
    found = gl.mmd(range(30), range(30, 60), Precomputed(rbf_kernel(points, gamma=0.5)))
    assert found == pytest.approx(dense_mmd(points[:30], points[30:]))


def test_warns_of_a_kernel_that_is_not_characteristic():
    with pytest.warns(gl.NotCharacteristicWarning, match="Linear"):
        gl.mmd_test([1, 2, 3], [4, 5, 6], Linear(), rng=0)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([[1, 2], [3, np.nan]], {}, "row 1, column 1"),
        ([[1, 2], [np.inf, 4]], {}, "row 1, column 0"),
        ([[1, 2]], {}, "at least 2"),
        ([[1], [2]], {}, "1 column"),
        (np.eye(2), {"alpha": 5}, "between 0 and 1"),
        (np.eye(2), {"n_permutations": 9}, "never reject"),
        (np.eye(2), {"method": "magic"}, "method"),
        (np.eye(2), {"backend": "abacus"}, "backend"),
        (np.eye(2), {"rng": -1}, "rng"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.mmd_test(x, np.eye(2), **options)
