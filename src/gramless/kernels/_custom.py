"""Kernels whose values the user supplies."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from gramless.common.errors import InputError, NotCharacteristicWarning
from gramless.common.types import Floats
from gramless.kernels._base import Kernel
from gramless.kernels._expression import Expr, quantity
from gramless.kernels._pairs import FromFunction
from gramless.kernels._rows import Rows, as_rows

ROUNDING = 1e-6
"""Relative error allowed in a user's kernel values, which may have been computed in float32."""


class UserKernel(Kernel):
    """The base of kernels whose values come from the user."""

    def __init__(self, characteristic: bool) -> None:
        self._characteristic = bool(characteristic)

    @property
    def characteristic(self) -> bool:
        return self._characteristic


class Custom(UserKernel):
    """A kernel that a function of your own computes. `check_kernel` can test it.

    Parameters
    ----------
    function : callable
        Takes two 2-D arrays, of m and n rows, and returns the m × n kernel values. It is called on
        parts of the data, perhaps from several threads at once.
    characteristic : bool, default False
        Whether you know the kernel to be characteristic. If not, `mmd_test` warns.

    Examples
    --------
    >>> import numpy as np
    >>> from gramless.kernels import Custom
    >>> Custom(lambda x, y: np.minimum(x, y.T))([1, 2])
    array([[1., 1.],
           [1., 2.]])
    """

    def __init__(self, function: Callable[[Any, Any], Any], characteristic: bool = False) -> None:
        super().__init__(characteristic)
        self.function = function

    def _express(self, rows: Rows) -> Expr:
        rows = rows.on_host()

        def block(down: slice, across: slice) -> Floats:
            u, v = rows.values[down].copy(), rows.values[across].copy()
            values = np.asarray(self.function(u, v), dtype=np.float64)
            if values.shape != (u.shape[0], v.shape[0]):
                raise InputError(
                    f"{self!r} returned shape {values.shape} for {u.shape[0]} and {v.shape[0]} "
                    "rows. It must take two 2-D arrays and return a value for every pair of rows."
                )
            if not np.isfinite(values).all():
                raise InputError(f"{self!r} returned NaN or infinity.")
            return values

        return quantity(FromFunction(block))

    def __repr__(self) -> str:
        return f"Custom({getattr(self.function, '__name__', self.function)})"


class Precomputed(UserKernel):
    """A Gram matrix that you already have. The samples are then row numbers into it.

    Parameters
    ----------
    matrix : array-like of shape (n, n)
        The kernel's values between all the observations. It is copied.
    characteristic : bool, default False
        Whether you know the kernel to be characteristic. If not, `mmd_test` warns.

    Raises
    ------
    InputError
        If the matrix isn't square, symmetric and positive semi-definite. The check takes O(n³).

    Examples
    --------
    >>> from gramless.kernels import Precomputed
    >>> Precomputed([[2, 1], [1, 3]])([1], [0, 1])
    array([[1., 3.]])
    """

    def __init__(self, matrix: Any, characteristic: bool = False) -> None:
        super().__init__(characteristic)
        self.matrix = gram = as_rows(matrix, "matrix").dense().copy()
        if gram.shape[0] != gram.shape[1]:
            raise InputError(f"matrix must be square, but has shape {gram.shape}.")
        if np.abs(gram - gram.T).max() > ROUNDING * np.abs(gram).max():
            raise InputError("matrix is not symmetric, so it is not a Gram matrix.")
        try:
            slack = ROUNDING * np.linalg.norm(gram) + np.finfo(float).tiny
            np.linalg.cholesky(gram + slack * np.eye(len(gram)))
        except np.linalg.LinAlgError:
            raise InputError(
                f"matrix is indefinite: it has the eigenvalue {np.linalg.eigvalsh(gram)[0]:.3g}, "
                "and a Gram matrix has none below 0. Does it hold distances?"
            ) from None

    def _express(self, rows: Rows) -> Expr:
        numbers, size = rows.on_host().dense(), len(self.matrix)
        if rows.width != 1 or not np.isin(numbers, np.arange(size)).all():
            raise InputError(
                f"With a precomputed kernel, a sample lists row numbers from 0 to {size - 1}."
            )
        places = numbers[:, 0].astype(np.intp)
        return quantity(FromFunction(lambda i, j: self.matrix[np.ix_(places[i], places[j])]))

    def __repr__(self) -> str:
        return f"Precomputed(<{len(self.matrix)} × {len(self.matrix)} matrix>)"


def as_kernel(kernel: Any) -> Kernel:
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, type) or not callable(kernel):
        raise InputError(
            f"kernel must be a kernel, such as gramless.kernels.Gaussian(), or a function of two "
            f"arrays, but is {kernel!r}."
        )
    return Custom(kernel)


def warn_not_characteristic(kernel: Any, missed: str) -> None:
    """Warn the caller of a test, whose check of its arguments calls this, of what it may miss."""
    warnings.warn(
        f"{kernel!r} is not known to be characteristic: the p-value is valid, but some {missed} "
        "can't be found with any amount of data.",
        NotCharacteristicWarning,
        stacklevel=4,
    )
