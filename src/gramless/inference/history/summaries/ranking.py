"""The columns of a period's sample, each in the order of its values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from gramless.columns.base import FEW_VALUES
from gramless.common.cached import cached_property
from gramless.common.types import Bools, Floats, Ints
from gramless.features.sketches import Hashes
from gramless.inference.history.summaries import loops
from gramless.inference.history.summaries.values import Values


class Ranked(NamedTuple):
    """One column of a `Ranking`."""

    place: int
    cells: Values
    is_numeric: bool
    """Whether most values are numbers. Only those are then ranked, and otherwise all, by hash."""
    present: int
    counts: Ints
    firsts: Ints
    """How many rows have each distinct value, and the first of those rows."""

    @property
    def is_discrete(self) -> bool:
        """Whether the values are labels, or a few whole numbers, and so can pick out segments."""
        numbers = self.cells.numbers[self.firsts]
        return not self.is_numeric or are_few_and_whole(self.cells.kind, len(numbers), numbers)


def are_few_and_whole(kind: str, distinct: float, numbers: Floats) -> bool:
    """Return whether a column's numbers serve as labels do, given the distinct ones."""
    return distinct <= FEW_VALUES and kind != "time" and not (numbers % 1).any()


@dataclass(frozen=True, eq=False)
class Ranking:
    """Arrays of (columns, rows), and flat ones with the distinct values of each column in turn.

    A period has few rows, so NumPy's calls would cost more than their work if each took one column.
    """

    cells: Mapping[str, Values]
    hashes: Hashes
    numbers: Floats
    numeric: Bools
    order: Ints
    """Each column's rows by rising value, and then by rising number. Only `present` count."""
    codes: Ints
    """The place of each row's value in the flat arrays, or −1 if it has none."""
    starts: Ints
    counts: Ints
    """Where each distinct value starts in its column's order, and how many rows have it."""
    edges: Ints
    """Where each column starts in the flat arrays, and where the last one ends."""
    present: Ints

    @classmethod
    def of(cls, cells: Mapping[str, Values], rows: int) -> Ranking:
        shape = len(cells), rows
        hashes = np.array([one.hashes for one in cells.values()], np.uint64).reshape(shape)
        numbers = np.array([one.numbers for one in cells.values()], float).reshape(shape)
        keys, numeric = loops.sort_keys(hashes, numbers)
        order = keys.argsort()
        return cls(cells, hashes, numbers, numeric, order, *loops.rank(keys, order))

    @cached_property
    def columns(self) -> dict[str, Ranked]:
        edges, counts, firsts = self.edges.tolist(), self.counts, self.firsts
        each = zip(self.cells.items(), self.numeric.tolist(), self.present.tolist(), strict=True)
        return {
            name: Ranked(k, cells, numeric, present, counts[own], firsts[own])
            for k, ((name, cells), numeric, present) in enumerate(each)
            for own in [slice(edges[k], edges[k + 1])]
        }

    @cached_property
    def owners(self) -> Ints:
        """The column of each distinct value."""
        return np.repeat(np.arange(len(self.present)), self.edges[1:] - self.edges[:-1])

    @cached_property
    def firsts(self) -> Ints:
        return np.asarray(self.order[self.owners, self.starts])

    @cached_property
    def ranks(self) -> Floats:
        """The mid-rank of each distinct value, between 0 and 1."""
        return np.asarray((self.starts + self.counts / 2) / self.present[self.owners])

    @cached_property
    def scores(self) -> Floats:
        """The normal score of each distinct number, with NaN for labels."""
        found, numeric = np.full(len(self.ranks), np.nan), self.numeric[self.owners]
        found[numeric] = ndtri(self.ranks[numeric])
        return found

    @cached_property
    def chance_gaps(self) -> Floats:
        """The mean gap between two rows drawn at random: of ranks, or 1 for unequal labels."""
        shares, ranks = self.counts / self.present[self.owners], self.ranks
        each = np.where(self.numeric[self.owners], 2 * ranks * (2 * ranks - 1), 1 - shares)
        means = np.bincount(self.owners, shares * each, len(self.present))
        return np.asarray(means * self.present / np.maximum(self.present - 1, 1))

    def spread(self, each: Floats, places: Any, absent: float = np.nan) -> Floats:
        """Turn a number for each distinct value into one for each row of some columns."""
        return np.asarray(np.append(each, absent).astype(np.float32).take(self.codes[places]))
