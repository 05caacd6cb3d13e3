"""Kernels that depend on the origin: profiles of the dot product, and the distance kernel."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Any, ClassVar

import numpy as np

from gramless.common import checks
from gramless.common.device import is_dense
from gramless.common.errors import InputError
from gramless.common.types import Matrix
from gramless.kernels import _scales
from gramless.kernels._base import Kernel, Standardised
from gramless.kernels._expression import (
    Expr,
    distance_to_the,
    exp,
    hyperparameter,
    parameter,
    quantity,
    sqrt,
)
from gramless.kernels._pairs import Difference, Dot, PairDistance, row_dots
from gramless.kernels._rows import Rows

_MOST_MONOMIALS = 4096
"""A polynomial with more terms gives no explicit features. This is the most that ridge regression's
primal solver takes."""


def _dot(rows: Rows) -> Expr:
    points = rows.numbers()
    return quantity(Dot(points, points))


def _about_the_centre(kernel: Kernel, rows: Rows) -> Kernel:
    points = rows.numbers()
    if not is_dense(points):
        return kernel
    return Standardised(kernel, tuple(_scales.centre(points)), (1.0,) * rows.width)


@dataclass(frozen=True)
class Linear(Kernel):
    """The linear kernel, ⟨x, y⟩ + offset. Its MMD is the distance between the means.

    Parameters
    ----------
    offset : float, default 0
        Zero or a positive number.

    References
    ----------
    .. [1] C. Rasmussen and C. Williams, "Gaussian Processes for Machine Learning", MIT Press, 2006.
       See section 4.2.

    Examples
    --------
    >>> from gramless.kernels import Linear
    >>> Linear()([[1, 2]], [[3, 4]])
    array([[11.]])
    """

    offset: float = 0.0
    _tuned: ClassVar[tuple[str, ...]] = ("offset",)

    def __post_init__(self) -> None:
        checks.positive("offset", self.offset, or_zero=True)

    def _express(self, rows: Rows) -> Expr:
        return _dot(rows) + hyperparameter(self.offset)

    def _features(self, rows: Rows) -> Matrix | None:
        points = rows.numbers()
        if not self.offset:
            return points
        constant = np.full(len(rows), self.offset**0.5)
        return np.column_stack([points, constant]) if isinstance(points, np.ndarray) else None

    def _centred(self, rows: Rows) -> Kernel:
        return _about_the_centre(self, rows)


@dataclass(frozen=True)
class Polynomial(Kernel):
    """The polynomial kernel, (scale ⟨x, y⟩ + offset)^degree.

    Parameters
    ----------
    degree : int, default 2
        The power. The MMD compares moments up to this degree.
    offset : float, default 1
        Zero or a positive number. With 0, only moments of exactly that degree count.
    scale : float, default 1
        A positive factor on the dot product.

    References
    ----------
    .. [1] C. Rasmussen and C. Williams, "Gaussian Processes for Machine Learning", MIT Press, 2006.
       See section 4.2.

    Examples
    --------
    >>> from gramless.kernels import Polynomial
    >>> Polynomial(2)([[1, 2]], [[3, 4]])
    array([[144.]])
    """

    degree: int = 2
    offset: float = 1.0
    scale: float = 1.0
    _tuned: ClassVar[tuple[str, ...]] = ("offset", "scale")

    def __post_init__(self) -> None:
        checks.whole("degree", self.degree)
        checks.positive("offset", self.offset, or_zero=True)
        checks.positive("scale", self.scale)

    def _express(self, rows: Rows) -> Expr:
        offset, scale = hyperparameter(self.offset), hyperparameter(self.scale)
        return (offset + scale * _dot(rows)) ** int(self.degree)

    def _features(self, rows: Rows) -> Matrix | None:
        """Return the monomials of the multinomial theorem, unless they are too many."""
        points, degree = rows.numbers(), int(self.degree)
        too_many = math.comb(rows.width + degree, degree) > _MOST_MONOMIALS
        if too_many or not isinstance(points, np.ndarray):
            return None
        factors = np.vstack([np.full(len(rows), self.offset**0.5), points.T * self.scale**0.5])
        monomials = []
        for chosen in map(list, combinations_with_replacement(range(len(factors)), degree)):
            ways = math.factorial(degree) / math.prod(map(math.factorial, np.bincount(chosen)))
            monomials.append(math.sqrt(ways) * factors[chosen].prod(axis=0))
        return np.column_stack(monomials)


@dataclass(frozen=True)
class ExpDot(Kernel):
    """The exponential kernel, exp(scale ⟨x, y⟩). It is characteristic on bounded data.

    Parameters
    ----------
    scale : float, default 1
        A positive factor on the dot product. Lower it if the kernel overflows.

    References
    ----------
    .. [1] I. Steinwart, "On the influence of the kernel on the consistency of support vector
       machines", JMLR 2, 2001.

    Examples
    --------
    >>> from gramless.kernels import ExpDot
    >>> ExpDot()([1], [0, 1]).round(3)
    array([[1.   , 2.718]])
    """

    scale: float = 1.0
    _tuned: ClassVar[tuple[str, ...]] = ("scale",)

    def __post_init__(self) -> None:
        checks.positive("scale", self.scale)

    @property
    def characteristic(self) -> bool:
        return True

    def _express(self, rows: Rows) -> Expr:
        return exp(hyperparameter(self.scale) * _dot(rows))


@dataclass(frozen=True)
class Taylor(Kernel):
    """The leading terms of a power series in the dot product, Σₙ coefficients[n] ⟨x, y⟩ⁿ.

    Parameters
    ----------
    coefficients : sequence of float
        From the constant term up. None may be negative, and one must be positive.
    radius : float, default infinity
        The series' radius of convergence. Rows with ‖x‖² ≥ radius are refused, since the terms say
        nothing about the series there.

    References
    ----------
    .. [1] I. Steinwart, "On the influence of the kernel on the consistency of support vector
       machines", JMLR 2, 2001.

    Examples
    --------
    >>> from gramless.kernels import Taylor
    >>> Taylor([1, 1, 0.5])([1], [0, 2])
    array([[1., 5.]])
    """

    coefficients: Sequence[float]
    radius: float = math.inf

    def __post_init__(self) -> None:
        name = "For a positive definite kernel, each coefficient"
        values = tuple(checks.positive(name, c, or_zero=True) for c in self.coefficients)
        if not any(values):
            raise InputError("coefficients must hold at least one positive number.")
        if self.radius != math.inf:
            checks.positive("radius", self.radius)
        object.__setattr__(self, "coefficients", values)

    def _express(self, rows: Rows) -> Expr:
        largest = row_dots(rows.numbers(), rows.numbers()).max()
        if largest >= self.radius:
            raise InputError(
                f"A row has ‖x‖² = {largest:.6g}, but the series converges only below its radius, "
                f"{self.radius:.6g}. Scale the inputs down."
            )
        dot, series = _dot(rows), parameter(self.coefficients[-1])
        for coefficient in self.coefficients[-2::-1]:
            series = series * dot + parameter(coefficient)
        return series


@dataclass(frozen=True)
class FeatureMap(Kernel):
    """The dot product of explicit features, ⟨f(x), f(y)⟩.

    Parameters
    ----------
    function : callable
        The map f, from a 2-D array of rows to a dense or sparse row of features for each.

    Examples
    --------
    >>> from gramless.kernels import FeatureMap
    >>> FeatureMap(lambda x: x**2)([2], [1, 3])
    array([[ 4., 36.]])
    """

    function: Callable[[Any], Any]

    def _express(self, rows: Rows) -> Expr:
        return Linear().after(self.function)._express(rows)

    def _features(self, rows: Rows) -> Matrix | None:
        return Linear().after(self.function)._features(rows)

    def _centred(self, rows: Rows) -> Kernel:
        return Linear().after(self.function)._centred(rows)


@dataclass(frozen=True)
class Distance(Kernel):
    """The distance kernel, (‖x‖^q + ‖y‖^q − ‖x − y‖^q) / 2.

    Twice its squared MMD is the energy distance, and four times its HSIC is the squared distance
    covariance.

    Parameters
    ----------
    exponent : float, default 1
        The exponent q, in (0, 2]. The kernel is characteristic below 2.

    References
    ----------
    .. [1] D. Sejdinovic, B. Sriperumbudur, A. Gretton and K. Fukumizu, "Equivalence of
       distance-based and RKHS-based statistics in hypothesis testing", Annals of Statistics 41(5),
       2013.

    Examples
    --------
    >>> from gramless.kernels import Distance
    >>> Distance()([2], [1, 3])
    array([[1., 2.]])
    """

    exponent: float = 1.0

    def __post_init__(self) -> None:
        if checks.positive("exponent", self.exponent) > 2:
            raise InputError(
                f"exponent is {self.exponent!r}, but above 2 the kernel is not positive definite."
            )

    @property
    def characteristic(self) -> bool:
        return self.exponent < 2

    def _express(self, rows: Rows) -> Expr:
        points = rows.numbers()
        norms = row_dots(points, points) ** (self.exponent / 2)
        r2 = quantity(PairDistance(points, 2))
        distance = sqrt(r2) if self.exponent == 1 else distance_to_the(r2, self.exponent)
        return 0.5 * (quantity(Difference(norms, -norms)) - distance)

    def _centred(self, rows: Rows) -> Kernel:
        return _about_the_centre(self, rows)
