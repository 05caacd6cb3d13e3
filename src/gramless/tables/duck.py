"""Delimited text, JSON Lines and Parquet, read by DuckDB."""

from __future__ import annotations

import glob
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gramless._errors import InputError
from gramless._types import Bools
from gramless.tables.columns import (
    EXACT_INTEGERS,
    MISSING_SPELLINGS,
    Column,
    Numbers,
    Strings,
    Table,
    column_names,
)
from gramless.tables.frames import as_column

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

LONGEST_LINE = 2**23


@contextmanager
def _database(table: str) -> Iterator[DuckDBPyConnection]:
    import duckdb

    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "temp_directory": tempfile.gettempdir(),
    }
    with duckdb.connect(config=config) as database:
        database.execute("SET enable_progress_bar = false")
        try:
            yield database
        except (duckdb.Error, RuntimeError) as error:
            if "interrupted" in str(error).lower():  # DuckDB's form of Ctrl-C.
                raise KeyboardInterrupt from None
            reason = str(error).splitlines()[0].partition("Error: ")[2]
            raise InputError(f"{table} can't be read: {reason}") from None


class Cells(NamedTuple):
    columns: list[Column]
    blank: Bools
    """The rows with nothing in them."""
    shows_point: bool
    """Whether any column of numbers shows that the decimal mark is a point."""


def delimited(
    body: Path, table: str, verbatim: Sequence[bool], delimiter: str, lines_above: int
) -> Cells:
    """The cells of a UTF-8 file without a header.

    Columns of plain numbers are parsed here, unless `verbatim`. The rest stay strings, as do any
    like 1.234 that would also be whole numbers with a point between the thousands.
    """
    width = len(verbatim)
    fields = [f"c{place}" for place in range(width)]
    with _database(table) as database:
        every = f"trim(concat(c0)) = '' AND trim(concat({', '.join(fields)})) = ''"
        blank = every if width > 1 else "c0 IS NULL"
        database.execute(
            f"""CREATE TABLE cells AS FROM read_csv($path, columns = $columns, delim = $delimiter,
                header = false, auto_detect = false, quote = '"', escape = '"', new_line = '\\n',
                allow_quoted_nulls = false, max_line_size = {LONGEST_LINE}, store_rejects = true
            )""",
            {
                "path": glob.escape(str(body)),
                "columns": dict.fromkeys(fields, "VARCHAR"),
                "delimiter": delimiter,
            },
        )
        rejected = database.execute(
            """SELECT line, error_type FROM reject_errors
            WHERE trim(csv_line, ?) != '' ORDER BY line""",
            [f"{delimiter} \t\n"],
        ).fetchone()
        if rejected:
            raise InputError(
                f"Line {rejected[0] + lines_above:,} of {table} doesn't fit its header of "
                f"{width} column(s): {rejected[1].lower()}. Mend the line, or if the header "
                "is further down, say how many lines lie above it with --skip."
            )
        found = [_text_column(database, *column) for column in zip(fields, verbatim, strict=True)]
        blanks = _fetch(database, blank)
    return Cells([column for column, _ in found], blanks, any(point for _, point in found))


def _text_column(database: DuckDBPyConnection, field: str, verbatim: bool) -> tuple[Column, bool]:
    absent = ", ".join(f"'{spelling}'" for spelling in MISSING_SPELLINGS)
    cells = f"(SELECT {field} AS text, TRY_CAST({field} AS DOUBLE) AS number FROM cells)"
    unparsed = f"""number IS NULL AND lower(trim(text)) NOT IN ({absent}) OR contains(text, '_')
        OR abs(number) >= {EXACT_INTEGERS} AND regexp_full_match(text, '\\d+')"""
    sure = "contains(text, '.') AND (text NOT LIKE '%.___' OR abs(number) NOT BETWEEN 1 AND 1000)"

    def anywhere(condition: str) -> bool:
        return bool(database.execute(f"SELECT 1 FROM {cells} WHERE {condition} LIMIT 1").fetchall())

    if not verbatim and not anywhere(unparsed):
        point = anywhere(f"number IS NOT NULL AND {sure}")
        if point or not anywhere("contains(text, '.')"):
            return Numbers(_fetch(database, "coalesce(number, 'nan'::DOUBLE)", cells)), point
    return Strings.of(_fetch(database, "coalesce(text, '')", cells)), False


def json_lines(body: Path, table: str) -> Table:
    return _typed(
        """read_json(?, format = 'auto', records = true, sample_size = -1,
            map_inference_threshold = -1, field_appearance_threshold = 0)""",
        body,
        table,
    )


def parquet(path: Path, table: str) -> Table:
    return _typed("read_parquet(?, hive_partitioning = false)", path, table)


def arrow(batches: Iterable[Any], table: str) -> Iterator[Table]:
    """Record batches, each as a Parquet file of it would be read."""
    import pyarrow

    with _database(table) as database:
        for batch in batches:
            database.register("cells", pyarrow.Table.from_batches([batch]))
            yield _cells(database, table)


def _typed(reader: str, path: Path, table: str) -> Table:
    with _database(table) as database:
        database.execute(
            f"CREATE TABLE cells AS FROM {reader}", [glob.escape(str(path.absolute()))]
        )
        return _cells(database, table)


def _cells(database: DuckDBPyConnection, table: str) -> Table:
    cells = database.sql("FROM cells")
    leaves = list(_leaves(list(zip(cells.columns, cells.types, strict=True)), "", "cells"))
    names = column_names([name for name, _, _ in leaves], table)
    columns = {
        name: _typed_column(database, field, kind, f"Column {name!r} of {table}")
        for name, (_, field, kind) in zip(names, leaves, strict=True)
    }
    return Table(table, columns)


def _leaves(children: Sequence[Any], prefix: str, parent: str) -> Iterator[tuple[str, str, Any]]:
    """The name, SQL and type of each column. Fields of nested records are named "outer.inner"."""
    for name, kind in children:
        field = parent + '."' + name.replace('"', '""') + '"'
        if kind.id == "struct":
            yield from _leaves(kind.children, f"{prefix}{name}.", field)
        else:
            yield prefix + name, field, kind


def _typed_column(database: DuckDBPyConnection, field: str, kind: Any, where: str) -> Column:
    if kind.id.startswith(("date", "time", "interval")):
        seconds = _fetch(database, f"coalesce(epoch({field}), 'nan'::DOUBLE)")
        return Numbers(seconds, "number" if kind.id == "interval" else "time")
    if kind.id in ("float", "list", "array"):
        return as_column(_fetch(database, field), where)
    if kind.id in ("double", "decimal", "boolean") or kind.id.endswith(("int", "integer")):
        values = _fetch(database, f"coalesce({field}::DOUBLE, 'nan'::DOUBLE)")
        if kind.id == "double" or not (np.abs(values) >= EXACT_INTEGERS).any():
            return Numbers(values, "boolean" if kind.id == "boolean" else "number")
    text = f"({field} ->> '$')" if str(kind) == "JSON" else f"{field}::VARCHAR"
    return Strings.of(_fetch(database, f"coalesce({text}, '')"))


def _fetch(database: DuckDBPyConnection, expression: str, source: str = "cells") -> Any:
    return database.execute(f"SELECT {expression} AS value FROM {source}").fetchnumpy()["value"]
