"""The Gram matrices that are small enough to store, and their Cholesky factors."""

import numpy as np
from scipy import linalg

from gramless._errors import InputError
from gramless._types import Floats
from gramless.engine.gram import Gram
from gramless.kernels import Kernel
from gramless.kernels._base import MAX_DENSE_ENTRIES
from gramless.kernels._rows import Rows, pool

_PANEL = 2048
_JITTERS = 0.0, 1e-12, 1e-10, 1e-8, 1e-6


def require_room(height: int, width: int, what: str, remedy: str) -> None:
    if height * width > MAX_DENSE_ENTRIES:
        raise InputError(
            f"{what} would need {height * width * 8 / 1e9:,.1f} GB for a {height:,} × {width:,} "
            f"matrix, and the limit is {MAX_DENSE_ENTRIES * 8 / 1e9:.1f} GB. {remedy}"
        )


def within(kernel: Kernel, rows: Rows, backend: str = "auto") -> Gram:
    return Gram([kernel._express(rows)], slice(0, len(rows)), backend=backend)


def between(kernel: Kernel, new: Rows, known: Rows, backend: str = "auto") -> Gram:
    both = pool(known, new, ("the fitted data", "the new data"))
    down, across = slice(len(known), len(both)), slice(0, len(known))
    return Gram([kernel._express(both)], down, across, backend=backend)


def cholesky(gram: Gram, noise: Floats | float) -> Floats:
    """L with L Lᵀ = K + diag(noise). Where rounding makes that singular, a little is added."""
    for jitter in _JITTERS:
        (matrix,) = gram.entries()
        matrix.flat[:: len(matrix) + 1] += noise + jitter * (matrix.diagonal().mean() or 1)
        if _factorise(lower := matrix.T):
            return np.asarray(lower)
        del matrix, lower
    raise InputError("The kernel is not positive definite on this data. check_kernel shows where.")


def _factorise(matrix: Floats) -> bool:
    """In place, for a matrix in Fortran's order. False if it isn't positive definite.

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
    """columnsᵀ columns. The copy keeps NumPy from the routine that `_factorise` avoids."""
    return columns.T @ columns.copy()


def forward(lower: Floats, right: Floats) -> Floats:
    """L⁻¹ right."""
    return np.asarray(linalg.solve_triangular(lower, right, lower=True, check_finite=False))


def backward(lower: Floats, right: Floats) -> Floats:
    """L⁻ᵀ right."""
    return np.asarray(linalg.solve_triangular(lower, right, "T", lower=True, check_finite=False))


def left_out(lower: Floats, white: Floats) -> Floats:
    """The error of predicting each row's y from the others', given L⁻¹y: (A⁻¹y)ᵢ / (A⁻¹)ᵢᵢ."""
    inverse = linalg.lapack.dtrtri(lower, lower=True)[0]
    return np.asarray(inverse.T @ white / np.einsum("ij,ij->j", inverse, inverse)[:, None])


def log_determinant(lower: Floats) -> float:
    """Of L Lᵀ."""
    return 2 * float(np.log(lower.diagonal()).sum())
