"""The default test: many families of statistics, on one set of permutations."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gramless._types import Floats
from gramless.engine.schedule import in_parallel
from gramless.inference import evidence
from gramless.inference.compare import joint
from gramless.inference.compare.bins import Probe, Tally
from gramless.inference.compare.blocks import Block
from gramless.inference.compare.contrast import Contrast
from gramless.inference.compare.joint import Joint
from gramless.inference.compare.marginal import Counts
from gramless.inference.compare.panels import Panel
from gramless.inference.compare.relations import Relations, Together
from gramless.tables.encoding import BlockEncoder, Encoded

# The prior weight of each way to change. Any weights keep the level, and power is flat near these.
_WEIGHTS = {
    # of one column
    "missing": 4, "outliers": 3, "value": 2, "location": 1, "tails": 0.7, "waves": 0.7,
    "spread": 0.5, "histogram": 0.5, "heaping": 0.3,
    # of one column of vectors or documents
    "vector ladder": 3, "mean": 2, "components": 2, "word": 2, "documents": 2, "coordinate": 1,
    "vector local": 1, "length": 1,
    # of many columns, each a little
    "all location": 1.5, "all spread": 0.3, "all histogram": 0.3, "all misfit": 0.3,
    # of relations
    "quadrant": 7, "misfit": 1.5, "correlation": 1, "residual": 1,
    # of whole rows
    "ladder": 1.5, "local": 2,
}  # fmt: skip
_MOST_PAIRS_KEPT = 200


class Link(NamedTuple):
    """Two features whose correlation may have changed, each as (column, feature of it)."""

    first: tuple[int, int]
    second: tuple[int, int]
    pvalue: float
    """Adjusted for all the pairs that were looked at."""


@dataclass(frozen=True, eq=False)
class Findings:
    statistics: Floats
    """Of the whole test, under each labelling."""
    column_pvalues: Floats
    """Of each column alone, adjusted for all columns."""
    links: Sequence[Link]
    """The strongest first."""


class Battery:
    """Every family's probes, fitted to `columns`, for a test of so many `rows`.

    `whole` says that those will be tallied at once, and `exact` that every pair will be visited.
    """

    def __init__(
        self,
        columns: Sequence[Encoded],
        panels: Sequence[Panel],
        rows: int,
        *,
        whole: bool,
        exact: bool,
        backend: str,
    ) -> None:
        self._counts = [Counts(place, column.encoder.cells) for place, column in enumerate(columns)]
        self._blocks = {
            place: Block(column, place, rows, whole, exact, backend)
            for place, column in enumerate(columns)
            if isinstance(column.encoder, BlockEncoder)
        }
        self._panels = [Together(panel, columns) for panel in panels if len(panel.places) > 1]
        self.probes: list[Probe] = [*self._counts, *self._blocks.values(), *self._panels]
        if len(columns) > 1:
            chosen = joint.landmarks(len(columns[0].cells))
            landmarks = joint.points_of([column.take(chosen) for column in columns])
            self._joint = Joint(landmarks, rows, exact, backend)
            self.probes.append(self._joint)

    def examine(self, tally: Callable[[Probe], Tally], contrast: Contrast) -> Findings:
        """Each family's statistic becomes a p-value. Their weighted harmonic mean is the test's."""
        if not self._counts:
            return Findings(np.zeros(len(contrast.design.labels)), np.ones(0), [])
        weights = _weights(len(self._counts))
        margins = list(in_parallel(lambda c: c.evidence(tally(c), contrast), self._counts))
        alone = [margin.signals for margin in margins]
        for place, block in self._blocks.items():
            alone[place] = _with_lengths(block.signals(tally(block), contrast), alone[place])
        families = {way: evidence.mixture(signals) for way, signals in _by_way(alone).items()}
        links: list[Link] = []
        if len(self._counts) > 1:
            for way, z in _by_way(margin.trends for margin in margins).items():
                # Columns may move either way, but noise or a new source widens them all alike.
                families[f"all {way}"] = (z * z if way == "location" else z).sum(axis=1)
                if way == "spread":
                    families["all spread"] **= 2
            families |= self._joint.statistics(tally(self._joint), contrast)
            found = list(in_parallel(lambda p: p.evidence(tally(p), contrast), self._panels))
            of_relations, links = _relations([together.panel for together in self._panels], found)
            families |= of_relations
        surprises = evidence.surprise(np.column_stack(list(families.values())))
        by_column = np.column_stack([_weighted(signals, weights) for signals in alone])
        return Findings(
            evidence.mixture(surprises, [weights[family] for family in families]),
            evidence.adjusted_pvalues(evidence.surprise(by_column)),
            links,
        )


def _weights(columns: int) -> dict[str, float]:
    """With few columns, fine structure can be resolved, and there are few pairs to choose from."""
    return _WEIGHTS | {
        "waves": max(_WEIGHTS["waves"], 5 / columns**2),
        "ladder": max(_WEIGHTS["ladder"], 80 / columns**2),
        "quadrant": min(_WEIGHTS["quadrant"], 0.7 * columns),
    }


def _with_lengths(signals: dict[str, Floats], of_lengths: dict[str, Floats]) -> dict[str, Floats]:
    if "missing" in of_lengths:
        signals["missing"] = of_lengths["missing"]
    return signals | ({"length": _weighted(of_lengths, _WEIGHTS)} if of_lengths else {})


def _relations(
    panels: Sequence[Panel], found: Sequence[Relations]
) -> tuple[dict[str, Floats], list[Link]]:
    families = {way: evidence.mixture(s) for way, s in _by_way(r.signals for r in found).items()}
    families["all misfit"] = np.abs(np.sum([r.misfit for r in found], axis=0))
    largest = np.max([r.pairs.largest for r in found], axis=0)
    strongest = [
        (abs(float(r.pairs.z[pair])), [panel.source(f) for f in r.pairs.features[:, pair]])
        for panel, r in zip(panels, found, strict=True)
        for pair in np.argsort(-np.abs(r.pairs.z))[:_MOST_PAIRS_KEPT]
    ]
    return families, [
        Link(first, second, float(np.mean(largest >= z - 1e-3)))
        for z, (first, second) in sorted(strongest, reverse=True)[:_MOST_PAIRS_KEPT]
    ]


def _by_way(parts: Iterable[Mapping[str, Floats]]) -> dict[str, Floats]:
    """For each way, (labellings, the parts that have it)."""
    gathered = defaultdict(list)
    for part in parts:
        for way, signal in part.items():
            gathered[way].append(signal)
    return {way: np.column_stack(signals) for way, signals in gathered.items()}


def _weighted(signals: Mapping[str, Floats], weights: Mapping[str, float]) -> Floats:
    return evidence.mixture(np.column_stack(list(signals.values())), [weights[w] for w in signals])
