"""What was sampled independently: rows, groups of rows, or stretches of time.

`two_samples` and `grid` deal these units into bins, for two samples and for one.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gramless.columns.category import Categories
from gramless.columns.parser import ColumnParser, read_as
from gramless.common.errors import InputError
from gramless.common.types import Ints
from gramless.common.wording import listed
from gramless.features import sketches
from gramless.sources import memory, names
from gramless.sources.distinct import Distinct
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table

GROUPS = "the groups"
"""The name under which an array of groups joins its table."""
HISTORY = "To ask whether a period is unusual for a table that drifts, use gramless history."


def check_choice(groups: object, ordered: bool | None) -> None:
    if ordered and groups is not None:
        raise InputError("Use `groups` or `ordered`, not both. A group's rows may be in any order.")


def with_groups(table: Table, labels: Any, rows: int) -> Table:
    """Add a column of group labels to the table, after checking that there are `rows` of them."""
    if len(array := memory.as_array(labels, "groups")) != rows:
        raise InputError(f"{table.name} has {rows:,} rows, but `groups` has {len(array):,} labels.")
    return replace(table, columns={**table.columns, GROUPS: array})


def group_codes(name: str, *tables: Table, lenient: bool = False) -> Ints:
    """Number the groups that a column names, through the rows of all the tables.

    A row that has none is refused or, if `lenient`, is a group of its own.
    """
    for table in tables:
        names.require(name, table.columns, "`groups`", table.name)
    each = _codes(name, tables)
    for table, codes in zip(tables, each, strict=True):
        if (missing := codes < 0).any() and not lenient:
            raise _lacking(name, table, missing.sum(), *table.locate(np.flatnonzero(missing)[:1]))
    found = np.concatenate(each)
    return np.where(found < 0, found.max() + np.cumsum(found < 0), found)


@dataclass(frozen=True, eq=False)
class StreamedGroups:
    """The groups of one dataset, in memory that grows with the groups and not with the rows."""

    values: Distinct
    codes: Ints
    """The group of each of the `values`. The numbers run through all the datasets."""
    sizes: Ints

    @classmethod
    def each(
        cls, name: str, sides: Sequence[Dataset], lenient: bool = False
    ) -> list["StreamedGroups"]:
        """Rows that have no group are refused or, if `lenient`, are one group together."""
        for side in sides:
            spelt = Table(side.name, dict.fromkeys(side.columns)).spelt_as([name])
            names.require(name, spelt.columns, "`groups`", side.name)
        values = [Distinct.of(side, name) for side in sides]
        each, found = _codes(name, [own.table for own in values]), []
        if lenient:
            each = [np.where(codes < 0, max(map(np.max, each)) + 1, codes) for codes in each]
        for own, codes in zip(values, each, strict=True):
            if (missing := codes < 0).any():
                raise _lacking(name, own.table, own.counts @ missing, own.firsts[missing].min())
            sizes = np.bincount(codes, own.counts, max(map(np.max, each)) + 1)
            found.append(cls(own, codes, sizes.astype(np.int64)))
        return found

    def number(
        self, batches: Iterable[tuple[int, Table]]
    ) -> Iterator[tuple[int, Table, Ints, Ints]]:
        """Add to each batch of a run its rows' groups, and each row's place within its group."""
        seen = None
        for start, batch in batches:
            if seen is None:
                earlier = self.values.counts_before(start)
                seen = np.bincount(self.codes, earlier, len(self.sizes)).astype(np.int64)
            groups = self.codes[self.values.place(batch)]
            turns = seen[groups] + turns_within(groups)
            np.add.at(seen, groups, 1)
            yield start, batch, groups, turns


def turns_within(groups: NDArray[np.integer[Any]]) -> Ints:
    """Return how many rows of its group come before each row."""
    order, turns = groups.argsort(kind="stable"), np.empty(len(groups), np.int64)
    starts, counts = sketches.counted(groups[order])
    turns[order] = np.arange(len(groups)) - starts.repeat(counts)
    return turns


def _codes(name: str, tables: Sequence[Table]) -> list[Ints]:
    codes = read_as(Categories, [ColumnParser.of(table, name) for table in tables]).codes
    return np.split(codes, np.cumsum(list(map(len, tables)))[:-1])


def _lacking(name: str, table: Table, rows: Any, first: Any) -> InputError:
    return InputError(
        f"{ColumnParser.of(table, name).where} is missing in {rows:,} row(s), first in row "
        f"{first + 1:,}. `groups` needs a group for every row."
    )


def order_notice(following: Collection[str]) -> str:
    return (
        f"Neighbouring rows are correlated in {listed(following, 3)}, so the rows are taken as "
        "ordered. `ordered=False` takes them as independent."
    )


def groups_notice(name: str, because: str) -> str:
    return (
        f"The values of {name!r} repeat, and {because}, so they are taken as the groups. "
        "`ordered=False` takes the rows as independent."
    )


def stretch_notice(length: int) -> str:
    return f"Stretches of {length:,} consecutive rows are kept whole."
