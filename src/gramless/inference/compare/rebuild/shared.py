"""The rows that two tables share, and whether two independent samples could share so many.

Rows are known by their hashes, which are equal for equal values in any batch of either table.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gramless.columns.base import Column
from gramless.columns.category import Categories
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Schema
from gramless.columns.vector import Vectors
from gramless.common.types import Array, Bools, Floats, Ints
from gramless.features import hashing, sketches
from gramless.features.sketches import Hashes
from gramless.sources import arrow
from gramless.sources.table import Table

_NOISY_BITS = np.uint64(12)
"""A sum in another order changes the last bits of a fraction. Without 12, it keeps 12 digits."""
_STRINGS_AT_ONCE, _NUMBERS_AT_ONCE = 2**14, 2**16
"""Each byte or number takes some words of memory while it is hashed, so they are taken in parts."""

BY_CHANCE = 1e-4
"""Independent tables are taken for a table and its rebuild at most this often, which is the least
alpha. Fourteen distinct rows that both tables have are enough."""
_ROWS_AT_ONCE, _MOST_BUCKET_BITS = 2**20, 6
"""Hashes are sorted in up to 64 buckets of about a million, which bounds the memory beside them."""
_TILTS = np.geomspace(1e-3, 20, 24)
"""The exponents that Chernoff's bound is tried at."""


@dataclass(frozen=True, eq=False)
class HashedRows:
    """Some rows of one table: its compared columns, and keys and dates that help to know a row."""

    table: Table
    compared: Mapping[str, Column]
    aside: Collection[str]
    """The keys and dates whose values count. Of the others, only their absence is compared."""

    @classmethod
    def of(cls, table: Table, schema: Schema, side: int, aside: Collection[str]) -> HashedRows:
        table = table.with_columns(aside, fill=True)
        read = schema.apply(table, side, fill=True)
        return cls(table, {n: c for n, c in read.items() if n not in aside}, aside)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def names(self) -> list[str]:
        return [*self.compared, *self.aside]

    def column(self, name: str) -> Column:
        if name in self.compared:
            return self.compared[name]
        return ColumnParser.of(self.table, name).stored

    def cells(self, name: str) -> Hashes:
        """Hash one column. A missing value gets 0."""
        # Keys are many, so they are hashed without becoming Python's strings.
        if name in self.aside and not (side := ColumnParser.of(self.table, name)).is_decoded:
            return _of_strings(pc.utf8_trim_whitespace(arrow.as_text(side.array)))
        if isinstance(column := self.column(name), Categories):
            of_levels = _of_strings(pa.array(column.levels, arrow.TEXT))
            return np.append(of_levels, np.uint64(0))[column.codes]
        if isinstance(column, Vectors):
            salts = hashing.mixed(np.arange(1, column.values.shape[1] + 1, dtype=np.uint64))
            parts = np.array_split(column.values, column.values.size // _NUMBERS_AT_ONCE + 1)
            return np.concatenate([_of_numbers(part) @ (salts | np.uint64(1)) for part in parts])
        return _of_numbers(column.identities())

    def hashes(self, names: Iterable[str]) -> Hashes:
        """Hash the rows by some of their columns."""
        return combined(map(self.cells, names), len(self))


def combined(columns: Iterable[Hashes], rows: int) -> Hashes:
    total = np.zeros(rows, np.uint64)
    for cells in columns:
        total = hashing.mixed(total + cells + np.uint64(1))
    return total


def _of_numbers(values: Floats) -> Hashes:
    wide = values.astype(np.float64) + 0.0
    bits, half = wide.view(np.uint64), np.uint64(1) << (_NOISY_BITS - np.uint64(1))
    kept = np.where(wide == np.floor(wide), bits, (bits + half) >> _NOISY_BITS << _NOISY_BITS)
    return np.asarray(hashing.mixed(kept + np.uint64(1)) * ~np.isnan(wide))


def _of_strings(texts: Array) -> Hashes:
    """Add up a hash of each byte with its place in its string."""
    found = [np.zeros(0, np.uint64)]
    for start in range(0, len(texts), _STRINGS_AT_ONCE):
        part = arrow.whole(texts[start : start + _STRINGS_AT_ONCE]).fill_null("")
        _, offsets, data = part.buffers()
        ends = np.frombuffer(offsets, np.int64)[part.offset : part.offset + len(part) + 1]
        raw, ends = np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]], ends - ends[0]
        places = np.arange(1, len(raw) + 1) - np.repeat(ends[:-1], np.diff(ends))
        sums = hashing.mixed((places * 256 + raw).astype(np.uint64)).cumsum()
        found.append(np.diff(np.append(np.uint64(0), sums)[ends]))
    return np.concatenate(found)


@dataclass(frozen=True, eq=False)
class Shared:
    """Each row of one table that has an equal in the other is paired with one such row."""

    lost: Bools
    new: Bools
    """Which rows of the first table, and of the second, are left without an equal."""
    again: Bools
    """Which of the new rows are further copies of a row that the first table has."""
    totals: Counter[int]
    """For each number of rows, how many distinct rows come so often in both tables together."""
    repeating: float
    """The share of the first table's rows that have an equal in that table."""

    @classmethod
    def of(cls, before: Hashes, after: Hashes) -> Shared:
        lost, new = np.ones(len(before), bool), np.ones(len(after), bool)
        again, totals, repeating = np.zeros(len(after), bool), Counter[int](), 0
        bits = min((max(len(before), len(after)) // _ROWS_AT_ONCE).bit_length(), _MOST_BUCKET_BITS)
        buckets = [own.astype(np.uint8) & (2**bits - 1) for own in (before, after)]
        for bucket in range(2**bits):
            first, second = (np.flatnonzero(own == bucket) for own in buckets)
            kept, found, known = pairs(old := before[first], after[second])
            lost[first[kept]], new[second[found]], again[second[known]] = False, False, True
            counts = sketches.counted(np.sort(np.r_[old, after[second]]))[1]
            sizes, how_many = np.unique(counts[counts > 1], return_counts=True)
            totals.update(dict(zip(sizes.tolist(), how_many.tolist(), strict=True)))
            repeating += len(old) - int(np.sum(sketches.counted(np.sort(old))[1] == 1))
        return cls(lost, new, again & new, totals, repeating / len(before))

    @property
    def rows(self) -> int:
        return len(self.new) - int(np.count_nonzero(self.new))

    @property
    def share(self) -> float:
        """The share of the smaller table that is in the other."""
        return self.rows / min(len(self.lost), len(self.new))

    @property
    def repeated(self) -> Bools:
        """The further copies, unless new rows would repeat old ones about as often by nature."""
        expected = np.count_nonzero(self.new) * (self.repeating + 1 / len(self.lost))
        return self.again & bool(self.again.sum() > 2 * expected + 4 * np.sqrt(expected))

    @property
    def exceeds_chance(self) -> bool:
        """Whether too many rows are shared for the tables to be independent samples.

        In such samples, each of the t equal rows falls in the second table at random. If b do, the
        tables share min(b, t − b) of them. The sum of those is bounded by Chernoff's method.
        """
        from scipy.special import gammaln, logsumexp

        share, exponents = len(self.new) / (len(self.lost) + len(self.new)), -_TILTS * self.rows
        for total, count in self.totals.items():
            reach = int(10 * np.sqrt(total)) + 1
            b = np.arange(
                max(int(share * total) - reach, 0), min(int(share * total) + reach, total) + 1
            )
            chances = b * np.log(share / (1 - share)) - gammaln(b + 1) - gammaln(total - b + 1)
            tilted = chances - logsumexp(chances) + np.outer(_TILTS, np.minimum(b, total - b))
            exponents = exponents + count * logsumexp(tilted, axis=1)
        # The tables' sizes are fixed, which makes the split of the commonest row no coincidence.
        return bool(exponents.min() + np.log(max(self.totals, default=1)) / 2 < np.log(BY_CHANCE))


def pairs(before: Hashes, after: Hashes) -> tuple[Ints, Ints, Ints]:
    """Pair the k-th row that has a hash in one table with the k-th that has it in the other.

    This returns the pairs' rows in each table, and all the rows of `after` that have a known hash.
    """
    first, second = before.argsort(kind="stable"), after.argsort(kind="stable")
    old, new = before[first], after[second]
    start, stop = old.searchsorted(new, "left"), old.searchsorted(new, "right")
    place = start + np.arange(len(new)) - new.searchsorted(new)
    return first[place[place < stop]], second[place < stop], second[start < stop]


def chance_of_agreeing(before: Hashes, after: Hashes) -> float:
    """Return the chance that a row of each, drawn at random, have the same hash."""
    old, new = np.sort(before), np.sort(after)
    equal = old.searchsorted(new, "right") - old.searchsorted(new, "left")
    return float(equal.sum() / max(len(old) * len(new), 1))
