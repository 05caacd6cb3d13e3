"""The readers of SQLite, DuckDB and PostgreSQL, which open each database read only.

A query gives its rows in no fixed order, so it is run once, and its batches are spooled.
"""

import re
import sqlite3
from collections.abc import Collection, Iterable
from contextlib import closing
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gramless import _secrets
from gramless._errors import InputError, import_extra
from gramless._wording import listed
from gramless.sources import duck, memory, names
from gramless.sources.locations import Location, readable, unreadable
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Partition, Spool, rows_at_once
from gramless.sources.table import Table

POSTGRES_URL = re.compile(r"postgres(ql)?(\+\w+)?://")
_SECONDS_TO_CONNECT = 10
"""A round figure for the wait, as libpq by default sets no limit of its own."""
_TABLES = """SELECT table_schema::text, table_name::text, table_schema = current_schema()
    FROM information_schema.tables WHERE table_schema NOT IN ('pg_catalog', 'information_schema')"""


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
            cursor = connection.execute(
                _query(file, options, connection.execute(tables).fetchall())
            )
            keys = [column[0] for column in cursor.description]
            batches = (
                Table.of(
                    name,
                    [(k, memory.as_array(c, name)) for k, *c in zip(keys, *rows, strict=True)],
                    options=options,
                )
                for rows in iter(lambda: cursor.fetchmany(rows_at_once(4 * len(keys))), [])
            )
            return _spooled(batches, Table.of(name, [(key, pa.nulls(0)) for key in keys]))
    except sqlite3.Error as error:
        raise unreadable(name, error) from None


def duckdb_file(file: Location, options: ReadOptions) -> list[Partition]:
    import duckdb

    name = label(file, options)
    with (
        duck.errors_named(name),
        readable(name),
        duckdb.connect(_local(file), read_only=True, config=duck.SETTINGS) as connection,
    ):
        connection.execute("SET enable_progress_bar = false")
        rows = connection.sql(_query(file, options, connection.execute(_TABLES).fetchall()))
        return _of_reader(pa.RecordBatchReader.from_stream(rows), name, options)


def postgres(url: str, options: ReadOptions) -> list[Partition]:
    source = _secrets.redacted(url)
    driver = import_extra("adbc_driver_postgresql.dbapi", "postgres", source)
    address = POSTGRES_URL.sub("postgresql://", _secrets.escaped(url), count=1)
    if "connect_timeout=" not in address:
        address += f"{'&' if '?' in address else '?'}connect_timeout={_SECONDS_TO_CONNECT}"
    try:
        with driver.connect(address) as connection, connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION READ ONLY")
            query = _query(source, options, cursor.execute(_TABLES).fetchall())
            fields = cursor.adbc_execute_schema(query)
            money = _money(cursor, query, fields)
            columns = (_in_an_arrow_type(field, field.name in money) for field in fields)
            cursor.execute(f"SELECT {', '.join(columns)} FROM ({query}) AS q")
            numeric = [field.name for field in fields if _type_name(field) == "numeric"]
            return _of_reader(cursor.fetch_record_batch(), label(source, options), options, numeric)
    except (driver.Error, pa.ArrowException, OSError) as error:
        reason = re.sub(
            r"^\w+: |\[libpq\] |\s+(Query was|LINE \d|Is the server)[\s\S]*", "", str(error)
        )
        raise unreadable(source, _secrets.redacted(reason)) from None


def _local(file: Location) -> Path:
    if file.s3 is not None:
        raise InputError(f"{file} is a database, which must be on this machine. Download it.")
    return Path(file.path)


def _query(source: object, options: ReadOptions, tables: Collection[Any]) -> str:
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
    wanted = next(
        (n for n in [wanted, *known] if n in known and n.lower() == wanted.lower()), wanted
    )
    if wanted not in known:
        names.require(wanted, short, "`table_name`", str(source), "table")
    return f"SELECT * FROM {'.'.join(map(duck.identifier, known[wanted]))}"


def _of_reader(
    reader: Any, name: str, options: ReadOptions, numeric: Collection[str] = ()
) -> list[Partition]:
    def table(batch: Any) -> Table:
        rows = pa.table(batch)
        for place in (rows.schema.get_field_index(key) for key in numeric):
            rows = rows.set_column(place, rows.field(place).name, _decimals(rows[place]))
        return Table.from_arrow(name, rows, options)

    return _spooled(map(table, reader), table(reader.schema.empty_table()))


def _spooled(batches: Iterable[Table], empty: Table) -> list[Partition]:
    return list(map(Spool().keep, batches)) or [Partition.holding(empty)]


def _type_name(field: Any) -> str | None:
    """Return PostgreSQL's name of a type that Arrow lacks."""
    name = (field.metadata or {}).get(b"ADBC:postgresql:typname", b"").decode()
    return name or getattr(field.type, "type_name", None)


def _money(cursor: Any, query: str, fields: Any) -> set[str]:
    """Return the columns of money, which ADBC can't tell from whole numbers, and reads as cents."""
    whole = [field.name for field in fields if field.type == pa.int64()]
    types = "".join(f", pg_typeof(q.{duck.identifier(name)})::text" for name in whole)
    cursor.execute(f"SELECT 1{types} FROM (SELECT) AS one LEFT JOIN ({query} LIMIT 0) AS q ON true")
    return {
        name for name, kind in zip(whole, cursor.fetchall()[0][1:], strict=True) if kind == "money"
    }


def _in_an_arrow_type(field: Any, is_money: bool) -> str:
    """Return SQL that selects a column, as text if ADBC would give raw bytes, as for a uuid."""
    column = duck.identifier(field.name)
    if is_money:
        return f"{column}::numeric::float8 AS {column}"
    if pa.types.is_list(field.type) and (item := _type_name(field.type.value_field)):
        return f"{column}::{'float8' if item == 'numeric' else 'text'}[] AS {column}"
    return f"{column}::text AS {column}" if _type_name(field) else column


def _decimals(text: Any) -> Any:
    """Convert NUMERIC from text to floats, unless it holds whole numbers too long for one."""
    long = pc.any(pc.match_substring_regex(text, r"^-?\d{16,}$")).as_py()
    return text if long else text.cast(pa.float64())
