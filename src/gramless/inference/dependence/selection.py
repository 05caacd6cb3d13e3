"""Picks columns that say different things about a target, by greedy conditional dependence.

Each column and the target are their leading eigenfunctions. A step takes the column that explains
most of what the earlier picks leave of the target's. What is left at the end is the trace of the
conditional covariance operator of Fukumizu, Bach and Jordan (2009), for a sum of kernels that each
read one column. So a copy of an earlier pick, or any function of it, adds next to nothing.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from gramless.common.types import Floats
from gramless.engine.schedule import in_parallel
from gramless.inference.dependence import setting
from gramless.inference.dependence.pairs import PreparedPairs

_ROWS = 16_384
"""The rows that are used. On so many, a column that explains a thousandth of the target shows."""
_FEATURES, _LEVELS, _ROWS_A_FEATURE = 12, 64, 25
"""The most features of a number, and of any other column. They are round figures: more follow finer
detail, but give chance more room, and so small tables get fewer."""
_LEAST_GAIN = 1e-3
"""A column must add this share of the target's variance. Less may be only the detail of an earlier
pick that its features missed."""


class Gain(NamedTuple):
    share: float
    """The share of the target's variance, in its kernel's space, beyond what chance explains."""
    pvalue: float
    """A rough one, for independent rows. It only decides when to stop."""


def select(
    pairs: PreparedPairs,
    eligible: Sequence[str],
    target: str,
    count: int,
    alpha: float,
    rng: np.random.Generator,
) -> dict[str, float]:
    """Return up to `count` columns in the order of picking, each with the share that it adds."""
    rows = np.sort(rng.permutation(pairs.where.rows)[:_ROWS])
    most = max(len(rows) // _ROWS_A_FEATURE, 2)

    def features(name: str, width: int) -> Floats:
        whole = setting.of(pairs.prepared[name]).leading(width)
        return replace(whole, index=whole.index[rows]).dense().astype(float)

    def of_column(name: str) -> Floats:
        is_number = pairs.columns[name].column.form == "scalar"
        return features(name, min(_FEATURES if is_number else _LEVELS, most))

    def gain(basis: Floats, left: Floats, name: str) -> Gain:
        return _gain(_new_directions(of_column(name), basis), left, len(rows) - 1 - basis.shape[1])

    left = features(target, _LEVELS) * np.sqrt(
        setting.of(pairs.prepared[target]).weights[0, :_LEVELS]
    )
    left /= np.linalg.norm(left) or 1.0
    axes, lengths, _ = np.linalg.svd(left, full_matrices=False)
    left = (axes * lengths)[:, lengths > 0.01 * lengths[0]]  # The others would only take time.
    basis, picked = np.zeros((len(rows), 0)), dict[str, float]()
    # Of a column and its copies, the first in the table is picked.
    names = [name for name in pairs.columns if name in eligible]
    while names and len(picked) < count:
        gains = zip(names, in_parallel(partial(gain, basis, left), names), strict=True)
        clear = {
            n: g.share for n, g in gains if g.pvalue < alpha / len(names) and g.share > _LEAST_GAIN
        }
        if not clear:
            break
        best = max(clear, key=lambda name: round(clear[name], 6))
        names.remove(best)
        directions, picked[best] = _new_directions(of_column(best), basis), clear[best]
        basis, left = np.hstack([basis, directions]), left - directions @ (directions.T @ left)
    return picked


def _new_directions(features: Floats, basis: Floats) -> Floats:
    """Return an orthonormal basis of what the features add to another one."""
    size = np.sum(features**2) / features.shape[1]
    features = features - basis @ (basis.T @ features)
    variances, axes = np.linalg.eigh(features.T @ features)
    kept = variances > 1e-4 * size  # Less is rounding, or a function of the earlier picks.
    return np.asarray(features @ (axes[:, kept] / np.sqrt(variances[kept])))


def _gain(directions: Floats, left: Floats, freedom: int) -> Gain:
    """Measure how much of what is `left` lies in some directions, of the `freedom` that it has."""
    width, scatter = directions.shape[1], left.T @ left
    if not 0 < width < freedom or np.trace(scatter) < _LEAST_GAIN:
        return Gain(0.0, 1.0)
    explained = np.sum((directions.T @ left) ** 2)
    chance = np.trace(scatter) * width / freedom
    # Satterthwaite's χ², with the same mean and variance as chance gives.
    degrees = width * np.trace(scatter) ** 2 / np.sum(scatter**2)
    return Gain(float(explained - chance), float(chdtrc(degrees, degrees * explained / chance)))
