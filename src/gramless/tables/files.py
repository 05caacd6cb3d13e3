"""A file as a table, by its extension."""

import csv
import gzip
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from gramless import _checks
from gramless._errors import InputError
from gramless.tables import header, spelling
from gramless.tables.columns import Column, Strings, Table, column_names
from gramless.tables.frames import as_column, from_memory

_HEAD = 200
"""The lines that are looked at for a delimiter and a header."""


@dataclass(frozen=True)
class Dialect:
    """What a file can't be relied on to show. None leaves it to the file."""

    decimal: str | None = None
    encoding: str | None = None
    skip: int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, *spelling.MARKS):
            raise InputError(f"--decimal must be '.' or ',', but is {self.decimal!r}.")
        if self.skip is not None:
            _checks.whole("--skip", self.skip, least=0, most=10**9)
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"--encoding must be a name such as cp1252 or utf-16, but is {self.encoding!r}."
            ) from None


def read(path: Path, dialect: Dialect) -> Table:
    """Anything without a known extension is read as delimited text."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Name a file in it.")
        path.stat()
        if suffix in (".parquet", ".pq"):
            from gramless.tables import duck

            table = duck.parquet(path, str(path))
        elif suffix in (".jsonl", ".ndjson", ".json"):
            table = _json_lines(path, dialect)
        elif suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
            table = _sheet(path, dialect)
        elif suffix == ".npy":
            table = _array(path)
        else:
            table = _delimited(path, dialect)
    except UnicodeError:
        raise InputError(
            f"{path} is not {dialect.encoding or 'UTF-8'} text. Name its encoding with --encoding, "
            "such as cp1252 or utf-16. Parquet, Excel, .npy and .gz files need their extension."
        ) from None
    except (OSError, EOFError, zlib.error, csv.Error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} can't be read: {reason}.") from None
    return replace(table, decimal=dialect.decimal or table.decimal)


@contextmanager
def _text(path: Path, dialect: Dialect) -> Iterator[IO[str]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding=dialect.encoding or "utf-8-sig") as file:
        yield file


@contextmanager
def _plain_copy(first: list[str], rest: IO[str]) -> Iterator[Path]:
    """The text in UTF-8 with Unix line ends, which is the form that DuckDB reads best."""
    with tempfile.TemporaryDirectory(prefix="gramless-") as folder:
        copy = Path(folder, "table")
        with copy.open("w", encoding="utf-8", newline="") as file:
            file.writelines(first)
            shutil.copyfileobj(rest, file)
        yield copy


def _json_lines(path: Path, dialect: Dialect) -> Table:
    from gramless.tables import duck

    with _text(path, dialect) as file, _plain_copy([], file) as copy:
        try:
            return duck.json_lines(copy, str(path))
        except InputError as error:
            reason = str(error).replace(f' in file "{copy}",', "").partition(" Try ")[0]
            reason = re.sub(
                r"at byte \d+ in line", "near line", reason
            ).strip()  # It can be one off.
            raise InputError(f"{reason} JSON Lines has one object on each line.") from None


def _delimited(path: Path, dialect: Dialect) -> Table:
    from gramless.tables import duck

    skip = dialect.skip or 0
    with _text(path, dialect) as file:
        lines = list(islice(file, skip, skip + _HEAD))
        if "\0" in "".join(lines):
            raise UnicodeError
        delimiter = header.delimiter(lines)
        rows = header.split(lines, delimiter)
        found = _header(rows, path, dialect)
        # A quoted name can span lines, so rows and lines may differ in number.
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        list(islice(reader, found.length))
        with _plain_copy(lines[reader.line_num :], file) as body:
            names = column_names(found.names, str(path))
            columns, point = duck.delimited(
                body, str(path), names, delimiter, skip + reader.line_num
            )
    decimal = "." if point else _evident_mark(columns)
    if decimal is None and delimiter != ";" and not _any_comma(columns):
        decimal = "."
    return _untyped(path, found, columns, decimal)


def _sheet(path: Path, dialect: Dialect) -> Table:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise InputError(
            f"{path} is a spreadsheet, which needs the 'excel' extra: pip install python-calamine"
        ) from None
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = book.sheet_names
            # A cover sheet may come before the table.
            tall = (name for name in sheets if book.get_sheet_by_name(name).height > 2)
            sheet = next(tall, sheets[0])
            rows = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)[dialect.skip :]
    except CalamineError as error:
        raise InputError(f"{path} can't be read as a spreadsheet: {error}.") from None
    head = [[str(cell).removesuffix(".0") for cell in row] for row in rows[:_HEAD]]
    found = _header(head, path, dialect)
    body = [row for row in rows[found.length :] if any(cell != "" for cell in row)]
    columns = [
        as_column([None if row[place] == "" else row[place] for row in body], f"A column of {path}")
        for place in range(len(found.names))
    ]
    table = _untyped(path, found, columns, _evident_mark(columns))
    if len(sheets) == 1:
        return table
    notice = f"{path} has {len(sheets)} sheets. The first with a table, {sheet!r}, is read."
    return replace(table, notices=[*table.notices, notice])


def _array(path: Path) -> Table:
    try:
        values = np.lib.format.open_memmap(path, mode="r")
    except ValueError as error:
        raise InputError(f"{path} can't be read as an array of numbers: {error}") from None
    return from_memory(np.array(values), str(path))


def _header(rows: list[list[str]], path: Path, dialect: Dialect) -> header.Header:
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"{path} is empty{' below --skip' if dialect.skip else ''}.")
    return header.find(rows, str(path), titles=dialect.skip is None)


def _untyped(path: Path, found: header.Header, columns: list[Column], decimal: str | None) -> Table:
    """Leaves out the columns with neither name nor values that spreadsheets add at the edges."""
    named = zip(found.names, column_names(found.names, str(path)), columns, strict=True)
    kept = {name: column for raw, name, column in named if raw.strip() or not column.missing.all()}
    return Table(str(path), kept, False, decimal, [found.notice] if found.notice else [])


def _numerals(columns: list[Column]) -> list[str]:
    """Some values from each column of strings that is mostly numbers."""
    samples = [column.levels[:_HEAD] for column in columns if isinstance(column, Strings)]
    return [
        text
        for sample in samples
        if 2 * np.isnan(spelling.numbers(sample)).all(axis=0).sum() < len(sample)
        for text in sample
    ]


def _evident_mark(columns: list[Column]) -> str | None:
    return spelling.evident_mark(spelling.numbers(_numerals(columns)))


def _any_comma(columns: list[Column]) -> bool:
    return any("," in text for text in _numerals(columns))
