"""Gaussian kernels at many bandwidths, for little more than the cost of one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gramless.common.types import Floats, Matrix
from gramless.kernels import _scales
from gramless.kernels._expression import Expr, exp, quantity
from gramless.kernels._pairs import PairDistance
from gramless.kernels._stationary import Gaussian, reach

_RUNGS = 8
"""The bandwidths in a run, which starts from a fresh `exp`. Each squaring doubles the relative
error, so the seven in a run multiply it by 128."""
_FLOOR = 2.0**-60
"""This is added with each squaring, for free in a fused multiply-add. Its square is still a normal
float32, which keeps clear of slow denormals."""


@dataclass(frozen=True)
class Ladder:
    """Gaussian bandwidths that fall from `widest` by √2, so each kernel is the last one squared."""

    widest: float
    rungs: int

    @classmethod
    def spanning(cls, points: Matrix, rows: int | None = None) -> Ladder:
        """Return a ladder from the median distance down to the distance between neighbours.

        `rows` is the size of the whole table, if `points` are only a sample of it.
        """
        distances = _scales.distances(points, size=512)
        # The quantile within which a row has a few neighbours, as far as the sample shows it.
        near = min(max(4 * len(distances) // (rows or points.shape[0]), 16), len(distances) // 2)
        # NumPy selects one place many times faster than two at once.
        neighbour, median = (np.partition(distances, k)[k] for k in (near, len(distances) // 2))
        ladder = cls(float(median), _RUNGS)
        return ladder if ladder.bandwidths[-1] <= neighbour / 2 else cls(ladder.widest, 2 * _RUNGS)

    @property
    def bandwidths(self) -> Floats:
        return self.widest * 0.5 ** (np.arange(self.rungs) / 2)

    def express(self, points: Matrix) -> list[Expr]:
        """Return the kernel of each rung, widest first."""
        points = Gaussian(float(self.bandwidths[-1]))._in_bandwidths(points)
        r2 = quantity(PairDistance(points, 2, reach(points)))
        kernels: list[Expr] = []
        for rung in range(self.rungs):
            if rung % _RUNGS == 0:
                kernels.append(exp(r2 * -(0.5 ** (self.rungs - rung))))
            else:
                kernels.append(kernels[-1] * kernels[-1] + _FLOOR)
        return kernels
