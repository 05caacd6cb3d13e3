"""Sums over bins of rows. They add up over batches, and are all that the test needs of the rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gramless.columns.base import Encoded
from gramless.common.cached import cached_property
from gramless.common.types import Floats, Ints, Matrix
from gramless.features import loops

Tally: TypeAlias = dict[str, Any]
"""Named arrays of sums."""


@dataclass(frozen=True, eq=False)
class Bins:
    edges: Ints
    """Bin b is the rows from ``edges[b]`` up to ``edges[b + 1]``. It may be empty."""

    @classmethod
    def sorting(cls, numbers: Ints, count: int) -> tuple[Ints, Bins]:
        """Return the stable order that sorts rows by their bins' numbers, and the sorted bins."""
        edges = np.r_[0, np.bincount(numbers, minlength=count).cumsum()]
        loops.sort_by_bin(numbers, edges.copy(), order := np.empty(len(numbers), np.intp))
        return order, cls(edges)

    def parts(self, features: NDArray[Any]) -> list[NDArray[Any]]:
        return np.split(features, self.edges[1:-1])

    def runs(self, rows: int) -> Iterator[tuple[slice, Bins]]:
        """Yield runs of whole bins that have about this many rows, each with its own bins."""
        cuts = np.flatnonzero(np.diff(self.edges[:-1] // rows, prepend=-1)).tolist()
        for first, last in pairwise([*cuts, len(self.edges) - 1]):
            edges = self.edges[first : last + 1]
            yield slice(edges[0], edges[-1]), Bins(edges - edges[0])

    def sums(self, features: Matrix) -> Matrix:
        """Of dense or sparse features: (bins, features)."""
        if isinstance(features, np.ndarray) and features.ndim == 2 and features.flags.f_contiguous:
            sums = np.empty((len(self.edges) - 1, features.shape[1]))
            loops.add_up_runs(features.T, self.edges, sums)
            return sums
        if isinstance(features, np.ndarray):
            found, filled = (
                np.zeros((len(self.edges) - 1, *features.shape[1:])),
                np.diff(self.edges) > 0,
            )
            found[filled] = np.add.reduceat(features, self.edges[:-1][filled], dtype=float)
            return found
        from scipy.sparse import csr_array

        rows = self.edges[-1]
        return csr_array((np.ones(rows), np.arange(rows), self.edges)) @ features

    def products(self, features: Floats) -> Floats:
        """Of each product of two features: (bins, features, features)."""
        return np.stack([part.T @ part for part in self.parts(features)])

    def counts(self, cells: Ints, width: int) -> Ints:
        """Count the rows of each bin in each cell, in an unsigned type that is just wide enough."""
        counts = np.zeros((len(self.edges) - 1, width), np.uint32)
        loops.count_cells(self._of_rows, cells, counts)
        return counts.astype(self._count_type, copy=False)

    @cached_property
    def _count_type(self) -> np.dtype[Any]:
        return np.min_scalar_type(np.diff(self.edges).max())

    @cached_property
    def _of_rows(self) -> Ints:
        return np.repeat(np.arange(len(self.edges) - 1, dtype=np.int16), np.diff(self.edges))


@dataclass(frozen=True, eq=False)
class UnsortedBins(Bins):
    """The bins of rows that aren't in the bins' order. They serve for `counts` alone."""

    numbers: Ints

    @cached_property
    def _of_rows(self) -> Ints:
        return self.numbers


class Probe(Protocol):
    """Something that is fitted without labels, holds no rows, and adds up its features."""

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally: ...


@dataclass(frozen=True, eq=False)
class CellCounts:
    """Counts the rows in each cell of one column, which is all of its margin."""

    place: int

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        column = columns[self.place]
        return {"counts": bins.counts(column.cells, len(column.encoder.cells.counts))}
