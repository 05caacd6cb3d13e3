"""The regression of a model's outcomes on its inputs, or of which table a row is in.

Each input gives some groups of features, and the prior variance of each group is learnt from the
evidence. That is a Gaussian process whose kernel is a sum of parts with finitely many features, so
its memory is linear in the rows.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from gramless.columns.base import Encoded
from gramless.columns.cells import commonest
from gramless.common.types import Bools, Floats, Ints
from gramless.features.groups import FeatureGroups, indicators, joined, one_group
from gramless.features.landmarks import gaussian, points_of, squared_distances
from gramless.features.regression import standardised
from gramless.kernels import _scales
from gramless.linalg.factors import nystrom_features, nystrom_root
from gramless.linalg.linear_model import LinearModel, LinearPrior

_WAVES, _LEVELS, _LANDMARKS, _MOST_FEATURES = 8, 64, 64, 512
"""The features of a curve, of a column's levels, of whole rows, and in all. They are round figures
that bound the time of a fit, which is quadratic in them."""
FITTED_ROWS = 16_384
"""A fit to this many rows takes a fraction of a second, and has 32 rows for each feature."""


def fit(
    basis: FeatureGroups,
    rows: Ints,
    targets: Floats,
    logistic: bool,
    subsets: Sequence[Bools | slice] = (slice(None),),
) -> list[LinearModel]:
    """Return a model for each column of `targets` and, within that, for each subset of the rows."""
    features, models = basis.features(rows), []
    for target in targets.T:
        prior = LinearPrior.learnt(features, basis.groups, target, logistic)
        models += [prior.fit(features[subset], target[subset]) for subset in subsets]
    return models


def predict(basis: FeatureGroups, models: Sequence[LinearModel], rows: Ints) -> Floats:
    """Return an array (rows, models). It holds the features of only some rows at a time."""
    parts = map(basis.features, np.split(rows, range(FITTED_ROWS, len(rows), FITTED_ROWS)))
    return np.vstack([np.column_stack([model(part) for model in models]) for part in parts])


def strongest(strengths: Sequence[float], widths: Sequence[int], reserved: int = 0) -> Ints:
    """Return the strongest inputs whose features, with `reserved` others, are few enough to fit."""
    ranked = np.argsort(np.negative(strengths), kind="stable")
    return np.asarray(ranked[np.take(widths, ranked).cumsum() <= _MOST_FEATURES - reserved])


def excess_chi2(codes: Ints, target: Floats) -> float:
    """Return the χ² of a target on some categories, less what chance gives."""
    unit, counts = standardised(target), np.bincount(codes)
    return float(np.sum(np.bincount(codes, unit) ** 2 / counts.clip(1)) - np.count_nonzero(counts))


def association(column: Encoded, rows: Ints, target: Floats) -> float:
    """Return about the χ² of the target on a column, less what chance gives."""
    cells = column.encoder.cells
    if column.column.form in ("vector", "document"):
        return np.inf  # Its cells are only its lengths, which say little of it.
    coarse = (
        (_WAVES * cells.ranks).astype(int) + 1 if cells.ordered else np.arange(len(cells.counts))
    )
    return excess_chi2(np.r_[0, coarse[1:]][column.cells[rows]], target)


def kernel_basis(
    columns: Sequence[Encoded], rows: Ints, target: Floats, required: str | None = None
) -> FeatureGroups:
    """Return a line, a curve and the levels of each column, and a Gaussian kernel on whole rows.

    It keeps the `required` column, and those that say most about the target in the given rows.
    """
    each = [joined(list(_of_one_column(column))) for column in columns]
    strengths = [np.inf if c.name == required else association(c, rows, target) for c in columns]
    kept = strongest(strengths, [features.width for features in each], _LANDMARKS)
    return joined([*(each[k] for k in kept), _of_whole_rows([columns[k] for k in kept], rows)])


def _of_one_column(column: Encoded) -> Iterator[FeatureGroups]:
    cells = column.encoder.cells
    if column.column.form != "label":
        yield one_group(column.features, len(column.encoder.roles))
    if cells.ordered and len(cells.counts) > 4:
        waves = cells.waves(_WAVES) / np.arange(1, _WAVES + 1, dtype=np.float32)
        yield one_group(lambda rows: waves[column.cells[rows]], _WAVES)
    # Numbers with few values may be codes. Among many values, only a spike is worth a feature.
    many = cells.ordered and len(cells.counts) > _LEVELS + 1
    usable = (cells.counts > many * cells.counts.sum() / 25) & np.r_[True, cells.single[1:]]
    if usable.any():
        yield indicators(column.cells, commonest(cells.counts, _LEVELS, usable))


def _of_whole_rows(columns: Sequence[Encoded], fitted_rows: Ints) -> FeatureGroups:
    """Return Nyström's features of a Gaussian kernel, whose landmarks are some fitted rows."""

    def points(rows: Ints) -> Floats:
        return points_of([column.take(rows) for column in columns])

    def features(rows: Ints) -> Floats:
        return np.asarray(
            gaussian(squared_distances(points(rows), landmarks), bandwidth) @ whitening
        )

    landmarks = points(_scales.sample(fitted_rows, _LANDMARKS))
    distances = squared_distances(landmarks, landmarks)
    bandwidth = np.sqrt(np.maximum(distances.mean(), 1e-6) / 2)
    root = nystrom_root(gaussian(distances, bandwidth).astype(float))
    whitening = nystrom_features(np.eye(len(root)), root).astype(np.float32)
    return one_group(features, len(root))
