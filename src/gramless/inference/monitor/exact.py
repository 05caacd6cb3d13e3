"""Arithmetic that gives a row the same bits whichever rows it comes with.

A matrix product rounds differently for different shapes, unless it has no need to round. So both
sides go on a grid that is coarse enough for every sum to fit in float64.
"""

import numpy as np

from gramless._types import Floats


def value(array: Floats) -> Floats:
    """At most 8 in size, in steps of 2⁻¹⁰."""
    return np.asarray(np.rint(array.clip(-8, 8).astype(float) * 2**10) / 2**10)


def weight(array: Floats) -> Floats:
    """At most 1,024 in size, in steps of 2⁻¹⁴. Then 2¹⁴ products with values add up exactly."""
    return np.asarray(np.rint(array.clip(-1024, 1024).astype(float) * 2**14) / 2**14)
