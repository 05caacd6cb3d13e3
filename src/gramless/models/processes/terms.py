"""Changes to a kernel's terms, which give a Gaussian process something to learn."""

from dataclasses import replace

import numpy as np

from gramless.kernels import Constant, Kernel, WhiteNoise, _tree
from gramless.kernels._base import Product, Scaled, Sum
from gramless.kernels._rows import Rows
from gramless.kernels._stationary import Stationary
from gramless.linalg import dense


def times(kernel: Kernel, factor: float) -> Kernel:
    """Multiply a kernel by a factor, which goes into the weights that it already has."""
    if isinstance(kernel, Sum):
        return times(kernel.left, factor) + times(kernel.right, factor)
    if isinstance(kernel, Scaled):
        return replace(kernel, weight=kernel.weight * factor)
    if isinstance(kernel, Constant | WhiteNoise):
        return _tree.with_settings(kernel, [getattr(kernel, *kernel._tuned) * factor])
    return factor * kernel


def of_variance_one(kernel: Kernel, rows: Rows) -> Kernel:
    """Scale a kernel so that its functions vary over these rows with a variance of 1."""
    (gram,) = dense.within(kernel, rows).entries()
    spread = max(gram.diagonal().mean() - gram.mean(), 1e-6 * gram.mean())
    return times(kernel, 1 / (float(spread) or 1))


def weighted(kernel: Kernel, rows: Rows, variance: float) -> Kernel:
    """Give each term of a sum a weight to learn, which starts at an equal share of `variance`."""
    if isinstance(kernel, Sum):
        shares = np.array([_terms(kernel.left), _terms(kernel.right)]) * variance / _terms(kernel)
        return weighted(kernel.left, rows, shares[0]) + weighted(kernel.right, rows, shares[1])
    if isinstance(kernel, Scaled | Constant | WhiteNoise):
        return kernel
    kernel = _with_inner_weights(kernel, rows)
    return variance / (float(dense.within(kernel, rows).diagonal().mean()) or 1) * kernel


def _with_inner_weights(kernel: Kernel, rows: Rows) -> Kernel:
    if isinstance(kernel, Product):
        return _with_inner_weights(kernel.left, rows) * _with_inner_weights(kernel.right, rows)
    return weighted(kernel, rows, 1.0) if isinstance(kernel, Sum) else kernel


def _terms(kernel: Kernel) -> int:
    return _terms(kernel.left) + _terms(kernel.right) if isinstance(kernel, Sum) else 1


def with_shape(kernel: Kernel, shape: Stationary) -> Kernel:
    """Replace each stationary kernel by one of the kind of `shape`, with the same bandwidth."""
    if isinstance(kernel, Stationary):
        return replace(shape, bandwidth=kernel.bandwidth)
    below = _tree.children(kernel).items()
    return _tree.with_fields(kernel, **{k: with_shape(v, shape) for k, v in below})


def widened(given: Kernel, anew: Kernel) -> Kernel:
    """Repeat each single bandwidth of `given` for every column, wherever `anew` has one each."""
    if isinstance(given, Stationary) and isinstance(anew, Stationary):
        if isinstance(anew.bandwidth, tuple) and isinstance(given.bandwidth, float):
            return replace(given, bandwidth=(given.bandwidth,) * len(anew.bandwidth))
        return given
    pairs = zip(_tree.children(given).items(), _tree.children(anew).values(), strict=True)
    return _tree.with_fields(given, **{name: widened(g, a) for (name, g), a in pairs})
