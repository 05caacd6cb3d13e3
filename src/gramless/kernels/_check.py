"""A search for evidence that a function is not a kernel."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gramless.common import checks
from gramless.common.types import Floats, Matrix, Seed
from gramless.kernels._base import Kernel
from gramless.kernels._custom import ROUNDING, as_kernel
from gramless.kernels._rows import Rows, as_rows

_ROWS = 200
"""The most rows of x to try. It is a round figure, as shrinking a counterexample takes O(rows⁴)."""


@dataclass(frozen=True, eq=False)
class KernelCheck:
    """The result of `check_kernel`. It is true if nothing was found wrong.

    Attributes
    ----------
    symmetric : bool
        Whether k(x, y) equalled k(y, x) on all the points tried.
    positive_definite : bool
        Whether every Gram matrix was symmetric and had no negative eigenvalue, beyond rounding.
    message : str
        The finding in words, which is also what `print` shows.
    points : array or None
        After a failure, the rows of the counterexample.
    weights : ndarray or None
        For an indefinite kernel, weights with ``weights @ kernel(points) @ weights < 0``.

    Examples
    --------
    >>> from gramless.kernels import Gaussian, check_kernel
    >>> print(check_kernel(Gaussian()))
    Symmetric and positive semi-definite on all points tried.
    """

    symmetric: bool
    positive_definite: bool
    message: str
    points: Any = field(default=None, repr=False)
    weights: Floats | None = field(default=None, repr=False)

    def __bool__(self) -> bool:
        return self.symmetric and self.positive_definite

    def __str__(self) -> str:
        return self.message


def check_kernel(kernel: Any, x: Any = None, *, rng: Seed = 0) -> KernelCheck:
    """Test a kernel for symmetry and positive semi-definiteness.

    A failure is a proof, and comes with few rows. A pass is only evidence.

    Parameters
    ----------
    kernel : Kernel or callable
        A kernel, or a function from two 2-D arrays of rows to the matrix of values between them.
    x : array-like, optional
        Rows, of which up to 200 are tried. By default, random points at several scales in 1, 2 and
        5 dimensions.
    rng : int, Generator or None, default 0
        Seeds the points, or the choice of rows.

    Returns
    -------
    KernelCheck
        The verdict, with a counterexample after a failure.

    Examples
    --------
    >>> import numpy as np
    >>> from gramless.kernels import check_kernel
    >>> check_kernel(lambda x, y: np.tanh(x @ y.T - 1)).positive_definite
    False
    """
    kernel, random = as_kernel(kernel), checks.generator(rng)
    if x is None:
        samples = [Rows(s * random.normal(size=(60, d))) for d in (1, 2, 5) for s in (1, 0.1, 3)]
    else:
        rows = as_rows(x, "x")
        samples = [rows.take(random.permutation(len(rows))[:_ROWS])]
    for points in samples:
        if not (outcome := _check(kernel, points)):
            return outcome
    return KernelCheck(True, True, "Symmetric and positive semi-definite on all points tried.")


def _check(kernel: Kernel, sample: Rows) -> KernelCheck:
    gram, points = kernel(sample), sample.values
    asymmetry = np.abs(gram - gram.T)
    if asymmetry.max() > ROUNDING * np.abs(gram).max():
        i, j = np.unravel_index(asymmetry.argmax(), gram.shape)
        message = (
            f"Not symmetric: k(a, b) = {gram[i, j]:.6g} but k(b, a) = {gram[j, i]:.6g}, "
            f"for a, b =\n{_shown(points[[i, j]])}"
        )
        return KernelCheck(False, False, message, points[[i, j]])
    if not _indefinite(gram):
        return KernelCheck(True, True, "")
    kept = np.arange(len(gram))
    for row in range(len(gram)):  # Drop every row that the counterexample can do without.
        fewer = kept[kept != row]
        if fewer.size and _indefinite(gram[np.ix_(fewer, fewer)]):
            kept = fewer
    gram = gram[np.ix_(kept, kept)]
    weights = np.linalg.eigh(gram)[1][:, 0]
    message = (
        f"Not positive definite: Σ wᵢ wⱼ k(xᵢ, xⱼ) = {weights @ gram @ weights:.6g} "
        f"for w = {_shown(weights)} and x =\n{_shown(points[kept])}"
    )
    return KernelCheck(True, False, message, points[kept], weights)


def _indefinite(gram: Floats) -> bool:
    eigenvalues = np.linalg.eigvalsh(gram)
    return bool(eigenvalues[0] < -ROUNDING * np.abs(eigenvalues).max())


def _shown(values: Matrix) -> str:
    return np.array2string(values, precision=6) if isinstance(values, np.ndarray) else str(values)
