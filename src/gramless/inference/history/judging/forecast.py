"""One-step forecasts of many series at once, by Gaussian processes over time.

The periods are evenly spaced, so a process's posterior mean is a fixed weighted sum of the latest
values, and one Cholesky factor serves every series. A few processes cover the range from a steady
level to a random walk, with and without trend and cycles. Each series averages their forecasts,
with weights that follow how well each has done on it.
"""

from __future__ import annotations

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from gramless.columns.calendar import Rhythm
from gramless.common.types import Bools, Floats
from gramless.inference.history.series.series import ROWS
from gramless.linalg import dense

_DRIFTS = (0.0, 0.0), (0.05, 0.0), (0.5, 0.0), (10.0, 0.0), (0.05, 0.02)
"""The variances of the steps of the level and of the slope, as multiples of the noise's. They are
a factor of ten or so apart, which is as finely as some dozens of values can tell them."""
_CYCLES = 0.0, 0.5, 20.0
"""The variance of a cycle, as a multiple of the noise's: none, a faint one and a plain one."""
_LASTING = 100
"""The number of its own lengths over which the shape of a cycle changes."""
_MEMORY = 64
"""The errors from which a series' spread is read. Forecasts are compared over twice as many."""
_LIKELIHOOD_POWER = 0.3
"""The power of each process's likelihood. Below 1, it keeps a lucky one from taking over."""
_LEAST_SPREAD = 0.45
"""A spread is at least this share of the sampling error. A table with a fixed timetable varies less
than independent rows would."""
_CLIPPED = 3.0
"""An error counts for at most this many spreads, so that a storm widens no band for long."""
_NO_NOISE = 1e-6
_OFF = 4.0
"""A value that is this many spreads off isn't learnt from. A season can do 3."""
SETTLING = 3
"""A series that is off for this many periods running has a new level. A storm is over sooner."""
CREEP = 3.5
"""A level that has crept this many spreads from its long-run mean is a new one."""
_WILD_SHARE, _WILD = 0.15, 6
"""Up to this share of the first periods may be broken, which for days is three. A value counts as
broken if it lies this many times the range of the others beyond them."""
FEWEST_ERRORS = 4
"""A series is judged once it has made this many errors. Its standardised error is shrunk as if
this many more had been seen, since a spread from few errors may be far too small."""


class Forecast(NamedTuple):
    """What each series was expected to be in one period, and how far off it was."""

    means: Floats
    spreads: Floats
    """The usual size of an error, whatever the sampling error of this period."""
    z: Floats
    """The errors in units of their spread. They are NaN where nothing can be said."""
    creep: Floats
    """How many spreads the level has risen above its long-run mean, in series that may creep."""
    moved: Floats
    """How far lasting changes have moved the level from where it first was."""


@cache
def _weights(rhythm: Rhythm) -> Floats:
    """Return an array whose entry (n, process) weighs n values to forecast the next."""
    steps = np.arange(rhythm.memory + 1.0)
    early, lag = np.minimum.outer(steps, steps), np.abs(steps[:, None] - steps)
    trend = early**2 * (3 * (early + lag) - early) / 6 + 5 * np.outer(steps, steps)
    cycles = [(lag % season == 0) * np.exp(-lag / (_LASTING * season)) for season in rhythm.seasons]
    found, eye = [], np.eye(len(steps))
    for (walk, turn), sizes in product(_DRIFTS, product(_CYCLES, repeat=len(cycles))):
        seasonal = sum(size * cycle for size, cycle in zip(sizes, cycles, strict=True))
        # A plain cycle may be of any size, as when weekends have no rows.
        seasonal += sum(
            1e4 * (lag % s == 0) for s, size in zip(rhythm.seasons, sizes, strict=True) if size > 1
        )
        lower = np.linalg.cholesky(1e4 + walk * early + turn * trend + seasonal + eye)
        weights = eye - dense.forward(lower / lower.diagonal(), eye)
        weights[1:] /= weights[1:].sum(axis=1, keepdims=True)  # The level is wholly unknown.
        found.append(weights.astype(np.float32))
    return np.stack(found, axis=1)


def wild_values(values: Floats, noise: Floats, rhythm: Rhythm) -> Bools:
    """Return which values of the warm-up lie so far from most others that they mustn't be learnt.

    Both arrays are (periods, series). A value that comes in every cycle, as on Sundays, isn't wild.
    """
    ordered, counts = np.sort(values, axis=0), np.sum(~np.isnan(values), axis=0)
    outer, each = (_WILD_SHARE * counts).astype(int), np.arange(values.shape[1])
    low, high = ordered[outer, each], ordered[np.maximum(counts - 1 - outer, 0), each]
    reach = _WILD * (high - low + noise)
    wild = (values < low - reach) | (values > high + reach)
    for season in (season for season in rhythm.seasons if 2 * season <= len(values)):
        for start in range(season):
            wild[start::season] &= ~wild[start::season].all(axis=0)
    return np.asarray(wild)


class Forecaster:
    """Follows each series on its own through time. It knows nothing of alarms.

    A value that is far off is passed over. If the next ones are too, the series has a new level,
    and its former one is remembered, so that a return to it is no surprise.
    """

    def __init__(self, rhythm: Rhythm, may_creep: Bools) -> None:
        count, self._may_creep = len(may_creep), may_creep
        self._weights, self._step = _weights(rhythm), 0
        # Errors say nothing of a series' noise until its shortest cycle has been seen.
        self._unscored = min(rhythm.seasons[0], rhythm.warm_up // 3) if rhythm.seasons else 2
        self._warm_up = rhythm.warm_up
        self._origin, self._moved = np.full(count, np.nan), np.zeros(count)
        self._past = np.zeros((rhythm.memory, count), np.float32)
        """The latest values less the origin, oldest first, with no outliers and no gaps."""
        self._losses = np.zeros((self._weights.shape[1], count), np.float32)
        self._variance, self._former_variance, self._noise, self._long_run = np.zeros((4, count))
        self._experience = np.zeros(count, int)
        self._streak, self._streak_errors = np.zeros(count, int), np.zeros((SETTLING, count))
        self._on_dates: dict[int, Floats] = {}
        """For each recurring date, the last two errors on it, or 0 where they weren't far off."""

    def predict(self) -> Floats:
        """Return the forecast of each series, or NaN if it has had no value yet."""
        known = min(self._step, len(self._past))
        self._each = self._weights[known, :, :known] @ self._past[len(self._past) - known :]
        ratios = (self._losses.min(axis=0) + 1e-30) / (self._losses + 1e-30)
        power = _LIKELIHOOD_POWER * np.minimum(self._experience, 2 * _MEMORY)
        trust = ratios ** power.astype(np.float32)
        self._level = (trust * self._each).sum(axis=0) / trust.sum(axis=0)
        return np.asarray(self._origin + self._level)

    def observe(self, values: Floats, noise: Floats, date: int | None, learn: bool) -> Forecast:
        """Take in the period that was just predicted, and say how far off it is.

        `noise` is the sampling error of each value, and `date` numbers a date that recurs, such as
        the first of a month. Without `learn`, the period is only judged.
        """
        experience = self._experience
        usual_noise = np.where(experience > 0, self._noise, noise)
        spreads = np.sqrt((self._variance * experience + 2 * usual_noise**2) / (experience + 2))
        spreads = np.maximum(spreads, _LEAST_SPREAD * usual_noise)
        # A period with fewer rows than usual has more sampling error.
        own = np.sqrt(spreads**2 + np.maximum(noise**2 - usual_noise**2, 0))
        self._return_to_former_levels(values - self._origin - self._level, own)
        errors = values - self._origin - self._level
        recurring = self._recurring(date if learn else None, errors, own)
        errors, means = errors - recurring, self._origin + self._level + recurring
        judged = experience >= FEWEST_ERRORS
        z = np.where(judged, errors / own * experience / (experience + FEWEST_ERRORS), np.nan)
        crept = np.fmin(self._level, self._level + errors) - self._long_run
        creep = np.where(self._may_creep & judged & ~np.isnan(errors), crept / spreads, 0)
        # A level that has crept is set against where it was, and then counts as a lasting change.
        crept = np.where(creep > CREEP, crept, 0)
        found = Forecast(means - crept, spreads, z, creep, self._moved.copy())
        self._moved += crept
        self._long_run += crept
        self._origin = np.where(np.isnan(self._origin) & learn, values, self._origin)
        self._learn(np.where(learn, errors, np.nan), noise, spreads, own)
        return found

    def _return_to_former_levels(self, errors: Floats, spreads: Floats) -> None:
        near = np.abs(errors + self._moved) < np.abs(self._moved) / 3
        # A fault that was mended, such as a share of missing values, is news if it comes back.
        back = near & (np.abs(errors) > _OFF / 2 * spreads) & ~(self._may_creep & (errors > 0))
        self._origin[back] += errors[back]
        self._moved[back] = 0
        self._variance[back] = np.maximum(self._variance, self._former_variance)[back]

    def _recurring(self, date: int | None, errors: Floats, spreads: Floats) -> Floats:
        """Return the part of each error that the last two such dates had too."""
        if date is None:
            return np.zeros(len(errors))
        last = self._on_dates.setdefault(date, np.zeros((2, len(errors)), np.float32))
        low, high = last.min(axis=0), last.max(axis=0)
        usual = np.where(low * high > 0, errors.clip(low, high), 0)
        last[:] = last[1], np.where(np.abs(errors) > _OFF / 2 * spreads, errors, 0)
        return np.where(np.abs(errors - usual) < np.abs(errors), usual, 0)

    def _learn(self, errors: Floats, noise: Floats, spreads: Floats, own: Floats) -> None:
        known, errors = ~np.isnan(errors), np.nan_to_num(errors)
        is_naive = self._step < self._warm_up  # The cycles aren't known yet, so nothing is far off.
        off = (np.abs(errors) > _OFF * own) & (not is_naive)
        # A value with more sampling error than usual counts for less, as in a Kalman filter.
        weighed = errors * np.where(self._experience > 0, spreads / own, 1)
        # A series may vary far more than its sampling error, which a single row doesn't even have.
        is_free = (self._experience < FEWEST_ERRORS) & (is_naive | (noise < _NO_NOISE))
        is_free[ROWS] = False  # Its first errors are those of weekends that aren't known yet.
        clipped = np.where(is_free, weighed, weighed.clip(-_CLIPPED * spreads, _CLIPPED * spreads))
        cleaned = self._level + (weighed if is_naive else np.where(off, 0, clipped))
        if self._step >= self._unscored:
            misses = np.abs(cleaned - self._each) + 1e-3 * noise
            self._losses += known * (misses - self._losses / (2 * _MEMORY))
            self._experience = self._experience + known
            rate = known / self._experience.clip(1, _MEMORY)
            is_news = self._streak == 0  # One change is one error, however long it goes on.
            # The first errors come before the cycles are known, so later ones count for more.
            quicker = known * is_news * np.maximum(2 / (self._experience + 1), 1 / _MEMORY)
            self._variance += quicker * (clipped**2 - self._variance)
            # Empty weekends mustn't make the count of a working day look noisy.
            typical = noise.copy()
            typical[ROWS] = min(noise[ROWS], 2 * self._noise[ROWS] or np.inf)
            self._noise += rate * (typical - self._noise)
            self._long_run += rate * (cleaned - self._long_run)
        self._past[:-1], self._past[-1] = self._past[1:], cleaned
        self._step += 1
        self._streak_errors[self._streak[off], off] = errors[off]
        self._streak = np.where(known, (self._streak + 1) * off, self._streak)
        self._settle(self._streak == SETTLING)

    def _settle(self, which: Bools) -> None:
        """Move some series to their new levels, as if they had always been there."""
        errors = self._streak_errors[:, which]
        steps = np.median(errors, axis=0) if which.any() else 0
        self._origin[which] += steps
        first = which & (self._moved == 0)
        self._former_variance[first] = self._variance[first]
        # A level that hardly any period had is none to return to.
        self._moved[which] += steps * (self._experience[which] > FEWEST_ERRORS + SETTLING)
        self._streak[which] = 0
        # At its new level a series may vary in a new way, as when a constant comes alive.
        self._variance[which] = np.maximum(self._variance[which], np.ptp(errors, axis=0) ** 2)
        self._experience[which] = np.minimum(self._experience[which], FEWEST_ERRORS + 1)
