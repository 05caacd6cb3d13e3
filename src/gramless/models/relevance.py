"""How much a fitted function depends on each column, whatever its kernel."""

from collections.abc import Sequence

import numpy as np

from gramless.common.types import Floats
from gramless.kernels._rows import Rows, stack
from gramless.models.solvers import Expansion

_ROWS = 256
"""The predictions for each column: a round figure that trades the shares' noise against time."""


def relevance(function: Expansion, columns: Sequence[str] | None) -> Floats:
    """Return each column's share of all the `changes`."""
    totals = changes(function, columns).sum(axis=1)
    return np.asarray(totals / (totals.sum() or 1))


def changes(function: Expansion, columns: Sequence[str] | None) -> Floats:
    """Return each output's squared change when one column is taken from another row.

    This is Jansen's (1999) estimate of Sobol's total effect. It takes `_ROWS` predictions a column.
    """
    rng, centres = np.random.default_rng(0), function.centres
    first, second = (centres.take(rng.integers(len(centres), size=_ROWS)) for _ in range(2))
    names, usual = np.array(centres.names or range(centres.width), object), function(first)
    differs = np.asarray((first.values != second.values).sum(axis=0)).ravel() > 0
    wanted = list(range(centres.width) if columns is None else columns)
    moving = [place for place, name in enumerate(wanted) if differs[names == name].any()]
    found = np.zeros((len(wanted), usual.shape[1]))
    for start in range(0, len(moving), 32):
        places = moving[start : start + 32]
        moved = function(stack([_mixed(first, second, names == wanted[p]) for p in places]))
        found[places] = ((moved.reshape(len(places), *usual.shape) - usual) ** 2).sum(axis=1)
    return found


def _mixed(first: Rows, second: Rows, swapped: Floats) -> Rows:
    if isinstance(first.values, np.ndarray):
        return Rows(np.where(swapped, second.values, first.values), first.names)
    return Rows((first.values + (second.values - first.values) * swapped).tocsr())
