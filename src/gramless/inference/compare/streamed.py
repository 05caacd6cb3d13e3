"""The test on tables that are never held in memory.

One pass draws a sample, to which everything is fitted, and a second adds up every row by bins. The
sample has the same number of rows from each bin that can move, so the level stays exact.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import isqrt

import numpy as np

from gramless._types import Bools, Ints
from gramless.inference import permutation
from gramless.inference.compare import sampling
from gramless.inference.compare.bins import Bins, Probe, Tally
from gramless.inference.compare.contrast import Contrast
from gramless.inference.compare.families import Battery
from gramless.inference.compare.tested import Tested, fitted
from gramless.tables import joining, pooling
from gramless.tables.columns import Table
from gramless.tables.datasets import Dataset
from gramless.tables.encoding import Encoded, Encoder
from gramless.tables.pooling import Conformer

_BINS = 128
_MOST_SAMPLED_ROWS, _FEWEST_SAMPLED_ROWS = 2**17, 2**13
_SAMPLED_CELLS = 2**23


def sample_size(sides: Sequence[Dataset]) -> int:
    """Tables that have no more rows than this, together, are simply read."""
    width = max(size.width for side in sides for size in side.sizes)
    return int(np.clip(_SAMPLED_CELLS // max(width, 1), _FEWEST_SAMPLED_ROWS, _MOST_SAMPLED_ROWS))


@dataclass(frozen=True, eq=False)
class Deal:
    """Each row's bin, from its position alone. The last bin takes what is left, and never moves."""

    rows: int
    size: int
    moving: int
    rounds: Ints
    """The tables of a Feistel network, which shuffles positions without storing them."""
    stride: int
    """Every so many rows of a moving bin are sampled."""
    last_stride: int

    @classmethod
    def each(
        cls, m: int, n: int, sampled: int, ordered: bool, rng: np.random.Generator
    ) -> list[Deal]:
        size, most = permutation.bin_size(m, n, _BINS)
        moving = [min(rows // size, most) for rows in (m, n)]
        stride, deals = -(-size * sum(moving) // sampled), []
        for rows, bins in zip((m, n), moving, strict=True):
            side = isqrt(rows - 1) + 1
            rounds = rng.integers(side, size=(0 if ordered else 6, side))
            last_stride = max(stride, 4 * (rows - bins * size) // sampled)
            deals.append(cls(rows, size, bins, rounds, stride, last_stride))
        return deals

    @property
    def sizes(self) -> Ints:
        return np.append(np.full(self.moving, self.size), self.rows - self.moving * self.size)

    def place(self, positions: Ints) -> tuple[Ints, Ints]:
        """The bin of each row, and its turn within that."""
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


def test(
    sides: Sequence[Dataset],
    roles: pooling.Roles,
    ordered: bool,
    count: int,
    rng: np.random.Generator,
    backend: str,
) -> Tested:
    m, n = map(len, sides)
    deals = Deal.each(m, n, sample_size(sides), ordered, rng)
    design, numbers = permutation.of_bins([deal.sizes for deal in deals], count, rng)
    places = np.zeros(sum(deal.moving + 1 for deal in deals), int)
    places[numbers] = np.arange(len(numbers))
    layouts = np.split(places, [deals[0].moving + 1])

    (before, first), (after, second) = map(_sample, sides, deals)
    pooled = pooling.pool(before, after, roles)
    placed = [deal.place(rows) for deal, rows in zip(deals, (first, second), strict=True)]
    bins = np.concatenate([layout[own] for layout, (own, _) in zip(layouts, placed, strict=True)])
    order = np.lexsort((np.concatenate([turns for _, turns in placed]), bins))
    columns, panels = fitted(pooled, order, constant_too=True)

    local = "auto" if backend == "dask" else backend  # Its workers each add up their own rows.
    battery = Battery(columns, panels, m + n, whole=False, exact=False, backend=local)
    encoders = {column.name: column.encoder for column in columns}
    counters = (
        _Counter(deal, layout, len(numbers), pooled.conformer(k), encoders, battery.probes)
        for k, (deal, layout) in enumerate(zip(deals, layouts, strict=True))
    )
    totals = _added(t for side, c in zip(sides, counters, strict=True) for t in side.map(c.tally))
    tallies = dict(zip(battery.probes, totals, strict=True))

    notices = [
        f"The test uses every row. The rest of the report is from a sample of {len(order):,}.",
        *sampling.notices_of_a_sample(pooled, ordered, deals[0].size, deals[0].stride),
    ]
    units = bins if ordered else np.arange(len(order))
    findings = battery.examine(tallies.__getitem__, Contrast(design))
    return Tested(pooled, design, order, units, columns, panels, findings, False, notices)


def _sample(side: Dataset, deal: Deal) -> tuple[Table, Ints]:
    found = list(side.map(partial(_sample_of, deal, side.name)))
    positions = np.concatenate([rows for _, rows in found])
    table = joining.join(side.name, [table for table, _ in found])
    return replace(table, positions=positions, sampled_from=len(side)), positions


def _sample_of(deal: Deal, name: str, batches: Iterable[tuple[int, Table]]) -> tuple[Table, Ints]:
    tables, positions = [], []
    for start, batch in batches:
        rows = np.flatnonzero(deal.is_sampled(start + np.arange(len(batch))))
        tables.append(joining.join(name, [batch.take(rows)]))
        positions.append(start + rows)
    return joining.join(name, tables), np.concatenate(positions)


@dataclass(frozen=True, eq=False)
class _Counter:
    """All that a worker needs to add up the rows of one side."""

    deal: Deal
    layout: Ints
    bins: int
    conformer: Conformer
    encoders: dict[str, Encoder]
    probes: Sequence[Probe]

    def tally(self, batches: Iterable[tuple[int, Table]]) -> list[Tally]:
        return _added(self._of(start, batch) for start, batch in batches if len(batch))

    def _of(self, start: int, batch: Table) -> Iterator[Tally]:
        bins = self.layout[self.deal.place(start + np.arange(len(batch)))[0]].astype(np.int16)
        edges = Bins(np.r_[0, np.bincount(bins, minlength=self.bins).cumsum()])
        read = self.conformer(batch.take(np.argsort(bins, kind="stable")))
        columns = [Encoded.of(name, read[name], encoder) for name, encoder in self.encoders.items()]
        return (probe.tally(columns, edges) for probe in self.probes)


def _added(parts: Iterable[Iterable[Tally]]) -> list[Tally]:
    """Each part has a tally for each probe, or none."""
    totals: list[Tally] = []
    for part in parts:
        for place, tally in enumerate(part):
            if place == len(totals):
                totals.append({name: np.zeros(sums.shape) for name, sums in tally.items()})
            for name, sums in tally.items():
                totals[place][name] += sums
    return totals
