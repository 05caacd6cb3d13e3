import tracemalloc
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse, stats
from sklearn.metrics.pairwise import rbf_kernel
from support import assert_levels

import gramless as gl
from benchmarks import one_pass as blobs
from gramless.inference.mmd.blocks import optimal_weights
from gramless.kernels import Delta, Gaussian, Laplace, Linear

METHODS = ["linear", "block", "nystrom"]


def samples(rows, shift=0.0, rng=0):
    x, y = np.random.default_rng(rng).normal(size=(2, rows, 2))
    return x, y + np.array([shift, 0])


def in_order(x, y, *arguments, **options):
    return gl.mmd_test(iter([x]), iter([y]), *arguments, rng=0, **options)


def test_the_linear_test_is_the_published_one():
    x, y = samples(20_001, 0.2)

    def k(u, v):
        return np.exp(-((u - v) ** 2).sum(axis=1) / 2)

    (x1, x2), (y1, y2) = ((z[:-1:2], z[1::2]) for z in (x, y))
    h = k(x1, x2) + k(y1, y2) - k(x1, y2) - k(x2, y1)
    found = in_order(x, y, Gaussian(1), "linear")
    assert (found.rows, found.statistic) == (20_000, pytest.approx(h.mean()))
    sigma = h.std(ddof=1)
    assert found.threshold == pytest.approx(2**0.5 * sigma * stats.norm.ppf(0.95) / 20_000**0.5)
    assert found.pvalue == pytest.approx(stats.norm.sf(h.mean() / stats.sem(h)))


@pytest.mark.parametrize(("size", "backend"), [(7, "numpy"), (7, "numba"), (300, "numba")])
def test_the_block_test_averages_unbiased_mmds(size, backend):
    x, y = samples(31 * size + 3, 0.2)
    terms = []
    for block in np.arange(31 * size).reshape(31, size):
        xx, yy, xy = (rbf_kernel(u[block], v[block], 0.5) for u, v in ((x, x), (y, y), (x, y)))
        terms.append((xx.sum() + yy.sum() - 2 * size) / size / (size - 1) - 2 * xy.mean())
    found = in_order(x, y, Gaussian(1), "block", block_size=size, backend=backend)
    assert (found.statistic, found.spread) == pytest.approx((np.mean(terms), np.std(terms, ddof=1)))


def test_nystroms_statistic_is_near_the_exact_one():
    x, y = samples(3000, 1.0)
    found = in_order(x, y[:2500], Gaussian(1), "nystrom")
    assert found.statistic == pytest.approx(gl.mmd(x[256:], y[256:2500], Gaussian(1)), rel=0.02)


@pytest.mark.parametrize("method", METHODS)
@given(cuts=st.lists(st.integers(0, 9000), max_size=6))
def test_the_chunks_change_nothing(method, cuts):
    x, y = samples(9000, 0.1)
    chunks = (x[start:stop] for start, stop in pairwise([0, *sorted(cuts), 9000]))
    found = gl.mmd_test(chunks, iter([y]), Gaussian(), method, 99, rng=0)
    assert found.to_dict() == in_order(x, y, Gaussian(), method, 99).to_dict()


def test_chunks_may_reuse_a_buffer_or_name_their_columns_in_any_order():
    x, y = samples(600, 0.3)

    def reused(buffer):
        for part in np.split(x, 6):
            buffer[:] = part
            yield pd.DataFrame(buffer, columns=["a", "b"], copy=False)

    frames = [pd.DataFrame(part, columns=["a", "b"]) for part in np.split(y, 2)]
    found = gl.mmd_test(
        reused(np.empty((100, 2))), iter([frames[0], frames[1][["b", "a"]]]), method="linear", rng=0
    )
    assert found.pvalue == in_order(x, y, method="linear").pvalue


@pytest.mark.parametrize("method", METHODS)
def test_memory_does_not_grow_with_the_stream(method):
    def peak(chunks):
        rng = np.random.default_rng(0)
        x, y = ((rng.normal(size=(5000, 4)) for _ in range(chunks)) for _ in "xy")
        tracemalloc.start()
        gl.mmd_test(x, y, Gaussian(), method, rng=0)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    peak(1)
    assert peak(40) < 1.3 * peak(8)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "kernel", [pytest.param(None, marks=pytest.mark.slow), Gaussian()], ids=str
)
@pytest.mark.usefixtures("one_thread")
def test_the_level_holds_on_sorted_arrays_of_unlike_sizes(method, kernel):
    def pvalue(rng):
        x, y = (np.sort(rng.exponential(size=rows).round(1)) for rows in (400, 900))
        return gl.mmd_test(x, y, kernel, method, 99, rng=rng).pvalue

    assert_levels(
        [pvalue(rng) for rng in np.random.default_rng(0).spawn(200)], exact=method != "block"
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_shift_is_found_and_the_witness_shows_it(method):
    found = gl.mmd_test(*samples(4000, 0.8), method=method, rng=0)
    assert 0 < found.pvalue <= 0.001
    assert np.sign(found.witness([[-1, 0], [1.5, 0]])).tolist() == [1, -1]
    assert found.plot().axes


@pytest.mark.filterwarnings("ignore::gramless.NotCharacteristicWarning")
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("kernel", [None, Linear(0.3)], ids=str)
def test_constants(method, kernel):
    same, other = np.full(500, 0.1), np.full(500, 0.7)
    assert gl.mmd_test(same, same, kernel, method, rng=0).pvalue == 1
    assert 0 < gl.mmd_test(same, other, kernel, method, rng=0).pvalue <= 0.001


@pytest.mark.parametrize("method", METHODS)
def test_sparse_rows_and_strings(method):
    x, y = samples(500, 1.0)
    dense = gl.mmd_test(x, y, Laplace(1), method, rng=0).statistic
    found = gl.mmd_test(sparse.csr_array(x), sparse.csr_array(y), Laplace(1), method, rng=0)
    assert found.statistic == pytest.approx(dense, rel=1e-3)
    assert gl.mmd_test(["a", "b"] * 300, ["a", "c"] * 300, Delta(), method, rng=0).reject


@given(st.integers(0, 10**6), st.integers(2, 6))
def test_the_weights_solve_the_quadratic_programme(seed, count):
    rng = np.random.default_rng(seed)
    eta, q = np.r_[1, rng.normal(size=count - 1)], np.cov(rng.normal(size=(count, 20)))
    a = q + 0.01 * np.trace(q) / count * np.eye(count)
    reference = optimize.minimize(
        lambda beta: beta @ a @ beta,
        np.eye(count)[0],
        bounds=[(0, None)] * count,
        constraints=optimize.LinearConstraint(eta, 1, 1),
        tol=1e-12,
    ).x
    found = optimal_weights(eta, q, 1000, rng)
    np.testing.assert_allclose(found, reference / reference.sum(), atol=1e-4)


def test_without_a_positive_mean_a_kernel_is_taken_at_random():
    rng = np.random.default_rng(0)
    drawn = np.array([optimal_weights(-np.ones(3), np.eye(3), 100, rng) for _ in range(30)])
    assert (drawn.max(axis=1) == 1).all()
    assert drawn.any(axis=0).all()


def test_with_a_kernel_on_each_column_the_weights_name_the_changed_ones():
    x, y = np.random.default_rng(0).normal(size=(2, 20_000, 8))
    y[:, [2, 5]] += 0.6
    found = gl.mmd_test(x, y, [Gaussian().on(c) for c in range(8)], "linear", rng=0)
    assert found.weights[[2, 5]].min() > 0.3
    expected = sum(w * k(x[:3]) for w, k in zip(found.weights, found.kernels, strict=True))
    np.testing.assert_allclose(found.kernel(x[:3]), expected)


@pytest.mark.slow
def test_on_blobs_the_optimal_kernel_finds_what_the_median_misses():
    rng = np.random.default_rng(0)
    drawn = [blobs.blobs(rng, 100_000, 40) for _ in range(10)]
    assert sum(blobs.optimal(*xy, rng).reject for xy in drawn) >= 8
    assert sum(blobs.median(*xy, rng).reject for xy in drawn) <= 3


@pytest.mark.slow
@pytest.mark.parametrize(("method", "options"), [("linear", {}), ("block", {"block_size": 4})])
@pytest.mark.usefixtures("one_thread")
def test_the_planned_rows_give_the_planned_power(method, options):
    def run(rows, rng):
        return gl.mmd_test(*samples(rows, 0.4, rng), Gaussian(1), method, rng=rng, **options)

    plan = run(400_000, 0).plan
    rows = plan.rows(0.7)
    assert plan.power(rows - plan.block_size) < 0.7 <= plan.power(rows)
    power = np.mean([run(rows, rng).reject for rng in np.random.default_rng(1).spawn(300)])
    assert power == pytest.approx(0.7, abs=0.09)


def test_no_rows_find_no_difference():
    assert gl.PowerPlan(0, 1).power(10**6) == pytest.approx(0.05)
    with pytest.raises(gl.InputError, match="no number of rows"):
        gl.PowerPlan(0, 1).rows()


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (lambda: np.arange(100), {"method": "linear"}, "at least 120 rows"),
        (lambda: np.arange(9), {"method": "nystrom"}, "at least 16 rows"),
        (lambda: iter([]), {"method": "block"}, "but has 0"),
        (
            lambda: iter([np.arange(200), [1, np.nan]]),
            {"method": "linear"},
            "Chunk 2 of x .* row 1",
        ),
        (lambda: iter([np.ones((9, 1)), np.eye(2)]), {"method": "linear"}, "chunk 2 has 2"),
        (lambda: iter([np.arange(9)]), {}, "Iterators of chunks need"),
        (lambda: np.arange(9), {"kernel": [Gaussian()]}, "A list of kernels needs"),
        (lambda: np.arange(9), {"kernel": [], "method": "linear"}, "1 to 256"),
        (lambda: np.arange(9), {"block_size": 8}, "is for method='block'"),
    ],
)
def test_bad_input_names_its_cause(x, options, message):
    with pytest.raises(gl.InputError, match=message):
        gl.mmd_test(x(), np.arange(500), **options)


def test_the_plan_of_a_small_pilot_shows_how_little_it_knows():
    rng, kernel = np.random.default_rng(0), Gaussian(1.0)

    def plan(rows):
        x, y = rng.normal([[[0]], [[0.5]]], size=(2, rows, 1))
        return gl.mmd_test(x, y, kernel, "linear", rng=rng).plan

    needed, pilots = plan(400_000).rows(), [plan(500) for _ in range(200)]
    covered = [low <= needed <= high for low, high in (one.rows_interval() for one in pilots)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.04)
    unsure = next(one for one in pilots if one.mmd < 0)
    assert (unsure.rows(), "rows or any more" in repr(unsure)) == (np.inf, True)
