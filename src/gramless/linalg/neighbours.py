"""Which rows are near each other, as a kernel sees them. It guides approximations only."""

import numpy as np

from gramless.common.types import Floats, Ints, Matrix
from gramless.engine.schedule import thread_count
from gramless.kernels import Kernel, _scales
from gramless.kernels._formula import Formula
from gramless.kernels._pairs import Dot, PairDistance, row_dots
from gramless.kernels._rows import Rows

_WIDEST = 64
"""Wider points are sketched to this many columns: a round figure that trades accuracy for speed."""
_FEW_DIMENSIONS = 6
"""A k-d tree is used if the points fill up to this many dimensions. It is a round figure, well
below the 10 to 15 at which such trees lose to comparing every pair."""
_ROWS_AT_ONCE = 1024
"""A memory budget: the distances of this many points to a group of 128 take 1 MB."""


def coordinates(kernel: Kernel, rows: Rows) -> Floats:
    """The points between which the kernel takes distances, or else dot products."""
    pairs = Formula([kernel._express(rows)]).pairs
    parts = [pair.points for pair in pairs if isinstance(pair, PairDistance)]
    parts = parts or [pair.left for pair in pairs if isinstance(pair, Dot)]
    parts = parts or [np.zeros((len(rows), 1)) if rows.values.dtype == object else rows.values]
    points = np.hstack(list(map(_sketched, parts)))
    points -= _scales.centre(points)
    return points


def _sketched(points: Matrix) -> Floats:
    """A count sketch of many columns, which keeps distances roughly."""
    from scipy.linalg import clarkson_woodruff_transform

    if points.shape[1] > _WIDEST:
        points = clarkson_woodruff_transform(points.T, _WIDEST, 0).T
    return points if isinstance(points, np.ndarray) else np.asarray(points.toarray())


def leaves(points: Floats, members: Ints, most: int) -> list[Ints]:
    """Split the members into compact groups of up to `most`, by cuts across the widest axis."""
    groups = -(-len(members) // most)
    if groups <= 1:
        return [members] * groups
    own = points[members]
    order = members[np.argsort(own[:, own.var(axis=0).argmax()], kind="stable")]
    first, second = np.split(order, [len(members) * (groups // 2) // groups])
    return leaves(points, first, most) + leaves(points, second, most)


def nearest(queries: Floats, points: Floats) -> Ints:
    """The nearest of the points to each query. Of equal points, it is the first."""
    from scipy.spatial import cKDTree
    from sklearn.metrics import pairwise_distances_argmin

    spreads = np.linalg.eigvalsh(np.atleast_2d(np.cov(points[:_ROWS_AT_ONCE].T, bias=True)))
    if len(queries) < _ROWS_AT_ONCE or spreads.sum() ** 2 > _FEW_DIMENSIONS * (spreads @ spreads):
        return np.asarray(pairwise_distances_argmin(queries, points))
    distinct, first = np.unique(points, axis=0, return_index=True)
    return np.asarray(first[cKDTree(distinct).query(queries, workers=thread_count())[1]])


def nearest_to_any(group: Floats, points: Floats, count: int) -> Ints:
    """The `count` points that come closest to some point of the group."""
    if len(points) <= count:
        return np.arange(len(points))
    centre = group.mean(axis=0)
    own = np.column_stack([-2 * (group - centre), row_dots(group - centre, group - centre)])
    gaps = np.empty(len(points))
    for start in range(0, len(points), _ROWS_AT_ONCE):
        part = points[start : start + _ROWS_AT_ONCE] - centre
        closest = (own @ np.vstack([part.T, np.ones(len(part))])).min(axis=0)
        gaps[start : start + _ROWS_AT_ONCE] = closest + row_dots(part, part)
    return np.sort(np.argpartition(gaps, count)[:count])


def balls(points: Floats, size: int, most: int) -> list[Ints]:
    """Disjoint neighbourhoods of `size` points, each round the first point that is still free."""
    free, found = np.arange(len(points)), list[Ints]()
    while len(found) < most and len(free) >= size // 2:
        near = nearest_to_any(points[free[:1]], points[free], size)
        found.append(free[near])
        free = np.delete(free, near)
    return found
