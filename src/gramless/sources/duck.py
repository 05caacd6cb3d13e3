"""The connection to DuckDB, which parses JSON and irregular CSV."""

import glob
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from gramless.sources.locations import unreadable

SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "temp_directory": tempfile.gettempdir(),
}


@contextmanager
def with_text(text: Iterable[str], source: object) -> Iterator[tuple[Any, str]]:
    """Yield a connection, and the SQL literal of a temporary file that holds the text in UTF-8."""
    with tempfile.TemporaryDirectory(prefix="gramless-") as folder:
        with (path := Path(folder, "table")).open("w", encoding="utf-8", newline="") as file:
            file.writelines(text)
        with errors_named(source, str(path)), _database(os.getpid()).cursor() as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection, literal(glob.escape(str(path)))


@contextmanager
def errors_named(source: object, path: str = "") -> Iterator[None]:
    """Turn DuckDB's errors into ours, which don't mention the temporary file at `path`."""
    import duckdb

    try:
        yield
    except (duckdb.Error, RuntimeError) as error:
        # These are DuckDB's two forms of Ctrl-C.
        if isinstance(error, duckdb.InterruptException) or str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        reason = str(error).splitlines()[0].split("Error: ", 1)[-1].partition(" Try ")[0]
        raise unreadable(source, reason.replace(f' in file "{path}",', "")) from None


def fetch(connection: Any, query: str) -> Any:
    return pa.table(connection.sql(query))


def close() -> None:
    """Let go of the database and its buffers. The next text to be parsed opens another."""
    _database.cache_clear()


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@cache
def _database(process: int) -> Any:
    """Return this process's own database, as a forked one can't use that of its parent."""
    import duckdb

    return duckdb.connect(config=SETTINGS)
