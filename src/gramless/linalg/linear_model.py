"""Linear and logistic regression, with a learnt Gaussian prior for each group of features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from gramless.common.types import Floats
from gramless.linalg.ridge import RidgePosterior, learn_prior

_PRIOR_STEPS, _NEWTON_STEPS = 8, 12
"""The most steps of each iteration. Both are round figures, by which the fits have settled."""


@dataclass(frozen=True, eq=False)
class LinearModel:
    coefficients: Floats
    intercept: float
    logistic: bool

    def linear(self, features: Floats) -> Floats:
        """Return the prediction, or for a logistic model its log odds."""
        return np.asarray(features @ self.coefficients + self.intercept)

    def __call__(self, features: Floats) -> Floats:
        return expit(self.linear(features)) if self.logistic else self.linear(features)


@dataclass(frozen=True, eq=False)
class LinearPrior:
    """The prior variance of each coefficient. For a linear model it is relative to the noise."""

    variances: Floats
    logistic: bool

    @classmethod
    def learnt(
        cls, features: Floats, groups: Floats, target: Floats, logistic: bool
    ) -> LinearPrior:
        """Maximise the evidence of a linear fit. The `groups` are those of `learn_prior`."""
        centred, spread = features - features.mean(axis=0, dtype=float), target.std() or 1.0
        gram = centred.T @ centred  # In single precision, it might not be positive definite.
        moments = centred.T @ ((target - target.mean()) / spread)[:, None]
        start = np.full(len(groups), 1 / len(groups))
        _, variances = learn_prior(gram, moments, len(target), groups, start, _PRIOR_STEPS)
        if logistic:  # Fisher's discriminant gives the scale of log odds from that of a linear fit.
            explained = np.sum(moments * RidgePosterior.of(gram, variances).coefficients(moments))
            variances = variances / max(1 - explained / len(target), 0.02) / spread**2
        return cls(variances, logistic)

    def fit(self, features: Floats, target: Floats) -> LinearModel:
        """Return the posterior mode, by iteratively reweighted least squares."""
        used = np.flatnonzero(self.variances * features.var(axis=0) * len(target) > 1e-3)
        features, variances = features[:, used], self.variances[used]
        share = (target.sum() + 0.5) / (len(target) + 1)
        intercept = np.log(share / (1 - share)) if self.logistic else target.mean()
        slopes: Floats = np.zeros(len(used))
        weights, response = np.ones(len(target)), target
        for _ in range((_NEWTON_STEPS if self.logistic else 1) * bool(len(used))):
            earlier = features @ slopes + intercept
            if self.logistic:
                chances = expit(earlier)
                weights = np.maximum(chances * (1 - chances), 1e-3)
                response = earlier + (target - chances) / weights
            centre, level = (weights @ own / weights.sum() for own in (features, response))
            scaled = (features - centre) * np.sqrt(weights)[:, None]
            moments = scaled.T @ (np.sqrt(weights) * (response - level))
            slopes = RidgePosterior.of(scaled.T @ scaled, variances).coefficients(moments)
            intercept = level - centre @ slopes
            if np.average((features @ slopes + intercept - earlier) ** 2, weights=weights) < 1e-4:
                break
        coefficients = np.zeros(len(self.variances))
        coefficients[used] = slopes
        return LinearModel(coefficients, float(intercept), self.logistic)
