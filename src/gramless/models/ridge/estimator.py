"""Kernel ridge regression."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Floats, Ints, Seed
from gramless.engine.schedule import serial_blas
from gramless.kernels import Gaussian, Kernel, Linear, _tree
from gramless.kernels._base import Standardised
from gramless.models import inputs, outliers, solvers
from gramless.models.base import DualCoefficients, Predicting
from gramless.models.design import extent
from gramless.models.observations import Observations
from gramless.models.ridge import primal, tuning
from gramless.models.ridge.leave_one_out import TuningSample
from gramless.models.scaling import Scaling, default_kernel, stretched
from gramless.models.series import cycles


class Ridge(MultiOutputMixin, RegressorMixin, DualCoefficients, Predicting, BaseEstimator, ABC):  # type: ignore[misc]
    """The base of estimators that minimise Σ wᵢ (yᵢ − intercept − f(xᵢ))² + penalty ‖f‖²."""

    _STORED: tuple[str, ...] = (
        "kernel_", "penalty_", "solver_", "converged_", "_function", "_centre", "_scale",
        "_places", "_extent", "outliers_",
    )  # fmt: skip
    penalty: float | None
    fit_intercept: bool
    normalize: bool
    solver: str
    rng: Seed
    robust: bool | None
    _places: Ints | None = None

    @serial_blas()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose whatever was left open by leave-one-out, and fit the model.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            One observation a row. `BasisRegression` takes no documents, and sparse rows only with a
            basis of your own.
        y : array-like of shape (rows,) or (rows, targets)
            The targets. Several share the hyperparameters, and count alike whatever their units.
        sample_weight : float or array-like of shape (rows,), optional
            The weights w, which can't be negative. Rows of weight 0 are left out.

        Returns
        -------
        self
        """
        penalty = self.penalty
        penalty = None if penalty is None else checks.positive("penalty", penalty, or_zero=True)
        solver = checks.one_of("solver", self.solver, ["auto", "primal", *solvers.SOLVERS])
        rows, given = self._first_rows(X)
        weights = inputs.sample_weights(sample_weight, len(rows))
        seen = self._without_wild(
            Observations.of(rows, inputs.targets(self, y, len(rows)), weights), given
        )
        seen = seen.take(checks.generator(self.rng).permutation(len(seen)))
        sample, self._extent, self._places = self._sample(seen), extent(seen.rows), None
        dual = solvers.choose("auto" if solver == "primal" else solver, len(sample.rows))
        kernel_at = self._kernels(given, sample)
        self.kernel_, self.converged_ = kernel_at(1), True
        explicit = primal.ExplicitKernel.of(self.kernel_, sample)
        self._function: primal.Primal | solvers.Expansion
        if explicit and _is_primal(solver, len(explicit.centre), len(sample.rows)):
            decomposed = primal.Decomposition(explicit, sample)
            self.penalty_ = decomposed.choice(None).penalty if penalty is None else penalty
            self._function, self.solver_ = decomposed.function(self.penalty_), "primal"
            return self
        if solver == "primal":
            raise InputError(
                f"The solver 'primal' needs a kernel with up to {primal.MOST_FEATURES:,} explicit "
                "features, such as Linear, Polynomial or FeatureMap."
            )
        kernel, self.penalty_ = tuning.search(
            lambda factor: explicit or kernel_at(factor), sample, penalty, local=dual != "nystrom"
        )
        noise = self.penalty_ / sample.weights
        solved = solvers.SOLVERS[dual](
            solvers.KernelSystem(kernel, sample.rows, sample.targets, noise)
        )
        self.kernel_ = self.kernel_ if explicit else kernel
        self._function, self.solver_, self.converged_ = solved.mean, dual, solved.converged
        self._places = seen.places if solved.sample is None else None
        return self

    @serial_blas()
    def predict(self, X: Any) -> Floats:
        """Predict the targets.

        Parameters
        ----------
        X : array-like, sparse array, table or list of str
            Rows with the fitted columns.

        Returns
        -------
        ndarray of shape (rows,) or (rows, targets)
        """
        rows = self._more_rows(X)
        values = self._function(rows).reshape(-1, *self._scale.shape)
        return np.asarray(values * self._scale + self._centre)

    @property
    def intercept_(self) -> Any:
        """The targets' weighted mean or, with explicit features, the value where those are 0."""
        is_explicit = isinstance(self._function.kernel, primal.ExplicitKernel)
        return self._line()[1] if is_explicit else self._centre

    @property
    def coef_(self) -> Floats:
        """The coefficient of each explicit feature: (features,) or (outputs, features).

        Those of `Linear` are in the data's units. Others are of features of the scaled columns.
        """
        return self._line()[0]

    @serial_blas()
    def _line(self) -> tuple[Floats, Any]:
        found, kernel = self._function, self.kernel_
        if not isinstance(found.kernel, primal.ExplicitKernel):
            raise AttributeError("Only a kernel with explicit features has coef_.")
        if isinstance(found, primal.Primal):
            slopes = found.coefficients
        else:
            slopes = found.kernel._features(found.centres).T @ found.weights
        slopes = (slopes.reshape(-1, *self._scale.shape) * self._scale).T
        origin = found.kernel.centre
        if isinstance(kernel, Standardised) and kernel.kernel == Linear():
            slopes, origin = slopes / kernel.scale, origin * kernel.scale + kernel.centre
        return slopes, self._centre - slopes @ origin

    @abstractmethod
    def _kernels(self, given: Kernel | None, sample: TuningSample) -> Callable[[float], Kernel]:
        """Return a function from a factor on the open bandwidths to the kernel."""

    @property
    def _tunes_itself(self) -> bool:
        return self.penalty is None

    def _without_wild(self, seen: Observations, given: Kernel | None) -> Observations:
        wild = seen.take(slice(0))
        if (given is None and self.penalty is None) if self.robust is None else self.robust:
            seen, wild = outliers.without_wild(seen, given, self.rng)
        self.outliers_ = wild.places
        self.notices_ = self.notices_ + outliers.notices(wild, wild.places.tolist())
        return seen

    def _sample(self, seen: Observations) -> TuningSample:
        values, weights = seen.values, seen.weights
        shares = weights / weights.sum()
        self._centre = np.array(values[0] + shares @ (values - values[0])) * self.fit_intercept
        spread = np.sqrt(shares @ (values - self._centre) ** 2)
        self._scale = np.where(spread > 0, spread, 1.0)
        targets = ((values - self._centre) / self._scale).reshape(len(seen), -1)
        return TuningSample(seen.rows, targets, weights, shares * self.fit_intercept)


def _is_primal(solver: str, features: int, rows: int) -> bool:
    cheaper = solver == "auto" and features <= rows
    return (cheaper or solver == "primal") and features <= primal.MOST_FEATURES


class KernelRidge(Ridge):
    """Kernel ridge regression, tuned by leave-one-out in closed form.

    It finds the f that minimises Σ wᵢ (yᵢ − intercept − f(xᵢ))² + penalty ‖f‖², in the kernel's
    norm.

    Parameters
    ----------
    kernel : Kernel or str, optional
        A kernel or its text, by default Gaussian. Bandwidths that it leaves open are chosen by
        leave-one-out. Lengths are in the data's own units.
    penalty : float, optional
        Zero or a positive number. By default it is chosen by leave-one-out.
    fit_intercept : bool, default True
        Centre the targets, and any explicit features.
    normalize : bool, default True
        Scale open bandwidths, and the columns of dot products, by each column's spread.
    solver : {"auto", "primal", "cholesky", "cg", "nystrom"}, default "auto"
        "auto" takes "primal" for up to 4,096 explicit features, if they are no more than the rows,
        and otherwise chooses as `GaussianProcess` does.
    rng : int, Generator or None, default 0
        Seeds the choice of rows for tuning and pivots.
    robust : bool, optional
        Leave out rows whose target is wild, such as one in a wrong unit. It is on unless you give a
        `kernel` or a `penalty`.

    Attributes
    ----------
    kernel_ : Kernel
        The kernel with its bandwidths set.
    penalty_ : float
        The penalty that was used.
    coef_ : ndarray of shape (features,) or (targets, features)
        Only for a kernel with explicit features. Those of `Linear` are in the data's units.
    intercept_ : float or ndarray
        The targets' weighted mean or, with explicit features, the value where those are 0.
    dual_coef_, X_fit_ : ndarray
        For a kernel without explicit features, the prediction is
        ``kernel_(X, X_fit_) @ dual_coef_ + intercept_``. The solver "primal" has neither.
    outliers_ : ndarray of int
        The places in X of the rows that were left out as wild.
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
    .. [1] C. Saunders, A. Gammerman and V. Vovk, "Ridge regression learning algorithm in dual
       variables", ICML, 1998.
    .. [2] R. Rifkin and R. Lippert, "Notes on regularized least squares", MIT-CSAIL-TR-2007-025,
       2007. It has the closed form of the leave-one-out error.

    Examples
    --------
    >>> import gramless as gl
    >>> model = gl.KernelRidge("linear", penalty=0).fit([[0], [1], [2]], [1, 3, 5])
    >>> print(model.predict([[10]]).round(6), model.solver_)
    [21.] primal
    """

    _STORED_AS = "KernelRidge"

    def __init__(
        self,
        kernel: Kernel | str | None = None,
        penalty: float | None = None,
        *,
        fit_intercept: bool = True,
        normalize: bool = True,
        solver: str = "auto",
        rng: Seed = 0,
        robust: bool | None = None,
    ) -> None:
        self.kernel = kernel
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.normalize = normalize
        self.solver = solver
        self.rng = rng
        self.robust = robust

    def _kernels(self, given: Kernel | None, sample: TuningSample) -> Callable[[float], Kernel]:
        scaling = Scaling(sample.rows, sample.weights, self.normalize)
        kernel = given or default_kernel(sample.rows, Gaussian())
        kernel = cycles.with_periods(kernel, sample.rows, sample.targets)
        kernel = scaling.standardised(kernel, centre=self.fit_intercept)
        ready = scaling.with_bandwidths(kernel)
        if given is None and self.normalize and len(sample.rows) > tuning.MOST_WHOLE_ROWS:
            ready = tuning.with_relevances(ready, sample)
        return lambda factor: _tree.within_bounds(stretched(kernel, ready, factor), sample.rows)
