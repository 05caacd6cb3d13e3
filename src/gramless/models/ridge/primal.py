"""Ridge regression on explicit features, in O(rows × features²) time and O(features²) memory.

`Monomials` and `Waves` are the basis functions that a model file can hold.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from gramless.common.types import Floats
from gramless.engine.schedule import in_parallel
from gramless.engine.spans import runs
from gramless.kernels import Kernel
from gramless.kernels._expression import Expr, quantity
from gramless.kernels._pairs import Dot
from gramless.kernels._rows import Rows
from gramless.linalg import dense
from gramless.linalg.pivoted import Factor
from gramless.models.ridge import leave_one_out
from gramless.models.ridge.leave_one_out import Choice, TuningSample

MOST_FEATURES = 4096
"""A memory budget: the triangular factor of this many features takes 134 MB."""
_ROWS_AT_ONCE = 4096
"""A memory budget: the features of this many rows take up to 134 MB in the primal form."""
_MOST_LANES = 4
"""Threads share the rows in up to this many runs, as each holds several such arrays of features."""
_MOST_LEFT_OUT = 16_384
"""The rows on which penalties are compared: a round figure that trades noise against memory."""


@dataclass(frozen=True, eq=False)
class ExplicitKernel(Kernel):
    """The kernel ⟨φ(x) − centre, φ(y) − centre⟩, for another kernel's explicit features φ.

    With the features' mean as the centre, the intercept goes unpenalised.
    """

    kernel: Kernel
    centre: Floats

    @classmethod
    def of(cls, kernel: Kernel, sample: TuningSample) -> ExplicitKernel | None:
        """Centre the kernel's features, or return None if it has none or very many sparse ones."""
        probe = kernel._features(sample.rows.take(slice(1)))
        if probe is None or (not isinstance(probe, np.ndarray) and probe.shape[1] > MOST_FEATURES):
            return None
        if probe.shape[1] > MOST_FEATURES:
            dense.require_room(len(sample.rows), probe.shape[1], "The features", "Use fewer.")
        plain = cls(kernel, np.zeros(probe.shape[1]))
        sums = (
            sample.shares[run] @ plain._features(part)
            for run, part in sample.rows.runs(_ROWS_AT_ONCE)
        )
        return cls(kernel, sum(sums, plain.centre))

    def _features(self, rows: Rows) -> Floats:
        features = self.kernel._features(rows)
        assert features is not None
        return np.asarray(features - self.centre)

    def _express(self, rows: Rows) -> Expr:
        features = self._features(rows)
        return quantity(Dot(features, features))


@dataclass(frozen=True, eq=False)
class NystromKernel(Kernel):
    """The part of a kernel that its Nyström features hold."""

    factor: Factor

    def _features(self, rows: Rows) -> Floats:
        return np.concatenate(list(self.factor.features(rows)))

    def _express(self, rows: Rows) -> Expr:
        return ExplicitKernel(self, np.zeros(1))._express(rows)


@dataclass(frozen=True, eq=False)
class Primal:
    """The functions ⟨φ(·), coefficients⟩."""

    kernel: ExplicitKernel
    coefficients: Floats

    def __call__(self, rows: Rows) -> Floats:
        def of(part: Rows) -> Floats:
            return self.kernel._features(part) @ self.coefficients

        parts = [part for _, part in rows.runs(_ROWS_AT_ONCE)]
        return np.concatenate(list(in_parallel(of, parts, most_threads=_MOST_LANES)))


class Decomposition:
    """The features' SVD, from a running QR: normal equations would square the condition number."""

    def __init__(self, kernel: ExplicitKernel, sample: TuningSample) -> None:
        width = len(kernel.centre)
        height = max(_ROWS_AT_ONCE, 2 * width)

        def upper_of(lane: slice) -> Floats:
            upper = np.zeros((0, width + sample.targets.shape[1]))
            for part in map(sample.take, runs(lane, height)):
                more = np.hstack([kernel._features(part.rows), part.targets])
                more *= np.sqrt(part.weights[:, None])
                upper = np.asarray(np.linalg.qr(np.vstack([upper, more]), "r"))
            return upper

        count = len(sample.rows)
        lanes = list(runs(slice(0, count), max(height, 8 * width, -(-count // _MOST_LANES))))
        upper, *others = in_parallel(upper_of, lanes)
        if others:
            upper = np.asarray(np.linalg.qr(np.vstack([upper, *others]), "r"))
        left, lengths, axes = linalg.svd(upper[:, :width], full_matrices=False)
        kept = lengths > 1e-14 * width * lengths[0]
        self._kernel, self._sample = kernel, sample
        self._squares, self._axes = lengths[kept, None] ** 2, axes[kept].T
        self._moments = lengths[kept, None] * (left[:, kept].T @ upper[:, width:])

    def function(self, penalty: float) -> Primal:
        return Primal(self._kernel, self._axes @ (self._moments / (self._squares + penalty)))

    def choice(self, penalty: float | None) -> Choice:
        """The leave-one-out error of this penalty, or of the best."""
        some = self._sample.take(slice(_MOST_LEFT_OUT))
        grid = leave_one_out.penalties(penalty, self._squares.sum())
        scores, inverse = Primal(self._kernel, self._axes)(some.rows), 1 / (self._squares + grid)
        fits = np.tensordot(scores, self._moments[:, :, None] * inverse[:, None], 1)
        leverages = some.weights[:, None] * (scores**2 @ inverse) + some.shares[:, None]
        return leave_one_out.best(some.errors(some.targets[:, :, None] - fits, leverages), grid)


@dataclass(frozen=True)
class Monomials:
    """All the products of up to `degree` columns."""

    degree: int

    def __call__(self, points: Floats) -> Floats:
        from sklearn.preprocessing import PolynomialFeatures

        return np.asarray(PolynomialFeatures(self.degree, include_bias=False).fit_transform(points))


@dataclass(frozen=True, eq=False)
class Waves:
    """Fourier features: the cosine and sine of each frequency's angle, times `height`."""

    frequencies: Floats
    """The angular frequencies, with shape (columns, waves)."""
    height: float

    def __call__(self, points: Floats) -> Floats:
        angles = points @ self.frequencies
        return np.asarray(self.height * np.hstack([np.cos(angles), np.sin(angles)]))
