"""Hashes of cells and rows, which are equal for equal values in any batch of either table."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gramless.columns.base import Column
from gramless.columns.category import Categories
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Schema
from gramless.columns.vector import Vectors
from gramless.common.types import Array, Floats
from gramless.features import hashing
from gramless.features.sketches import Hashes
from gramless.sources import arrow
from gramless.sources.table import Table

_NOISY_BITS = np.uint64(12)
"""A sum in another order changes the last bits of a fraction. Without 12, it keeps 12 digits."""
_STRINGS_AT_ONCE, _NUMBERS_AT_ONCE = 2**14, 2**16
"""Each byte or number takes some words of memory while it is hashed, so they are taken in parts."""


@dataclass(frozen=True, eq=False)
class HashedRows:
    """Some rows of one table: its compared columns, and keys and dates that help to know a row."""

    table: Table
    compared: Mapping[str, Column]
    aside: Collection[str]
    """The keys and dates whose values count. Of the others, only their absence is compared."""

    @classmethod
    def of(cls, table: Table, schema: Schema, side: int, aside: Collection[str]) -> HashedRows:
        table = table.with_columns(aside, fill=True)
        read = schema.apply(table, side, fill=True)
        return cls(table, {n: c for n, c in read.items() if n not in aside}, aside)

    def __len__(self) -> int:
        return len(self.table)

    @property
    def names(self) -> list[str]:
        return [*self.compared, *self.aside]

    def column(self, name: str) -> Column:
        if name in self.compared:
            return self.compared[name]
        return ColumnParser.of(self.table, name).stored

    def cells(self, name: str) -> Hashes:
        """Hash one column. A missing value gets 0."""
        # Keys are many, so they are hashed without becoming Python's strings.
        if name in self.aside and not (side := ColumnParser.of(self.table, name)).is_decoded:
            return _of_strings(pc.utf8_trim_whitespace(arrow.as_text(side.array)))
        if isinstance(column := self.column(name), Categories):
            return np.append(_of_strings(pa.array(column.levels, arrow.TEXT)), np.uint64(0))[
                column.codes
            ]
        if isinstance(column, Vectors):
            salts = hashing.mixed(np.arange(1, column.values.shape[1] + 1, dtype=np.uint64))
            parts = np.array_split(column.values, column.values.size // _NUMBERS_AT_ONCE + 1)
            return np.concatenate([_of_numbers(part) @ (salts | np.uint64(1)) for part in parts])
        return _of_numbers(column.identities())

    def hashes(self, names: Iterable[str]) -> Hashes:
        """Hash the rows by some of their columns."""
        return combined(map(self.cells, names), len(self))


def combined(columns: Iterable[Hashes], rows: int) -> Hashes:
    total = np.zeros(rows, np.uint64)
    for cells in columns:
        total = hashing.mixed(total + cells + np.uint64(1))
    return total


def _of_numbers(values: Floats) -> Hashes:
    wide = values.astype(np.float64) + 0.0
    bits, half = wide.view(np.uint64), np.uint64(1) << (_NOISY_BITS - np.uint64(1))
    kept = np.where(wide == np.floor(wide), bits, (bits + half) >> _NOISY_BITS << _NOISY_BITS)
    return np.asarray(hashing.mixed(kept + np.uint64(1)) * ~np.isnan(wide))


def _of_strings(texts: Array) -> Hashes:
    """Add up a hash of each byte with its place in its string."""
    found = [np.zeros(0, np.uint64)]
    for start in range(0, len(texts), _STRINGS_AT_ONCE):
        part = arrow.whole(texts[start : start + _STRINGS_AT_ONCE]).fill_null("")
        _, offsets, data = part.buffers()
        ends = np.frombuffer(offsets, np.int64)[part.offset : part.offset + len(part) + 1]
        raw, ends = np.frombuffer(data or b"", np.uint8)[ends[0] : ends[-1]], ends - ends[0]
        places = np.arange(1, len(raw) + 1) - np.repeat(ends[:-1], np.diff(ends))
        sums = hashing.mixed((places * 256 + raw).astype(np.uint64)).cumsum()
        found.append(np.diff(np.append(np.uint64(0), sums)[ends]))
    return np.concatenate(found)
