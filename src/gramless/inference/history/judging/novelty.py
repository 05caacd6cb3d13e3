"""Has the table looked like this before?

A forecast calls a busy hour unusual each time that one comes. The distance to the nearest earlier
period needs no model of when such hours come, and so knows them once it has seen one.
"""

from dataclasses import dataclass, field

import numpy as np

from gramless.common.types import Floats
from gramless.inference.history.series.observer import Observation
from gramless.inference.history.series.statistics import Statistics

_REMEMBERED = 2048
"""The periods that are compared with, which for hours are twelve weeks."""
_USUAL = 0.93
"""A period has a novelty of 1 if its distance is at this quantile of the earlier distances."""
_FEWEST = 12
"""With fewer earlier distances than this, every period has a novelty of 1."""
_MOST = 1.5
"""Novelty multiplies the evidence by no more than this, as a trend makes every period novel."""


def embedding(statistics: Statistics, seen: Observation) -> Floats:
    """Return an array (columns, 4) of the least, the greatest, the mean and the deviation."""
    own = statistics.of_measures("extreme", "mean", "deviation")[: len(seen.raw)]
    return np.where(seen.muted[own], np.nan, seen.raw[own].clip(-1e30, 1e30)).reshape(-1, 4)


@dataclass(eq=False)
class Novelty:
    """Measures periods in order of time. Call `of` for each, and `remember` unless it's broken."""

    _points: Floats = field(default_factory=lambda: np.empty((0, 0, 4), np.float32))
    _distances: Floats = field(default_factory=lambda: np.empty(0))
    _ends: Floats = field(default_factory=lambda: np.empty((2, 0)))

    def of(self, point: Floats) -> float:
        """Return a period's distance from the nearest remembered one, over the usual distance."""
        if added := len(point) - self._points.shape[1]:
            self._points = np.pad(
                self._points, [(0, 0), (0, added), (0, 0)], constant_values=np.nan
            )
            self._ends = np.pad(self._ends, [(0, 0), (0, added)], constant_values=np.nan)
        if not len(self._points) or np.isnan(point).all():
            return 1.0
        # A column counts by its whole range, so that a gauge at rest doesn't drown the others.
        least, greatest = self._ends
        sizes = np.fmax(np.abs(least), np.abs(greatest))
        ranges = np.maximum(greatest - least, 1e-3 * sizes + 1e-30)[:, None]
        # A column that either period lacks adds nothing.
        squares = np.fmax(np.square(((self._points - point) / ranges).clip(-1e6, 1e6)), 0)
        distance, earlier = np.sqrt(squares.sum(axis=(1, 2)).min()), self._distances
        self._distances = np.append(earlier[1 - _REMEMBERED :], distance)
        if len(earlier) < _FEWEST:
            return 1.0
        return float(
            min(distance / (np.sort(earlier)[int(_USUAL * (len(earlier) - 1))] + 1e-9), _MOST)
        )

    def remember(self, point: Floats) -> None:
        if not np.isnan(point).all():
            kept = self._points[1 - _REMEMBERED :]
            self._points = np.concatenate([kept, point[None]], dtype=np.float32)
            least, greatest = self._ends
            self._ends = np.stack([np.fmin(least, point[:, 0]), np.fmax(greatest, point[:, 1])])
