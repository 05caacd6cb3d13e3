"""The assignment of streamed rows to bins, by their positions alone."""

from __future__ import annotations

from dataclasses import dataclass
from math import isqrt

import numpy as np

from gramless._types import Bools, Ints
from gramless.resampling import permutation
from gramless.resampling.two_samples import BINS


@dataclass(frozen=True, eq=False)
class BinAssigner:
    """Gives each row a bin from its position. The last bin takes the rest, and never moves."""

    rows: int
    size: int
    moving: int
    rounds: Ints
    """The tables of a Feistel network, which shuffles positions without storing them."""
    stride: int
    """One row in this many of each moving bin is sampled."""
    last_stride: int

    @classmethod
    def each(
        cls, m: int, n: int, sampled: int, ordered: bool, rng: np.random.Generator
    ) -> list[BinAssigner]:
        """Return an assigner for each of two samples of m and n rows, to sample about `sampled`."""
        size, most = permutation.bin_size(m, n, BINS)
        moving = [min(rows // size, most) for rows in (m, n)]
        stride, found = -(-size * sum(moving) // sampled), []
        for rows, bins in zip((m, n), moving, strict=True):
            side = isqrt(rows - 1) + 1
            rounds = rng.integers(side, size=(0 if ordered else 6, side))
            last_stride = max(stride, 4 * (rows - bins * size) // sampled)
            found.append(cls(rows, size, bins, rounds, stride, last_stride))
        return found

    @property
    def sizes(self) -> Ints:
        return np.append(np.full(self.moving, self.size), self.rows - self.moving * self.size)

    def place(self, positions: Ints) -> tuple[Ints, Ints]:
        """Return the bin of each row, and the row's position within that bin."""
        places = self._shuffled(positions)
        while (outside := places >= self.rows).any():
            places[outside] = self._shuffled(places[outside])
        bins = np.minimum(places // self.size, self.moving)
        return bins, places - bins * self.size

    def is_sampled(self, positions: Ints) -> Bools:
        bins, turns = self.place(positions)
        return np.asarray(turns % np.where(bins < self.moving, self.stride, self.last_stride) == 0)

    def _shuffled(self, positions: Ints) -> Ints:
        side = self.rounds.shape[1]
        left, right = np.divmod(positions, side)
        for table in self.rounds:
            moved = left + table[right]
            left, right = right, moved - side * (moved >= side)
        return np.asarray(left * side + right)
