"""The compiled steps from numbers to their cells and features. This module stands alone."""

from typing import Any

import numpy as np

_SLOTS = 4096
"""The slots of the grid. There are about ten for each interval, so most hold no edge or one."""
_ONE, _COARSENESS = 0x3F800000, 16
"""The bits of 1 in single precision, and the last bits that are dropped to leave 128 slots for each
doubling of the distance."""
_BLOCK = 512
"""The rows whose slots are worked out at once, in vector registers. Those fit in 2 kB."""


def rounded(values: Any, scale: float) -> Any:
    """Round to multiples of 1 / `scale`, except where that would take more than 14 digits."""
    found, most = np.empty(len(values)), 1e14 / scale
    for row in range(len(values)):
        value = values[row]
        found[row] = np.rint(value * scale) / scale if abs(value) < most else value
    return found


def features(values: Any, cells: Any, scores: Any, scaling: Any) -> Any:
    """Return each number's normal score and standardised value, as an array (2, rows).

    `scaling` has the `low`, `high`, `mean` and `spread` of a `NumberEncoder`.
    """
    found = np.empty((2, len(values)), np.float32)
    for row in range(len(values)):
        found[0, row] = scores[np.uintp(cells[row])]
    for row in range(len(values)):
        found[1, row] = standardised(values[row], *scaling) if cells[row] else 0
    return found


def standardised(values: Any, low: float, high: float, mean: float, spread: float) -> Any:
    """Halve numbers, so that no range overflows, clip them, and then centre and scale them."""
    halves = np.minimum(np.maximum(values * 0.5, low), high)
    return ((halves - low) / (high - low if high > low else 1.0) - mean) / spread


def intervals(values: Any, lows: Any, centre: float, unit: float) -> Any:
    """Return 1 more than the number of `lows` that each value reaches, or 0 for NaN.

    A grid narrows the search. It is even within a `unit` of the `centre`, and geometric beyond. A
    binary search alone would be slower, as the processor would guess half of its branches wrongly.
    `lows` ends with a NaN.
    """
    scale = 1 / unit

    def slot(value: float) -> Any:
        bits = np.float32(1 + abs(value - centre) * scale).view(np.int32) & 0x7FFFFFFF
        steps = min((int(bits) - _ONE) >> _COARSENESS, _SLOTS // 2)
        return _SLOTS // 2 + (steps if value > centre else -steps)

    starts, slots = np.zeros(_SLOTS + 2, np.uint16), np.empty(_BLOCK, np.uint32)
    for low in lows[:-1]:
        starts[np.uintp(slot(low) + 1)] += 1
    for k in range(1, len(starts)):
        starts[k] += starts[k - 1]
    cells = np.empty(len(values), np.int16)
    for top in range(0, len(values), _BLOCK):
        block, out = values[top : top + _BLOCK], cells[top : top + _BLOCK]
        for row in range(len(block)):
            slots[row] = slot(block[row])
        for row in range(len(block)):
            value, own = block[row], slots[row]
            first, last = np.intp(starts[own]), np.intp(starts[own + np.uint32(1)])
            while last - first > 1:
                middle = (first + last) // 2
                first, last = (middle, last) if value >= lows[middle] else (first, middle)
            out[row] = (first + 1 + (value >= lows[np.uintp(first)])) * (value == value)
    return cells
