"""A schema learns each column's kind and spelling once, and then reads any batch by them."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from gramless.columns import key
from gramless.columns.base import DIRT, Column, Sides, Style
from gramless.columns.category import MAX_CATEGORIES, Categories, mixture_notices
from gramless.columns.duration import Durations, seconds_of
from gramless.columns.kinds import KINDS, kind_of
from gramless.columns.number import Numbers, has_long_integers, words_among
from gramless.columns.parser import ColumnParser
from gramless.columns.text import Texts
from gramless.columns.time import Times, is_coded_time
from gramless.common.errors import InputError
from gramless.common.wording import listed
from gramless.engine.schedule import each_column
from gramless.sources import names
from gramless.sources.parse_numbers import numeral
from gramless.sources.table import Table

_LASTING = "decimal", "day_first", "scaled", "units", "missing"
"""The parts of a style that hold for all later rows. The others describe only the rows at hand."""


@dataclass(frozen=True)
class Roles:
    """The columns that the user included, excluded, declared categorical, or gave as groups."""

    include: Collection[str] = ()
    exclude: Collection[str] = ()
    categorical: Collection[str] = ()
    groups: str | None = None

    @classmethod
    def of(cls, include: Any, exclude: Any, categorical: Any, groups: Any = None) -> Roles:
        """Make roles from a function's arguments. Groups that aren't a name are left out."""
        named = names.plain_name(groups) if isinstance(groups, str | int) else None
        include, exclude, categorical = map(names.plain_names, (include, exclude, categorical))
        return cls(include, exclude, categorical, named)

    def spelt_as(self, known: Collection[str]) -> Roles:
        """Return the roles with the names that the table has, whatever case the user gave."""
        lists = self.include, self.exclude, self.categorical
        include, exclude, categorical = ([names.as_spelt(n, known) for n in own] for own in lists)
        return Roles(
            include, exclude, categorical, self.groups and names.as_spelt(self.groups, known)
        )

    def without(self, columns: Collection[str]) -> Roles:
        """Return the roles with some more columns excluded."""
        include, categorical = (
            [name for name in own if name not in columns]
            for own in (self.include, self.categorical)
        )
        return Roles(include, [*self.exclude, *columns], categorical, self.groups)

    def check(self, known: Collection[str], where: str) -> None:
        for option in "include", "exclude", "categorical":
            for name in getattr(self, option):
                names.require(name, known, f"`{option}`", where)
        if both := sorted({*self.include, *self.categorical} & {*self.exclude}):
            raise InputError(
                f"`exclude` names {listed(both)}, and so does `include` or `categorical`."
            )


@dataclass(frozen=True, eq=False)
class Field:
    """How one column is read."""

    name: str
    kind: str
    styles: Sequence[Style]
    """There is one style for each table that the schema was fitted to."""

    @classmethod
    def fit(cls, kind: type[Column], sides: Sides) -> Field:
        return cls(sides[0].name, kind.kind, kind.fit_styles(sides))

    @property
    def label(self) -> str:
        """The name of the result. Only what stands beside numbers has a name of its own."""
        return f"{self.kind} of {self.name}" if self.kind in ("unit", "word") else self.name

    @property
    def form(self) -> str:
        return KINDS[self.kind].form

    def read(self, table: Table, side: int = 0) -> Column:
        return KINDS[self.kind].convert(ColumnParser.of(table, self.name), self.styles[side])


@dataclass(frozen=True, eq=False)
class Schema:
    columns: list[str]
    """All the columns of the first table, including those that no field reads."""
    fields: list[Field]
    set_aside: dict[str, str] = field(default_factory=dict)
    """The reason for each column that says nothing: "key" or "time"."""
    notices: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, tables: Sequence[Table], roles: Roles, *, times: bool = False) -> Schema:
        """Settle the columns that all the tables have. With `times`, dates aren't set aside."""
        schema = cls(list(tables[0].columns), [], {}, [n for t in tables for n in t.notices])

        def is_used(name: str) -> bool:
            unused = name in roles.exclude or name == roles.groups
            unused |= key.is_unnamed_index(name) and name not in roles.include
            return not unused and all(name in table.columns for table in tables)

        def alone(name: str) -> Schema:
            own = cls([name], [])
            own._add([ColumnParser.of(table, name) for table in tables], roles, times)
            return own

        used = list(filter(is_used, schema.columns))
        for own in each_column(alone, used, sum(map(len, tables))):
            schema.fields.extend(own.fields)
            schema.set_aside.update(own.set_aside)
            schema.notices.extend(own.notices)
        for side, table in enumerate(tables):
            schema.notices.extend(na_notices(table, schema.fields, side))
        for reason, what in ("key", "row keys"), ("time", "dates or times"):
            if aside := [name for name, why in schema.set_aside.items() if why == reason]:
                use = "compares" if len(tables) > 1 else "uses"
                schema.notices.append(
                    f"Set aside as {what}: {listed(aside)}. `include` {use} them."
                )
        schema.notices[:] = dict.fromkeys(schema.notices)
        return schema

    def apply(self, table: Table, side: int = 0, *, fill: bool = False) -> dict[str, Column]:
        """Read a table as the fitted one of that `side` was. With `fill`, it may lack columns."""
        table = table.with_columns([one.name for one in self.fields], fill=fill)
        return {one.label: one.read(table, side) for one in self.fields}

    def extended(self, table: Table, roles: Roles) -> Schema:
        """Return the schema of a table that keeps growing, once it has seen some more rows.

        It reads every column, keys and dates too. A column gets its field from the first rows in
        which it has values, and what those leave open, such as the order of day and month, from
        later ones. Labels can turn into numbers, but words among numbers stay stray cells.
        """
        fields = {one.name: one for one in self.fields}
        for side in (ColumnParser.of(table, name) for name in table.columns):
            if side.name in roles.exclude or side.kind is None or side.stored.nested:
                continue
            kind = Categories if side.name in roles.categorical else _lenient_kind(side)
            known = fields.get(side.name)
            is_retyped = kind.form == "scalar" and side.kind == kind.kind
            if known is None or (known.form == "label" and is_retyped):
                fields[side.name] = Field(side.name, kind.kind, [_lasting_style(kind, side)])
            elif known.form == "scalar" and not (side.is_decoded or known.styles[0]):
                fields[side.name] = replace(known, styles=[_lasting_style(KINDS[known.kind], side)])
        return Schema(list(fields), list(fields.values()))

    @property
    def styles(self) -> dict[str, Style]:
        """The style of each column of the first table."""
        return {one.name: one.styles[0] for one in self.fields}

    def _add(self, sides: Sequence[ColumnParser], roles: Roles, times: bool) -> None:
        name = sides[0].name
        kind = Categories if name in roles.categorical else kind_of(sides)
        asked = name in roles.include or name in roles.categorical
        if kind is Times and not (asked or times):
            self.set_aside[name] = "time"
            return
        found = Field.fit(kind, sides)
        parts = list(map(kind.convert, sides, found.styles))
        # An array's columns have only positions for names, and an array is all measurements.
        if kind in (Numbers, Categories) and not name.isdecimal() and name not in roles.categorical:
            exact = (
                [side.strings for side in sides] if any(map(has_long_integers, sides)) else parts
            )
            if is_coded_time(name, sides, parts):
                if not (asked or times):
                    self.set_aside[name] = "time"
                    return
                asked = True
            if not (asked and kind is Numbers) and key.is_key(name, exact):
                if not asked:
                    self.set_aside[name] = "key"
                    return
                kind, found = Texts, Field.fit(Texts, sides)  # As categories they'd show nothing.
        if kind is Categories:
            _check_size(name, parts)
            self.notices.extend(mixture_notices(name, sides) * (name not in roles.categorical))
        self.fields.append(found)
        for side, style, part in zip(sides, found.styles, parts, strict=True):
            self.notices.extend([*kind.notices(side, style), *side.loss_notices(part)])
        if len(units := found.styles[0].get("units", ())) > 1:
            self.notices.append(
                f"Column {name!r} has the units {listed(units)}, which are not converted."
            )
            self.fields.extend([Field(name, "unit", found.styles)] * (len(sides) > 1))
        if kind is Numbers and len(sides) > 1 and len(words_among(sides)) > 1:
            self.fields.append(Field(name, "word", found.styles))


def _lenient_kind(side: ColumnParser) -> type[Column]:
    """Return the kind of a column's numbers or dates, however many words stand among them."""
    if side.stored.scalars is not None:
        return type(side.stored)
    scalars = [
        (kind, rows) for kind, rows in side.census.most_common() if KINDS[kind].form == "scalar"
    ]
    if not scalars or scalars[0][1] <= DIRT * side.census.total() or has_long_integers(side):
        return Categories
    is_pure = scalars[0][1] == side.census.total()
    return Categories if is_pure and kind_of([side]) is Categories else KINDS[scalars[0][0]]


def _lasting_style(kind: type[Column], side: ColumnParser) -> Style:
    if side.stored.scalars is not None and kind.form == "scalar":
        return {}
    try:
        style = kind.fit_styles([side])[0]
    except InputError:  # Reading the column raises it again, unless later rows settle the doubt.
        return {}
    found = {part: style[part] for part in _LASTING if style.get(part) not in (None, [])}
    if "missing" in found:  # What counts as missing is up to each source, but a label stays one.
        found["missing"] = {
            text: False for text, gone in found["missing"].items() if text and not gone
        }
    return found


def na_notices(table: Table, fields: Sequence[Field], side: int = 0) -> list[str]:
    """Say which words among a text file's labels were taken for missing values."""
    words, where = dict[str, None](), []
    for one in (one for one in fields if one.name in table.untyped):
        if not (taken := one.styles[side].get("missing")):
            continue
        parser = ColumnParser.of(table, one.name)
        if own := [
            text for text in parser.strings.levels[parser.blank] if text and taken.get(text)
        ]:
            words |= dict.fromkeys(own)
            where.append(one.name)
    if not where:
        return []
    return [
        f"In {listed(where, 3)} of {table.name}, {listed(words, 3)} counts as missing. If it is a "
        "label, list the words that do mean missing with `na`, or give it an empty string."
    ]


def _check_size(name: str, parts: Sequence[Any]) -> None:
    if (count := len({level for part in parts for level in part.levels})) > MAX_CATEGORIES:
        raise InputError(
            f"Column {name!r} has {count:,} categories, and the limit is {MAX_CATEGORIES:,}. Leave "
            "it out with `exclude`, or if it says which rows belong together, pass it as `groups`."
        )


def style_of_version_1(decimal: str | None, unit: str, day_first: bool | None) -> Style:
    """Upgrade a stored style. Version 1 took every spelling of NA for missing, in any source."""
    units = [unit.strip()] if unit else []
    return {"decimal": decimal, "units": units, "day_first": day_first, "always_na": True}


def field_of_version_1(name: str, kind: str, style: Style, labels: Collection[str]) -> Field:
    """Upgrade a stored field, so that its labels go on matching the values that they came from."""
    spellings = {numeral(new): old for old in labels if (new := _respelt(old)) not in labels}
    return Field(name, kind, [{**style, "spellings": spellings} if kind == "category" else style])


def _respelt(label: str) -> str:
    """Return today's spelling of a label. Version 1 spelt bytes and durations as Python does."""
    if match := re.fullmatch(r"b'([^\\]*)'", label):
        return match[1]
    if re.fullmatch(r"-?\d+ days \+?\d\d:\d\d:\d\d(\.\d+)?", label):
        return Durations.label(seconds_of(label))
    return re.sub(r"\r\n?", "\n", label)
