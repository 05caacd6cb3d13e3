"""Linear and logistic regression, with a learnt Gaussian prior for each group of features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.special import expit

from gramless.common.types import Floats, Ints

_LEAST_NOISE = 1e-9
"""The least share of a target's variance that is noise: a round figure that keeps ratios finite."""
_LEAST_FREEDOM = 0.02
"""A feature that could take up less of a degree of freedom than this is left out. It is a round
figure that trades a slight bias against a smaller system."""

_PRIOR_STEPS, _NEWTON_STEPS = 8, 12
"""The most steps of each iteration. Both are round figures, by which the fits have settled."""


@dataclass(frozen=True, eq=False)
class RidgePosterior:
    """The posterior covariance of the coefficients, (XᵀX + diag(1 / variances))⁻¹ = rootᵀ root.

    It covers only the `active` features. The prior holds the others so near 0 that they are
    dropped.
    """

    active: Ints
    root: Floats

    @classmethod
    def of(cls, gram: Floats, variances: Floats) -> RidgePosterior:
        freedom = variances * gram.diagonal()
        active = np.flatnonzero(freedom >= min(_LEAST_FREEDOM, freedom.max()))
        system = gram[active][:, active]
        system.flat[:: len(active) + 1] += 1 / variances[active] + 1e-11 * system.diagonal()
        lower, _ = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
        return cls(active, lapack.dtrtri(lower, lower=True, overwrite_c=True)[0])

    def coefficients(self, moments: Floats) -> Floats:
        """Return the posterior mean of the coefficients, given `moments` = XᵀY."""
        found = np.zeros_like(moments)
        found[self.active] = self.root.T @ (self.root @ moments[self.active])
        return found


def learn_prior(
    gram: Floats, moments: Floats, rows: int, groups: Floats, start: Floats, steps: int
) -> tuple[Floats, Floats]:
    """Each group's share of the signal, and each feature's prior variance, over that of the noise.

    `gram` is XᵀX and `moments` is XᵀY, for centred targets of variance 1 that share the prior. The
    variances are a sum of the rows of `groups`. From `start`, the shares take some steps of
    MacKay's (1992) fixed point towards the maximum of the marginal likelihood.
    """
    sizes = groups @ gram.diagonal() / rows
    groups, shares = groups / np.where(sizes > 1e-12, sizes, np.inf)[:, None], start
    for _ in range(steps):
        variances = shares @ groups + 1e-12
        posterior = RidgePosterior.of(gram, variances)
        means, active = posterior.coefficients(moments), posterior.active
        noise = np.maximum(1 - (means * moments).sum(axis=0) / rows, _LEAST_NOISE)
        spreads = np.einsum("ij,ij->j", posterior.root, posterior.root) / variances[active]
        signal = (means[active] ** 2 / noise).mean(axis=1) / variances[active] ** 2
        expected = groups[:, active] @ ((1 - spreads) / variances[active])
        ratios = groups[:, active] @ signal / np.maximum(expected, 1e-300)
        shares = np.clip(shares * ratios.clip(0.03, 30), 1e-7, 1 / _LEAST_NOISE)
    return shares, shares @ groups + 1e-12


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
