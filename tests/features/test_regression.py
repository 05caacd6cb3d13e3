"""The regression of each column on the others, and the kernel on whole rows."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import rbf_kernel

from gramless.features import landmarks, regression


@pytest.mark.parametrize("order", ["C", "F"])
def test_residuals_are_those_of_a_ridge_regression_on_the_other_columns(order):
    rng, owners, bent = np.random.default_rng(0), np.array([0, 0, 1, 2]), np.array([0, 2])
    features = rng.normal(size=(400, 4)) @ rng.normal(size=(4, 4)) / 2
    basis = np.asarray(regression.with_bends(features, features[:, [0, 3]]), order=order)
    fitted, residuals = regression.fit(basis[:300], owners, bent, ridge=0.1)
    truth = np.empty_like(features)
    for k, owner in enumerate(owners):
        others = basis[:, np.r_[owners, bent, bent] != owner]
        ridge = Ridge(0.1 * 300).fit(others[:300], features[:300, k])
        truth[:, k] = features[:, k] - ridge.predict(others)
    np.testing.assert_allclose(residuals, truth[:300], atol=1e-10)
    np.testing.assert_allclose(fitted.scales, truth[:300].std(axis=0))
    np.testing.assert_allclose(fitted.residuals(basis), truth, atol=1e-10)
    np.testing.assert_allclose(fitted.misfits(truth), np.add.reduceat(truth**2, [0, 2, 3], axis=1))
    assert fitted.residuals(basis).flags[f"{order}_CONTIGUOUS"]


def test_residuals_can_be_centred_on_their_median():
    features = np.random.default_rng(0).exponential(size=(301, 2))
    _, residuals = regression.fit(features, np.arange(2), on_median=np.array([True, False]))
    assert [np.median(residuals[:, 0]), residuals[:, 1].mean()] == pytest.approx([0, 0])


@pytest.mark.parametrize("rows", [1, 128, 300])
def test_densities_are_the_sums_of_a_dense_gaussian_kernel(rows):
    points = np.random.default_rng(0).normal(size=(rows, 5)).astype(np.float32)
    truth = rbf_kernel(points.astype(float), gamma=0.5 / 0.8**2).sum(axis=1) - 1
    np.testing.assert_allclose(landmarks.densities(points, 0.8), truth, atol=1e-4)
