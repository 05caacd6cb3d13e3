"""The features from which a witness is built, and the search for the few that are useful."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from gramless.columns.base import Encoded, Role
from gramless.common.types import Floats, Ints, Matrix
from gramless.engine.schedule import in_parallel
from gramless.features.landmarks import gaussian, points_of, squared_distances
from gramless.features.panels import Panel
from gramless.kernels import _scales
from gramless.kernels._ladder import Ladder
from gramless.kernels._pairs import row_dots

_MOST_TERMS = 48
"""The budget of terms for one search. It is a round figure that trades detail against noise."""


class Terms(Protocol):
    """Some features of the rows, which the witness weighs and adds up."""

    def __call__(self, columns: Sequence[Encoded]) -> Floats:
        """Return the features as an array (rows, terms)."""

    @property
    def places(self) -> Sequence[int]:
        """The columns that the terms are about, the strongest first."""


@dataclass(frozen=True, eq=False)
class Unexplained:
    """What the terms so far leave unexplained of the labels. Its mean is 0."""

    values: Floats
    caution: float = 1.0

    def strongest(
        self, moments: Floats, totals: Floats, squares: Floats, rivals: int, most: int
    ) -> Ints:
        """Pick the candidates that fit the residual better than the best of `rivals` by chance.

        Each candidate f is given by Σ residual·f, Σ f and Σ f².
        """
        scatter = np.maximum(squares - totals**2 / len(self.values), 1e-4 * squares + 1e-6)
        z2 = moments**2 / ((self.values.var() + 1e-3) * scatter)
        best = np.argsort(-z2, kind="stable")[:most]
        return np.asarray(best[z2[best] > self.caution * (2 + 2 * np.log(rivals))])


@dataclass(frozen=True, eq=False)
class _Curve:
    """A function of one column's cell."""

    place: int
    table: Floats
    strength: float

    def __call__(self, columns: Sequence[Encoded]) -> Floats:
        return self.table[columns[self.place].cells, None]

    @property
    def places(self) -> Sequence[int]:
        return [self.place]


def curves(
    columns: Sequence[Encoded], _: Sequence[Panel], residual: Unexplained
) -> Sequence[Terms]:
    """Find functions of single columns that explain some of the residual, the strongest first."""
    found = [_curve(columns, place, residual) for place in range(len(columns))]
    return sorted((p for p in found if p.strength), key=lambda p: -p.strength)[: 4 * _MOST_TERMS]


def best_guesses(
    columns: Sequence[Encoded], panels: Sequence[Panel], residual: Unexplained
) -> Sequence[Terms]:
    """Find up to three curves at a lower bar, for when no other search found anything.

    A witness that may be noise says more than a constant one.
    """
    return curves(columns, panels, replace(residual, caution=0.4))[:3]


def _curve(columns: Sequence[Encoded], place: int, residual: Unexplained) -> _Curve:
    """Fit a function of one column by matching pursuit: smooth terms, then steps and cells."""
    cells, placed = columns[place].encoder.cells, columns[place].cells
    counts = np.bincount(placed, minlength=len(cells.counts)).astype(float)
    left = np.bincount(placed, residual.values, len(counts))
    each = np.arange(len(counts))[:, None]
    sharp = [each == np.flatnonzero((counts > 3) & (cells.single | (each[:, 0] == 0)))]
    menus = []
    if cells.ordered:
        menus.append((np.column_stack([cells.scores, cells.scores**2]), 1))
        sharp.append(each > np.arange(1, len(counts), len(counts) // 64 + 1))
    menus.append((np.hstack(sharp).astype(float), 16))
    table = np.zeros(len(counts))
    for menu, rivals in menus:
        centred = menu - counts @ menu / counts.sum()
        squares = counts @ centred**2
        for _ in range(_MOST_TERMS):
            moments = left @ centred
            best = residual.strongest(moments, 0 * squares, squares, rivals * len(columns), 1)
            if not len(best):
                break
            step = centred[:, best[0]] * moments[best[0]] / squares[best[0]]
            table, left = table + step, left - counts * step
    return _Curve(place, table, float(counts @ table**2))


@dataclass(frozen=True, eq=False)
class _Coordinates:
    """Some coordinates of a vector, or some words of a document."""

    place: int
    chosen: Ints

    def __call__(self, columns: Sequence[Encoded]) -> Floats:
        some = _wide(columns[self.place])[:, self.chosen]
        return some if isinstance(some, np.ndarray) else np.asarray(some.toarray())

    @property
    def places(self) -> Sequence[int]:
        return [self.place]


def _wide(column: Encoded) -> Matrix:
    return column.encoder.coordinates(column.column)


def coordinates(
    columns: Sequence[Encoded], _: Sequence[Panel], residual: Unexplained
) -> Iterator[Terms]:
    """Find the coordinates of vectors, and the words of documents, that explain the residual."""
    for place, column in enumerate(columns):
        if (wide := _wide(column)) is not None:
            ones = np.ones(len(residual.values))
            # A change of topic moves many coordinates a little, so the bar is low.
            chosen = residual.strongest(
                residual.values @ wide, ones @ wide, ones @ (wide * wide), 4, 256
            )
            if len(chosen):
                yield _Coordinates(place, chosen)


@dataclass(frozen=True, eq=False)
class _Products:
    """Products of two of a panel's factors."""

    panel: Panel
    left: Ints
    right: Ints
    places: Sequence[int]

    def __call__(self, columns: Sequence[Encoded]) -> Floats:
        factors, _ = _factors(self.panel, columns)
        return factors[:, self.left] * factors[:, self.right]


def _factors(panel: Panel, columns: Sequence[Encoded]) -> tuple[Floats, Ints]:
    """Return the factors that products are made of, and the place of each one's column.

    The factors are a constant, the panel's features, the signs of its ranks, and its misfits.
    """
    features = panel.features(columns)
    plain, ranks = panel.roles != Role.VALUE, panel.roles == Role.RANK
    unit, misfit = (features - panel.centre) / panel.spread, panel.misfit(features)
    parts = [np.ones((len(unit), 1), "f4"), unit[:, plain].clip(-4, 4), np.sign(unit[:, ranks])]
    owners = [panel.owners[plain], panel.owners[ranks], panel.owners[panel.roles <= Role.VALUE]]
    return np.hstack([*parts, misfit.signed, misfit.sizes]), np.r_[-1, *owners, panel.places]


def products(
    columns: Sequence[Encoded], panels: Sequence[Panel], residual: Unexplained
) -> Iterator[Terms]:
    """Find products of two features that explain the residual, as after a changed relation."""

    def search(panel: Panel) -> _Products:
        factors, owners = _factors(panel, columns)
        weighted, squared = factors * residual.values[:, None].astype(np.float32), factors * factors
        sums = weighted.T @ factors, factors.T @ factors, squared.T @ squared
        # Factors alone are few, and must not compete with the many true products.
        paired = 1 + np.count_nonzero(panel.roles != Role.VALUE) + np.sum(panel.roles == Role.RANK)
        alone = np.zeros(len(owners) - 1, int), np.arange(1, len(owners))
        picks = []
        for pairs in np.array(alone), 1 + np.array(np.triu_indices(paired - 1)):
            moments, totals, squares = (matrix[*pairs] for matrix in sums)
            rivals = max(1, pairs.shape[1] * len(panels) // 4)
            picks.append(pairs[:, residual.strongest(moments, totals, squares, rivals, most)])
        left, right = chosen = np.hstack(picks[::-1])
        return _Products(panel, left, right, [int(p) for p in owners[chosen.T.ravel()] if p >= 0])

    most = max(4, _MOST_TERMS // max(len(panels), 1))
    return (terms for terms in in_parallel(search, panels) if len(terms.left))


@dataclass(frozen=True, eq=False)
class _Bumps:
    """Gaussian kernels, each centred on one row."""

    centres: Floats
    bandwidths: Floats
    places: Sequence[int] = ()

    def __call__(self, columns: Sequence[Encoded]) -> Floats:
        return gaussian(squared_distances(points_of(columns), self.centres), self.bandwidths)


def bumps(columns: Sequence[Encoded], _: Sequence[Panel], residual: Unexplained) -> Iterator[Terms]:
    """Find Gaussian kernels centred on single rows that explain the residual."""
    if not columns or not (points := points_of(columns)).size:
        return
    centres, bandwidths = _scales.sample(points, 256), Ladder.spanning(points).bandwidths
    distances, target = squared_distances(points, centres), residual.values.astype(np.float32)
    rungs = (gaussian(distances, bandwidth) for bandwidth in bandwidths)
    moments, totals, squares = np.hstack(
        [[target @ k, k.sum(axis=0), row_dots(k.T, k.T)] for k in rungs]
    )
    chosen = residual.strongest(
        moments * (totals > 4), totals, squares, len(centres) // 4 + 1, _MOST_TERMS
    )
    if len(chosen):
        yield _Bumps(centres[chosen % len(centres)], bandwidths[chosen // len(centres)])
