import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gramless import InputError
from gramless.kernels import Custom, Gaussian
from gramless.kernels._rows import as_rows
from gramless.linalg import dense


@pytest.mark.parametrize("rows", [30, 200, 230])
def test_the_factor_by_tiles_is_numpys(rows, monkeypatch):
    monkeypatch.setattr(dense, "_TILE", 40)
    x = as_rows(np.random.default_rng(0).normal(size=(rows, 2)), "x")
    expected = np.linalg.cholesky(Gaussian(1.0)(x) + 0.1 * np.eye(rows))
    found = dense.cholesky(dense.within(Gaussian(1.0), x), 0.1)
    np.testing.assert_allclose(found, expected, atol=1e-12)
    with pytest.raises(InputError, match="not positive definite"):
        dense.cholesky(dense.within(Custom(lambda u, v: -u @ v.T), x), 0.1)


@given(rows=st.integers(1, 40), width=st.integers(0, 30), order=st.sampled_from("CF"))
def test_solves_and_inverses_by_tiles_are_numpys(rows, width, order):
    rng = np.random.default_rng(rows)
    features, right = rng.normal(size=(rows, 5)), rng.normal(size=(rows, width))
    matrix, first = features @ features.T + np.eye(rows), rows // 3
    lower, inverse = np.linalg.cholesky(matrix), np.linalg.inv(matrix)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dense, "_TILE", 12)
        patch.setattr(dense, "_WORK_A_TASK", 1)
        white = dense.forward(np.array(lower, order=order), np.array(right, order=order))
        errors, variances = dense.left_out_with_variances(lower, white, first)
        np.testing.assert_allclose(dense.backward(lower, white), inverse @ right, atol=1e-12)
        np.testing.assert_allclose(dense.inverse(lower), inverse, atol=1e-12)
        np.testing.assert_allclose(dense.gram_of(right.T), right @ right.T, atol=1e-12)
    np.testing.assert_allclose(variances, 1 / inverse.diagonal()[first:])
    np.testing.assert_allclose(errors, (inverse @ right)[first:] * variances[:, None], atol=1e-12)
