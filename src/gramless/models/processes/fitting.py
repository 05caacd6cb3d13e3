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
from gramless.models.processes.forecasts import Departures, Forecasts
from gramless.models.processes.heaps import Heap
from gramless.models.processes.likelihood import Hyperprior, LikelihoodBlock, SearchPoint
from gramless.models.processes.posterior import Conditioned, Posterior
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

    def forecasts(
        self, rows: Rows, variances: Floats | None = None, noisy: bool = True
    ) -> Forecasts:
        """Return the law of each row's target. `variances` are the function's, if known already."""
        if variances is None:
            variances = self.posterior.uncertainty.variance(rows)
        means, widening = self.means(rows), self.departures.widening
        spreads = np.sqrt(variances + self.posterior.noise * noisy)
        spreads *= self.spread_factors(rows, means, variances)
        # A series is meant to leave the range of its past, however uncertain that is.
        doubts = np.sqrt(variances) * (widening.beyond(rows) == 0 if widening else 1)
        spreads, doubts = (np.multiply.outer(own, self.scale) for own in (spreads, doubts))
        return Forecasts(means, spreads, self.departures, doubts)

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
        return self._learnt(seen, axis, None)[0]

    def learn_then_take_in(
        self, known: Observations, axis: TimeAxis | None, new: Observations
    ) -> tuple[Forecasts, Process]:
        """Learn from the `known` rows, forecast the `new` ones, and then condition on both."""
        both = known.followed_by(new)
        solver = solvers.choose(self.solver, len(both))
        shares_work = solver == solvers.choose(self.solver, len(known)) != "nystrom"
        before, found = self._learnt(known, axis, new if shares_work else None)
        forecasts, posterior = before.forecasts(new.rows, found.later_variances), found.with_later
        if posterior is None:
            both = both.take(np.random.default_rng(0).permutation(len(both)))
            data = _standardised(both, before.departures, before.centre, before.scale)
            kernel, noise = before.posterior.mean.kernel, before.posterior.noise
            posterior = Posterior.fit(kernel, noise, data, solver, False).posterior
        return forecasts, self._finished(before._replace(posterior=posterior), both)

    def _learnt(
        self, seen: Observations, axis: TimeAxis | None, later: Observations | None
    ) -> tuple[Process, Conditioned]:
        solver = solvers.choose(self.solver, len(seen))
        departures, kernel, noise = self._choices(seen, axis, local=solver != "nystrom")
        centre, scale = self._standardisation(seen, departures.warped(seen.values))
        exact = solver == "cholesky" and len(seen) <= learning.MOST_WHOLE_ROWS
        learnt = self.optimize and self.noise is None and terms.can_be_scaled(kernel)
        calibrate = learnt and not exact and len(seen) >= 1000
        enough = len(seen) >= varying_noise.FEWEST_ROWS_OF_COUNTS
        with_errors = self.heteroscedastic and enough and noise > 0
        data = _standardised(seen, departures, centre, scale)
        more = _standardised(later, departures, centre, scale) if later else None
        found = Posterior.fit(kernel, noise, data, solver, calibrate, with_errors, more)
        if found.errors:
            departures = _with_law_of(found.errors, departures, seen.values.ravel(), centre, scale)
        process = Process(found.posterior, centre, scale, departures, None)
        return self._finished(process, seen), found

    def _standardisation(self, seen: Observations, values: Floats) -> tuple[Floats, Floats]:
        if self.normalize:
            return seen.standardisation(values)
        return np.zeros(values.shape[1:]), np.ones(values.shape[1:])

    def _finished(self, found: Process, seen: Observations) -> Process:
        """Note the ends of the targets and of the time, and the Jacobian of the warp."""
        departures = found.departures.spanning(seen.values) if self.warp else found.departures
        if warp := departures.warp:
            departures = replace(departures, log_slope=float(warp.log_slopes(seen.values).sum()))
        if widening := departures.widening:
            departures = replace(departures, widening=widening.spanning(seen.rows))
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
        if axis and self.warp and axis.is_certain and not axis.others:
            warps, start = structures.warps_for(seen.values), None
        else:
            warp, start = self._warp(seen, search)
            warps = [warp]
        departures = Departures(warps[0])
        if axis:
            found = structures.SeriesSearch(axis, seen).run(warps)
            departures = Departures(found.warp, widening=found.widening, structure=found.structure)
            if found.kernel:
                return departures, found.kernel, found.noise
        if not self.optimize:
            point = self._unlearnt(search)
            return departures, point.kernel, point.noise
        values = departures.warped(seen.columns)
        centre, scale = self._standardisation(seen, values)
        search = replace(search, targets=(values - centre) / scale)
        return departures, *search.run(start if self.normalize else None)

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
    seen: Observations, departures: Departures, centre: Floats, scale: Floats
) -> LikelihoodBlock:
    targets = np.asarray((departures.warped(seen.values) - centre) / scale).reshape(len(seen), -1)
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
