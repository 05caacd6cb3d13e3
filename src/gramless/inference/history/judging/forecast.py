"""One-step forecasts of many series at once, by Gaussian processes over time.

The periods are evenly spaced, so a process's posterior mean is a fixed weighted sum of the latest
values, and one Cholesky factor serves every series. A few processes cover the range from a steady
level to a random walk, with and without trend and cycles. Each series averages their forecasts,
with weights that follow how well each has done on it.
"""

from __future__ import annotations

from functools import cache
from itertools import product

import numpy as np

from gramless.columns.calendar import Rhythm
from gramless.common.types import Bools, Floats
from gramless.linalg import dense

_DRIFTS = (0.0, 0.0), (0.05, 0.0), (0.5, 0.0), (10.0, 0.0), (0.05, 0.02)
"""The variances of the steps of the level and of the slope, as multiples of the noise's. They are
a factor of ten or so apart, which is as finely as some dozens of values can tell them."""
_CYCLES = 0.0, 0.5, 20.0
"""The variance of a cycle, as a multiple of the noise's: none, a faint one and a plain one."""
_LASTING = 100
"""The number of its own lengths over which the shape of a cycle changes."""
_ERRORS = 128
"""The errors from which a series' spread is read, and over which its forecasts are compared."""
_LIKELIHOOD_POWER = 0.3
"""The power of each process's likelihood. Below 1, it keeps a lucky one from taking over."""
_PULLED_IN = 24
"""The largest error in this many is pulled in to the next, so that a storm widens no band."""
_UNCAPPED = 1.15
"""It makes up for what pulling in takes from the mean square of errors with heavy tails."""
_PRIOR_ERRORS, _LEAST_SPREAD = 2, 0.45
"""The sampling error counts as this many errors seen, and the spread is at least this share of it.
A table with a fixed timetable varies less than independent rows would."""
_OUTLIER = 2.5
"""A value further from its forecast, in spreads, is pulled in before it is learnt from."""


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


class Forecaster:
    """Follows the series through time. Call `predict`, `spread` and `learn` for each period."""

    def __init__(self, rhythm: Rhythm, count: int) -> None:
        self._weights, self._step = _weights(rhythm), 0
        # Errors say nothing of a series' noise until its shortest cycle has been seen.
        self._unscored = min(rhythm.seasons[0], rhythm.warm_up // 3) if rhythm.seasons else 2
        self._origin = np.full(count, np.nan)
        self._past = np.zeros((rhythm.memory, count))
        """The latest values less the origin, oldest first, with no outliers and no gaps."""
        self._losses = np.zeros((self._weights.shape[1], count))
        self._errors = np.zeros((count, _ERRORS), np.float32)
        self._noise, self._least = np.zeros(count), np.zeros(count)
        self.experience = np.zeros(count, int)
        """The number of errors that each series has been seen to make."""

    def predict(self) -> Floats:
        """Return the forecast of each series, or NaN if it has had no value yet."""
        known = min(self._step, len(self._past))
        self._each = self._weights[known, :, :known] @ self._past[len(self._past) - known :]
        ratios = (self._losses.min(axis=0) + 1e-300) / (self._losses + 1e-300)
        trust = ratios ** (_LIKELIHOOD_POWER * np.minimum(self.experience, _ERRORS))
        self._forecast = (trust * self._each).sum(axis=0) / trust.sum(axis=0)
        return np.asarray(self._origin + self._forecast)

    def spread(self, noise: Floats) -> Floats:
        """Return the usual size of each forecast's error, given the period's sampling error."""
        count = np.minimum(self.experience, _ERRORS)
        ordered = np.sort(self._errors[:, : max(self._step, 1)], axis=1)
        cap = ordered[np.arange(len(count)), -1 - (count + _PULLED_IN // 2) // _PULLED_IN]
        np.minimum(ordered, cap[:, None], out=ordered)
        squares = _UNCAPPED * np.einsum("ij,ij->i", ordered, ordered)
        usual = np.where(self.experience > 0, self._noise, noise)
        spread = np.sqrt((squares + _PRIOR_ERRORS * usual**2) / (count + _PRIOR_ERRORS))
        least = self._least * (1 - self.experience / _ERRORS).clip(0)
        self.usual_spread = np.maximum(spread, np.maximum(_LEAST_SPREAD * usual, least))
        # A period with fewer rows than usual has more sampling error.
        self._spread = np.sqrt(self.usual_spread**2 + np.maximum(noise**2 - usual**2, 0))
        return np.asarray(self._spread)

    def learn(self, values: Floats, noise: Floats, typical: Floats) -> None:
        """Take in a period. The forecast stands in for values that are NaN.

        `typical` is what the period shows of each series' usual sampling error.
        """
        errors = values - self._origin - self._forecast
        scored, errors = ~np.isnan(errors), np.nan_to_num(errors)
        self._origin = np.where(np.isnan(self._origin), values, self._origin)
        # A value with more sampling error than usual counts for less, as in a Kalman filter.
        trust = np.where(self.experience > 0, self.usual_spread / self._spread, 1)
        limit = np.where(self.experience >= 5, _OUTLIER * self.usual_spread, np.inf)
        cleaned = self._forecast + (trust * errors).clip(-limit, limit)
        if self._step >= self._unscored:
            misses = np.abs(cleaned - self._each) + 1e-3 * noise
            self._losses += scored * (misses - self._losses / _ERRORS)
            places, sizes = (
                np.flatnonzero(scored),
                np.abs(errors * self.usual_spread / self._spread),
            )
            self._errors[places, self.experience[places] % _ERRORS] = sizes[places]
            self.experience += scored
            self._noise += scored * (typical - self._noise) / self.experience.clip(1, _ERRORS // 3)
        self._past[:-1], self._past[-1] = self._past[1:], cleaned
        self._step += 1

    def move(self, by: Floats) -> None:
        """Shift each series' whole past, as if it had always been at its new level."""
        self._origin += by

    def forget_errors(self, which: Bools, least: Floats) -> None:
        """Learn some spreads anew. For a while, each is no less than it was, or than `least`."""
        self._least = np.where(which, np.maximum(self.usual_spread, least), self._least)
        self.experience[which], self._errors[which], self._losses[:, which] = 0, 0, 0
