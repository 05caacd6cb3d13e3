import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, optimize
from sklearn import decomposition
from sklearn.datasets import load_digits
from support import customers

import gramless as gl
from gramless import kernels as k
from gramless.linalg import eigen


def cloud(rows, width, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, width)) * np.linspace(2, 0.5, width)


def up_to_sign(found, expected):
    return found * np.sign((found * expected).sum(axis=0))


def test_least_error_and_most_variance_give_the_same_subspace():
    x = cloud(200, 4) @ linalg.qr(cloud(4, 4, seed=1))[0]
    x -= x.mean(axis=0)
    model = gl.PCA(2, normalize=False).fit(x)

    def error(flat):
        encode, decode = flat.reshape(2, 4, 2)
        return np.mean((x - x @ encode @ decode.T) ** 2)

    def lost_variance(flat):
        return -(x @ linalg.orth(flat.reshape(4, 2))).var(axis=0).sum()

    least = optimize.minimize(error, cloud(16, 1)[:, 0]).x.reshape(2, 4, 2)[1]
    most = optimize.minimize(lost_variance, cloud(8, 1)[:, 0]).x.reshape(4, 2)
    for subspace in least, most:
        assert linalg.subspace_angles(subspace, model.components_.T).max() < 1e-3
    lost = model.reconstruction_error(x).sum() / (x**2).sum()
    assert lost + model.explained_variance_ratio_.sum() == pytest.approx(1)


@given(st.floats(1e-3, 1e6), st.floats(-1e6, 1e6))
def test_pca_is_blind_to_units(scale, shift):
    x = cloud(50, 3) @ cloud(3, 3, seed=1)
    moved = x * [scale, 1, 1] + shift
    model, expected = gl.PCA().fit(moved), gl.PCA().fit_transform(x)
    np.testing.assert_allclose(up_to_sign(model.transform(moved), expected), expected, atol=1e-5)
    np.testing.assert_allclose(model.inverse_transform(model.transform(moved)), moved, atol=1e-6)


def test_a_mixed_table_is_decoded_to_its_columns():
    table = customers(np.random.default_rng(0), 200)
    model = gl.PCA().fit(table)
    decoded = model.inverse_transform(model.transform(table))
    assert list(decoded["plan"]) == list(table.plan)
    np.testing.assert_allclose(decoded["income"], table.income)


def test_two_points_with_the_linear_kernel():
    model, x = gl.KernelPCA(k.Linear(), 2), [[1, 1], [0, 0]]
    for scores in model.fit_transform(x), model.transform(x):
        np.testing.assert_allclose(scores, [[0.5**0.5, 0], [-(0.5**0.5), 0]], atol=1e-12)


@pytest.mark.parametrize("origin", [100, 1.7e9])
@pytest.mark.parametrize("rows", [30, 2000])
def test_the_linear_kernel_is_pca_and_reconstructs_the_data(origin, rows):
    x = cloud(rows, 3) + origin
    model = gl.KernelPCA(k.Linear(), 4).fit(x)
    np.testing.assert_allclose(model.inverse_transform(model.transform(x)), x, rtol=0, atol=1e-5)
    ours, plain = gl.KernelPCA(k.Linear(), 2).fit(x), gl.PCA(2, normalize=False).fit(x)
    np.testing.assert_allclose(ours.explained_variance_, plain.explained_variance_)
    np.testing.assert_allclose(ours.explained_variance_ratio_, plain.explained_variance_ratio_)
    new = x[:20] + 1
    np.testing.assert_allclose(
        ours.reconstruction_error(new), plain.reconstruction_error(new), atol=1e-5
    )
    back = [m.inverse_transform(m.transform(new)) for m in (ours, plain)]
    np.testing.assert_allclose(*back, rtol=0, atol=1e-5)


@pytest.mark.parametrize(("rows", "tolerance"), [(300, 1e-9), (2500, 2e-3)])
@pytest.mark.parametrize("bandwidth", [0.7, 3.0])
def test_components_are_scikit_learns(rows, tolerance, bandwidth):
    x, new = cloud(rows, 4), cloud(50, 4, seed=1)
    ours = gl.KernelPCA(k.Gaussian(bandwidth), 5)
    theirs = decomposition.KernelPCA(5, kernel="rbf", gamma=0.5 / bandwidth**2, random_state=0)
    scores, expected = ours.fit_transform(x), theirs.fit_transform(x)
    np.testing.assert_allclose(ours.eigenvalues_, theirs.eigenvalues_, rtol=1e-5)
    np.testing.assert_allclose(up_to_sign(scores, expected), expected, atol=tolerance)
    np.testing.assert_allclose(ours.transform(x), scores, atol=1e-9)
    expected = theirs.transform(new)
    np.testing.assert_allclose(up_to_sign(ours.transform(new), expected), expected, atol=tolerance)


@pytest.mark.slow
def test_pre_images_rebuild_digits_better_than_linear_components():
    known, new = np.split(load_digits().data, [1000])
    models = gl.KernelPCA(None, 8, normalize=False), gl.PCA(8, normalize=False)
    bent, flat = (
        np.mean((m.fit(known).inverse_transform(m.transform(new)) - new) ** 2) for m in models
    )
    assert bent < 0.85 * flat


def test_eigenvectors_that_stop_short_say_so(monkeypatch):
    monkeypatch.setattr(eigen, "MOST_PASSES", 1)
    with pytest.warns(gl.ConvergenceWarning):
        gl.KernelPCA(k.Gaussian(0.3), 5).fit(cloud(2000, 4))


def test_a_rank_that_cannot_fit_is_refused_at_once():
    with pytest.raises(gl.InputError, match=r"50,000 components would need 80\.0 GB"):
        gl.KernelPCA(None, 50_000).fit(cloud(100_000, 1))


@pytest.mark.parametrize("rows", [300, 1500])
def test_a_kernel_under_which_no_rows_are_alike_gets_a_warning(rows):
    with pytest.warns(UserWarning, match="narrow"):
        model = gl.KernelPCA(k.Gaussian(1.0)).fit(100 * cloud(rows, 9))
    np.testing.assert_allclose(model.eigenvalues_, 1)
    np.testing.assert_array_equal(gl.KernelPCA().fit_transform(np.ones((rows, 2))), 0)


def test_single_precision_keeps_the_components_of_a_large_table():
    x = cloud(6000, 4)
    model = gl.KernelPCA(k.Gaussian(2.0), 3)
    scores = model.fit_transform(x)
    np.testing.assert_allclose(model.transform(x), scores, atol=1e-5)
    np.testing.assert_allclose(scores.T @ scores, np.diag(model.eigenvalues_), atol=0.01)
