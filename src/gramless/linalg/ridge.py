"""Ridge regression that learns a penalty for each group of features."""

import numpy as np
from scipy.linalg import lapack

from gramless._types import Floats

_STEPS = 10
_LEAST_NOISE = 1e-9


def prior_variances(gram: Floats, moments: Floats, rows: int, groups: Floats) -> Floats:
    """Each feature's prior variance, over that of the noise, by maximum marginal likelihood.

    `gram` is XᵀX and `moments` is XᵀY, for centred targets of variance 1 that share the prior. The
    variances are a sum of the rows of `groups`, with weights from MacKay's (1992) fixed point.
    """
    targets, sizes = moments.shape[1], groups @ gram.diagonal() / rows
    groups = groups[sizes > 0] / sizes[sizes > 0, None]
    weights = np.full(len(groups), 1 / max(len(groups), 1))
    for _ in range(_STEPS):
        variances = weights @ groups + 1e-12
        posterior = covariance(gram, variances)
        means = posterior @ moments
        noise = np.maximum(1 - (means * moments).sum(axis=0) / rows, _LEAST_NOISE)
        signal = (means**2 / noise).sum(axis=1) / variances**2
        expected = targets * (1 - posterior.diagonal() / variances) / variances
        weights *= np.clip((groups @ signal) / np.maximum(groups @ expected, 1e-300), 0.03, 30)
        weights = weights.clip(1e-7, 1 / _LEAST_NOISE)
    return np.asarray(weights @ groups + 1e-12)


def covariance(gram: Floats, variances: Floats) -> Floats:
    """(XᵀX + diag(1 / variances))⁻¹, which takes XᵀY to the coefficients."""
    system = gram + np.diag(1 / variances + 1e-11 * gram.diagonal())
    lower = lapack.dpotri(np.linalg.cholesky(system), lower=True)[0]
    return np.asarray(lower + np.tril(lower, -1).T)
