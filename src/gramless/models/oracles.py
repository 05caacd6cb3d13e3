"""Expectation propagation's outgoing messages from any factor, by numerical integration."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from gramless import _checks
from gramless._errors import InputError
from gramless._types import Floats, Seed
from gramless.kernels._rows import as_rows

_MOST_POINTS = 2**22


class Messages(NamedTuple):
    """Gaussians exp(shift z − precision z² / 2), each (messages, variables).

    An observed variable gets the flat message, 0 and 0.
    """

    precision: Floats
    shift: Floats

    @classmethod
    def of(cls, means: Floats, variances: Floats, slopes: Floats, bends: Floats) -> Messages:
        """From ∂ log Z and −∂² log Z in each incoming mean, where Z is the factor's expectation."""
        kept = 1 - variances * bends
        latent = variances > 0
        return cls(latent * bends / kept, latent * (slopes + means * bends) / kept)


class Oracle(ABC):
    def __init__(self, log_factor: Callable[..., Any]) -> None:
        if not callable(log_factor):
            raise InputError(f"log_factor must be a function, but is {log_factor!r}.")
        self.log_factor = log_factor

    def __call__(self, means: Any, variances: Any) -> Messages:
        """From incoming Gaussians, (messages, variables). An observed variable has variance 0."""
        means, variances = incoming(means, variances)
        slopes, bends = np.zeros((2, *means.shape))
        for k, (mean, variance) in enumerate(zip(means, variances, strict=True)):
            latent = variance > 0
            if latent.any():
                slopes[k, latent], bends[k, latent] = self._derivatives(mean, variance)
        return Messages.of(means, variances, slopes, bends)

    @abstractmethod
    def _points(self, dimensions: int) -> tuple[Floats, Floats | float]:
        """Points (dimensions, points) of a standard normal, and the logarithms of their weights."""

    def _derivatives(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        latent = variance > 0
        (points, log_weights), spread = self._points(int(latent.sum())), np.sqrt(variance[latent])
        values = np.repeat(mean[:, None], points.shape[1], axis=1)
        values[latent] += spread[:, None] * points
        logs = np.asarray(self.log_factor(*values), float) + log_weights
        if logs.shape == (points.shape[1],) and np.isfinite(logs.max()):
            weights = softmax(logs)
            centre = points @ weights
            if (left := (points - centre[:, None]) ** 2 @ weights).min() > 1e-9:
                return centre / spread, (1 - left) / spread**2
        raise InputError(
            f"For the means {mean} and variances {variance}, the factor is NaN, or too narrow or "
            "far off for these points. log_factor must return a number for each point."
        )


class Quadrature(Oracle):
    """The trapezoid rule, with `nodes` a variable, out to 8 standard deviations.

    `log_factor` takes an array of values for each variable, and returns the factor's logarithms.
    """

    def __init__(self, log_factor: Callable[..., Any], nodes: int = 401) -> None:
        super().__init__(log_factor)
        self._grid = np.linspace(-8, 8, _checks.whole("nodes", nodes, least=17))

    def _points(self, dimensions: int) -> tuple[Floats, Floats]:
        if (count := len(self._grid) ** dimensions) > _MOST_POINTS:
            raise InputError(
                f"Quadrature over {dimensions} variables would take {count:,} points. Use fewer "
                "nodes, or ImportanceSampling."
            )
        points = self._grid[np.indices([len(self._grid)] * dimensions).reshape(dimensions, -1)]
        return points, -0.5 * (points**2).sum(axis=0)


class ImportanceSampling(Oracle):
    """`draws` from the incoming messages, weighted by the factor, which is as in `Quadrature`."""

    def __init__(
        self, log_factor: Callable[..., Any], draws: int = 10_000, rng: Seed = None
    ) -> None:
        super().__init__(log_factor)
        self._draws = _checks.whole("draws", draws, least=100, most=_MOST_POINTS)
        self._rng = _checks.generator(rng)

    def _points(self, dimensions: int) -> tuple[Floats, float]:
        # With exactly the right mean and variance, a flat factor sends a flat message.
        half = self._rng.normal(size=(dimensions, self._draws // 2))
        half /= np.sqrt(np.mean(half**2, axis=1, keepdims=True))
        return np.hstack([half, -half]), 0.0


def incoming(means: Any, variances: Any) -> tuple[Floats, Floats]:
    centres, spreads = as_rows(means, "means").dense(), as_rows(variances, "variances").dense()
    if centres.shape != spreads.shape or spreads.min() < 0:
        raise InputError(
            f"means and variances must have one shape, and no variance may be negative. They have "
            f"{centres.shape} and {spreads.shape}, and the least variance is {spreads.min():g}."
        )
    return centres, spreads
