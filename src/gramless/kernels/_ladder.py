"""Gaussian kernels at many bandwidths, for little more than the cost of one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gramless._types import Floats, Matrix
from gramless.kernels import _scales
from gramless.kernels._expression import Expr, exp, quantity
from gramless.kernels._pairs import Metric
from gramless.kernels._stationary import Gaussian, reach

_RUNGS = 8
"""Squaring doubles the relative error, so each run of this many starts from a fresh `exp`."""
_FLOOR = 2.0**-60
"""Added with each squaring, for free in a fused multiply-add, to stay clear of slow denormals."""


@dataclass(frozen=True)
class Ladder:
    """Bandwidths that fall from `widest` by √2 a rung, so that each kernel is the last squared."""

    widest: float
    rungs: int

    @classmethod
    def spanning(cls, points: Matrix, rows: int | None = None) -> Ladder:
        """From the median distance down to that between neighbours, among so many `rows`."""
        distances = _scales.distances(points, size=512)
        # The quantile within which a row has a few neighbours, as far as the sample shows it.
        near = min(max(4 * len(distances) // (rows or points.shape[0]), 16), len(distances) // 2)
        neighbour, median = np.partition(distances, [near, len(distances) // 2])[
            [near, len(distances) // 2]
        ]
        ladder = cls(float(median), _RUNGS)
        return ladder if ladder.bandwidths[-1] <= neighbour / 2 else cls(ladder.widest, 2 * _RUNGS)

    @property
    def bandwidths(self) -> Floats:
        return self.widest * 0.5 ** (np.arange(self.rungs) / 2)

    def express(self, points: Matrix) -> list[Expr]:
        """The kernel of each rung, widest first."""
        points = Gaussian(float(self.bandwidths[-1]))._in_bandwidths(points)
        r2 = quantity(Metric(points, 2, reach(points)))
        kernels: list[Expr] = []
        for rung in range(self.rungs):
            if rung % _RUNGS == 0:
                kernels.append(exp(r2 * -(0.5 ** (self.rungs - rung))))
            else:
                kernels.append(kernels[-1] * kernels[-1] + _FLOOR)
        return kernels
