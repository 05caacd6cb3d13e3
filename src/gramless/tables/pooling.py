"""Two tables as one: columns matched by name, and brought to one kind."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

import numpy as np

from gramless._errors import InputError
from gramless.tables import joining, merging, spelling, trivia
from gramless.tables.columns import Column, Strings, Table, listed, loose
from gramless.tables.kinds import Kind, Reading, Style


@dataclass(frozen=True)
class Roles:
    """Columns that the user has a word about, by name."""

    include: Collection[str] = ()
    exclude: Collection[str] = ()
    categorical: Collection[str] = ()
    groups: str | None = None

    def check(self, known: Collection[str], where: str) -> None:
        for option in "include", "exclude", "categorical":
            for name in getattr(self, option):
                require_column(name, known, f"--{option}", where)
        if both := sorted({*self.include, *self.categorical} & {*self.exclude}):
            raise InputError(
                f"--exclude names {listed(both)}, and so does --include or --categorical."
            )


@dataclass(eq=False)
class Pooled:
    """The first table's rows, and then the second's."""

    tables: tuple[Table, Table]
    columns: dict[str, Column] = field(default_factory=dict)
    """The columns to compare, in the first table's order."""
    kinds: dict[str, Kind] = field(default_factory=dict)
    groups: Strings | None = None
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    retyped: dict[str, tuple[str, str]] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)
    """The reason for each: "key" or "time"."""
    notices: list[str] = field(default_factory=list)

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.tables[0]), len(self.tables[1])

    def conform(self, table: Table) -> dict[str, Column]:
        """The compared columns of any other table, read as these were."""
        return conform(table, self.kinds)

    def conformer(self, side: int) -> Conformer:
        """For more rows of one of these tables."""
        table, kinds = self.tables[side], self.kinds
        levels = {
            name: {spelling.numeral(level): level for level in column.levels[:2000]}
            for name, column in self.columns.items()
            if isinstance(column, Strings) and kinds[name] == "category"
        }
        styles = {name: Reading(name, table).style(kind) for name, kind in kinds.items()}
        return Conformer(kinds, levels, styles)


@dataclass(frozen=True, eq=False)
class Conformer:
    """Reads a batch as a sample of its table was read, and holds none of that sample's rows."""

    kinds: Mapping[str, Kind]
    levels: Mapping[str, Mapping[str, str]]
    """The sample's spelling of each category, by its numeral."""
    styles: Mapping[str, Style]

    def __call__(self, batch: Table) -> dict[str, Column]:
        batch, found = joining.with_every(_spelt_as(batch, self.kinds), self.kinds), {}
        for name, kind in self.kinds.items():
            found[name] = column = Reading(name, batch, self.styles[name]).convert(kind)
            if name in self.levels and isinstance(column, Strings):
                spelt = (self.levels[name].get(spelling.numeral(t), t) for t in column.levels)
                found[name] = replace(column, levels=np.array(list(spelt), object))
        return found


def pool(before: Table, after: Table, roles: Roles) -> Pooled:
    after = _spelt_as(after, before.columns)
    _check(before, after, roles)
    pooled = Pooled((before, after), notices=[*before.notices, *after.notices])
    for name in before.columns:
        sides = [Reading(name, before), Reading(name, after)]
        if name == roles.groups:
            pooled.groups = group_labels(sides)
        elif name in after.columns and name not in roles.exclude:
            _add(pooled, name, sides, roles)
    for found, own, other in (pooled.added, after, before), (pooled.removed, before, after):
        lone = (name for name in own.columns if name not in other.columns)
        found += [name for name in lone if name not in roles.exclude and not trivia.is_index(name)]
    for reason, what in ("key", "row keys"), ("time", "dates or times"):
        if names := [name for name, why in pooled.set_aside.items() if why == reason]:
            pooled.notices.append(f"Set aside as {what}: {listed(names)}. --include compares them.")
    if not pooled.columns:
        raise InputError(" ".join(["No column is left to compare.", *pooled.notices]))
    pooled.notices = list(dict.fromkeys(pooled.notices))
    return pooled


def _add(pooled: Pooled, name: str, sides: Sequence[Reading], roles: Roles) -> None:
    before, after = map(merging.stored_as, sides)
    if before and after and before != after:
        pooled.retyped[name] = before, after
    merged = merging.merge(
        name, sides, include=name in roles.include, categorical=name in roles.categorical
    )
    pooled.notices += merged.notices
    if merged.set_aside:
        pooled.set_aside[name] = merged.set_aside
    # The values of a key or a date say nothing, but their absence does.
    if not merged.set_aside or merged.column.missing.any():
        pooled.columns[name], pooled.kinds[name] = merged.column, merged.kind


def conform(table: Table, kinds: Mapping[str, Kind]) -> dict[str, Column]:
    """The named columns of a table, each read as the given kind."""
    table = with_columns(table, kinds)
    return {name: Reading(name, table).convert(kind) for name, kind in kinds.items()}


def with_columns(table: Table, names: Collection[str]) -> Table:
    """The table, which must have these columns, with their names spelt so."""
    table = _spelt_as(table, names)
    if absent := [name for name in names if name not in table.columns]:
        raise InputError(f"{table.name} lacks column(s): {listed(absent)}.")
    return table


def require_column(name: str, known: Collection[str], option: str, where: str) -> None:
    if name not in known:
        close = get_close_matches(name, known, 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {listed(known, 12)}."
        raise InputError(f"{option} names {name!r}, which is not a column of {where}. {hint}")


def _spelt_as(table: Table, names: Collection[str]) -> Table:
    """Where a name has no match, one that differs only in case or spacing is taken for it."""
    unmatched = {loose(name): name for name in names if name not in table.columns}
    columns = {
        name if name in names else unmatched.pop(loose(name), name): column
        for name, column in table.columns.items()
    }
    return replace(table, columns=columns)


def _check(before: Table, after: Table, roles: Roles) -> None:
    for table in before, after:
        if len(table) < 2:
            raise InputError(
                f"{table.name} has {len(table)} row(s). A comparison needs at least 2."
            )
        if roles.groups is not None:
            require_column(roles.groups, table.columns, "--groups", table.name)
    if not before.columns.keys() & after.columns.keys():
        raise InputError(
            f"Columns are matched by name, and none is in both tables: {before.name} has "
            f"{listed(before.columns)}, and {after.name} has {listed(after.columns)}. If a file's "
            "header is on another line, use --skip."
        )
    roles.check({**before.columns, **after.columns}, "either table")


def group_labels(sides: Sequence[Reading]) -> Strings:
    for side in sides:
        if (missing := side.column.missing).any():
            raise InputError(
                f"{side.where} is missing in {missing.sum():,} row(s), first in row "
                f"{missing.argmax() + 1:,}. --groups needs a group for every row."
            )
    return merging.labels(sides)
