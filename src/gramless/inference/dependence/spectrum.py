"""A variable as the leading eigenfunctions of its kernels.

Kernels of all bandwidths have much the same eigenfunctions, from smooth to rough, and differ in
how they weigh them. So one set of features serves a whole ladder, and the HSIC of any two rungs is
a weighted sum of the squared covariances between features.

A spectrum is fitted to one variable alone, on rows of its own choosing. Whatever it approximates,
a test that permutes the variable keeps its level.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy import linalg, sparse

from gramless.columns.base import Encoded, Role
from gramless.columns.cells import Intervals
from gramless.columns.number import Numbers
from gramless.common.types import Floats, Ints, Matrix
from gramless.engine.gram import Gram
from gramless.inference.dependence import variables
from gramless.kernels._expression import total
from gramless.kernels._ladder import Ladder
from gramless.linalg.pivoted import Factor
from gramless.resampling.grid import SamplingUnits

_LANDMARKS = 384
"""The rows on which eigenfunctions are found. It is a round figure that trades detail for time."""
_NUMBER_FEATURES = 48
_WHOLE_ROW_FEATURES = 48
"""The eigenfunctions kept of one number, and of whole rows: round figures that bound the time."""
_SHARED_FEATURES = 96
"""Features that a variable's columns share out, for what each shows on its own."""
_MOST_FEATURES_A_NUMBER = 6
"""In a variable of several columns, the numbers share out `_SHARED_FEATURES` features for what each
shows alone, and none gets more than this. Both are round figures.
"""
_CATEGORIES = 4096
_COORDINATES = 1024
_GIVEN_RANK = 256
"""The most categories with a feature of their own, coordinates of a vector that are used as they
are, and features of a kernel that the user chose. These round limits bound memory.
"""
_WEIGHTS_IN_DISTANCES = {Role.RANK: 0.7, Role.VALUE: 0.7, Role.FLAG: 1.5, Role.AXIS: 1.0}
"""The weight of each sort of feature in distances between whole rows, chosen by judgement. A number
has both a rank and a value, so each counts for about √½.
"""
_RANK_SHARE = 0.5
"""A number's position is this much its rank, and the rest its normal score, which spreads the
tails. The even split is chosen by judgement.
"""
_WIDEST_BANDWIDTH, _RUNGS = 3.0, 7
"""The widest bandwidth on a number's positions, and the number of rungs, each half as wide as the
last. They are round figures that reach from most of the data's range to about 1% of it.
"""
_DECAY_OF_RUNGS = 4.0
"""Rung k has the weight 1 / k to this power in the kernel whose eigenfunctions are used. It is a
round figure, large enough for the widest rung to lead.
"""
_RADIUS_FEATURES = 4
"""The features kept of a row's distance from the centre: a few smooth ones, by judgement."""
_MOST_DENSE_FEATURES = 32
"""Up to this many categories, a dense product is quicker than a sparse one, by judgement."""
_MOST_REMEMBERED_VALUES = 1024
"""The leading features of so many distinct values take 64 kB or so. It is a round figure."""

Found = TypeVar("Found")


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A variable's features, and the weights with which they make up each of its kernels.

    Centred, kernel r is Σᵢ weights[r, i] uᵢ(x) uᵢ(x′), where uᵢ is feature i less its mean.
    """

    table: Matrix
    """The features of each distinct value, in single precision. Sparse for many categories."""
    index: Ints
    """Each row's place in `table`."""
    weights: Floats
    """(kernels, features), with the features that matter most first."""
    means: Floats
    """Each kernel's mean over all pairs of rows."""
    _memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if not self.is_sparse:  # Compiled loops read a value's features as one vector.
            object.__setattr__(self, "table", np.ascontiguousarray(self.table, np.float32))

    def __len__(self) -> int:
        return len(self.index)

    @property
    def width(self) -> int:
        return int(self.weights.shape[1])

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.table, np.ndarray)

    @property
    def entries_a_row(self) -> int:
        """The memory that a row's features take, in numbers of single precision."""
        return 4 if self.is_sparse else self.width

    def features(self, rows: Ints | slice = slice(None)) -> Matrix:
        index = self.index[rows]
        return self.table[index] if self.is_sparse else self.table.take(index, axis=0)

    def counts(self, rows: Ints) -> Floats:
        """Return how many of these rows have each distinct value."""
        return np.bincount(self.index[rows], minlength=self.table.shape[0]).astype(float)

    def remembered(self, key: Hashable, work_out: Callable[[], Found]) -> Found:
        """Work out something about this variable once, for all the pairs that it is in.

        It isn't kept if there are many distinct values, as it may take memory for each of them.
        """
        found: Found = self._memo[key] if key in self._memo else work_out()
        if self.table.shape[0] <= _MOST_REMEMBERED_VALUES:
            self._memo[key] = found
        return found

    def means_within(self, units: SamplingUnits) -> Floats:
        """Return the mean of each feature over the rows that are in the bins."""

        def work_out() -> Floats:
            return np.asarray(self.counts(units.grid.ravel()) @ self.table / units.grid.size, "f4")

        return self.remembered(units, work_out)

    def values(self, coefficients: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """Evaluate the functions that have these coefficients, at these rows."""
        index, coefficients = self.index[rows], coefficients.astype(np.float32)
        if self.table.shape[0] < len(index):
            return np.take(self.table @ coefficients, index, axis=0)
        return np.asarray(self.table[index] @ coefficients)

    def dense(self) -> Floats:
        """Return every row's features, less their means."""
        table = self.table.toarray() if self.is_sparse else self.table
        features = table[self.index]
        return np.asarray(features - features.mean(axis=0, dtype=np.float64).astype(np.float32))

    def leading(self, count: int) -> Spectrum:
        def work_out() -> Spectrum:
            table = self.table[:, :count]
            table = _dense_if_narrow(table) if self.is_sparse else table
            return replace(self, table=table, weights=self.weights[:, :count])

        return self if count >= self.width else self.remembered(count, work_out)

    @cached_property
    def unit_weights(self) -> Floats:
        """The weights of each kernel, scaled to add up to 1, in single precision."""
        return np.ascontiguousarray(_unit(self.weights), np.float32)

    @cached_property
    def importance(self) -> Floats:
        """For each feature, its share of a kernel's variance, averaged over the kernels."""
        return importance(self.weights)


def of_table(columns: Sequence[Encoded], rng: np.random.Generator, backend: str) -> Spectrum:
    """Return the spectrum of some columns, from kernels on whole rows and on each column.

    Those on whole rows see everything, but among many columns they would need a great many rows to
    notice what one column does.
    """
    varying = [column for column in columns if column.encoder.varies]
    if not varying:
        return _constant(len(columns[0].column))
    each = [_on_its_own(column, backend) for column in varying]
    if len(varying) == 1 and _has_cells(varying[0]):
        return each[0]
    points = variables.points(varying, _WEIGHTS_IN_DISTANCES)
    whole = of_points(points, _WHOLE_ROW_FEATURES, rng, backend)
    radial = _of_radius(points, rng, backend)
    if len(each) > 1:
        fair = int(np.clip(_SHARED_FEATURES // len(each), 1, _MOST_FEATURES_A_NUMBER))
        shares = (fair if c.column.form == "scalar" else _SHARED_FEATURES for c in varying)
        each = [part.leading(share) for part, share in zip(each, shares, strict=True)]
    # Each column's widest kernel and its narrowest, each with a variance of 1.
    weights = np.hstack([_unit(part.weights[[0, -1]]) for part in each]) / len(each)
    return ranked(
        np.hstack([part.dense() for part in (whole, radial, *each)]),
        linalg.block_diag(whole.weights, radial.weights[:1], weights),
        np.r_[whole.means, 1, 1, 1],
    )


def of_points(points: Floats, most: int, rng: np.random.Generator, backend: str) -> Spectrum:
    """Find eigenfunctions on some landmark rows, and extend them by Nyström's formula."""
    rows, landmarks = len(points), rng.permutation(len(points))[:_LANDMARKS]
    ladder, count = Ladder.spanning(points[landmarks]), len(landmarks)
    kernels = ladder.express(np.vstack([points[landmarks], points]))[:10:2]
    grams = Gram(kernels, slice(0, count), backend=backend, rough=True).entries().astype(float)
    functions, weights, means = _eigenfunctions(
        grams, np.ones(len(grams)), np.full(count, 1 / count), most
    )
    if rows == count or not weights.any():
        features: Floats = np.zeros((rows, weights.shape[1]))
        features[landmarks] = functions
    else:
        others = slice(count, count + rows)
        gram = Gram([total(kernels)], others, slice(0, count), backend=backend, rough=True)
        features = _orthonormal(gram.product(functions)[0])
    return Spectrum(features.astype(np.float32), np.arange(rows), weights, means)


def of_kernel(sample: variables.KernelVariable, rng: np.random.Generator, backend: str) -> Spectrum:
    """Return the spectrum of a kernel that the user chose, by kernel PCA."""
    factor = Factor.fit(sample.kernel, sample.rows, _GIVEN_RANK, rng, backend)
    features = np.vstack(list(factor.features(sample.rows)))
    mean = features.mean(axis=0)
    features -= mean
    variances, axes = (a[..., ::-1] for a in np.linalg.eigh(features.T @ features / len(features)))
    kept = variances > 1e-10 * variances[0] + 1e-20 * (mean @ mean)
    if not kept.any():
        return replace(_constant(len(features)), means=np.array([mean @ mean]))
    features = (features @ (axes[:, kept] / np.sqrt(variances[kept]))).astype(np.float32)
    return Spectrum(features, np.arange(len(features)), variances[None, kept], mean[None] @ mean)


def ranked(features: Floats, weights: Floats, means: Floats) -> Spectrum:
    """Return a spectrum of these features, sorted so that those that matter most come first."""
    order = np.argsort(-importance(weights), kind="stable")
    return Spectrum(features[:, order], np.arange(len(features)), weights[:, order], means)


def _has_cells(column: Encoded) -> bool:
    return column.column.form in ("scalar", "label")


def _on_its_own(column: Encoded, backend: str) -> Spectrum:
    values, encoder = column.column, column.encoder
    if _has_cells(column):
        cells = encoder.cells
        return of_number(cells, column.cells, backend) if cells.ordered else _of_category(values)
    features = column.features()
    if (
        values.form == "vector"
        and (points := np.asarray(encoder.points(values))).shape[1] <= _COORDINATES
    ):
        features = points
    spreads = features.std(axis=0)
    weights = np.array([spreads**2, spreads > 0], float)
    return ranked(features / np.where(spreads > 0, spreads, 1), weights, np.ones(2))


def of_number(cells: Intervals, places: Ints, backend: str) -> Spectrum:
    """Return the spectrum of a number's ranks, which no rising transform of it changes."""
    used = np.flatnonzero(cells.counts)
    positions = _RANK_SHARE * np.sqrt(12) * (cells.ranks - 0.5) + (1 - _RANK_SHARE) * cells.scores
    # Missing values are as far from the middle as the tails are, in a direction of their own.
    points = np.c_[positions, 2.0 * (np.arange(len(positions)) == 0)][used]
    kernels = Ladder(_WIDEST_BANDWIDTH, 2 * _RUNGS - 1).express(points)[::2]
    grams = Gram(kernels, slice(0, len(used)), backend=backend).entries()
    shares = cells.counts[used] / len(places)
    # Led by the widest kernel, the first functions are nearly a line and a parabola.
    mix = np.arange(1.0, _RUNGS + 1) ** -_DECAY_OF_RUNGS
    functions, weights, means = _eigenfunctions(grams, mix, shares, _NUMBER_FEATURES)
    table = np.zeros((len(positions), weights.shape[1]), np.float32)
    table[used] = functions
    return Spectrum(table, places, weights, means)


def _of_radius(points: Floats, rng: np.random.Generator, backend: str) -> Spectrum:
    """Return the spectrum of the distance from the centre, which shows a change of spread."""
    centred = points - points.mean(axis=0)
    radii = Numbers(np.einsum("ij,ij->i", centred, centred).astype(float))
    return _on_its_own(variables.encode("radius", radii, rng), backend).leading(_RADIUS_FEATURES)


def _of_category(column: Any) -> Spectrum:
    """Return the spectrum of the delta kernel, and of one that weighs common categories alike."""
    _, index, counts = np.unique(column.codes, return_inverse=True, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:_CATEGORIES]
    shares = counts[common] / len(column)
    entries = (shares**-0.5).astype(np.float32), (common, np.arange(len(common)))
    table = sparse.csr_array(entries, shape=(len(counts), len(common)))
    rare = max(5 / len(column), 0.25 / len(counts))
    weights = np.array([shares, shares / (shares + rare) / len(shares)])
    return Spectrum(_dense_if_narrow(table), index, weights, weights @ shares)


def _dense_if_narrow(table: Any) -> Matrix:
    return table.toarray() if table.shape[1] <= _MOST_DENSE_FEATURES else table


def _eigenfunctions(
    grams: Floats, mix: Floats, shares: Floats, most: int
) -> tuple[Floats, Floats, Floats]:
    """Return a centred mix's eigenfunctions, each kernel's weights on them, and its mean."""
    roots = np.sqrt(shares)
    summed = np.tensordot(mix, grams, 1)
    summed -= summed @ shares
    summed -= (summed @ shares)[:, None]
    operator = summed * np.outer(roots, roots)
    # Rayleigh and Ritz's method, within the span of some columns spread over the rest.
    some = np.unique(np.linspace(0, len(roots) - 1, 2 * most + 16).round().astype(int))
    basis = np.linalg.qr(operator @ operator[:, some]).Q
    values, vectors = np.linalg.eigh(basis.T @ operator @ basis)
    vectors = basis @ vectors[:, values > 1e-5 * mix.min()][:, : -most - 1 : -1]
    if not vectors.size:
        vectors = np.zeros((len(shares), 1))
    weighted = vectors * roots[:, None]
    weights = np.einsum("kip,ip->kp", grams @ weighted, weighted).clip(0)
    return vectors / roots[:, None], weights, grams @ shares @ shares


def _orthonormal(features: Floats) -> Floats:
    """Centre the features, and make them orthogonal with a mean square of 1, by Gram–Schmidt."""
    features = features - features.mean(axis=0)
    features /= np.maximum(features.std(axis=0), 1e-30)
    lower = np.linalg.cholesky(
        features.T @ features / len(features) + 1e-6 * np.eye(features.shape[1])
    )
    return np.asarray(linalg.solve_triangular(lower, features.T, lower=True).T, order="C")


def _constant(rows: int) -> Spectrum:
    return Spectrum(np.zeros((1, 1), np.float32), np.zeros(rows, int), np.zeros((1, 1)), np.ones(1))


def _unit(weights: Floats) -> Floats:
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300))


def importance(weights: Floats) -> Floats:
    """Return each feature's share of a kernel's variance, averaged over the kernels."""
    return np.asarray(_unit(weights).mean(axis=0))
