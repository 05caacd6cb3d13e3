"""A file, or data in memory, as a table."""

import csv
import os
import re
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from gramless._errors import InputError
from gramless.tables import duck, grids
from gramless.tables.columns import Table
from gramless.tables.dialect import Dialect, plain_copy
from gramless.tables.frames import from_memory


def load(data: Any, name: str, dialect: Dialect) -> Table:
    """A path, or data in memory that came in the argument called `name`."""
    if isinstance(data, str | os.PathLike):
        return read(Path(data), dialect)
    table = data if isinstance(data, Table) else from_memory(data, name)
    return replace(table, decimal=dialect.decimal or table.decimal)


def read(path: Path, dialect: Dialect) -> Table:
    """Anything without a known extension is read as delimited text."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it.")
        path.stat()
        if suffix in (".parquet", ".pq"):
            table = duck.parquet(path, str(path))
        elif suffix in (".jsonl", ".ndjson", ".json"):
            table = _json_lines(path, dialect)
        elif suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            table = grids.sheet(path, dialect)
        elif suffix == ".npy":
            table = _array(path)
        else:
            table = grids.delimited(path, dialect)
    except UnicodeError:
        raise InputError(
            f"{path} is not {dialect.encoding or 'UTF-8'} text. Name its encoding with --encoding, "
            "such as cp1252 or utf-16, and give that option twice if the two files differ. "
            "Parquet, Excel, .npy and .gz files need their extension."
        ) from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} can't be read: {reason}.") from None
    return load(table, str(path), dialect)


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
