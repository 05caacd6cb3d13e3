"""Changes to a kernel's terms, which give a Gaussian process something to learn.

A number whose exact value matters, as a price or a code does, can get a term of its own.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats
from gramless.kernels import Constant, Gaussian, Kernel, WhiteNoise, _tree
from gramless.kernels._base import Limited, Product, Scaled, Sum
from gramless.kernels._rows import Rows
from gramless.kernels._stationary import Stationary
from gramless.linalg import dense
from gramless.models.scaling import groups

_MOST_COLUMNS = 4
"""Each such column adds a term to every kernel value, so this round figure bounds the time."""
_FEWEST_VALUES, _FEWEST_ROWS = 8, 3
"""A column needs this many values that each have so many rows. A bandwidth can part any fewer."""
_LEAST_SHARE = 0.8
"""Those values must hold this share of the rows, a round figure, or the term is mostly noise."""
_BANDWIDTHS_APART = 6
"""Two values that are this many bandwidths apart have a kernel of 1e-8."""
_LEAST_Z = 3.0
"""The z-score that a column needs. Its weight is still learnt, so a false one costs only time."""


def times(kernel: Kernel, factor: float) -> Kernel:
    """Multiply a kernel by a factor, which goes into the weights that it already has."""
    if isinstance(kernel, Sum):
        return times(kernel.left, factor) + times(kernel.right, factor)
    if isinstance(kernel, Scaled):
        return replace(kernel, weight=kernel.weight * factor)
    if isinstance(kernel, Constant | WhiteNoise):
        return _tree.with_settings(kernel, [getattr(kernel, *kernel._tuned) * factor])
    return factor * kernel


def can_be_scaled(kernel: Kernel) -> bool:
    """Return whether the user left the size of every term free, so that `times` may change it."""
    if isinstance(kernel, Limited) and {"weight", "value", "variance"} & {*dict(kernel.limits)}:
        return False
    return all(map(can_be_scaled, kernel._children().values()))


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
    own = kernel.kernel if isinstance(kernel, Limited) else kernel
    if isinstance(own, Scaled | Constant | WhiteNoise):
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
    below = kernel._children().items()
    return _tree.with_fields(kernel, **{k: with_shape(v, shape) for k, v in below})


def widened(given: Kernel, anew: Kernel) -> Kernel:
    """Repeat each single bandwidth of `given` for every column, wherever `anew` has one each."""
    if isinstance(given, Stationary) and isinstance(anew, Stationary):
        if isinstance(anew.bandwidth, tuple) and isinstance(given.bandwidth, float):
            return replace(given, bandwidth=(given.bandwidth,) * len(anew.bandwidth))
        return given
    pairs = zip(given._children().items(), anew._children().values(), strict=True)
    return _tree.with_fields(given, **{name: widened(g, a) for (name, g), a in pairs})


def keeping_fixed(given: Kernel, anew: Kernel) -> Kernel:
    """Return `anew` with the bandwidths that are fixed in `given`, a kernel of the same form."""
    if isinstance(given, Limited) and ("bandwidth", None) in given.limits:
        return given
    pairs = zip(given._children().values(), anew._children().items(), strict=True)
    return _tree.with_fields(anew, **{name: keeping_fixed(g, a) for g, (name, a) in pairs})


def with_special_values(kernel: Kernel, rows: Rows, targets: Floats) -> Kernel:
    """Add a term for each column in which neighbouring values have unlike targets.

    It is a Gaussian far narrower than their spacing. A delta kernel would miss a value that comes
    back with a rounding error.
    """
    if not isinstance(rows.values, np.ndarray):
        return kernel
    group = groups(rows)
    lone = np.flatnonzero(np.bincount(group)[group] == 1).tolist()
    numbers = (place for place in lone if not isinstance(rows.values[0, place], str))
    found = {place: _roughness(rows.values[:, place].astype(float), targets) for place in numbers}
    for place in sorted(found, key=lambda place: -found[place].z)[:_MOST_COLUMNS]:
        if found[place].z > _LEAST_Z:
            narrow = Gaussian(found[place].spacing / _BANDWIDTHS_APART)
            kernel = kernel + narrow.on(rows.names[place] if rows.names else place)
    return kernel


class _Roughness(NamedTuple):
    z: float
    spacing: float
    """The least distance between two common values."""


def _roughness(values: Floats, targets: Floats) -> _Roughness:
    """Return a z-score for how far each value's mean target lies from its two neighbours'."""
    single = values.clip(-1e38, 1e38).astype(np.float32)
    levels, codes, counts = np.unique(single, return_inverse=True, return_counts=True)
    common = counts >= _FEWEST_ROWS
    if np.count_nonzero(common) < _FEWEST_VALUES or common[codes].mean() < _LEAST_SHARE:
        return _Roughness(0.0, 0.0)
    sums = np.column_stack([np.bincount(codes, own) for own in targets.T])[common]
    means, variances = sums / counts[common, None], 1 / counts[common]
    bends = np.square(np.diff(means, 2, axis=0)).sum(axis=1) / (targets.var(axis=0).sum() or 1)
    ratios = bends / np.convolve(variances, [1, 4, 1], "valid")
    # Each ratio has a variance of up to 2, and its overlap with its neighbours doubles that.
    z = float((ratios.mean() - 1) * np.sqrt(len(ratios) / 4))
    return _Roughness(z, float(np.diff(levels[common].astype(float)).min()))
