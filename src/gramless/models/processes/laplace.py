"""The posterior mode of a Gaussian process under a logistic likelihood (Williams and Barber, 1998).

Each step of Newton's method is a regression with a noise for each row, so any solver serves.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from gramless.common.types import Floats
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows
from gramless.linalg import dense
from gramless.models import solvers
from gramless.models.solvers import Expansion, KernelSystem

_LEAST_CURVATURE = 1e-3
"""A floor on p (1 − p), which shortens the wildest steps and leaves the mode where it is."""
_MOST_STEPS = 25
"""A round figure that bounds the time, far above the usual number of steps."""


class Mode(NamedTuple):
    function: Expansion
    """The log odds, less the `offset` that they have far from all rows."""
    left_out: Floats
    """The log odds of the last rows, each as predicted without it (Vehtari et al., 2016)."""
    converged: bool


def mode(
    kernel: Kernel,
    rows: Rows,
    inside: Floats,
    offset: float,
    start: Floats,
    solver: str,
    held_out: int,
    tolerance: float,
) -> Mode:
    """Find the mode for labels of 1 and 0, from the log odds `start`.

    It stops once a step moves the probabilities by a root mean square of `tolerance`.
    """
    odds, settled = start, False
    for _ in range(_MOST_STEPS):
        chances = expit(odds)
        noise = 1 / np.maximum(chances * (1 - chances), _LEAST_CURVATURE)
        working = (odds - offset + noise * (inside - chances))[:, None]
        solved = solvers.SOLVERS[solver](KernelSystem(kernel, rows, working, noise, held_out))
        exact = solver == "cholesky"
        fitted = working - noise[:, None] * solved.mean.weights if exact else solved.mean(rows)
        # Where Newton's method overshoots, a row that was sure would swing to and fro.
        step = offset + fitted[:, 0] - odds
        if settled := bool(np.sqrt(np.mean((expit(odds + step) - chances) ** 2)) < tolerance):
            break
        odds = odds + step.clip(-4, 4)
    errors = solved.held_out_errors
    if exact and solved.lower is not None:
        errors = dense.left_out(solved.lower, dense.forward(solved.lower, working))
    left_out = offset + (working[len(rows) - len(errors) :] - errors)[:, 0]
    return Mode(solved.mean, left_out, settled and solved.converged)
