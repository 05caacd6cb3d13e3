"""The readers of SQLite and DuckDB, and what every database shares. None is ever written to.

A query gives its rows in no fixed order, so it is run once, and its batches are spooled.
"""

import re
import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing
from functools import partial
from itertools import count, repeat
from pathlib import Path
from typing import Any

import pyarrow as pa

from gramless.common.errors import InputError
from gramless.common.wording import listed
from gramless.sources import arrow, duck, memory, names
from gramless.sources.cutoff import Cutoff, Storage
from gramless.sources.locations import Location, readable, unreadable
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Partition, Spool, rows_at_once
from gramless.sources.table import Table

_DUCKDB_TABLES = """SELECT table_schema, table_name, table_schema = current_schema()
    FROM information_schema.tables WHERE table_catalog = current_database()"""
_IN_SQLITE: dict[type, Storage] = {str: "text", int: "number", float: "number"}
_TYPES: dict[Storage, str] = {
    "time": r"date|timestamp[\w ]*",
    "number": r"u?(tiny|small|big|huge)?int(eger)?|double( precision)?|decimal|numeric",
    "text": r"text|varchar|character( varying)?",
}


def label(source: object, options: ReadOptions) -> str:
    """Return what messages call a database's table or query."""
    chosen = options.table_name or (options.query and "query")
    return f"{source} ({chosen})" if chosen else str(source)


def sqlite(file: Location, options: ReadOptions) -> list[Partition]:
    """Read SQLite with Python's driver, as ADBC's refuses a column whose cells differ in type."""
    tables = """SELECT 'main', name, 1 FROM sqlite_master
        WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite!_%' ESCAPE '!'"""
    address, name = f"{_local(file).absolute().as_uri()}?mode=ro", label(file, options)
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            query = select(file, options, connection.execute(tables).fetchall())
            cursor = connection.execute(*_recent_in_sqlite(connection, query, options.cutoff))
            keys = [column[0] for column in cursor.description]
            batches = (
                Table.of(
                    name,
                    [(k, memory.as_array(c, name)) for k, *c in zip(keys, *rows, strict=True)],
                    options=options,
                    lacks_types=("time", "boolean"),
                )
                for rows in iter(lambda: cursor.fetchmany(rows_at_once(4 * len(keys))), [])
            )
            return spooled(batches, Table.of(name, [(key, pa.nulls(0)) for key in keys]))
    except sqlite3.Error as error:
        raise unreadable(name, error) from None


def _recent_in_sqlite(
    connection: sqlite3.Connection, query: str, cutoff: Cutoff | None
) -> tuple[str, list[Any]]:
    """Return the query of the recent rows, and the values to bind.

    In SQLite a cell has a type and a column has none, so the first row stands for all. A cell of
    another type passes the filter, and is read.
    """
    values: list[Any] = []

    def bind(value: Any) -> str:
        values.append(value)
        return "?"

    if cutoff is None:
        return query, values
    cursor = connection.execute(f"{query} LIMIT 1")
    cells = zip(cursor.description, cursor.fetchone() or repeat(None), strict=False)
    stored = {column[0]: _IN_SQLITE.get(type(cell)) for column, cell in cells}
    return cutoff.select(query, stored, bind, partial(first_row, connection)), values


def duckdb_file(file: Location, options: ReadOptions) -> list[Partition]:
    name = label(file, options)
    with duck.errors_named(name), readable(name), connect_to_duckdb(file) as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute("SET SESSION TimeZone = 'UTC'")  # The default is the machine's.
        connection.execute("BEGIN TRANSACTION READ ONLY")
        query = select(file, options, connection.execute(_DUCKDB_TABLES).fetchall())
        if len(connection.extract_statements(query)) != 1:  # It could end the transaction.
            raise unreadable(name, "a query must be one SELECT")
        rows = connection.sql(_recent_in_duckdb(connection, query, options.cutoff))
        rows = rows.project(", ".join(map(_in_an_arrow_type, rows.columns, rows.types)))
        return of_reader(pa.RecordBatchReader.from_stream(rows), name, options)


def connect_to_duckdb(file: Location) -> Any:
    import duckdb

    path = str(_local(file))
    try:
        return duckdb.connect(path, read_only=True, config=duck.SETTINGS)
    except duckdb.ConnectionException:  # This process has it open, with settings of its own.
        return duckdb.connect(path)


def _recent_in_duckdb(connection: Any, query: str, cutoff: Cutoff | None) -> str:
    """Bind values as variables, since DuckDB holds the whole result of a query with parameters."""
    numbers = count()

    def bind(value: Any) -> str:
        name = f"gramless_{next(numbers)}"
        connection.execute(f"SET VARIABLE {name} = ?", [value])
        return f"getvariable('{name}')"

    if cutoff is None:
        return query
    rows = connection.sql(query)
    stored = dict(zip(rows.columns, (storage_of(kind.id) for kind in rows.types), strict=True))
    return cutoff.select(query, stored, bind, partial(first_row, connection))


def storage_of(kind: str) -> Storage | None:
    """Return how a type of DuckDB or PostgreSQL compares, given its name."""
    return next((one for one, pattern in _TYPES.items() if re.fullmatch(pattern, kind)), None)


def first_row(connection: Any, query: str) -> Any:
    return connection.execute(query).fetchone()


def _in_an_arrow_type(name: str, kind: Any) -> str:
    """Return SQL that selects a column of DuckDB, as text if Arrow would get its raw bytes."""
    column = duck.identifier(name)
    raw = kind.id in ("union", "bit", "bignum", "varint", "variant")
    return f"{column}::VARCHAR AS {column}" if raw else column


def _local(file: Location) -> Path:
    if file.s3 is not None:
        raise InputError(f"{file} is a database, which must be on this machine. Download it.")
    return Path(file.path)


def select(source: object, options: ReadOptions, tables: Collection[Any]) -> str:
    """Return a SELECT. Each table is a schema, a name, and whether that schema is the default."""
    options.use("table_name", "query")
    if options.query:
        return f"SELECT * FROM ({options.query.strip().rstrip(';')}\n) AS given"
    short = {
        name if usual else f"{schema}.{name}": (schema, name) for schema, name, usual in tables
    }
    known = short | {".".join(parts): parts for parts in short.values()}
    if not options.table_name and len(short) != 1:
        choice = f"the tables {listed(sorted(short), 12)}" if short else "no tables"
        raise InputError(f"{source} has {choice}. Choose with `table_name`, or give a `query`.")
    wanted = options.table_name or next(iter(short))
    if wanted not in known:  # SQL's names ignore case.
        wanted = next((name for name in known if name.lower() == wanted.lower()), wanted)
    if wanted not in known:
        names.require(wanted, short, "`table_name`", str(source), "table")
    return f"SELECT * FROM {'.'.join(map(duck.identifier, known[wanted]))}"


def of_reader(reader: Any, name: str, options: ReadOptions) -> list[Partition]:
    """Spool the batches of an Arrow stream."""
    batches = (Table.from_arrow(name, pa.table(batch), options) for batch in reader)
    return spooled(batches, Table.from_arrow(name, arrow.empty(reader.schema), options))


def spooled(batches: Iterable[Table], empty: Table) -> list[Partition]:
    return list(map(Spool().keep, batches)) or [Partition.holding(empty)]
