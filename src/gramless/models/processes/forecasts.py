"""What a process predicts of some rows, in the target's own units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from gramless._types import Floats
from gramless.models.processes.varying_noise import VaryingNoise
from gramless.models.processes.warping import Warp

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

    def unwarped(self, warped: Floats) -> Floats:
        targets = self.warp.inverse(warped) if self.warp else warped
        return targets if self.floor is None else np.maximum(targets, self.floor)


@dataclass(frozen=True, eq=False)
class Forecasts:
    """The law of each row's target, given the mean and the spread of its warped value."""

    centres: Floats
    spreads: Floats
    departures: Departures

    @cached_property
    def mean(self) -> Floats:
        if self.departures.warp is None:
            return self.departures.unwarped(self.centres)
        return np.asarray(sum(w * self._at(s) for s, w in zip(_SCORES, _WEIGHTS, strict=True)))

    @property
    def std(self) -> Floats:
        if self.departures.warp is None:
            return self.spreads
        pairs = zip(_SCORES, _WEIGHTS, strict=True)
        return np.asarray(np.sqrt(sum(w * (self._at(s) - self.mean) ** 2 for s, w in pairs)))

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """Return bounds that leave out equal shares below and above."""
        score = float(special.ndtri((1 + level) / 2))
        return self._at(-score), self._at(score)

    def _at(self, score: float) -> Floats:
        noise = self.departures.noise
        steps = noise.quantile(np.array(score)) if noise else score
        return self.departures.unwarped(self.centres + steps * self.spreads)
