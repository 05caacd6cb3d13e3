"""A table holds rows from any source as named Arrow arrays, with what is known of their origin."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gramless.common.errors import InputError
from gramless.common.types import Array, Ints
from gramless.common.wording import listed
from gramless.sources import arrow
from gramless.sources.names import column_names, loose
from gramless.sources.options import ReadOptions
from gramless.sources.parse_numbers import without_na

_MOST_NOTICES = 10
"""A folder's parts give at most this many notices. It is a round figure that fits on a screen."""


@dataclass(frozen=True, eq=False)
class Table:
    """A whole table, or one batch of it."""

    name: str
    """How messages refer to the table: its file, or the argument that it came in."""
    columns: Mapping[str, Array]
    options: ReadOptions = field(default_factory=ReadOptions)
    untyped: Collection[str] = ()
    """The columns from a text file or a sheet, to which the rules for text apply."""
    index: Collection[str] = ()
    """The columns that were the index of the pandas frame that was saved."""
    point_is_usual: bool = True
    """Whether 1.234 is very likely to be about one in a source of this sort."""
    notices: Sequence[str] = ()
    positions: Ints | None = None
    """If this is part of a larger table, where its rows are in that."""
    sampled_from: int | None = None
    """If this is a sample that stands for a larger table, the number of rows in that."""
    disposable: bool = False
    """Whether its owner has no further use for it, so that `compare` may empty it once read."""
    lacks_types: Collection[str] = ()
    """The kinds of value, such as "time", for which this table's format has no type."""
    periods: tuple[range, str] | None = None
    """If these are the rows of a range of time, its periods by number, and their unit: "day"."""
    memo: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    """Where readers of the table keep what they have worked out. A changed copy starts afresh."""

    @classmethod
    def of(cls, name: str, arrays: Iterable[tuple[Any, ...]], **known: Any) -> Table:
        """Make a table from (name, array) pairs, each perhaps followed by its Arrow field."""
        found, unknown = list[tuple[str, Array]](), []
        for key, *rest in arrays:
            try:
                found += list(arrow.leaves(str(key), *rest))
            except (pa.ArrowNotImplementedError, pa.ArrowTypeError, ValueError, OverflowError):
                unknown.append(str(key))
        if unknown:
            notice = f"Set aside in {name}, for a type that can't be read: {listed(unknown)}."
            known["notices"] = [*known.get("notices", ()), notice]
        if len(lengths := {len(array) for _, array in found}) > 1:
            raise InputError(f"The columns of {name} differ in length: {sorted(lengths)}.")
        names = column_names([key for key, _ in found], name)
        return cls(name, dict(zip(names, (array for _, array in found), strict=True)), **known)

    @classmethod
    def from_arrow(cls, name: str, data: Any, options: ReadOptions) -> Table:
        """Make a table from an Arrow table or batch, with what pandas noted in its schema."""
        pandas = data.schema.pandas_metadata or {}
        described = pandas.get("columns", ())
        declared = {c["field_name"] for c in described if c["pandas_type"] == "categorical"}
        arrays = (
            (own.name, pc.dictionary_encode(array) if own.name in declared else array, own)
            for own, array in zip(data.schema, data.columns, strict=True)
        )
        index = [name for name in pandas.get("index_columns", ()) if isinstance(name, str)]
        return cls.of(name, arrays, options=options, index=index)

    def __len__(self) -> int:
        return next(map(len, self.columns.values()), 0)

    @property
    def total(self) -> int:
        return self.sampled_from or len(self)

    @property
    def width(self) -> int:
        """About how many values a row holds, counting each item of a list."""
        lists = [array for array in self.columns.values() if arrow.is_list(array)]
        items = sum(pc.sum(pc.list_value_length(array)).as_py() or 0 for array in lists)
        return int(len(self.columns) - len(lists) + items // max(len(self), 1))

    def head(self) -> Self:
        """Return the first batch, as a dataset does. A table is its own only batch."""
        return self

    def locate(self, rows: Ints) -> list[int]:
        """Return where the rows are in what the user gave."""
        return [int(row) for row in (rows if self.positions is None else self.positions[rows])]

    def row_at(self, position: int) -> int:
        """Return the row that `locate` puts at this position."""
        return position if self.positions is None else int(self.positions.searchsorted(position))

    def take(self, rows: Ints | slice) -> Self:
        taken = (
            a[rows] if isinstance(rows, slice) else a.take(rows) for a in self.columns.values()
        )
        columns = dict(zip(self.columns, taken, strict=True))
        positions = None if self.positions is None else self.positions[rows]
        return replace(self, columns=columns, positions=positions)

    def starting_at(self, start: int) -> Self:
        """Return a batch with the `positions` of its rows, unless it has those already."""
        known = self.positions is not None
        return self if known else replace(self, positions=np.arange(start, start + len(self)))

    def without(self, *names: str) -> Self:
        return replace(self, columns={n: a for n, a in self.columns.items() if n not in names})

    def noting(self, *notices: str) -> Self:
        return replace(self, notices=[*self.notices, *notices]) if notices else self

    def spelt_as(self, names: Collection[str]) -> Self:
        """Rename columns that differ only in case or spacing from one of `names` that is absent."""
        if not (absent := {loose(name): name for name in names if name not in self.columns}):
            return self
        new = {old: old if old in names else absent.pop(loose(old), old) for old in self.columns}
        columns = {new[old]: array for old, array in self.columns.items()}
        return replace(self, columns=columns, untyped={new.get(old, old) for old in self.untyped})

    def with_columns(self, names: Collection[str], *, fill: bool = False) -> Self:
        """Return the table with these columns, spelt so. With `fill`, any it lacks are missing."""
        table = self.spelt_as(names)
        if not (absent := [name for name in names if name not in table.columns]):
            return table
        if not fill:
            raise InputError(f"{self.name} lacks column(s): {listed(absent)}.")
        return replace(
            table, columns={**table.columns, **dict.fromkeys(absent, pa.nulls(len(self)))}
        )


def concat(name: str, parts: Sequence[Table]) -> Table:
    """Stack tables. Columns are matched by name, and are missing in a part that lacks them."""
    if len(parts) == 1:
        return replace(parts[0], name=name)
    parts, seen = spelt_alike(parts)
    names = column_names(seen, name)
    notices = [notice for part in parts for notice in part.notices]
    if partial := [key for key in names if not all(key in part.columns for part in parts)]:
        notices.insert(0, partial_notice(name, partial))
    stacked = {key: _stacked(key, parts) for key in names}
    if len(notices := list(dict.fromkeys(notices))) > _MOST_NOTICES:
        notices[_MOST_NOTICES:] = [f"More parts of {name} have notices like these."]
    located = [part.positions for part in parts if part.positions is not None]
    return Table(
        name,
        {key: array for key, (array, _) in stacked.items()},
        parts[0].options,
        {key for key, (_, untyped) in stacked.items() if untyped},
        {key for part in parts for key in part.index},
        all(part.point_is_usual for part in parts),
        notices,
        np.concatenate(located) if len(located) == len(parts) else None,
        lacks_types={kind for part in parts for kind in part.lacks_types},
    )


def spelt_alike(parts: Iterable[Table]) -> tuple[list[Table], list[str]]:
    """Spell each column as the first part that has it does, and return all the names too."""
    seen, renamed = dict[str, None](), list[Table]()
    for part in parts:
        renamed.append(part.spelt_as(seen))
        seen |= dict.fromkeys(renamed[-1].columns)
    return renamed, list(seen)


def partial_notice(name: str, columns: Sequence[str]) -> str:
    return f"Some parts of {name} lack {listed(columns)}. Those cells count as missing."


def _stacked(name: str, parts: Sequence[Table]) -> tuple[Array, bool]:
    """Return one column of all the parts, and whether the rules for text apply to it."""
    arrays = [part.columns.get(name, pa.nulls(len(part))) for part in parts]
    filled = [array.null_count < len(array) for array in arrays]
    from_text = np.array([name in part.untyped for part in parts])
    strings = np.array([arrow.is_text(arrow.undictionaried(array[:0])) for array in arrays])
    untyped = bool(from_text.any() and not (strings & ~from_text & filled).any())
    for k in np.flatnonzero(from_text & strings & (not untyped)).tolist():
        arrays[k] = without_na(arrays[k], parts[k].options.na)  # It is the last chance to do this.
    if any(filled):
        arrays = [a if some else pa.nulls(len(a)) for a, some in zip(arrays, filled, strict=True)]
    with suppress(pa.ArrowException):
        tables = [pa.table([array], [""]) for array in arrays]
        return pa.concat_tables(tables, promote_options="permissive")[0], untyped
    return pa.chunked_array([arrow.whole(arrow.as_text(array)) for array in arrays]), untyped
