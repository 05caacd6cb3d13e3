"""Kernel mean matching (Huang and others, 2007), in the form of entropy balancing."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from gramless.columns.base import Encoded
from gramless.common.types import Floats, Ints
from gramless.explain.impact import regression
from gramless.linalg.linear_model import LinearModel

_MOST_ROWS = 2**15
"""The rows of each table that are matched. So many settle a mean to 0.6% of its column's spread."""
_STRENGTH, _ROWS_FOR_FULL_STRENGTH = 50, 1000
"""A gap in the mean of a feature with variance 1 shrinks by about this factor. More would give a
few rows huge weights where a gap can't be closed. Fewer rows get less, as their gaps are noisy."""


def matched(
    columns: Sequence[Encoded], start: Floats, new: Ints, rng: np.random.Generator
) -> Floats:
    """Adjust the weights `start` of the first rows, so that their mean embedding is that of `new`.

    The weights w minimise KL(w ‖ start) + strength × MMD² / 2, for a kernel with features φ. They
    are start × exp(θ·φ), where θ minimises the dual of that, which is smooth and convex. The
    result has a mean of 1.
    """
    old = np.arange(len(start))
    some, wanted = (rng.permutation(side)[:_MOST_ROWS] for side in (old, new))
    both = np.concatenate([some, wanted])
    basis = regression.kernel_basis(columns, both, (both >= len(old)).astype(float))
    gaps = basis.features(some) - basis.features(wanted).mean(axis=0, dtype=float)
    strength = _STRENGTH * min(len(some) / _ROWS_FOR_FULL_STRENGTH, 1)
    logs = np.log(start)

    def dual(theta: Floats) -> tuple[float, Floats]:
        tilted = logs[some] + gaps @ theta
        value = logsumexp(tilted) + theta @ theta / (2 * strength)
        return value, softmax(tilted) @ gaps + theta / strength

    theta = minimize(dual, np.zeros(basis.width), jac=True, method="L-BFGS-B", tol=1e-7).x
    tilt = regression.predict(basis, [LinearModel(theta, 0.0, logistic=False)], old)[:, 0]
    return np.asarray(len(old) * softmax(logs + tilt))
