"""How strong a pair's dependence is: the correlation of its witnesses, and Pearson's r.

The witnesses come from kernel CCA, fitted with each regularisation on all rows, and again without
each fold. Those fifteen small problems are solved at once, one in each lane of a vector.
"""

from collections.abc import Iterator, Sequence
from math import isnan
from typing import Any, NamedTuple

import numpy as np

from gramless.columns.base import Column
from gramless.common.types import Bools, Floats, Ints
from gramless.engine.jit import Array, Value, Variable, compiled, loop, repeat, when
from gramless.inference.dependence import products
from gramless.inference.dependence.lanes import LANES, dot, weighted_sum
from gramless.inference.dependence.spectrum import Spectrum

_FOLDS = 4
"""The folds of cross-validation. It is a round figure: more would fit better, and take longer."""
_REGULARISATIONS = np.array([3, 0.1, 0.003])
"""Regularisations of kernel CCA, from nearly COCO to nearly the maximal correlation. They are a
coarse geometric grid, chosen by judgement.
"""
_MOST_STEPS = 40
"""The most steps of power iteration. Where it takes longer, the first two singular values are
within a few percent, and a mix of their vectors serves as well."""
_SETTLED = 1e-3
"""The iteration ends once a step raises no squared singular value by more than this share."""

_WAYS = len(_REGULARISATIONS)
_FOLD_OF_LANE, _WAY_OF_LANE = np.divmod(np.arange(LANES), _WAYS)
"""The fold that each lane holds out, if there is such a fold, and which regularisation it has."""
_HOLDS_OUT = (np.arange(_FOLDS)[:, None] == _FOLD_OF_LANE).astype(np.float32)
_ON_ALL_ROWS = _FOLDS * _WAYS
"""The first of the lanes that hold out nothing."""


class WitnessPair(NamedTuple):
    """A function of each variable, fitted so that the two correlate as strongly as they can."""

    strength: float
    """The correlation of f(x) with g(y), on rows that f and g were not fitted to."""
    f: Floats
    g: Floats
    """Each function's coefficients on its variable's features, fitted to all rows."""


class Folds:
    """Some rows, dealt into the folds of cross-validation by their sampling units."""

    def __init__(self, units: Ints, kept: Bools | None = None) -> None:
        folds = units % _FOLDS
        each = (folds == k if kept is None else (folds == k) & kept for k in range(_FOLDS))
        self.parts = list(map(np.flatnonzero, each))
        self.rows = np.concatenate(self.parts)
        self.edges = np.cumsum([0, *map(len, self.parts)])
        self._is_shared = kept is None
        """Whether these are all the rows, which other pairs will use too."""

    def fitted_witnesses(self, x: Spectrum, y: Spectrum) -> WitnessPair:
        """Fit the witness functions by kernel CCA, and measure them by cross-validation.

        Each fold is held out in turn, and the regularisation that does best is kept.
        """
        if sum(len(part) > 0 for part in self.parts) < 2:
            return WitnessPair(0.0, np.zeros(x.width), np.zeros(y.width))
        together = products.within_parts(x, y, self.rows, self.edges)
        f, g, room = (np.empty((v.width, LANES), np.float32) for v in (x, y, y))
        matrices, strengths = np.empty((x.width, y.width, LANES), np.float32), np.empty(_WAYS)
        sides = (*self._side(x), f), (*self._side(y), g)
        work = matrices, room, np.empty((5, LANES))
        _fit(together, self.edges, _HOLDS_OUT, *sides, work, strengths)
        best = strengths.argmax()
        lane = _ON_ALL_ROWS + best
        return WitnessPair(min(max(0.0, float(strengths[best])), 1.0), f[:, lane], g[:, lane])

    def _side(self, variable: Spectrum) -> tuple[Any, ...]:
        """Return all but the last of the fields of a `_Side`."""

        def work_out() -> tuple[Any, ...]:
            table, importance = variable.table, variable.importance[:, None]
            counts = np.array([variable.counts(part) for part in self.parts])
            shrunk = importance / (importance + _REGULARISATIONS[_WAY_OF_LANE] / 4)
            sums, scales = np.ascontiguousarray(counts @ table), np.sqrt(shrunk, dtype=np.float32)
            stored = (table.indptr, table.indices, table.data) if variable.is_sparse else table
            return stored, counts, sums, scales

        return variable.remembered(self, work_out) if self._is_shared else work_out()


class _Side(NamedTuple):
    """What the compiled fit knows of one variable."""

    table: Array | tuple[Array, Array, Array]
    """The features of each distinct value: dense, or as compressed sparse rows."""
    counts: Array
    """(folds, distinct values): the rows that have each."""
    sums: Array
    """(folds, features): the sums of the features."""
    scales: Array
    """(features, lanes): how much each lane's regularisation shrinks each feature."""
    function: Array
    """(features, lanes): where the coefficients of the witness are written."""

    def value(self, cell: Value) -> Any:
        """Return each lane's witness at one distinct value."""
        if isinstance(self.table, Array):
            return weighted_sum(self.table[cell], self.function)
        (starts, features, entries), total = self.table, Variable(0, np.float32, LANES)
        for k in loop(starts[cell], starts[cell + 1]):
            total += entries[k] * self.function[features[k]].load(LANES)
        return Value.of(total)


@compiled
def _fit(
    together: Array,
    edges: Array,
    holds_out: Array,
    first: tuple[Any, ...],
    second: tuple[Any, ...],
    work: tuple[Array, Array, Array],
    strengths: Array,
) -> None:
    """Write each lane's witnesses, and each regularisation's correlation on held-out rows.

    `together` has each fold's sums of the features' products, and `work` is room to work in.
    """
    x, y, (matrices, room, moments) = _Side(*first), _Side(*second), work
    held_out = [holds_out[fold].load(LANES) for fold in range(_FOLDS)]
    shares = [1 / np.maximum(edges[fold + 1] - edges[fold], 1) for fold in range(_FOLDS)]
    for i in loop(x.function.length):
        for j in loop(y.function.length):
            scatter = Variable(0, np.float32, LANES)
            for k in range(_FOLDS):
                centred = together[k, i, j] - x.sums[k, i] * shares[k] * y.sums[k, j]
                scatter += (1 - held_out[k]) * centred.astype(np.float32)
            matrices[i, j].store(scatter * x.scales[i].load(LANES) * y.scales[j].load(LANES))
    _iterate_to_leading_pair(matrices, x.function, y.function, room)
    _agree_in_sign(x.function, y.function)
    for side in x, y:
        for k in loop(side.function.length):
            side.function[k].store(side.function[k].load(LANES) * side.scales[k].load(LANES))
    for k, total in enumerate(_held_out_moments(x, y, together, held_out)):
        moments[k].store(total)
    for way in loop(_WAYS):
        pooled = (sum(moments[k, fold * _WAYS + way] for fold in range(_FOLDS)) for k in range(5))
        strengths[way] = _correlation(edges[_FOLDS], *pooled)


def _agree_in_sign(f: Array, g: Array) -> None:
    """Turn each fold's pair of vectors the way of those of all rows, as the folds get pooled."""
    for fold in loop(_FOLDS):
        for way in loop(_WAYS):
            lane, agreement = fold * _WAYS + way, Variable(0.0)
            for entries in f:
                agreement += entries[lane] * entries[_ON_ALL_ROWS + way]
            with when(agreement < 0):
                for vectors in f, g:
                    for entries in vectors:
                        entries[lane] = -entries[lane]


def _held_out_moments(x: _Side, y: _Side, together: Array, held_out: Sequence[Any]) -> list[Any]:
    """Return the sums of f, f², g, g² and fg over the fold that each lane holds out."""
    totals = [Variable(0, np.float64, LANES) for _ in range(5)]
    for place, side in (0, x), (2, y):
        for cell in loop(side.counts.shape[1]):
            rows = sum(held_out[k] * side.counts[k, cell] for k in range(_FOLDS))
            value = side.value(cell)
            totals[place] += rows * value
            totals[place + 1] += rows * value * value
    for i in loop(x.function.length):
        row = Variable(0, np.float32, LANES)
        for j in loop(y.function.length):
            products = sum(held_out[k] * together[k, i, j] for k in range(_FOLDS))
            row += products * y.function[j].load(LANES)
        totals[4] += row * x.function[i].load(LANES)
    return totals


def _correlation(rows: Any, f: Any, ff: Any, g: Any, gg: Any, fg: Any) -> Any:
    """Return a correlation from its sums, or 0 if either function is constant."""
    f_spread, g_spread = ff - f * f / rows, gg - g * g / rows
    vary = (f_spread > 1e-9 * ff) & (g_spread > 1e-9 * gg)
    return np.where(vary, (fg - f * g / rows) / np.sqrt(f_spread * g_spread), 0)


def _iterate_to_leading_pair(matrices: Array, f: Array, g: Array, room: Array) -> None:
    """Write the first singular vectors of each lane's matrix, by power iteration."""
    longest = Variable(-1, np.float32, LANES)
    for row in matrices:  # It starts from the longest row.
        length = dot(row, row)
        for j in loop(room.length):
            room[j].store(np.where(length > longest, row[j].load(LANES), room[j].load(LANES)))
        longest.set(np.maximum(longest, length))
    steps, last, is_rising = Variable(0), Variable(0, np.float32, LANES), Variable(True)
    with repeat() as only_while:
        only_while(is_rising & (steps < _MOST_STEPS))
        _normalise(room, g)
        for entry in room:
            entry.store(Value.of(0, np.float32, LANES))
        for i in loop(f.length):  # Both products are made while the row is in the cache.
            weight = dot(matrices[i], g)
            f[i].store(weight)
            for j in loop(room.length):
                room[j].store(room[j].load(LANES) + weight * matrices[i, j].load(LANES))
        square = _normalise(f, f)
        is_rising.set((square - last > _SETTLED * square).any())
        last.set(square)
        steps += 1


def _normalise(vectors: Array, out: Array) -> Any:
    """Write each lane's vector with a length of 1, and return its squared length before that."""
    square = dot(vectors, vectors)
    scale = 1 / np.sqrt(np.maximum(square, 1e-30))
    for k in loop(out.length):
        out[k].store(vectors[k].load(LANES) * scale)
    return square


def pearson(x: Column, y: Column) -> float | None:
    """Return Pearson's r over the rows where both are finite numbers, or None if undefined."""
    if x.scalars is None or y.scalars is None:
        return None
    _correlate((np.asarray(x.scalars, float), np.asarray(y.scalars, float)), out := np.empty(1))
    return None if isnan(out[0]) else float(out[0])


@compiled
def _correlate(columns: tuple[Array, Array], out: Array) -> None:
    """Write Pearson's r, or NaN if either column is constant where both are finite."""
    rows, largest = Variable(0), [Variable(0.0), Variable(0.0)]
    for pair in _finite_rows(columns):
        rows += 1
        for size, value in zip(largest, pair, strict=True):
            size.set(np.maximum(size, np.abs(value)))
    # In these units no sum overflows, and a constant is exactly its mean.
    means = [Variable(0.0), Variable(0.0)]
    for pair in _finite_rows(columns):
        for side in range(2):
            means[side] += pair[side] / largest[side]
    x_mean, y_mean = (mean / rows for mean in means)
    xx, xy, yy = Variable(0.0), Variable(0.0), Variable(0.0)
    for x, y in _finite_rows(columns):
        u, v = x / largest[0] - x_mean, y / largest[1] - y_mean
        xx += u * u
        xy += u * v
        yy += v * v
    out[0] = (xy / np.sqrt(xx * yy)).clip(-1, 1)


def _finite_rows(columns: tuple[Array, Array]) -> Iterator[tuple[Any, Any]]:
    for row in loop(columns[0].length):
        x, y = (column[row] for column in columns)
        with when((np.abs(x) < np.inf) & (np.abs(y) < np.inf)):
            yield x, y
