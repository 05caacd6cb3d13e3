"""Kernels that are a function of the distance between two rows."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from gramless.common import checks
from gramless.common.device import is_dense
from gramless.common.errors import InputError
from gramless.common.types import Floats, Matrix
from gramless.kernels import _scales
from gramless.kernels._base import Kernel
from gramless.kernels._expression import (
    Derivative,
    Expr,
    equal,
    exp,
    hyperparameter,
    log,
    parameter,
    quantity,
    sin,
    sqrt,
    total,
)
from gramless.kernels._pairs import Difference, PairDistance, row_dots
from gramless.kernels._rows import Rows


@dataclass(frozen=True)
class Stationary(Kernel):
    """The base of kernels of r, the distance after each column is divided by its bandwidth.

    `bandwidth` is one number, one for each column (ARD), or None for the median distance between
    distinct rows.
    """

    bandwidth: float | Sequence[float] | None = None
    _power: ClassVar[int] = 2
    _tuned: ClassVar[tuple[str, ...]] = ("bandwidth",)

    def __post_init__(self) -> None:
        if self.bandwidth is not None:
            given = np.asarray(self.bandwidth, dtype=object)
            values = tuple(checks.positive("bandwidth", value) for value in given.flat)
            object.__setattr__(self, "bandwidth", values if given.ndim else values[0])

    @property
    def characteristic(self) -> bool:
        return True

    @abstractmethod
    def _profile(self, r: Expr, /) -> Expr:
        """Return the kernel as a function of r², or of the L1 distance if `_power` is 1."""

    def _fitted(self, rows: Rows) -> Kernel:
        if self.bandwidth is not None:
            return self
        median = np.median(_scales.distances(rows.numbers(), self._power))
        return replace(self, bandwidth=float(median))

    def _express(self, rows: Rows) -> Expr:
        points = self._in_bandwidths(rows.numbers())
        metric = PairDistance(points, self._power, reach(points))

        def slopes(r: Expr) -> Iterator[Derivative]:
            if isinstance(self.bandwidth, tuple):
                # Every term is 0 where their sum is, and the profile's slope may be infinite there.
                yield Derivative((equal(r, 0.0) - 1.0) * metric.power, metric)
            else:
                yield Derivative(-metric.power * r)

        return self._profile(quantity(metric, slopes))

    def _in_bandwidths(self, points: Matrix) -> Matrix:
        if isinstance(self.bandwidth, tuple) and len(self.bandwidth) != points.shape[1]:
            raise InputError(
                f"{type(self).__name__} has {len(self.bandwidth)} bandwidths for "
                f"{points.shape[1]} column(s). Give one for each column, or a single number."
            )
        bandwidth = np.asarray(self.bandwidth, dtype=float)
        if not is_dense(points):
            return (points * (1 / bandwidth)).tocsr()
        # Centre first and in float64: a later cast to float32 then keeps the differences.
        points = points - _scales.centre(points)
        points /= bandwidth
        return points


def reach(points: Matrix) -> float:
    """Return the distance of the farthest point from the origin."""
    return math.sqrt(row_dots(points, points).max())


@dataclass(frozen=True)
class Gaussian(Stationary):
    """The Gaussian (RBF) kernel, exp(−r²/2), where r = ‖x − y‖ / bandwidth.

    Parameters
    ----------
    bandwidth : float or sequence of float, optional
        One length, or one for each column. By default, the median distance between distinct rows.

    References
    ----------
    .. [1] C. Rasmussen and C. Williams, "Gaussian Processes for Machine Learning", MIT Press, 2006.
       See section 4.2, which calls it the squared exponential.

    Examples
    --------
    >>> from gramless.kernels import Gaussian
    >>> Gaussian(2.0)([0], [0, 2]).round(3)
    array([[1.   , 0.607]])
    """

    def _profile(self, r2: Expr) -> Expr:
        return exp(-0.5 * r2)


@dataclass(frozen=True)
class Laplace(Stationary):
    """The Laplace kernel, exp(−‖x − y‖₁ / bandwidth).

    For the Euclidean distance in place of the L1 distance, use ``Matern(nu=0.5)``.

    Parameters
    ----------
    bandwidth : float or sequence of float, optional
        One length, or one for each column. By default, the median L1 distance between distinct
        rows.

    Examples
    --------
    >>> from gramless.kernels import Laplace
    >>> Laplace(2.0)([[0, 0]], [[1, 1]]).round(3)
    array([[0.368]])
    """

    _power: ClassVar[int] = 1

    def _profile(self, r: Expr) -> Expr:
        return exp(-r)


@dataclass(frozen=True)
class Matern(Stationary):
    """The Matérn kernel, for functions that are rougher than the Gaussian kernel's.

    With s = √(2 nu) ‖x − y‖ / bandwidth, it is e⁻ˢ, (1 + s) e⁻ˢ or (1 + s + s²/3) e⁻ˢ, for nu =
    0.5, 1.5 or 2.5.

    Parameters
    ----------
    bandwidth : float or sequence of float, optional
        One length, or one for each column. By default, the median distance between distinct rows.
    nu : {0.5, 1.5, 2.5}, default 2.5
        The smoothness.

    References
    ----------
    .. [1] C. Rasmussen and C. Williams, "Gaussian Processes for Machine Learning", MIT Press, 2006.
       See section 4.2.

    Examples
    --------
    >>> from gramless.kernels import Matern
    >>> Matern(1.0, nu=1.5)([0], [0, 1]).round(3)
    array([[1.   , 0.483]])
    """

    nu: float = 2.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.nu not in (0.5, 1.5, 2.5):
            raise InputError(f"nu must be 0.5, 1.5 or 2.5, but is {self.nu!r}.")

    def _profile(self, r2: Expr) -> Expr:
        s = sqrt(2 * self.nu * r2)
        if self.nu == 0.5:
            return exp(-s)
        return (1 + s if self.nu == 1.5 else 1 + s + r2 * (5 / 3)) * exp(-s)


@dataclass(frozen=True)
class RationalQuadratic(Stationary):
    """A mixture of Gaussian kernels, (1 + r²/(2 alpha))^−alpha, where r = ‖x − y‖ / bandwidth.

    Parameters
    ----------
    bandwidth : float or sequence of float, optional
        One length, or one for each column. By default, the median distance between distinct rows.
    alpha : float, default 1
        A positive number. As it grows, the kernel approaches a single Gaussian.

    References
    ----------
    .. [1] C. Rasmussen and C. Williams, "Gaussian Processes for Machine Learning", MIT Press, 2006.
       See section 4.2.

    Examples
    --------
    >>> from gramless.kernels import RationalQuadratic
    >>> RationalQuadratic(1.0)([0], [0, 2]).round(3)
    array([[1.   , 0.333]])
    """

    alpha: float = 1.0
    _tuned: ClassVar[tuple[str, ...]] = ("bandwidth", "alpha")

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("alpha", self.alpha)

    def _profile(self, r2: Expr) -> Expr:
        alpha = hyperparameter(self.alpha)
        return exp(log(1 + r2 * (0.5 / alpha)) * -alpha)


@dataclass(frozen=True)
class InverseMultiquadric(Stationary):
    """The inverse multiquadric kernel, 1 / √(1 + r²), where r = ‖x − y‖ / bandwidth.

    Parameters
    ----------
    bandwidth : float or sequence of float, optional
        One length, or one for each column. By default, the median distance between distinct rows.

    References
    ----------
    .. [1] C. Micchelli, "Interpolation of scattered data: distance matrices and conditionally
       positive definite functions", Constructive Approximation 2, 1986.

    Examples
    --------
    >>> from gramless.kernels import InverseMultiquadric
    >>> InverseMultiquadric(1.0)([0], [0, 1]).round(3)
    array([[1.   , 0.707]])
    """

    def _profile(self, r2: Expr) -> Expr:
        return 1 / sqrt(1 + r2)


@dataclass(frozen=True)
class Periodic(Kernel):
    """The periodic kernel, exp(−2 Σ sin²(π (x − y) / period) / bandwidth²), summed over columns.

    This is the Gaussian kernel after each column is wrapped onto the unit circle.

    Parameters
    ----------
    period : float, optional
        The period of every column, in the data's units. If it is left open, a regression looks for
        it in the target, and anything else takes 1.
    bandwidth : float, default 1
        The bandwidth on that circle, so it has no units.

    References
    ----------
    .. [1] D. MacKay, "Introduction to Gaussian processes", in Neural Networks and Machine Learning,
       Springer, 1998.

    Examples
    --------
    >>> from gramless.kernels import Periodic
    >>> Periodic(period=24)([0], [12, 24]).round(3)
    array([[0.135, 1.   ]])
    """

    period: float | None = None
    bandwidth: float = 1.0
    _tuned: ClassVar[tuple[str, ...]] = ("period", "bandwidth")

    def __post_init__(self) -> None:
        if self.period is not None:
            checks.positive("period", self.period)
        checks.positive("bandwidth", self.bandwidth)

    def _fitted(self, rows: Rows) -> Kernel:
        return replace(self, period=self.period or 1.0)

    def _express(self, rows: Rows) -> Expr:
        points = rows.dense()
        angles: Floats = (points - _scales.centre(points)) * (2 * np.pi / (self.period or 1.0))
        circle = np.hstack([np.cos(angles), np.sin(angles)]) / self.bandwidth

        def slopes(r2: Expr) -> Iterator[Derivative]:
            turns = (quantity(Difference(angle, angle)) for angle in angles.T)
            yield Derivative(parameter(-2 / self.bandwidth**2) * total(t * sin(t) for t in turns))
            yield Derivative(-2 * r2)

        r2 = quantity(PairDistance(circle, 2, reach(circle)), slopes)
        return Gaussian()._profile(r2)
