"""Gaussian process regression."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Floats, Seed
from gramless.engine.schedule import serial_blas
from gramless.kernels import Kernel, Matern
from gramless.kernels._rows import Rows, as_rows
from gramless.linalg import dense
from gramless.models import inputs, outliers
from gramless.models.observations import Observations
from gramless.models.processes.forecasts import Departures
from gramless.models.processes.posterior import Posterior
from gramless.models.processes.regression import ProcessRegression
from gramless.sources.memory import in_memory


class GaussianProcess(MultiOutputMixin, RegressorMixin, ProcessRegression, BaseEstimator):  # type: ignore[misc]
    """Gaussian process regression: y = f(x) + noise, where f has the covariance `kernel`.

    Its mean is k(x, X) (K + noise I)⁻¹ y. With no arguments, it is the model of ``gramless fit``,
    which adapts to the data: it finds trends and cycles along a time, leaves out wild targets, and
    warps the target or lets the noise vary where that helps. With a `kernel` or a `noise`, or
    without `optimize` or `normalize`, it is the textbook's process.

    Parameters
    ----------
    kernel : Kernel or str, optional
        A kernel or its text. By default, the most likely of Matérn 1/2, 3/2, 5/2 and Gaussian, with
        a bandwidth for each column, or a sum of trends and cycles if an input is a time. Lengths
        are in the data's own units.
    noise : float or array-like of shape (rows,), optional
        The variance of the noise, or None to learn it. Without `optimize`, None means 0.1. If each
        row has its own, new rows get their mean.
    optimize : bool, default True
        Maximise the marginal likelihood over all the kernel's hyperparameters and a weight for each
        of its terms. The kernel's values are a start, unless its `fix` or `bound` holds them. A
        given `noise` stays fixed.
    normalize : bool, default True
        Centre and scale each target, so that `noise` and the kernel's weights are shares of its
        variance, and give each column a scale of its own.
    solver : {"auto", "cholesky", "cg", "nystrom"}, default "auto"
        "auto" takes "cholesky" (O(n³) time) up to 8,000 rows, "cg" (O(n²)) up to 100,000, and past
        that "nystrom" (O(n)), which is approximate.
    rng : int, Generator or None, default 0
        Seeds the choice of rows for the search, pivots and calibration.
    warp : bool, optional
        Model a logarithm or a root of the target, if that surely predicts better, and keep bounds
        to values that the target can have. This and the next two are on if the model adapts.
    heteroscedastic : bool, optional
        Let the spread vary with the inputs, if that surely predicts left-out rows better. It takes
        200 rows, or 50 for counts. This and `warp` need a single target.
    robust : bool, optional
        Leave out rows whose target is wild, such as one in a wrong unit. It is also on with `warp`.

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
    outliers_ : ndarray of int
        The places in X of the rows that were left out as wild.
    structure_ : str or None
        What was found along a time, such as "a rising trend, and a cycle of one year".
    dual_coef_, X_fit_ : ndarray
        The mean of the warped target is ``kernel_(X, X_fit_) @ dual_coef_ + intercept_``.
    intercept_ : float or ndarray
        The prior mean.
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
    .. [5] D. Duvenaud, J. Lloyd, R. Grosse, J. Tenenbaum and Z. Ghahramani, "Structure discovery in
       nonparametric regression through compositional kernel search", ICML, 2013.
    .. [6] G. Corani, A. Benavoli and M. Zaffalon, "Time series forecasting with Gaussian processes
       needs priors", ECML PKDD, 2021.
    .. [7] G. Box and G. Tiao, "A Bayesian approach to some outlier problems", Biometrika 55(1),
       1968.

    Examples
    --------
    >>> import gramless as gl
    >>> model = gl.GaussianProcess("gaussian(1)", noise=0.1, optimize=False, normalize=False)
    >>> mean, std = model.fit([[0], [1]], [1, 3]).predict([[0.5]], return_std=True, noisy=False)
    >>> print(mean.round(6), (std**2).round(6))
    [2.068517] [0.08727]
    """

    @serial_blas()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the hyperparameters, and condition on the data.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            One observation a row. A table may mix numbers, dates, categories and documents.
        y : array-like of shape (rows,) or (rows, targets)
            The targets. Several share the hyperparameters.
        sample_weight : float or array-like of shape (rows,), optional
            A row's noise is divided by its weight, and rows of weight 0 are left out. A noise that
            is learnt is that of a row of the median weight, as new rows are taken to be.

        Returns
        -------
        self
        """
        rows, given = self._first_rows(X)
        values = inputs.targets(self, y, len(rows))
        weights = inputs.sample_weights(sample_weight, len(rows))
        noises = inputs.noise_ratios(self.noise, len(rows))
        seen, wild = self._without_wild(Observations.of(rows, values, weights, noises), given)
        self.notices_ = self.notices_ + outliers.notices(wild, wild.places.tolist())
        return self._learn(seen, given, self._time_axis(seen))

    @serial_blas()
    def predict(
        self, X: Any, return_std: bool = False, return_cov: bool = False, *, noisy: bool = True
    ) -> Any:
        """Predict the mean and, if asked, its standard deviation or covariance.

        Before `fit`, those are the prior's. Rows far outside the fitted ones get a warning.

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
            Only with `return_cov`. For a warped target, it has the target's variances and the
            correlations of the warped values.
        """
        if return_std and return_cov:
            raise InputError("Ask for return_std or return_cov, but not for both.")
        if not self.__sklearn_is_fitted__() and (
            return_std or return_cov or self.kernel is not None
        ):
            return self._predict_prior(X, return_std, return_cov, noisy)
        rows = self._more_rows(X)
        if not (return_std or return_cov or self.warp_):
            return self._process.departures.unwarped(self._process.means(rows))
        if not return_cov:
            found = self._forecasts(rows, noisy)
            return (found.mean, found.std) if return_std else found.mean
        _require_room_for_covariance(rows)
        uncertain = self._process.posterior.uncertainty.covariance(rows)
        found = self._process.forecasts(rows, uncertain.diagonal().clip(0), noisy)
        covariance, spreads = self._covariance(rows, uncertain, noisy), found.spreads
        if self.warp_:
            slopes = found.std.ravel() / np.where(spreads > 0, spreads, 1).ravel()
            covariance *= np.outer(slopes, slopes)
        return found.mean, np.multiply.outer(covariance, self._process.scale**2)

    @serial_blas()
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
            With `warp` or `heteroscedastic`, they need not lie evenly about the mean. With `warp`,
            those of counts are whole numbers.
        """
        return self._forecasts(self._more_rows(X)).interval(checks.share("level", level))

    @serial_blas()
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
            mean, scale = self._process.means(rows), self._process.scale
            uncertain = self._process.posterior.uncertainty.covariance(rows)
            covariance = self._covariance(rows, uncertain, noisy)
            departures = self._process.departures
        else:
            mean, covariance = self._predict_prior(X, False, True, noisy)
            scale, departures = np.ones(()), Departures()
        variances, axes = np.linalg.eigh(covariance)
        root = axes * np.sqrt(variances.clip(0))
        normals = np.tensordot(root, generator.normal(size=(*mean.shape, draws)), 1)
        return departures.unwarped(mean[..., None] + scale[..., None] * normals)

    @serial_blas()
    def log_marginal_likelihood(
        self, kernel: Kernel | str | None = None, noise: float | None = None
    ) -> float:
        """Return the log marginal likelihood of the fitted targets, at some hyperparameters.

        Parameters
        ----------
        kernel : Kernel or str, optional
            It takes the place of `kernel_`, as it is: nothing is tuned, and no weight is added.
        noise : float, optional
            It takes the place of `noise_`.

        Returns
        -------
        float
            That of the targets in their own units. It costs one solve, and changes nothing.

        Raises
        ------
        InputError
            If the solver was "nystrom", which doesn't keep the targets.
        """
        self._require_a_fit()
        if kernel is None and noise is None:
            return self.log_marginal_likelihood_
        fitted = self._process.posterior
        if fitted.sample is not None:
            raise InputError("The solver 'nystrom' keeps no targets. Fit again without `optimize`.")
        data = fitted.data()
        tried = self.kernel_ if kernel is None else self._by_name(kernel)._fitted(data.rows)
        noise = self.noise_ if noise is None else checks.positive("noise", noise, or_zero=True)
        other = Posterior.fit(tried, noise, data, self.solver_, calibrate=False).posterior
        return self.log_marginal_likelihood_ + other.log_likelihood - fitted.log_likelihood

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.kernel is None  # A kernel has a prior to predict from.
        return tags

    def _prior(self, data: Any) -> tuple[Rows, Kernel | None]:
        """Return the rows and the kernel before `fit`, and leave the model as it is."""
        return as_rows(in_memory(data, "X"), "X"), self._given_kernel()

    def _predict_prior(self, data: Any, return_std: bool, return_cov: bool, noisy: bool) -> Any:
        rows, kernel = self._prior(data)
        mean, gram = np.zeros(len(rows)), dense.within((kernel or Matern())._fitted(rows), rows)
        noise = (inputs.noise(self.noise) or 0.0) * noisy
        if return_cov:
            _require_room_for_covariance(rows)
            return mean, gram.entries()[0] + noise * np.eye(len(rows))
        return (mean, np.sqrt(gram.diagonal()[0] + noise)) if return_std else mean

    def _covariance(self, rows: Rows, covariance: Floats, noisy: bool) -> Floats:
        """Overwrite the function's covariance with the warped targets', in units of their scale."""
        variances = covariance.diagonal().clip(0)
        np.fill_diagonal(covariance, variances + self.noise_ * noisy)
        factors = self._process.spread_factors(rows, self._process.means(rows), variances)
        covariance *= factors
        covariance *= factors[:, None]
        return covariance


def _require_room_for_covariance(rows: Rows) -> None:
    dense.require_room(len(rows), len(rows), "The covariance", "Ask for fewer rows at once.")
