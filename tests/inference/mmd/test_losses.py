"""`mmd` and `hsic` on tensors, against PyTorch's own derivatives of the dense formulas."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import gramless as gl
from gramless import kernels as k

torch = pytest.importorskip("torch", reason="the gpu extra is not installed")

KERNELS = [
    k.Gaussian([1.0, 2.0, 0.7]),
    k.Gaussian(0.5) + 3 * k.Gaussian(2.0) + 1,
    k.Laplace(2.0),
    k.Matern(1.0, nu=0.5) + k.Matern(2.0, nu=1.5) * k.Matern(3.0),
    k.RationalQuadratic(1.5, alpha=2.0) * k.InverseMultiquadric(1.0).on(2, 0, 2),
    k.Periodic(period=3.0, bandwidth=2.0).on(1, 0).on(-1, 0) + k.WhiteNoise(),
    k.Linear(1.0) ** 2 + k.Linear().on(1) + k.Taylor([2.0]),
    k.Polynomial(3, scale=0.2) + k.ExpDot(0.2) + k.Taylor([1, 1, 0.5]),
    k.Distance() * k.Gaussian(2.0) + k.Distance(1.5),
]


def normal(*shape, seed=0, dtype=torch.float64):
    values = np.random.default_rng(seed).normal(size=shape)
    return torch.tensor(values, dtype=dtype, requires_grad=True)


def gaussian(x, y, bandwidth):
    return torch.exp(-((x[:, None] - y) ** 2).sum(-1) / (2 * bandwidth**2))


def dense_mmd(kernel, x, y, a, b, unbiased=True):
    def mean(u, v, p, q, distinct):
        pairs = torch.outer(p, q) * (1 - torch.eye(len(p), len(q)) * distinct)
        return (pairs * kernel(u, v)).sum() / pairs.sum()

    return mean(x, x, a, a, unbiased) + mean(y, y, b, b, unbiased) - 2 * mean(x, y, a, b, False)


def assert_same(found, expected, inputs, tolerance):
    assert found.item() == pytest.approx(expected.item(), rel=tolerance)
    gradients = (torch.autograd.grad(3 * value, inputs) for value in (found, expected))
    for ours, theirs in zip(*gradients, strict=True):
        assert (ours - theirs).norm() <= tolerance * theirs.norm()


@pytest.mark.parametrize("unbiased", [True, False])
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_every_kernel_passes_gradcheck(kernel, unbiased):
    def discrepancy(x, y, a, b):
        return gl.mmd(x, y, kernel, unbiased, weights=(a.exp(), b.exp()))

    def criteria(x, y):
        return sum(gl.hsic(x, y, kernel, "gaussian(1)", unbiased, normalize=n) for n in (0, 1))

    x, y = normal(6, 3), normal(4, 3, seed=1)
    check = {"fast_mode": True, "atol": 1e-7, "rtol": 1e-5}
    assert torch.autograd.gradcheck(discrepancy, (x, y, normal(6), normal(4)), **check)
    assert torch.autograd.gradcheck(lambda x: gl.mmd(x, y.detach(), kernel, unbiased), x, **check)
    assert torch.autograd.gradcheck(criteria, (x, normal(6, seed=2)), **check)


def test_the_compiled_gradient_is_that_of_the_dense_formula():
    dtype, width = torch.float32, 6
    x, y = normal(701, width, dtype=dtype), normal(333, width, seed=1, dtype=dtype)
    a, b = normal(701, seed=2, dtype=dtype), normal(333, seed=3, dtype=dtype)
    found = gl.mmd(x, y + 0.3, k.Gaussian(3.0), weights=(a.exp(), b.exp()))
    rows = (own.double() for own in (x, y + 0.3, a.exp(), b.exp()))
    expected = dense_mmd(lambda u, v: gaussian(u, v, 3.0), *rows)
    assert (found.dtype, found.shape) == (dtype, ())
    assert_same(found, expected, (x, y, a, b), 1e-4)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_equal_rows_give_no_nan(kernel):
    x = normal(3, 3, dtype=torch.float32)
    twice = torch.vstack([x, x, 0 * x])
    gl.mmd(twice, twice, kernel, unbiased=False).backward(retain_graph=True)
    assert x.grad.abs().max() < 1e-6
    (gl.hsic(twice, twice, kernel, kernel) + gl.hsic(0 * x, x, kernel, kernel)).backward()
    assert x.grad.isfinite().all()


def test_equal_rows_give_no_nan_in_compiled_single_precision():
    x = normal(30, 20, dtype=torch.float32)
    kernel, rows = k.Matern(5.0, nu=0.5), (x.repeat(2, 1), x + 1)
    found, expected = (gl.mmd(*rows, kernel, backend=name) for name in ("numba", "numpy"))
    assert torch.allclose(
        *(torch.autograd.grad(own, x, retain_graph=True)[0] for own in (found, expected))
    )


def test_a_delta_kernel_may_match_classes():
    x, y, labels = normal(8, 1), normal(8, 1, seed=1), torch.arange(8.0)[:, None] % 2
    sides = [torch.hstack([own, labels]) for own in (x, y)]
    found = gl.mmd(*sides, "gaussian(1).on(0) * delta.on(1)")
    same = lambda u, v: gaussian(u[:, :1], v[:, :1], 1) * (u[:, 1:] == v[:, 1])  # noqa: E731
    assert_same(found, dense_mmd(same, *sides, *torch.ones(2, 8).double()), (x, y), 1e-10)


@pytest.mark.parametrize("width", [3, 80])
def test_the_default_kernels_give_the_same_value_with_a_gradient(width):
    x, y = normal(40, width), normal(40, width, seed=1)
    assert gl.mmd(x, y).item() == pytest.approx(gl.mmd(x.detach(), y.detach()))
    labels = np.where(x.detach()[:, 0] > 0, "a", "b")
    found = gl.hsic(5 * x + 1, labels)
    assert found.item() == pytest.approx(gl.hsic(5 * x.detach() + 1, labels))

    # The default kernel is a Gaussian on scaled columns, so its gradient is that one's.
    from gramless.inference.dependence.variables import pair

    first, _ = pair(5 * x + 1, labels, None, None, 2)
    scales = torch.tensor(first.rows.values.std(axis=0)) / x.detach().std(0, correction=0)
    assert_same(found, gl.hsic(x * scales, labels, first.kernel), x, 1e-4)


@pytest.mark.parametrize(
    "kernel",
    [k.Delta(), k.Gaussian().after(np.tanh), k.Gaussian() + k.Custom(np.inner), k.FeatureMap(abs)],
    ids=repr,
)
def test_a_kernel_without_a_gradient_is_refused(kernel):
    x = normal(5, 2)
    for call in lambda: gl.mmd(x, x, kernel), lambda: gl.hsic(x, x, "linear", kernel):
        with pytest.raises(gl.InputError, match=r"require a gradient, but .* has none"):
            call()
    fixed, other = x.detach(), normal(5, seed=1)
    weigh = lambda w: gl.mmd(fixed, -fixed, kernel, weights=(None, w.exp()))  # noqa: E731
    assert torch.autograd.gradcheck(weigh, other, fast_mode=True)
    assert torch.autograd.gradcheck(lambda y: gl.hsic(fixed, y, kernel, "linear"), other)


def test_no_gradient_is_lost_in_silence():
    x = normal(5, 2)
    with pytest.raises(gl.InputError, match=r"torch\.stack"):
        gl.mmd(list(x), x)
    with pytest.raises(gl.InputError, match="no second derivatives"):
        torch.autograd.grad(gl.mmd(x, x + 1), x, create_graph=True)
    with pytest.raises(gl.InputError, match="finite numbers"):
        gl.hsic(x.log(), x)
    half = normal(5, 2, dtype=torch.bfloat16)
    gl.mmd(half, np.ones((3, 2))).backward()
    assert half.grad.dtype == torch.bfloat16
    assert half.grad.any()


@pytest.mark.slow
def test_the_example_learns(monkeypatch, tmp_path):
    """It has a process of its own, as PyTorch's optimisers import Triton."""
    monkeypatch.setenv("GRAMLESS_BACKEND", "numpy")  # So few steps aren't worth compiling for.
    example = Path(__file__).parents[3] / "examples" / "mmd_loss.py"
    code = "import runpy, sys; runpy.run_path(sys.argv[1])['main'](steps=20)"
    printed = subprocess.check_output([sys.executable, "-c", code, example], cwd=tmp_path)
    before, after = (float(line.split()[-1]) for line in printed.splitlines())
    assert after < before / 4
    assert (tmp_path / "mmd_loss.png").stat().st_size


def test_pytorch_is_not_imported():
    code = (
        "import sys, gramless as gl; gl.mmd([1, 2], [3, 4], weights=([1, 2], None));"
        "gl.hsic([1, 2], [3, 4], 'linear', 'linear'); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
