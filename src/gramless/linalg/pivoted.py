"""Explicit features of any kernel, from a pivoted Cholesky factor (Fine and Scheinberg, 2001)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from gramless.common.types import Floats, Ints
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows
from gramless.linalg import dense

_CANDIDATES = 2048
"""The rows from which pivots are chosen. As a memory budget, their Gram matrix takes 34 MB."""
_ROWS_AT_ONCE = 4096
"""A memory budget: the kernel between this many rows and 4,096 pivots takes 134 MB."""
_TOLERANCE = 1e-12
"""What is left of the kernel counts as rounding below this share of its largest value."""


@dataclass(frozen=True, eq=False)
class Factor:
    """Nyström features φ(x) = L⁻¹ k(pivots, x), whose dot products approximate the kernel."""

    kernel: Kernel
    pivots: Rows
    lower: Floats
    backend: str

    @classmethod
    def fit(
        cls, kernel: Kernel, rows: Rows, most: int, rng: np.random.Generator, backend: str
    ) -> Factor:
        """Choose up to `most` pivots greedily from a random sample, until only rounding is left."""
        some = rows.take(rng.permutation(len(rows))[:_CANDIDATES])
        return cls.among(kernel, some, most, _TOLERANCE, backend)

    @classmethod
    def among(
        cls, kernel: Kernel, some: Rows, most: int, tolerance: float, backend: str = "auto"
    ) -> Factor:
        """Choose up to `most` pivots from `some`, until the relative residual is `tolerance`."""
        (gram,) = dense.within(kernel, some, backend).entries()
        lower, order, rank, _ = linalg.lapack.dpstrf(gram, tolerance * gram.max(), lower=True)
        rank = min(rank, most)
        # A kernel that is 0 throughout gets one feature, which is 0.
        lower = np.ascontiguousarray(np.tril(lower[:rank, :rank])) if rank else np.ones((1, 1))
        return cls(kernel, some.take(order[: len(lower)] - 1), lower, backend)

    def features(self, rows: Rows) -> Iterator[Floats]:
        """φ of the rows, some thousands of them at a time."""
        for near in self._to_pivots(rows):
            yield dense.forward(self.lower, near.T).T

    def evaluate(self, rows: Rows, weights: Floats) -> Floats:
        """φ(rows) @ weights, without forming φ."""
        dual = self.dual(weights)
        return np.concatenate([near @ dual for near in self._to_pivots(rows)])

    def sums(self, rows: Rows, edges: Ints) -> Floats:
        """Σ φ over the rows from each edge up to the next."""
        sums, start = np.zeros((len(edges) - 1, len(self.pivots))), 0
        for near in self._to_pivots(rows):
            bins = edges.searchsorted(start + np.arange(len(near)), "right") - 1
            start += len(near)
            present, firsts = np.unique(bins, return_index=True)
            sums[present] += np.add.reduceat(near, firsts)
        return dense.forward(self.lower, sums.T).T

    def dual(self, weights: Floats) -> Floats:
        """Turn weights of the features into weights of the kernels centred on the pivots."""
        return dense.backward(self.lower, weights)

    def _to_pivots(self, rows: Rows) -> Iterator[Floats]:
        for _, part in rows.runs(_ROWS_AT_ONCE):
            yield dense.between(self.kernel, part, self.pivots, self.backend).entries()[0]
