"""Every reduction of each back end against the dense float64 matrix."""

import numpy as np
import pytest
from dense_reference import block_sums, points
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from gramless import InputError
from gramless import kernels as k
from gramless.engine.gram import Gram
from gramless.kernels._ladder import Ladder
from gramless.kernels._rows import as_rows

BACKENDS = ["numpy", "numba"]


def gram(kernel, x, rows=None, columns=None, **options):
    return Gram([kernel._express(as_rows(x, "x"))], rows or slice(0, len(x)), columns, **options)


KERNELS = [
    (k.Gaussian(0.7), 3),
    (k.Matern(0.7, 0.5), 120),
    (k.Laplace(2) * k.Matern(1, 2.5) + 2 * k.RationalQuadratic(1, 0.5) ** 2, 5),
    (k.Periodic(2).on(0) * k.InverseMultiquadric(1) + k.WhiteNoise(0.1) + k.Delta(), 2),
    (k.Polynomial(3) + k.ExpDot().on(0, 1) + k.Taylor([1, 2, 3]).on(2), 30),
    (k.Distance() + k.Distance(0.5).on(0), 4),
    (k.Custom(lambda x, y: np.exp(-cdist(x, y))) * k.Gaussian(1), 3),
    (k.Constant(2), 1),
]


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("kernel", "width"), KERNELS, ids=lambda v: repr(v)[:24])
def test_reductions_match_the_dense_matrix(kernel, width, backend):
    x = points(601, width)
    dense, edges = kernel(x), np.array([0, 1, 1, 70, 333, 601])
    operator = gram(kernel, x, backend=backend)
    off_diagonal = dense - np.diag(dense.diagonal())
    expected = block_sums(off_diagonal, edges, edges)
    np.testing.assert_allclose(operator.bin_sums(edges)[0], expected, rtol=1e-11, atol=1e-11)
    np.testing.assert_allclose(operator.diagonal()[0], dense.diagonal(), atol=1e-12)
    np.testing.assert_allclose(operator.entries()[0], dense, atol=1e-12)
    np.testing.assert_allclose(operator.symmetric_product(x), dense @ x, atol=1e-10)
    summed = operator.summed(lambda rows, strip: x[rows].T @ strip[0])
    np.testing.assert_allclose(summed, x.T @ dense, atol=1e-10)

    cross = gram(kernel, x, slice(5, 300), slice(290, 601), backend=backend)
    vectors = points(311, 2, seed=1)
    np.testing.assert_allclose(cross.product(vectors)[0], dense[5:300, 290:] @ vectors, atol=1e-10)
    down, across = np.array([0, 100, 295]), np.array([0, 3, 311])
    expected = block_sums(dense[5:300, 290:], down, across)
    np.testing.assert_allclose(cross.bin_sums(down, across)[0], expected, rtol=1e-11)


@given(st.integers(2, 150), st.integers(1, 70), st.lists(st.floats(0, 1), max_size=12))
def test_any_tile_and_any_bins_change_only_the_rounding(count, tile, cuts):
    x = points(count, 3)
    edges = np.sort(np.r_[0, np.array(cuts) * count, count]).astype(int)
    expected = block_sums(k.Gaussian(0.7)(x) - np.eye(count), edges, edges)
    for backend in BACKENDS:
        sums = gram(k.Gaussian(0.7), x, backend=backend, tile=max(tile, count // 20)).bin_sums(
            edges
        )
        np.testing.assert_allclose(sums[0], expected, atol=1e-10)


@pytest.mark.parametrize("backend", BACKENDS)
def test_results_are_bitwise_equal_on_any_number_of_threads(backend, monkeypatch):
    x, edges, results = points(1500, 10), np.arange(0, 1501, 100), []
    for threads in ("1", "4"):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        results.append(gram(k.Gaussian(1), x, backend=backend, rough=True).bin_sums(edges))
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize(
    ("width", "spread"), [(2, 1), (10, 1), (130, 1), (2, 1e3), (10, 1e3), (130, 1e3), (2, 1e9)]
)
def test_rough_entries_keep_three_digits_however_far_apart_the_clusters(width, spread):
    x = points(200, width) + 1.7e9
    x[::2] += spread
    values = gram(k.Gaussian(1), x, backend="numba", rough=True).bin_sums(np.arange(201))
    expected = np.exp(-cdist(x, x, "sqeuclidean") / 2) - np.eye(200)
    np.testing.assert_allclose(values[0], expected, atol=1e-3)


def test_compiled_exp_and_log_keep_their_digits_over_the_whole_range():
    x = np.r_[1.0, np.linspace(-700, 700, 999)]
    operator = gram(k.ExpDot(), x, slice(1, 1000), slice(0, 1), backend="numba")
    np.testing.assert_allclose(operator.product(np.ones(1))[0], np.exp(x[1:]), rtol=2e-15)
    x = np.r_[0.0, np.geomspace(1e-3, 1e100, 999)]
    operator = gram(k.Distance(0.5), x, slice(1, 1000), slice(1, 1000), backend="numba")
    expected = k.Distance(0.5)(x[1:])[:, -1]
    np.testing.assert_allclose(operator.product(np.eye(999)[-1])[0], expected, atol=1e-13 * 1e50)


@pytest.mark.parametrize("rungs", [8, 16])
def test_each_rung_of_the_ladder_is_the_gaussian_of_its_bandwidth(rungs):
    x, ladder = points(100, 2), Ladder(1.0, rungs)
    operator = Gram(ladder.express(x), slice(0, 100), backend="numba", rough=True)
    for values, bandwidth in zip(operator.bin_sums(np.arange(101)), ladder.bandwidths, strict=True):
        np.testing.assert_allclose(values, k.Gaussian(bandwidth)(x) - np.eye(100), atol=1e-4)


@pytest.mark.parametrize("backend", BACKENDS)
def test_overflow_is_an_error_not_a_number(backend):
    with pytest.raises(InputError, match="overflows"):
        gram(k.ExpDot(), 100 * points(300, 1), backend=backend).bin_sums(np.array([0, 300]))
