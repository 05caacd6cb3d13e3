"""The exponential and the logarithm of a SIMD vector, which LLVM would take one lane at a time."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

_EXP2 = 1.0, 0.693147207, 0.240222281, 0.0555032721, 0.00967217174, 0.00134004322
"""The series of 2ᶠ on [−½, ½], to 2e-7. It is the least-squares fit at 32 Chebyshev nodes among
those that keep exp(0) exactly 1."""
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # The first ends in 21 zero bits.


def exp(x: Any) -> Any:
    """eˣ = 2ⁿ eʳ, where adding a large constant leaves n = round(x / ln 2) in the low bits."""
    if x.dtype == np.float32:
        # For x ≤ 0 only. The floor keeps the product of two such values from being a denormal.
        t = np.maximum(x * (1 / math.log(2)), -60)
        shifted = t + 1.5 * 2**23
        power = _series(t - (shifted - 1.5 * 2**23), _EXP2)
        return (power.view(np.int32) + (shifted.view(np.int32) << 23)).view(np.float32)
    shifted = x * (1 / math.log(2)) + 1.5 * 2**52
    n = shifted - 1.5 * 2**52
    power = _series(x - n * _LN2_HIGH - n * _LN2_LOW, [1 / math.factorial(k) for k in range(13)])
    value = (power.view(np.int64) + (shifted.view(np.int64) << 52)).view(np.float64)
    return np.where(x < -707, 0, np.where(x < 709.7, value, math.inf))


def log(x: Any) -> Any:
    """ln x = n ln 2 + 2 atanh((m − 1)/(m + 1)), with x = 2ⁿ m and m within √2 of 1."""
    bits, places, terms = ("i4", 23, 5) if x.dtype == np.float32 else ("i8", 52, 11)
    n = (x.view(bits) - x.dtype.type(math.sqrt(0.5)).view(bits)) >> places
    m = (x.view(bits) - (n << places)).view(x.dtype)
    s = (m - 1) / (m + 1)
    atanh = s * _series(s * s, [2 / (2 * k + 1) for k in range(terms)])
    return n.astype(x.dtype) * math.log(2) + atanh


def _series(x: Any, coefficients: Sequence[float]) -> Any:
    """Σ coefficients[n] xⁿ, by Horner's rule."""
    value: Any = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        value = value * x + coefficient
    return value
