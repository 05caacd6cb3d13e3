"""Every command and function opens its tables here, through `open_source` or `read`."""

import glob
import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from gramless.common import secrets
from gramless.common.errors import InputError
from gramless.engine import cluster
from gramless.engine.schedule import in_parallel
from gramless.sources import databases, duck, folders, formats, postgres
from gramless.sources.locations import Location, unreadable
from gramless.sources.memory import from_memory
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Dataset, Partition, Spool
from gramless.sources.table import Table

_OTHER_URL = re.compile(r"(?!s3a?:)[\w+]{2,}://")
_LARGEST_FILE = 40_000_000
"""A file of more bytes is streamed. Two such files of text take about 1 GB to test whole."""
_ROWS_WORTH_RELEASING = 10_000
"""A round figure, which spares a loop over small tables the time to close and reopen DuckDB."""


def read(data: Any, name: str, options: ReadOptions | None = None) -> Table:
    """Read all the rows of any source. Messages call data in memory by its argument's `name`."""
    source = open_source(data, name, options or ReadOptions())
    return source if isinstance(source, Table) else source.read()


def open_source(
    data: Any, name: str, options: ReadOptions, backend: str = "auto"
) -> Table | Dataset:
    """Read what is sure to fit in memory, and return anything else as a dataset of partitions.

    A caller that opens several sources calls `ReadOptions.refuse_unused` after the last.
    """
    if isinstance(data, Table | Dataset):
        source = data
    elif isinstance(data, str | os.PathLike):
        source = _at(os.fspath(data), options, on_cluster=backend == "dask")
    elif hasattr(type(data), "__dask_graph__") and hasattr(data, "columns"):
        source = _of_dask(data, name, options, backend)
    else:
        source = from_memory(data, name, options)
    if options.alone:
        options.refuse_unused()
    return source


def open_each(
    sources: Sequence[tuple[Any, str, ReadOptions]], backend: str = "auto"
) -> list[Table | Dataset]:
    """Open some sources, each with its name and options. Local files are read at the same time."""
    files = all(_is_a_local_file(data) for data, *_ in sources)

    def opened(source: tuple[Any, str, ReadOptions]) -> Table | Dataset:
        return open_source(*source, backend=backend)

    return list((in_parallel if files else map)(opened, sources))


def _is_a_local_file(data: Any) -> bool:
    # Unlike `Path.is_file`, this takes a URL that is too long for a file's name.
    return isinstance(data, str | os.PathLike) and os.path.isfile(data)  # noqa: PTH113


def release(sources: list[Table | Dataset]) -> None:
    """Empty the list and its disposable tables, and give the readers' memory back to the system."""
    large = any(isinstance(one, Dataset) or len(one) >= _ROWS_WORTH_RELEASING for one in sources)
    for table in (one for one in sources if isinstance(one, Table) and one.disposable):
        cast(dict[str, Any], table.columns).clear()
    sources.clear()
    if large:
        duck.close()
        for pool in pa.default_memory_pool(), pa.system_memory_pool():
            pool.release_unused()


def file_at(address: str) -> Location | None:
    """Return the one file at an address, or None if it names anything else."""
    found = None if _OTHER_URL.match(address) else Location.parse(address).found()
    return None if found is None or found.is_folder else found


def is_database(address: str) -> bool:
    """Return whether an address names a database, which has tables to choose from."""
    its = _local_format(address)
    return not its.portable if its else postgres.URL.match(address) is not None


def shared(address: str) -> AbstractContextManager[Any]:
    """Return a context within which several threads may each read a table of a source.

    A DuckDB file is then opened only once, and the environment isn't changed under other threads.
    """
    if postgres.URL.match(address):
        return postgres.default_timeout()
    with suppress(InputError), duck.errors_named(address):  # Reading a table meets it again.
        if _local_format(address) is formats.DUCKDB:
            return closing(databases.connect_to_duckdb(Location.parse(address)))
    return nullcontext()


def _local_format(address: str) -> formats.Format | None:
    return formats.format_of(Location.parse(address)) if _is_a_local_file(address) else None


def _at(address: str, options: ReadOptions, on_cluster: bool) -> Table | Dataset:
    if postgres.URL.match(address):
        name = databases.label(secrets.redacted(address), options)
        return Dataset(name, postgres.partitions(address, options))
    if _OTHER_URL.match(address):
        raise InputError(
            f"{secrets.redacted(address)} can't be read. A URL must start with s3:// or "
            "postgresql://, and a SQLite or DuckDB file is named by its path."
        )
    asked = Location.parse(address)
    if on_cluster and asked.s3 is None:  # Workers have working folders of their own.
        asked = replace(asked, path=Path(address).absolute().as_posix())
    if (found := asked.found()) is None and not glob.has_magic(asked.path):
        raise unreadable(asked, "No such file or directory")
    if found is None or found.is_folder:
        return folders.dataset(found or asked, options, on_cluster)
    its = formats.format_of(found) or formats.DELIMITED
    parts = list(its.partitions(found, options))
    if not its.portable:
        return Dataset(databases.label(found, options), parts)
    name = f"{found} ({options.sheet})" if options.sheet and its is formats.SHEET else str(found)
    if found.size > _LARGEST_FILE:
        return Dataset(name, parts, on_cluster)
    return Dataset(name, parts).read()


def _of_dask(frame: Any, name: str, options: ReadOptions, backend: str) -> Dataset:
    """Compute the frame once. Each partition alone would repeat any shuffle that it rests on."""
    import dask

    if cluster.is_connected():
        hold = dask.delayed(lambda rows: Partition.holding(from_memory(rows, name, options)))
        parts = list(map(hold, frame.persist().to_delayed()))
        return Dataset(name, parts, on_cluster=backend in ("auto", "dask"))
    spool = Spool()
    keep = dask.delayed(lambda rows: spool.keep(from_memory(rows, name, options)))
    return Dataset(name, dask.compute(*map(keep, frame.to_delayed()), scheduler="threads"))
