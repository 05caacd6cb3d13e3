import numpy as np
import pytest

from gramless import InputError
from gramless.kernels import Custom, Gaussian
from gramless.kernels._rows import as_rows
from gramless.linalg import dense


@pytest.mark.parametrize("rows", [30, 200, 230])
def test_the_factor_by_panels_is_numpys(rows, monkeypatch):
    monkeypatch.setattr(dense, "_PANEL", 40)
    x = as_rows(np.random.default_rng(0).normal(size=(rows, 2)), "x")
    expected = np.linalg.cholesky(Gaussian(1.0)(x) + 0.1 * np.eye(rows))
    found = dense.cholesky(dense.within(Gaussian(1.0), x), 0.1)
    np.testing.assert_allclose(found, expected, atol=1e-12)
    with pytest.raises(InputError, match="not positive definite"):
        dense.cholesky(dense.within(Custom(lambda u, v: -u @ v.T), x), 0.1)
