"""Ridge regression on a fixed set of basis functions."""

from collections.abc import Callable
from dataclasses import replace
from math import comb
from typing import Any

import numpy as np

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Seed
from gramless.kernels import FeatureMap, Gaussian, Kernel
from gramless.kernels._stationary import Stationary
from gramless.linalg import dense
from gramless.models.ridge import leave_one_out, primal, tuning
from gramless.models.ridge.estimator import Ridge
from gramless.models.ridge.leave_one_out import TuningSample
from gramless.models.ridge.primal import Monomials, Waves
from gramless.models.scaling import Scaling, stretched

_SIZES = {"polynomial": range(1, 11), "fourier": (1, 2, 4, 8, 16, 32), "random_fourier": (256,)}
"""The sizes that are tried for each basis: round figures, as each one costs a fit."""
_MOST_CHOSEN = 512
"""A basis isn't grown past this many features: a round figure, as a fit costs their square."""
_ROWS_TO_CHOOSE = 4096
"""The rows on which sizes are compared: a round figure that trades noise against time."""


class BasisRegression(Ridge):
    """Ridge regression on a fixed basis: y = intercept + Σ coefⱼ φⱼ(x), with the penalty ‖coef‖².

    Parameters
    ----------
    basis : {"polynomial", "fourier", "random_fourier"} or callable, default "polynomial"
        "polynomial" is all monomials up to degree `size`. "fourier" is `size` sines and cosines of
        each column. "random_fourier" is `size` of each in random directions, which approach the
        Gaussian kernel. A function maps a 2-D array of rows to their features.
    size : int, optional
        By default it is chosen by leave-one-out, or is 256 for "random_fourier".
    penalty : float, optional
        By default it is chosen by leave-one-out. 0 is least squares.
    length : float, optional
        In the data's units. For "fourier" it is the period, by default twice each column's range.
        For "random_fourier" it is the bandwidth, by default from leave-one-out.
    fit_intercept : bool, default True
        Fit an intercept, which is not penalised.
    normalize : bool, default True
        Standardise the columns of a polynomial, and scale a bandwidth to each column.
    solver : {"auto", "primal", "cholesky", "cg", "nystrom"}, default "auto"
        As in `KernelRidge`.
    rng : int, Generator or None, default 0
        Seeds the random directions, and the choice of rows for tuning and pivots.
    robust : bool, optional
        Leave out rows whose target is wild. It is on unless you give a `penalty`.

    Attributes
    ----------
    size_ : int
        The size that was used, unless `basis` is a function.
    coef_ : ndarray of shape (features,) or (targets, features)
        The coefficients. With `normalize`, those of a polynomial are of the standardised columns.
    intercept_ : float or ndarray
        The prediction where all features are 0.
    kernel_, penalty_, outliers_, solver_, converged_, n_features_in_, feature_names_in_, notices_
        As in `KernelRidge`.

    References
    ----------
    .. [1] A. Hoerl and R. Kennard, "Ridge regression: biased estimation for nonorthogonal
       problems", Technometrics 12(1), 1970.
    .. [2] A. Rahimi and B. Recht, "Random features for large-scale kernel machines", NIPS, 2007.

    Examples
    --------
    >>> import gramless as gl
    >>> model = gl.BasisRegression("polynomial", 2, penalty=0, normalize=False)
    >>> model = model.fit([[0], [1], [2], [3]], [1, 6, 17, 34])
    >>> print(model.intercept_.round(6), model.coef_.round(6))
    1.0 [2. 3.]
    """

    _STORED_AS = "BasisRegression"
    _STORED = (*Ridge._STORED, "size_")

    def __init__(
        self,
        basis: str | Callable[[Any], Any] = "polynomial",
        size: int | None = None,
        penalty: float | None = None,
        *,
        length: float | None = None,
        fit_intercept: bool = True,
        normalize: bool = True,
        solver: str = "auto",
        rng: Seed = 0,
        robust: bool | None = None,
    ) -> None:
        self.basis = basis
        self.size = size
        self.penalty = penalty
        self.length = length
        self.fit_intercept = fit_intercept
        self.normalize = normalize
        self.solver = solver
        self.rng = rng
        self.robust = robust

    def _kernels(self, given: Kernel | None, sample: TuningSample) -> Callable[[float], Kernel]:
        if hasattr(self, "size_"):  # A function has no size, whatever an earlier fit had.
            del self.size_
        kernel = FeatureMap(self.basis) if callable(self.basis) else self._best_basis(sample)
        return lambda _: kernel

    def _best_basis(self, sample: TuningSample) -> Kernel:
        name = checks.one_of("basis", self.basis, _SIZES)
        if sample.rows.values.dtype == object:
            raise InputError(
                "A basis needs numbers and categories. For documents, use KernelRidge."
            )
        first, *more = _SIZES[name] if self.size is None else [checks.whole("size", self.size)]
        sizes = [first, *(s for s in more if _count(name, s, sample.rows.width) <= _MOST_CHOSEN)]
        count = _count(name, first, sample.rows.width)
        dense.require_room(4096, count, "The basis", "Use a smaller size.")
        kernels, errors = [self._basis(name, size, sample) for size in sizes], []
        for kernel in kernels * (len(sizes) > 1):
            some = sample.take(slice(_ROWS_TO_CHOOSE))
            some = replace(some, shares=some.shares / (some.shares.sum() or 1))
            explicit = primal.ExplicitKernel.of(kernel, some)
            assert explicit is not None
            errors.append(primal.Decomposition(explicit, some).choice(self.penalty).error)
        best = leave_one_out.first_best(errors or [0])
        self.size_ = sizes[best]
        return kernels[best]

    def _basis(self, name: str, size: int, sample: TuningSample) -> Kernel:
        length = None if self.length is None else checks.positive("length", self.length)
        rows = sample.rows
        points, scaling = rows.dense(), Scaling(rows, sample.weights, self.normalize)
        if name == "polynomial":
            kernel = FeatureMap(Monomials(size))
            return scaling.standardised(kernel, centre=self.fit_intercept, whole=True)
        if name == "fourier":
            ranges = np.ptp(points, axis=0)
            periods = length or 2 * np.where(ranges > 0, ranges, 1)
            harmonics = np.kron(np.eye(rows.width), np.arange(1, size + 1))
            return FeatureMap(Waves(2 * np.pi * harmonics / np.reshape(periods, (-1, 1)), 1.0))
        normals = checks.generator(self.rng).normal(size=(rows.width, size))
        bandwidths = np.reshape(length or self._bandwidth(scaling, sample), (-1, 1))
        return FeatureMap(Waves(normals / bandwidths, size**-0.5))

    def _bandwidth(self, scaling: Scaling, sample: TuningSample) -> Any:
        ready = scaling.with_bandwidths(Gaussian())
        kernel, _ = tuning.search(
            lambda factor: stretched(Gaussian(), ready, factor), sample, self.penalty, local=False
        )
        assert isinstance(kernel, Stationary)
        return kernel.bandwidth

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = callable(self.basis)
        return tags


def _count(name: str, size: int, columns: int) -> int:
    if name == "polynomial":
        return comb(columns + size, size)
    return 2 * size * (columns if name == "fourier" else 1)
