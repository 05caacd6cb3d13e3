"""The rows that two tables share, and whether two independent samples could share so many."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np

from gramless.common.types import Bools, Ints
from gramless.features import sketches
from gramless.features.sketches import Hashes

BY_CHANCE = 1e-4
"""Independent tables are taken for a table and its rebuild at most this often, which is the least
alpha. Fourteen distinct rows that both tables have are enough."""
_ROWS_AT_ONCE, _MOST_BUCKET_BITS = 2**20, 6
"""Hashes are sorted in up to 64 buckets of about a million, which bounds the memory beside them."""
_TILTS = np.geomspace(1e-3, 20, 24)
"""The exponents that Chernoff's bound is tried at."""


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
        lost, new, again = (
            np.ones(len(before), bool),
            np.ones(len(after), bool),
            np.zeros(len(after), bool),
        )
        totals, repeating = Counter[int](), 0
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
