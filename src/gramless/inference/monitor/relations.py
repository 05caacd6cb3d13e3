"""What the training rows say of columns together: regressions, pairs, landmarks and hashes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gramless.common.privacy import FEWEST_ROWS
from gramless.common.types import Bools, Floats, Ints
from gramless.features import regression
from gramless.features.landmarks import squared_distances
from gramless.features.regression import ColumnRegression
from gramless.inference.monitor import exact
from gramless.inference.monitor.margins import MarginFeatures, Margins

_CHANNELS = 48
_FLAGS = 64
_PAIRS = 120
_LANDMARKS = 32
"""The most channels, flags, pairs and landmark rows that take part. They are round figures, which
trade the relations that are covered against the time for each row.
"""
HASHES = 8
_PLANES = 14
"""The number of hashes of a row, and of random hyperplanes in each. They are chosen by judgement:
more planes make smaller cells, and more hashes give a cluster more chances to fit in one.
"""


class RelationFeatures(NamedTuple):
    """The features of some rows that involve several columns at once."""

    residuals: Floats
    """Each chosen channel's residual given the other columns, in units of its spread."""
    misfits: Floats
    """Each regressed column's squared residuals, in units of their median."""
    high: Bools
    """For each chosen channel and flag, whether it is above the median, or set."""
    distances: Floats
    """The squared distance to each landmark, in units of the size of its neighbourhood."""
    hashes: Ints
    """Hashes that tend to be equal for rows that are near each other."""


@dataclass(frozen=True, eq=False)
class RelationEncoder(ColumnRegression):
    """The fitted map from the columns' own features to those that involve several columns."""

    channels: Ints
    flags: Ints
    """The channels and flags that take part: in a wide table, those most related to another."""
    owners: Ints
    """The column of each of those channels and flags."""
    pairs: Ints
    """An array (2, pairs) of places in `owners`."""
    misfit_levels: Floats
    """An array (3, columns) of the median misfit, and two upper quantiles in units of it."""
    landmarks: Floats
    radii: Floats
    """For each landmark, the squared distance within which 5% of the rows lie."""
    planes: Floats
    """The hyperplanes of the hashes, one in each column. The last row holds their offsets."""

    @classmethod
    def fit(
        cls, margins: Margins, rows: MarginFeatures, rng: np.random.Generator
    ) -> RelationEncoder:
        width = rows.scores.shape[1]
        owners = np.array([place for place, _ in (*margins.channels, *margins.flags)], int)
        correlations = regression.correlations(np.hstack([rows.scores, rows.flags]))
        likeness = np.abs(correlations) * (owners[:, None] != owners)
        ranked = np.argsort(-likeness.max(axis=1, initial=0), kind="stable")
        channels, flags = ranked[ranked < width][:_CHANNELS], ranked[ranked >= width][:_FLAGS]
        chosen = np.r_[channels, flags]
        owners, flags = owners[chosen], flags - width

        of_channels = owners[: len(channels)]
        fitted, residuals = regression.fit(
            _basis(rows, channels, flags),
            np.r_[of_channels, owners],
            of_channels,
            on_median=True,
            rounded=exact.weight,
        )
        fitted = replace(fitted, scales=fitted.scales + 1e-2)
        levels = np.quantile(fitted.misfits(residuals / fitted.scales), [0.5, 0.85, 0.99], axis=0)
        levels = np.r_[levels[:1] + 0.02, (levels[1:] + 0.02) / (levels[:1] + 0.02)]

        points = _points(rows, channels, flags)
        landmarks = _anonymised(points[rng.permutation(len(points))[:_LANDMARKS]], points)
        planes = exact.weight(rng.normal(size=(points.shape[1] + 1, HASHES * _PLANES)))
        planes[-1] = -np.median(points @ planes[:-1], axis=0)
        return cls(
            **vars(fitted),
            channels=channels,
            flags=flags,
            owners=owners,
            pairs=_pairs(owners, len(channels), likeness[np.ix_(chosen, chosen)], rng),
            misfit_levels=levels,
            landmarks=landmarks,
            radii=np.quantile(squared_distances(points, landmarks), 0.05, axis=0) + 0.1,
            planes=planes,
        )

    def apply(self, rows: MarginFeatures) -> RelationFeatures:
        basis = _basis(rows, self.channels, self.flags)
        residuals = exact.value(self.residuals(basis) / self.scales)
        points = _points(rows, self.channels, self.flags)
        sides = (points @ self.planes[:-1] > -self.planes[-1]).reshape(-1, _PLANES)
        hashes = (sides.astype(np.float32) @ 2 ** np.arange(_PLANES, dtype=np.float32)).astype(int)
        return RelationFeatures(
            residuals[:, : len(self.channels)],
            self.misfits(residuals) / self.misfit_levels[0],
            points > 0,
            squared_distances(points, self.landmarks) / self.radii,
            hashes.reshape(len(points), HASHES),
        )


def _anonymised(chosen: Floats, points: Floats) -> Floats:
    """Replace each chosen row by the mean of its nearest rows, as a state may hold no row."""
    nearest = squared_distances(chosen, points).argsort(axis=1, kind="stable")[:, :FEWEST_ROWS]
    return exact.value(points[nearest].mean(axis=1))


def _points(rows: MarginFeatures, channels: Ints, flags: Ints) -> Floats:
    return np.concatenate(
        [rows.scores.take(channels, axis=1), rows.flags.take(flags, axis=1)], axis=1
    )


def _basis(rows: MarginFeatures, channels: Ints, flags: Ints) -> Floats:
    scores, values = (part.take(channels, axis=1) for part in (rows.scores, rows.values))
    features = np.concatenate([scores, values, 2.0 * rows.flags.take(flags, axis=1)], axis=1)
    return exact.value(regression.with_bends(features, scores))


def _pairs(owners: Ints, channels: int, likeness: Floats, rng: np.random.Generator) -> Ints:
    """Choose pairs among the channels and each column's first flag.

    Pairs of two numbers come first, and then the most correlated.
    """
    firsts = channels + np.unique(owners[channels:], return_index=True)[1]
    pairs = np.r_[:channels, firsts][np.array(np.triu_indices(channels + len(firsts), 1))]
    pairs = pairs[:, owners[pairs[0]] != owners[pairs[1]]]
    merit = likeness[*pairs] + (pairs < channels).all(axis=0) + rng.random(pairs.shape[1]) / 100
    return np.asarray(pairs[:, np.argsort(-merit)[:_PAIRS]])
