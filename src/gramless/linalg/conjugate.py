"""Preconditioned conjugate gradients, for several systems that share each pass over the kernel."""

import warnings
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from gramless.common.errors import ConvergenceWarning
from gramless.common.progress import Progress
from gramless.common.types import Floats

Operator: TypeAlias = Callable[[Floats], Floats]
ErrorMeasure: TypeAlias = Callable[[Floats, Floats], Floats]
"""A function from the residuals and their squared norms to each column's error, as a multiple of
the error that it may have."""

_TOLERANCE, _LOOSE_TOLERANCE = 1e-4, 1e-3
"""The relative residuals at which to stop: round figures that trade accuracy against passes."""
_MANY_ROWS = 20_000
"""From about this many rows a pass takes seconds, so the loose tolerance applies."""
MOST_ITERATIONS = 300
"""A round figure that bounds the time of a solve that doesn't converge."""
_ROUNDING = 1e-10
"""A relative residual below this round figure is taken for rounding error."""


class IterativeSolution(NamedTuple):
    solution: Floats
    iterations: int
    converged: bool


def solve(
    system: Operator, inverse: Operator, right: Floats, excess: ErrorMeasure
) -> IterativeSolution:
    """Solve system(x) = right for each column, given an approximate `inverse` of the system.

    The residual is measured in the norm of that inverse, where it is close to the error in the
    system's own norm. It must fall to a tolerance, and then on until `excess` is at most 1 or only
    rounding is left.
    """
    tolerance = _TOLERANCE if len(right) < _MANY_ROWS else _LOOSE_TOLERANCE
    solution, residual = np.zeros_like(right), right.copy()
    direction = inverse(residual)
    size = start = _dots(residual, direction)
    error, iterations, shown = float(start.any()), 0, 0
    with Progress(1000, whole=True) as progress:
        while error > tolerance and iterations < MOST_ITERATIONS:
            image = system(direction)
            step = _ratio(size, _dots(direction, image))
            solution += step * direction
            residual -= step * image
            search = inverse(residual)
            size, last = _dots(residual, search), size
            direction = search + _ratio(size, last) * direction
            relative, iterations = np.sqrt(_ratio(np.abs(size), start)), iterations + 1
            beyond = np.minimum(excess(residual, np.abs(size)), relative / _ROUNDING)
            error = float(np.maximum(relative, tolerance * beyond).max())
            done = int(1000 * np.log(max(error, tolerance)) / np.log(tolerance))
            if done > shown:
                progress.advance(done - shown)
                shown = done
    if not (converged := error <= tolerance):
        warnings.warn(
            f"Conjugate gradients did not converge: after {iterations} iterations the error is "
            f"{error / tolerance:.2g} times its tolerance, so predictions may be off. Allow more "
            "noise, or use the solver 'cholesky' on fewer rows.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return IterativeSolution(solution, iterations, converged)


def _dots(u: Floats, v: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", u, v))


def _ratio(top: Floats, bottom: Floats) -> Floats:
    """Divide, but give 0 for a column that is already solved."""
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
