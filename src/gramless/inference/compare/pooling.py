"""Two tables as one, with their columns matched by name and read by one schema."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from gramless.columns import key
from gramless.columns.base import Column, Encoded, Rows
from gramless.columns.number import Numbers
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Field, Roles, Schema
from gramless.common.cached import cached_property
from gramless.common.errors import InputError
from gramless.common.types import Array, Bools, Ints
from gramless.common.wording import listed
from gramless.engine.schedule import each_column
from gramless.features.panels import Panel, panels_of
from gramless.inference.compare import problems
from gramless.resampling import serial, units
from gramless.sources.table import Table


@dataclass(frozen=True, eq=False)
class Pooled:
    """The rows of two tables joined end to end, and the differences between their schemas."""

    tables: tuple[Table, Table]
    """The tables, from which a report shows a few rows."""
    schema: Schema
    columns: dict[str, Column]
    """The columns to compare. Each has the first table's rows, and then the second's."""
    groups: Ints | None
    added: list[str]
    removed: list[str]
    retyped: dict[str, tuple[str, str]]
    problems: list[problems.Problem]
    grouped_by: str | None = None
    """The column that the `groups` come from."""
    moved: Mapping[str, float] = dataclasses.field(default_factory=dict)
    """The columns of a series that a test of their own finds changed, each with its p-value. They
    play no part in choosing how long the permuted stretches of rows are."""
    stepped: Collection[str] = ()
    """The columns of a series that wander, and whose values are replaced by their differences."""

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.tables[0]), len(self.tables[1])

    @cached_property
    def owners(self) -> dict[str, str]:
        """The user's column that each of `columns` comes from."""
        return {field.label: field.name for field in self.schema.fields}

    @property
    def compared(self) -> list[str]:
        return list(dict.fromkeys(self.owners.values()))

    @cached_property
    def second(self) -> Bools:
        """Whether each row belongs to the second table."""
        return np.arange(sum(self.sizes)) >= self.sizes[0]

    @property
    def sides(self) -> list[dict[str, Column]]:
        """The columns of the first table, and those of the second."""
        each = slice(self.sizes[0]), slice(self.sizes[0], None)
        return [{name: column.take(rows) for name, column in self.columns.items()} for rows in each]

    @property
    def steady(self) -> dict[str, Column]:
        return {name: own for name, own in self.columns.items() if name not in self.moved}

    @cached_property
    def memories(self) -> dict[str, serial.Memory]:
        """The memory of each `steady` column, for rows that are in order."""
        return memories_of(self.steady, self.sizes[0])

    def with_tables(self, before: Table, after: Table) -> Pooled:
        """Return other rows of the same two tables, read in the same way."""
        wanted = [*self.compared, *self.schema.set_aside, *filter(None, [self.grouped_by])]
        before, after = (table.with_columns(wanted, fill=True) for table in (before, after))
        first, second = self.schema.apply(before, 0), self.schema.apply(after, 1)
        columns = {name: column.followed_by(second[name]) for name, column in first.items()}
        by, tables = self.grouped_by, (before, after)
        groups = None if by is None else units.group_codes(by, *tables, lenient=True)
        return replace(self, tables=tables, columns=columns, groups=groups)

    def grouped(self, identifiers: Sequence[str]) -> Pooled:
        """Take the first of some identifiers as the groups, and set all their values aside."""
        had = [name for name in identifiers if name in self.compared]
        fields = [field for field in self.schema.fields if field.name not in had]
        aside = self.schema.set_aside | dict.fromkeys(had, "key")
        schema = replace(
            self.schema, fields=[*fields, *_presences(had, self.tables)], set_aside=aside
        )
        return replace(self, schema=schema, grouped_by=identifiers[0]).with_tables(*self.tables)

    def encoded_as(self, fitted: Sequence[Encoded], rows: Ints) -> list[Encoded]:
        """Return some rows of the columns, encoded as those that were `fitted` are."""
        return [Encoded.of(c.name, self.columns[c.name].take(rows), c.encoder) for c in fitted]

    @cached_property
    def encoded(self) -> list[Encoded]:
        """The columns that vary, by name. Their rows are in the order of the labels."""
        return encode(self.columns)


def pool(before: Table, after: Table, roles: Roles) -> Pooled:
    """Match the columns of two tables by name, and read them with one schema."""
    after = after.spelt_as(before.columns)
    tables = before, after
    _check(before, after, roles)
    groups = None if roles.groups is None else units.group_codes(roles.groups, *tables)
    schema = Schema.fit(tables, roles)
    places = {name: place for place, name in enumerate(schema.columns)}
    schema.fields.extend(_presences(schema.set_aside, tables))
    schema.fields.sort(key=lambda field: places[field.name])
    if not schema.fields:
        raise InputError(" ".join(["No column is left to compare.", *schema.notices]))
    first, second = (schema.apply(table, side) for side, table in enumerate(tables))
    read = sorted(
        {*(field.name for field in schema.fields), *schema.set_aside}, key=places.__getitem__
    )
    kinds = {field.name: field.kind for field in reversed(schema.fields)}
    each = {n: problems.types([ColumnParser.of(t, n) for t in tables], kinds.get(n)) for n in read}
    retyped = {name: both for name, both in each.items() if both}
    added, removed = (
        _unshared_columns(after, before, roles, schema),
        _unshared_columns(before, after, roles, schema),
    )
    found = [
        *problems.of_the_schema(tables, added, removed, retyped),
        *problems.of_the_rows(tables, schema, read),
    ]
    schema.notices.extend(problems.spelling_notices(tables, read))
    parsed = [name for name in first if _is_plain_text(name, first[name], tables)]
    for table in tables:
        table.memo.clear()
    columns = {name: first.pop(name).followed_by(second.pop(name)) for name in list(first)}
    numbers = {name: pa.array(columns[name].scalars) for name in parsed}
    kept = _compact(before, numbers, 0), _compact(after, numbers, len(before))
    return Pooled(kept, schema, columns, groups, added, removed, retyped, found, roles.groups)


def fitted(
    pooled: Pooled, order: Ints, constant_too: bool = False
) -> tuple[list[Encoded], list[Panel]]:
    """Encode the pooled columns, and group related ones into panels."""
    columns = encode(pooled.columns, order, constant_too)
    return columns, panels_of(columns)


def encode(
    columns: Mapping[str, Column], rows: Rows = slice(None), constant_too: bool = False
) -> list[Encoded]:
    """Fit encoders to the columns, or to some of their rows, and return those that vary.

    Columns are sorted by name, so that their order in the table changes nothing.
    """
    count = max(map(len, columns.values()), default=0)
    found = each_column(lambda n: columns[n].take(rows).encoded(n), sorted(columns), count)
    return [column for column in found if constant_too or column.encoder.varies]


def memories_of(columns: Mapping[str, Column], split: int) -> dict[str, serial.Memory]:
    """Measure columns whose second table starts at row `split`."""
    sides = [(own.take(slice(split)), own.take(slice(split, None))) for own in columns.values()]
    return dict(zip(columns, each_column(serial.Memory.of, sides, split), strict=True))


def _is_plain_text(name: str, column: Column, tables: tuple[Table, Table]) -> bool:
    """Return whether a column of numbers was parsed from text that holds nothing else."""
    sides = (ColumnParser.of(table, name) for table in tables)
    return type(column) is Numbers and all(side.has_text and side.is_decoded for side in sides)


def _compact(table: Table, numbers: dict[str, Array], start: int) -> Table:
    """Return the table with views of the pooled numbers in place of their text."""
    own = {name: values[start : start + len(table)] for name, values in numbers.items()}
    return replace(table, columns={**table.columns, **own})


def _presences(names: Iterable[str], tables: Sequence[Table]) -> list[Field]:
    """Return fields that only say whether a key or a date is missing, as that can be compared."""
    holed = (n for n in names if any(ColumnParser.of(table, n).missing.any() for table in tables))
    return [Field(name, key.Presence.kind, [{}, {}]) for name in holed]


def _unshared_columns(table: Table, other: Table, roles: Roles, schema: Schema) -> list[str]:
    """Return the columns that only this table has. A saved index isn't one of them."""
    lone = [
        name for name in table.columns if name not in other.columns and name not in roles.exclude
    ]
    lone = [name for name in lone if not key.is_unnamed_index(name) and name != "Unnamed: 0"]
    if index := [name for name in lone if name in table.index]:
        schema.notices.append(f"The index of {table.name}, {listed(index)}, is not compared.")
    return [name for name in lone if name not in index]


def _check(before: Table, after: Table, roles: Roles) -> None:
    for table in before, after:
        if len(table) < 2:
            raise InputError(
                f"{table.name} has {len(table)} row(s). A comparison needs at least 2."
            )
    if not before.columns.keys() & after.columns.keys():
        raise InputError(
            f"Columns are matched by name, and none is in both tables: {before.name} has "
            f"{listed(before.columns)}, and {after.name} has {listed(after.columns)}. If a file's "
            "header is on another line, use `skip`."
        )
    roles.check({**before.columns, **after.columns}, "either table")
