"""The test on tables that are never held in memory.

One pass draws a sample, to which everything is fitted, and a second adds up every row by bins. The
sample has the same number of rows from each bin that can move, so the level stays exact.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gramless._types import Ints
from gramless.columns.base import Encoded, Encoder
from gramless.columns.schema import Schema
from gramless.features.bins import Bins, Probe, Tally
from gramless.inference.compare import in_memory
from gramless.inference.compare.families.base import MOST_COSTLY_ROWS, Context
from gramless.inference.compare.families.battery import Battery
from gramless.inference.compare.in_memory import ComparisonRun, fitted
from gramless.inference.compare.settings import Settings
from gramless.resampling import permutation, two_samples
from gramless.resampling.bin_assigner import BinAssigner
from gramless.resampling.contrast import Contrast
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table, concat

_MOST_SAMPLED_ROWS, _FEWEST_SAMPLED_ROWS, _SAMPLED_CELLS = 2**17, 2**13, 2**23
"""Bounds on the sample. 2²³ cells of 8 bytes are a budget of 64 MB. The bounds on its rows are
round figures, the lower of which leaves the witness enough to learn from.
"""


def sample_size(sides: Sequence[Dataset]) -> int:
    """Return how many rows to sample. Tables with no more than this in all are read whole."""
    width = max(side.shape.width for side in sides)
    return int(np.clip(_SAMPLED_CELLS // max(width, 1), _FEWEST_SAMPLED_ROWS, _MOST_SAMPLED_ROWS))


def test(sides: Sequence[Dataset], settings: Settings, rng: np.random.Generator) -> ComparisonRun:
    """Test two datasets in two passes over their rows."""
    (m, n), ordered, count, backend = (
        map(len, sides),
        settings.ordered,
        settings.permutations,
        settings.backend,
    )
    assigners = BinAssigner.each(m, n, sample_size(sides), ordered, rng)
    (before, first), (after, second) = map(_sample, sides, assigners)
    pooled = settings.pooled(before, after)
    if settings.given:  # Rows are matched with each other, which takes them all at once.
        found = in_memory.test(pooled, settings, rng)
        sample = (
            f"With `given`, the test uses a sample of {len(before) + len(after):,} of the rows."
        )
        return found._replace(notices=[sample, *found.notices])
    design, numbers = permutation.of_bins([assigner.sizes for assigner in assigners], count, rng)
    places = np.zeros(sum(assigner.moving + 1 for assigner in assigners), int)
    places[numbers] = np.arange(len(numbers))
    layouts = np.split(places, [assigners[0].moving + 1])

    placed = [
        assigner.place(rows) for assigner, rows in zip(assigners, (first, second), strict=True)
    ]
    bins = np.concatenate([layout[own] for layout, (own, _) in zip(layouts, placed, strict=True)])
    order = np.lexsort((np.concatenate([turns for _, turns in placed]), bins))
    columns, panels = fitted(pooled, order, constant_too=True)

    local = "auto" if backend == "dask" else backend  # Its workers each add up their own rows.
    battery = Battery(Context(columns, panels, m + n, whole=False, exact=False, backend=local))
    encoders = {column.name: column.encoder for column in columns}
    stride, probes = (
        -(-(m + n) // MOST_COSTLY_ROWS),
        list(zip(battery.probes, battery.costly, strict=True)),
    )
    counters = (
        _BatchCounter(assigner, layout, len(numbers), pooled.schema, k, encoders, probes, stride)
        for k, (assigner, layout) in enumerate(zip(assigners, layouts, strict=True))
    )
    totals = _added(t for side, c in zip(sides, counters, strict=True) for t in side.map(c.tally))
    tallies = dict(zip(battery.probes, totals, strict=True))

    kept = np.r_[0, (-(-np.diff(design.edges) // stride)).cumsum()]
    relations = f", and {kept[-1]:,} of them for relations between columns" * (stride > 1)
    notices = [
        f"The test uses every row{relations}. Most of the report is from a sample of "
        f"{len(order):,}.",
        *two_samples.order_notices(
            pooled.columns, len(before), assigners[0].size if ordered else None, assigners[0].stride
        ),
    ]
    units = bins if ordered else np.arange(len(order))
    of_some = Contrast(replace(design, edges=kept))
    findings = battery.examine(tallies.__getitem__, Contrast(design), of_some)
    return ComparisonRun(
        pooled, design, order, units, columns, panels, findings, False, notices, streamed=True
    )


def _sample(side: Dataset, assigner: BinAssigner) -> tuple[Table, Ints]:
    found = list(side.map(partial(_sample_of, assigner, side.name)))
    positions = np.concatenate([rows for _, rows in found])
    table = concat(side.name, [table for table, _ in found]).noting(*side.notices)
    return replace(table, positions=positions, sampled_from=len(side)), positions


def _sample_of(
    assigner: BinAssigner, name: str, batches: Iterable[tuple[int, Table]]
) -> tuple[Table, Ints]:
    tables, positions = [], []
    for start, batch in batches:
        rows = np.flatnonzero(assigner.is_sampled(start + np.arange(len(batch))))
        tables.append(batch.take(rows))
        positions.append(start + rows)
    return concat(name, tables), np.concatenate(positions)


@dataclass(frozen=True, eq=False)
class _BatchCounter:
    """All that a worker needs to add up the rows of one side."""

    assigner: BinAssigner
    layout: Ints
    bins: int
    schema: Schema
    side: int
    encoders: dict[str, Encoder]
    probes: Sequence[tuple[Probe, bool]]
    """Each comes with whether it is costly, and so sees only one row in `stride` of each bin."""
    stride: int

    def tally(self, batches: Iterable[tuple[int, Table]]) -> list[Tally]:
        return _added(self._of(start, batch) for start, batch in batches if len(batch))

    def _of(self, start: int, batch: Table) -> Iterator[Tally]:
        places, turns = self.assigner.place(start + np.arange(len(batch)))
        bins = self.layout[places].astype(np.int16)
        order, read = (
            np.argsort(bins, kind="stable"),
            self.schema.apply(batch, self.side, fill=True),
        )
        columns = [Encoded.of(name, read[name].take(order), e) for name, e in self.encoders.items()]
        every = some = columns, self._edges(bins)
        if self.stride > 1:
            kept = np.flatnonzero(turns[order] % self.stride == 0)
            some = [column.take(kept) for column in columns], self._edges(bins[order[kept]])
        for probe, is_costly in self.probes:
            own, edges = some if is_costly else every
            yield probe.tally(own, edges) if edges.edges[-1] else {}

    def _edges(self, bins: Ints) -> Bins:
        return Bins(np.r_[0, np.bincount(bins, minlength=self.bins).cumsum()])


def _added(parts: Iterable[Iterable[Tally]]) -> list[Tally]:
    """Add up the tallies of all parts. Each part has a tally for each probe, or none at all."""
    totals: list[Tally] = []
    for part in parts:
        for place, tally in enumerate(part):
            if place == len(totals):
                totals.append({})
            for name, sums in tally.items():
                totals[place][name] = totals[place].get(name, 0.0) + sums.astype(float)
    return totals
