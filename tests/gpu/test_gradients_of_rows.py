"""Gradients through the Triton back end, against those through NumPy."""

import numpy as np
import pytest

import gramless as gl
from gramless.engine.gram import Gram
from gramless.kernels import Gaussian
from gramless.kernels._rows import as_rows


@pytest.mark.parametrize(
    ("kernel", "dtype"),
    [
        ("gaussian(2)", "f4"),
        ("matern(2, nu=0.5) * periodic(3).on(0) + laplace(2).on(1) + distance", "f8"),
    ],
)
def test_the_gradients_lie_where_the_rows_do(kernel, dtype, there, torch):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2, 9, 4)).astype(dtype)
    rows[:, 1] = rows[0, 0]
    inputs = [there(own).requires_grad_() for own in (*rows, rng.random(9).astype(dtype))]
    x, y, weights = inputs
    found = []
    for backend in "triton", "numpy":
        loss = gl.mmd(x, y, kernel, weights=(weights, None), backend=backend)
        loss = loss + gl.hsic(x, y, "gaussian(2)", "linear", backend=backend)
        found.append([loss, *torch.autograd.grad(loss, inputs)])
    for ours, expected in zip(*found, strict=True):
        assert ours.device == x.device
        assert (ours - expected).norm() <= (1e-4 if dtype == "f4" else 1e-9) * expected.norm()


def test_one_row_of_the_matrix():
    points = np.random.default_rng(0).normal(size=(9, 2))
    kernel = Gaussian(1.0)._express(as_rows(points, "x"))
    found = Gram([kernel], slice(2, 9), slice(1, 6), backend="triton").row(3)
    np.testing.assert_allclose(found, Gaussian(1.0)(points[[5]], points[1:6]))
