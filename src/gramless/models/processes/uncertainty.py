"""The posterior covariance of a Gaussian process, in the form that goes with each solver."""

from __future__ import annotations

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from gramless.common.progress import Progress
from gramless.common.types import Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows, pool
from gramless.linalg import dense, falkon, neighbours
from gramless.linalg.pivoted import Factor

_ROWS_AT_ONCE = 2048
"""A memory budget: the kernel between this many points and 8,000 rows takes 131 MB."""
_GROUP = 256
"""The fitted rows that share one neighbourhood, and so one Cholesky factorisation."""
_NEIGHBOURS = 1024
"""The rows in that neighbourhood. Both are round figures that trade tighter variances for time."""
_SHARED_NEIGHBOURS = 4096
"""The rows that a covariance is conditioned on. As a memory budget, their matrix takes 134 MB."""


class Uncertainty(ABC):
    kernel: Kernel

    @abstractmethod
    def covariance(self, points: Rows) -> Floats: ...

    @abstractmethod
    def _explained(self, points: Rows) -> Floats:
        """How much of each point's prior variance the data removes."""

    def variance(self, points: Rows) -> Floats:
        prior = dense.within(self.kernel, points).diagonal()[0]
        return np.asarray(np.clip(prior - self._explained(points), 0, prior))

    def _prior(self, points: Rows) -> Floats:
        return np.asarray(dense.within(self.kernel, points).entries()[0])


class ExactUncertainty(Uncertainty):
    def __init__(
        self, kernel: Kernel, rows: Rows, noise: float, lower: Floats | None = None
    ) -> None:
        self.kernel, self._rows = kernel, rows
        self._lower = dense.cholesky(dense.within(kernel, rows), noise) if lower is None else lower

    def covariance(self, points: Rows) -> Floats:
        white = self._whitened(points)
        return self._prior(points) - dense.gram_of(white)

    def _explained(self, points: Rows) -> Floats:
        parts = []
        with Progress(len(points), whole=True) as progress:
            for _, part in points.runs(_ROWS_AT_ONCE):
                parts.append(_squares(self._whitened(part)))
                progress.advance(len(part))
        return np.concatenate(parts)

    def _whitened(self, points: Rows) -> Floats:
        (across,) = dense.between(self.kernel, points, self._rows).entries()
        return dense.forward(self._lower, across.T)


class LocalUncertainty(Uncertainty):
    """Each point is conditioned on the rows round it alone, which can only raise its variance.

    Those are the neighbours of the group of its nearest row, so other points don't affect them.
    """

    def __init__(self, kernel: Kernel, rows: Rows, noise: float) -> None:
        self.kernel, self._rows, self._noise = kernel, rows, noise
        self._points = neighbours.coordinates(kernel, rows)
        self._neighbours: dict[int, Ints] = {}

    def covariance(self, points: Rows) -> Floats:
        """Combine correlations given the rows near all the points with each point's variance."""
        near = self._around(self._nearest(points), _SHARED_NEIGHBOURS)
        shared = self._given(near).covariance(points)
        ratios = np.sqrt(self.variance(points) / np.maximum(shared.diagonal(), 1e-300))
        ratios[shared.diagonal() <= 0] = 0
        return np.asarray(ratios[:, None] * shared * ratios)

    def _explained(self, points: Rows) -> Floats:
        groups = self._groups[self._nearest(points)]
        batches = [np.flatnonzero(groups == group) for group in np.unique(groups)]

        def of_batch(queries: Ints) -> Floats:
            if (group := int(groups[queries[0]])) not in self._neighbours:
                members = np.flatnonzero(self._groups == group)
                self._neighbours[group] = self._around(members, _NEIGHBOURS)
            return self._given(self._neighbours[group])._explained(points.take(queries))

        explained = np.empty(len(points))
        explained[np.concatenate(batches)] = np.concatenate(list(in_parallel(of_batch, batches)))
        return explained

    @cached_property
    def _groups(self) -> Ints:
        groups = np.arange(len(self._rows))
        for group, members in enumerate(neighbours.leaves(self._points, groups.copy(), _GROUP)):
            groups[members] = group
        return groups

    def _nearest(self, points: Rows) -> Ints:
        both = neighbours.coordinates(self.kernel, pool(self._rows, points))
        known, new = np.split(both - both[0], [len(self._rows)])
        return neighbours.nearest(new, known)

    def _around(self, members: Ints, count: int) -> Ints:
        return neighbours.nearest_to_any(self._points[members], self._points, count)

    def _given(self, near: Ints) -> ExactUncertainty:
        return ExactUncertainty(self.kernel, self._rows.take(near), self._noise)


class LowRankUncertainty(Uncertainty):
    """The uncertainty of the Nyström features' weights, plus all the prior that they leave out."""

    def __init__(
        self, kernel: Kernel, pivots: Rows, sample: Rows, noise: float, lower: Floats | None = None
    ) -> None:
        """Prepare the factors. `noise` is scaled so that the sample weighs as much as all rows."""
        self.kernel = kernel
        root = dense.cholesky(dense.within(kernel, pivots), 0.0)
        self._factor = Factor(kernel, pivots, root, "auto")
        weights = np.full(len(sample), 1 / max(noise, 1e-14 * root[0, 0] ** 2))
        self._lower = falkon.precision(self._factor, sample, weights) if lower is None else lower

    def covariance(self, points: Rows) -> Floats:
        features = np.concatenate(list(self._factor.features(points)))
        white = dense.forward(self._lower, features.T)
        return np.asarray(self._prior(points) - dense.gram_of(features.T) + dense.gram_of(white))

    def _explained(self, points: Rows) -> Floats:
        parts = (features.T for features in self._factor.features(points))
        return np.concatenate(
            [_squares(f) - _squares(dense.forward(self._lower, f)) for f in parts]
        )


def _squares(columns: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", columns, columns))
