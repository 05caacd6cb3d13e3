"""Which rows are near each other, as a kernel sees them. It guides approximations only."""

from collections.abc import Iterator

import numpy as np

from gramless.common.types import Floats, Ints, Matrix
from gramless.engine.schedule import in_parallel, thread_count
from gramless.engine.spans import runs
from gramless.kernels import Kernel, _scales
from gramless.kernels._formula import Formula
from gramless.kernels._pairs import Dot, PairDistance, PairQuantity, row_dots
from gramless.kernels._rows import Rows

_WIDEST = 64
"""Wider points are sketched to this many columns: a round figure that trades accuracy for speed."""
_FEW_DIMENSIONS = 6
"""A k-d tree is used if the points fill up to this many dimensions. It is a round figure, well
below the 10 to 15 at which such trees lose to comparing every pair."""
_SHORT_STEP = 0.1
"""Neighbours are taken to lie this share of the rows' spread apart, or a bandwidth at most."""
_SPACING_STRIDE, _SPACING_RANK = 8, 2
"""The spacing is the distance to the third nearest of every eighth point: about the 24th of all."""
_NEGLIGIBLE = 1e-6
"""This share of the variance is far below that between neighbours, in two dimensions or more."""
_QUERIES_AT_ONCE = 32
"""A memory budget: the distances of this many queries to 100,000 points take 26 MB."""
_ROWS_AT_ONCE = 1024
"""A memory budget: the distances of this many points to a group of 128 take 1 MB."""


def coordinates(kernel: Kernel, rows: Rows, *, weighted: bool = True) -> Floats:
    """The points between which the kernel takes distances, or else dot products.

    If it takes several distances, each is `weighted` by how much it matters to the kernel.
    """
    formula = Formula([kernel._express(rows)])
    metrics = [pair for pair in formula.pairs if isinstance(pair, PairDistance)]
    parts = [pair.points for pair in metrics]
    parts = parts or [pair.left for pair in formula.pairs if isinstance(pair, Dot)]
    parts = parts or [np.zeros((len(rows), 1)) if rows.values.dtype == object else rows.values]
    parts = list(map(_sketched, parts))
    if weighted and len(metrics) > 1:
        pairs = zip(metrics, parts, strict=True)
        parts = [part * _importance(formula, metric, part) for metric, part in pairs]
    points = np.hstack(parts)
    points -= _scales.centre(points)
    return points


def _importance(formula: Formula, metric: PairDistance, points: Floats) -> float:
    """Return how fast the kernel's functions change with one of its distances, over a short step.

    A term of little weight then has little say in which rows are near, however narrow it is.
    """
    spread = float(points[:_ROWS_AT_ONCE].var(axis=0).sum()) ** 0.5
    step, first = min(_SHORT_STEP * spread, 1.0) or 1.0, slice(0, 1)

    def read(pair: PairQuantity) -> Floats:
        moved = np.array([0.0, step**metric.power]) * (pair is metric)
        return np.asarray(pair.diagonal(first, first) + moved)

    ((here, there),) = formula._evaluate(read, (2,))
    return float(abs(here - there) ** 0.5 / step)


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

    spreads = np.linalg.eigvalsh(np.atleast_2d(np.cov(points[:_ROWS_AT_ONCE].T, bias=True)))
    if len(queries) < _ROWS_AT_ONCE or spreads.sum() ** 2 > _FEW_DIMENSIONS * (spreads @ spreads):
        return _nearest_of_all_pairs(queries, points)
    distinct, first = np.unique(points, axis=0, return_index=True)
    return np.asarray(first[cKDTree(distinct).query(queries, workers=thread_count())[1]])


def _nearest_of_all_pairs(queries: Floats, points: Floats) -> Ints:
    halves = row_dots(points, points) / 2

    def of(some: slice) -> Ints:
        gaps = queries[some] @ points.T
        return np.asarray(np.subtract(halves, gaps, out=gaps).argmin(axis=1))

    spans = list(runs(slice(0, len(queries)), max(_QUERIES_AT_ONCE, 2**20 // len(points))))
    return np.concatenate(list(in_parallel(of, spans)))


def nearest_to_any(group: Floats, points: Floats, count: int, *, evenly: bool = False) -> Ints:
    """The `count` points that come closest to some point of the group.

    With `evenly`, each member counts distances in the spacing of the points round it. A member in a
    sparse place then gets about as many neighbours as one in a crowd.
    """
    if len(points) <= count:
        return np.arange(len(points))
    centre = group.mean(axis=0)
    own = np.column_stack([-2 * (group - centre), row_dots(group - centre, group - centre)])

    def distances(some: Floats) -> Iterator[Floats]:
        for start in range(0, len(some), _ROWS_AT_ONCE):
            part = some[start : start + _ROWS_AT_ONCE] - centre
            squares = own @ np.vstack([part.T, np.ones(len(part))])
            squares += row_dots(part, part)
            yield squares

    if not evenly:
        gaps = [squares.min(axis=0) for squares in distances(points)]
    else:
        sampled = np.hstack(list(distances(points[::_SPACING_STRIDE])))
        spacings = np.partition(sampled, _SPACING_RANK, axis=1)[:, [_SPACING_RANK]].clip(0)
        spacings += 1e-6 * spacings.mean() or 1  # Copies of a member have no distance at all.
        gaps = [(squares / spacings).min(axis=0) for squares in distances(points)]
    return np.sort(np.argpartition(np.concatenate(gaps), count)[:count])


def spanning(points: Floats) -> Floats:
    """Leave out the narrowest columns, as long as they hold next to nothing of any distance."""
    variances = points.var(axis=0)
    order = variances.argsort()
    return points[:, np.sort(order[variances[order].cumsum() >= _NEGLIGIBLE * variances.sum()])]


def balls(points: Floats, size: int, most: int) -> list[Ints]:
    """Disjoint neighbourhoods of `size` points, each round the first point that is still free."""
    free, found = np.arange(len(points)), list[Ints]()
    while len(found) < most and len(free) >= size // 2:
        near = nearest_to_any(points[free[:1]], points[free], size)
        found.append(free[near])
        free = np.delete(free, near)
    return found
