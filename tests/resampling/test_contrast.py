import numpy as np
import pytest
from scipy import stats

from gramless.resampling import permutation
from gramless.resampling.contrast import Contrast


@pytest.mark.parametrize(("rows", "cells"), [(40, 6), (1000, 400), (1000, 30), (50_000, 5)])
def test_scores_of_counts_are_signed_roots_of_the_likelihood_ratio(rows, cells):
    """Small totals are looked up, sparse counts are compiled, and large ones are worked out."""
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
