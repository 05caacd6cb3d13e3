"""The search for one segment, such as `carrier = WN`, that holds all of a column's change.

Each command measures the segments in its own way, from rows or from summaries. What it takes for
a segment to be named is decided here.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gramless.columns.base import FEW_VALUES, Encoded
from gramless.columns.clauses import z_of_shares
from gramless.common import privacy
from gramless.common.types import Bools, Ints

_MOST_DIVIDERS = 24
"""The columns whose values are tried as segments. It is a round figure that bounds the time."""
_WIDEST = 0.8
"""A value that more of the rows have says little about where a change lies."""
_CLEARER, _FAR_CLEARER = 2, 5
"""A change must be this many times clearer in the segment than in the other rows. If those have
changed by more than chance too, it must be far clearer."""


class Candidate(NamedTuple):
    """The rows with one value of a column, and z-scores for the change in them and in the rest."""

    column: str
    value: str
    inside: float
    outside: float

    @property
    def segment(self) -> dict[str, str]:
        """The segment as a finding gives it."""
        return {"column": self.column, "value": privacy.shown(self.value)}


def locate(candidates: Iterable[Candidate], clear: float, chance: float) -> Candidate | None:
    """Return the segment that changed most clearly, of those outside which next to nothing did.

    Its z-score must pass `clear`. Up to `chance`, that of the other rows is put down to noise.
    """
    alone = (
        one
        for one in candidates
        if one.inside > max(clear, _CLEARER * one.outside)
        and one.outside < max(chance, one.inside / _FAR_CLEARER)
    )
    return max(alone, key=lambda one: one.inside, default=None)


def dividers(columns: Sequence[Encoded]) -> list[Encoded]:
    """Return the columns of few values, those with the fewest first."""
    few = [
        column
        for column in columns
        if column.column.form in ("scalar", "label")
        and 1 < np.count_nonzero(column.encoder.cells.counts[1:]) <= FEW_VALUES
    ]
    return sorted(few, key=lambda column: len(column.encoder.cells.counts))[:_MOST_DIVIDERS]


def of_two_samples(column: Encoded, divider: Encoded, second: Bools) -> Iterator[Candidate]:
    """Yield each value of `divider` that enough rows of both samples have, with its z-scores."""
    levels, width = len(divider.encoder.cells.counts), len(column.encoder.cells.counts)
    keys = (divider.cells.astype(np.int64) * 2 + second) * width + column.cells
    counts = np.bincount(keys, minlength=levels * 2 * width).reshape(levels, 2, width)
    total, rows = counts.sum(axis=0), counts.sum(axis=2)
    sized = ((rows >= privacy.FEWEST_ROWS) & (rows <= _WIDEST * rows.sum(axis=0))).all(axis=1)
    for level in np.flatnonzero(sized & divider.encoder.cells.single).tolist():
        value = divider.column.show(int((divider.cells == level).argmax()))
        inside, outside = (largest_z(own, column) for own in (counts[level], total - counts[level]))
        yield Candidate(divider.name, value, inside, outside)


def largest_z(counts: Ints, column: Encoded) -> float:
    """Return the largest change between two rows of counts, of a cell or of all cells up to one."""
    sizes = counts.sum(axis=1, keepdims=True).astype(float)
    if column.encoder.cells.ordered:
        counts = np.hstack([counts, counts[:, 1:].cumsum(axis=1)])
    return float(np.abs(z_of_shares(counts / sizes, sizes)).max())


def rows_of(column: Encoded, value: str) -> Bools:
    """Return which rows lie in the segment of one value, as `show` writes it."""
    cells, first = np.unique(column.cells, return_index=True)
    named = (
        cell
        for cell, row in zip(cells, first, strict=True)
        if cell and column.column.show(row) == value
    )
    return np.asarray(column.cells == next(named, -1))
