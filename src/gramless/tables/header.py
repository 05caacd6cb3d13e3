"""Where the header is, in the first rows of a text file or a sheet."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gramless.tables import spelling

_DELIMITERS = "\t;,|"
NO_DELIMITER = "\x1f"


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    length: int
    """The rows above the data."""
    notice: str | None = None


def find(rows: Sequence[Sequence[str]], table: str, *, titles: bool = True) -> Header:
    """The first row that isn't blank or, if there may be `titles`, a title. One must have text."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    used = [place for place, cells in enumerate(filled) if cells]
    width = max(
        filled[place] for place in used if len(rows[place]) == len(rows[used[len(used) // 2]])
    )

    def is_title(place: int) -> bool:
        row = rows[place]
        if row[0].startswith("#") and len(row) != len(rows[used[-1]]):
            return True
        # An index column has no name, so a header may well start with an empty cell.
        unnamed_index = not row[0].strip() and filled[place] == width - 1
        return filled[place] <= max(1, width / 2) and filled[place] < width and not unnamed_index

    first = next((place for place in used if not (titles and is_title(place))), used[0])
    names = rows[first]
    if _all_numbers(names) and not _counts_up(names):
        notice = f"{table} has no header, so its columns are named by position, from 0."
        return Header([str(place) for place in range(len(names))], first, notice)
    if first == used[0]:
        return Header(names, first + 1)
    notice = f"Row {first + 1} of {table} is read as its header. --skip chooses another."
    return Header(names, first + 1, notice)


def delimiter(lines: Sequence[str]) -> str:
    """The character that cuts the most rows into equally many fields."""
    scores = {NO_DELIMITER: (0.0, 0)}
    for candidate in _DELIMITERS:
        with suppress(csv.Error):
            rows = [row for row in split(lines, candidate) if "".join(row).strip()]
            widths = [len(row) for row in rows]
            width = _usual(widths[len(widths) // 2 :]) if rows else 0
            # One column of decimal commas also cuts in two, everywhere but in its header.
            if width > 1 and not (widths[0] == 1 and _all_numbers(rows[widths.index(width)])):
                scores[candidate] = widths.count(width) / len(rows), -_DELIMITERS.index(candidate)
    return max(scores, key=scores.__getitem__)


def split(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))


def _counts_up(row: Sequence[str]) -> bool:
    """Whether whole numbers are names, as positions and years are."""
    cells = [cell.strip() for cell in row if cell.strip()]
    if not all(cell.isdecimal() for cell in cells):
        return False
    steps = {int(b) - int(a) for a, b in pairwise(cells)}
    return cells == ["0"] or (len(steps) == 1 and 0 < steps.pop() <= (10 if len(cells) > 2 else 1))


def _usual(widths: Sequence[int]) -> int:
    return Counter(widths).most_common(1)[0][0]


def _all_numbers(row: Sequence[str]) -> bool:
    readings = spelling.numbers([cell.strip() for cell in row if cell.strip()])
    return bool((~np.isnan(readings)).any(axis=0).all())
