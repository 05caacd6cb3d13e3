"""The kernels that a two-sample test draws on: the user's, or a ladder of bandwidths."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gramless.common.device import is_dense
from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.kernels import Gaussian, Kernel, _scales
from gramless.kernels._custom import warn_not_characteristic
from gramless.kernels._expression import Expr
from gramless.kernels._ladder import Ladder
from gramless.kernels._parse import read_kernel
from gramless.kernels._rows import Rows

MAX_KERNELS = 256
"""A round limit on a list of kernels, as their covariance matrix grows with its square."""


class Candidates:
    """Kernels that were fitted to some rows without their labels, and apply to any others."""

    def __init__(self, given: Sequence[Any], rows: Rows) -> None:
        self.kernels: Sequence[Kernel] = [read_kernel(kernel)._fitted(rows) for kernel in given]
        self._centred = [kernel._centred(rows) for kernel in self.kernels]

    def express(self, rows: Rows) -> list[Expr]:
        return [kernel._express(rows) for kernel in self._centred]


def fit(kernel: Any, rows: Rows) -> Candidates:
    """Fit one kernel or a list of them to the rows, or a ladder of Gaussians if given None."""
    if kernel is None:
        return _GaussianLadder(rows)
    return Candidates(kernel if isinstance(kernel, list | tuple) else [kernel], rows)


def check(kernel: Any) -> None:
    """Check the `kernel` argument before any row is read, as a stream can't be read again."""
    if kernel is None:
        return
    listed = isinstance(kernel, list | tuple)
    if listed and not 0 < len(kernel) <= MAX_KERNELS:
        raise InputError(f"A list of kernels must have 1 to {MAX_KERNELS}, not {len(kernel):,}.")
    kernels = [read_kernel(given) for given in (kernel if listed else [kernel])]
    if not any(k.characteristic for k in kernels):
        warn_not_characteristic(kernels[0], "differences")


class _GaussianLadder(Candidates):
    """Gaussian kernels with a ladder of bandwidths, on columns scaled to equal spread."""

    def __init__(self, rows: Rows) -> None:
        points = rows.numbers()
        self._centre: Floats = np.zeros(())
        self._spreads: Floats = np.ones(())
        if is_dense(points):
            self._centre, self._spreads = _scales.centre(points), _scales.spreads(points)
        self._ladder = Ladder.spanning(self._scaled(rows))
        self.kernels: Sequence[Kernel] = [
            Gaussian((self._spreads * bandwidth).tolist()) for bandwidth in self._ladder.bandwidths
        ]

    def express(self, rows: Rows) -> list[Expr]:
        return self._ladder.express(self._scaled(rows))

    def _scaled(self, rows: Rows) -> Any:
        points = rows.numbers()
        return (points - self._centre) / self._spreads if is_dense(points) else points
