"""The list of file formats, each of which has one reader."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa

from gramless.common.errors import InputError
from gramless.sources import arrow, databases, delimited, json_lines, memory, parquet, sheets
from gramless.sources.locations import COMPRESSIONS, Location, readable
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Partition
from gramless.sources.table import Table

Reader = Callable[[Location, ReadOptions], Iterable[Partition]]


@dataclass(frozen=True)
class Format:
    """A file format, with the extensions that name it and the function that reads it."""

    suffixes: tuple[str, ...]
    partitions: Reader
    signature: tuple[int, bytes] | None = None
    """The position and the bytes by which a file is known whatever its name."""
    exported_in_parts: bool = True
    """Whether programs export a table as a folder of such files. Others tend to be notes on it."""
    portable: bool = True
    """Whether a worker on another machine can read the partitions."""


def _whole(read: Callable[[Location, ReadOptions], Table]) -> Reader:
    def batches(file: Location, options: ReadOptions) -> Iterator[Table]:
        yield read(file, options)

    return lambda file, options: [Partition(partial(batches, file, options))]


def _workbook(file: Location, options: ReadOptions) -> Iterable[Partition]:
    options.use("sheet")
    return _whole(sheets.read)(file, options)


def _array(file: Location, options: ReadOptions) -> Table:
    with readable(file), file.open() as raw:
        try:
            values = np.lib.format.read_array(raw, allow_pickle=False)
        except ValueError as error:
            raise InputError(f"{file} can't be read as an array of numbers: {error}") from None
    return memory.from_memory(values, str(file), options)


def _ipc(file: Location, options: ReadOptions) -> Iterable[Partition]:
    """Read Arrow's own format, whose files may be a stream, or have a footer as Feather's do."""

    def batches() -> Iterator[Table]:
        with readable(file), file.open() as raw:
            has_a_footer = raw.read(len(_ARROW)) == _ARROW
            raw.seek(0)
            reader = pa.ipc.open_file(raw) if has_a_footer else pa.ipc.open_stream(raw)
            parts = _by_number(reader) if has_a_footer else iter(reader)
            for rows in chain([next(parts, arrow.empty(reader.schema))], parts):
                yield Table.from_arrow(str(file), rows, options)

    return [Partition(batches)]


def _by_number(reader: Any) -> Iterator[Any]:
    return map(reader.get_batch, range(reader.num_record_batches))


_ARROW = b"ARROW1\0"
DELIMITED = Format((".csv", ".tsv"), delimited.partitions)
JSON = Format((".jsonl", ".ndjson", ".json"), json_lines.partitions)
PARQUET = Format((".parquet", ".pq", ".parq"), parquet.partitions, (0, b"PAR1\x15"))
SHEET = Format((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), _workbook, None, False)
DUCKDB = Format((".duckdb", ".ddb"), databases.duckdb_file, (8, b"DUCK"), False, False)
FORMATS = (
    DELIMITED,
    JSON,
    PARQUET,
    Format((".feather", ".arrow", ".arrows", ".ipc"), _ipc, (0, _ARROW)),
    SHEET,
    Format((".npy",), _whole(_array), None, False),
    Format((".sqlite", ".sqlite3"), databases.sqlite, (0, b"SQLite format 3\0"), False, False),
    DUCKDB,
)


def named_format(file: Location) -> Format | None:
    """Return the format that the file's extension names."""
    name = PurePosixPath(file.name.lower())
    suffix = PurePosixPath(name.stem).suffix if name.suffix in COMPRESSIONS else name.suffix
    return next((one for one in FORMATS if suffix in one.suffixes), None)


def format_of(file: Location) -> Format | None:
    """Return the format that the file's extension names or, failing that, its first bytes."""
    if named := named_format(file):
        return named
    if not file.is_regular:
        return None
    with readable(file), file.open() as raw:
        start = raw.read(16)
    binary = b"\0" in start or b"\x15" in start
    known = (one for one in FORMATS if one.signature and start.startswith(*one.signature[::-1]))
    return next(known, None) if binary else None
