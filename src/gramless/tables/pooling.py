"""Two tables as one: columns matched by name, and brought to one kind."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats
from gramless.tables import files, frames, trivia
from gramless.tables.columns import Column, Numbers, Strings, Table, Vectors
from gramless.tables.kinds import Kind, Reading, common_kind

MAX_CATEGORIES = 100_000


@dataclass(frozen=True)
class Roles:
    """Columns that the user has a word about, by name."""

    include: Collection[str] = ()
    exclude: Collection[str] = ()
    categorical: Collection[str] = ()
    groups: str | None = None


@dataclass(eq=False)
class Pooled:
    """The first table's rows, and then the second's."""

    tables: tuple[Table, Table]
    columns: dict[str, Column] = field(default_factory=dict)
    """The columns to compare, in the first table's order."""
    kinds: dict[str, Kind] = field(default_factory=dict)
    groups: Strings | None = None
    retyped: dict[str, tuple[str, str]] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)
    """The reason for each: "key" or "time"."""
    notices: list[str] = field(default_factory=list)

    @property
    def sizes(self) -> tuple[int, int]:
        return len(self.tables[0]), len(self.tables[1])

    def conform(self, table: Table) -> dict[str, Column]:
        """The compared columns of any other table, read as these were."""
        table = _spelt_as(table, self.columns)
        if absent := [name for name in self.columns if name not in table.columns]:
            raise InputError(f"{table.name} lacks compared column(s): {listed(absent)}.")
        return {name: Reading(name, table).convert(kind) for name, kind in self.kinds.items()}


def load(data: Any, name: str, dialect: files.Dialect) -> Table:
    """A path, or data in memory that came in the argument called `name`."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | os.PathLike):
        return files.read(Path(data), dialect)
    return frames.from_memory(data, name)


def pool(before: Table, after: Table, roles: Roles) -> Pooled:
    after = _spelt_as(after, before.columns)
    _check(before, after, roles)
    pooled = Pooled((before, after), notices=list(dict.fromkeys([*before.notices, *after.notices])))
    for name in before.columns:
        sides = [Reading(name, before), Reading(name, after)]
        if name == roles.groups:
            pooled.groups = _group_labels(sides)
        elif name in after.columns and name not in roles.exclude:
            _add(pooled, name, sides, roles)
    for reason, what in ("key", "row keys"), ("time", "dates or times"):
        if names := [name for name, why in pooled.set_aside.items() if why == reason]:
            pooled.notices.append(f"Set aside as {what}: {listed(names)}. --include compares them.")
    if not pooled.columns:
        raise InputError(" ".join(["No column is left to compare.", *pooled.notices]))
    return pooled


def listed(names: Collection[str], most: int = 6) -> str:
    shown = ", ".join(repr(name[:60]) for name in list(names)[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def require_column(name: str, known: Collection[str], option: str, where: str) -> None:
    if name not in known:
        close = get_close_matches(name, known, 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {listed(known, 12)}."
        raise InputError(f"{option} names {name!r}, which is not a column of {where}. {hint}")


def _spelt_as(table: Table, names: Collection[str]) -> Table:
    """Where a name has no match, one that differs only in case or spacing is taken for it."""

    def loose(name: str) -> str:
        return " ".join(name.casefold().split())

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
    for option in "include", "exclude", "categorical":
        for name in getattr(roles, option):
            require_column(name, {**before.columns, **after.columns}, f"--{option}", "either table")
    if both := sorted({*roles.include, *roles.categorical} & {*roles.exclude}):
        raise InputError(f"--exclude names {listed(both)}, and so does --include or --categorical.")


def _add(pooled: Pooled, name: str, sides: Sequence[Reading], roles: Roles) -> None:
    kind = "category" if name in roles.categorical else common_kind(sides)
    wanted = name in roles.include or name in roles.categorical
    stored = [_stored_as(side) for side in sides]
    if None not in stored and stored[0] != stored[1]:
        pooled.retyped[name] = str(stored[0]), str(stored[1])
    # Numbers that stand against dates are dates too, in a spreadsheet's or some other code.
    if not wanted and (kind == "time" or set(stored) == {"time", "number"}):
        pooled.set_aside[name] = "time"
        return
    parts = [side.convert(kind) for side in sides]
    # An array's columns have only positions for names, and an array is all measurements.
    if not name.isdecimal() and name not in roles.categorical and kind in ("number", "category"):
        exact = [side.column for side in sides]
        key = trivia.is_key(name, exact if all(map(_too_long_for_floats, exact)) else parts)
        if not wanted and (key or trivia.is_coded_time(name, parts)):
            pooled.set_aside[name] = "time" if trivia.is_coded_time(name, parts) else "key"
            return
        if key and kind == "category":  # As categories, values that never repeat show nothing.
            kind, parts = "text", [side.convert("text") for side in sides]
    column = _stack(parts)
    if isinstance(column, Strings) and kind == "category" and len(column.levels) > MAX_CATEGORIES:
        raise InputError(
            f"Column {name!r} has {len(column.levels):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Leave it out with --exclude, or if it says which rows belong "
            "together, pass it to --groups."
        )
    pooled.columns[name], pooled.kinds[name] = column, kind
    if name not in roles.categorical:
        pooled.notices += _dirt_notices(name, sides, kind)


def _stored_as(side: Reading) -> str | None:
    """The type that the user would say that the column has."""
    column = side.column
    if side.kind is None:
        return None
    if isinstance(column, Vectors):
        return f"vector of {column.values.shape[1]}"
    quoted = isinstance(column, Strings) and side.table.typed and not _too_long_for_floats(column)
    return "string" if side.kind == "category" or (quoted and side.kind == "number") else side.kind


def _too_long_for_floats(column: Column) -> bool:
    return isinstance(column, Strings) and any(
        len(text) > 15 and text.lstrip("-").isdecimal() for text in column.levels[:100]
    )


def _dirt_notices(name: str, sides: Sequence[Reading], kind: Kind) -> list[str]:
    if kind in ("number", "boolean", "time"):
        return [
            f"{side.where} holds {kind}s, except for {listed(strays, 3)}. Those cells count as "
            "missing."
            for side in sides
            if (strays := side.strays(kind))
        ]
    numbers, rows = (sum(s.census["number"] for s in sides), sum(s.census.total() for s in sides))
    words = [text for side in sides for text in side.strays("number")]
    if kind == "category" and words and 2 * numbers >= rows:
        return [
            f"Column {name!r} is compared as categories, as {1 - numbers / rows:.0%} of its values "
            f"aren't numbers: {listed(dict.fromkeys(words), 3)}."
        ]
    return []


def _group_labels(sides: Sequence[Reading]) -> Strings:
    for side in sides:
        if (missing := side.column.missing).any():
            raise InputError(
                f"{side.where} is missing in {missing.sum():,} row(s), first in row "
                f"{missing.argmax() + 1:,}. --groups needs a group for every row."
            )
    labels = _stack([side.convert("category") for side in sides])
    assert isinstance(labels, Strings)
    return labels


def _stack(parts: Sequence[Any]) -> Column:
    first, second = parts
    if isinstance(first, Strings):
        shifted = np.where(second.missing, -1, second.codes + len(first.levels))
        used = np.r_[first.counts, second.counts] > 0
        names = np.concatenate([first.levels, second.levels])
        names[~used] = None
        return replace(Strings.coded(np.r_[first.codes, shifted], names), kind=first.kind)
    arrays = [first.values, second.values]
    if isinstance(first, Vectors):
        length = max(array.shape[1] for array in arrays)
        return Vectors(np.concatenate([np.broadcast_to(a, (len(a), length)) for a in arrays]))
    # If one side was stored in single precision, the other's further digits would give it away.
    single = any(array.dtype == np.float32 for array in arrays)
    with np.errstate(over="ignore"):
        values: Floats = np.concatenate(arrays, dtype=np.float32 if single else np.float64)
    return Numbers(values, first.kind)
