"""Has the table looked like this before?

A forecast calls a busy hour unusual each time that one comes. The distance to the nearest earlier
period needs no model of when such hours come, and so knows them once it has seen one.
"""

from collections import deque

import numpy as np

from gramless.common.types import Floats
from gramless.inference.history.series.measures import Statistic
from gramless.inference.history.series.series import Series

_EMBEDDING = ("mean", ""), ("deviation", ""), ("extreme", "least"), ("extreme", "greatest")
"""The statistics of each column that place a period. Its extremes show a few novel rows."""
_REMEMBERED = 2048
"""The periods that are compared with, which for hours are twelve weeks."""
_USUAL = 0.92
"""A period has a novelty of 1 if its distance is at this quantile of the earlier distances."""
_FEWEST = 12
"""With fewer earlier distances than this, every period has a novelty of 1."""
_MOST = 1.5
"""Novelty multiplies the evidence by no more than this, as a trend makes every period novel."""


class Novelty:
    """Measures periods in order of time. Call `of` for each, and `remember` unless it's broken."""

    def __init__(self, series: Series) -> None:
        columns = [one.column for one in series.statistics if one.measure == "mean"]
        places = [
            [series.places[Statistic(measure, name, "", level)] for name in columns]
            for measure, level in _EMBEDDING
        ]
        self._series, self._places = series, np.array(places, int)
        self._points = np.empty((_REMEMBERED, *self._places.shape), np.float32)
        self._count, self._distances = 0, deque[float](maxlen=_REMEMBERED)
        self._least, self._greatest = np.full((2, len(columns)), np.nan)

    def of(self, period: int) -> float:
        """Return a period's distance from the nearest remembered one, over the usual distance."""
        point = self._point(period)
        if not self._count or np.isnan(point).all():
            return 1.0
        # A column counts by its whole range, so that a gauge at rest doesn't drown the others.
        sizes = np.fmax(np.abs(self._least), np.abs(self._greatest))
        ranges = np.maximum(self._greatest - self._least, 1e-3 * sizes + 1e-30)
        steps = ((self._points[: min(self._count, _REMEMBERED)] - point) / ranges).clip(-1e6, 1e6)
        distance = float(np.sqrt(np.nansum(steps**2, axis=(1, 2)).min()))
        usual = np.quantile(self._distances, _USUAL) if len(self._distances) >= _FEWEST else None
        self._distances.append(distance)
        return 1.0 if usual is None else min(distance / (float(usual) + 1e-9), _MOST)

    def remember(self, period: int) -> None:
        point = self._point(period)
        if not np.isnan(point).all():
            self._points[self._count % _REMEMBERED], self._count = point, self._count + 1
            self._least = np.fmin(self._least, point[2])
            self._greatest = np.fmax(self._greatest, point[3])

    def _point(self, period: int) -> Floats:
        values, muted = (
            own[period][self._places] for own in (self._series.raw, self._series.muted)
        )
        return np.where(muted, np.nan, values.clip(-1e30, 1e30))
