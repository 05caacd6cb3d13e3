"""Pair quantities: the few ways in which a kernel may read two rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gramless.common.device import OnDevice, is_dense
from gramless.common.types import Floats, Matrix


class PairQuantity(ABC):
    """A number for each pair (i, j) of rows, with its float64 reference implementation."""

    reach: float = math.inf
    """How far rows lie from the origin, in units of the shortest length that the kernel resolves.

    It tells the engine whether single precision will do. Infinite if there is no such length.
    """

    @property
    def operands(self) -> tuple[Matrix, ...]:
        """The left and the right rows, as matrices, if the quantity is computed from such."""
        return ()

    @abstractmethod
    def block(self, rows: slice, columns: slice) -> Floats:
        """The quantity between two runs of rows."""

    def diagonal(self, rows: slice, columns: slice) -> Floats:
        """The diagonal of the block between two runs of one length."""
        parts = []
        for start in range(0, rows.stop - rows.start, 64):
            runs = (
                slice(r.start + start, min(r.start + start + 64, r.stop)) for r in (rows, columns)
            )
            parts.append(self.block(*runs).diagonal().copy())
        return np.concatenate(parts)

    def on_host(self) -> "PairQuantity":
        """Return this quantity with any rows on a GPU copied to the host, as `block` needs."""
        away = {k: np.asarray(v) for k, v in vars(self).items() if isinstance(v, OnDevice)}
        return replace(self, **away) if away else self  # type: ignore[type-var]


@dataclass(eq=False)
class PairDistance(PairQuantity):
    """Σ |uᵢ − uⱼ|^power over the columns of `points`: the L1 or the squared distance."""

    points: Matrix
    power: int
    reach: float = math.inf

    @property
    def operands(self) -> tuple[Matrix, ...]:
        return self.points, self.points

    def block(self, rows: slice, columns: slice) -> Floats:
        u, v = self.points[rows], self.points[columns]
        if isinstance(u, np.ndarray):
            from scipy.spatial.distance import cdist

            return np.asarray(cdist(u, v, "sqeuclidean" if self.power == 2 else "cityblock"))
        if self.power == 1:
            from sklearn.metrics.pairwise import manhattan_distances

            return np.asarray(manhattan_distances(u, v))
        norms = row_dots(u, u)[:, None] + row_dots(v, v)
        squared = norms - 2 * (u @ v.T).toarray()
        return np.where(squared > 1e-14 * norms, squared, 0.0)

    def diagonal(self, rows: slice, columns: slice) -> Floats:
        if rows == columns:
            return np.zeros(rows.stop - rows.start)
        gaps = self.points[rows] - self.points[columns]
        return row_dots(gaps, gaps) if self.power == 2 else np.asarray(abs(gaps).sum(axis=1))


@dataclass(eq=False)
class Dot(PairQuantity):
    """The dot product ⟨leftᵢ, rightⱼ⟩."""

    left: Matrix
    right: Matrix

    @property
    def operands(self) -> tuple[Matrix, ...]:
        return self.left, self.right

    def block(self, rows: slice, columns: slice) -> Floats:
        product = self.left[rows] @ self.right[columns].T
        return product if isinstance(product, np.ndarray) else np.asarray(product.toarray())

    def diagonal(self, rows: slice, columns: slice) -> Floats:
        return row_dots(self.left[rows], self.right[columns])


@dataclass(eq=False)
class Difference(PairQuantity):
    """The difference leftᵢ − rightⱼ, where each row is one number."""

    left: Floats
    right: Floats
    reach: float = math.inf

    @property
    def operands(self) -> tuple[Matrix, ...]:
        return self.left[:, None], self.right[:, None]

    def block(self, rows: slice, columns: slice) -> Floats:
        return self.left[rows, None] - self.right[columns]

    def diagonal(self, rows: slice, columns: slice) -> Floats:
        return self.left[rows] - self.right[columns]


@dataclass(eq=False)
class FromFunction(PairQuantity):
    """A quantity that a Python function computes for two runs of rows."""

    function: Callable[[slice, slice], Floats]
    own: Floats | None = None
    """Each row's value with itself, if that is known."""

    def diagonal(self, rows: slice, columns: slice) -> Floats:
        if self.own is not None and rows == columns:
            return self.own[rows]
        return super().diagonal(rows, columns)

    def block(self, rows: slice, columns: slice) -> Floats:
        return self.function(rows, columns)


def row_dots(u: Matrix, v: Matrix) -> Floats:
    """⟨uᵢ, vᵢ⟩ for each row, dense or sparse."""
    dots = np.einsum("ij,ij->i", u, v) if is_dense(u) else (u * v).sum(axis=1)
    return np.asarray(dots)
