"""The sampling units of one table, dealt into bins of one size for tests of dependence."""

from dataclasses import dataclass
from math import isqrt

import numpy as np

from gramless.common.types import Ints
from gramless.resampling import serial

_BINS = range(16, 37)
"""The numbers of bins to choose from. Permuting s bins keeps 1 − 1/s of the information, here 94%
to 97%, and the sums between them take memory in s².
"""
_FEWEST_BINS = 8
"""Eight bins have 8! = 40,320 permutations. Fewer have too few for a small p-value."""
_SHORTEST_PRIME = 31
"""From here on, cutting a stretch back to a prime length costs at most a seventh of its rows."""
_MANY_ROWS = 50_000
"""From this many rows on, a round figure, 16 bins are used: the last few percent of power would
cost twice the time.
"""


@dataclass(frozen=True, eq=False)
class SamplingUnits:
    """The independent units that a table's rows belong to, and the bins that are permuted."""

    labels: Ints
    """Each row's unit. Units are numbered from 0, in random order."""
    grid: Ints
    """Row numbers, with one bin in each column. A permutation reorders the columns."""

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


def of_groups(groups: Ints, rng: np.random.Generator) -> SamplingUnits:
    """Deal whole groups into bins. Groups that can change places are cut to the same size."""
    _, groups = np.unique(groups, return_inverse=True)
    labels = rng.permutation(groups.max() + 1)[groups]
    sizes = np.bincount(labels)
    falling = np.argsort(-sizes, kind="stable")

    def depths(bins: int) -> Ints:
        return sizes[falling[bins - 1 :: bins]]

    least, most = (_BINS.start, _BINS.stop) if len(groups) < _MANY_ROWS else (_BINS.start,) * 2
    least = least if sizes.max() == 1 else _FEWEST_BINS
    choices = range(min(least, len(sizes)), min(most, len(sizes)) + 1)
    # Permuting s bins keeps 1 − 1/s of the information in their rows.
    bins = max(choices, key=lambda bins: depths(bins).sum() * (bins - 1))
    depth = depths(bins)
    layers = rng.permuted(falling[: len(depth) * bins].reshape(-1, bins), axis=1)
    shuffle = rng.permutation(len(labels))
    by_unit = shuffle[np.argsort(labels[shuffle], kind="stable")]
    turns = np.arange(depth.sum()) - np.repeat(depth.cumsum() - depth, depth)
    starts = (sizes.cumsum() - sizes)[np.repeat(layers, depth, axis=0)]
    return SamplingUnits(labels, by_unit[starts + turns[:, None]])


def of_stretches(rows: int, memory: float, rng: np.random.Generator) -> SamplingUnits:
    """Cut rows in time order into bins of consecutive rows, each far longer than `memory`."""
    room = int(rows / (serial.MEMORIES_A_STRETCH * memory))
    bins = min(int(np.clip(room, _FEWEST_BINS, _BINS.start if rows >= _MANY_ROWS else 32)), rows)
    length = rows // bins
    # If a stretch were a whole number of cycles, moving it would change nothing that is cyclic.
    while length > _SHORTEST_PRIME and not np.all(length % np.arange(2, isqrt(length) + 1)):
        length -= 1
    grid = np.arange(length * bins).reshape(bins, -1).T
    count = max(bins, room)
    return SamplingUnits(rng.permutation(count)[np.arange(rows) * count // rows], grid)
