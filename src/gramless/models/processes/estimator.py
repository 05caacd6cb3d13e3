"""Gaussian process regression."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from gramless import _checks
from gramless._errors import InputError
from gramless._types import Floats, Seed
from gramless.kernels import Kernel, Matern
from gramless.kernels._rows import Bag, Rows, as_rows
from gramless.linalg import dense
from gramless.models import inputs, solvers
from gramless.models.base import Estimator, one_of
from gramless.models.processes import learning, storage
from gramless.models.processes.likelihood import MOST_BANDWIDTHS
from gramless.models.processes.posterior import Posterior
from gramless.models.processes.relevance import relevance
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

    Examples
    --------
    >>> import gramless as gl
    >>> model = gl.GaussianProcess("gaussian(1)", noise=0.1, optimize=False, normalize=False)
    >>> mean, std = model.fit([[0], [1]], [1, 3]).predict([[0.5]], return_std=True, noisy=False)
    >>> print(mean.round(6), (std**2).round(6))
    [2.068517] [0.08727]
    """

    _STORED_AS = "GaussianProcess"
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
    ) -> None:
        self.kernel = kernel
        self.noise = noise
        self.optimize = optimize
        self.normalize = normalize
        self.solver = solver
        self.rng = rng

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
        return self._learn(rows, inputs.targets(self, y, len(rows)), given)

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
        if return_std:
            return self._with_spreads(rows, noisy)
        if not return_cov:
            return self._mean(rows)
        _require_room_for_covariance(rows)
        covariance = self._posterior.uncertainty.covariance(rows)
        np.fill_diagonal(covariance, covariance.diagonal().clip(0) + self.noise_ * noisy)
        return self._mean(rows), np.multiply.outer(covariance, self._scale**2)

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
        draws, generator = _checks.whole("n_samples", n_samples), _checks.generator(rng)
        if self.__sklearn_is_fitted__():
            _require_room_for_covariance(rows := self._more_rows(X))
            mean, scale, noise = self._mean(rows), self._scale, self.noise_
            covariance = self._posterior.uncertainty.covariance(rows)
        else:
            rows, kernel = self._prior(X)
            _require_room_for_covariance(rows)
            mean, scale, noise = np.zeros(len(rows)), np.ones(()), self.noise or 0.0
            covariance = (kernel or Matern())(rows)
        variances, axes = np.linalg.eigh(covariance)
        root = axes * np.sqrt(variances.clip(0) + noise * noisy)
        normals = np.tensordot(root, generator.normal(size=(*mean.shape, draws)), 1)
        return np.asarray(mean[..., None] + scale[..., None] * normals)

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

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model atomically, to a versioned file that holds no code.

        Parameters
        ----------
        path : str or path
            The file to write. It will hold rows of the fitted data.

        Raises
        ------
        InputError
            If the kernel contains a function of your own.
        """
        check_is_fitted(self)
        storage.save(self._stored(), Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` or ``gramless fit`` wrote.

        Parameters
        ----------
        path : str or path
            The model's file.

        Returns
        -------
        GaussianProcess
            The fitted model.

        Raises
        ------
        InputError
            If the file is damaged, or holds a model of another class.
        """
        if (stored := storage.load(Path(path))).estimator != cls._STORED_AS:
            raise InputError(f"{path} holds a {stored.estimator}. Open it with that class's load.")
        return cls._from_stored(stored)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_posterior")

    def _mean(self, rows: Rows) -> Floats:
        return (
            self._posterior.mean(rows).reshape(-1, *self._scale.shape) * self._scale + self._centre
        )

    def _with_spreads(self, rows: Rows, noisy: bool = True) -> tuple[Floats, Floats]:
        spreads = np.sqrt(self._posterior.uncertainty.variance(rows) + self.noise_ * noisy)
        return self._mean(rows), np.multiply.outer(spreads, self._scale)

    def _left_out(self, rows: Rows, values: Floats) -> Floats:
        """Predict each of these rows from the others. `values` is (rows, outputs)."""
        lower = dense.cholesky(dense.within(self.kernel_, rows), self.noise_)
        return values - dense.left_out(lower, dense.forward(lower, values - self._centre))

    def _stored(self, target: str | None = None, bag: str | None = None) -> storage.Model:
        seed = self.rng if isinstance(self.rng, int | np.integer) else None
        options = self.get_params(deep=False) | {"rng": seed}
        parts = self._design, self._centre, self._scale, self._posterior
        return storage.Model(self._STORED_AS, options, self.n_features_in_, *parts, target, bag)

    @classmethod
    def _from_stored(cls, stored: storage.Model) -> Self:
        model = cls(**stored.options)
        model._design, model._centre, model._scale = stored.design, stored.centre, stored.scale
        model.n_features_in_, model.notices_ = stored.width, []
        if stored.design:
            model.feature_names_in_ = np.array(stored.design.columns, object)
            model.notices_ = stored.design.notices
        return model._adopt(stored.posterior)

    def _learn(self, rows: Rows, values: Floats, given: Kernel | None) -> Self:
        noise = None if self.noise is None else _checks.positive("noise", self.noise, or_zero=True)
        self._centre, self._scale = np.zeros(values.shape[1:]), np.ones(values.shape[1:])
        if self.normalize:
            self._centre, spread = np.array(values.mean(axis=0)), (values - values[0]).std(axis=0)
            self._scale = np.where(spread > 0, spread, 1.0)
        rows, targets, solver = self._shuffled(rows, values)
        self.notices_ = self.notices_ + _notices(rows, values, self.optimize)
        scaling = Scaling(rows, np.ones(len(rows)), by_column=self.normalize)
        if self.optimize:
            local, guarded = solver != "nystrom", self.kernel is None
            kernel, noise = learning.HyperparameterSearch(
                given, noise, scaling, targets, local, guarded
            ).run()
        else:
            kernel = learning.starting_kernel(given, scaling)
        noise = _NOISE_WITHOUT_A_SEARCH if noise is None else noise
        exact = solver == "cholesky" and len(rows) <= learning.MOST_WHOLE_ROWS
        calibrate = self.optimize and self.noise is None and not exact and len(rows) >= 1000
        return self._adopt(Posterior.fit(kernel, noise, rows, targets, solver, calibrate))

    def _condition(self, rows: Rows, values: Floats) -> Self:
        """Condition on these rows instead, and keep the hyperparameters and the scales."""
        shuffled = self._shuffled(rows, values)
        return self._adopt(Posterior.fit(self.kernel_, self.noise_, *shuffled, calibrate=False))

    def _shuffled(self, rows: Rows, values: Floats) -> tuple[Rows, Floats, str]:
        solver = one_of("solver", self.solver, ["auto", *solvers.SOLVERS])
        order = _checks.generator(self.rng).permutation(len(rows))
        targets = ((values[order] - self._centre) / self._scale).reshape(len(rows), -1)
        return rows.take(order), targets, solvers.choose(solver, len(rows))

    def _adopt(self, posterior: Posterior) -> Self:
        self._posterior, self._relevance = posterior, None
        self.kernel_, self.noise_ = posterior.mean.kernel, posterior.noise
        self.solver_, self.converged_ = posterior.solver, posterior.converged
        units = posterior.count * float(np.log(self._scale).sum())
        self.log_marginal_likelihood_ = posterior.log_likelihood - units
        return self


def _notices(rows: Rows, values: Floats, optimize: bool) -> list[str]:
    squares, found = ((values - values.mean(axis=0)) ** 2).reshape(len(values), -1), []
    if len(values) >= 50 and (ruled := 4 * squares > squares.sum(axis=0)).any():
        found.append(
            f"One value, {values.reshape(ruled.shape)[ruled][0]:g}, makes over a quarter of the "
            "target's variance, and so rules the fit. Check it, or fit the target's logarithm."
        )
    if optimize and groups(rows).max() >= MOST_BANDWIDTHS:
        found.append(
            f"With more than {MOST_BANDWIDTHS} columns, all count alike. If few of them matter, "
            "leave out others."
        )
    return found


def _require_room_for_covariance(rows: Rows) -> None:
    dense.require_room(len(rows), len(rows), "The covariance", "Ask for fewer rows at once.")
