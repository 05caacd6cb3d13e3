"""The steps from some observations to a fitted Gaussian process."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows
from gramless.models import solvers
from gramless.models.observations import Observations
from gramless.models.processes import heaps, learning, terms, varying_noise, warping
from gramless.models.processes.forecasts import Departures
from gramless.models.processes.heaps import Heap
from gramless.models.processes.likelihood import Hyperprior, LikelihoodBlock, SearchPoint
from gramless.models.processes.posterior import Posterior
from gramless.models.processes.varying_noise import HeldOutErrors, VaryingNoise
from gramless.models.processes.warping import Warp
from gramless.models.scaling import Scaling
from gramless.models.series import cycles, structures
from gramless.models.series.time_axis import TimeAxis

_NOISE_WITHOUT_A_SEARCH = 0.1
"""The noise if it is neither given nor learnt: a round tenth of a normalised target's variance."""


class Process(NamedTuple):
    """A posterior of (warped targets − centre) / scale, and the way back to the targets."""

    posterior: Posterior
    centre: Floats
    scale: Floats
    departures: Departures
    places: Ints | None
    """Where each of the posterior's centres stood in X, if they are the fitted rows."""

    def means(self, rows: Rows) -> Floats:
        """Return the posterior mean of the warped targets."""
        return self.posterior.mean(rows).reshape(-1, *self.scale.shape) * self.scale + self.centre

    def spread_factors(self, rows: Rows, means: Floats, variances: Floats) -> Floats:
        """Return what noise that varies, and a time beyond the fitted ones, do to each spread."""
        factors: Floats = np.ones(len(rows))
        noise, widening = self.departures.noise, self.departures.widening
        if noise:
            scaled = ((means - self.centre) / self.scale).ravel()
            factors = noise.factors(rows, scaled, variances + self.posterior.noise)
        if widening:
            # Most of a forecast's error is not noise, so quiet rows don't make it any less.
            factors = np.maximum(factors, widening(rows) * (widening.beyond(rows) > 0))
        return factors


@dataclass(frozen=True, eq=False)
class Recipe:
    """What the user gave of a process, and what is left to the data."""

    given: Kernel | None
    noise: float | None
    optimize: bool
    normalize: bool
    regularised: bool
    warp: bool
    heteroscedastic: bool
    solver: str

    def learn(self, seen: Observations, axis: TimeAxis | None) -> Process:
        """Choose all that is open, and condition on rows that are in random order."""
        solver = solvers.choose(self.solver, len(seen))
        departures, kernel, noise = self._choices(seen, axis, local=solver != "nystrom")
        values = departures.warped(seen.values)
        centre, scale = self._standardisation(seen, values)
        exact = solver == "cholesky" and len(seen) <= learning.MOST_WHOLE_ROWS
        learnt = self.optimize and self.noise is None and terms.can_be_scaled(kernel)
        calibrate = learnt and not exact and len(seen) >= 1000
        enough = len(seen) >= varying_noise.FEWEST_ROWS_OF_COUNTS
        with_errors = self.heteroscedastic and enough and noise > 0
        data = _standardised(seen, values, centre, scale)
        posterior, errors = Posterior.fit(kernel, noise, data, solver, calibrate, with_errors)
        if errors:
            departures = _with_law_of(errors, departures, seen.values.ravel(), centre, scale)
        return self._finished(Process(posterior, centre, scale, departures, None), seen)

    def condition(self, learnt: Process, seen: Observations) -> Process:
        """Condition on these rows instead, and keep all that was learnt."""
        old, values = learnt.posterior, learnt.departures.warped(seen.values)
        data = _standardised(seen, values, learnt.centre, learnt.scale)
        solver = solvers.choose(self.solver, len(seen))
        posterior, _ = Posterior.fit(old.mean.kernel, old.noise, data, solver, False)
        return self._finished(learnt._replace(posterior=posterior), seen)

    def _standardisation(self, seen: Observations, values: Floats) -> tuple[Floats, Floats]:
        if self.normalize:
            return seen.standardisation(values)
        return np.zeros(values.shape[1:]), np.ones(values.shape[1:])

    def _finished(self, found: Process, seen: Observations) -> Process:
        """Note the targets' ends, and the Jacobian that their likelihood needs."""
        departures = found.departures.spanning(seen.values) if self.warp else found.departures
        if warp := departures.warp:
            departures = replace(departures, log_slope=float(warp.log_slopes(seen.values).sum()))
        places = seen.places if found.posterior.sample is None else None
        return found._replace(departures=departures, places=places)

    def _choices(
        self, seen: Observations, axis: TimeAxis | None, local: bool
    ) -> tuple[Departures, Kernel, float]:
        """Choose the warp, the kernel and the noise."""
        scaling, given = Scaling(seen.rows, seen.weights, by_column=self.normalize), self.given
        if given and self.optimize:
            given = cycles.with_periods(given, seen.rows, seen.columns)
        search = learning.HyperparameterSearch(
            given, self.noise, scaling, seen.columns, local, self.regularised, seen.noise_factors
        )
        if axis:
            series = structures.SeriesSearch(axis, seen)
            if self.warp and axis.is_certain and not axis.others:
                found = series.run(structures.warps_for(seen.values))
            else:
                found = series.run([self._warp(seen, search)[0]])
            departures = Departures(found.warp, widening=found.widening, structure=found.structure)
            return departures, found.kernel, found.noise
        warp, start = self._warp(seen, search)
        if not self.optimize:
            point = self._unlearnt(search)
            return Departures(warp), point.kernel, point.noise
        values = Departures(warp).warped(seen.columns)
        centre, scale = self._standardisation(seen, values)
        search = replace(search, targets=(values - centre) / scale)
        return Departures(warp), *search.run(start if self.normalize else None)

    def _warp(
        self, seen: Observations, search: learning.HyperparameterSearch
    ) -> tuple[Warp | None, SearchPoint | None]:
        if not self.warp:
            return None, None
        rough = search.rough if self.optimize else lambda *_: self._unlearnt(search)
        return warping.best(seen.rows, seen.values.ravel(), seen.noise_factors, rough)

    def _unlearnt(self, search: learning.HyperparameterSearch) -> SearchPoint:
        kernel = learning.starting_kernel(search.given, search.scaling)
        noise = _NOISE_WITHOUT_A_SEARCH if self.noise is None else self.noise
        return SearchPoint.at(kernel, search.scaling.rows, noise, False, Hyperprior())


def _standardised(
    seen: Observations, warped: Floats, centre: Floats, scale: Floats
) -> LikelihoodBlock:
    targets = np.asarray((warped - centre) / scale).reshape(len(seen), -1)
    return LikelihoodBlock(seen.rows, targets, seen.noise_factors)


def _with_law_of(
    errors: HeldOutErrors, departures: Departures, targets: Floats, centre: Floats, scale: Floats
) -> Departures:
    """Add what the errors on the last rows show: a spread that varies, and a heap's chance."""
    value = heaps.commonest(targets)
    noise = VaryingNoise.fit(errors, surely=value is not None)
    if value is None or not len(errors.means):
        return replace(departures, noise=noise)
    heap = Heap.fit(value, targets[-len(errors.means) :], errors.means * scale + centre)
    return replace(departures, noise=noise, heap=heap)
