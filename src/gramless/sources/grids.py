"""Helpers that find the header and the rows among the cells of a text file or a sheet."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from gramless.common.errors import InputError
from gramless.common.types import Array, Bools
from gramless.sources import arrow
from gramless.sources.names import column_names
from gramless.sources.options import ReadOptions
from gramless.sources.parse_numbers import are_numbers, without_na
from gramless.sources.table import Table

HEAD = 200
"""A header is looked for in this many rows. It is a round figure, far more than titles take."""


class Header(NamedTuple):
    names: Sequence[str]
    length: int
    """The number of rows above the data."""
    notices: Sequence[str] = ()


def find_header(rows: Sequence[Sequence[str]], source: object, *, titles: bool = True) -> Header:
    """Find the first row that is neither blank nor, if there may be `titles`, a title."""
    filled = [sum(map(bool, map(str.strip, row))) for row in rows]
    if not (used := [place for place, cells in enumerate(filled) if cells]):
        raise InputError(f"{source} is empty{'' if titles else ' below `skip`'}.")
    usual = len(rows[used[len(used) // 2]])
    width = max(filled[place] for place in used if len(rows[place]) == usual)

    def is_title(place: int) -> bool:
        row = rows[place]
        if row[0].startswith("#") and len(row) != len(rows[used[-1]]):
            return True
        # An index column has no name, so a header may well start with an empty cell.
        unnamed_index = not row[0].strip() and filled[place] == width - 1
        return filled[place] <= max(1, width / 2) and filled[place] < width and not unnamed_index

    first = next((place for place in used if not (titles and is_title(place))), used[0])
    if are_numbers(names := rows[first]) and not _counts_up(names):
        notice = f"{source} has no header, so its columns are named by position, from 0."
        return Header([str(place) for place in range(len(names))], first, [notice])
    notice = f"Row {first + 1} of {source} is read as its header. `skip` chooses another."
    return Header(names, first + 1, [notice] * (first != used[0]))


def as_table(name: str, header: Header, cells: Sequence[Array], options: ReadOptions) -> Table:
    """Make a table of the cells, without blank rows or nameless empty columns."""
    names = column_names(header.names, name)
    columns = {
        key: array
        for key, raw, array in zip(names, header.names, cells, strict=True)
        if raw.strip() or not _missing(array, options.na).all()
    }
    table = Table(name, columns, options, set(columns), notices=header.notices)
    blank = np.arange(len(table))
    if len(cells) == 1:  # A lone "" is a missing value, and not a blank line.
        blank = blank[arrow.to_numpy(cells[0].is_null())]
    for array in cells:
        if len(blank):
            blank = blank[_missing(array.take(blank), [""])]
    return (
        _without_blank_rows(table, np.isin(np.arange(len(table)), blank)) if len(blank) else table
    )


def _without_blank_rows(table: Table, blank: Bools) -> Table:
    """Drop blank rows, unless they are many and each column is missing in other rows too."""
    inner = blank & (np.cumsum(~blank[::-1])[::-1] > 0)
    if inner.sum() <= max(3, len(blank) / 100):
        return table.take(np.flatnonzero(~blank))
    holed = ((_missing(array, table.options.na) & ~blank).any() for array in table.columns.values())
    if len(table.columns) == 1 or all(holed):
        return table.take(np.flatnonzero(~blank | inner))
    notice = f"{inner.sum():,} blank rows of {table.name} are left out."
    return table.take(np.flatnonzero(~blank)).noting(notice)


def _missing(array: Array, na: Collection[str]) -> Bools:
    cells = without_na(array, na) if arrow.is_text(array) else array
    return np.asarray(arrow.to_numpy(pc.is_null(cells)), bool)


def _counts_up(row: Sequence[str]) -> bool:
    """Return whether a row of whole numbers is a row of names, as positions and years are."""
    cells = [cell.strip() for cell in row if cell.strip()]
    if not all(cell.isdecimal() for cell in cells):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    return cells == ["0"] or (len(steps) == 1 and 0 < steps.pop() <= (10 if len(cells) > 2 else 1))
