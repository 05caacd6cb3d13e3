"""JSON: one object on each line, or an array of objects."""

import re
from collections.abc import Iterable
from functools import partial

from gramless._errors import InputError
from gramless.sources import duck
from gramless.sources.locations import Location, readable
from gramless.sources.options import ReadOptions
from gramless.sources.table import Table

# No date matches this format. DuckDB would otherwise guess whether 01-02-2024 is in February.
_READ = """read_json({}, format = 'auto', records = true, sample_size = -1, dateformat = '%%',
    timestampformat = '%%', map_inference_threshold = -1, field_appearance_threshold = 0{})"""


def read(file: Location, options: ReadOptions) -> Table:
    with readable(file, options), file.open_text(options) as stream:
        return parse(iter(partial(stream.read, 2**20), ""), str(file), options)


def parse(text: Iterable[str], name: str, options: ReadOptions) -> Table:
    try:
        with duck.with_text(text, name) as (connection, path):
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
    except InputError as error:
        reason = re.sub(r"at byte \d+ in line", "near line", str(error))  # It can be one off.
        raise InputError(f"{reason} JSON Lines has one object on each line.") from None


def _has_huge_floats(table: Table, key: str) -> bool:
    arrays = (a for name, a in table.columns.items() if name == key or name.startswith(key + "."))
    floats = (abs(array.to_numpy()) for array in arrays if array.type == "double")
    return any(((values >= 2.0**63) & (values < 1e60)).any() for values in floats)
