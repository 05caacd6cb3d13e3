"""A Gaussian process given its data, on targets that are already centred and scaled.

Its covariance has a form that goes with each solver.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gramless.common.progress import Progress
from gramless.common.types import Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows, pool
from gramless.linalg import dense, falkon, neighbours
from gramless.linalg.pivoted import Factor
from gramless.models import solvers
from gramless.models.processes.likelihood import LikelihoodBlock
from gramless.models.processes.terms import times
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

_ROWS_AT_ONCE = 2048
"""A memory budget: the kernel between this many points and 8,000 rows takes 131 MB."""
_GROUP = 256
"""The fitted rows that share one neighbourhood, and so one Cholesky factorisation."""
_NEIGHBOURS = 1024
"""The rows in that neighbourhood. Both are round figures that trade tighter variances for time."""
_SHARED_NEIGHBOURS = 4096
"""The rows that a covariance is conditioned on. As a memory budget, their matrix takes 134 MB."""


class Conditioned(NamedTuple):
    posterior: Posterior
    errors: HeldOutErrors | None
    with_later: Posterior | None = None
    """The posterior given the later rows too."""
    later_variances: Floats | None = None
    """The function's variance at those rows without them, if the solver came by it."""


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
    factors: Floats | None = None
    """What the noise is multiplied by in each centre, or in each row of a `sample`, unless by 1."""

    @classmethod
    def fit(
        cls,
        kernel: Kernel,
        noise: float,
        data: LikelihoodBlock,
        solver: str,
        calibrate: bool,
        with_errors: bool = False,
        later: LikelihoodBlock | None = None,
    ) -> Conditioned:
        """Condition on the rows with the named solver. Return held-out errors too, if asked.

        With `calibrate`, kernel and noise are multiplied by one factor, which leaves the mean as it
        is, so that 95% intervals cover 95% of rows that were held out.

        The exact solvers can also condition on these rows and some `later` ones together, for
        little more work.
        """
        rows, targets, factors = data.rows, data.targets, data.noises(1.0)
        count, factor = len(rows), 1.0
        held_out, errors = min(_MOST_HELD_OUT, count // 10) * calibrate, None
        if with_errors and solver != "cholesky":
            held_out = min(_MOST_HELD_OUT_FOR_NOISE, count // 6)
        system = KernelSystem(kernel, rows, targets, noise * factors, held_out)
        if later and solver == "cg":
            both = data.followed_by(later)
            larger = KernelSystem(kernel, both.rows, both.targets, both.noises(noise))
            solved, of_both = solvers.nested_cg([system, larger])
        else:
            solved = solvers.SOLVERS[solver](system)
        missed = solved.held_out_errors
        variances = _held_out_variances(system, solved) if held_out else missed[:, 0]
        if held_out and calibrate:
            surprise = np.quantile(np.abs(missed) / np.sqrt(variances)[:, None], _COVERAGE)
            factor = max(float(surprise / _NORMAL_QUANTILE) ** 2, _LEAST_FACTOR)
            kernel = times(kernel, factor)
        if with_errors and solver == "cholesky" and solved.lower is not None:
            white = dense.forward(solved.lower, targets)
            # The cost is cubic in the rows that are left out, so a large table takes only some.
            first = max(count - _MOST_HELD_OUT, 0) // 2
            missed, variances = dense.left_out_with_variances(solved.lower, white, first)
        # Errors as slight as that are an iterative solver's own, and say nothing of the noise.
        if with_errors and (solver == "cholesky" or factor > _LEAST_FACTOR):
            last = slice(count - len(missed), None)
            means = (targets[last] - missed)[:, 0]
            errors = HeldOutErrors(rows.take(last), means, factor * variances, missed[:, 0])
        found = cls._of(solved, kernel, noise, factor, solver, factors)
        if (lower := solved.lower) is not None:
            lower *= factor**0.5 if solver == "cholesky" else 1
            # The solver has the factor already, so the cached property need never make it.
            object.__setattr__(found, "uncertainty", found._uncertainty(lower))
        if later and solver == "cg":
            whole = cls._of(of_both, kernel, noise, factor, solver, both.noises(1.0))
            return Conditioned(found, errors, whole)
        return Conditioned(found, errors, *(found.extended(later) if later else ()))

    @classmethod
    def _of(
        cls,
        solved: Solved,
        kernel: Kernel,
        noise: float,
        scale: float,
        solver: str,
        factors: Floats,
    ) -> Posterior:
        """Calibration has multiplied `kernel` by `scale` since the solve, but not yet `noise`."""
        count, outputs = len(factors), solved.mean.weights.shape[1]
        log_determinant = solved.log_determinant + count * np.log(2 * np.pi * scale)
        return cls(
            replace(solved.mean, kernel=kernel, weights=solved.mean.weights / scale),
            noise * scale,
            solver,
            count,
            solved.sample,
            -float(solved.misfit / scale + outputs * log_determinant) / 2,
            solved.iterations,
            solved.converged,
            None if (factors == 1).all() else factors[: len(solved.sample or factors)],
        )

    def extended(self, more: LikelihoodBlock) -> tuple[Posterior, Floats]:
        """Condition on more rows too, with the factor that the solver "cholesky" has already.

        It also returns the variance that the function had at those rows before.
        """
        assert isinstance(self.uncertainty, ExactUncertainty)
        kernel, known, noises = self.mean.kernel, self.mean.centres, more.noises(self.noise)
        across = self.uncertainty.whitened(more.rows)
        gram = dense.within(kernel, more.rows)
        lower = dense.cholesky(gram, noises, without=across.T)
        white = dense.forward(lower, more.targets - self.mean(more.rows))
        last = dense.backward(lower, white)
        first = self.mean.weights - dense.backward(self.uncertainty.lower, across @ last)
        log_determinant = dense.log_determinant(lower) + len(lower) * np.log(2 * np.pi)
        loss = float(np.vdot(white, white) + white.shape[1] * log_determinant) / 2
        earlier = np.ones(self.count) if self.factors is None else self.factors
        factors = np.r_[earlier, more.noises(1.0)]
        found = replace(
            self,
            mean=Expansion(kernel, pool(known, more.rows), np.vstack([first, last])),
            count=len(factors),
            log_likelihood=self.log_likelihood - loss,
            factors=None if (factors == 1).all() else factors,
        )
        return found, (gram.diagonal()[0] - _squares(across)).clip(0)

    @cached_property
    def uncertainty(self) -> Uncertainty:
        return self._uncertainty(None)

    @property
    def noises(self) -> Floats:
        """The variance of the noise in each centre, or in each row of a `sample`."""
        ones = np.ones(len(self.sample or self.mean.centres))
        return self.noise * (ones if self.factors is None else self.factors)

    def data(self) -> LikelihoodBlock:
        """Return the rows with their targets, which an exact solution's weights give back."""
        kernel, rows, weights = self.mean.kernel, self.mean.centres, self.mean.weights
        targets = dense.within(kernel, rows).product(weights)[0] + self.noises[:, None] * weights
        return LikelihoodBlock(rows, targets, self.factors)

    def _uncertainty(self, lower: Floats | None) -> Uncertainty:
        kernel, centres = self.mean.kernel, self.mean.centres
        if self.sample is not None:
            noises = self.noises * len(self.sample) / self.count
            return LowRankUncertainty(kernel, centres, self.sample, noises, lower)
        if self.solver == "cg":
            return LocalUncertainty(kernel, centres, self.noises)
        return ExactUncertainty(kernel, centres, self.noises, lower)


def _held_out_variances(system: KernelSystem, solved: Solved) -> Floats:
    """Return the held-out targets' variances given the other rows, as this solver has them."""
    kernel, rows, _, noises, held_out = system
    first, last = slice(-held_out), slice(-held_out, None)
    if solved.lower is None:
        found: Uncertainty = LocalUncertainty(kernel, rows.take(first), noises[first])
    elif solved.sample is None:
        return np.asarray((solved.lower[last, last] ** 2).sum(axis=1))
    else:
        found = LowRankUncertainty(kernel, solved.mean.centres, solved.sample, noises, solved.lower)
    return found.variance(rows.take(last)) + noises[last]


class Uncertainty(ABC):
    kernel: Kernel

    @abstractmethod
    def covariance(self, points: Rows) -> Floats: ...

    @abstractmethod
    def _explained(self, points: Rows) -> Floats:
        """How much of each point's prior variance the data removes."""

    def variance(self, points: Rows) -> Floats:
        prior = dense.within(self.kernel, points).diagonal()[0]
        return np.asarray(np.clip(prior - self._explained(points), 0, prior))

    def _prior(self, points: Rows) -> Floats:
        return np.asarray(dense.within(self.kernel, points).entries()[0])


class ExactUncertainty(Uncertainty):
    def __init__(
        self, kernel: Kernel, rows: Rows, noise: Floats | float, lower: Floats | None = None
    ) -> None:
        self.kernel, self._rows = kernel, rows
        self.lower = dense.cholesky(dense.within(kernel, rows), noise) if lower is None else lower

    def covariance(self, points: Rows) -> Floats:
        white = self.whitened(points)
        return self._prior(points) - dense.gram_of(white)

    def _explained(self, points: Rows) -> Floats:
        parts = []
        with Progress(len(points), whole=True) as progress:
            for _, part in points.runs(_ROWS_AT_ONCE):
                parts.append(_squares(self.whitened(part)))
                progress.advance(len(part))
        return np.concatenate(parts)

    def whitened(self, points: Rows) -> Floats:
        """Return L⁻¹ k(rows, points), which has a column for each point."""
        (across,) = dense.between(self.kernel, points, self._rows).entries()
        return dense.forward(self.lower, across.T)


class LocalUncertainty(Uncertainty):
    """Each point is conditioned on the rows round it alone, which can only raise its variance.

    Those are the neighbours of the group of its nearest row, so other points don't affect them.
    """

    def __init__(self, kernel: Kernel, rows: Rows, noise: Floats) -> None:
        self.kernel, self._rows, self._noise = kernel, rows, noise
        # A stored model was calibrated with these neighbours, so they are part of its format.
        self._points = neighbours.coordinates(kernel, rows, weighted=False)
        self._neighbours: dict[int, Ints] = {}

    def covariance(self, points: Rows) -> Floats:
        """Combine correlations given the rows near all the points with each point's variance."""
        near = self._around(self._nearest(points), _SHARED_NEIGHBOURS)
        shared = self._given(near).covariance(points)
        ratios = np.sqrt(self.variance(points) / np.maximum(shared.diagonal(), 1e-300))
        ratios[shared.diagonal() <= 0] = 0
        return np.asarray(ratios[:, None] * shared * ratios)

    def _explained(self, points: Rows) -> Floats:
        groups = self._groups[self._nearest(points)]
        batches = [np.flatnonzero(groups == group) for group in np.unique(groups)]

        def of_batch(queries: Ints) -> Floats:
            if (group := int(groups[queries[0]])) not in self._neighbours:
                members = np.flatnonzero(self._groups == group)
                self._neighbours[group] = self._around(members, _NEIGHBOURS)
            return self._given(self._neighbours[group])._explained(points.take(queries))

        explained = np.empty(len(points))
        explained[np.concatenate(batches)] = np.concatenate(list(in_parallel(of_batch, batches)))
        return explained

    @cached_property
    def _groups(self) -> Ints:
        groups = np.arange(len(self._rows))
        for group, members in enumerate(neighbours.leaves(self._points, groups.copy(), _GROUP)):
            groups[members] = group
        return groups

    def _nearest(self, points: Rows) -> Ints:
        both = neighbours.coordinates(self.kernel, pool(self._rows, points), weighted=False)
        known, new = np.split(both - both[0], [len(self._rows)])
        return neighbours.nearest(new, known)

    def _around(self, members: Ints, count: int) -> Ints:
        return neighbours.nearest_to_any(self._points[members], self._points, count)

    def _given(self, near: Ints) -> ExactUncertainty:
        return ExactUncertainty(self.kernel, self._rows.take(near), self._noise[near])


class LowRankUncertainty(Uncertainty):
    """The uncertainty of the Nyström features' weights, plus all the prior that they leave out."""

    def __init__(
        self, kernel: Kernel, pivots: Rows, sample: Rows, noise: Floats, lower: Floats | None = None
    ) -> None:
        """Prepare the factors. `noise` is scaled so that the sample weighs as much as all rows."""
        self.kernel = kernel
        root = dense.cholesky(dense.within(kernel, pivots), 0.0)
        self._factor = Factor(kernel, pivots, root, "auto")
        weights = 1 / np.maximum(noise, 1e-14 * root[0, 0] ** 2)
        self._lower = falkon.precision(self._factor, sample, weights) if lower is None else lower

    def covariance(self, points: Rows) -> Floats:
        features = np.concatenate(list(self._factor.features(points)))
        white = dense.forward(self._lower, features.T)
        return np.asarray(self._prior(points) - dense.gram_of(features.T) + dense.gram_of(white))

    def _explained(self, points: Rows) -> Floats:
        parts = (features.T for features in self._factor.features(points))
        return np.concatenate(
            [_squares(f) - _squares(dense.forward(self._lower, f)) for f in parts]
        )


def _squares(columns: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", columns, columns))
