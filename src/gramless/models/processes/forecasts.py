"""What a process predicts of some rows, in the target's own units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from gramless.common.types import Floats
from gramless.models.processes.heaps import LEAST_SHARE, Heap
from gramless.models.processes.varying_noise import VaryingNoise
from gramless.models.processes.warping import Warp, spreads_of
from gramless.models.series.backtests import Widening

_SCORES = np.linspace(-3.5, 3.5, 29)
"""The normal scores at which a warped law is summed. They leave out 0.03% of it."""
_WEIGHTS = special.softmax(-(_SCORES**2) / 2)


@dataclass(frozen=True, eq=False)
class Departures:
    """The ways in which a model departs from the textbook Gaussian process."""

    warp: Warp | None = None
    noise: VaryingNoise | None = None
    floor: float | None = None
    """No prediction or bound is below this."""
    log_slope: float = 0.0
    """The logarithm of the warp's Jacobian at the fitted targets."""
    ends: Sequence[float] = (-1e300, 1e300)
    """The least and the greatest of the fitted targets."""
    ceiling: float | None = None
    """No prediction or bound is above this, for shares and percentages that are often full."""
    whole: bool = False
    """Whether the targets are whole numbers, and so the bounds are too."""
    heap: Heap | None = None
    widening: Widening | None = None
    structure: str | None = None
    """The trend and the cycles that were found along a time, in words."""
    usual: Sequence[float] | None = None
    """The mean and the standard deviation of the fitted targets under the warp."""

    def spanning(self, targets: Floats) -> Self:
        """Note the ends of the targets, and which values they seem unable to have."""
        low, high = float(targets.min()), float(targets.max())
        repeat = len(np.unique(targets)) <= len(targets) / 2
        whole = repeat and low < high and bool((targets == targets.round()).all())
        floor = None if low < 0 else min(low, 1.0) if whole else low / 100
        is_full = low >= 0 and high in (1, 100) and np.mean(targets == high) >= LEAST_SHARE
        ceiling = high if is_full and repeat else None
        warped = self.warped(targets).ravel()
        usual = [float(warped.mean()), float(spreads_of(warped))] if self.warp else None
        ends = [low, high]
        return replace(self, floor=floor, ceiling=ceiling, whole=whole, ends=ends, usual=usual)

    def warped(self, targets: Floats) -> Floats:
        return self.warp(targets) if self.warp else targets

    def unwarped(self, warped: Floats) -> Floats:
        targets = self.warp.inverse(warped) if self.warp else warped
        return targets if self.floor is None else targets.clip(self.floor, self.ceiling)


@dataclass(frozen=True, eq=False)
class Forecasts:
    """The law of each row's target, given the mean and the spread of its warped value."""

    centres: Floats
    spreads: Floats
    departures: Departures
    doubts: Floats | float = 0.0
    """The part of each spread that is the function's, and not noise."""

    @cached_property
    def mean(self) -> Floats:
        if self.departures.warp is None:
            return self.departures.unwarped(self.centres)
        return np.asarray(sum(weight * value for weight, value in self._tempered()._law()))

    @property
    def std(self) -> Floats:
        if self.departures.warp is None:
            return self.spreads
        unit = self.departures.warp.scale  # Squares of tiny or huge targets would be lost.
        squares = (weight * ((value - self.mean) / unit) ** 2 for weight, value in self._law())
        return np.asarray(unit * np.sqrt(sum(squares)))

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """Return bounds that leave out equal shares below and above."""
        score = float(special.ndtri((1 + level) / 2))
        lower, upper = self._at(-score), self._at(score)
        if heap := self.departures.heap:
            lower, upper = heap.widened(lower, upper, self.centres, (1 - level) / 2)
        if self.departures.whole:
            lower = np.minimum(lower.round(), np.floor(self.mean))
            upper = np.maximum(upper.round(), np.ceil(self.mean))
        return lower, upper

    def _tempered(self) -> Self:
        """Draw a row towards the usual targets, as far as it is in more doubt than those vary.

        Such a row is unlike all fitted ones, as when an input has a slipped decimal point. The
        inverse of a logarithm would blow its doubt up into a mean of many times the largest target.
        """
        if self.departures.usual is None:
            return self
        centre, spread = self.departures.usual
        excess = np.maximum(self.doubts / spread, 1)
        centres = centre + (self.centres - centre) / excess**2
        # The mean has to stay well inside the row's own interval.
        centres = centres.clip(self.centres - self.spreads, self.centres + self.spreads)
        return replace(self, centres=centres, spreads=self.spreads / excess)

    def _law(self) -> Iterator[tuple[float, Floats]]:
        """Yield weights and values. A far tail is cut off, as a logarithm's would rule the mean.

        The cut lies the targets' range beyond their ends, or beyond the median if that is farther.
        """
        (low, high), median = self.departures.ends, self._at(0.0)
        least = np.minimum(median, low) - (high - low)
        most = np.maximum(median, high) + (high - low)
        for score, weight in zip(_SCORES.tolist(), _WEIGHTS.tolist(), strict=True):
            yield weight, self._at(score).clip(least, most)

    def _at(self, score: float) -> Floats:
        noise = self.departures.noise
        steps = noise.quantile(np.array(score)) if noise else score
        return self.departures.unwarped(self.centres + steps * self.spreads)
