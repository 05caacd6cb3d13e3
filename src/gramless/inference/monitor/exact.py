"""Arithmetic that gives a row the same bits whichever rows it comes with.

A matrix product rounds differently for different shapes, unless it has no need to round. So both
sides go on a grid that is coarse enough for every sum to fit in float64.
"""

import numpy as np

from gramless.common.types import Floats
from gramless.inference.monitor import loop


def value(array: Floats, most: float = 8) -> Floats:
    """Clip features to ±`most`, and round them to steps of 2⁻¹⁰."""
    flat = array.astype(float, copy=False).ravel()
    found: Floats = loop.on_grid(flat, float(most))
    return found.reshape(array.shape)


def weight(array: Floats) -> Floats:
    """Clip weights to ±1,024, and round them to steps of 2⁻¹⁴.

    Up to 2¹⁴ products of a weight and a value then add up exactly.
    """
    return np.asarray(np.rint(array.clip(-1024, 1024).astype(float) * 2**14) / 2**14)
