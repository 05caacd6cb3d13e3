"""Columns that wander so slowly that no stretch of their rows is independent of the next.

Two pieces of a random walk always differ, and no permutation of their rows can say by how much they
should. The steps from row to row are what stays the same, so those are tested.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gramless.columns.base import Column
from gramless.columns.category import Categories
from gramless.columns.number import Numbers
from gramless.common.limits import can_be_squared, clipped
from gramless.common.types import Floats
from gramless.resampling import serial

_BATCHES, _WANDERING_SHARE = 12, 0.65
"""A column wanders if the means of 12 batches have this share of its variance. A random walk has
0.88, and a series that is ten times as long as its memory has 0.6. `benchmarks/level.py` measures
the false alarms on both sides of it."""
_FEWEST_ROWS, _MOST_ROWS = 48, 4099
"""Batches of under four rows have much of the variance even if the rows are independent. Of a
longer column, so many rows from all through it show the batches' means well enough."""
_FEW_NUMBERS = 12
"""A column of no more numbers than this, as the month is, takes no walk, and counts as labels."""
_LONG_STEPS = 6
"""How far a column wanders is judged from the means of this many batches of each table."""


def wanders(sides: Sequence[Column]) -> bool:
    """Return whether a column of numbers or labels wanders in each of one or two tables."""
    if sides[0].form not in ("scalar", "label"):
        return False
    spread_out = (
        np.linspace(0, len(own) - 1, min(len(own), _MOST_ROWS)).astype(int) for own in sides
    )
    ranks = [
        serial.series(side.take(rows))[0] for side, rows in zip(sides, spread_out, strict=True)
    ]
    if not (varying := [own for own in ranks if len(own) >= _FEWEST_ROWS and own.any()]):
        return False
    shares = [serial.batch_means(own, len(own) // _BATCHES).var() / own.var() for own in varying]
    return bool(np.mean(shares) > _WANDERING_SHARE and min(shares) > _WANDERING_SHARE / 2)


def steps(column: Column) -> Column:
    """Return how far each number is from the one before, or whether each label is a new one."""
    present = np.flatnonzero(~column.missing)
    if isinstance(column, Categories):
        codes = np.full(len(column), -1)
        codes[present] = np.diff(column.codes[present], prepend=column.codes[present[:1]]) != 0
        return replace(column, codes=codes, levels=np.array(["same", "new"], object))
    assert isinstance(column, Numbers)
    values = clipped(column.values[present])
    found = np.full(len(column), np.nan)
    # Rounding errors would show the level that the step was taken at.
    grain = (
        10.0 ** np.floor(np.log10(np.abs(np.median(values)) + 1e-280) - 11) if len(values) else 1
    )
    found[present] = np.round(np.diff(values, prepend=values[:1]) / grain) * grain
    return replace(column, values=found)


def pvalue(before: Column, after: Column) -> float:
    """Return the chance that wandering alone takes two pieces of a column this far apart.

    The means of adjacent pieces of a random walk, of m and n steps, differ with the variance of
    (m + n) / 3 steps. Labels differ if many rows of one table have a label that the other lacks.
    """
    from scipy.special import stdtr

    sides = [_finite(side) for side in (before, after)]
    if before.form == "label" or len(np.unique(np.concatenate(sides))) <= _FEW_NUMBERS:
        return float(
            all(np.sum(~np.isin(a, b)) <= len(a) / _BATCHES for a, b in (sides, sides[::-1]))
        )
    if not (long := [own for own in sides if len(own) >= _FEWEST_ROWS]) or not all(map(len, sides)):
        return 1.0
    moves = [np.diff(serial.batch_means(own, len(own) // _LONG_STEPS)) for own in long]
    # The means of two batches differ with the variance of two thirds of a batch's steps.
    each = [
        1.5 * np.mean(m**2) * _LONG_STEPS / len(own) for m, own in zip(moves, long, strict=True)
    ]
    spread = np.sqrt(np.mean(each) * sum(map(len, sides)) / 3)
    distance = abs(sides[1].mean() - sides[0].mean()) / max(spread, 1e-150)
    return float(2 * stdtr(sum(map(len, moves)), -distance))


def _finite(column: Column) -> Floats:
    values = column.identities().astype(float)
    return np.asarray(values[can_be_squared(values)])
