"""The Gram matrices that are small enough to store, and their Cholesky factors."""

import numpy as np
from scipy import linalg

from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.engine.gram import Gram
from gramless.kernels import Kernel
from gramless.kernels._base import MAX_DENSE_ENTRIES
from gramless.kernels._rows import Rows, pool

_PANEL = 2048
"""The columns in a panel. Up to four panels are factored in one call, which is well below the size
at which OpenBLAS crashes (see `_factorise`)."""
_JITTERS = 0.0, 1e-12, 1e-10, 1e-8, 1e-6
"""Shares of the mean diagonal to add, in turn. The last is the rounding allowed in a user's kernel.
"""


def require_room(height: int, width: int, what: str, remedy: str) -> None:
    if height * width > MAX_DENSE_ENTRIES:
        raise InputError(
            f"{what} would need {height * width * 8 / 1e9:,.1f} GB for a {height:,} × {width:,} "
            f"matrix, and the limit is {MAX_DENSE_ENTRIES * 8 / 1e9:.1f} GB. {remedy}"
        )


def within(kernel: Kernel, rows: Rows, backend: str = "auto") -> Gram:
    """Return the Gram operator of the rows with themselves."""
    return Gram([kernel._express(rows)], slice(0, len(rows)), backend=backend)


def between(kernel: Kernel, new: Rows, known: Rows, backend: str = "auto") -> Gram:
    """Return the Gram operator with a row for each of `new` and a column for each of `known`."""
    both = pool(known, new, ("the fitted data", "the new data"))
    down, across = slice(len(known), len(both)), slice(0, len(known))
    return Gram([kernel._express(both)], down, across, backend=backend)


def cholesky(gram: Gram, noise: Floats | float) -> Floats:
    """Return L with L Lᵀ = K + diag(noise), with jitter if rounding makes that singular."""
    for jitter in _JITTERS:
        (matrix,) = gram.entries()
        matrix.flat[:: len(matrix) + 1] += noise + jitter * (matrix.diagonal().mean() or 1)
        if _factorise(lower := matrix.T):
            return np.asarray(lower)
        del matrix, lower
    raise InputError("The kernel is not positive definite on this data. check_kernel shows where.")


def _factorise(matrix: Floats) -> bool:
    """Overwrite a Fortran-ordered matrix with its Cholesky factor, and return whether it has one.

    A large one goes by panels, as OpenBLAS's threaded routine crashes past some 15,000 rows.
    """
    if len(matrix) <= 4 * _PANEL:
        return not linalg.lapack.dpotrf(matrix, lower=True, overwrite_a=True)[1]
    for start in range(0, len(matrix), _PANEL):
        own, below = slice(start, start + _PANEL), slice(start + _PANEL, None)
        matrix[start:, own] -= (matrix[own, :start] @ matrix[start:, :start].T).T
        corner, failed = linalg.lapack.dpotrf(matrix[own, own], lower=True)
        if failed:
            return False
        matrix[:start, own], matrix[own, own] = 0, corner
        if len(rest := matrix[below, own]):
            rest[:] = linalg.blas.dtrsm(1.0, corner, rest, side=1, lower=True, trans_a=True)
    return True


def gram_of(columns: Floats) -> Floats:
    """Return columnsᵀ columns. The copy keeps NumPy from the routine that `_factorise` avoids."""
    return columns.T @ columns.copy()


def forward(lower: Floats, right: Floats) -> Floats:
    """Return L⁻¹ right, by forward substitution."""
    return np.asarray(linalg.solve_triangular(lower, right, lower=True, check_finite=False))


def backward(lower: Floats, right: Floats) -> Floats:
    """Return L⁻ᵀ right, by back substitution."""
    return np.asarray(linalg.solve_triangular(lower, right, "T", lower=True, check_finite=False))


def left_out(lower: Floats, white: Floats) -> Floats:
    """Return the leave-one-out residuals (A⁻¹y)ᵢ / (A⁻¹)ᵢᵢ, for A = L Lᵀ and `white` = L⁻¹y."""
    return left_out_with_variances(lower, white)[0]


def left_out_with_variances(lower: Floats, white: Floats) -> tuple[Floats, Floats]:
    """Return those residuals, and their variances 1 / (A⁻¹)ᵢᵢ."""
    inverse = linalg.lapack.dtrtri(lower, lower=True)[0]
    variances = 1 / np.einsum("ij,ij->j", inverse, inverse)
    return inverse.T @ white * variances[:, None], variances


def log_determinant(lower: Floats) -> float:
    """Return the log determinant of L Lᵀ."""
    return 2 * float(np.log(lower.diagonal()).sum())
