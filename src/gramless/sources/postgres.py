"""The reader of PostgreSQL, which gives a table the values that its own CSV export has."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import count
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gramless.common import secrets
from gramless.common.errors import import_extra
from gramless.sources import databases, duck
from gramless.sources.cutoff import Cutoff
from gramless.sources.locations import unreadable
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Partition
from gramless.sources.table import Table

URL = re.compile(r"postgres(ql)?(\+\w+)?://")
_SECONDS_TO_CONNECT = "10"
"""A round figure for the wait, as libpq by default sets no limit of its own."""
_TABLES = """SELECT nspname::text, relname::text, nspname = current_schema()
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_|^information_schema$'
        AND has_any_column_privilege(pg_class.oid, 'SELECT')"""
_NUMBERS = "smallint", "integer", "bigint", "real", "double precision"
_TIMESTAMPS = "date", "timestamp without time zone", "timestamp with time zone"
_NATIVE = {*_NUMBERS, *(f"{name}[]" for name in _NUMBERS), "boolean", "text"}
"""The types that the driver reads rightly. Any other is read as the text that COPY writes."""
_BOUND = {datetime: "timestamp", int: "bigint", str: "text"}


def partitions(url: str, options: ReadOptions) -> list[Partition]:
    source, address = secrets.redacted(url), _for_libpq(url)
    driver = import_extra("adbc_driver_postgresql.dbapi", "postgres", source)
    try:
        with default_timeout(), driver.connect(address) as link, link.cursor() as cursor:
            cursor.execute("SET TRANSACTION READ ONLY")
            cursor.execute("SET LOCAL TIME ZONE 'UTC'")
            query = databases.select(source, options, cursor.execute(_TABLES).fetchall())
            types = _types(cursor, query)
            if options.cutoff:
                query = _recent(cursor, query, types, options.cutoff)
            columns = (f"{_selected(*own)} AS {duck.identifier(own[0])}" for own in types.items())
            cursor.execute(f"SELECT {', '.join(columns)} FROM ({query}) AS q")
            reader, name = cursor.fetch_record_batch(), databases.label(source, options)
            empty = _table(reader.schema.empty_table(), types, name, options)
            batches = (_table(pa.table(batch), types, name, options) for batch in reader)
            return databases.spooled(batches, empty)
    except (driver.Error, pa.ArrowException, OSError) as error:
        noise = r"^\w+: |\[libpq\] |\s+(Query was|LINE \d|Is the server)[\s\S]*"
        raise unreadable(source, re.sub(noise, "", secrets.scrubbed(str(error), address))) from None


def _for_libpq(url: str) -> str:
    """Return the URL as it was typed, unless libpq would then misread it."""
    url = secrets.well_formed(re.sub(r"^(\w+)\+\w+", r"\1", url))  # SQLAlchemy names a driver.
    # With no slash to end the host, libpq would take all before an @ in the query for the user.
    return re.sub(r"^(\w+://[\w.,\[\]-]*(?::\d+)?)(?=\?[^/]*@)", r"\1/", url)


@contextmanager
def default_timeout() -> Iterator[None]:
    """Set libpq's variable for a while, which a URL or a service file overrules."""
    if "PGCONNECT_TIMEOUT" in os.environ:
        yield
        return
    os.environ["PGCONNECT_TIMEOUT"] = _SECONDS_TO_CONNECT
    try:
        yield
    finally:
        os.environ.pop("PGCONNECT_TIMEOUT", None)


def _types(cursor: Any, query: str) -> dict[str, str]:
    """Return the name of each column's type, without running the query.

    A domain has the type that it is built on, which is what COALESCE with a null gives.
    """
    no_rows = f"(SELECT) AS one LEFT JOIN ({query} LIMIT 0) AS q ON true"
    cursor.execute(
        f"SELECT json_object_keys(row_to_json(p.*)) FROM (SELECT q.* FROM {no_rows}) AS p"
    )
    names = [name for (name,) in cursor.fetchall()]
    each = (f"pg_typeof(COALESCE(q.{duck.identifier(name)}, NULL))::text" for name in names)
    cursor.execute(f"SELECT unnest(ARRAY[{', '.join(each)}]::text[]) FROM {no_rows}")
    return dict(zip(names, (kind for (kind,) in cursor.fetchall()), strict=True))


def _recent(cursor: Any, query: str, types: dict[str, str], cutoff: Cutoff) -> str:
    """Bind values as settings, since the driver streams only a query without parameters."""
    numbers = count()

    def bind(value: Any) -> str:
        name = f"gramless.value_{next(numbers)}"
        cursor.execute("SELECT set_config($1, $2, true)", (name, str(value))).fetchall()
        return f"current_setting('{name}')::{_BOUND[type(value)]}"

    stored = {name: databases.storage_of(kind) for name, kind in types.items()}
    return cutoff.select(query, stored, bind, partial(databases.first_row, cursor))


def _selected(name: str, kind: str) -> str:
    """Return SQL that selects a column in a form that the driver reads rightly."""
    column = duck.identifier(name)
    if kind in _NATIVE:
        return f"{column}::{kind}"
    if kind in _TIMESTAMPS:  # The driver's arithmetic overflows on infinity.
        limited = f"least(greatest({column}::{kind}, '0001-01-01'), '9999-12-31')"
        return f"CASE WHEN {column} IS NOT NULL THEN {limited} END"
    if kind == "numeric[]":
        return f"{column}::float8[]"
    if kind == "money":
        return f"{column}::money::numeric::text"
    # Unlike a cast, format uses the type's own spelling, and IS NULL would look inside a record.
    return f"CASE WHEN num_nonnulls({column}) = 1 THEN format('%s', {column}) END"


def _table(rows: Any, types: dict[str, str], name: str, options: ReadOptions) -> Table:
    for place, (column, kind) in enumerate(types.items()):
        if kind in ("numeric", "money"):
            rows = rows.set_column(place, column, _decimals(rows[place]))
    return Table.from_arrow(name, rows, options)


def _decimals(text: Any) -> Any:
    """Convert NUMERIC from text to floats, unless it holds whole numbers too long for one."""
    long = pc.any(pc.match_substring_regex(text, r"^-?\d{16,}$")).as_py()
    return text if long else text.cast(pa.float64())
