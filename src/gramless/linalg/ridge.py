"""Ridge regression that learns a penalty for each group of features."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from gramless.common.types import Floats, Ints

_LEAST_NOISE = 1e-9
"""The least share of a target's variance that is noise: a round figure that keeps ratios finite."""
_LEAST_FREEDOM = 0.02
"""A feature that could take up less of a degree of freedom than this is left out. It is a round
figure that trades a slight bias against a smaller system."""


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
