"""Sums over bins of rows. They add up over batches, and are all that the test needs of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np

from gramless._types import Floats, Ints, Matrix
from gramless.columns.base import Encoded

Tally: TypeAlias = dict[str, Any]
"""Named arrays of sums."""


@dataclass(frozen=True, eq=False)
class Bins:
    edges: Ints
    """Bin b is the rows from ``edges[b]`` up to ``edges[b + 1]``. It may be empty."""

    def parts(self, features: Any) -> list[Any]:
        return np.split(features, self.edges[1:-1])

    def sums(self, features: Matrix) -> Matrix:
        """Of dense or sparse features: (bins, features)."""
        if isinstance(features, np.ndarray):
            return np.stack([part.sum(axis=0, dtype=float) for part in self.parts(features)])
        from scipy.sparse import csr_array

        rows = self.edges[-1]
        return csr_array((np.ones(rows), np.arange(rows), self.edges)) @ features

    def products(self, features: Floats) -> Floats:
        """Of each product of two features: (bins, features, features)."""
        return np.stack([part.T @ part for part in self.parts(features)])

    def counts(self, cells: Ints, width: int) -> Ints:
        bins = len(self.edges) - 1
        return np.bincount(self._of_rows * width + cells, minlength=bins * width).reshape(
            bins, width
        )

    @cached_property
    def _of_rows(self) -> Ints:
        return np.repeat(np.arange(len(self.edges) - 1), np.diff(self.edges))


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
