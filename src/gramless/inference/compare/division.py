"""A table divided by one column into groups, each of which can be set against the rest."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from gramless.columns import key
from gramless.columns.category import Categories
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Field, na_notices
from gramless.common import privacy
from gramless.common.errors import InputError
from gramless.common.types import Bools, Ints
from gramless.features import hashing
from gramless.sources import arrow
from gramless.sources.distinct import Distinct
from gramless.sources.partitions import Dataset, Partition, Spool
from gramless.sources.table import Table

MAX_GROUPS = 50
"""A round limit, chosen by judgement: each group costs a comparison of its own."""
_REST_PER_ROW, _FEWEST_OF_THE_REST = 16, 2**17
"""A streamed group is compared with at least 16 times as many other rows, which keeps 16/17 of the
information in endless ones, and with at least as many as a large table's sample has."""
_ROWS_TO_DESCRIBE, _FEW_LABELS = 2000, 0.2
"""Among so many rows of each group, labels repeat if they are under this share of the rows.
Sparse ones, such as products, don't."""


class Division(ABC):
    """The groups that have at least two rows, by name and in the order of their first rows."""

    def __init__(self, values: Table, by: str, counts: Ints, notices: Iterable[str]) -> None:
        """Each row of `values` stands for `counts` rows of the table."""
        field = Field.fit(Categories, [ColumnParser.of(values, by)])
        column: Any = field.read(values)
        codes, first = np.unique(column.codes, return_index=True)
        names = np.append(column.levels, "(missing)")
        if not 2 <= len(codes) <= MAX_GROUPS:
            raise InputError(
                f"`by` needs a column with 2 to {MAX_GROUPS} different values, but {by!r} has "
                f"{len(codes):,}."
            )
        self._by, self._codes = by, column.codes % len(names)
        self._sizes = np.bincount(self._codes, counts, len(names)).astype(int)
        found = {names[code]: int(code % len(names)) for code in codes[first.argsort()]}
        self.groups = {name: code for name, code in found.items() if self._sizes[code] > 1}
        self._notices = [*notices, *na_notices(values, [field])]
        if lone := [name for name in found if name not in self.groups]:
            start = f"Left out, for having a single row: {by} = "
            self._notices.append(privacy.Quoting.of(start, dict.fromkeys(lone, 1), "."))
            if len(self.groups) < 2:
                raise InputError(f"`by` needs two groups of at least 2 rows. {self._notices[-1]}")
        self._sizes[self._sizes < 2] = 0

    def note(self, notice: str) -> None:
        self._notices.append(notice)

    @property
    def tested(self) -> list[str]:
        """Of two groups, only the second is tested."""
        return list(self.groups)[len(self.groups) == 2 :]

    def size(self, name: str) -> int:
        return int(self._sizes[self.groups[name]])

    def shown(self, name: str) -> str:
        return privacy.shown(name, self.size(name))

    def describing(self) -> list[str]:
        """Return the columns that only say which group a row is in, as a store's clerks do.

        Their labels repeat within a group, and next to no row has a label that most groups have.
        """
        nobody = np.zeros(len(self._sizes), bool)
        groups = (self._sides(self.groups[name], nobody)[1] for name in self.tested)
        heads = [group.head().take(slice(_ROWS_TO_DESCRIBE)) for group in groups]
        shared = [name for name in heads[0].columns if all(name in h.columns for h in heads)]
        return [name for name in shared if len(heads) > 2 and _describes_groups(name, heads)]

    def sides(self, name: str, healthy: Collection[str]) -> tuple[Table | Dataset, Table | Dataset]:
        """Return the rows of the healthy groups other than one group, and that group's."""
        others = [other for other in healthy if other != name]
        return self._named(name, others, *self._sides(self.groups[name], self._among(others)))

    def _among(self, names: Collection[str]) -> Bools:
        return np.isin(np.arange(len(self._sizes)), [self.groups[name] for name in names])

    def _named(self, name: str, others: Sequence[str], rest: Any, own: Any) -> tuple[Any, Any]:
        label = f"{self._by} ≠ {self.shown(name)}"
        if len(others) == 1:
            label = f"{self._by} = {self.shown(others[0])}"
        elif len(others) < len(self.groups) - 1:
            label = f"{len(others)} groups that are alike"
        return (
            replace(rest, name=label, notices=[*self._notices, *rest.notices]),
            replace(own, name=f"{self._by} = {self.shown(name)}", notices=self._notices),
        )

    @abstractmethod
    def _sides(self, code: int, in_the_rest: Bools) -> tuple[Table | Dataset, Table | Dataset]: ...


def _describes_groups(name: str, groups: Sequence[Table]) -> bool:
    sides = [ColumnParser.of(group, name) for group in groups]
    if not (key.is_named_as_key(name) or all(side.kind == "category" for side in sides)):
        return False
    each = [Counter(arrow.as_text(side.array).to_pylist()) for side in sides]
    having = Counter(label for own in each for label in own)
    widespread = sum(own[label] for own in each for label in own if 2 * having[label] > len(each))
    rows = sum(own.total() for own in each)
    return max(having.total(), widespread) < _FEW_LABELS * rows


class InMemory(Division):
    def __init__(self, table: Table, by: str) -> None:
        super().__init__(table, by, np.ones(len(table), int), table.notices)
        self._rows = replace(table.without(by), notices=()).starting_at(0)

    def rows_of(self, names: Collection[str]) -> Table:
        return self._rows.take(np.flatnonzero(self._among(names)[self._codes]))

    def sampled_sides(
        self, name: str, healthy: Collection[str], count: int, rng: np.random.Generator
    ) -> tuple[Table, Table]:
        """Do as `sides` does, but with only `count` random rows of the rest."""
        others = [other for other in healthy if other != name]
        rows = np.flatnonzero(self._among(others)[self._codes])
        rest = self._rows.take(np.sort(rng.choice(rows, count, replace=False)))
        return self._named(
            name, others, replace(rest, sampled_from=len(rows)), self.rows_of([name])
        )

    def places(self) -> Ints:
        """Return the place in `groups` of the group of each row that is in one."""
        places = np.full(len(self._sizes), -1)
        places[list(self.groups.values())] = np.arange(len(self.groups))
        return np.asarray(places[self._codes[self._sizes[self._codes] > 0]])

    def _sides(self, code: int, in_the_rest: Bools) -> tuple[Table, Table]:
        own, rest = self._codes == code, in_the_rest[self._codes]
        return self._rows.take(np.flatnonzero(rest)), self._rows.take(np.flatnonzero(own))


class Streamed(Division):
    """One pass finds the groups. A second stores each, and a random half, quarter… of all rows.

    A small group is then set against such a part of the rest, and not against all of it. So the
    time doesn't grow with the rows times the groups.
    """

    def __init__(self, source: Dataset, by: str, seed: int | None) -> None:
        """Without a `seed`, each group meets all of the rest."""
        source = replace(source, on_cluster=False)  # The spool is on this machine.
        self._values, self._seed, self._spool = Distinct.of(source, by), seed or 0, Spool()
        self._columns = source.columns
        notices = [*source.notices, *source.partial_notices]
        super().__init__(self._values.table, by, self._values.counts, notices)
        wanted = np.maximum(_REST_PER_ROW * self._sizes, _FEWEST_OF_THE_REST)
        spare = np.maximum((self._sizes.sum() - self._sizes) / wanted, 1)
        self._halvings = np.log2(spare).astype(int) * (seed is not None)
        self._own = defaultdict[int, list[Any]](list)
        self._shared = defaultdict[int, list[Any]](list)
        levels = {int(self._halvings[self.groups[name]]) for name in self.tested}
        for run in source.map(partial(self._spooled, levels)):
            for own, shared in run:
                for parts, new in (self._own, own), (self._shared, shared):
                    for code, part in new.items():
                        parts[code].append(part)

    def _spooled(
        self, levels: Collection[int], batches: Iterable[tuple[int, Table]]
    ) -> list[tuple[dict[int, Any], dict[int, Any]]]:
        found, tested = [], {self.groups[name] for name in self.tested}
        for start, batch in batches:
            batch = batch.with_columns(self._columns, fill=True).starting_at(start)
            codes, rows = self._codes[self._values.place(batch)], batch.without(self._by)
            own = {
                code: self._spool.keep(rows.take(np.flatnonzero(codes == code)))
                for code in tested.intersection(np.unique(codes).tolist())
            }
            positions = np.arange(start, start + len(batch), dtype=np.uint64)
            draws, shared = hashing.mixed(positions + np.uint64(self._seed)) / 2.0**64, {}
            for level in levels:
                kept = np.flatnonzero((draws <= 0.5**level) & (self._sizes[codes] > 0))
                counts = np.bincount(codes[kept], minlength=len(self._sizes))
                shared[level] = self._spool.keep(batch.take(kept)), counts
            found.append((own, shared))
        return found

    def _sides(self, code: int, in_the_rest: Bools) -> tuple[Dataset, Dataset]:
        parts = []
        level = int(self._halvings[code])
        for part, counts in self._shared[level]:
            names = tuple(name for name in part.shape.names if name != self._by)
            rows = int(counts @ in_the_rest)
            shape = part.shape._replace(rows=rows, names=names)
            parts.append(Partition(partial(self._within, in_the_rest, part), shape))
        rest = Dataset("", parts, siblings=len(self.tested))
        if level:
            notice = (
                f"A small group is compared with a random part of the rest, about {_REST_PER_ROW} "
                "times its size or more."
            )
            total = int(self._sizes @ in_the_rest)
            rest = replace(rest, sampled_from=total, notices=[notice])
        return rest, Dataset("", self._own[code])

    def _within(self, in_the_rest: Bools, part: Partition) -> Iterator[Table]:
        for batch in part.batches():
            others = in_the_rest[self._codes[self._values.place(batch)]]
            yield batch.without(self._by).take(np.flatnonzero(others))
