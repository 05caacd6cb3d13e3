import numpy as np
import pytest
from scipy import stats

import gramless as gl
from gramless.features.bins import Bins
from gramless.resampling import evidence, permutation
from gramless.resampling.contrast import Contrast


@pytest.mark.parametrize(("rows", "cells"), [(40, 6), (1000, 400), (1000, 30), (50_000, 5)])
def test_scores_of_counts_are_signed_roots_of_the_likelihood_ratio(rows, cells):
    """Small totals are looked up, and large ones are worked out."""
    rng = np.random.default_rng(0)
    design = permutation.of_rows(rows, rows // 2, 256, 199, rng)
    counts = np.zeros((len(design.edges) - 1, cells))
    np.add.at(counts, (design.bins, rng.integers(cells, size=len(design.bins))), 1)
    counts = counts[:, counts.any(axis=0)]
    second, total = design.labels @ counts, counts.sum(axis=0)
    fitted, expected = (stats.binom.logpmf(second, total, p) for p in (second / total, 1 / 3))
    ratio = 2 * (fitted - expected).clip(0) * (1 + 0.7 * total / (1.5 * rows - total))
    roots = np.sign(second - total / 3) * np.sqrt(ratio)
    truth = roots / np.maximum(np.sqrt((roots**2).mean(axis=0)), 1)
    np.testing.assert_allclose(Contrast(design).z_of_counts(counts), truth, atol=5e-3)


def test_scores_of_correlations_are_differences_of_fisher_transforms():
    rng = np.random.default_rng(0)
    design = permutation.of_rows(400, 200, 256, 49, rng)
    features = (rng.normal(size=(600, 11)) @ rng.normal(size=(11, 11)) + 1).astype(np.float32)
    bins, upper = Bins(design.edges), np.triu_indices(11, 1)

    def fisher(rows):
        return np.arctanh(np.corrcoef(features[rows].T)[upper])

    changes = np.array(
        [fisher(own == 1) - fisher(own == 0) for own in design.labels[:, design.bins]]
    )
    found = Contrast(design).correlations(bins.sums(features), bins.products(features))
    np.testing.assert_allclose(found, changes / np.sqrt((changes**2).mean(axis=0)), atol=0.01)


def test_rounding_does_not_part_labellings_that_agree():
    statistics = np.full(1000, np.float32(0.268))
    statistics[:8] = np.nextafter(statistics[0], 1)
    assert evidence.pvalue(statistics) == 1
    assert not evidence.surprise(statistics).any()


@pytest.mark.parametrize("other", [0, 1])
def test_one_group_a_side_never_differs(other):
    """Both labellings give the same statistics, so only rounding could part them."""
    for rng in map(np.random.default_rng, range(12)):
        x, c = rng.normal(size=(2, 100)), rng.choice(list("abc"), (2, 100))
        sides = ({"x": x[k], "c": c[k], "g": [k * other] * 100} for k in (0, 1))
        assert gl.compare(*sides, groups="g", rng=rng).pvalue > 0.4
