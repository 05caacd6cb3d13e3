"""Compiled code that works on sixteen small problems at once, one in each lane of a vector."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gramless.engine.jit import Array, Value, Variable, loop

LANES = 16
_CHAINS = 4
"""An addition waits some four cycles for the one before it, so a sum is made in four parts."""


def weighted_sum(weights: Array, vectors: Array, start: Any = 0, step: Any = 1) -> Any:
    """Return Σₖ weights[k] × vectors[start + k × step]."""
    return _sum(weights.length, lambda k: weights[k] * vectors[start + k * step].load(LANES))


def dot(first: Array, second: Array) -> Any:
    """Return each lane's dot product, of two arrays (entries, lanes)."""
    return _sum(first.length, lambda k: first[k].load(LANES) * second[k].load(LANES))


def _sum(count: Value, term: Callable[[Any], Any]) -> Any:
    parts, whole = [Variable(0, np.float32, LANES) for _ in range(_CHAINS)], count & -_CHAINS
    for first in loop(0, whole, _CHAINS):
        for k in range(_CHAINS):
            parts[k] += term(first + k)
    for k in loop(whole, count):
        parts[0] += term(k)
    return sum(parts[1:], parts[0])
