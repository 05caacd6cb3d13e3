"""The reader of JSON that has one object on each line, or one array of objects."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any

from gramless._errors import InputError
from gramless._wording import listed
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
_CHARACTERS_A_BATCH = 2**25
"""A longer file of lines is parsed in pieces of this size. It is a round figure, large enough that
most files are one piece, and so get each key's type from all their rows."""


def partitions(file: Location, options: ReadOptions) -> list[Partition]:
    return [Partition(partial(_batches, file, options))]


def _batches(file: Location, options: ReadOptions) -> Iterator[Table]:
    with readable(file, options), file.open_text(options) as stream:
        text, lines = stream.read(_CHARACTERS_A_BATCH) + stream.readline(), 0
        if not _ONE_LINE.match(text):  # An array, or objects over many lines, can't be cut.
            yield parse(chain([text], iter(partial(stream.read, 2**20), "")), str(file), options)
            return
        while text:
            if text.strip():
                yield parse([text], str(file), options, lines)
            lines += text.count("\n")
            text = stream.read(_CHARACTERS_A_BATCH) + stream.readline()


def parse(text: Iterable[str], name: str, options: ReadOptions, lines_before: int = 0) -> Table:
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
