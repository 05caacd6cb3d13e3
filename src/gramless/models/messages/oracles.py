"""Expectation propagation's outgoing messages from any factor, by numerical integration."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Floats, Seed
from gramless.engine.schedule import serial_blas
from gramless.kernels._rows import as_rows

_MOST_POINTS = 2**22
"""A memory budget: this many points take 34 MB for each variable."""
_MOST_MOVES = 30
"""The points are moved towards the factor this often at most: a round figure that bounds the time.
"""


class Messages(NamedTuple):
    """Gaussians exp(shift z − precision z² / 2), each (messages, variables).

    An observed variable gets the flat message, 0 and 0.
    """

    precision: Floats
    shift: Floats

    @classmethod
    def of(cls, means: Floats, variances: Floats, slopes: Floats, curvatures: Floats) -> Messages:
        """Build messages from the `slopes` ∂ log Z and the `curvatures` −∂² log Z in each mean.

        Z is the factor's expectation under the incoming messages.
        """
        kept = 1 - variances * curvatures
        latent = variances > 0
        return cls(latent * curvatures / kept, latent * (slopes + means * curvatures) / kept)


class Oracle(ABC):
    """The base of methods that compute a factor's messages from a weighted set of points."""

    def __init__(self, log_factor: Callable[..., Any]) -> None:
        if not callable(log_factor):
            raise InputError(f"log_factor must be a function, but is {log_factor!r}.")
        self.log_factor = log_factor

    @serial_blas()
    def __call__(self, means: Any, variances: Any) -> Messages:
        """Return the outgoing messages.

        Parameters
        ----------
        means, variances : array-like of shape (messages, variables)
            The incoming Gaussians, with a row for each use of the factor. A 1-D input is one
            variable. An observed variable has variance 0.

        Returns
        -------
        precision, shift : ndarray of shape (messages, variables)
            The outgoing Gaussians exp(shift z − precision z² / 2), as a named tuple. Both are 0 for
            an observed variable.

        Raises
        ------
        InputError
            If the factor is NaN, or too narrow or too far off for the points to find.
        """
        means, variances = incoming(means, variances)
        slopes, curvatures = np.zeros((2, *means.shape))
        for k, (mean, variance) in enumerate(zip(means, variances, strict=True)):
            latent = variance > 0
            if latent.any():
                slopes[k, latent], curvatures[k, latent] = self._derivatives(mean, variance)
        return Messages.of(means, variances, slopes, curvatures)

    @abstractmethod
    def _points(self, dimensions: int) -> tuple[Floats, Floats | float, float]:
        """Return points of a standard normal, their log weights and their effective number.

        The points have shape (dimensions, points).
        """

    def _derivatives(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """Return ∂ log Z and −∂² log Z for one message.

        The points, in units of the incoming spread, move and shrink until enough of them have
        weight.
        """
        latent = variance > 0
        spread, dimensions = np.sqrt(variance[latent])[:, None], int(latent.sum())
        standard, log_weights, effective_points = self._points(dimensions)
        values = np.repeat(mean[:, None], standard.shape[1], axis=1)
        place, width, points = np.zeros_like(spread), np.ones_like(spread), standard
        correction: Floats | float = 0.0
        for _ in range(_MOST_MOVES):
            values[latent] = mean[latent, None] + spread * points
            logs = np.asarray(self.log_factor(*values), float)
            if logs.shape != (points.shape[1],) or not np.isfinite(logs.max()):
                break
            weights = softmax(logs + (log_weights + correction))
            centre = points @ weights[:, None]
            left = (points - centre) ** 2 @ weights[:, None]
            near = np.abs(centre - place) < 3 * width
            if near.all() and 1 / (weights @ weights) >= 0.2**dimensions * effective_points:
                return (centre / spread).ravel(), ((1 - left) / spread**2).ravel()
            place, width = centre, np.where(near, np.maximum(1.5 * left**0.5, width / 8), width)
            points = place + width * standard
            correction = (standard**2 - points**2).sum(axis=0) / 2
        raise InputError(
            f"For the means {mean} and variances {variance}, the factor is NaN, or too narrow or "
            "far off for these points. log_factor must return a number for each point."
        )


class Quadrature(Oracle):
    """Computes a factor's messages by the trapezoid rule, out to 8 standard deviations.

    Call it with the incoming means and variances, or give it to `MessageOperator`.

    Parameters
    ----------
    log_factor : callable
        Takes an array of values for each variable, and returns the factor's logarithm at each
        point.
    nodes : int, default 401
        The nodes for each unobserved variable, at least 17. The grid may have up to 2²² points.

    Examples
    --------
    >>> import gramless as gl
    >>> precision, shift = gl.Quadrature(lambda z: -((z - 3) ** 2))([0.0], [1.0])
    >>> print(precision.round(3), shift.round(3))
    [[2.]] [[6.]]
    """

    def __init__(self, log_factor: Callable[..., Any], nodes: int = 401) -> None:
        super().__init__(log_factor)
        self._grid = np.linspace(-8, 8, checks.whole("nodes", nodes, least=17))

    def _points(self, dimensions: int) -> tuple[Floats, Floats, float]:
        if (count := len(self._grid) ** dimensions) > _MOST_POINTS:
            raise InputError(
                f"Quadrature over {dimensions} variables would take {count:,} points. Use fewer "
                "nodes, or ImportanceSampling."
            )
        points = self._grid[np.indices([len(self._grid)] * dimensions).reshape(dimensions, -1)]
        effective_points = (2 * np.pi**0.5 / (self._grid[1] - self._grid[0])) ** dimensions
        return points, -0.5 * (points**2).sum(axis=0), effective_points


class ImportanceSampling(Oracle):
    """Computes a factor's messages from draws of the incoming ones, weighted by the factor.

    Call it with the incoming means and variances, or give it to `MessageOperator`. It suits factors
    with too many variables for `Quadrature`.

    Parameters
    ----------
    log_factor : callable
        Takes an array of values for each variable, and returns the factor's logarithm at each
        point.
    draws : int, default 10,000
        The draws for each message, from 100 to 2²².
    rng : int, Generator or None
        Seeds the draws.

    Examples
    --------
    >>> import gramless as gl
    >>> precision, shift = gl.ImportanceSampling(lambda z: -((z - 1) ** 2), rng=0)([0.0], [1.0])
    >>> print(precision.round(), shift.round())
    [[2.]] [[2.]]
    """

    def __init__(
        self, log_factor: Callable[..., Any], draws: int = 10_000, rng: Seed = None
    ) -> None:
        super().__init__(log_factor)
        self._draws = checks.whole("draws", draws, least=100, most=_MOST_POINTS)
        self._rng = checks.generator(rng)

    def _points(self, dimensions: int) -> tuple[Floats, float, float]:
        # With exactly the right mean and variance, a flat factor sends a flat message.
        half = self._rng.normal(size=(dimensions, self._draws // 2))
        half /= np.sqrt(np.mean(half**2, axis=1, keepdims=True))
        return np.hstack([half, -half]), 0.0, self._draws


def incoming(means: Any, variances: Any) -> tuple[Floats, Floats]:
    centres, spreads = as_rows(means, "means").dense(), as_rows(variances, "variances").dense()
    if centres.shape != spreads.shape or spreads.min() < 0:
        raise InputError(
            f"means and variances must have one shape, and no variance may be negative. They have "
            f"{centres.shape} and {spreads.shape}, and the least variance is {spreads.min():g}."
        )
    return centres, spreads
