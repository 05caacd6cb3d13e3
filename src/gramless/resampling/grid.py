"""The sampling units of one table, dealt into bins of one size for tests of dependence."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gramless._types import Ints
from gramless.resampling import serial

_BINS = range(16, 37)
_FEWEST_BINS = 8
"""With fewer, there are too few permutations for a small p-value."""
_MANY_ROWS = 50_000
"""From here on, the fewest bins will do: the last few percent of power cost twice the time."""


@dataclass(frozen=True, eq=False)
class Units:
    labels: Ints
    """Each row's unit. Units are numbered from 0, in random order."""
    grid: Ints
    """Rows in bins of one size, a bin to a column. Rows that are side by side change places."""

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


def of_rows(rows: int, rng: np.random.Generator) -> Units:
    return of_groups(np.arange(rows), rng)


def of_groups(groups: Ints, rng: np.random.Generator) -> Units:
    """Groups of like size go side by side, one to a bin, and are cut to the smallest of them."""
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
    return Units(labels, by_unit[starts + turns[:, None]])


def of_stretches(rows: int, memory: float, rng: np.random.Generator) -> Units:
    """For rows in time order: a bin is one stretch, which is long beside the `memory`."""
    room = int(rows / (serial.MEMORIES_A_STRETCH * memory))
    bins = min(int(np.clip(room, _FEWEST_BINS, _BINS.start if rows >= _MANY_ROWS else 32)), rows)
    grid = np.arange(rows // bins * bins).reshape(bins, -1).T
    count = max(bins, room)
    return Units(rng.permutation(count)[np.arange(rows) * count // rows], grid)
