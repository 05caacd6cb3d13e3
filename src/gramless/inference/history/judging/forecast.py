"""One-step forecasts of many series at once, by Gaussian processes over time.

The periods are evenly spaced, so a process's posterior mean is a fixed weighted sum of the latest
values, and one Cholesky factor serves every series. A few processes cover the range from a steady
level to a random walk, with and without trend and cycles. Each series averages their forecasts,
with weights that follow how well each has done on it.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from gramless.columns.calendar import RHYTHMS, Rhythm
from gramless.common.types import Bools, Floats, Ints
from gramless.inference.history.series.statistics import ROWS, UNKNOWN
from gramless.linalg import dense

_DRIFTS = (0.0, 0.0), (0.2, 0.0), (10.0, 0.0), (0.05, 0.02)
"""The variances of the steps of the level and of the slope, as multiples of the noise's: a steady
level, a slow walk, a fast one and a trend. Finer steps between them found no more incidents."""
_CYCLES = 0.0, 2.0
"""The variance of the changes in a cycle's shape, as a multiple of the noise's, or 0 for none."""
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
DRIFT = 0.1
"""A series that returns to a former level may miss it by this share of the way, and be right."""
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
    crept: Floats
    """How far the level has just been found to have crept above its long-run mean, or else 0. The
    mean of such a series is that from before it crept."""
    moved: Floats
    """How far lasting changes have moved the level from where it first was."""


class _Prediction(NamedTuple):
    each: Floats
    """An array (processes, series) of forecasts, less the origin."""
    level: Floats
    """Their weighted mean."""


@cache
def _weights(rhythm: Rhythm) -> Floats:
    """Return an array whose entry (n, process) weighs n values to forecast the next."""
    steps = np.arange(rhythm.memory + 1.0)
    early, lag = np.minimum.outer(steps, steps), np.abs(steps[:, None] - steps)
    trend = early**2 * (3 * (early + lag) - early) / 6 + 5 * np.outer(steps, steps)
    cycles = [(lag % season == 0) * np.exp(-lag / (_LASTING * season)) for season in rhythm.seasons]
    found, eye = [], np.eye(len(steps))
    for (walk, turn), sizes in product(_DRIFTS, product(_CYCLES, repeat=len(cycles))):
        # A cycle may be of any size, as when weekends have no rows.
        seasonal = sum(
            size * cycle + 1e4 * (cycle > 0)
            for size, cycle in zip(sizes, cycles, strict=True)
            if size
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


@dataclass(eq=False)
class Forecaster:
    """Follows each series on its own through time. It knows nothing of alarms.

    A value that is far off is passed over. If the next ones are too, the series has a new level,
    and its former one is remembered, so that a return to it is no surprise. The last axis of every
    array runs over the series.
    """

    _every: str
    _step: int
    _origin: Floats
    _past: Floats
    """The latest values less the origin, oldest first, with no outliers and no gaps."""
    _losses: Floats
    _variance: Floats
    _noise: Floats
    _long_run: Floats
    _experience: Ints
    _streak: Ints
    _streak_errors: Floats
    _moves: Floats
    """Two rows, with the latest lasting change of the level and the sum of all of them."""
    _former: Floats
    """Two rows, with the variance and the experience from before the first of those."""
    _on_dates: Floats
    """For each recurring date, the last two errors on it, or 0 where they weren't far off."""

    @classmethod
    def start(cls, every: str, count: int) -> Forecaster:
        """Return a forecaster of `count` series, which have had no values yet."""
        rhythm = RHYTHMS[every]
        return cls(
            every,
            _step=0,
            _origin=np.full(count, np.nan),
            _past=np.zeros((0, count), np.float32),
            _losses=np.zeros((_weights(rhythm).shape[1], count), np.float32),
            _variance=np.zeros(count),
            _noise=np.zeros(count),
            _long_run=np.zeros(count),
            _experience=np.zeros(count, int),
            _streak=np.zeros(count, int),
            _streak_errors=np.zeros((SETTLING, count)),
            _moves=np.zeros((2, count)),
            _former=np.zeros((2, count)),
            _on_dates=np.zeros((rhythm.dates, 2, count), np.float32),
        )

    def add_series(self, inherited: Callable[[Any], Any]) -> None:
        """Follow more series. `inherited` lengthens an array with the past that they start from."""
        self.__dict__.pop("_prediction", None)
        self.__dict__ |= {name: inherited(array) for name, array in self._arrays().items()}

    def forget(self, which: Bools) -> None:
        """Learn some series afresh."""
        self.__dict__.pop("_prediction", None)
        for array in self._arrays().values():
            array[..., which] = array[..., [UNKNOWN]]

    def predict(self) -> Floats:
        """Return the forecast of each series, or NaN if it has had no value yet."""
        return np.asarray(self._origin + self._prediction.level)

    def ahead(self, series: Ints) -> Floats:
        """Return the forecasts of a few series for one whole cycle, as an array (steps, series)."""
        known, steps = len(self._past), max(self._rhythm.seasons, default=1)
        weights = _weights(self._rhythm)[known, :, :known].T @ self._trust(series)
        path = np.r_[self._past[:, series], np.empty((steps, len(series)))]
        for step in range(steps):
            path[known + step] = np.einsum("ij,ij->j", weights, path[step : known + step])
        return np.asarray(self._origin[series] + path[known:])

    def observe(
        self, values: Floats, noise: Floats, creeps: Bools, date: int | None, learn: bool
    ) -> Forecast:
        """Take in the next period, and say how far off it is.

        `noise` is the sampling error of each value, and `creeps` says in which series a slow rise
        is sought. `date` numbers a date that recurs, such as the first of a month. Without `learn`,
        the period is only judged.
        """
        experience, level = self._experience, self._prediction.level
        usual_noise = np.where(experience > 0, self._noise, noise)
        spreads = np.sqrt((self._variance * experience + 2 * usual_noise**2) / (experience + 2))
        spreads = np.maximum(spreads, _LEAST_SPREAD * usual_noise)
        # A period with fewer rows than usual has more sampling error.
        own = np.sqrt(spreads**2 + np.maximum(noise**2 - usual_noise**2, 0))
        self._return_to_former_levels(values - self._origin - level, own, creeps)
        errors = values - self._origin - level
        recurring = self._recurring(date if learn else None, errors, own)
        errors, means = errors - recurring, self._origin + level + recurring
        judged = experience >= FEWEST_ERRORS
        z = np.where(judged, errors / own * experience / (experience + FEWEST_ERRORS), np.nan)
        # A level that has crept is set against where it was, and then counts as a lasting change.
        crept = np.minimum(level, level + errors) - self._long_run
        crept = np.where(creeps & judged & (crept > CREEP * spreads), crept, 0)
        found = Forecast(means - crept, spreads, z, crept, self._moves[1].copy())
        self._moves += crept
        self._long_run += crept
        self._origin = np.where(np.isnan(self._origin) & learn, values, self._origin)
        self._learn(np.where(learn, errors, np.nan), noise, spreads, own)
        return found

    def adopt(self, which: Bools, errors: Floats, creeps: Bools) -> None:
        """Take the present level of some series as their usual one, with no way back to the former.

        `errors` are those of the latest period. A series whose rise is a fault may still fall back.
        """
        for count in range(1, SETTLING):
            off = which & (self._streak == count)
            errors = np.where(off, self._streak_errors[:count].mean(axis=0), errors)
        moving = which & (np.abs(errors) > _OFF / 2 * np.sqrt(self._variance))
        self._move(moving, errors[moving])
        self._moves[:, which & ~creeps] = 0

    @property
    def _rhythm(self) -> Rhythm:
        return RHYTHMS[self._every]

    @cached_property
    def _prediction(self) -> _Prediction:
        known = len(self._past)
        each = _weights(self._rhythm)[known, :, :known] @ self._past
        return _Prediction(each, np.einsum("ij,ij->j", self._trust(slice(None)), each))

    def _arrays(self) -> dict[str, Any]:
        return {name: one for name, one in vars(self).items() if isinstance(one, np.ndarray)}

    def _trust(self, series: Ints | slice) -> Floats:
        """Return the weight of each process in each of some series."""
        losses = self._losses[:, series] + 1e-30
        power = _LIKELIHOOD_POWER * np.minimum(self._experience[series], 2 * _MEMORY)
        trust = (losses.min(axis=0) / losses) ** power.astype(np.float32)
        return np.asarray(trust / trust.sum(axis=0))

    def _return_to_former_levels(self, errors: Floats, spreads: Floats, creeps: Bools) -> None:
        # A fault that was mended, such as a share of missing values, is news if it comes back.
        may_return = (np.abs(errors) > _OFF / 2 * spreads) & ~(creeps & (errors > 0))
        own = np.flatnonzero(may_return & (self._moves[1] != 0))
        misses = errors[own] + self._moves[:, own]
        nearer = np.abs(misses).argmin(axis=0), np.arange(len(own))
        undone, miss = self._moves[:, own][nearer], misses[nearer]
        back = np.abs(miss) < np.abs(undone) / 3
        own, undone, miss = own[back], undone[back], miss[back]
        # What is left of a fault that was only mended in part is then an error in its own right.
        drift = DRIFT * np.abs(undone)
        self._origin[own] += miss.clip(-drift, drift) - undone
        self._moves[:, own] = self._moves[1, own] - undone
        own = own[self._moves[1, own] == 0]
        self._variance[own], self._experience[own] = self._former[:, own]

    def _recurring(self, date: int | None, errors: Floats, spreads: Floats) -> Floats:
        """Return the part of each error that the last two such dates had too."""
        if date is None:
            return np.zeros(len(errors))
        last = self._on_dates[date]
        low, high = last.min(axis=0), last.max(axis=0)
        usual = np.where(low * high > 0, errors.clip(low, high), 0)
        last[:] = last[1], np.where(np.abs(errors) > _OFF / 2 * spreads, errors, 0)
        return np.where(np.abs(errors - usual) < np.abs(errors), usual, 0)

    def _learn(self, errors: Floats, noise: Floats, spreads: Floats, own: Floats) -> None:
        rhythm, (each, level) = self._rhythm, self._prediction
        known = ~np.isnan(errors)
        errors = np.where(known, errors, 0)
        is_naive = (
            self._step < rhythm.warm_up
        )  # The cycles aren't known yet, so nothing is far off.
        off = (np.abs(errors) > _OFF * own) & (not is_naive)
        # A value with more sampling error than usual counts for less, as in a Kalman filter.
        weighed = errors * np.where(self._experience > 0, spreads / own, 1)
        # A series may vary far more than its sampling error, which a single row doesn't even have.
        is_free = (self._experience < FEWEST_ERRORS) & (is_naive | (noise < _NO_NOISE))
        is_free[ROWS] = False  # Its first errors are those of weekends that aren't known yet.
        clipped = np.where(is_free, weighed, weighed.clip(-_CLIPPED * spreads, _CLIPPED * spreads))
        cleaned = level + (weighed if is_naive else np.where(off, 0, clipped))
        # Errors say nothing of a series' noise until its shortest cycle has been seen.
        if self._step >= (min(rhythm.seasons[0], rhythm.warm_up // 3) if rhythm.seasons else 2):
            misses = np.abs(cleaned.astype(np.float32) - each) + (1e-3 * noise).astype(np.float32)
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
        self._past = np.concatenate([self._past[1 - rhythm.memory :], [cleaned]], dtype=np.float32)
        self._step += 1
        del self._prediction
        self._streak_errors[self._streak[off], off] = errors[off]
        self._streak = np.where(known, (self._streak + 1) * off, self._streak)
        if (settled := self._streak == SETTLING).any():
            self._settle(settled)

    def _settle(self, which: Bools) -> None:
        errors = self._streak_errors[:, which]
        self._move(which, np.median(errors, axis=0))
        # At its new level a series may vary in a new way, as when a constant comes alive.
        self._variance[which] = np.maximum(self._variance[which], np.ptp(errors, axis=0) ** 2)
        self._experience[which] = np.minimum(self._experience[which], 2 * FEWEST_ERRORS)

    def _move(self, which: Bools, steps: Floats) -> None:
        """Move some series to their new levels, as if they had always been there."""
        self._origin[which] += steps
        first = which & (self._moves[1] == 0)
        self._former[:, first] = self._variance[first], self._experience[first]
        # A level that hardly any period had is none to return to.
        is_new = self._experience[which] > FEWEST_ERRORS + SETTLING
        self._moves[0, which] = np.where(is_new, steps, self._moves[0, which])
        self._moves[1, which] += steps * is_new
        self._streak[which] = 0
