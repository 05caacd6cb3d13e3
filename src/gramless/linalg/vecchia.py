"""A sparse factor of the inverse of K + diag(noise), as a preconditioner.

Each group of nearby rows is conditioned on the nearest of the rows before it (Vecchia, 1988). Of
all factors with that pattern, this is the closest in Kullback–Leibler divergence (Schäfer, Katzfuss
and Owhadi, 2021). Unlike one of low rank, it also works when there is little noise.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows
from gramless.linalg import dense, neighbours

_GROUP = 128
"""The rows that share one set of neighbours, and so one Cholesky factorisation."""
_NEIGHBOURS = 768
"""The rows that each group is conditioned on. Both sizes are round figures that trade iterations
against memory, which is 8 × (768 + 128) bytes, or 7 kB, a row."""


class _FactorRows(NamedTuple):
    own: Ints
    reads: Ints
    factor: Floats
    """The transpose of this group's rows of U, with shape (reads, own)."""


class InverseFactor:
    """A sparse U with UᵀU close to (K + diag(noise))⁻¹, for rows in random order.

    It takes 7 kB a row. No row before `last` is conditioned on one from there on, so the leading
    part of U is the factor of the leading rows alone.
    """

    def __init__(self, kernel: Kernel, rows: Rows, noise: Floats, last: int) -> None:
        points = neighbours.coordinates(kernel, rows)
        groups = list(_groups(points, last))
        order = np.concatenate(groups)
        ordered, edges = points[order], np.cumsum([0, *map(len, groups)])

        def block(span: tuple[int, int]) -> _FactorRows:
            own = order[slice(*span)]
            near = neighbours.nearest_to_any(points[own], ordered[: span[0]], _NEIGHBOURS)
            reads = np.r_[order[near], own]
            lower = dense.cholesky(dense.within(kernel, rows.take(reads)), noise[reads])
            return _FactorRows(
                own, reads, dense.backward(lower, np.eye(len(reads), len(own), -len(near)))
            )

        self._blocks = list(in_parallel(block, list(pairwise(edges))))

    def whiten(self, vectors: Floats) -> Floats:
        """U @ vectors."""
        out = np.empty_like(vectors)
        for own, reads, factor in self._blocks:
            out[own] = factor.T @ vectors[reads]
        return out

    def transposed(self, vectors: Floats) -> Floats:
        """Uᵀ @ vectors."""
        out = np.zeros_like(vectors)
        for own, reads, factor in self._blocks:
            out[reads] += factor @ vectors[own]
        return out

    def log_determinant(self) -> float:
        """Return an upper bound on the log determinant of K + diag(noise)."""
        return -2 * sum(
            float(np.log(f[-len(own) :].diagonal()).sum()) for own, _, f in self._blocks
        )


def _groups(points: Floats, last: int) -> Iterator[Ints]:
    """Yield groups of rows from coarse to fine. The first, far apart, carry the long range."""
    edges = [len(points), last]
    while edges[-1] > _NEIGHBOURS:
        edges.append(edges[-1] // 4)
    for start, stop in pairwise([0, *edges[::-1]]):
        yield from neighbours.leaves(points, np.arange(start, stop), _GROUP)
