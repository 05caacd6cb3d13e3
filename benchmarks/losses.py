"""Time and memory of `mmd` as a loss, forward and backward, beside dense PyTorch and KeOps."""

import argparse
import resource
import time
from importlib.util import find_spec

import torch

import gramless as gl
from gramless.kernels import Gaussian


def unbiased(total, x, y):
    """The estimate from `total`, which sums a kernel with k(x, x) = 1 over all pairs."""
    m, n = len(x), len(y)
    within = (total(x, x) - m) / (m * (m - 1)) + (total(y, y) - n) / (n * (n - 1))
    return within - 2 * total(x, y) / (m * n)


def ours(x, y, bandwidth):
    return gl.mmd(x, y, Gaussian(bandwidth))


def dense(x, y, bandwidth):
    def total(u, v):
        squares = torch.addmm(u.square().sum(1)[:, None] + v.square().sum(1), u, v.T, alpha=-2)
        return torch.exp(squares * (-0.5 / bandwidth**2)).sum()

    return unbiased(total, x, y)


def keops(x, y, bandwidth):
    from pykeops.torch import LazyTensor

    def total(u, v):
        squares = LazyTensor(u[:, None] / bandwidth).sqdist(LazyTensor(v[None] / bandwidth))
        return (-0.5 * squares).exp().sum(1).sum()

    return unbiased(total, x, y)


def samples(rows, columns):
    x, y = torch.randn(2, rows, columns, generator=torch.Generator().manual_seed(2026))
    return x.clone().requires_grad_(), (y + 0.1).requires_grad_()


def measured(loss, rows, columns, repeats):
    """The median seconds of a step, after one on few rows that compiles, and x's gradient."""
    loss(*samples(256, columns), columns**0.5).backward()
    inputs, seconds = samples(rows, columns), []
    for _ in range(repeats):
        start = time.perf_counter()
        gradients = torch.autograd.grad(loss(*inputs, columns**0.5), inputs)
        seconds.append(time.perf_counter() - start)
    return sorted(seconds)[repeats // 2], gradients[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[256, 8192], help="a side")
    parser.add_argument("--columns", type=int, nargs="*", default=[10, 128])
    parser.add_argument("--memory", action="store_true", help="only 100,000 rows a side")
    options = parser.parse_args()
    if options.memory:
        seconds, _ = measured(ours, 100_000, 10, 1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(f"100,000 rows a side: {seconds:.1f} s, {peak:.0f} MB with PyTorch")
    for rows in () if options.memory else options.rows:
        for columns in options.columns:
            expected = None
            for loss in [ours, dense] + [keops] * bool(find_spec("pykeops")):
                repeats = 201 if rows < 1000 else 1 if loss is keops else 3
                seconds, gradient = measured(loss, rows, columns, repeats)
                expected = gradient if expected is None else expected
                gap = (gradient - expected).norm() / expected.norm()
                print(
                    rows,
                    columns,
                    loss.__name__,
                    f"{1000 * seconds:.2f} ms, gap {gap:.0e}",
                    flush=True,
                )
