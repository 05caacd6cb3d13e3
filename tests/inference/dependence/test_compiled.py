"""The compiled parts of a pair's test and strength, beside dense references."""

from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from support import assert_rate

import gramless as gl
from gramless.columns.number import Numbers
from gramless.inference.dependence import many, products, strength
from gramless.inference.dependence.replicates import BinPermutations
from gramless.inference.dependence.spectrum import Spectrum
from gramless.inference.dependence.statistic import DependenceStatistic
from gramless.resampling.grid import SamplingUnits


def spectrum(rng, rows, width, rungs=1, is_sparse=False):
    table = rng.normal(size=(30, width)).astype(np.float32)
    table = sparse.csr_array(table * (table > 1)) if is_sparse else table
    weights = -np.sort(-rng.random((rungs, width)))
    return Spectrum(table, rng.integers(30, size=rows), weights, np.ones(rungs))


def features(variable):
    found = variable.features()
    return (found.toarray() if variable.is_sparse else found).astype(float)


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.sampled_from([1, 8, 11, 17]), st.sampled_from([1, 16, 19, 35]), st.booleans())
def test_sums_of_products(height, width, is_sparse):
    rng = np.random.default_rng(0)
    x, y = spectrum(rng, 60, height, is_sparse=is_sparse), spectrum(rng, 60, width)
    u, v, rows = features(x), features(y), rng.permutation(60)
    grid, found = rows.reshape(12, 5), np.empty((5, 5, height, width), np.float32)
    products.between_bins(x, y, grid, found)
    np.testing.assert_allclose(found, np.einsum("dai,dbj->abij", u[grid], v[grid]), atol=1e-4)
    deep = np.tile(grid, (10, 1))
    products.between_bins(x, y, deep, found)
    np.testing.assert_allclose(found, np.einsum("dai,dbj->abij", u[deep], v[deep]), atol=1e-3)
    expected = [u[part].T @ v[part] for part in np.split(rows, [7, 7, 40])]
    found = products.within_parts(x, y, rows, np.array([0, 7, 7, 40, 60]))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_share_of_extreme_replicates_is_that_of_all_permutations(seed):
    rng, grid = np.random.default_rng(seed), np.arange(50).reshape(10, 5)
    x, y = spectrum(rng, 50, 11), spectrum(rng, 50, 19)
    u, v = x.dense().astype(float), y.dense().astype(float)
    hsics = [
        x.weights[0] @ (u.T @ v[grid[:, order].ravel()]) ** 2 @ y.weights[0]
        for order in permutations(range(5))
    ]
    replicates = BinPermutations(x, y, SamplingUnits(np.arange(50), grid))
    counted = DependenceStatistic(replicates, seed).count(20_000, None)
    low, high = stats.binom.interval(0.999, 20_000, np.mean(hsics >= hsics[0]))
    assert low <= counted.as_extreme <= high
    assert (counted.drawn, counted.stopped) == (20_000, False)


def test_a_count_goes_on_where_another_stopped():
    rng, units = (
        np.random.default_rng(0),
        SamplingUnits(np.arange(60), np.arange(60).reshape(5, 12)),
    )
    replicates = BinPermutations(spectrum(rng, 60, 11, 3), spectrum(rng, 60, 19, 2), units)
    statistic = DependenceStatistic(replicates, 0)
    first, whole = statistic.count(1000, 7), statistic.count(1000, None)
    assert (first.as_extreme, first.stopped) == (7, True)
    assert statistic.count(first.drawn - 1, None).as_extreme == 6
    rest = statistic.count(1000 - first.drawn, None, skipped=first.drawn)
    assert rest.as_extreme == whole.as_extreme - 7


@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_strength_is_that_of_cross_validated_singular_vectors(is_sparse):
    rng, fold = np.random.default_rng(0), np.arange(400) % 4
    x, y = spectrum(rng, 400, 11, is_sparse=is_sparse), spectrum(rng, 400, 19)
    y.index[x.index < 12] = 0
    u, v, strengths = features(x), features(y), []
    for ridge in np.array([3, 0.1, 0.003]) / 4:
        scaled = [w * np.sqrt(s.importance / (s.importance + ridge)) for w, s in ((u, x), (v, y))]
        each = []
        for k in range(4):
            left, right = (own[fold == k] - own[fold == k].mean(axis=0) for own in scaled)
            each.append(left.T @ right)
        whole, scores = np.linalg.svd(sum(each)).U[:, 0], np.empty((2, 400))
        for k in range(4):
            f, _, g = np.linalg.svd(sum(each) - each[k])
            sign = np.sign(f[:, 0] @ whole)
            scores[:, fold == k] = (
                sign * np.array([scaled[0] @ f[:, 0], scaled[1] @ g[0]])[:, fold == k]
            )
        strengths.append(np.corrcoef(scores)[0, 1])
    found = strength.Folds(np.arange(400)).fitted_witnesses(x, y)
    assert found.strength == pytest.approx(max(strengths), abs=0.005)
    assert found.strength > 0.2


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_pearson_takes_the_rows_where_both_are_finite(scale):
    x, noise = np.random.default_rng(0).normal(size=(2, 50))
    y = x + noise
    expected = stats.pearsonr(x[3:], y[3:]).statistic
    x[:2], y[2] = [np.nan, np.inf], np.nan
    assert strength.pearson(Numbers(x * scale), Numbers(y)) == pytest.approx(expected)
    for constant in 0, 0.1, np.nan:
        flat = np.where(np.isfinite(x), constant * scale, 1)
        assert strength.pearson(Numbers(x), Numbers(flat)) is None


def test_the_coarse_test_keeps_the_level_and_loses_no_pair_whatever_the_threads(monkeypatch):
    rng = np.random.default_rng(0)
    table = {f"null {k}": rng.standard_t(3, 210).round(k % 3) for k in range(16)}
    table["y"] = rng.normal(size=210)
    table |= {f"wave {k}": np.sin(k * table["y"]) + 1.5 * rng.normal(size=210) for k in range(5)}

    def pvalues(threads):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        return {(pair.x, pair.y): pair.pvalue for pair in gl.dependence(table, rng=0).pairs}

    screened = pvalues("3")
    assert screened == pvalues("1")
    assert_rate([p <= 0.3 for (x, _), p in screened.items() if "null" in x], 0.3)
    monkeypatch.setattr(many, "_MARGIN", np.inf)
    full = pvalues("1")
    assert sum(full[pair] != screened[pair] for pair in full) > len(full) / 2
    assert len(small := [pair for pair in full if full[pair] <= 0.01]) > 3
    assert [screened[pair] for pair in small] == [full[pair] for pair in small]
