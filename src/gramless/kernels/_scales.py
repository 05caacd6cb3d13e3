"""Centres, spreads and typical distances, read from a fixed-size sample of the rows."""

from functools import lru_cache

import numpy as np

from gramless.common.device import is_dense
from gramless.common.types import Floats, Ints, Matrix
from gramless.kernels._pairs import PairDistance, row_dots

_SAMPLE = 512
"""The rows from which a scale is read. It is a round figure that trades the noise of a median
against the cost of all their pairs."""


def sample(points: Matrix, size: int = _SAMPLE) -> Matrix:
    """Return at most `size` rows, at random with a fixed seed, so sorted input does no harm."""
    count = points.shape[0]
    if count <= size:
        return points
    return points[_chosen(count, size)]


@lru_cache(32)
def _chosen(count: int, size: int) -> Ints:
    """The columns of a table all ask for the same rows."""
    return np.random.default_rng(0).choice(count, size, replace=False)


def centre(points: Floats) -> Floats:
    """Return a point amid the bulk of the rows, wherever the outliers are."""
    return np.asarray(np.median(sample(points, 65), axis=0))


def spreads(points: Floats) -> Floats:
    """Return each column's standard deviation, with 1% at each end pulled in.

    Where that is 0, it is the plain standard deviation, and for a constant column it is 1.
    """
    some = sample(points, 2048)
    ordered = np.sort(some, axis=0)
    cut = max(1, len(some) // 100) if len(some) > 4 else 0
    spread = (np.clip(some, ordered[cut], ordered[-1 - cut]) - ordered[cut]).std(axis=0)
    flat = spread == 0
    spread[flat] = (points[:, flat] - points[0, flat]).std(axis=0)
    return np.where(spread > 0, spread, 1.0)


def distances(points: Matrix, power: int = 2, size: int = _SAMPLE // 2) -> Floats:
    """The positive distances within a sample of the rows. Never empty.

    Ties are left out, so that mostly constant data still has a positive median distance.
    """
    some = sample(points, size)
    found = _within(some, power)
    if not found.size:
        # The sample is one repeated row. Any row that differs gives the scale.
        if is_dense(points):
            found = (np.abs(points - some[0]) ** power).sum(axis=1)
        else:
            found = row_dots(points, points) ** (power / 2)
        found = found[found > 0]
    return found ** (1 / power) if found.size else np.ones(1)


def _within(points: Matrix, power: int) -> Floats:
    count = points.shape[0]
    if is_dense(points) and power == 2:  # Not SciPy's, which is slow to import.
        centred = points - centre(points).astype(np.float64)
        norms = row_dots(centred, centred)
        sizes = norms[:, None] + norms
        found = sizes - np.asarray(2 * centred @ centred.T)
        return np.asarray(found[np.tri(count, k=-1, dtype=bool) & (found > 1e-12 * sizes)])
    found = PairDistance(points, power).on_host().block(slice(0, count), slice(0, count))
    return np.asarray(found[np.tri(count, k=-1, dtype=bool) & (found > 0)])
