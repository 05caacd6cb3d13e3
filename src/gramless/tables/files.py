"""A file, or data in memory, as a table."""

import csv
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats
from gramless.tables import duck, grids
from gramless.tables.columns import Numbers, Table, listed
from gramless.tables.dialect import Dialect, plain_copy
from gramless.tables.frames import from_memory

_FORMATS = {
    "parquet": (".parquet", ".pq"),
    "delimited": (".csv", ".tsv"),
    "json": (".jsonl", ".ndjson", ".json"),
    "sheet": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "array": (".npy",),
}


def load(data: Any, name: str, dialect: Dialect) -> Table:
    """A path, or data in memory that came in the argument called `name`."""
    if isinstance(data, str | os.PathLike):
        return read(Path(data), dialect)
    table = data if isinstance(data, Table) else from_memory(data, name)
    return replace(table, decimal=dialect.decimal or table.decimal)


def read(path: Path, dialect: Dialect) -> Table:
    with readable(path, dialect):
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it.")
        path.stat()
        match format_of(path):
            case "parquet":
                table = duck.parquet(path, str(path))
            case "json":
                table = _json_lines(path, dialect)
            case "sheet":
                table = _with_a_notice_of_totals(grids.sheet(path, dialect))
            case "array":
                table = _array(path)
            case _:
                table = _with_a_notice_of_totals(*grids.delimited(path, dialect))
    return load(table, str(path), dialect)


def format_of(path: Path) -> str | None:
    """By its extension. A file of no known format is read as delimited text."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return next((name for name, suffixes in _FORMATS.items() if suffix in suffixes), None)


@contextmanager
def readable(path: Path | str, dialect: Dialect) -> Iterator[None]:
    """Gives a failure to read the file its cause in words."""
    try:
        yield
    except UnicodeError:
        raise InputError(
            f"{path} is not {dialect.encoding or 'UTF-8'} text. Name its encoding with --encoding, "
            "such as cp1252 or utf-16, and give that option twice if the two files differ. "
            "Parquet, Excel, .npy and .gz files need their extension."
        ) from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} can't be read: {reason}.") from None


def _with_a_notice_of_totals(table: Table) -> Table:
    """Spreadsheets often end with such a row, and it outweighs all the others."""

    def ends_with_its_sum(values: Floats) -> bool:
        others = values[:-1][np.isfinite(values[:-1])]
        enough = len(others) >= 10 and abs(values[-1]) > 2 * np.abs(others).max()
        return bool(enough and np.isclose(values[-1], others.sum(), rtol=1e-6, atol=0))

    numbers = {name: c.values for name, c in table.columns.items() if isinstance(c, Numbers)}
    if not (sums := [name for name, values in numbers.items() if ends_with_its_sum(values)]):
        return table
    notice = (
        f"The last row of {table.name} is the sum of the others in {listed(sums)}. It is read as "
        "data, so delete it if it is a total."
    )
    return replace(table, notices=[*table.notices, notice])


def _json_lines(path: Path, dialect: Dialect) -> Table:
    with dialect.open(path) as file, plain_copy([], file) as copy:
        try:
            return duck.json_lines(copy, str(path))
        except InputError as error:
            reason = str(error).replace(f' in file "{copy}",', "").partition(" Try ")[0].strip()
            reason = re.sub(r"at byte \d+ in line", "near line", reason)  # It can be one off.
            raise InputError(f"{reason} JSON Lines has one object on each line.") from None


def _array(path: Path) -> Table:
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"{path} can't be read as an array of numbers: {error}") from None
    return from_memory(np.array(values), str(path))
