"""The search for the interval of each number, which Numba compiles. This module stands alone."""

from typing import Any

import numpy as np

_SLOTS = 4096
"""The slots of the grid. There are about ten for each interval, so most hold no edge or one."""


def intervals(values: Any, lows: Any, least: float, most: float, out: Any) -> None:
    """Write 1 more than the number of `lows` that each value reaches, or 0 for NaN.

    An even grid from `least` to `most` narrows the search. A binary search alone would be slower,
    as the processor would guess half of its branches wrongly. `lows` ends with a NaN.
    """
    scale = _SLOTS / (most - least)

    def slot(value: float) -> Any:
        return np.uintp(min(max((value - least) * scale, 0.0), float(_SLOTS)))

    starts = np.zeros(_SLOTS + 2, np.uint16)
    for low in lows[:-1]:
        starts[slot(low) + np.uintp(1)] += 1
    for k in range(1, len(starts)):
        starts[k] += starts[k - 1]
    for row in range(len(values)):
        value = np.float64(values[row])
        own = slot(value if value == value else least)
        first, last = np.intp(starts[own]), np.intp(starts[own + np.uintp(1)])
        while last - first > 1:
            middle = (first + last) // 2
            first, last = (middle, last) if value >= lows[middle] else (first, middle)
        out[row] = (first + 1 + (value >= lows[np.uintp(first)])) * (value == value)
