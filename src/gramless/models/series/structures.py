"""The kernels that are tried for a series, and the choice among them by how they forecast.

Each is a sum of parts that a reader can name, as in Duvenaud and others (2013). A short series says
little about the size of each part, so those sizes have priors (Corani, Benavoli and Zaffalon,
2021). Here they are centred on shares of how much the series changes from one cycle to the next.
The shares were chosen on 101 stretches of series of employment, travel and births, none of which is
in the benchmark. Tripling the share of the level, the slope or a cycle's drift moved the error
there by about 1%.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from gramless.common.types import Floats, Ints
from gramless.kernels import Gaussian, Kernel, Linear, Matern, Periodic, _tree
from gramless.kernels._base import Sum
from gramless.kernels._rows import Rows
from gramless.models import blocks
from gramless.models.observations import Observations
from gramless.models.processes import terms
from gramless.models.processes.likelihood import (
    Hyperprior,
    LikelihoodBlock,
    NegativeLogLikelihood,
    SearchPoint,
    maximise_likelihood,
)
from gramless.models.processes.warping import Warp
from gramless.models.scaling import Scaling, default_kernel
from gramless.models.series import cycles
from gramless.models.series.backtests import Backtest, Widening
from gramless.models.series.time_axis import TimeAxis
from gramless.models.solvers import MOST_DENSE_ROWS

_LEVEL, _SLOPE, _SWINGS, _DRIFT, _NOISE = 0.2, 0.2, 0.1, 0.03, 0.1
"""The shares of a level that wanders, a slope that does, short swings, a change in a cycle's shape,
and noise."""
_SLOPE_CYCLES = 3
"""A slope of the damped structure fades over this many cycles."""
_LINE, _CYCLE, _OTHERS = 0.05, 0.2, 0.3
"""The first weights of a straight line, of a cycle and of the other inputs, as shares of the
target's variance."""
_WAVE_BANDWIDTH = 0.7
"""A cycle starts with about three harmonics."""
_FIRM, _WEAK = 2.0, 1 / 9
"""Precisions of priors on logarithms: a factor of 2 either way, and one of 20."""
_LOGARITHM, _BENDING, _FREE = 0.95, 0.9, 0.6
"""A logarithm, and those two structures, must cut the error of forecasts to these shares. Backtests
favour a freer model, as its hyperparameters have seen their future."""
_TIME, _TIME_IF_ITERATIVE = 0.95, 0.85
"""Beside other inputs, all the parts of a long series must cut that error to these shares. They
make an iterative solver over ten times slower, and on flights they gained up to 10% by chance."""
_DECISIVE = 30.0
"""The free structure also wins by so much log likelihood, as the firm priors then plainly misfit.
"""
_ROWS = 768
"""Structures are compared on this many rows: a round figure that trades noise against time."""
_STRETCHES = 4
"""A longer series is then tuned on this many stretches of it, beside a random sample."""


class Trend(Enum):
    """The structures, which differ in how they carry a trend forward."""

    DAMPED = auto()
    """The latest slope fades into that of the whole series."""
    BENDING = auto()
    """The slope keeps changing as it has over the whole series."""
    FREE = auto()
    """A smooth curve of any length, with weak priors."""


class SeriesFit(NamedTuple):
    warp: Warp | None
    kernel: Kernel | None
    """None if the other inputs forecast as well without the parts of a series."""
    noise: float
    widening: Widening
    structure: str


class _Trial(NamedTuple):
    warp: Warp | None
    fit: NegativeLogLikelihood
    backtest: Backtest
    error: float
    """The root mean square of the backtest's errors, in the target's own units."""


@dataclass(frozen=True, eq=False)
class SeriesSearch:
    """A search for the structure of a series, whose rows `seen` are in random order."""

    axis: TimeAxis
    seen: Observations

    def run(self, warps: Sequence[Warp | None]) -> SeriesFit:
        """Choose among these warps, and then among the structures."""
        trials = [self._trial(warp, Trend.DAMPED) for warp in warps]
        best = min(
            trials, key=lambda t: t.error / (_LOGARITHM if t.warp and not t.warp.power else 1)
        )
        # The term for other inputs reads the time too, and already lets the trend take any shape.
        best = best if self.axis.others else self._best_structure(best)
        point, backtest = best.fit.point, best.backtest
        if len(self.seen) > _ROWS:
            data = self._data(best.warp)
            if self.axis.others and (plain := self._without_time(best, data)):
                return SeriesFit(
                    best.warp, None, 0.0, self._widening(plain), self.axis.in_words([])
                )
            point = maximise_likelihood(point, list(map(data.take, self._stretches()))).point
            backtest = self._backtest(point.kernel, point.noise, data)
        kernel, widening = _tree.unlimited(point.kernel), self._widening(backtest)
        return SeriesFit(best.warp, kernel, point.noise, widening, self._in_words(point))

    def _without_time(self, trial: _Trial, data: LikelihoodBlock) -> Backtest | None:
        """Return the backtest of the other inputs' term alone, if that is about as good.

        Trends and cycles make a large table several times slower to fit, so they have to earn that.
        """
        others = trial.fit.point.kernel
        while isinstance(others, Sum):  # Their term comes last.
            others = others.right
        noise, prior = trial.fit.point.noise, Hyperprior(1 / 4, _WEAK)
        start = SearchPoint.at(others, self.seen.rows, noise, True, prior)
        alone = maximise_likelihood(start, self._trial_blocks(data)).point
        backtest = self._backtest(alone.kernel, alone.noise, data)
        without, whole = (np.abs(one.errors).mean() for one in (backtest, trial.backtest))
        share = _TIME if len(self.seen) <= MOST_DENSE_ROWS else _TIME_IF_ITERATIVE
        return backtest if whole > share * without else None

    def _widening(self, backtest: Backtest) -> Widening:
        return Widening.fit(backtest, self.axis.place, self.axis.copies, self._times)

    def _best_structure(self, damped: _Trial) -> _Trial:
        free = self._trial(damped.warp, Trend.FREE)
        if not self.axis.is_certain:  # Mere sorted numbers may well be meant for interpolation.
            return min(damped, free, key=lambda one: one.fit.loss)
        if free.error < _FREE * damped.error or free.fit.loss < damped.fit.loss - _DECISIVE:
            return free
        bending = self._trial(damped.warp, Trend.BENDING)
        return bending if bending.error < _BENDING * damped.error else damped

    @cached_property
    def _times(self) -> Floats:
        return self.axis.times(self.seen)

    @cached_property
    def _cycle(self) -> float:
        """The longest period or, without one, a tenth of the series."""
        periods = [one.period for one in self.axis.cycles]
        return max(periods, default=float(np.ptp(self._times)) / 10)

    @cached_property
    def _sample(self) -> Ints:
        """Up to `_ROWS` rows at random, in the order of time."""
        return self._times[:_ROWS].argsort(kind="stable")

    def _in_words(self, point: SearchPoint) -> str:
        """Name the trend, and those cycles that kept a twentieth of the noise's variance."""
        settings = list(_tree.settings(point.kernel, self.seen.rows.take(slice(2))))
        triples = zip(settings, settings[1:], settings[2:], strict=False)
        fitted = [(w.value, p.value, b.value) for w, p, b in triples if p.field == "period"]
        # The mean of the periodic kernel over a cycle is the part that doesn't go round.
        periods = [p for w, p, b in fitted if w * (1 - special.i0e(b**-2)) > point.noise / 20]
        return self.axis.in_words(periods)

    def _data(self, warp: Warp | None) -> LikelihoodBlock:
        values = warp(self.seen.columns) if warp else self.seen.columns
        centre, scale = self.seen.standardisation(values)
        return LikelihoodBlock(self.seen.rows, (values - centre) / scale, self.seen.noise_factors)

    def _trial(self, warp: Warp | None, trend: Trend) -> _Trial:
        data = self._data(warp)
        parts = self._trial_blocks(data)
        fit = maximise_likelihood(self._start(data, parts, trend), parts, 0.1 * len(parts) ** 3)
        backtest = self._backtest(fit.point.kernel, fit.point.noise, data)
        truths = self.seen.columns[self._sample[backtest.rows], 0]
        _, scale = self.seen.standardisation(warp(self.seen.columns) if warp else self.seen.columns)
        misses = backtest.errors * scale[0]
        misses = truths - warp.inverse(warp(truths) - misses) if warp else misses
        unit = np.abs(truths).max() or 1  # Squares of tiny or huge targets would be lost.
        return _Trial(warp, fit, backtest, float(unit * np.sqrt(np.mean((misses / unit) ** 2))))

    def _trial_blocks(self, data: LikelihoodBlock) -> list[LikelihoodBlock]:
        if len(self.seen) <= _ROWS:
            return [data.take(self._sample)]
        # The latest rows show the detail, and random ones the trend.
        latest = self._times.argsort(kind="stable")[-_ROWS // 2 :]
        return [data.take(latest), data.take(np.setdiff1d(np.arange(_ROWS), latest)[: _ROWS // 2])]

    def _backtest(self, kernel: Kernel, noise: float, data: LikelihoodBlock) -> Backtest:
        """Forecast up to two cycles ahead, or a fifth of the series, as `gramless fit` does."""
        farthest = max(2 * self._cycle, float(np.ptp(self._times)) / 5)
        some, times = data.take(self._sample), self._times[self._sample]
        return Backtest.of(kernel, noise, some, times, farthest)

    def _stretches(self) -> list[Ints]:
        """Return a random sample, and runs of the other rows that end with the latest."""
        if len(self.seen) <= 2 * _ROWS:
            return [np.arange(len(self.seen))]
        rest = _ROWS + self._times[_ROWS:].argsort(kind="stable")
        parts = np.array_split(rest, min(_STRETCHES, len(rest) // blocks.SIZE))
        return [np.arange(_ROWS), *(part[-blocks.SIZE :] for part in parts)]

    def _start(
        self, data: LikelihoodBlock, parts: Sequence[LikelihoodBlock], trend: Trend
    ) -> SearchPoint:
        """Return the centre of the priors."""
        times, means = cycles.by_time(self._times, data.targets[:, 0])
        later = times >= times[0] + self._cycle
        changes = means[later] - np.interp(times[later] - self._cycle, times, means)
        change, span = max(float(changes.var()), 1e-6), float(np.ptp(times))
        common, alone = self._common_terms(change, span), not self.axis.others
        noise = _NOISE * (change if alone else 1)

        def point(weight: float, curve: Kernel) -> SearchPoint:
            kernel = weight * self._along(curve) + common
            found = SearchPoint.at(kernel, self.seen.rows, noise, True, Hyperprior(1 / 4, _WEAK))
            is_firm = alone and trend is not Trend.FREE
            return _with_priors(found, self.seen.rows, _FIRM if is_firm else _WEAK)

        if trend is Trend.DAMPED:  # The slope of Matérn 3/2 has the variance 3 / bandwidth².
            curve = Matern(_SLOPE_CYCLES * self._cycle, 1.5).fix()
            return point(_SLOPE * change * _SLOPE_CYCLES**2 / 3, curve)
        if trend is Trend.BENDING:
            return point(1.0, Gaussian(span).fix())
        ladder = (point(1.0, Gaussian(span / 4**rung)) for rung in range(3))
        return min(ladder, key=lambda one: NegativeLogLikelihood(one, parts).loss)

    def _common_terms(self, change: float, span: float) -> Kernel:
        """Return a line, a random walk, short swings, each cycle, and the other inputs."""
        rows, found = self.seen.rows, self.axis.cycles
        scaling = Scaling(rows, self.seen.weights, by_column=True)
        kernel = _LINE * scaling.standardised(self._along(Linear()), centre=True)
        # Far within its bandwidth, Matérn 1/2 is a random walk, with the variance 2 t / bandwidth.
        walk = _LEVEL * change / self._cycle
        kernel += walk * 2 * span * self._along(Matern(4 * span, 0.5).fix())
        shortest = min((one.period for one in found), default=self._cycle)
        kernel += _SWINGS * change * self._along(Matern(shortest / 2, 0.5))
        drift = self._drift(scaling, lasting=2 * _CYCLE * self._cycle / (_DRIFT * change))
        for period, slack in found:
            ends = period * (1 - slack), period * (1 + slack)
            wave = Periodic(period, _WAVE_BANDWIDTH).bound(period=ends)
            kernel += _CYCLE * (self._along(wave) * drift)
        if not self.axis.others:
            return kernel
        others = scaling.with_bandwidths(default_kernel(rows, Matern(nu=1.5)))
        return kernel + terms.weighted(others, rows.take(slice(blocks.SIZE)), _OTHERS)

    def _along(self, kernel: Kernel) -> Kernel:
        return kernel if self.seen.rows.width == 1 else kernel.on(self.axis.column)

    def _drift(self, scaling: Scaling, lasting: float) -> Kernel:
        """Return how a cycle's shape may change: slowly in time, and with the other numbers."""
        rows = self.seen.rows
        if not self.axis.others or rows.values.dtype == object:
            return self._along(Matern(lasting, 0.5))
        bandwidths = (
            scaling.spreads(rows, trimmed=True) * 4
        )  # At first, it is much the same in all.
        copies = self.axis.copies
        bandwidths[copies] = lasting * np.ptp(rows.values[:, copies], axis=0) / np.ptp(self._times)
        return Matern(tuple(bandwidths), 0.5)


def warps_for(targets: Floats) -> list[Warp | None]:
    """Return no warp, and those that even out cycles which grow with a positive series."""
    if targets.size > len(targets) or targets.min() <= 0:
        return [None]
    return [None, *(Warp(0.0, float(targets.min()) / 10, power) for power in (0.5, 0))]


def _with_priors(point: SearchPoint, rows: Rows, of_weights: float) -> SearchPoint:
    """Add a prior on each hyperparameter. The size of a cycle is plain from the data."""
    settings = list(_tree.settings(point.start, rows.take(slice(2))))
    precisions = np.zeros(len(point.moves))
    for tie, own, following in zip(point.ties, settings, [*settings[1:], None], strict=False):
        of_a_cycle = following is not None and following.field == "period"
        if own.field == "weight":
            precisions[tie] = _WEAK if of_a_cycle else of_weights
        elif own.column is None:
            precisions[tie] = min(of_weights, 1 / 2)
    return replace(point, prior=point.prior + np.diag(precisions))
