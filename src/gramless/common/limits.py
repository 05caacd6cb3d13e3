"""The sizes past which arithmetic in double precision overflows."""

import numpy as np

from gramless.common.types import Bools, Floats

LARGEST_TO_SQUARE = 1e150
"""The squares of smaller numbers, and sums of many of those, are finite."""
LARGEST_TO_SUBTRACT = 1e300
"""The differences between smaller numbers are finite."""


def can_be_squared(values: Floats) -> Bools:
    """Return which values are present, and small enough to be squared."""
    return np.abs(values, dtype=float) < LARGEST_TO_SQUARE


def clipped(values: Floats) -> Floats:
    """Return the values in double precision, pulled in so that their differences are finite."""
    return values.astype(float, copy=False).clip(-LARGEST_TO_SUBTRACT, LARGEST_TO_SUBTRACT)
