"""Derivatives of a Gram matrix in its hyperparameters, reduced without ever being stored."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from gramless.common.types import Floats
from gramless.engine.gram import Gram
from gramless.kernels._expression import Expr, log_gradient
from gramless.kernels._pairs import PairDistance


class Strips(Protocol):
    """A matrix that needn't be stored, as only a strip of its rows is asked for at a time."""

    def __getitem__(self, rows: slice, /) -> Floats: ...


def contractions(
    kernel: Expr, weights: Strips, vectors: Floats, backend: str = "auto"
) -> tuple[Floats, Floats]:
    """Σᵢⱼ weightsᵢⱼ ∂Kᵢⱼ and ∂K @ vectors, for each ∂/∂log θ: (θ,) and (θ, rows, vectors).

    The bandwidths of all columns share one evaluation of the kernel, and one matrix product.
    """
    slopes, (count, width) = log_gradient(kernel), vectors.shape
    if not slopes:
        return np.zeros(0), np.zeros((0, count, width))
    gram = Gram([slope.factor for slope in slopes], slice(0, count), backend=backend)
    return gram.guarded(lambda: _contracted(gram, slopes, weights, vectors))


def _contracted(
    gram: Gram, slopes: Sequence[Any], weights: Strips, vectors: Floats
) -> tuple[Floats, Floats]:
    readers = [_DerivativeReducer(gram, slope.columns, vectors) for slope in slopes]
    products = np.empty((sum(reader.size for reader in readers), *vectors.shape))

    def term(rows: slice, factors: Any) -> Floats:
        read, strip = zip(readers, factors, strict=True), gram.to_device(weights[rows])
        sums, parts = zip(*(found for r, f in read for found in r(rows, f, f * strip)), strict=True)
        products[:, rows] = np.concatenate(list(map(gram.to_host, parts)))
        return np.concatenate(list(map(gram.to_host, sums)))

    return gram.summed(term), products


class _DerivativeReducer:
    """Reductions of one factor, or of factorᵢⱼ |uᵢ − uⱼ|^power for each column u of a metric."""

    def __init__(self, gram: Gram, metric: PairDistance | None, vectors: Floats) -> None:
        self._power, self._vectors, self.size = metric and metric.power, gram.to_device(vectors), 1
        if metric is None:
            return
        points = metric.points if isinstance(metric.points, np.ndarray) else metric.points.toarray()
        self._points, self.size = gram.to_device(points), points.shape[1]
        # (uᵢ − uⱼ)² is uᵢ² − 2uᵢuⱼ + uⱼ², so sums over j need only these powers of uⱼ.
        self._squares = self._points**2
        powers = gram.to_device(np.hstack([np.ones((len(points), 1)), points, points**2]))
        self._moments = (powers[:, :, None] * self._vectors[:, None]).reshape(len(points), -1)

    def __call__(self, rows: slice, factor: Any, weighted: Any) -> list[tuple[Any, Any]]:
        """Return these rows' weighted sums and products, as pairs that each cover some θ."""
        if self._power is None:
            return [(weighted.sum()[None], (factor @ self._vectors)[None])]
        if self._power == 2:
            ends = weighted.sum(axis=1) @ self._squares[rows] + weighted.sum(axis=0) @ self._squares
            sums = ends - 2 * (self._points[rows] * (weighted @ self._points)).sum(axis=0)
            return [(sums, self._expanded(rows, factor @ self._moments))]
        gaps = (abs(u[rows, None] - u) for u in self._points.T)
        return [((weighted * g).sum()[None], ((factor * g) @ self._vectors)[None]) for g in gaps]

    def _expanded(self, rows: slice, sums: Any) -> Any:
        u = self._points[rows].T[:, :, None]
        sums = sums.reshape(len(sums), 2 * self.size + 1, -1).swapaxes(0, 1)
        return u * (u * sums[0] - 2 * sums[1 : len(u) + 1]) + sums[len(u) + 1 :]
