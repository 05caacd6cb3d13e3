"""Derivatives of a Gram matrix in its hyperparameters, reduced without ever being stored."""

import numpy as np

from gramless._types import Floats
from gramless.engine.gram import Gram
from gramless.kernels._expression import Expr, log_gradient
from gramless.kernels._pairs import Metric


def contractions(
    kernel: Expr, weights: Floats, vectors: Floats, backend: str = "auto"
) -> tuple[Floats, Floats]:
    """Σᵢⱼ weightsᵢⱼ ∂Kᵢⱼ and ∂K @ vectors, for each ∂/∂log θ: (θ,) and (θ, rows, vectors).

    The bandwidths of all columns share one evaluation of the kernel, and one matrix product.
    """
    slopes, (count, width) = log_gradient(kernel), vectors.shape
    if not slopes:
        return np.zeros(0), np.zeros((0, count, width))
    readers = [_whole if s.columns is None else _ByColumn(s.columns, vectors) for s in slopes]
    sizes = [1 if s.columns is None else s.columns.points.shape[1] for s in slopes]
    products = np.empty((sum(sizes), count, width))

    def term(rows: slice, factors: Floats) -> Floats:
        read = zip(readers, factors, strict=True)
        sums, parts = zip(*(r(rows, f, f * weights[rows], vectors) for r, f in read), strict=True)
        products[:, rows] = np.concatenate(parts)
        return np.concatenate(sums)

    gram = Gram([slope.factor for slope in slopes], slice(0, count), backend=backend)
    return gram.summed(term), products


def _whole(rows: slice, factor: Floats, weighted: Floats, vectors: Floats) -> tuple[Floats, Floats]:
    return weighted.sum()[None], (factor @ vectors)[None]


class _ByColumn:
    """Reductions of factorᵢⱼ |uᵢ − uⱼ|^power for each column u of a metric."""

    def __init__(self, metric: Metric, vectors: Floats) -> None:
        points = metric.points if isinstance(metric.points, np.ndarray) else metric.points.toarray()
        self._points, self._squared = points, metric.power == 2
        # (uᵢ − uⱼ)² is uᵢ² − 2uᵢuⱼ + uⱼ², so sums over j need only these powers of uⱼ.
        self._powers = np.hstack([np.ones((len(points), 1)), points, points**2])
        self._moments = (self._powers[:, :, None] * vectors[:, None]).reshape(len(points), -1)

    def __call__(
        self, rows: slice, factor: Floats, weighted: Floats, vectors: Floats
    ) -> tuple[Floats, Floats]:
        if self._squared:
            sums = self._expanded(rows, weighted @ self._powers).sum(axis=(1, 2))
            return sums, self._expanded(rows, factor @ self._moments)
        gaps = (np.abs(u[rows, None] - u) for u in self._points.T)
        each = [(np.vdot(weighted, gap), (factor * gap) @ vectors) for gap in gaps]
        return np.array([total for total, _ in each]), np.array([part for _, part in each])

    def _expanded(self, rows: slice, sums: Floats) -> Floats:
        u = self._points[rows].T[:, :, None]
        sums = sums.reshape(len(sums), self._powers.shape[1], -1).transpose(1, 0, 2)
        return np.asarray(u * (u * sums[0] - 2 * sums[1 : len(u) + 1]) + sums[len(u) + 1 :])
