"""The LAPACK and BLAS routines that threads share, on blocks of larger matrices and in place.

SciPy's Python wrappers hold the interpreter's lock during most of these routines, so two threads
would take turns, and they copy any block that isn't contiguous. Its Cython interface does neither.

Every matrix here is float64 with contiguous rows. LAPACK sees its transpose, so to LAPACK a lower
triangle is an upper one.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

from scipy.linalg import cython_blas, cython_lapack

from gramless.common.types import Floats

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def factorise(matrix: Floats) -> bool:
    """Overwrite the lower triangle with its Cholesky factor, and return whether it has one."""
    failure = ctypes.c_int()
    _call("dpotrf", b"U", len(matrix), matrix, failure)
    return not failure.value


def solve(lower: Floats, vectors: Floats, *, transposed: bool = False) -> None:
    """Overwrite each row v of `vectors` with L⁻¹v, or if `transposed` with L⁻ᵀv."""
    count, width = vectors.shape
    flip = b"N" if transposed else b"T"
    if count == 1:  # The routine for matrices would first repack the whole triangle.
        _call("dtrsv", b"U", flip, b"N", width, lower, vectors[0])
    else:
        _call("dtrsm", b"L", b"U", flip, b"N", width, count, 1.0, lower, vectors)


def add_product(total: Floats, factor: float, left: Floats, right: Floats) -> None:
    """Add factor × left @ rightᵀ to `total`."""
    sizes = len(right), len(left), left.shape[1]
    _call("dgemm", b"T", b"N", *sizes, factor, right, left, 1.0, total)


def add_square(total: Floats, factor: float, rows: Floats) -> None:
    """Add factor × rows @ rowsᵀ to the lower triangle of `total`."""
    _call("dsyrk", b"U", b"T", *rows.shape, factor, rows, 1.0, total)


def _call(name: str, *arguments: Any) -> None:
    """Pass each argument by reference, and follow each array by its leading dimension."""
    passed: list[Any] = []
    for argument in arguments:
        if isinstance(argument, bytes):
            passed.append(argument)
        elif isinstance(argument, int):
            passed.append(ctypes.byref(ctypes.c_int(argument)))
        elif isinstance(argument, float):
            passed.append(ctypes.byref(ctypes.c_double(argument)))
        elif isinstance(argument, ctypes.c_int):
            passed.append(ctypes.byref(argument))
        else:
            passed += ctypes.c_void_p(argument.ctypes.data), ctypes.byref(_leading(argument))
    _routine(name)(*passed)


def _leading(array: Floats) -> ctypes.c_int:
    """Return the distance between the rows of a matrix, or between the entries of a vector."""
    width = array.shape[1] if array.ndim == 2 else 1
    if array.dtype != float or (width > 1 and array.size and array.strides[1] != array.itemsize):
        raise ValueError("LAPACK needs float64 with contiguous rows.")
    return ctypes.c_int(max(array.strides[0] // array.itemsize, width, 1))


@cache
def _routine(name: str) -> Callable[..., None]:
    capsule = (cython_blas.__pyx_capi__ | cython_lapack.__pyx_capi__)[name]
    return ctypes.CFUNCTYPE(None)(_capsule_address(capsule, _capsule_name(capsule)))
