"""Helpers that find the header and the rows among the cells of a text file or a sheet.

A spreadsheet often ends with a row of totals, which would outweigh all the rest.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from gramless.common.errors import InputError
from gramless.common.types import Array, Bools
from gramless.common.wording import listed
from gramless.sources import arrow
from gramless.sources.names import column_names
from gramless.sources.options import ReadOptions
from gramless.sources.parse_numbers import are_numbers, both_ways, plain_numbers, without_na
from gramless.sources.table import Table

HEAD = 200
"""A header is looked for in this many rows. It is a round figure, far more than titles take."""

_LABEL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totaal|totale|totalt)\b.{0,20}")
_LAST_ROWS = 200
"""A word such as Total is an ordinary label if one of this many rows above has it: a round figure.
"""
_MOST_BELOW = 3
"""So many rows, such as an average and a footer, may follow the totals."""
_FEWEST_TERMS = 10
"""With fewer terms, a last value may be their sum by chance, unless its row is called a total."""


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


def without_totals(last: Table, earlier: Callable[[], Iterable[Table]] = list) -> Table:
    """Leave out a row near a file's end that holds the sums of those above, and all that follows.

    `last` is the file's last batch. The `earlier` ones are only read if a row looks like a total.
    """
    for below in range(min(_MOST_BELOW + 1, len(last) - 1)):
        rows = last.take(slice(len(last) - below))
        found = _summed(rows, earlier)
        if found:
            row = "A row near the end" if below else "The last row"
            rest = "is left out" + " with what follows" * bool(below)
            notice = (
                f"{row} of {last.name} is the sum of the others in {listed(found)}, and {rest}."
            )
            return rows.take(slice(-1)).noting(notice)
    return last


def _summed(last: Table, earlier: Callable[[], Iterable[Table]]) -> list[str]:
    """Return the columns in which the last row is the sum of all the others."""
    row, above = last.take(slice(-1, None)), last.take(slice(-_LAST_ROWS, -1))
    cells = {name: str(array[0].as_py() or "").strip() for name, array in row.columns.items()}
    labelled = any(
        _LABEL.fullmatch(cell) and cell not in above.columns[name].to_pylist()
        for name, cell in cells.items()
    )
    readings = dict(zip(cells, both_ways(cells.values()).T, strict=True))
    totals = {name: own for name, own in readings.items() if np.nan_to_num(own).any()}
    suspects = {
        name: total
        for name, total in totals.items()
        if labelled or _stands_out(total, above.columns[name][-_FEWEST_TERMS:])
    }
    if not suspects or not (labelled or 2 * len(suspects) >= len(totals) or "" in cells.values()):
        return []
    sums = {name: np.zeros((2, 2)) for name in suspects}
    for batch in chain(earlier(), [last.take(slice(-1))]):
        for name in sums.keys() & batch.columns.keys():
            values = np.nan_to_num(_readings(batch.columns[name])).clip(-1e200, 1e200)
            sums[name] += values.sum(axis=1), np.count_nonzero(values, axis=1)
    return [
        name
        for name, (total, terms) in sums.items()
        if _agree(suspects[name], total, terms, cells[name])
        and terms.max() >= (2 if labelled else _FEWEST_TERMS)
    ]


def _readings(array: Array) -> Any:
    """Return the numbers as read with a decimal point, and with a decimal comma."""
    text = arrow.as_text(array)
    if (plain := plain_numbers(text, [""])) is not None:
        return np.array([plain, plain])
    return both_ways(cell.strip() for cell in text.fill_null("").to_pylist())


def _stands_out(total: Any, above: Array) -> bool:
    """Return whether, by either reading, a total is over twice each of the cells above it."""
    halves = np.abs(total) / 2
    for cell in above.to_pylist():  # Nearly always, the first or the second cell settles it.
        halves = np.where(np.abs(both_ways([str(cell).strip()])[:, 0]) >= halves, 0, halves)
        if not (halves > 0).any():
            return False
    return True


def _agree(written: Any, total: Any, terms: Any, cell: str) -> bool:
    """Allow for terms that were rounded, to the total's own decimals, after they were added up."""
    decimals = re.search(r"[.,](\d{1,2}|\d{4,})\D*$", cell)
    rounding = 10.0 ** -len(decimals[1]) * np.sqrt(terms) if decimals else 0
    return bool(np.any(np.abs(written - total) <= 1e-9 * np.abs(total) + rounding))
