"""Leading eigenvectors of a symmetric operator that costs a pass over all pairs to apply."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import linalg

from gramless.common.errors import ConvergenceWarning
from gramless.common.types import Floats
from gramless.linalg.conjugate import Operator

TOLERANCE = 1e-3
"""The relative residual at which to stop: a round figure that gives eigenvalues about six digits.
"""
MOST_PASSES = 40
"""A round figure that bounds the time spent on eigenvalues too close to separate."""
_MOST_BLOCKS = 4
"""The basis restarts at this many blocks: a round figure that trades memory against passes."""


class Eigenpairs(NamedTuple):
    values: Floats
    """The eigenvalues, largest first."""
    vectors: Floats
    images: Floats
    """The operator applied to the vectors."""


def leading(operator: Operator, start: Floats, count: int, rounding: float) -> Eigenpairs:
    """Return the `count` leading eigenpairs, by block Lanczos with restarts.

    `start` is a guess, with some more columns than `count`. It stops when each ‖Av − λv‖ is below
    `TOLERANCE` × λ + `rounding`. The relative error of λ is then about the tolerance squared.
    """
    width = start.shape[1]
    basis = _orthonormal(start)
    images = operator(basis)
    for _ in range(MOST_PASSES):
        values, mix = linalg.eigh(basis.T @ images)
        values, mix = values[::-1][:width], mix[:, ::-1][:, :width]
        vectors, applied = basis @ mix, images @ mix
        residuals = applied - vectors * values
        errors = np.linalg.norm(residuals[:, :count], axis=0)
        if (errors <= TOLERANCE * np.abs(values[:count]) + rounding).all():
            break
        if basis.shape[1] >= _MOST_BLOCKS * width:
            basis, images = vectors, applied
        for _ in range(2):  # Twice is enough (Kahan).
            residuals = _orthonormal(residuals - basis @ (basis.T @ residuals))
        basis, images = np.hstack([basis, residuals]), np.hstack([images, operator(residuals)])
    else:
        warnings.warn(
            f"The eigenvectors did not converge in {MOST_PASSES} passes, as their eigenvalues are "
            "too much alike. Use a wider kernel.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return Eigenpairs(values[:count], vectors[:, :count], applied[:, :count])


def _orthonormal(vectors: Floats) -> Floats:
    return np.ascontiguousarray(linalg.qr(vectors, mode="economic", check_finite=False)[0])
