"""The search for one segment, such as `carrier = WN`, that holds all of a column's change."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramless.columns.base import FEW_VALUES, Encoded
from gramless.columns.clauses import Split, z_of_shares
from gramless.common import privacy
from gramless.common.types import Bools, Floats

_MOST_DIVIDERS = 24
"""The columns whose values are tried as segments. It is a round figure that bounds the time."""


class Place(NamedTuple):
    column: str
    level: str
    rows: Bools


def dividers(columns: Sequence[Encoded]) -> list[Encoded]:
    """Return the columns of few values, those with the fewest first."""
    few = [
        column
        for column in columns
        if column.column.form in ("scalar", "label")
        and 1 < np.count_nonzero(column.encoder.cells.counts[1:]) <= FEW_VALUES
    ]
    return sorted(few, key=lambda column: len(column.encoder.cells.counts))[:_MOST_DIVIDERS]


def find(column: Encoded, others: Sequence[Encoded], split: Split) -> Place | None:
    """Return the segment in which the column changed, if the other rows show next to no change."""
    width, best, tried = len(column.encoder.cells.counts), (0.0, column, 0), 0
    whole = 0.0
    for other in (other for other in others if other.name != column.name):
        levels = len(other.encoder.cells.counts)
        keys = (other.cells.astype(np.int64) * 2 + split.second) * width + column.cells
        counts = np.bincount(keys, minlength=levels * 2 * width).reshape(levels, 2, width)
        total, rows = counts.sum(axis=0), counts.sum(axis=2)
        whole = _change(total, column)
        sized = (rows >= 10).all(axis=1) & (rows <= 0.8 * rows.sum(axis=0)).all(axis=1)
        for level in np.flatnonzero(sized & other.encoder.cells.single).tolist():
            tried += 1
            if (inside := _change(counts[level], column)) > max(best[0], whole):
                outside = _change(total - counts[level], column)
                if outside < max(split.bar(width), inside / 5) and inside > 2 * outside:
                    best = inside, other, level
    inside, other, level = best
    if inside < max(split.bar(tried * width), 1.1 * whole):
        return None
    rows = other.cells == level
    return Place(other.name, privacy.shown(other.column.show(int(rows.argmax()))), rows)


def rows_of(column: Encoded, level: str) -> Bools:
    cells, first = np.unique(column.cells, return_index=True)
    named = (
        cell
        for cell, row in zip(cells, first, strict=True)
        if cell and column.column.show(row) == level
    )
    return np.asarray(column.cells == next(named, -1))


def _change(counts: Floats, column: Encoded) -> float:
    """Return the largest z-score of a cell, or of all the cells up to one."""
    sizes = counts.sum(axis=1, keepdims=True)
    if column.encoder.cells.ordered:
        counts = np.hstack([counts, counts[:, 1:].cumsum(axis=1)])
    return float(np.abs(z_of_shares(counts / sizes, sizes)).max())
