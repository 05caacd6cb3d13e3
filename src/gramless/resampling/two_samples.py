"""The sampling units of two samples, dealt into bins that can change sides."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gramless.common.types import Ints
from gramless.resampling import permutation, serial, units

BINS_OF_ROWS = 256
"""A handful of odd rows counts for less if two share a bin. For single rows in memory, twice the
bins cost a tenth more time, and find more small clusters in `benchmarks/power.py`."""
_FEWEST_STRETCHES = 6
"""The fewest stretches in the smaller sample. Six a side have 924 labellings, and with fewer hardly
any p-value could be small.
"""
_MEMORY_IF_SHUFFLED, _MEMORY_OF_A_SERIES, _FEWEST_DISTANT = 1.5, 5.0, 30
"""The memories below which a table counts as shuffled, and above which as a series, if that leaves
so many rows. A column whose gaps were filled from the row before lies between, and is a change."""
_UNLIKE_SIZES = 1.25
"""Groups are cut to matching sizes if the two sides' mean sizes differ by more than this ratio. It
is a round figure, which trades rows that are lost against an error in the level.
"""


class Sampling(NamedTuple):
    """The permutations of a two-sample test, and the sampling units that they keep whole."""

    design: permutation.Layout
    """The bins and their labellings, which may leave some rows out."""
    units: Ints
    """For each pooled row, the independent unit that it belongs to."""
    notices: list[str]


def plan(
    sizes: tuple[int, int],
    groups: Ints | None,
    memories: Sequence[serial.Memory] | None,
    count: int,
    rng: np.random.Generator,
) -> Sampling:
    """Draw `count` relabellings.

    Rows that are in order come with the `memories` of their columns, which set the length of a
    stretch.
    """
    m, n = sizes
    if groups is not None:
        return _of_groups(groups, m, count, rng)
    if memories is not None:
        return _of_stretches(memories, m, n, count, rng)
    design = permutation.of_rows(m, n, BINS_OF_ROWS, count, rng)
    return Sampling(design, np.arange(m + n), [])


def _of_groups(groups: Ints, split: int, count: int, rng: np.random.Generator) -> Sampling:
    sides = groups[:split], groups[split:]
    sizes = np.array([np.bincount(side, minlength=groups.max() + 1) for side in sides])
    each, notices = quotas(sizes, rng)
    first, second = (_draw(side, quota, rng) for side, quota in zip(sides, each, strict=True))
    design = permutation.of_groups(sides[0][first], sides[1][second], permutation.BINS, count, rng)
    kept = np.r_[first, split + second]
    return Sampling(replace(design, order=kept[design.order]), groups, notices)


def quotas(sizes: Ints, rng: np.random.Generator) -> tuple[Ints, list[str]]:
    """Return how many rows to keep of each group on each side, with a notice if many are lost."""
    kept = _matched_sizes(_with_peers(sizes, rng))
    notice = (
        f"The test uses {kept[0].sum():,} and {kept[1].sum():,} of the rows, chosen at random, so "
        "that the groups that it permutes are alike in size and in being new or not."
    )
    return kept, [notice] if kept.sum() < 0.95 * sizes.sum() else []


def _with_peers(sizes: Ints, rng: np.random.Generator) -> Ints:
    """Return how many rows to keep of each group on each side, so that new groups can move.

    A new group can only change places with a departed one. If those are scarce, some groups that
    are in both tables lose their rows in one of them, and so stand in.
    """
    shared = rng.permutation(np.flatnonzero(sizes.all(axis=0)))
    lone = np.count_nonzero(sizes, axis=1) - len(shared)
    quotas = sizes.copy()
    quotas[lone.argmax(), shared[: min(max(lone.max() // 2 - lone.min(), 0), len(shared) // 2)]] = 0
    return quotas


def _matched_sizes(sizes: Ints) -> Ints:
    """Return how many rows to keep of each group, so that the sides' groups are alike in size.

    They are unlike when, say, a year is compared with a month.
    """
    quotas, shared = sizes.copy(), sizes.all(axis=0)

    def unlike(first: Ints, second: Ints) -> bool:
        means = [side.mean() for side in (first, second) if len(side)]
        return len(means) == 2 and bool(max(means) > _UNLIKE_SIZES * min(means))

    if unlike(*sizes[:, shared]):
        quotas[:, shared] = sizes[:, shared].min(axis=0)
    lone = [np.flatnonzero((side > 0) & ~shared) for side in sizes]
    if unlike(sizes[0, lone[0]], sizes[1, lone[1]]):
        for side, other in (0, 1), (1, 0):
            rising = lone[side][np.argsort(sizes[side, lone[side]], kind="stable")]
            places = (np.arange(len(rising)) + 0.5) / len(rising) * len(lone[other])
            peers = np.sort(sizes[other, lone[other]])[places.astype(int)]
            quotas[side, rising] = np.minimum(sizes[side, rising], peers)
    return quotas


def _draw(groups: Ints, quotas: Ints, rng: np.random.Generator) -> Ints:
    """Return the positions of `quotas[g]` random rows of each group g."""
    order = np.lexsort((rng.random(len(groups)), groups))
    return np.sort(order[units.turns_within(groups[order]) < quotas[groups[order]]])


def _of_stretches(
    memories: Sequence[serial.Memory], m: int, n: int, count: int, rng: np.random.Generator
) -> Sampling:
    steady = np.array([max((own.steady[k] for own in memories), default=1) for k in (0, 1)])
    strides = np.round(serial.MEMORIES_APART * steady).astype(int)
    # The stretches of a series can't change places with those of a table that was shuffled.
    if (
        steady.min() < _MEMORY_IF_SHUFFLED
        and steady.max() > _MEMORY_OF_A_SERIES
        and min((m, n) / strides) >= _FEWEST_DISTANT
    ):
        return _of_distant_rows(
            m, n, np.where(steady < _MEMORY_IF_SHUFFLED, 1, strides), count, rng
        )
    memory = max((own.rows for own in memories), default=1)
    wanted = int(np.ceil(max(serial.MEMORIES_A_STRETCH * memory, (m + n) / (2 * permutation.BINS))))
    length = min(
        wanted, max(min(m, n) // _FEWEST_STRETCHES, (m + n) // (8 * permutation.BINS), 1), m, n
    )
    stretches = np.r_[np.arange(m) // length, m + np.arange(n) // length]
    design = permutation.of_stretches(m, n, length, count, rng)
    return Sampling(design, stretches, [units.stretch_notice(length)])


def _of_distant_rows(
    m: int, n: int, strides: Ints, count: int, rng: np.random.Generator
) -> Sampling:
    kept = np.r_[0 : m : strides[0]], np.r_[m : m + n : strides[1]]
    design = permutation.of_rows(len(kept[0]), len(kept[1]), BINS_OF_ROWS, count, rng)
    each = np.r_[np.arange(m) // strides[0], m + np.arange(n) // strides[1]]
    notice = f"Only one table is a series, and the test uses one in {strides.max():,} of its rows."
    return Sampling(replace(design, order=np.concatenate(kept)[design.order]), each, [notice])
