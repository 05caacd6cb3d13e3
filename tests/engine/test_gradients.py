import numpy as np
import pytest

from gramless import kernels as k
from gramless.engine.gradients import contractions
from gramless.kernels import _tree
from gramless.kernels._rows import as_rows

KERNELS = [
    1.5 * k.Matern([0.6, 0.9], 0.5) * k.RationalQuadratic(0.8, 1.2)
    + k.Periodic(1.7, 1.1) * k.Laplace([2.0, 0.7])
    + k.Linear(0.3)
    + k.WhiteNoise(0.1),
    k.Polynomial(3, 0.5, 0.2) * k.Constant(2) + k.ExpDot(0.3).on(1) + k.Linear(),
    (k.Gaussian([1.0, 2.0]) + k.Matern(0.5, 1.5).after(np.tanh)) ** 2 * k.InverseMultiquadric(2),
]


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("kernel", KERNELS, ids=range(3))
def test_slopes_match_finite_differences_in_order_and_with_duplicated_rows(kernel, backend):
    rng = np.random.default_rng(0)
    x, weights, vectors = (rng.normal(size=(90, width)) for width in (2, 90, 3))
    x[45::7] = x[0]
    rows = as_rows(x, "x")
    theta = np.array([setting.value for setting in _tree.settings(kernel, rows)])

    def dense(step):
        return _tree.with_settings(kernel, theta * np.exp(step))(x)

    slopes = np.array([(dense(step) - dense(-step)) / 2e-6 for step in 1e-6 * np.eye(len(theta))])
    sums, products = contractions(kernel._express(rows), weights, vectors, backend)
    np.testing.assert_allclose(sums, np.tensordot(slopes, weights), rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(products, slopes @ vectors, rtol=1e-5, atol=1e-6)
