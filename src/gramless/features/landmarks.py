"""Gaussian kernels on whole rows: between each row and some landmark rows, or between all rows."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from gramless.columns.base import Encoded, Role
from gramless.common.cached import cached_property
from gramless.common.types import Floats, Ints
from gramless.engine.gram import Gram
from gramless.engine.schedule import in_parallel
from gramless.engine.spans import runs
from gramless.features.bins import Bins, Tally
from gramless.kernels import _scales
from gramless.kernels._ladder import Ladder
from gramless.kernels._pairs import row_dots
from gramless.linalg.factors import nystrom_root

LANDMARKS = 512
"""With this many, a cluster of 1% of the rows holds a landmark in 99% of draws."""
_MOST_DIMENSIONS = 128
"""A random projection to this many keeps distances to about 6%."""
_ROWS_AT_ONCE = 8192
"""The features of this many rows are made at once. It is a round figure that bounds memory."""
_ROWS_A_PASS = 2**15
"""About this many rows are set beside the landmarks at once. Their points take up to 16 MB."""
_STRIP = 128
"""The kernel between this many rows and a thousand others takes 512 kB, and stays in the cache."""


def points_of(columns: Sequence[Encoded]) -> Floats:
    """Return rows as points: standardised numbers and flags. Too many are projected at random."""
    kept = [np.array(column.encoder.roles) != Role.RANK for column in columns]
    width = sum(map(np.count_nonzero, kept))
    points = np.empty((len(columns[0].cells), min(width, _MOST_DIMENSIONS)), np.float32)
    shape = width * (width > _MOST_DIMENSIONS), _MOST_DIMENSIONS
    projection = np.random.default_rng(0).standard_normal(shape, np.float32)

    def fill(rows: slice) -> None:
        pairs = zip(columns, kept, strict=True)
        features = np.vstack([column.features(rows).T[some] for column, some in pairs]).T
        points[rows] = features @ projection if projection.size else features

    list(in_parallel(fill, list(runs(slice(0, len(points)), _ROWS_AT_ONCE))))
    return points


def squared_distances(points: Floats, centres: Floats, precision: type = np.float64) -> Floats:
    """Return an array (points, centres) of the points' own type, computed in this `precision`."""
    u: Floats = points.astype(precision, copy=False)
    v: Floats = centres.astype(precision, copy=False)
    found = (-2 * u) @ v.T
    found += row_dots(u, u)[:, None]
    found += row_dots(v, v)
    return np.asarray(found, points.dtype)


def gaussian(squared_distances: Floats, bandwidths: Floats | float) -> Floats:
    """Return the Gaussian kernel at some squared distances."""
    exponents = squared_distances * np.asarray(-0.5 / bandwidths**2, np.float32)
    exponents.clip(-30, 0, out=exponents)  # Far below that, exp slows down.
    return np.asarray(np.exp(exponents, out=exponents))


def densities(points: Floats, bandwidth: float) -> Floats:
    """Return the sum of the Gaussian kernel between each point and all the others.

    It visits each pair once. For some hundred centred points, that is quicker than the engine.
    """
    # With its squared norm beside each point, one product gives the kernel's exponent, of 2.
    scaled = (points / (bandwidth * math.sqrt(math.log(2)))).astype(np.float32, copy=False)
    halves, ones = -row_dots(scaled, scaled) / 2, np.ones(len(points), np.float32)
    left, right = np.column_stack([scaled, halves, ones]), np.vstack([scaled.T, ones, halves])
    sums = -ones
    for strip in runs(slice(0, len(points)), _STRIP):
        near = left[strip] @ right[:, strip.start :]
        np.exp2(near.clip(-43, 0, out=near), out=near)  # Far below that, exp slows down.
        sums[strip] += near @ ones[strip.start :]
        sums[strip.stop :] += ones[: len(near)] @ near[:, len(near) :]
    return sums


def chosen(rows: int) -> Ints:
    return np.asarray(_scales.sample(np.arange(rows), LANDMARKS))


class LandmarkProbe:
    """If `exact`, it visits every pair of rows, and otherwise each row with the landmarks."""

    def __init__(self, landmarks: Floats, rows: int, exact: bool, backend: str) -> None:
        self._landmarks, self._ladder = landmarks, Ladder.spanning(landmarks, rows)
        self.exact, self._gram = exact, partial(Gram, backend=backend, rough=True)
        self._each = np.arange(len(landmarks) + 1)

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        if self.exact:
            return self.of_points(points_of(columns), bins)
        parts = []
        for rows, own in bins.runs(_ROWS_A_PASS):
            parts.append(self.of_points(points_of([column.take(rows) for column in columns]), own))
        return {"near": np.concatenate([part["near"] for part in parts], axis=1)}

    def of_points(self, points: Floats, bins: Bins) -> Tally:
        rows, marks = slice(0, len(points)), slice(len(points), len(points) + len(self._landmarks))
        points = np.concatenate([points, self._landmarks])
        kernels = self._ladder.express(points)
        del points  # The kernels hold their own scaled copy.
        found = {"near": self._gram(kernels, rows, marks).bin_sums(bins.edges, self._each)}
        if self.exact:
            found["pairs"] = self._gram(kernels, rows, rounded=True).bin_sums(bins.edges)
        return found

    @cached_property
    def roots(self) -> list[Floats]:
        """The Cholesky factor of each kernel between the landmarks."""
        gram = self._gram(self._ladder.express(self._landmarks), slice(0, len(self._landmarks)))
        return list(in_parallel(nystrom_root, list(gram.entries())))
