"""The default test: many families of statistics, on one set of permutations."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.features.bins import CellCounts, Probe, Tally
from gramless.inference.compare.families.base import (
    Context,
    Family,
    Link,
    Tallies,
    by_way,
    weighted,
)
from gramless.inference.compare.families.documents import DocumentFamily
from gramless.inference.compare.families.gaps import GapFamily
from gramless.inference.compare.families.margins import MarginFamily
from gramless.inference.compare.families.relations import RelationFamily
from gramless.inference.compare.families.vectors import VectorFamily
from gramless.inference.compare.families.whole_rows import WholeRowFamily
from gramless.resampling import evidence
from gramless.resampling.contrast import Contrast
from gramless.resampling.permutation import Labellings

_FIRST_LABELLINGS, _STOP_ABOVE = 1000, 0.1
"""There are more than 1,000 labellings only if alpha is below 0.005. A p-value of twenty times
that among the first 1,000 has next to no chance to end below it. Fewer wouldn't do, as their ranks
are too coarse to single out one column: 200 can give 0.4 where 1,000 give 0.004."""

FAMILIES: Sequence[type[Family]] = (
    MarginFamily,
    GapFamily,
    VectorFamily,
    DocumentFamily,
    RelationFamily,
    WholeRowFamily,
)


@dataclass(frozen=True, eq=False)
class Findings:
    statistics: Floats
    """The statistic of the whole test, under each labelling."""
    column_pvalues: Floats
    """The p-value of each column alone, adjusted for all columns."""
    links: Sequence[Link]
    """The pairs of features whose correlation may have changed, the strongest first."""
    counts: Sequence[Floats] = ()
    """For each column, an array (bins, cells) of rows."""


class Battery:
    """All the families that apply to a table, combined into one test."""

    def __init__(
        self,
        context: Context,
        given: Collection[int] = (),
        families: Sequence[type[Family]] | None = None,
    ) -> None:
        """The columns at the `given` places count only in their relations to the others."""
        self._given, tested = given, len(context.columns) > len(given)
        fitted = (family(context) for family in families or FAMILIES if tested)
        self.families, self._width = [f for f in fitted if f.probes], len(context.columns)
        self.probes = [probe for family in self.families for probe in family.probes]

    def examine(
        self, tally: Tallies, design: Labellings, costly_edges: Ints | None = None
    ) -> Findings:
        """Turn each statistic into a p-value, and combine them by a weighted harmonic mean.

        If the costly probes added up only some rows of each bin, `costly_edges` counts those. The
        many permutations of a small alpha are only used if the first few leave any doubt.
        """
        if len(design.labels) > _FIRST_LABELLINGS:
            tally = {probe: tally(probe) for probe in self.probes}.__getitem__
            few = replace(design, labels=design.labels[:_FIRST_LABELLINGS])
            first = self._examine(tally, few, costly_edges)
            if evidence.pvalue(first.statistics) > _STOP_ABOVE:
                return first
        return self._examine(tally, design, costly_edges)

    def _examine(self, tally: Tallies, design: Labellings, costly_edges: Ints | None) -> Findings:
        contrast = Contrast(design)
        of_some = None if costly_edges is None else Contrast(replace(design, edges=costly_edges))
        if not self.families:
            return Findings(np.zeros(len(contrast.design.labels)), np.ones(0), [])
        counts = {probe: tally(probe) for probe in self.probes if isinstance(probe, CellCounts)}

        def once(probe: Probe) -> Tally:
            return counts[probe] if isinstance(probe, CellCounts) else tally(probe)

        found = [
            one.examine(once, of_some if of_some and one.is_costly else contrast)
            for one in self.families
        ]
        weights = {way: w for family in self.families for way, w in family.weights.items()}
        places = [place for place in range(self._width) if place not in self._given]
        alone = [
            {way: s for one in found for way, s in one.of_columns.get(place, {}).items()}
            for place in places
        ]
        ways = {way: evidence.mixture(signals) for way, signals in by_way(alone).items()}
        ways |= {way: statistic for one in found for way, statistic in one.of_table.items()}
        surprises = evidence.surprise(np.column_stack(list(ways.values())))
        by_column = np.column_stack([weighted(signals, weights) for signals in alone])
        pvalues = np.ones(self._width)
        pvalues[places] = evidence.adjusted_pvalues(evidence.surprise(by_column))
        links = (link for one in found for link in one.links)
        return Findings(
            evidence.mixture(surprises, [weights[way] for way in ways]),
            pvalues,
            [link for link in links if {link.first[0], link.second[0]}.intersection(places)],
            [own["counts"] for own in counts.values()],
        )
