"""A search for evidence that a function is not a kernel."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gramless import _checks
from gramless._types import Floats, Matrix, Seed
from gramless.kernels._base import Kernel
from gramless.kernels._custom import ROUNDING, as_kernel
from gramless.kernels._rows import Rows, as_rows

_ROWS = 200


@dataclass(frozen=True, eq=False)
class KernelCheck:
    """What `check_kernel` found. True if it found nothing wrong.

    After a failure, `points` are the rows of the counterexample. If the kernel is indefinite,
    ``weights @ kernel(points) @ weights`` is negative.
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
    """Test a kernel, or a function of two arrays, for symmetry and positive semi-definiteness.

    It tries up to 200 rows of `x`, or without `x`, random points at several scales in 1, 2 and 5
    dimensions. A failure is a proof, and comes with few rows. A pass is only evidence.

    >>> import numpy as np
    >>> check_kernel(lambda x, y: np.tanh(x @ y.T - 1)).positive_definite
    False
    """
    kernel, random = as_kernel(kernel), _checks.generator(rng)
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
