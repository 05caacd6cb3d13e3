"""Gaussian process regression."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Floats, Seed
from gramless.kernels import Kernel, Matern
from gramless.kernels._rows import Bag, Rows, as_rows
from gramless.linalg import dense
from gramless.models import inputs, solvers, storage
from gramless.models.base import Estimator
from gramless.models.design import extent
from gramless.models.processes import learning, varying_noise, warping
from gramless.models.processes.forecasts import Departures, Forecasts
from gramless.models.processes.likelihood import MOST_BANDWIDTHS
from gramless.models.processes.posterior import Posterior
from gramless.models.processes.varying_noise import VaryingNoise
from gramless.models.relevance import relevance
from gramless.models.scaling import Scaling, groups
from gramless.sources.memory import in_memory

_NOISE_WITHOUT_A_SEARCH = 0.1
"""The noise if it is neither given nor learnt: a round tenth of a normalised target's variance."""


class GaussianProcess(MultiOutputMixin, RegressorMixin, Estimator):  # type: ignore[misc]
    """Gaussian process regression: y = f(x) + noise, where f has the covariance `kernel`.

    Its mean is k(x, X) (K + noise I)⁻¹ y.

    Parameters
    ----------
    kernel : Kernel or str, optional
        A kernel or its text. By default, the most likely of Matérn 1/2, 3/2, 5/2 and Gaussian, with
        a bandwidth for each column. Lengths are in the data's own units.
    noise : float, optional
        The variance of the noise, or None to learn it. Without `optimize`, None means 0.1.
    optimize : bool, default True
        Maximise the marginal likelihood over all the kernel's hyperparameters and a weight for each
        of its terms. The kernel's values are a start, and a given `noise` stays fixed.
    normalize : bool, default True
        Centre and scale each target, so that `noise` and the kernel's weights are shares of its
        variance, and give each column a scale of its own.
    solver : {"auto", "cholesky", "cg", "nystrom"}, default "auto"
        "auto" takes "cholesky" (O(n³) time) up to 8,000 rows, "cg" (O(n²)) up to 100,000, and past
        that "nystrom" (O(n)), which is approximate.
    rng : int, Generator or None, default 0
        Seeds the choice of rows for the search, pivots and calibration.
    warp : bool, default False
        Model a logarithm or a root of the target, if that surely predicts left-out rows better. Up
        to three wild targets are left out, and a positive target gets positive bounds.
    heteroscedastic : bool, default False
        Let the spread vary with the inputs, if that surely predicts left-out rows better. It takes
        200 rows. This and `warp` need a single target.

    Attributes
    ----------
    kernel_ : Kernel
        The fitted kernel.
    noise_ : float
        The variance of the noise. With `normalize`, it is a share of the target's.
    log_marginal_likelihood_ : float
        That of the targets in their own units. The iterative solvers approximate it.
    relevance_ : ndarray of shape (columns,)
        Each column's share of how much the prediction moves when one column is shuffled.
    warp_ : callable or None
        The map of the target that was chosen. `kernel_` and `noise_` are then of its values.
    heteroscedastic_ : bool
        Whether the spread was found to vary with the inputs.
    solver_ : str
        The solver that ran.
    converged_ : bool
        False if an iterative solver stopped short, which also gives a `ConvergenceWarning`.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray
        Their names, if X was a table.
    notices_ : list of str
        What the fit noticed about the data, such as columns that it left out.

    References
    ----------
    .. [1] C. Rasmussen and C. Williams, "Gaussian Processes for Machine Learning", MIT Press, 2006.
    .. [2] F. Schäfer, M. Katzfuss and H. Owhadi, "Sparse Cholesky factorization by Kullback–Leibler
       minimization", SIAM Journal on Scientific Computing 43(3), 2021. This is the preconditioner
       of "cg".
    .. [3] A. Rudi, L. Carratino and L. Rosasco, "FALKON: an optimal large scale kernel method",
       NIPS, 2017. This is the solver "nystrom".
    .. [4] E. Snelson, C. Rasmussen and Z. Ghahramani, "Warped Gaussian processes", NIPS 16, 2004.

    Examples
    --------
    >>> import gramless as gl
    >>> model = gl.GaussianProcess("gaussian(1)", noise=0.1, optimize=False, normalize=False)
    >>> mean, std = model.fit([[0], [1]], [1, 3]).predict([[0.5]], return_std=True, noisy=False)
    >>> print(mean.round(6), (std**2).round(6))
    [2.068517] [0.08727]
    """

    _departures: Departures
    _centre: Floats
    _scale: Floats
    _relevance: Floats | None

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        noise: float | None = None,
        optimize: bool = True,
        normalize: bool = True,
        *,
        solver: str = "auto",
        rng: Seed = 0,
        warp: bool = False,
        heteroscedastic: bool = False,
    ) -> None:
        self.kernel = kernel
        self.noise = noise
        self.optimize = optimize
        self.normalize = normalize
        self.solver = solver
        self.rng = rng
        self.warp = warp
        self.heteroscedastic = heteroscedastic

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the hyperparameters, and condition on the data.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            One observation a row. A table may mix numbers, dates, categories and documents.
        y : array-like of shape (rows,) or (rows, targets)
            The targets. Several share the hyperparameters.

        Returns
        -------
        self
        """
        rows, given = self._first_rows(X)
        values = inputs.targets(self, y, len(rows))
        if self.warp and values.size == len(values):
            usable, notices = warping.without_outliers(values.ravel())
            rows, values, self.notices_ = rows.take(usable), values[usable], self.notices_ + notices
        return self._learn(rows, values, given)

    def predict(
        self, X: Any, return_std: bool = False, return_cov: bool = False, *, noisy: bool = True
    ) -> Any:
        """Predict the mean and, if asked, its standard deviation or covariance.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            Rows with the fitted columns.
        return_std, return_cov : bool, default False
            Also return the standard deviation or the covariance, but not both.
        noisy : bool, default True
            Whether those are of a new observation y, or else of the function f.

        Returns
        -------
        mean : ndarray of shape (rows,)
            With several targets, this and the other results have a last axis for them.
        std : ndarray of shape (rows,)
            Only with `return_std`.
        cov : ndarray of shape (rows, rows)
            Only with `return_cov`.
        """
        if return_std and return_cov:
            raise InputError("Ask for return_std or return_cov, but not for both.")
        rows = self._more_rows(X)
        if return_std or (self.warp_ and not return_cov):
            found = self._forecasts(rows, noisy)
            return (found.mean, found.std) if return_std else found.mean
        mean = self._departures.unwarped(self._mean(rows))
        if not return_cov:
            return mean
        if self.warp_:
            raise InputError("A warped target has no closed covariance. Draw with sample_y.")
        _require_room_for_covariance(rows)
        return mean, np.multiply.outer(self._covariance(rows, noisy), self._scale**2)

    def predict_interval(self, X: Any, level: float = 0.95) -> tuple[Floats, Floats]:
        """Predict bounds that should hold a new observation of each row.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            Rows with the fitted columns.
        level : float, default 0.95
            The share of observations to cover. Equal shares are left out below and above.

        Returns
        -------
        lower, upper : ndarray of shape (rows,)
            With `warp` or `heteroscedastic`, they need not lie evenly about the mean.
        """
        return self._forecasts(self._more_rows(X)).interval(checks.share("level", level))

    def sample_y(
        self, X: Any, n_samples: int = 1, rng: Seed = None, *, noisy: bool = False
    ) -> Floats:
        """Draw jointly at the rows from the posterior, or before `fit` from the prior.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            Where to draw. It takes O(rows³) time.
        n_samples : int, default 1
            The number of draws.
        rng : int, Generator or None
            Seeds the draws.
        noisy : bool, default False
            Whether the draws are of observations y, or else of the function f.

        Returns
        -------
        ndarray of shape (rows, n_samples) or (rows, targets, n_samples)
        """
        draws, generator = checks.whole("n_samples", n_samples), checks.generator(rng)
        if self.__sklearn_is_fitted__():
            _require_room_for_covariance(rows := self._more_rows(X))
            mean, scale, departures = self._mean(rows), self._scale, self._departures
            covariance, noise = self._covariance(rows, noisy), 0.0
        else:
            rows, kernel = self._prior(X)
            _require_room_for_covariance(rows)
            mean, scale, noise = np.zeros(len(rows)), np.ones(()), self.noise or 0.0
            covariance, departures = (kernel or Matern())(rows), Departures()
        variances, axes = np.linalg.eigh(covariance)
        root = axes * np.sqrt(variances.clip(0) + noise * noisy)
        normals = np.tensordot(root, generator.normal(size=(*mean.shape, draws)), 1)
        return departures.unwarped(mean[..., None] + scale[..., None] * normals)

    def _prior(self, data: Any) -> tuple[Rows, Kernel | None]:
        """Return the rows and the kernel for a draw before `fit`, and leave the model as it is."""
        return as_rows(in_memory(data, "X"), "X"), self._given_kernel()

    @property
    def relevance_(self) -> Floats:
        """Each column's share of how much the prediction moves when one column is shuffled."""
        check_is_fitted(self)
        if isinstance(self._posterior.mean.centres.values[0, 0], Bag):
            raise AttributeError("A model of bags has no relevance_.")
        if self._relevance is None:
            columns = self._design.columns if self._design else None
            self._relevance = relevance(self._posterior.mean, columns)
        return self._relevance

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_posterior")

    @property
    def _function(self) -> solvers.Expansion:
        return self._posterior.mean

    def _mean(self, rows: Rows) -> Floats:
        return (
            self._posterior.mean(rows).reshape(-1, *self._scale.shape) * self._scale + self._centre
        )

    def _forecasts(self, rows: Rows, noisy: bool = True) -> Forecasts:
        means, variances = self._mean(rows), self._posterior.uncertainty.variance(rows)
        spreads = np.sqrt(variances + self.noise_ * noisy) * self._factors(rows, means, variances)
        return Forecasts(means, np.multiply.outer(spreads, self._scale), self._departures)

    def _covariance(self, rows: Rows, noisy: bool) -> Floats:
        covariance = self._posterior.uncertainty.covariance(rows)
        variances = covariance.diagonal().clip(0)
        np.fill_diagonal(covariance, variances + self.noise_ * noisy)
        if self.heteroscedastic_:
            factors = self._factors(rows, self._mean(rows), variances)
            covariance *= np.outer(factors, factors)
        return covariance

    def _factors(self, rows: Rows, means: Floats, variances: Floats) -> Floats:
        if (noise := self._departures.noise) is None:
            return np.ones(len(rows))
        scaled = ((means - self._centre) / self._scale).ravel()
        return noise.factors(rows, scaled, variances + self.noise_)

    def _left_out(self, rows: Rows, values: Floats) -> Floats:
        """Predict each of these rows from the others. `values` is (rows, outputs)."""
        lower = dense.cholesky(dense.within(self.kernel_, rows), self.noise_)
        return values - dense.left_out(lower, dense.forward(lower, values - self._centre))

    def _stored(self, target: str | None = None, bag: str | None = None) -> storage.Model:
        parts = self._design, self._centre, self._scale, self._posterior, target, bag
        more = self._departures, self._extent
        return storage.Model(self._stored_as(), self._options(), self.n_features_in_, *parts, *more)

    @classmethod
    def _from_stored(cls, stored: Any) -> Self:
        model = cls._restored(stored)
        model._centre = stored.centre
        model._scale = stored.scale
        model._departures = stored.departures
        model._extent = stored.extent
        if stored.extent is None:
            model._extent = extent(stored.posterior.sample or stored.posterior.mean.centres)
        return model._adopt(stored.posterior)

    def _learn(self, rows: Rows, values: Floats, given: Kernel | None) -> Self:
        noise = None if self.noise is None else checks.positive("noise", self.noise, or_zero=True)
        if (self.warp or self.heteroscedastic) and values.size > len(values):
            raise InputError("`warp` and `heteroscedastic` need a single target.")
        rows, values, solver = self._shuffled(rows, values)
        scaling = Scaling(rows, np.ones(len(rows)), by_column=self.normalize)
        local, regularised = solver != "nystrom", self.kernel is None
        search = learning.HyperparameterSearch(given, noise, scaling, values, local, regularised)
        fixed = _NOISE_WITHOUT_A_SEARCH if noise is None else noise

        def unlearnt(_: object = None) -> tuple[Kernel, float]:
            return learning.starting_kernel(given, scaling), fixed

        self._departures = Departures()
        if self.warp:
            warp = warping.best(rows, values.ravel(), search.rough if self.optimize else unlearnt)
            self._departures = Departures(warp).spanning(values)
        values = self._warped(values)
        self._centre, self._scale = np.zeros(values.shape[1:]), np.ones(values.shape[1:])
        if self.normalize:
            self._centre, spread = np.array(values.mean(axis=0)), warping.spreads_of(values)
            self._scale = np.where(spread > 0, spread, 1.0)
        self.notices_ = self.notices_ + _notices(rows, values, self.optimize, self.warp)
        targets = self._scaled(values)
        kernel, noise = replace(search, targets=targets).run() if self.optimize else unlearnt()
        exact = solver == "cholesky" and len(rows) <= learning.MOST_WHOLE_ROWS
        calibrate = self.optimize and self.noise is None and not exact and len(rows) >= 1000
        with_errors = self.heteroscedastic and len(rows) >= varying_noise.FEWEST_ROWS and noise > 0
        posterior, errors = Posterior.fit(
            kernel, noise, rows, targets, solver, calibrate, with_errors
        )
        self._departures = replace(self._departures, noise=errors and VaryingNoise.fit(errors))
        return self._adopt(posterior)

    def _condition(self, rows: Rows, values: Floats) -> Self:
        """Condition on these rows instead, and keep all that was learnt."""
        rows, values, solver = self._shuffled(rows, values)
        if self.warp:
            self._departures = self._departures.spanning(values)
        targets = self._scaled(self._warped(values))
        return self._adopt(
            Posterior.fit(self.kernel_, self.noise_, rows, targets, solver, False)[0]
        )

    def _shuffled(self, rows: Rows, values: Floats) -> tuple[Rows, Floats, str]:
        solver = checks.one_of("solver", self.solver, ["auto", *solvers.SOLVERS])
        order, self._extent = checks.generator(self.rng).permutation(len(rows)), extent(rows)
        return rows.take(order), values[order], solvers.choose(solver, len(rows))

    def _warped(self, values: Floats) -> Floats:
        """Warp the fitted targets, and note the Jacobian that their likelihood then needs."""
        if (warp := self._departures.warp) is None:
            return values
        self._departures = replace(self._departures, log_slope=float(warp.log_slopes(values).sum()))
        return warp(values)

    def _scaled(self, warped: Floats) -> Floats:
        return np.asarray((warped - self._centre) / self._scale).reshape(len(warped), -1)

    def _adopt(self, posterior: Posterior) -> Self:
        self._posterior, self._relevance = posterior, None
        self.kernel_, self.noise_ = posterior.mean.kernel, posterior.noise
        self.solver_, self.converged_ = posterior.solver, posterior.converged
        units = posterior.count * float(np.log(self._scale).sum())
        self.log_marginal_likelihood_ = (
            posterior.log_likelihood - units + self._departures.log_slope
        )
        self.warp_, self.heteroscedastic_ = self._departures.warp, bool(self._departures.noise)
        return self


def _notices(rows: Rows, values: Floats, optimize: bool, warp: bool) -> list[str]:
    squares, found = ((values - values.mean(axis=0)) ** 2).reshape(len(values), -1), []
    if not warp and len(values) >= 50 and (ruled := 4 * squares > squares.sum(axis=0)).any():
        found.append(
            f"One value, {values.reshape(ruled.shape)[ruled][0]:g}, makes over a quarter of the "
            "target's variance, and so rules the fit. Check it, or use `warp`."
        )
    if optimize and groups(rows).max() >= MOST_BANDWIDTHS:
        found.append(
            f"With more than {MOST_BANDWIDTHS} columns, all count alike. If few of them matter, "
            "leave out others."
        )
    return found


def _require_room_for_covariance(rows: Rows) -> None:
    dense.require_room(len(rows), len(rows), "The covariance", "Ask for fewer rows at once.")
