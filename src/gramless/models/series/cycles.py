"""The periods of the cycles in a series.

Peaks of the periodogram, their multiples and the calendar give candidates. Each is then judged by
how well its harmonics fit, since the highest peak is often a harmonic and not the cycle itself.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from gramless.common.types import Floats, Ints
from gramless.kernels import Kernel, Periodic, _tree
from gramless.kernels._rows import Rows

FEWEST_TIMES = 12
"""Three years of quarters are about the shortest series in which a cycle can be told."""
CALENDAR = {"one year": 1.0, "one week": 7 / 365.25, "one day": 1 / 365.25}
"""The periods that are expected of dates, which models count in years."""
_USUAL_STEPS = 4, 7, 12, 24, 168
"""Those that are expected of plain numbers: the steps of quarters, days, months and hours."""
_MOST_CYCLES = 3
"""Enough for a day, a week and a year. Each adds a term to every value of the kernel."""
_MOST_HARMONICS = 12
"""Enough for any shape of an hourly day, and a bound on the cost of longer cycles."""
_MOST_STEPS = 2**15
"""The latest steps that are looked at: a bound on time that still holds three years of hours."""
_PEAKS, _MULTIPLES = 4, (1, 2, 3, 4, 6)
"""The highest peaks are each tried as these harmonics of a cycle."""
_PADDING = 16
"""Zeros make the periodogram this much finer, so that a cycle's phase slips by 1/32 at most."""
_LEAST_GAIN = 8.0
"""The least fall in the Bayesian information criterion. Kass and Raftery (1995) call 6 strong.
A first cycle with an expected period needs half of it."""


class Cycle(NamedTuple):
    period: float
    slack: float
    """How far the period may be off, as a share of it. It is 0 for one that was expected."""


def find(times: Floats, values: Floats, *, dated: bool = False) -> list[Cycle]:
    """Return the cycles of some values, the clearest first. Times may repeat, in any order."""
    times, values = by_time(times, values)
    if len(times) < FEWEST_TIMES:
        return []
    step, series = _evenly_spaced(times, values)
    expected = [period / step for period in CALENDAR.values()] if dated else [1 / step]
    expected += _USUAL_STEPS if step == 1 and not dated else ()
    bends, found = np.vander(np.linspace(-1, 1, len(series)), 3), list[Cycle]()
    series = series - bends @ linalg.lstsq(bends, series)[0]
    least = 1e-9 * values.var()  # Any less is rounding.
    while len(found) < _MOST_CYCLES and series.var() > least:
        # A series that wanders has most power at long periods, and its steps don't.
        memory = max(float(series[1:] @ series[:-1] / (series @ series)), 0.0)
        white = series[1:] - memory * series[:-1]
        white -= white.mean()
        tried = {one: _gain(white, one) for one in _candidates(white, expected, found)}
        best = max(tried, key=lambda one: tried[one], default=None)
        if best is None or tried[best] < _LEAST_GAIN / (1 if best.slack or found else 2):
            break
        # The strongest part of a week of hours may be its fifth harmonic, which is no cycle itself.
        whole = [
            one
            for one, gain in tried.items()
            if not one.slack
            and gain > _LEAST_GAIN
            and _divides(best.period, one.period, len(white))
        ]
        best = max(whole, key=tried.__getitem__) if whole else _refined(white, best)
        found.append(best)
        # What is left has neither this cycle nor a steady change in its size.
        waves = _waves(np.arange(len(series)), best.period)
        basis = np.hstack([bends, waves, waves * bends[:, [1]]])
        if 2 * basis.shape[1] > len(series):
            break
        series = series - basis @ linalg.lstsq(basis, series, cond=1e-6)[0]
    return [one._replace(period=one.period * step) for one in found]


def with_periods(kernel: Kernel, rows: Rows, targets: Floats) -> Kernel:
    """Give each open period of a kernel on one column the next cycle that the targets show."""
    unused: dict[tuple[float, ...], Iterator[Cycle]] = {}

    def leaf(own: Kernel, seen: Rows) -> Kernel:
        if not (isinstance(own, Periodic) and own.period is None and seen.width == 1):
            return own
        times = seen.dense()[:, 0]
        if (column := tuple(times[:64])) not in unused:
            unused[column] = iter(find(times, targets[:, 0]))
        cycle = next(unused[column], None)
        return replace(own, period=cycle.period) if cycle else own

    is_open = ("period", None) in kernel._hyperparameters()
    return _tree.with_leaves(kernel, rows, leaf) if is_open else kernel


def without(times: Floats, values: Floats, found: Sequence[Cycle]) -> Floats:
    """Return the values at some distinct times in order, less these cycles."""
    step = float(np.median(np.diff(times)))
    steps = (times - times[0]) / step
    line = np.column_stack([np.ones(len(steps)), steps / steps[-1]])
    basis = np.hstack([line, *(_waves(steps, one.period / step) for one in found)])
    some = slice(-_MOST_STEPS, None)
    return np.asarray(values - basis[:, 2:] @ linalg.lstsq(basis[some], values[some], 1e-2)[0][2:])


def by_time(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Return the distinct times in order, and the mean of the values at each."""
    distinct, codes = np.unique(times, return_inverse=True)
    return distinct, np.bincount(codes, values) / np.bincount(codes)


def _evenly_spaced(times: Floats, values: Floats) -> tuple[float, Floats]:
    """Return a step, and the values at every such step. Lines bridge any gaps."""
    gaps = np.diff(times)
    usual = np.median(gaps)
    steps = np.round(gaps / usual).sum()
    if np.mean(np.abs(gaps / usual - 1) < 0.25) < 0.5:  # The times are irregular.
        steps = min(len(gaps), _MOST_STEPS)
    step = float(np.ptp(times) / steps)
    grid = times[-1] - step * np.arange(min(steps, _MOST_STEPS), -1, -1)
    return step, np.interp(grid, times, values)


def _candidates(white: Floats, expected: Sequence[float], found: Sequence[Cycle]) -> list[Cycle]:
    """Return periods in steps: expected ones that are seen twice, and others seen three times."""
    count = len(white)
    power = np.abs(np.fft.rfft(white, _PADDING * count)) ** 2
    peaks = np.flatnonzero((power >= np.roll(power, 1)) & (power >= np.roll(power, -1)))
    peaks = peaks[peaks >= 3 * _PADDING]
    periods = (_PADDING * count / peaks[np.argsort(-power[peaks])[:_PEAKS]]).tolist()
    periods = [p for p in periods if not any(_divides(p, old.period, count) for old in found)]
    usual = [period for period in expected if 1.99 < period <= (count + 2) / 2]
    searched = np.outer(periods, _MULTIPLES).ravel().tolist()
    return [Cycle(period, 0.0) for period in usual if (period, 0.0) not in found] + [
        Cycle(period, period / count / 2)
        for period in searched
        # One that slips from an expected period by under 1/16 of a cycle in all is that period.
        if period <= count / 3 and all(abs(count / period - count / own) > 1 / 16 for own in usual)
    ]


def _divides(period: float, longer: float, count: int) -> bool:
    """Return whether a period is a harmonic of another, as far as `count` steps can tell."""
    harmonic = max(round(longer / period), 1)
    return abs(count / period - harmonic * count / longer) < 2


def _gain(white: Floats, cycle: Cycle) -> float:
    """Return the fall in the information criterion, with the best number of harmonics."""
    count = len(white)
    waves = _waves(np.arange(count), cycle.period)
    lower = linalg.cholesky(waves.T @ waves + 1e-6 * count * np.eye(waves.shape[1]), lower=True)
    explained = linalg.solve_triangular(lower, waves.T @ white, lower=True) ** 2
    left = np.maximum(1 - explained.cumsum() / (white @ white), 1e-3)
    terms = 1 + np.arange(len(left))
    gains = -(count - terms / 2) * np.log(left) - terms * np.log(count)
    # A period that was searched for is the best of about as many as there are steps.
    return float(gains.max() - 2 * np.log(count) * (cycle.slack > 0))


def _refined(white: Floats, cycle: Cycle) -> Cycle:
    """Return the period that fits best, between the neighbours of a peak of the periodogram."""
    if not cycle.slack:
        return cycle
    from scipy.optimize import minimize_scalar

    reach = cycle.period * cycle.slack * 2 / _PADDING
    found = minimize_scalar(
        lambda period: -_gain(white, cycle._replace(period=period)),
        bounds=(max(cycle.period - reach, 2), cycle.period + reach),
        options={"xatol": reach / 100},
    )
    return cycle._replace(period=float(found.x))


def _waves(steps: Floats | Ints, period: float) -> Floats:
    """Return the cosine and the sine of each harmonic that whole steps can show."""
    harmonics = np.arange(1, min(_MOST_HARMONICS, int(period / 2 + 0.01)) + 1)
    angles = np.outer(steps, 2 * np.pi * harmonics / period)
    return np.stack([np.cos(angles), np.sin(angles)], axis=2).reshape(len(steps), -1)
