"""The pass that takes a stream's batches through cells and features to sums by bins."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gramless.columns.base import Encoded, Encoder
from gramless.columns.schema import Schema
from gramless.features.bins import Bins, Probe, Tally, UnsortedBins
from gramless.inference.compare.families.base import Family
from gramless.resampling.bin_assigner import Assigner, Dealt
from gramless.sources.partitions import rows_at_once
from gramless.sources.table import Table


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
            add(totals[probe], probe.tally(columns, bins))


def add(total: Tally, tally: Tally) -> None:
    """Add a tally to a total, which is kept in double precision."""
    for name, sums in tally.items():
        if name in total:
            total[name] += sums
        else:
            total[name] = sums.astype(float)
