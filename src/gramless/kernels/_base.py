"""The kernel interface, and the algebra that keeps kernels positive definite."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, ClassVar, NoReturn

import numpy as np

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Floats, Matrix
from gramless.kernels._expression import Expr, hyperparameter
from gramless.kernels._formula import Formula, finite
from gramless.kernels._rows import Rows, as_rows, pool

Limits = Mapping[str, tuple[float, float] | None]
"""The least and the greatest value of some hyperparameters, or None for one that is fixed."""

MAX_DENSE_ENTRIES = 2**30
"""The memory budget of any one dense matrix: 8.6 GB in float64."""
_NO_DIFFERENCE = (
    "A difference of kernels need not be positive definite, so a squared MMD or a variance could "
    "come out negative. Add or multiply kernels instead."
)
_NO_NEGATIVE_WEIGHT = (
    "A negative weight makes k(x, x) negative, so the result is not positive definite. "
    "Use a positive weight."
)


class Kernel(ABC):
    """A symmetric, positive semi-definite function of two rows. Kernels are immutable.

    This is the base class of all kernels. Combine them with ``+``, ``*``, ``**``, `on` and `after`.
    For a kernel of your own, pass a function to `Custom`: the underscored methods of this class are
    not a stable interface.

    Attributes
    ----------
    characteristic : bool
        Whether the MMD is known to be 0 only for equal distributions of the columns it reads.

    References
    ----------
    .. [1] N. Aronszajn, "Theory of reproducing kernels", Transactions of the American Mathematical
       Society 68(3), 1950. It proves that sums and products of kernels are kernels.
    .. [2] B. Sriperumbudur, A. Gretton, K. Fukumizu, B. Schölkopf and G. Lanckriet, "Hilbert space
       embeddings and metrics on probability measures", JMLR 11, 2010. It says which kernels are
       characteristic.

    Examples
    --------
    >>> from gramless.kernels import Linear
    >>> kernel = (2 * Linear() + 1) ** 2
    >>> kernel([[1, 2]], [[1, 0], [0, 1]])
    array([[ 9., 25.]])
    """

    __array_ufunc__ = None  # Makes `np.float64(2) * kernel` reach `__rmul__`.
    _tuned: ClassVar[tuple[str, ...]] = ()
    """The fields that have a gradient, in the order in which `_express` meets them."""

    @property
    def characteristic(self) -> bool:
        """Whether the MMD is known to be 0 only for equal distributions of the columns it reads."""
        return False

    def __call__(self, x: Any, y: Any = None) -> Floats:
        """Return the dense matrix of kernel values.

        This is for looking at a kernel, and takes memory for every pair. Tests never call it.

        Parameters
        ----------
        x : array-like
            One observation a row. A 1-D input is one column.
        y : array-like, optional
            Other rows with the same columns. A bandwidth that was left open is set from both.

        Returns
        -------
        ndarray
            k(xᵢ, yⱼ) in float64, or k(xᵢ, xⱼ) without `y`.

        Raises
        ------
        InputError
            If a value is missing, the kernel overflows, or the matrix would exceed 8.6 GB.
        """
        rows = as_rows(x, "x")
        down = across = slice(0, len(rows))
        if y is not None:
            rows = pool(rows, as_rows(y, "y"))
            across = slice(down.stop, len(rows))
        shape = down.stop, across.stop - across.start
        if shape[0] * shape[1] > MAX_DENSE_ENTRIES:
            raise InputError(
                f"A {shape[0]:,} × {shape[1]:,} matrix would need "
                f"{shape[0] * shape[1] * 8 / 1e9:,.0f} GB. Pass the kernel itself to mmd or "
                "mmd_test, which never store it."
            )
        formula = Formula([self._fitted(rows)._express(rows)])
        matrix = np.empty(shape)
        for start in range(0, shape[0], 256):
            run = slice(start, min(start + 256, shape[0]))
            matrix[run] = formula.block(run, across)[0]
        return finite(matrix)

    def on(self, *columns: int | str | Iterable[int | str]) -> Kernel:
        """Restrict this kernel to some columns.

        Parameters
        ----------
        *columns : int, str or iterable of them
            The positions or names of the columns.

        Returns
        -------
        Kernel
            A kernel that reads only those columns. Multiply two for a tensor product.
        """
        flat: list[Any] = []
        for item in columns:
            flat += item if isinstance(item, Iterable) and not isinstance(item, str) else [item]
        if (
            not flat
            or not all(isinstance(c, str | Integral) for c in flat)
            or bool in map(type, flat)
        ):
            raise InputError(f"on() takes the positions or names of columns, but got {columns!r}.")
        return OnColumns(self, tuple(c if isinstance(c, str) else int(c) for c in flat))

    def after(self, function: Callable[[Any], Any]) -> Kernel:
        """Apply this kernel to transformed rows.

        Parameters
        ----------
        function : callable
            A function f that maps a 2-D array, row by row, to one with as many rows.

        Returns
        -------
        Kernel
            The kernel k(f(x), f(y)).
        """
        if not callable(function):
            raise InputError(f"after() takes a function of the rows, but got {function!r}.")
        return Mapped(self, function)

    def fix(self, *names: str) -> Kernel:
        """Keep some hyperparameters at their values when a model is fitted.

        Parameters
        ----------
        *names : str
            Names such as "period", "bandwidth" or "weight". A name stands for every hyperparameter
            in this kernel that has it. With none, all that have a value are fixed.

        Returns
        -------
        Kernel
            A kernel with the same values.

        Examples
        --------
        >>> from gramless.kernels import Periodic
        >>> Periodic(7).fix("period")
        Periodic(period=7, bandwidth=1.0).fix('period')
        """
        from_values = [name for name, value in self._hyperparameters() if value]
        for name, value in self._hyperparameters():
            if name in names and value is None:
                raise InputError(f"{self!r} leaves its {name} open. Give the value to fix.")
        return self._limited(dict.fromkeys(names or from_values))

    def bound(self, **bounds: tuple[float, float]) -> Kernel:
        """Keep some hyperparameters between two values when a model is fitted.

        Parameters
        ----------
        **bounds : (float, float)
            The least and the greatest value for each name, as in ``period=(6, 8)``. They hold for
            every hyperparameter in this kernel that has the name. The ends may be 0 and infinity.

        Returns
        -------
        Kernel
            A kernel with the same values. A fit starts from the nearest ones within the bounds.

        Examples
        --------
        >>> from gramless.kernels import Gaussian
        >>> Gaussian().bound(bandwidth=(1, 10))
        Gaussian(bandwidth=None).bound(bandwidth=(1.0, 10.0))
        """
        for name, ends in bounds.items():
            pair = np.shape(ends) == (2,) and all(isinstance(end, Real) for end in ends)
            if not (pair and 0 <= ends[0] <= ends[1] and ends[0] < np.inf and ends[1] > 0):
                raise InputError(
                    f"The bounds of {name} must be two positive numbers, the least first, but are "
                    f"{ends!r}."
                )
        return self._limited({name: (float(a), float(b)) for name, (a, b) in bounds.items()})

    def _limited(self, limits: Limits) -> Kernel:
        known = dict(self._hyperparameters())
        if unknown := [name for name in limits if name not in known]:
            has = ", ".join(known) or "none"
            raise InputError(f"{self!r} has no hyperparameter {unknown[0]!r}. It has {has}.")
        return self._with_limits(limits)

    def _with_limits(self, limits: Limits) -> Kernel:
        """Wrap each part of this kernel that has one of these hyperparameters as its own."""
        below = {name: part._with_limits(limits) for name, part in self._children().items()}
        kernel: Kernel = replace(self, **below) if below else self  # type: ignore[type-var]
        own = [
            (name, limits[name])
            for name in self._tuned
            if name in limits and (limits[name] or getattr(self, name))
        ]
        return Limited(kernel, tuple(own)) if own else kernel

    def _children(self) -> dict[str, Kernel]:
        """Return the kernels that this one is made of, by the names of their fields."""
        return {}

    def _hyperparameters(self) -> Iterator[tuple[str, Any]]:
        """Yield the name and the value of each field that a fit may tune, here or further down."""
        yield from ((name, getattr(self, name)) for name in self._tuned)
        for part in self._children().values():
            yield from part._hyperparameters()

    def __add__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Kernel):
            return Sum(self, other)
        if not isinstance(other, Real):
            return NotImplemented
        if other < 0:
            raise InputError(_NO_DIFFERENCE)
        return self if other == 0 else Sum(self, Constant(other))  # 0 lets `sum` work.

    def __mul__(self, other: Kernel | float) -> Kernel:
        if isinstance(other, Kernel):
            return Product(self, other)
        if not isinstance(other, Real):
            return NotImplemented
        if other < 0:
            raise InputError(_NO_NEGATIVE_WEIGHT)
        return Scaled(self, float(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Kernel:
        return self * (1 / checks.positive("A kernel's divisor", divisor))

    def __pow__(self, exponent: int) -> Kernel:
        return Power(self, exponent)

    def __sub__(self, other: object) -> NoReturn:
        raise InputError(_NO_DIFFERENCE)

    __rsub__ = __sub__

    def __neg__(self) -> NoReturn:
        raise InputError(_NO_NEGATIVE_WEIGHT)

    @abstractmethod
    def _express(self, rows: Rows) -> Expr:
        """Return the formula for any two of `rows`. Call it on the result of `_fitted`."""

    def _fitted(self, rows: Rows) -> Kernel:
        """Return a copy in which whatever was left to the data, such as a bandwidth, is set."""
        return self

    def _centred(self, rows: Rows) -> Kernel:
        """Return a kernel with the same MMD that keeps its digits if `rows` lie far from 0."""
        return self

    def _features(self, rows: Rows) -> Matrix | None:
        """Return φ(rows) if the kernel is a finite dot product ⟨φ(x), φ(y)⟩, or else None."""
        return None

    def _scope(self) -> frozenset[int | str] | None:
        """Return the columns that the kernel reads, or None if it reads all."""
        return None


def _term(kernel: Kernel) -> str:
    return f"({kernel!r})" if isinstance(kernel, Sum) else repr(kernel)


def _atom(kernel: Kernel) -> str:
    return f"({kernel!r})" if isinstance(kernel, Combination | Scaled | Power) else repr(kernel)


@dataclass(frozen=True)
class Constant(Kernel):
    """The constant kernel, k(x, y) = value.

    Parameters
    ----------
    value : float, default 1
        A positive number. Adding a number to a kernel adds this kernel.

    Examples
    --------
    >>> from gramless.kernels import Constant
    >>> Constant(2.0)([0], [1, 5])
    array([[2., 2.]])
    """

    value: float = 1.0
    _tuned: ClassVar[tuple[str, ...]] = ("value",)

    def __post_init__(self) -> None:
        checks.positive("value", self.value)

    def _express(self, rows: Rows) -> Expr:
        return hyperparameter(self.value)

    def _features(self, rows: Rows) -> Matrix:
        return np.full((len(rows), 1), self.value**0.5)

    def _scope(self) -> frozenset[int | str]:
        return frozenset()


@dataclass(frozen=True, repr=False)
class Combination(Kernel):
    """The base of kernels that are made of two others."""

    left: Kernel
    right: Kernel

    def _children(self) -> dict[str, Kernel]:
        return {"left": self.left, "right": self.right}

    def _fitted(self, rows: Rows) -> Kernel:
        return replace(self, left=self.left._fitted(rows), right=self.right._fitted(rows))

    def _scope(self) -> frozenset[int | str] | None:
        left, right = self.left._scope(), self.right._scope()
        return None if left is None or right is None else left | right


class Sum(Combination):
    @property
    def characteristic(self) -> bool:
        # Kernels on separate columns, added, see only the marginals.
        return any(
            k.characteristic and k._scope() == self._scope() for k in (self.left, self.right)
        )

    def _express(self, rows: Rows) -> Expr:
        return self.left._express(rows) + self.right._express(rows)

    def _features(self, rows: Rows) -> Matrix | None:
        parts: list[Any] = [self.left._features(rows), self.right._features(rows)]
        return np.hstack(parts) if all(isinstance(p, np.ndarray) for p in parts) else None

    def _centred(self, rows: Rows) -> Kernel:
        return Sum(self.left._centred(rows), self.right._centred(rows))

    def __repr__(self) -> str:
        return f"{self.left!r} + {self.right!r}"


class Product(Combination):
    @property
    def characteristic(self) -> bool:
        # True of universal and of translation-invariant factors (Szabó and Sriperumbudur, 2018).
        factors = [k for k in (self.left, self.right) if not isinstance(k, Constant)]
        return bool(factors) and all(k.characteristic for k in factors)

    def _express(self, rows: Rows) -> Expr:
        return self.left._express(rows) * self.right._express(rows)

    def __repr__(self) -> str:
        return f"{_term(self.left)} * {_term(self.right)}"


@dataclass(frozen=True, repr=False)
class Wrapper(Kernel):
    """The base of kernels that change one other kernel, or the rows that it sees."""

    kernel: Kernel

    @property
    def characteristic(self) -> bool:
        return self.kernel.characteristic

    def _children(self) -> dict[str, Kernel]:
        return {"kernel": self.kernel}

    def _inner_rows(self, rows: Rows) -> Rows:
        return rows

    def _express(self, rows: Rows) -> Expr:
        return self.kernel._express(self._inner_rows(rows))

    def _features(self, rows: Rows) -> Matrix | None:
        return self.kernel._features(self._inner_rows(rows))

    def _fitted(self, rows: Rows) -> Kernel:
        return replace(self, kernel=self.kernel._fitted(self._inner_rows(rows)))

    def _centred(self, rows: Rows) -> Kernel:
        return replace(self, kernel=self.kernel._centred(self._inner_rows(rows)))

    def _scope(self) -> frozenset[int | str] | None:
        return self.kernel._scope()


@dataclass(frozen=True, repr=False)
class Scaled(Wrapper):
    weight: float
    _tuned: ClassVar[tuple[str, ...]] = ("weight",)

    def __post_init__(self) -> None:
        checks.positive("A kernel's weight", self.weight)

    def _express(self, rows: Rows) -> Expr:
        return hyperparameter(self.weight) * super()._express(rows)

    def _features(self, rows: Rows) -> Matrix | None:
        features = super()._features(rows)
        return None if features is None else features * self.weight**0.5

    def __repr__(self) -> str:
        return f"{self.weight!r} * {_term(self.kernel)}"


@dataclass(frozen=True, repr=False)
class Power(Wrapper):
    exponent: int

    def __post_init__(self) -> None:
        if not isinstance(self.exponent, Integral) or self.exponent < 1:
            raise InputError(
                f"A kernel's power must be a whole number from 1 up, but is {self.exponent!r}: "
                "other powers need not be positive definite."
            )

    def _express(self, rows: Rows) -> Expr:
        return super()._express(rows) ** int(self.exponent)

    def _features(self, rows: Rows) -> None:
        return None

    def _centred(self, rows: Rows) -> Kernel:
        return self

    def __repr__(self) -> str:
        return f"{_atom(self.kernel)} ** {self.exponent}"


@dataclass(frozen=True, repr=False)
class OnColumns(Wrapper):
    columns: tuple[int | str, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", tuple(self.columns))

    def _inner_rows(self, rows: Rows) -> Rows:
        return rows.select(self.columns)

    def _scope(self) -> frozenset[int | str]:
        return frozenset(self.columns)

    def __repr__(self) -> str:
        return f"{_atom(self.kernel)}.on({', '.join(map(repr, self.columns))})"


@dataclass(frozen=True, repr=False)
class Limited(Wrapper):
    """The result of `Kernel.fix` and `Kernel.bound`, for the fields of `kernel` itself."""

    limits: tuple[tuple[str, tuple[float, float] | None], ...]

    def __post_init__(self) -> None:
        limits = tuple((name, ends and tuple(ends)) for name, ends in self.limits)
        object.__setattr__(self, "limits", limits)

    def _with_limits(self, limits: Limits) -> Kernel:
        kernel = self.kernel._with_limits(limits)
        if not isinstance(kernel, Limited):
            return Limited(kernel, self.limits)
        return Limited(kernel.kernel, tuple((dict(self.limits) | dict(kernel.limits)).items()))

    def __repr__(self) -> str:
        calls = (f".bound({n}={ends})" if ends else f".fix({n!r})" for n, ends in self.limits)
        return _atom(self.kernel) + "".join(calls)


@dataclass(frozen=True, repr=False)
class Standardised(Wrapper):
    """The kernel of (x − centre) / scale, for one that depends on the origin."""

    centre: tuple[float, ...]
    scale: tuple[float, ...]

    def __post_init__(self) -> None:
        for name in "centre", "scale":
            object.__setattr__(self, name, tuple(map(float, getattr(self, name))))

    def _inner_rows(self, rows: Rows) -> Rows:
        return Rows((rows.dense() - self.centre) / self.scale, rows.names)

    def __repr__(self) -> str:
        return f"Standardised({self.kernel!r})"


@dataclass(frozen=True, repr=False)
class Mapped(Wrapper):
    """The result of `Kernel.after`. Its `characteristic` speaks of the mapped rows."""

    function: Callable[[Any], Any]

    def _inner_rows(self, rows: Rows) -> Rows:
        # A copy, as the function may write to its argument.
        mapped = as_rows(
            self.function(rows.on_host().values.copy()), "The result of the kernel's map"
        )
        if len(mapped) != len(rows):
            raise InputError(
                f"The kernel's map turned {len(rows)} rows into {len(mapped)}. It gets all rows "
                "in one 2-D array, and must return one row for each."
            )
        return mapped

    def _scope(self) -> None:
        return None

    def __repr__(self) -> str:
        return f"{_atom(self.kernel)}.after({getattr(self.function, '__name__', self.function)})"
