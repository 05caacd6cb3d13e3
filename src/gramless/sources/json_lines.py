"""The reader of JSON: an object on each line, one array of objects, or one object of columns."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from gramless.common.errors import InputError
from gramless.common.wording import listed
from gramless.sources import duck, memory
from gramless.sources.locations import Location, readable
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Partition
from gramless.sources.table import Table

# No date matches this format. DuckDB would otherwise guess whether 01-02-2024 is in February.
_READ = """read_json({}, format = 'auto', records = true, sample_size = -1, dateformat = '%%',
    timestampformat = '%%', map_inference_threshold = -1, field_appearance_threshold = 0{})"""
_RENAMED = re.compile(r".*_\d+|C\d+")
"""DuckDB gives such a name to a key that it can't keep, and then finds no value under it."""
_ONE_LINE = re.compile(r"\s*\{.*\}[ \t]*\n")
_OF_COLUMNS = re.compile(r'\s*\{\s*"(?:[^"\\]|\\.)*"\s*:\s*[\[{]')
"""An object whose first value is a list or an object may be a whole table."""
_CHARACTERS_A_BATCH = 2**25
"""A longer file of lines is parsed in pieces of this size. It is a round figure, large enough that
most files are one piece, and so get each key's type from all their rows."""


def partitions(file: Location, options: ReadOptions) -> list[Partition]:
    return [Partition(partial(_batches, file, options))]


def _batches(file: Location, options: ReadOptions) -> Iterator[Table]:
    with readable(file, options), file.open_text(options) as stream:
        text, lines = stream.read(_CHARACTERS_A_BATCH) + stream.readline(), 0
        if _OF_COLUMNS.match(text) and (found := _of_one_object(file, options)) is not None:
            yield found
            return
        if not _ONE_LINE.match(text):  # An array, or objects over many lines, can't be cut.
            yield parse(chain([text], iter(partial(stream.read, 2**20), "")), str(file), options)
            return
        while text:
            if text.strip():
                yield parse([text], str(file), options, lines)
            lines += text.count("\n")
            text = stream.read(_CHARACTERS_A_BATCH) + stream.readline()


def holds_lines(file: Location, options: ReadOptions) -> bool:
    """Return whether the file can be read a line at a time, as one array or one table can't."""
    with file.open_text(options, errors="replace") as stream:
        start = stream.read(10_000)
    if _OF_COLUMNS.match(start):
        return _of_one_object(file, options) is None
    return not start.lstrip().startswith("[")


def _of_one_object(file: Location, options: ReadOptions) -> Table | None:
    """Read a file that is a whole table in one object, as pandas writes it by default."""
    with file.open_text(options, errors="replace") as stream:
        first = stream.readline()
        if _ONE_LINE.match(first) and stream.read(4096).strip():  # Other records follow.
            return None
    try:
        with file.open_text(options) as stream:
            whole = json.load(stream)
    except json.JSONDecodeError:
        return None
    if (data := _cells_of(whole)) is None:
        return None
    return replace(memory.from_memory(data, str(file), options), lacks_types=("time",))


def _cells_of(whole: dict[str, Any]) -> Any:
    """Return the columns or the rows of any of pandas' layouts, or None for a single record."""
    parts = list(whole.values())
    if whole.keys() == {"schema", "data"}:
        return whole["data"]
    if {"columns", "data"} <= whole.keys() <= {"columns", "index", "data"}:
        return [dict(zip(whole["columns"], row, strict=False)) for row in whole["data"]]
    if all(isinstance(part, list) for part in parts):
        return whole
    if not all(isinstance(part, dict) and part.keys() == parts[0].keys() for part in parts):
        return None
    if all(map(str.isdecimal, whole)) and not all(map(str.isdecimal, parts[0])):
        return parts
    return {name: [column[row] for row in parts[0]] for name, column in whole.items()}


def parse(text: Iterable[str], name: str, options: ReadOptions, lines_before: int = 0) -> Table:
    return replace(_records(text, name, options, lines_before), lacks_types=("time",))


def _records(text: Iterable[str], name: str, options: ReadOptions, lines_before: int) -> Table:
    import duckdb

    try:
        with duck.with_text(text, name) as (connection, path):
            try:
                found = _by_duckdb(connection, path, name, options)
            except duckdb.Error as error:
                if "Duplicate name" in str(error) or "non-record" in str(error):
                    with suppress(duckdb.Error, ValueError):
                        return _by_python(connection, path, name, options)
                raise
            lost = (key for key, array in found.columns.items() if array.null_count == len(array))
            if len(found) and any(map(_RENAMED.fullmatch, lost)):
                return _by_python(connection, path, name, options)
            return found
    except InputError as error:
        reason = re.sub(  # The number can be one off.
            r"at byte \d+ in line (\d+)",
            lambda at: f"near line {int(at[1]) + lines_before}",
            str(error),
        )
        raise InputError(f"{reason} JSON Lines has one object on each line.") from None


def _by_duckdb(connection: Any, path: str, name: str, options: ReadOptions) -> Table:
    rows = connection.sql(f"FROM {_READ.format(path, '')}")
    types = dict(zip(rows.columns, map(str, rows.types), strict=True))

    def table() -> Table:
        # Values of mixed types, such as 1 and "x", are read as their text.
        plain = {key: re.sub(r"\bJSON\b", "VARCHAR", kind) for key, kind in types.items()}
        given = ", ".join(f"{duck.literal(k)}: {duck.literal(t)}" for k, t in plain.items())
        query = "FROM " + _READ.format(path, f", columns = {{{given}}}")
        return Table.from_arrow(name, duck.fetch(connection, query), options)

    found = table()
    # Whole numbers beyond 64 bits were read as floats, which would merge them.
    if long := [key for key in types if _has_huge_floats(found, key)]:
        types |= {key: re.sub(r"\bDOUBLE\b", "VARCHAR", types[key]) for key in long}
        found = table()
    return found


def _by_python(connection: Any, path: str, name: str, options: ReadOptions) -> Table:
    """Read objects whose keys DuckDB can't keep: an empty one, or two that differ only in case."""
    texts = connection.sql(f"FROM read_json_objects({path}, format = 'auto')").fetchall()
    rows = [json.loads(text) for (text,) in texts]
    if not all(isinstance(row, dict) for row in rows):
        raise InputError(f"{name} has a record that is not an object.")
    found = memory.from_memory(rows, name, options)
    times = Counter(key.lower() for key in found.columns)
    alike = [key for key in found.columns if times[key.lower()] > 1]
    notice = f"The keys {listed(alike)} of {name} differ only in case, and are separate columns."
    return found.noting(notice) if alike else found


def _has_huge_floats(table: Table, key: str) -> bool:
    arrays = (a for name, a in table.columns.items() if name == key or name.startswith(key + "."))
    floats = (abs(array.to_numpy()) for array in arrays if array.type == "double")
    return any(((values >= 2.0**63) & (values < 1e60)).any() for values in floats)
