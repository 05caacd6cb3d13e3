"""The sum of kernels that gives the linear test most power (Gretton et al., NIPS 2012)."""

import numpy as np
from scipy import linalg, optimize

from gramless.common.types import Floats

_RIDGE = 0.1
"""The factor on rows^(−1/3) in λ, a round figure that trades the weights' noise against bias."""


def optimal_weights(eta: Floats, q: Floats, rows: int, rng: np.random.Generator) -> Floats:
    """Return the β ≥ 0 that minimises βᵀ(Q + λI)β subject to βᵀη = 1, scaled to sum to 1.

    η and Q are the mean and covariance of each kernel's h, from `rows` rows a side. λ falls as
    rows^(−1/3), and is in units of Q's mean variance, so scaling all kernels changes nothing.
    If no η is positive, one kernel is taken at random.
    """
    if not (eta > 0).any():
        return np.asarray(np.eye(len(eta))[rng.integers(len(eta))])
    unit = np.trace(q) / len(q) + 1e-9 * eta @ eta
    lower = linalg.cholesky(q / unit + _RIDGE * rows ** (-1 / 3) * np.eye(len(q)), lower=True)
    # Up to scale, that β also minimises βᵀLLᵀβ − 2βᵀη, which is ‖Lᵀβ − L⁻¹η‖² and a constant.
    target = linalg.solve_triangular(lower, eta / np.abs(eta).max(), lower=True)
    weights = optimize.nnls(lower.T, target, maxiter=100 * len(q))[0]
    return np.asarray(weights / weights.sum() if weights.any() else np.eye(len(eta))[eta.argmax()])
