"""The row of totals with which a spreadsheet often ends, and which would outweigh all the rest."""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any

import numpy as np

from gramless.common.types import Array
from gramless.common.wording import listed
from gramless.sources import arrow
from gramless.sources.parse_numbers import both_ways, plain_numbers
from gramless.sources.table import Table

_LABEL = re.compile(r"(?i)(grand )?(totals?|sum|summe|gesamt|totaal|totale|totalt)\b.{0,20}")
_LAST_ROWS = 200
"""A word such as Total is an ordinary label if one of this many rows above has it: a round figure.
"""
_MOST_BELOW = 3
"""So many rows, such as an average and a footer, may follow the totals."""
_FEWEST_TERMS = 10
"""With fewer terms, a last value may be their sum by chance, unless its row is called a total."""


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
    values = np.abs(np.nan_to_num(both_ways(str(cell).strip() for cell in above.to_pylist())))
    return bool(np.any(np.abs(total) / 2 > values.max(axis=1)))


def _agree(written: Any, total: Any, terms: Any, cell: str) -> bool:
    """Allow for terms that were rounded, to the total's own decimals, after they were added up."""
    decimals = re.search(r"[.,](\d{1,2}|\d{4,})\D*$", cell)
    rounding = 10.0 ** -len(decimals[1]) * np.sqrt(terms) if decimals else 0
    return bool(np.any(np.abs(written - total) <= 1e-9 * np.abs(total) + rounding))
