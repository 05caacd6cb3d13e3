"""A Gaussian process given its data, on targets that are already centred and scaled."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gramless.common.types import Floats
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows
from gramless.linalg import dense
from gramless.models import solvers
from gramless.models.processes.terms import times
from gramless.models.processes.uncertainty import (
    ExactUncertainty,
    LocalUncertainty,
    LowRankUncertainty,
    Uncertainty,
)
from gramless.models.processes.varying_noise import HeldOutErrors
from gramless.models.solvers import Expansion, KernelSystem, Solved

_MOST_HELD_OUT = 2000
"""The rows that calibrate: a round figure, at which 95% coverage has a standard error of 0.5
points."""
_MOST_HELD_OUT_FOR_NOISE = 6000
"""The rows that an iterative solver holds out for noise that varies. It is a round figure, which
leaves over 1,000 in each fifth of the predictions."""
_LEAST_FACTOR = 0.04
"""Calibration shrinks spreads to a fifth at most, or they would fall below an iterative solver's
own error."""
_COVERAGE, _NORMAL_QUANTILE = 0.95, 1.959963984540054


@dataclass(frozen=True, eq=False)
class Posterior:
    """The posterior, as a model file keeps it. Factors for variances are made when first needed."""

    mean: Expansion
    noise: float
    solver: str
    count: int
    sample: Rows | None
    log_likelihood: float
    iterations: int
    converged: bool

    @classmethod
    def fit(
        cls,
        kernel: Kernel,
        noise: float,
        rows: Rows,
        targets: Floats,
        solver: str,
        calibrate: bool,
        with_errors: bool = False,
    ) -> tuple[Posterior, HeldOutErrors | None]:
        """Condition on the rows with the named solver. Return held-out errors too, if asked.

        With `calibrate`, kernel and noise are multiplied by one factor, which leaves the mean as it
        is, so that 95% intervals cover 95% of rows that were held out.
        """
        (count, outputs), factor = targets.shape, 1.0
        held_out, errors = min(_MOST_HELD_OUT, count // 10) * calibrate, None
        if with_errors and solver != "cholesky":
            held_out = min(_MOST_HELD_OUT_FOR_NOISE, count // 6)
        system = KernelSystem(kernel, rows, targets, np.full(count, noise), held_out)
        solved = solvers.SOLVERS[solver](system)
        missed = solved.held_out_errors
        variances = _held_out_variances(system, solved) if held_out else missed[:, 0]
        if held_out and calibrate:
            surprise = np.quantile(np.abs(missed) / np.sqrt(variances)[:, None], _COVERAGE)
            factor = max(float(surprise / _NORMAL_QUANTILE) ** 2, _LEAST_FACTOR)
            kernel = times(kernel, factor)
        if with_errors and solver == "cholesky" and solved.lower is not None:
            white = dense.forward(solved.lower, targets)
            missed, variances = dense.left_out_with_variances(solved.lower, white)
        if with_errors:
            last = slice(count - len(missed), None)
            means = (targets[last] - missed)[:, 0]
            errors = HeldOutErrors(rows.take(last), means, factor * variances, missed[:, 0])
        log_determinant = solved.log_determinant + count * np.log(2 * np.pi * factor)
        found = cls(
            replace(solved.mean, kernel=kernel, weights=solved.mean.weights / factor),
            noise * factor,
            solver,
            count,
            solved.sample,
            -float(solved.misfit / factor + outputs * log_determinant) / 2,
            solved.iterations,
            solved.converged,
        )
        if (lower := solved.lower) is not None:
            lower *= factor**0.5 if solver == "cholesky" else 1
            # The solver has the factor already, so the cached property need never make it.
            object.__setattr__(found, "uncertainty", found._uncertainty(lower))
        return found, errors

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return self._uncertainty(None)

    def _uncertainty(self, lower: Floats | None) -> Uncertainty:
        kernel, centres = self.mean.kernel, self.mean.centres
        if self.sample is not None:
            noise = self.noise * len(self.sample) / self.count
            return LowRankUncertainty(kernel, centres, self.sample, noise, lower)
        if self.solver == "cg":
            return LocalUncertainty(kernel, centres, self.noise)
        return ExactUncertainty(kernel, centres, self.noise, lower)


def _held_out_variances(system: KernelSystem, solved: Solved) -> Floats:
    """Return the held-out targets' variances given the other rows, as this solver has them."""
    kernel, rows, _, noises, held_out = system
    last, noise = slice(-held_out, None), float(noises[0])
    if solved.lower is None:
        found: Uncertainty = LocalUncertainty(kernel, rows.take(slice(-held_out)), noise)
    elif solved.sample is None:
        return np.asarray((solved.lower[last, last] ** 2).sum(axis=1))
    else:
        found = LowRankUncertainty(kernel, solved.mean.centres, solved.sample, noise, solved.lower)
    return found.variance(rows.take(last)) + noise
