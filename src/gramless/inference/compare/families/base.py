"""The interface of a family of statistics. To add one, subclass it and list it in `battery`."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.types import Floats
from gramless.features.bins import Probe, Tally
from gramless.features.panels import Panel
from gramless.resampling import evidence
from gramless.resampling.contrast import Contrast

MOST_COSTLY_ROWS = 2**20
"""So many rows show a change of 0.01 in a correlation. It is a round figure that bounds time."""

Tallies: TypeAlias = Callable[[Probe], Tally]
Signals: TypeAlias = Mapping[str, Floats]
"""A statistic under every labelling, for each way in which the data could change."""


class Context(NamedTuple):
    """What a family is fitted to, which says nothing of the labels."""

    columns: Sequence[Encoded]
    panels: Sequence[Panel]
    rows: int
    """The number of rows that will be tested, of which `columns` may be a sample."""
    whole: bool
    """Whether those rows will be tallied at once."""
    exact: bool
    """Whether kernels are to visit every pair of rows."""
    backend: str


class Link(NamedTuple):
    """Two features whose correlation may have changed, each as (column, feature of it)."""

    first: tuple[int, int]
    second: tuple[int, int]
    pvalue: float
    """It is adjusted for all the pairs that were looked at."""


@dataclass(frozen=True, eq=False)
class FamilyEvidence:
    """What one family found, about the whole table, single columns and pairs of features."""

    of_table: Signals = field(default_factory=dict)
    of_columns: Mapping[int, Signals] = field(default_factory=dict)
    """The surprises (−log p) that can be blamed on one column, by that column's place."""
    links: Sequence[Link] = ()


class Family(ABC):
    """A set of related statistics, each of which looks for one way in which data can change."""

    weights: Mapping[str, float]
    """The prior weight of each way to change. Any weights keep the level.

    Each family's were tuned on `benchmarks/power.py`, where power is flat near them.
    """
    probes: Sequence[Probe]
    """The sums by bins that the family needs. It has none if it doesn't apply to the table."""
    is_costly = False
    """Whether the probes are so slow that they see only `MOST_COSTLY_ROWS` of a streamed table."""
    only_counts = False
    """Whether the probes only count rows, which then needn't be sorted by bin."""

    @abstractmethod
    def __init__(self, context: Context) -> None: ...

    @abstractmethod
    def examine(self, tally: Tallies, contrast: Contrast) -> FamilyEvidence:
        """Compute the family's statistics under every labelling, from the sums of its probes."""


def by_way(parts: Iterable[Signals]) -> dict[str, Floats]:
    """Return, for each way, an array (labellings, the parts that have it)."""
    gathered = defaultdict(list)
    for part in parts:
        for way, signal in part.items():
            gathered[way].append(signal)
    return {way: np.column_stack(signals) for way, signals in gathered.items()}


def weighted(signals: Signals, weights: Mapping[str, float]) -> Floats:
    """Mix the signals into one statistic for each labelling, by the weights of their ways."""
    return evidence.mixture(np.column_stack(list(signals.values())), [weights[w] for w in signals])


def surprises(statistics: Signals) -> Signals:
    return {way: evidence.surprise(statistic) for way, statistic in statistics.items()}
