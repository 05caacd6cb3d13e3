"""Ticks whose labels don't collide."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

_LETTER = 5.8
"""The width of a digit in points, in the font of the charts."""


class ApartLocator(MaxNLocator):
    """Leaves out ticks of a horizontal axis until their labels have room."""

    def __call__(self) -> Any:
        axis: Any = self.axis
        ticks, (low, high) = np.asarray(super().__call__()), axis.get_view_interval()
        ticks = ticks[(ticks >= low) & (ticks <= high)]
        if len(ticks) < 2:
            return ticks
        letters = max(len(axis.get_major_formatter()(tick)) for tick in ticks) + 1.5
        room = (
            axis.axes.bbox.width * 72 / axis.axes.figure.dpi * (ticks[1] - ticks[0]) / (high - low)
        )
        return ticks[:: int(np.ceil(letters * _LETTER / room))]
