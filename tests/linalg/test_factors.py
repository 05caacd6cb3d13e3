import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from gramless.linalg.factors import (
    left_out_residuals,
    nystrom_features,
    nystrom_root,
    principal_axes,
    top_eigenvalues,
)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_principal_axes_match_scikit_learn(container):
    rows = 5 + np.random.default_rng(0).normal(size=(300, 40)) * 0.7 ** np.arange(40)
    axes, spreads = principal_axes(container(rows), 3)
    pca = PCA(3).fit(rows)
    np.testing.assert_allclose(np.abs(pca.components_ @ axes), np.eye(3), atol=1e-4)
    np.testing.assert_allclose(spreads, pca.singular_values_ / np.sqrt(300), rtol=1e-6)


def test_constant_rows_have_no_axes():
    assert principal_axes(np.full((20, 5), 3.0), 4)[0].shape == (5, 0)


@pytest.mark.parametrize("size", [1, 2, 9, 250])
def test_top_eigenvalues_match_lapack(size):
    rng = np.random.default_rng(0)
    factors = [rng.normal(size=(size, rank)) for rank in (0, 1, 3, size, 20 * size)]
    matrices = np.array([*(own @ own.T for own in factors), 1e-9 * np.eye(size)], np.float32)
    found, truth = top_eigenvalues(matrices), np.linalg.eigvalsh(matrices)[:, -1]
    np.testing.assert_allclose(found, truth, rtol=0.01)
    np.testing.assert_allclose(found[:3], truth[:3], rtol=1e-5)


def test_nystrom_features_reproduce_a_smooth_kernel():
    points = np.random.default_rng(1).normal(size=(400, 2))
    landmarks = np.r_[points[:150], points[:10]]
    across, between = (rbf_kernel(p, landmarks, 0.2) for p in (points, landmarks))
    features = nystrom_features(across, nystrom_root(between))
    assert np.abs(features @ features.T - rbf_kernel(points, gamma=0.2)).mean() < 0.002


def test_left_out_residuals_match_a_regression_for_each_block():
    rng = np.random.default_rng(2)
    rows = rng.normal(size=(200, 5)) @ rng.normal(size=(5, 5))
    rows -= rows.mean(axis=0)
    blocks = np.array([0, 1, 0, 2, 2])
    residuals = rows @ left_out_residuals(rows.T @ rows / 200, blocks, 0.1)
    for own in (blocks == block for block in range(3)):
        fitted = Ridge(0.1 * 200).fit(rows[:, ~own], rows[:, own]).predict(rows[:, ~own])
        np.testing.assert_allclose(residuals[:, own], rows[:, own] - fitted.reshape(200, -1))
