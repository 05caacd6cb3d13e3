"""The test on tables that are never held in memory.

One pass draws a sample, to which everything is fitted, and a second adds up every row by bins. The
sample has the same number of rows from each bin that can move, so the level stays exact.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from gramless.columns.base import Encoded, Encoder
from gramless.columns.schema import Schema
from gramless.common.types import Ints
from gramless.features.bins import Bins, Probe, Tally, UnsortedBins
from gramless.inference.compare import in_memory, series
from gramless.inference.compare.families.base import MOST_COSTLY_ROWS, Context, Family
from gramless.inference.compare.families.battery import Battery
from gramless.inference.compare.in_memory import ComparisonRun
from gramless.inference.compare.pooling import Pooled, fitted
from gramless.inference.compare.settings import Settings
from gramless.resampling import bin_assigner
from gramless.resampling.bin_assigner import Assigner, Dealt, StreamedPlan
from gramless.resampling.units import StreamedGroups, stretch_notice
from gramless.sources.partitions import Dataset, map_each, rows_at_once
from gramless.sources.table import Table

_MOST_SAMPLED_ROWS, _FEWEST_SAMPLED_ROWS, _SAMPLED_CELLS = 2**17, 2**13, 2**23
"""Bounds on the sample. 2²³ cells of 8 bytes are a budget of 64 MB. The bounds on its rows are
round figures, the lower of which leaves the witness enough to learn from.
"""
_MOST_CONDITIONAL_CELLS = 2**25
"""`given` and `target` see only the sample of a streamed table, so up to this many cells are read
whole for them. As text, so many take about 2.5 GB to test."""


def sample_size(sides: Sequence[Dataset]) -> int:
    """Return how many rows to sample. Tables with no more than this in all are read whole."""
    width = max(side.shape.width * side.siblings for side in sides)
    return int(np.clip(_SAMPLED_CELLS // max(width, 1), _FEWEST_SAMPLED_ROWS, _MOST_SAMPLED_ROWS))


def is_worth_it(sides: Sequence[Dataset], conditional: bool) -> bool:
    """Return whether to stream. `given` and `target` ask a `conditional` question."""
    most = _MOST_CONDITIONAL_CELLS // max(side.shape.width * side.siblings for side in sides)
    return sum(map(len, sides)) > max(sample_size(sides), most * conditional)


class Sample(NamedTuple):
    """The bins of a test, and the rows of each table that everything is fitted to."""

    plan: StreamedPlan
    first: Dealt
    second: Dealt

    @classmethod
    def of(cls, sides: Sequence[Dataset], settings: Settings, rng: np.random.Generator) -> Sample:
        """Draw the rows in one pass, after one that finds any groups."""
        plan = _plan(sides, settings, rng)
        return cls(plan, *_samples(sides, plan.assigners, plan.strides))


def test(
    sides: Sequence[Dataset],
    sample: Sample,
    pooled: Pooled,
    settings: Settings,
    rng: np.random.Generator,
) -> ComparisonRun:
    """Test two datasets in a pass over their rows. `pooled` holds the rows of the `sample`."""
    (design, assigners, strides, notices), first, second = sample
    # Matching rows with each other, and taking steps between them, need the rows all at once.
    steadied = pooled if settings.given else series.steadied(pooled, settings)[0]
    if settings.given or steadied.stepped:
        found = in_memory.test(pooled, settings, rng, None)
        why = "With `given`" if settings.given else "As some columns wander"
        notice = f"{why}, the test uses a sample of {sum(pooled.sizes):,} of the rows."
        return found._replace(notices=[notice, *found.notices])
    bins, rows = np.r_[first.bins, second.bins], int(design.edges[-1])
    order = np.lexsort((np.r_[first.turns, second.turns], bins))
    columns, panels = fitted(pooled, order, constant_too=True)

    # A cluster's workers each add up their own rows.
    local = "auto" if settings.backend == "dask" else settings.backend
    battery = Battery(Context(columns, panels, rows, whole=False, exact=False, backend=local))
    encoders, stride = {c.name: c.encoder for c in columns}, -(-rows // MOST_COSTLY_ROWS)
    counters = [
        BatchCounter(own, len(strides), pooled.schema, k, encoders, battery.families, stride)
        for k, own in enumerate(assigners)
    ]
    totals: list[Tally] = [{} for _ in battery.probes]
    for _, part in map_each([(s, c.tally) for s, c in zip(sides, counters, strict=True)]):
        for total, tally in zip(totals, part, strict=True):
            add_tally(total, tally)

    kept = np.r_[0, (-(-np.diff(design.edges) // stride)).cumsum()]
    used = "every row" if rows == sum(side.total for side in sides) else f"{rows:,} rows"
    relations = f", and {kept[-1]:,} of them for relations between columns" * (stride > 1)
    notices = [
        *notices,
        f"The test uses {used}{relations}. Most of the report is from a sample of {len(order):,}.",
    ]
    units = bins.astype(int) if settings.ordered else pooled.groups
    notices += [stretch_notice(int(design.edges[1]))] if settings.ordered else []
    tallies = dict(zip(battery.probes, totals, strict=True))
    findings = battery.examine(tallies.__getitem__, design, kept)
    units = np.arange(len(order)) if units is None else units
    rest = design, order, units, columns, panels, findings, False, notices
    return ComparisonRun(steadied, settings, pooled, *rest, streamed=True)


def _plan(sides: Sequence[Dataset], settings: Settings, rng: np.random.Generator) -> StreamedPlan:
    how = sample_size(sides), settings.permutations, rng
    if settings.roles.groups is not None:
        groups = StreamedGroups.each(settings.roles.groups, sides, settings.found_groups)
        return bin_assigner.of_groups(groups, *how)
    return bin_assigner.of_rows((len(sides[0]), len(sides[1])), bool(settings.ordered), *how)


def _samples(sides: Sequence[Dataset], assigners: Sequence[Assigner], strides: Ints) -> list[Dealt]:
    jobs = [
        (s, partial(_sample_of, a, strides, s.name)) for s, a in zip(sides, assigners, strict=True)
    ]
    parts, samples = list(map_each(jobs)), []
    for k, side in enumerate(sides):
        whole = Dealt.joined(side.name, [part for own, part in parts if own == k])
        table = replace(whole.rows, sampled_from=side.total)
        samples.append(whole._replace(rows=table.noting(*side.notices)))
    return samples


def _sample_of(
    assigner: Assigner, strides: Ints, name: str, batches: Iterable[tuple[int, Table]]
) -> Dealt:
    return Dealt.joined(name, [one.every(strides) for one in assigner.deal(batches)])


@dataclass(frozen=True, eq=False)
class BatchCounter:
    """All that a worker needs to add up the rows of one side."""

    assigner: Assigner
    bins: int
    schema: Schema
    side: int
    encoders: Mapping[str, Encoder]
    families: Sequence[Family]
    stride: int
    """A costly family sees only one row in this many of each bin."""

    def tally(self, batches: Iterable[tuple[int, Table]]) -> list[Tally]:
        """Return a tally for each probe, which is empty if the probe met no row."""
        totals: dict[Probe, Tally] = {p: {} for family in self.families for p in family.probes}
        costly = [family for family in self.families if family.is_costly and self.stride > 1]
        cheap, held = [family for family in self.families if family not in costly], list[Dealt]()
        for dealt in self.assigner.deal(batches):
            self._add(dealt, cheap, totals)
            if costly:  # Their sums are large, so their rows wait until they fill a batch.
                held.append(dealt.every(np.full(self.bins, self.stride)))
                if sum(len(one.bins) for one in held) >= rows_at_once(dealt.rows.width):
                    self._add(Dealt.joined(dealt.rows.name, held), costly, totals)
                    held = []
        if held:
            self._add(Dealt.joined(held[0].rows.name, held), costly, totals)
        return list(totals.values())

    def _add(self, dealt: Dealt, families: Sequence[Family], totals: Mapping[Probe, Tally]) -> None:
        if not len(dealt.bins):
            return
        read = self.schema.apply(dealt.rows, self.side, fill=True)
        if all(family.only_counts for family in families):
            edges = np.r_[0, np.bincount(dealt.bins, minlength=self.bins).cumsum()]
            bins: Bins = UnsortedBins(edges, dealt.bins)
        else:
            order, bins = Bins.sorting(dealt.bins, self.bins)
            read = {name: read[name].take(order) for name in self.encoders}
        columns = [Encoded.of(name, read[name], own) for name, own in self.encoders.items()]
        for probe in (probe for family in families for probe in family.probes):
            add_tally(totals[probe], probe.tally(columns, bins))


def add_tally(total: Tally, tally: Tally) -> None:
    """Add a tally to a total, which is kept in double precision."""
    for name, sums in tally.items():
        if name in total:
            total[name] += sums
        else:
            total[name] = sums.astype(float)
