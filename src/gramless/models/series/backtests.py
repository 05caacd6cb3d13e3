"""Forecasts of a series from its own past, and how much wider they show that intervals must be.

With the rows in the order of time, K + noise = L Lᵀ and w = L⁻¹y, the error of forecasting row j
from the rows before row o is Σ Lⱼₖ wₖ over o ≤ k ≤ j, and its variance is Σ Lⱼₖ². So one Cholesky
factor gives the forecasts from every origin to every horizon.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows
from gramless.linalg import dense
from gramless.models.processes.likelihood import LikelihoodBlock

_BANDS = np.array([1 / 16, 1 / 4, 1])
"""Horizons are calibrated in bands that end at these shares of the farthest."""


class Backtest(NamedTuple):
    """Forecasts of the first target, from every origin in the later half of a series."""

    rows: Ints
    horizons: Floats
    errors: Floats
    spreads: Floats

    @classmethod
    def of(
        cls, kernel: Kernel, noise: float, data: LikelihoodBlock, times: Floats, farthest: float
    ) -> Backtest:
        """`data` is in the order of its `times`. It takes O(rows³) time."""
        lower = dense.cholesky(dense.within(kernel, data.rows), data.noises(noise))
        white = dense.forward(lower, data.targets[:, 0])
        errors, variances = (
            own[:, ::-1].cumsum(axis=1)[:, ::-1] for own in (lower * white, lower**2)
        )
        origins = 1 + np.flatnonzero(gaps := np.diff(times))  # The rows of one time come together.
        origins = origins[len(origins) // 2 :]
        horizons = times[:, None] - times[origins - 1]
        rows, which = np.nonzero((horizons > 0) & (horizons <= max(farthest, gaps.max())))
        pairs = rows, origins[which]
        return cls(rows, horizons[rows, which], errors[pairs], np.sqrt(variances[pairs]))


@dataclass(frozen=True, eq=False)
class Widening:
    """A factor on the spread of a forecast, by how far its time lies outside the fitted ones."""

    place: int
    """The column of the time."""
    copies: list[int]
    """All the columns that tell that time."""
    ends: Floats
    horizons: Floats
    factors: Floats

    @classmethod
    def fit(cls, backtest: Backtest, place: int, copies: list[int], times: Floats) -> Widening:
        """Make the errors of each band as large as expected. No interval is made narrower."""
        edges = _BANDS * backtest.horizons.max()
        bands, squares = (
            edges.searchsorted(backtest.horizons),
            (backtest.errors / backtest.spreads) ** 2,
        )
        used = [bands == band for band in np.unique(bands)]
        horizons = [0.0, *(backtest.horizons[own].mean() for own in used)]
        factors = np.maximum.accumulate([1.0, *(np.sqrt(squares[own].mean()) for own in used)])
        return cls(place, copies, np.array([times.min(), times.max()]), np.array(horizons), factors)

    def spanning(self, rows: Rows) -> Widening:
        """Count the horizons from the ends of these rows instead."""
        times = np.asarray(rows.values[:, self.place], float)
        return replace(self, ends=np.array([times.min(), times.max()]))

    def beyond(self, rows: Rows) -> Floats:
        """Return how far each row's time is from the fitted ones, or 0 if it is among them."""
        times = np.asarray(rows.values[:, self.place], float)
        return np.asarray(np.abs(times - times.clip(*self.ends)))

    def __call__(self, rows: Rows) -> Floats:
        return np.asarray(np.interp(self.beyond(rows), self.horizons, self.factors))
