"""Numbers whose exact values matter, as a price or a code does, beyond where they lie on a line."""

from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats
from gramless.kernels import Gaussian, Kernel
from gramless.kernels._rows import Rows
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


def with_terms(kernel: Kernel, rows: Rows, targets: Floats) -> Kernel:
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
