"""How a Gaussian process regression learns, and what it keeps."""

from typing import Any, Self

import numpy as np

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Floats, Ints, Seed
from gramless.engine.schedule import serial_blas
from gramless.kernels import Kernel
from gramless.kernels._rows import Bag, Rows
from gramless.linalg import dense
from gramless.models import inputs, outliers, solvers, storage
from gramless.models.base import DualCoefficients, Predicting
from gramless.models.design import extent
from gramless.models.observations import Observations
from gramless.models.processes.fitting import Process, Recipe
from gramless.models.processes.forecasts import Forecasts
from gramless.models.processes.likelihood import MOST_BANDWIDTHS
from gramless.models.relevance import relevance
from gramless.models.scaling import groups
from gramless.models.series import time_axis
from gramless.models.series.time_axis import TimeAxis

_MOST_COPIES = 4
"""If the median row comes up to so often, copies are taken for accidents of loading, and are
merged. Any more are real repeats, which show that there is no noise. It is a judgement.
"""


class ProcessRegression(DualCoefficients, Predicting):
    """The part of `GaussianProcess` that ``gramless fit`` needs, which is none of scikit-learn."""

    _STORED_AS = "GaussianProcess"

    _process: Process
    _relevance: Floats | None

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        noise: float | Floats | None = None,
        optimize: bool = True,
        normalize: bool = True,
        *,
        solver: str = "auto",
        rng: Seed = 0,
        warp: bool | None = None,
        heteroscedastic: bool | None = None,
        robust: bool | None = None,
    ) -> None:
        self.kernel = kernel
        self.noise = noise
        self.optimize = optimize
        self.normalize = normalize
        self.solver = solver
        self.rng = rng
        self.warp = warp
        self.heteroscedastic = heteroscedastic
        self.robust = robust

    @property
    @serial_blas()
    def relevance_(self) -> Floats:
        """Each column's share of how much the prediction moves when one column is shuffled."""
        self._require_a_fit()
        if isinstance(self._function.centres.values[0, 0], Bag):
            raise AttributeError("A model of bags has no relevance_.")
        if self._relevance is None:
            columns = self._design.columns if self._design else None
            self._relevance = relevance(self._function, columns)
        return self._relevance

    @property
    def intercept_(self) -> Any:
        """The prior mean of the warped target."""
        return self._process.centre[()]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_process")

    @property
    def _function(self) -> solvers.Expansion:
        return self._process.posterior.mean

    @property
    def _scale(self) -> Floats:
        return self._process.scale

    @property
    def _places(self) -> Ints | None:
        return self._process.places

    @property
    def _adapts(self) -> bool:
        return self.kernel is None and self.noise is None and self.optimize and self.normalize

    @property
    def _tunes_itself(self) -> bool:
        return self.optimize

    def _reach(self) -> Floats:
        """A series is meant for forecasts, of up to half its length."""
        if (widening := self._process.departures.widening) is None:
            return self._extent
        reach = self._extent.copy()
        reach[:, widening.copies] += np.outer(
            [-0.5, 0.5], np.ptp(reach[:, widening.copies], axis=0)
        )
        return reach

    def _forecasts(self, rows: Rows, noisy: bool = True) -> Forecasts:
        return self._process.forecasts(rows, noisy=noisy)

    def _left_out(self, rows: Rows, values: Floats) -> Floats:
        """Predict each of these rows from the others. `values` is (rows, outputs)."""
        lower = dense.cholesky(dense.within(self.kernel_, rows), self.noise_)
        return values - dense.left_out(lower, dense.forward(lower, values - self._process.centre))

    def _stored(self, target: str | None = None, bag: str | None = None) -> storage.Model:
        posterior, centre, scale, departures, places = self._process
        parts = self._design, centre, scale, posterior, target, bag
        more = departures, self._extent, places, self.outliers_
        return storage.Model(self._STORED_AS, self._options(), self.n_features_in_, *parts, *more)

    @classmethod
    def _from_stored(cls, stored: Any) -> Self:
        model = cls._restored(stored)
        model._extent = stored.extent
        if stored.extent is None:
            model._extent = extent(stored.posterior.sample or stored.posterior.mean.centres)
        model.outliers_ = np.zeros(0, int) if stored.outliers is None else stored.outliers
        parts = stored.centre, stored.scale, stored.departures, stored.places
        return model._adopt(Process(stored.posterior, *parts))

    def _without_wild(
        self, seen: Observations, given: Kernel | None
    ) -> tuple[Observations, Observations]:
        robust = (self._adapts or self.warp) if self.robust is None else self.robust
        tame, wild = seen, seen.take(slice(0))
        if robust:
            tame, wild = outliers.without_wild(seen, given, self.rng)
        self.outliers_ = wild.places
        return tame, wild

    def _time_axis(self, seen: Observations) -> TimeAxis | None:
        return time_axis.find(seen, self._dates) if self._adapts else None

    def _learn(self, seen: Observations, given: Kernel | None, along: TimeAxis | None) -> Self:
        recipe, ready = self._recipe(seen, given), self._prepared(seen)
        self._extent = extent(seen.rows)
        return self._adopt(recipe.learn(ready.in_units_of(self._usual_weight(ready)), along))

    def _learn_then_take_in(
        self, known: Observations, given: Kernel | None, along: TimeAxis | None, new: Observations
    ) -> Forecasts:
        """Learn from the `known` rows, and forecast the `new` ones. Then condition on both."""
        recipe, ready = self._recipe(known, given), self._prepared(known)
        self._extent, unit = extent(known.followed_by(new).rows), self._usual_weight(ready)
        ready, new = ready.in_units_of(unit), new.in_units_of(unit)
        forecasts, process = recipe.learn_then_take_in(ready, along, new)
        self._adopt(process)
        return forecasts

    def _recipe(self, seen: Observations, given: Kernel | None) -> Recipe:
        """Check the arguments against the rows, and add to the notices."""
        single = seen.values.size == len(seen)
        if (self.warp or self.heteroscedastic) and not single:
            raise InputError("`warp` and `heteroscedastic` need a single target.")
        warp, heteroscedastic = (
            self._adapts and single if chosen is None else chosen
            for chosen in (self.warp, self.heteroscedastic)
        )
        recipe = Recipe(
            given,
            inputs.noise(self.noise),
            self.optimize,
            self.normalize,
            regularised=self.kernel is None,
            warp=warp,
            heteroscedastic=heteroscedastic,
            solver=checks.one_of("solver", self.solver, ["auto", *solvers.SOLVERS]),
        )
        self.notices_ = list(dict.fromkeys(self.notices_ + _notices(seen, recipe, self.robust)))
        return recipe

    def _prepared(self, seen: Observations) -> Observations:
        """Merge any copies, and put the rows in random order."""
        if self._adapts:
            merged = seen.merged()
            are_copies = np.median(merged.weights) <= _MOST_COPIES * np.median(seen.weights)
            seen = merged if are_copies else seen
        return seen.take(checks.generator(self.rng).permutation(len(seen)))

    def _usual_weight(self, seen: Observations) -> float:
        """Return the weight of a row whose noise is `noise_`."""
        return float(np.median(seen.weights)) if self.noise is None and self.optimize else 1.0

    def _adopt(self, process: Process) -> Self:
        posterior, departures = process.posterior, process.departures
        self._process, self._relevance = process, None
        self.kernel_, self.noise_ = posterior.mean.kernel, posterior.noise
        self.solver_, self.converged_ = posterior.solver, posterior.converged
        units = posterior.count * float(np.log(process.scale).sum())
        self.log_marginal_likelihood_ = posterior.log_likelihood - units + departures.log_slope
        self.warp_, self.heteroscedastic_ = departures.warp, bool(departures.noise)
        self.structure_ = departures.structure
        return self


def _notices(seen: Observations, recipe: Recipe, robust: bool | None) -> list[str]:
    values, found = seen.columns, []
    squares = (values - values.mean(axis=0)) ** 2
    guarded = recipe.warp if robust is None else robust
    if not guarded and len(values) >= 50 and (ruled := 4 * squares > squares.sum(axis=0)).any():
        found.append(
            f"One value, {values[ruled][0]:g}, makes over a quarter of the "
            "target's variance, and so rules the fit. Check it, or use `robust`."
        )
    if recipe.optimize and groups(seen.rows).max() >= MOST_BANDWIDTHS:
        found.append(
            f"With more than {MOST_BANDWIDTHS} columns, all count alike. If few of them matter, "
            "leave out others."
        )
    return found
