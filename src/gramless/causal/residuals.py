"""Noise models of an effect given its cause, and how much their noise still depends on it.

In the true direction, y = f(x) + noise leaves noise that is independent of x, and the other way
round it usually doesn't (Hoyer et al., 2009). The location-scale form, y = f(x) + g(x) noise, lets
the noise's size vary (Immer et al., 2023).
"""

from dataclasses import dataclass

import numpy as np

from gramless.causal.variable import WAVES, CausalVariable
from gramless.common.types import Floats

_KNOTS = np.linspace(0, 1, 20)
"""The centres of the regression's bumps. Their number is a round figure that trades detail for
speed."""
_PENALTIES = np.logspace(-6, 1, 15)
"""The grid for cross-validation: two penalties a decade, over a range chosen by judgement."""
_WEIGHTS = 1 / np.arange(1, WAVES + 1) ** 2
"""The eigenvalues of the distance kernel on ranks, whose eigenfunctions are the `waves`."""


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """A fit of effect = mean + spread × noise, where mean and spread depend on the cause."""

    mean: Floats
    spread: Floats
    """The mean and the spread have a value for each row, in the effect's standardised units."""
    noise: CausalVariable
    dependence: Floats
    """The covariances of the cause's waves with the noise's."""

    @property
    def hsic(self) -> float:
        """n × HSIC, in units of its mean under independence."""
        weights = np.outer(_WEIGHTS, _WEIGHTS)
        return float(len(self.mean) * (weights * self.dependence**2).sum() / weights.sum())

    @property
    def entropy(self) -> float:
        """The entropy of the effect given the cause."""
        return self.noise.entropy + float(np.log(abs(self.noise.unit) * self.spread).mean())


def fits(cause: CausalVariable, effect: CausalVariable) -> tuple[NoiseModel, NoiseModel]:
    """Return the fit with additive noise, and the fit in the location-scale form."""
    basis, y, ones = _basis(cause), effect.values, np.ones(len(cause.values))
    mean, spread = _smoothed(basis, y, ones), ones
    additive = _fit(cause, y, mean, ones)
    for _ in range(2):
        sizes = np.abs(y - mean) + 1e-6
        # A step of the log-linear model of the sizes, by iteratively reweighted least squares.
        usual = np.mean(sizes / spread)
        working = np.log(spread * usual) + sizes / spread / usual
        spread = np.exp(_smoothed(basis, working.clip(max=working.mean() + 6), ones))
        spread = np.maximum(spread * np.mean(sizes / spread), sizes.mean() / 20)
        mean = _smoothed(basis, y, spread**-2)
    return additive, _fit(cause, y, mean, spread)


def _fit(cause: CausalVariable, y: Floats, mean: Floats, spread: Floats) -> NoiseModel:
    # Rounding must not break the ties of rows that are equal, or put in order those fitted exactly.
    noise = CausalVariable.of(((y - mean) / spread).round(6))
    return NoiseModel(mean, spread, noise, cause.waves.T @ noise.waves / len(y))


def _basis(cause: CausalVariable) -> Floats:
    """A line, and Gaussian bumps of two widths that lie closer where the rows do."""
    places = (cause.ranks + (cause.values - cause.values.min()) / (np.ptp(cause.values) or 1)) / 2
    gaps = (places[:, None] - _KNOTS) ** 2
    wide, narrow = np.exp(-gaps[:, ::3] / 0.08), np.exp(-gaps / 0.005)
    return np.column_stack([10 * cause.values, wide, narrow / 10])


def _smoothed(basis: Floats, y: Floats, weights: Floats) -> Floats:
    """Ridge regression, with the penalty of least generalised cross-validation error."""
    shares = weights / weights.sum()
    basis, centre = basis - shares @ basis, shares @ y
    weighted = basis * shares[:, None]
    values, vectors = np.linalg.eigh(weighted.T @ basis)
    moments, inverse = (y - centre) @ weighted @ vectors, 1 / (values + _PENALTIES[:, None] / 100)
    errors = shares @ (y - centre) ** 2 - (inverse * (2 - values * inverse)) @ moments**2
    freedom = 1 + 1.4 * inverse @ values  # Kim and Gu's (2004) factor, against overfitting.
    best = np.argmin(errors / np.maximum(1 - freedom / len(y), 1e-3) ** 2)
    return np.asarray(centre + basis @ (vectors @ (inverse[best] * moments)))
