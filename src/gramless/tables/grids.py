"""Delimited text and spreadsheets: grids of cells, in which the table has to be found."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from gramless._errors import InputError
from gramless._types import Bools
from gramless.tables import duck, header, spelling
from gramless.tables.columns import Column, Strings, Table, column_names, loose
from gramless.tables.dialect import Dialect, plain_copy
from gramless.tables.frames import as_column

_HEAD = 200
"""The rows that are looked at for a delimiter and a header."""
_MOST_LINES_A_CELL = 1000


def delimited(path: Path, dialect: Dialect, characters: int | None = None) -> Iterator[Table]:
    """The whole file as one table, or in parts of about so many `characters`."""
    csv.field_size_limit(max(csv.field_size_limit(), duck.LONGEST_LINE))
    skip = dialect.skip or 0
    with dialect.open(path) as file:
        lines = list(islice(file, skip, skip + _HEAD))
        if "\0" in "".join(lines):
            raise UnicodeError
        delimiter = header.delimiter(lines)
        found = _header(header.split(lines, delimiter), path, dialect)
        names = column_names(found.names, str(path))
        verbatim = [loose(name) in map(loose, dialect.verbatim) for name in names]
        # A quoted name can span lines, so rows and lines may differ in number.
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        list(islice(reader, found.length))
        above, first = skip + reader.line_num, "".join(lines[reader.line_num :])
        for text in [first] if characters is None else _parts(first, file, characters):
            with plain_copy([text], file if characters is None else io.StringIO()) as body:
                cells = duck.delimited(body, str(path), verbatim, delimiter, above)
            table, above = _table(path, found, cells.columns, cells.blank), above + text.count("\n")
            decimal = "." if cells.shows_point else table.decimal
            yield replace(table, decimal=decimal, point_is_usual=delimiter != ";")


def _parts(first: str, file: IO[str], characters: int) -> Iterator[str]:
    """Each ends with a line that closes any quotation marks, if one comes soon."""
    text = first + file.read(characters)
    while True:
        more = [text, file.readline()]
        quotes = sum(part.count('"') for part in more)
        while quotes % 2 and more[-1] and len(more) < _MOST_LINES_A_CELL:
            more.append(file.readline())
            quotes += more[-1].count('"')
        yield "".join(more)
        if not (text := file.read(characters)):
            return


def sheet(path: Path, dialect: Dialect) -> Table:
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise InputError(
            f"{path} is a spreadsheet, which needs the 'excel' extra: pip install python-calamine"
        ) from None
    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = [book.get_sheet_by_name(name) for name in book.sheet_names]
    except CalamineError as error:
        raise InputError(f"{path} can't be read as a spreadsheet: {error}.") from None
    # A cover sheet may come before the table.
    sizes = np.array([one.height * one.width for one in sheets])
    chosen = sheets[int(np.argmax(sizes >= min(sizes.max() / 4, 100)))]
    rows = chosen.to_python(skip_empty_area=False)[dialect.skip :]
    found = _header(
        [[str(c).removesuffix(".0") for c in row] for row in rows[:_HEAD]], path, dialect
    )
    body = [[None if cell == "" else cell for cell in row] for row in rows[found.length :]]
    columns = [as_column([row[k] for row in body], str(path)) for k in range(len(found.names))]
    table = _table(
        path, found, columns, np.array([not any(c is not None for c in row) for row in body], bool)
    )
    notice = f"{path} has {len(sheets)} sheets. The first with a table, {chosen.name!r}, is read."
    return replace(table, notices=[*table.notices, notice]) if len(sheets) > 1 else table


def _header(rows: list[list[str]], path: Path, dialect: Dialect) -> header.Header:
    if not any(cell.strip() for row in rows for cell in row):
        raise InputError(f"{path} is empty{' below --skip' if dialect.skip else ''}.")
    return header.find(rows, str(path), titles=dialect.skip is None)


def _table(path: Path, found: header.Header, columns: list[Column], blank: Bools) -> Table:
    """Leaves out the columns with neither name nor values that spreadsheets add at the edges."""
    named = zip(found.names, column_names(found.names, str(path)), columns, strict=True)
    kept = {name: column for raw, name, column in named if raw.strip() or not column.missing.all()}
    table = Table(
        str(path),
        kept,
        typed=False,
        decimal=_evident_mark(columns),
        point_is_usual=False,
        notices=[found.notice] if found.notice else [],
    )
    return _without_blank_rows(table, blank) if blank.any() else table


def _without_blank_rows(table: Table, blank: Bools) -> Table:
    """Many blank rows among the data are data, if each column is missing in other rows too."""
    inner = blank & (np.cumsum(~blank[::-1])[::-1] > 0)
    if inner.sum() <= max(3, len(blank) / 100):
        return table.take(~blank)
    columns = table.columns.values()
    if len(columns) == 1 or all((column.missing & ~blank).any() for column in columns):
        return table.take(~blank | inner)
    notice = f"{inner.sum():,} blank rows of {table.name} are left out."
    return replace(table.take(~blank), notices=[*table.notices, notice])


def _evident_mark(columns: list[Column]) -> str | None:
    """From some values of each column of strings that is mostly numbers."""
    samples = [spelling.numbers(c.levels[:_HEAD]) for c in columns if isinstance(c, Strings)]
    numeric = [
        sample for sample in samples if 2 * np.isnan(np.fmax(*sample)).sum() < sample.shape[1]
    ]
    marks = {spelling.evident_mark(sample) for sample in numeric} - {None}
    return marks.pop() if len(marks) == 1 else None
