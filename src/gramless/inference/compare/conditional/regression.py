"""Kernel regression on a table's columns: of which table a row is in, or of a model's loss.

The kernel is a sum of a line, a curve and the levels of each column, and a Gaussian on whole rows.
Each part has finitely many features, and a weight that is learnt from the evidence.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.types import Bools, Floats, Ints
from gramless.features.landmarks import bell, points_of, squared_distances
from gramless.features.regression import excess_chi2
from gramless.kernels import _scales
from gramless.linalg.factors import nystrom_features, nystrom_root
from gramless.linalg.linear_model import LinearModel, LinearPrior

_WAVES, _LEVELS, _LANDMARKS, _MOST_FEATURES = 8, 64, 64, 512
"""The features of a curve, of a column's levels, of whole rows, and in all. They are round figures
that bound the time of a fit, which is quadratic in them."""
_FITTED_ROWS = 16_384
"""A fit to this many rows takes a fraction of a second, and has 32 rows for each feature."""
_FOLDS = 3


class Basis:
    """The features of the columns that say most about a target, and their groups."""

    def __init__(self, columns: Sequence[Encoded], rows: Ints, target: Floats) -> None:
        tables = [list(_functions_of_cells(column)) for column in columns]
        ranked = np.argsort([-association(c, rows, target) for c in columns], kind="stable")
        widths = [
            sum(t.shape[1] for t in tables[k]) + len(columns[k].encoder.roles) for k in ranked
        ]
        kept = ranked[np.cumsum(widths) <= _MOST_FEATURES - _LANDMARKS]
        self._columns, self._tables = [columns[k] for k in kept], [tables[k] for k in kept]
        self._landmarks = self._points(_scales.sample(rows, _LANDMARKS))
        distances = squared_distances(self._landmarks, self._landmarks)
        self._bandwidth = np.sqrt(np.maximum(distances.mean(), 1e-6) / 2)
        between = bell(distances, self._bandwidth).astype(float)
        root = nystrom_root(between)
        self._whitening = nystrom_features(np.eye(len(root)), root).astype(np.float32)
        sizes = [part.shape[1] for part in self._parts(rows[:1])]
        self.groups = np.repeat(np.eye(len(sizes)), sizes, axis=1)

    def __call__(self, rows: Ints) -> Floats:
        return np.hstack(list(self._parts(rows)), dtype=np.float32)

    def in_chunks(self, rows: Ints) -> Iterator[Floats]:
        return map(self, np.split(rows, range(_FITTED_ROWS, len(rows), _FITTED_ROWS)))

    def _points(self, rows: Ints) -> Floats:
        return points_of([column.take(rows) for column in self._columns])

    def _parts(self, rows: Ints) -> Iterator[Floats]:
        for column, tables in zip(self._columns, self._tables, strict=True):
            if column.column.form != "label":
                yield column.features(rows)
            yield from (table[column.cells[rows]] for table in tables)
        near = bell(squared_distances(self._points(rows), self._landmarks), self._bandwidth)
        yield near @ self._whitening


def _functions_of_cells(column: Encoded) -> Iterator[Floats]:
    """Yield arrays (cells, features): a curve if the cells are ordered, and the commonest ones."""
    cells = column.encoder.cells
    if cells.ordered and len(cells.counts) > 4:
        orders = np.arange(1, _WAVES + 1)
        yield (np.cos(np.pi * np.outer(cells.ranks, orders)) / orders).astype(np.float32)
    # Numbers with few values may be codes. Among many values, only a spike is worth a feature.
    many = cells.ordered and len(cells.counts) > _LEVELS + 1
    usable = (cells.counts > many * cells.counts.sum() / 25) & np.r_[True, cells.single[1:]]
    commonest = np.argsort(-cells.counts * usable, kind="stable")[: min(usable.sum(), _LEVELS)]
    if len(commonest):
        yield (np.arange(len(cells.counts))[:, None] == commonest).astype(np.float32)


def association(column: Encoded, rows: Ints, target: Floats) -> float:
    """Return about the χ² of the target on a column, less what chance gives."""
    cells = column.encoder.cells
    if column.column.form in ("vector", "document"):
        return np.inf  # Its cells are only its lengths, which say little of it.
    coarse = (
        (_WAVES * cells.ranks).astype(int) + 1 if cells.ordered else np.arange(len(cells.counts))
    )
    return excess_chi2(np.r_[0, coarse[1:]][column.cells[rows]], target)


def log_density_ratio(
    columns: Sequence[Encoded], rows: Ints, second: Bools, rng: np.random.Generator
) -> Floats:
    """Estimate log(q / p) at some rows, where `second` marks those that were drawn from q."""
    sides = [
        rng.permutation(np.flatnonzero(side))[: _FITTED_ROWS // 2] for side in (~second, second)
    ]
    some = np.concatenate(sides)
    target = second[some].astype(float)
    basis = Basis(columns, rows[some], target)
    features = basis(rows[some])
    model = LinearPrior.learnt(features, basis.groups, target, True).fit(features, target)
    log_odds = np.concatenate(list(map(model.linear, basis.in_chunks(rows))))
    return np.asarray(log_odds - np.log(len(sides[1]) / len(sides[0])))


def cross_fitted(
    columns: Sequence[Encoded],
    known: Ints,
    target: Floats,
    others: Ints,
    units: Ints,
    logistic: bool,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Predict a target at the `known` rows and at `others`, each from rows of other units."""
    some = rng.permutation(len(known))[:_FITTED_ROWS]
    basis = Basis(columns, known[some], target[some])
    features, folds = basis(known[some]), units % _FOLDS
    prior = LinearPrior.learnt(features, basis.groups, target[some], logistic)
    models: list[LinearModel] = []
    for fold in range(_FOLDS):
        used = folds[known[some]] != fold
        models.append(prior.fit(features[used], target[some][used]))

    def at(rows: Ints) -> Floats:
        return np.hstack([[model(part) for model in models] for part in basis.in_chunks(rows)])

    return at(known)[folds[known], np.arange(len(known))], at(others).mean(axis=0)
