"""The search for the interval of each number, which Numba compiles. This module stands alone."""

from typing import Any

WIDTH = 32
"""The lows in a run. A run is compared at once, in a few vector instructions."""


def intervals(values: Any, firsts: Any, lows: Any, out: Any) -> None:
    """Write the number of `lows` that each value reaches, in two steps.

    `lows` is an array (WIDTH, WIDTH), and `firsts` is its first column. A binary search would take
    fewer comparisons, but the processor would guess half of its branches wrongly.
    """
    width = len(firsts)  # Numba would unroll a loop of a known length, and not vectorise it.
    for row in range(len(values)):
        value, runs, within = values[row], 0, 0
        for k in range(width):
            runs += value >= firsts[k]
        run = max(runs - 1, 0)
        for k in range(width):
            within += value >= lows[run, k]
        out[row] = run * width + within
