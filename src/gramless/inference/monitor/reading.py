"""New rows as the monitor's columns, read as the reference was."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from gramless.columns import precision
from gramless.columns.base import Column
from gramless.columns.kinds import KINDS
from gramless.columns.number import Numbers
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Schema
from gramless.common.device import on_host
from gramless.common.errors import InputError
from gramless.common.privacy import without_addresses
from gramless.common.wording import listed
from gramless.inference.monitor.watched import LONGEST_REMEMBERED, REMEMBERED_CELLS, Watched
from gramless.sources import entrance
from gramless.sources.table import Table

_PLAIN = {str, int, float, bool, type(None)}


class UnreadableCell(NamedTuple):
    """The first cell of a column that wasn't of the reference's kind, and counts as missing."""

    row: int
    column: str
    text: str

    def notice(self, where: str) -> str:
        return (
            f"{where} has {self.text!r} in column {self.column!r}, which is not of the reference's "
            "kind. Such cells count as missing."
        )


class ParsedRows(NamedTuple):
    """Some rows as one column for each that is watched, with what went amiss in reading them."""

    columns: list[Column]
    strays: list[UnreadableCell]
    notices: list[str]


def of_table(table: Table, sources: Sequence[Watched]) -> ParsedRows:
    found = ParsedRows([], [], list(table.notices))
    if not len(table):
        return found
    table = table.with_columns([source.name for source in sources])
    for source in sources:
        column, side = source.reader.read(table), ColumnParser.of(table, source.name)
        source.check(column, side.where)
        found.columns.append(column)
        lost = side.lost_in(column)
        if lost.any():
            row = int(lost.argmax())
            found.strays.append(
                UnreadableCell(row, source.name, without_addresses(side.strings.show(row))[:60])
            )
    return found


def of_anything(rows: Any, schema: Schema, sources: Sequence[Watched]) -> ParsedRows:
    """Read a table or a single row. A dict of plain values is spared the making of a table."""
    if _is_one_plain_row(rows, sources):
        cells = [_of_cell(source, rows[source.name]) for source in sources]
        return ParsedRows([c.columns[0] for c in cells], [s for c in cells for s in c.strays], [])
    table = entrance.read(_as_table(rows, schema), "rows")
    found = of_table(table, sources)
    return found._replace(notices=[*found.notices, *_width_notices(table, schema)])


def _is_one_plain_row(rows: Any, sources: Sequence[Watched]) -> bool:
    if type(rows) is not dict or not _PLAIN.issuperset(map(type, rows.values())):
        return False
    return all(source.name in rows for source in sources) and not sources[0].name.isdecimal()


def _of_cell(source: Watched, cell: Any) -> ParsedRows:
    field, is_number = source.reader, type(cell) in (int, float)
    if is_number and field.kind == Numbers.kind and abs(cell) < precision.EXACT_INTEGERS:
        return ParsedRows(
            [Numbers(precision.applied(np.array([cell], float), field.styles[0]))], [], []
        )
    is_long = isinstance(cell, str) and len(cell) > LONGEST_REMEMBERED
    return (_parsed.__wrapped__ if is_long else _parsed)(source, None if cell != cell else cell)


@lru_cache(REMEMBERED_CELLS, typed=True)
def _parsed(source: Watched, cell: Any) -> ParsedRows:
    return of_table(entrance.read({source.name: [cell]}, "rows"), [source])


def _as_table(rows: Any, schema: Schema) -> Any:
    """Turn one row into a table of one row, and leave anything else as it is."""
    lists = {field.name for field in schema.fields if KINDS[field.kind].nested}
    rows, several = on_host(rows, "rows"), len(schema.fields) > 1
    if hasattr(rows, "index") and hasattr(rows, "to_dict") and rows.ndim == 1 and several:
        rows = rows.to_dict()
    if isinstance(rows, Mapping):
        lone = all(_depth(cell) <= (name in lists) for name, cell in rows.items())
        return [rows] if lone and rows else rows
    if isinstance(rows, Real | np.generic) or getattr(rows, "shape", None) == ():
        return np.reshape(rows, 1)
    if isinstance(rows, list | tuple | np.ndarray) and len(rows) and _depth(rows) == 1:
        return [rows] if (lists or several) and not isinstance(rows[0], Mapping) else rows
    return rows


def _width_notices(table: Table, schema: Schema) -> list[str]:
    """Check that rows whose columns have no names are no wider than the reference."""
    known = schema.columns or [field.name for field in schema.fields]
    if not all(map(str.isdecimal, table.columns)) or not (extra := table.columns.keys() - known):
        return []
    found = f"These rows have {len(table.columns)} columns, and the monitor {len(known)}."
    if schema.columns:
        raise InputError(f"{found} Give one observation a row, as the reference has.")
    return [f"{found} Columns {listed(sorted(extra))} are not watched."]


def _depth(cell: Any) -> int:
    """Return 0 for a value, 1 for a list of values, and 2 for anything deeper."""
    if (
        isinstance(cell, str | bytes | Mapping)
        or not hasattr(cell, "__len__")
        or getattr(cell, "shape", 0) == ()
    ):
        return 0
    return 1 + min(1, _depth(next(iter(cell), 0)))
