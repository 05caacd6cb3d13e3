"""The compiled steps from numbers to their cells and features."""

from typing import Any

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine.jit import Array, Value, Variable, compiled, elementwise, loop, repeat

_SLOTS = 4096
"""The slots of the grid. There are about ten for each interval, so most hold no edge or one."""
_ONE, _COARSENESS = 0x3F800000, 16
"""The bits of 1 in single precision, and the last bits that are dropped to leave 128 slots for each
doubling of the distance."""


@elementwise(np.float64)
def rounded(value: Value, scale: Value) -> Any:
    """Round to multiples of 1 / `scale`, except where that would take more than 14 digits."""
    return np.where(abs(value) < 1e14 / scale, np.rint(value * scale) / scale, value)


@compiled
def features(values: Array, cells: Array, scores: Array, scaling: Any, out: Array) -> None:
    """Write each number's normal score and standardised value to an array (2, rows).

    `scaling` has the `low`, `high`, `mean` and `spread` of a `NumberEncoder`.
    """
    for row in loop(values.length):
        out[0, row] = scores[cells[row]]
    for row in loop(values.length):
        out[1, row] = np.where(cells[row] > 0, standardised(values[row], *scaling), 0)


def standardised(values: Any, low: Any, high: Any, mean: Any, spread: Any) -> Any:
    """Halve numbers, so that no range overflows, clip them, and then centre and scale them."""
    halves = (values.astype(np.float64) * 0.5).clip(low, high)
    return ((halves - low) / np.where(high > low, high - low, 1.0) - mean) / spread


class IntervalSearch:
    """Finds how many of some rising `edges` each number reaches.

    A grid narrows the search. It is even near the middle edge, and geometric beyond. A binary
    search alone would be slower, as the processor would guess half of its branches wrongly.
    """

    def __init__(self, edges: Floats) -> None:
        self._edges = np.append(edges.astype(float), np.nan)
        low, middle, high = self._edges[len(edges) * np.arange(1, 4) // 4].tolist()
        unit = (high - low) / 4 if 1e-300 < high - low < 1e300 else 1.0
        self._grid = middle if np.isfinite(middle) else 0.0, 1 / unit
        with np.errstate(over="ignore"):
            slots = _slot(self._edges[:-1], *self._grid)
        self._starts = np.bincount(slots + 1, minlength=_SLOTS + 2).cumsum().astype(np.uint16)

    def __call__(self, values: Floats) -> Ints:
        """Return 1 more than that count, or 0 for NaN."""
        cells = np.empty(len(values), np.int16)
        _search(np.ascontiguousarray(values, float), self._grid, self._starts, self._edges, cells)
        return cells


def _slot(values: Any, centre: Any, scale: Any) -> Any:
    bits = (1 + abs(values - centre) * scale).astype(np.float32).view(np.int32) & 0x7FFFFFFF
    steps = np.minimum((bits - _ONE) >> _COARSENESS, _SLOTS // 2)
    return _SLOTS // 2 + np.where(values > centre, steps, -steps)


@compiled
def _search(values: Array, grid: Any, starts: Array, edges: Array, cells: Array) -> None:
    for row in loop(values.length):  # This loop has no branches, so it is vectorised.
        cells[row] = _slot(values[row], *grid)
    for row in loop(values.length):
        value, slot = values[row], cells[row]
        first, last = Variable(starts[slot], np.int64), Variable(starts[slot + 1], np.int64)
        with repeat() as only_while:
            only_while(last - first > 1)
            middle = (first + last) >> 1
            is_above = value >= edges[middle]
            first.set(np.where(is_above, middle, first))
            last.set(np.where(is_above, last, middle))
        cells[row] = (first + 1 + (value >= edges[first])) * ~np.isnan(value)
