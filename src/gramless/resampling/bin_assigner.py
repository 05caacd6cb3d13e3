"""The assignment of streamed rows to bins: by their positions alone, or by their groups."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import isqrt
from typing import NamedTuple, Protocol

import numpy as np

from gramless.common.types import Ints
from gramless.resampling import loops, permutation, two_samples
from gramless.resampling.permutation import Labellings
from gramless.resampling.units import StreamedGroups
from gramless.sources.table import Table, concat

_FEWEST_SAMPLED = 128
"""A bin of groups gives the sample about this many rows or more, so that a small table isn't lost
beside a large one. It is a round figure."""


class Dealt(NamedTuple):
    """The rows of a batch that the test uses."""

    rows: Table
    bins: Ints
    turns: Ints
    """Each row's place in its bin. The places are in random order, unless the rows are ordered."""

    @classmethod
    def joined(cls, name: str, parts: Sequence[Dealt]) -> Dealt:
        tables, *arrays = zip(*parts, strict=True)
        return cls(concat(name, tables), *map(np.concatenate, arrays))

    def take(self, rows: Ints) -> Dealt:
        return Dealt(self.rows.take(rows), self.bins[rows], self.turns[rows])

    def every(self, strides: Ints) -> Dealt:
        """Return one row in so many of each bin, given a stride for each bin."""
        rows = np.empty(len(self.turns), np.intp)
        return self.take(rows[: loops.find_multiples(self.turns, self.bins, strides, rows)])


class Assigner(Protocol):
    """Gives each row of one side its bin, however the rows are cut into batches."""

    def deal(self, batches: Iterable[tuple[int, Table]]) -> Iterator[Dealt]: ...


class StreamedPlan(NamedTuple):
    design: Labellings
    assigners: Sequence[Assigner]
    strides: Ints
    """For each bin, one row in so many is sampled. This says nothing of a moving bin's side."""
    notices: list[str]


def of_rows(
    sizes: tuple[int, int], ordered: bool, sampled: int, count: int, rng: np.random.Generator
) -> StreamedPlan:
    """Draw `count` permutations of bins of rows, and plan a sample of about `sampled` rows."""
    size, most = permutation.bin_size(*sizes, permutation.BINS)
    moving = [min(rows // size, most) for rows in sizes]
    stride, sides = -(-size * sum(moving) // sampled), [isqrt(rows - 1) + 1 for rows in sizes]
    rounds = [rng.integers(side, size=(0 if ordered else 6, side)) for side in sides]
    each = [np.append(np.full(n, size), m - n * size) for m, n in zip(sizes, moving, strict=True)]
    design, numbers = permutation.of_bins(each, count, rng)
    places = np.zeros(sum(moving) + 2, np.int16)
    places[numbers] = np.arange(len(numbers))
    strides = np.full(len(places), stride)
    strides[[moving[0], -1]] = [max(stride, 4 * own[-1] // sampled) for own in each]
    layouts = np.split(places, [moving[0] + 1])
    assigners = [ByPosition(size, *own) for own in zip(sizes, rounds, layouts, strict=True)]
    return StreamedPlan(design, assigners, strides[numbers], [])


@dataclass(frozen=True, eq=False)
class ByPosition:
    """Cuts shuffled positions into bins of one size. The last takes the rest, and never moves."""

    size: int
    rows: int
    rounds: Ints
    """The tables of a Feistel network, which shuffles positions without storing them."""
    layout: Ints
    """The place of each of this side's bins among all the bins."""

    def deal(self, batches: Iterable[tuple[int, Table]]) -> Iterator[Dealt]:
        for start, batch in batches:
            halves, places = np.empty((2, len(batch)), np.int32), np.empty(len(batch), np.int64)
            loops.shuffle_positions(start, self.rounds, self.rows, halves, places)
            bins = np.minimum(places // self.size, len(self.layout) - 1)
            yield Dealt(batch.starting_at(start), self.layout[bins], places - bins * self.size)


def of_groups(
    sides: Sequence[StreamedGroups], sampled: int, count: int, rng: np.random.Generator
) -> StreamedPlan:
    """Plan the bins of `two_samples.plan` from the groups' sizes alone."""
    sizes = np.array([side.sizes for side in sides])
    quotas, notices = two_samples.quotas(sizes, rng)
    present = [np.flatnonzero(own) for own in quotas]
    layout = permutation.of_groups(present[0], present[1], permutation.BINS, count, rng)
    keys = np.r_[present[0], sizes.shape[1] + present[1]][layout.order]
    starts = np.r_[0, quotas.flat[keys].cumsum()]
    edges, bins, offsets = starts[layout.edges], *np.zeros((2, *sizes.shape), np.int64)
    bins.flat[keys], offsets.flat[keys] = layout.bins, starts[:-1] - edges[layout.bins]
    phases = rng.integers(np.maximum(sizes, 1) ** 2)
    each = zip(sides, quotas, phases, bins.astype(np.int16), offsets, strict=True)
    strides = (np.diff(edges) // _FEWEST_SAMPLED).clip(1, -(-edges[-1] // sampled))
    design = Labellings(edges, layout.labels)
    return StreamedPlan(design, [ByGroup(*own) for own in each], strides, notices)


@dataclass(frozen=True, eq=False)
class ByGroup:
    """Sends each group's quota of rows to its bin. The arrays have an entry for each group."""

    groups: StreamedGroups
    quotas: Ints
    phases: Ints
    """A random number below the square of the group's size, which chooses its rows."""
    bins: Ints
    offsets: Ints
    """The rows of the bin that come before the group's."""

    def deal(self, batches: Iterable[tuple[int, Table]]) -> Iterator[Dealt]:
        for start, batch, groups, turns in self.groups.number(batches):
            size, quota = self.groups.sizes[groups], self.quotas[groups]
            # Systematic sampling from a random start keeps exactly the quota.
            rotation, phase = np.divmod(self.phases[groups], size)
            place, rest = np.divmod((turns + rotation) % size * quota + phase, size)
            turns = self.offsets[groups] + place - (phase >= quota)
            dealt = Dealt(batch.starting_at(start), self.bins[groups], turns)
            yield dealt if np.all(rest < quota) else dealt.take(np.flatnonzero(rest < quota))
