"""Kernels of two bags' mean embeddings (Szabó, Gretton, Póczos and Sriperumbudur, 2015)."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from gramless.bags._embedding import ExactProducts, mean_features, pooled
from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.engine.schedule import serial_blas
from gramless.kernels import Gaussian, Kernel, _scales
from gramless.kernels._expression import Expr, distance_to_the, exp, hyperparameter, quantity, sqrt
from gramless.kernels._pairs import Dot, FromFunction, PairDistance, row_dots
from gramless.kernels._rows import Bag, Rows
from gramless.linalg.pivoted import Factor

_MOST_FEATURES = 4096
"""A memory budget: the Gram matrix of this many pivots takes 134 MB."""


@dataclass(frozen=True)
class BagKernel(Kernel):
    """The base of kernels on bags. `SetKernel` describes its fields."""

    base: Kernel = field(default_factory=Gaussian)
    features: int | None = field(default=None, kw_only=True)
    normalize: bool = field(default=False, kw_only=True)
    _factor: Factor | None = field(default=None, kw_only=True, repr=False)
    _balanced: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not isinstance(self.base, Kernel):
            raise InputError(f"base must be a kernel on the bags' rows, but is {self.base!r}.")
        if self.features is not None:
            checks.whole("features", self.features, most=_MOST_FEATURES)

    __call__ = serial_blas()(Kernel.__call__)

    @serial_blas()
    def _fitted(self, rows: Rows) -> BagKernel:
        bags = rows.bags()
        points = pooled(bags)[0]
        base = self.base._fitted(points)
        if self.features is None:
            ExactProducts(base, self._balanced).remember(bags)
            return replace(self, base=base, _factor=None)
        if self._factor is not None and self._factor.kernel == base:
            return self
        some = points.take(_scales.sample(np.arange(len(points)), self.features))
        return replace(self, base=base, _factor=Factor.among(base, some, self.features, 1e-8))

    @serial_blas()
    def _points(self, rows: Rows) -> Floats:
        assert self._factor is not None
        points = mean_features(self._factor, rows.bags())
        return points * self._scales(row_dots(points, points))[:, None]

    def _exact(self, bags: Sequence[Bag], distances: bool) -> FromFunction:
        products = ExactProducts(self.base, self._balanced)
        squares = products.squares(bags)
        scales = self._scales(squares)
        squares = squares * scales**2

        def block(down: slice, across: slice) -> Floats:
            inner = products.between(bags[down], bags[across]) * scales[down, None] * scales[across]
            if not distances:
                return np.asarray(inner)
            sizes = squares[down, None] + squares[across]
            return np.where(sizes - 2 * inner > 1e-13 * sizes, sizes - 2 * inner, 0.0)

        return FromFunction(block, np.zeros(len(bags)) if distances else squares)

    def _scales(self, squares: Floats) -> Floats:
        return np.where(self.normalize & (squares > 0), squares, 1.0) ** -0.5


@dataclass(frozen=True)
class SetKernel(BagKernel):
    """The set kernel ⟨μ_P, μ_Q⟩: the mean of `base` over all pairs of rows from two bags.

    Parameters
    ----------
    base : Kernel, default Gaussian()
        The kernel on the bags' rows, which defines their mean embeddings μ.
    features : int, optional
        Use up to this many Nyström features (at most 4,096), in time linear in the rows. By default
        the values are exact, and take time for every pair of rows.
    normalize : bool, default False
        Scale each embedding to length 1.

    References
    ----------
    .. [1] T. Gärtner, P. Flach, A. Kowalczyk and A. Smola, "Multi-instance kernels", ICML, 2002.

    Examples
    --------
    >>> from gramless.bags import SetKernel
    >>> from gramless.kernels import Linear
    >>> SetKernel(Linear())([[[1], [3]]], [[[5]]])
    array([[10.]])
    """

    def _express(self, rows: Rows) -> Expr:
        if self.features is None:
            return quantity(self._exact(rows.bags(), distances=False))
        return quantity(Dot(points := self._points(rows), points))


@dataclass(frozen=True)
class BagDistanceKernel(BagKernel):
    """The base of kernels of D = ‖μ_P − μ_Q‖. An open `theta` is set from the median D."""

    theta: float | None = None
    _tuned: ClassVar[tuple[str, ...]] = ("theta",)
    _order: ClassVar[float] = 1.0
    """The power of D that has the units of `theta`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.theta is not None:
            checks.positive("theta", self.theta)

    @property
    def characteristic(self) -> bool:
        return self.base.characteristic and self.features is None and not self.normalize

    @abstractmethod
    def _profile(self, d2: Expr, theta: Expr) -> Expr: ...

    @serial_blas()
    def _fitted(self, rows: Rows) -> BagKernel:
        found = super()._fitted(rows)
        if self.theta is not None:
            return found
        assert isinstance(found, BagDistanceKernel)
        some = rows.take(_scales.sample(np.arange(len(rows)), 128))
        squares = found._squared(some).block(*[slice(0, len(some))] * 2)
        median = np.median(squares[squares > 0]) if squares.any() else 1.0
        return replace(found, theta=float(median ** (self._order / 2)))

    def _express(self, rows: Rows) -> Expr:
        assert self.theta is not None
        return self._profile(quantity(self._squared(rows)), hyperparameter(self.theta))

    def _squared(self, rows: Rows) -> FromFunction | PairDistance:
        if self.features is None:
            return self._exact(rows.bags(), distances=True)
        points = self._points(rows)
        return PairDistance(points - _scales.centre(points), 2)


@dataclass(frozen=True)
class BagGaussian(BagDistanceKernel):
    """The Gaussian kernel on bags, exp(−D² / 2θ²), where D = ‖μ_P − μ_Q‖.

    Parameters
    ----------
    base : Kernel, default Gaussian()
        The kernel on the bags' rows, which defines their mean embeddings μ.
    theta : float, optional
        The width θ. By default, the median of D between distinct bags.
    features : int, optional
        Use up to this many Nyström features (at most 4,096), in time linear in the rows. By default
        the values are exact, and take time for every pair of rows.
    normalize : bool, default False
        Scale each embedding to length 1.

    References
    ----------
    .. [1] A. Christmann and I. Steinwart, "Universal kernels on non-standard input spaces", NIPS,
       2010.

    Examples
    --------
    >>> from gramless.bags import BagGaussian
    >>> from gramless.kernels import Linear
    >>> BagGaussian(Linear(), 3.0)([[[1], [3]]], [[[5]]]).round(3)
    array([[0.607]])
    """

    def _profile(self, d2: Expr, theta: Expr) -> Expr:
        return exp(d2 * (-0.5 / (theta * theta)))


@dataclass(frozen=True)
class BalancedGaussian(BagGaussian):
    """A `BagGaussian` in which a clump of similar rows counts about as much as a lone row.

    This is a smooth form of the weights of miGraph (Zhou, Sun and Li, 2009). `base` must be
    Gaussian, and the weights apply only without `features`.
    """

    _balanced: ClassVar[bool] = True


@dataclass(frozen=True)
class BagExponential(BagDistanceKernel):
    """The exponential kernel on bags, exp(−D / 2θ²), where D = ‖μ_P − μ_Q‖.

    Parameters
    ----------
    base : Kernel, default Gaussian()
        The kernel on the bags' rows, which defines their mean embeddings μ.
    theta : float, optional
        The width θ. By default, θ² is the median of D between distinct bags.
    features : int, optional
        Use up to this many Nyström features (at most 4,096), in time linear in the rows. By default
        the values are exact, and take time for every pair of rows.
    normalize : bool, default False
        Scale each embedding to length 1.

    References
    ----------
    .. [1] Z. Szabó, B. Sriperumbudur, B. Póczos and A. Gretton, "Learning theory for distribution
       regression", JMLR 17, 2016.

    Examples
    --------
    >>> from gramless.bags import BagExponential
    >>> from gramless.kernels import Linear
    >>> BagExponential(Linear(), 1.0)([[[1], [3]]], [[[5]]]).round(3)
    array([[0.223]])
    """

    _order: ClassVar[float] = 0.5

    def _profile(self, d2: Expr, theta: Expr) -> Expr:
        return exp(sqrt(d2) * (-0.5 / (theta * theta)))


@dataclass(frozen=True)
class BagCauchy(BagDistanceKernel):
    """The Cauchy kernel on bags, 1 / (1 + D² / θ²), where D = ‖μ_P − μ_Q‖.

    Parameters
    ----------
    base : Kernel, default Gaussian()
        The kernel on the bags' rows, which defines their mean embeddings μ.
    theta : float, optional
        The width θ. By default, the median of D between distinct bags.
    features : int, optional
        Use up to this many Nyström features (at most 4,096), in time linear in the rows. By default
        the values are exact, and take time for every pair of rows.
    normalize : bool, default False
        Scale each embedding to length 1.

    References
    ----------
    .. [1] Z. Szabó, B. Sriperumbudur, B. Póczos and A. Gretton, "Learning theory for distribution
       regression", JMLR 17, 2016.

    Examples
    --------
    >>> from gramless.bags import BagCauchy
    >>> from gramless.kernels import Linear
    >>> BagCauchy(Linear(), 1.0)([[[1], [3]]], [[[5]]])
    array([[0.1]])
    """

    def _profile(self, d2: Expr, theta: Expr) -> Expr:
        return 1 / (1 + d2 / (theta * theta))


@dataclass(frozen=True)
class BagInverseMultiquadric(BagDistanceKernel):
    """The inverse multiquadric kernel on bags, 1 / √(D² + θ²), where D = ‖μ_P − μ_Q‖.

    Parameters
    ----------
    base : Kernel, default Gaussian()
        The kernel on the bags' rows, which defines their mean embeddings μ.
    theta : float, optional
        The width θ. By default, the median of D between distinct bags.
    features : int, optional
        Use up to this many Nyström features (at most 4,096), in time linear in the rows. By default
        the values are exact, and take time for every pair of rows.
    normalize : bool, default False
        Scale each embedding to length 1.

    References
    ----------
    .. [1] Z. Szabó, B. Sriperumbudur, B. Póczos and A. Gretton, "Learning theory for distribution
       regression", JMLR 17, 2016.

    Examples
    --------
    >>> from gramless.bags import BagInverseMultiquadric
    >>> from gramless.kernels import Linear
    >>> BagInverseMultiquadric(Linear(), 4.0)([[[1], [3]]], [[[5]]])
    array([[0.2]])
    """

    def _profile(self, d2: Expr, theta: Expr) -> Expr:
        return 1 / sqrt(d2 + theta * theta)


@dataclass(frozen=True)
class BagStudent(BagDistanceKernel):
    """The generalised t kernel on bags, 1 / (1 + D^θ), where D = ‖μ_P − μ_Q‖.

    Parameters
    ----------
    base : Kernel, default Gaussian()
        The kernel on the bags' rows, which defines their mean embeddings μ.
    theta : float, default 1
        The exponent θ, in (0, 2]. A fit leaves it as it is.
    features : int, optional
        Use up to this many Nyström features (at most 4,096), in time linear in the rows. By default
        the values are exact, and take time for every pair of rows.
    normalize : bool, default False
        Scale each embedding to length 1.

    References
    ----------
    .. [1] Z. Szabó, B. Sriperumbudur, B. Póczos and A. Gretton, "Learning theory for distribution
       regression", JMLR 17, 2016.

    Examples
    --------
    >>> from gramless.bags import BagStudent
    >>> from gramless.kernels import Linear
    >>> BagStudent(Linear())([[[1], [3]]], [[[5]]])
    array([[0.25]])
    """

    theta: float = 1.0
    _tuned: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if checks.positive("theta", self.theta) > 2:
            raise InputError(
                f"theta is {self.theta!r}, but above 2 the kernel is not positive definite."
            )

    def _profile(self, d2: Expr, theta: Expr) -> Expr:
        return 1 / (1 + distance_to_the(d2, self.theta))
