"""Summaries of a column that need no fitting, have a bounded size, and add up over batches.

The sum of two sketches is the sketch of both batches, whatever the order of the rows.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gramless.common.cached import cached_property
from gramless.common.types import Floats, Ints
from gramless.features import hashing

Hashes: TypeAlias = NDArray[np.uint64]

_BUCKETS = 192
"""A histogram of this many buckets gives quantiles to about a hundredth of the spread."""
DISTINCT_VALUES = 256
"""This many hashes count distinct values to 1 / √256 = 6%, and take 2 kB."""
_PILOT = 2048
"""Of many more values, about this many show which can be merged or left out: a round figure."""


def of_numbers(values: Floats) -> Hashes:
    """Hash numbers. NaN gets 0."""
    return np.asarray(hashing.of_numbers(np.ascontiguousarray(values, float)))


def of_texts(texts: Iterable[str]) -> Hashes:
    """Hash strings, in a way that is the same in every process."""
    digests = (blake2b(t.encode(errors="replace"), digest_size=8).digest() for t in texts)
    return np.asarray(hashing.short(np.frombuffer(b"".join(digests), "<u8")))


def counted(ordered: Any, counts: Ints | None = None) -> tuple[Ints, Ints]:
    """Return where each run of equal keys starts, and the total of its counts."""
    first = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    starts = np.flatnonzero(first)
    if counts is not None:
        return starts, np.add.reduceat(counts, starts)
    return starts, np.concatenate([starts[1:], [len(ordered)]])[: len(starts)] - starts


def _counted_each(ordered: Any, lengths: Ints, most: int) -> Iterator[tuple[Any, Ints]]:
    """Count the first `lengths` keys of each sorted row. Yield up to `most`, with their counts."""
    # The place just past a row's keys also counts as a start, which ends the last run.
    is_start = np.ones((len(ordered), ordered.shape[1] + 1), bool)
    np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_start[:, 1:-1])
    is_start[np.arange(len(ordered)), lengths] = True
    for keys, own, length in zip(ordered, is_start, lengths.tolist(), strict=True):
        starts = own[: length + 1].nonzero()[0][: most + 1]
        yield keys[starts[:-1]], starts[1:] - starts[:-1]


@dataclass(frozen=True, eq=False)
class DistinctSample:
    """The distinct values with the least hashes, and the exact count of each.

    It is a random sample of the distinct values (Bar-Yossef et al., 2002; Gibbons, 2001).
    """

    hashes: Hashes
    counts: Ints

    @classmethod
    def of(cls, hashes: Hashes) -> DistinctSample:
        if len(hashes) <= 2 * _PILOT:
            return cls.of_each([hashes])[0]
        pilot = cls.of(hashes[:: len(hashes) // _PILOT])
        ceiling = 2**hashing.HASH_BITS if pilot.is_complete else int(pilot.hashes[-1])
        ordered = np.sort(hashes[(hashes <= ceiling) & (hashes > 0)])
        starts, counts = counted(ordered)
        return cls(ordered[starts[:DISTINCT_VALUES]], counts[:DISTINCT_VALUES].copy())

    @classmethod
    def of_each(cls, columns: Sequence[Hashes]) -> list[DistinctSample]:
        """Sample several columns of one length. Short ones are quicker sorted all at once."""
        if not columns or len(columns[0]) > 2 * _PILOT:
            return list(map(cls.of, columns))
        ordered = np.array(columns)
        present = np.count_nonzero(ordered, axis=1)
        ordered -= np.uint64(1)  # A missing value's 0 wraps round, and so comes last.
        ordered.sort()
        ordered += np.uint64(1)
        return [cls(*each) for each in _counted_each(ordered, present, DISTINCT_VALUES)]

    @classmethod
    def of_counts(cls, hashes: Hashes, counts: Ints) -> DistinctSample:
        """Make the sample from the hash of each distinct value, and how many rows have it."""
        least = np.arange(len(hashes))
        if len(hashes) > DISTINCT_VALUES:
            least = hashes.argpartition(DISTINCT_VALUES)[:DISTINCT_VALUES]
        least = least[hashes[least].argsort()]
        return cls(hashes[least], counts[least])

    def __add__(self, other: DistinctSample) -> DistinctSample:
        order = (hashes := np.concatenate([self.hashes, other.hashes])).argsort()
        starts, counts = counted(hashes[order], np.concatenate([self.counts, other.counts])[order])
        return DistinctSample(hashes[order[starts[:DISTINCT_VALUES]]], counts[:DISTINCT_VALUES])

    @property
    def is_complete(self) -> bool:
        return len(self.hashes) < DISTINCT_VALUES

    @property
    def distinct(self) -> float:
        """The number of distinct values. It is an estimate unless the sample is complete."""
        if self.is_complete:
            return len(self.hashes)
        return (DISTINCT_VALUES - 1) * 2.0**hashing.HASH_BITS / float(self.hashes[-1])

    def share_in(self, other: DistinctSample) -> float:
        """Estimate the share of these distinct values that the other has too, or return NaN."""
        counts = other.counts_of(self.hashes[self._within(other)])
        return float(np.mean(counts > 0)) if len(counts) else np.nan

    def rows_in(self, other: DistinctSample) -> float:
        """Estimate the share of these rows that can each be matched with one of the other's."""
        counts = self.counts[known := self._within(other)]
        matched = np.minimum(counts, other.counts_of(self.hashes[known]))
        return float(matched.sum() / counts.sum()) if len(counts) else np.nan

    def counts_of(self, hashes: Hashes) -> Ints:
        """Return the count of each of some values, or 0 if it isn't in the sample."""
        places = self.hashes.searchsorted(hashes)
        found = np.append(self.hashes, np.uint64(0))[places] == hashes
        return np.asarray(np.append(self.counts, 0)[places] * found)

    def _within(self, other: DistinctSample) -> slice:
        """Return the values that the other's sample would hold if its rows had them."""
        return slice(
            None if other.is_complete else self.hashes.searchsorted(other.hashes[-1], "right")
        )


NO_VALUES = DistinctSample(np.zeros(0, np.uint64), np.zeros(0, np.int64))


@dataclass(frozen=True, eq=False)
class Histogram:
    """Counts of numbers, from which as few of the last bits are dropped as leaves `_BUCKETS`.

    A few distinct values are kept exactly. Otherwise the buckets have one relative width, which
    suits heavy tails and sentinels, and is narrow for data far from zero.
    """

    dropped: int
    keys: Ints
    counts: Ints
    ends: list[float]
    """The least and the greatest number, if there is any."""

    @classmethod
    def of(cls, values: Floats) -> Histogram:
        if len(values) <= 2 * _PILOT:
            return cls.of_each([values])[0]
        keys: Ints = np.empty(len(values), np.int64)
        keys = keys[: hashing.write_ordinals(values, keys)]
        ends = _ends(keys)
        if len(keys) <= 2 * _PILOT:
            return cls._coarsened(0, np.sort(keys), None, ends)
        # Whatever bits some of the values can do without, all of them can.
        dropped = cls._coarsened(0, np.sort(keys[:: len(keys) // _PILOT]), None, ends).dropped
        keys, counts = hashing.count_keys(keys, dropped)
        order = keys.argsort()
        return cls._coarsened(dropped, keys[order], counts[order], ends)

    @classmethod
    def of_each(cls, columns: Sequence[Floats]) -> list[Histogram]:
        """Count several columns of one length. Short ones are quicker sorted all at once."""
        if not columns or len(columns[0]) > 2 * _PILOT:
            return list(map(cls.of, columns))
        ordered = np.array(columns, float)
        ordered.sort()
        totals = np.count_nonzero(ordered == ordered, axis=1)
        # Each row's greatest number takes the place of its NaNs, and so adds no bucket.
        greatest = np.fmax.reduce(ordered, axis=1, keepdims=True, initial=-np.inf)
        keys = hashing.ordinals(np.fmin(ordered, greatest))
        ends = hashing.from_ordinals(keys[:, :: max(keys.shape[1] - 1, 1)]).tolist()
        dropped = _spare_bits(keys)
        buckets = _counted_each(keys >> np.array(dropped)[:, None], totals, _BUCKETS)
        return [
            cls(bits, *own, [both[0], both[-1]] if len(own[0]) else [])
            for bits, own, both in zip(dropped, buckets, ends, strict=True)
        ]

    @classmethod
    def exact(cls, distinct: Floats, counts: Ints) -> Histogram:
        """Keep all of some rising numbers, however many. Adding anything then bounds their size."""
        keys = hashing.ordinals(distinct)
        return cls(0, keys, counts, _ends(keys))

    def __add__(self, other: Histogram) -> Histogram:
        dropped = max(self.dropped, other.dropped)
        keys = np.concatenate([one.keys >> (dropped - one.dropped) for one in (self, other)])
        order, ends = keys.argsort(), sorted([*self.ends, *other.ends])
        counts = np.r_[self.counts, other.counts][order]
        return self._coarsened(dropped, keys[order], counts, [*ends[:1], *ends[-1:]])

    @classmethod
    def _coarsened(
        cls, dropped: int, keys: Ints, counts: Ints | None, ends: list[float]
    ) -> Histogram:
        (more,) = _spare_bits(keys[None])
        starts, totals = counted(keys := keys >> more, counts)
        return cls(dropped + more, keys[starts], totals, ends)

    def blurred(self) -> Histogram:
        """Return the same counts with too few digits to give any one number away.

        They keep 12 bits, of the numbers or of their range, whichever is finer.
        """
        if not len(self.keys):
            return self
        span = (int(self.keys[-1]) - int(self.keys[0])).bit_length()
        span = span if len(self.keys) > 1 else 64  # One number has no range to hide in.
        if (more := min(span - 12, 52 - 12 - self.dropped)) <= 0:
            return self
        starts, totals = counted(keys := self.keys >> more, self.counts)
        wide = Histogram(self.dropped + more, keys[starts], totals, [-np.inf, np.inf])
        return replace(wide, ends=[float(wide.bounds[0, 0]), float(wide.bounds[1, -1])])

    @cached_property
    def total(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def bounds(self) -> Floats:
        """The least and the greatest number that each bucket can hold, as an array (2, buckets)."""
        keys = np.asarray(self.keys, np.int64) << self.dropped
        found = hashing.from_ordinals(np.array([keys, keys + ((1 << self.dropped) - 1)]))
        return np.asarray(np.minimum(np.maximum(found, self.ends[0]), self.ends[1]))

    def quantiles(self, levels: Floats) -> Floats:
        """Return quantiles, taking the values in a bucket to be evenly spread."""
        ends = self.counts.cumsum()
        ranks = np.minimum(np.maximum(levels, 0.0), 1.0) * ends[-1]
        buckets = ends.searchsorted(ranks)
        low, high = self.bounds[:, buckets]
        return np.asarray(high - (high - low) * (ends[buckets] - ranks) / self.counts[buckets])

    def typical_sample(self, size: int, atoms: Floats, shares: Floats) -> Floats:
        """Return about `size` sorted numbers that are distributed as the counted ones are.

        `atoms` are single values whose `shares` are known. Other numbers are spread evenly through
        their buckets.
        """
        if not self.dropped and size == self.total:
            return np.repeat(hashing.from_ordinals(self.keys), self.counts)
        if not self.dropped:
            return self.quantiles((np.arange(size) + 0.5) / size)
        buckets = self.bounds[1].searchsorted(atoms).clip(max=len(self.keys) - 1)
        taken = np.bincount(buckets, shares * self.total, len(self.keys))
        others = replace(self, counts=(self.counts - taken).clip(0).round().astype(np.int64))
        repeats = (shares * size).round().astype(int)
        left = max(size - int(repeats.sum()), 0) if others.total else 0
        spread = others.quantiles((np.arange(left) + 0.5) / max(left, 1))
        return np.sort(np.r_[np.repeat(atoms, repeats), spread])


def _ends(keys: Ints) -> list[float]:
    """Return the least and the greatest of the numbers that have these ordinals, if any do."""
    return hashing.from_ordinals(np.array([keys.min(), keys.max()])).tolist() if len(keys) else []


def _spare_bits(ordered: Ints) -> list[int]:
    """Return the fewest last bits that each row of keys must drop to leave `_BUCKETS` of them."""
    # Neighbours stay apart for as long as the highest bit in which they differ is kept.
    differences = (ordered[:, 1:] ^ ordered[:, :-1]).view(np.uint64)
    if differences.shape[1] < _BUCKETS:
        return [0] * len(ordered)
    differences.partition(-_BUCKETS)
    return [one.bit_length() for one in differences[:, -_BUCKETS].tolist()]
