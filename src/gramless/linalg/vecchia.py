"""An approximate inverse of K + diag(noise), as a preconditioner.

Nyström features Φ take the part of K that varies slowly, which a noisy row can only learn from very
many others. What they leave is local, so there each group of nearby rows is conditioned on the
nearest of the rows before it (Vecchia, 1988). That gives a sparse U with UᵀU close to the inverse
of the rest. Of all factors with its pattern, it is the closest in Kullback–Leibler divergence
(Schäfer, Katzfuss and Owhadi, 2021). Woodbury's identity then joins the two parts.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gramless.common.types import Bools, Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows
from gramless.linalg import dense, lapack, neighbours
from gramless.linalg.pivoted import Factor

_GROUP = 64
"""The rows that share one set of neighbours, and so one Cholesky factorisation."""
_NEIGHBOURS, _PIVOTS = 384, 512
"""The rows that each group is conditioned on, and the most Nyström features. The sizes trade
iterations against memory, which is 8 × (64 + 384 + 512) bytes, or 8 kB, a row."""
_WORST_CONDITION = 1e14
"""Woodbury's identity loses as many digits as the condition number has, so this leaves two."""


class _FactorRows(NamedTuple):
    own: Ints
    reads: Ints
    factor: Floats
    """The transpose of this group's rows of U, with shape (reads, own)."""


class Preconditioner:
    """An approximate inverse for the first rows, in random order, for each of some `counts`.

    No row is conditioned on one that only a greater count takes in, so they all share one U.
    """

    def __init__(self, kernel: Kernel, rows: Rows, noise: Floats, counts: Sequence[int]) -> None:
        features = _features(kernel, rows, noise)
        points = neighbours.spanning(neighbours.coordinates(kernel, rows))
        groups = list(_groups(points, counts))
        order = np.concatenate(groups)
        ordered, edges = points[order], np.cumsum([0, *map(len, groups)])

        def block(span: tuple[int, int]) -> tuple[_FactorRows, Floats]:
            own = order[slice(*span)]
            near = neighbours.nearest_to_any(
                points[own], ordered[: span[0]], _NEIGHBOURS, evenly=True
            )
            reads = np.r_[order[near], own]
            gram, explained = dense.within(kernel, rows.take(reads)), features[reads]
            lower = dense.cholesky(gram, noise[reads], without=explained)
            factor = dense.backward(lower, np.eye(len(reads), len(own), -len(near)))
            return _FactorRows(own, reads, factor), explained.T @ factor

        self._features, self._blocks = features, list[_FactorRows]()
        self._precisions: dict[int, Floats] = {}
        """For each count, the Cholesky factor of I + ΦᵀUᵀUΦ."""
        precision = np.eye(features.shape[1])
        found = in_parallel(block, list(pairwise(edges)))
        for (group, whitened), end in zip(found, edges[1:], strict=True):
            self._blocks.append(group)
            lapack.add_square(precision, 1.0, whitened)
            if end in counts:
                self._precisions[end] = dense.factor_of_precision(precision)

    def __call__(self, vectors: Floats, counts: Ints) -> Floats:
        """Apply to each column the inverse for its count. Its later entries are 0, and stay so."""
        used = np.arange(len(vectors))[:, None] < counts
        moments = self._features.T @ self._local(vectors, used)
        for count, lower in self._precisions.items():
            own = counts == count
            moments[:, own] = dense.backward(lower, dense.forward(lower, moments[:, own]))
        return self._local(vectors - self._features @ moments, used)

    def log_determinant(self, count: int) -> float:
        """Estimate the log determinant of K + diag(noise), for so many of the rows."""
        parts = (f[-len(own) :].diagonal() for own, _, f in self._blocks if own[0] < count)
        local = -2 * sum(float(np.log(part).sum()) for part in parts)
        return local + dense.log_determinant(self._precisions[count])

    def _local(self, vectors: Floats, used: Bools) -> Floats:
        """Return UᵀU @ vectors, with only those rows of U that each column has `used`."""
        out = np.zeros_like(vectors)
        for own, reads, factor in self._blocks:
            out[reads] += factor @ (used[own] * (factor.T @ vectors[reads]))
        return out


def _features(kernel: Kernel, rows: Rows, noise: Floats) -> Floats:
    """Return Φ. It has no columns if the noise is so slight that Woodbury's identity would fail."""
    trace = dense.within(kernel, rows).diagonal().sum()
    if trace >= _WORST_CONDITION * np.median(noise):
        return np.empty((len(rows), 0))
    nystrom = Factor.among(kernel, rows.take(slice(4 * _PIVOTS)), _PIVOTS, tolerance=1e-10)
    features, start = np.empty((len(rows), len(nystrom.pivots))), 0
    for part in nystrom.features(rows):
        features[start : start + len(part)] = part
        start += len(part)
    return features


def _groups(points: Floats, counts: Sequence[int]) -> Iterator[Ints]:
    """Yield groups of rows from coarse to fine. The first, far apart, carry the long range."""
    edges = sorted(set(counts), reverse=True)
    while edges[-1] > _NEIGHBOURS:
        edges.append(edges[-1] // 4)
    for start, stop in pairwise([0, *edges[::-1]]):
        yield from neighbours.leaves(points, np.arange(start, stop), _GROUP)
