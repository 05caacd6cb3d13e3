"""A batch's columns as numbers, labels and vectors, read by the fields of a `Schema`.

A cell that its field can't read is kept as a label, so a column that turns from numbers to words
shows as just that.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from gramless.columns import key
from gramless.columns.category import Categories
from gramless.columns.kinds import KINDS
from gramless.columns.lists import Tags
from gramless.columns.notation import Notation
from gramless.columns.number import Numbers, Units
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Field, Roles, Schema
from gramless.columns.time import spellings
from gramless.columns.vector import numbers_in_lists
from gramless.common.types import Floats
from gramless.features import hashing, sketches
from gramless.features.profile import NAMED_DIGITS
from gramless.features.sketches import Hashes
from gramless.sources.table import Table

FOLDED = 256
"""A longer vector is folded to this length with random signs, so that its mean takes 2 kB."""
_INFINITIES = np.array([np.inf, -np.inf])


class Values(NamedTuple):
    """One column in some rows, or one aspect of it such as its units."""

    column: str
    kind: str
    """The kind of its numbers, or "tags" or "category" if it has none."""
    hashes: Hashes
    """They are equal for equal values, and 0 where a value is missing."""
    numbers: Floats
    """They are NaN where a value is missing or is a label."""
    labels: Any = None
    """An array of strings, with None for other values. It is None if there are no labels."""
    vectors: Floats | None = None
    spellings: Any = None
    """Of dates that came as text, the pattern in which each is written."""

    def take(self, rows: Any) -> Values:
        return Values(
            self.column,
            self.kind,
            self.hashes[rows],
            self.numbers[rows],
            None if self.labels is None else self.labels[rows],
            None if self.vectors is None else self.vectors[rows],
            None if self.spellings is None else self.spellings[rows],
        )

    def followed_by(self, other: Values) -> Values:
        def joined(first: Any, second: Any) -> Any:
            if first is None and second is None:
                return None
            parts = zip((first, second), (self, other), strict=True)
            return np.concatenate(
                [np.full(len(v.hashes), None) if a is None else a for a, v in parts]
            )

        return Values(
            self.column,
            other.kind if np.isnan(self.numbers).all() and other.hashes.any() else self.kind,
            np.concatenate([self.hashes, other.hashes]),
            np.concatenate([self.numbers, other.numbers]),
            joined(self.labels, other.labels),
            spellings=joined(self.spellings, other.spellings),
        )

    @property
    def has_infinities(self) -> bool:
        some = self.labels is not None and self.kind == Numbers.kind
        return some and bool(np.isin(self.hashes, sketches.of_numbers(_INFINITIES)).any())

    def all_labels(self) -> Any:
        return np.full(len(self.hashes), None) if self.labels is None else self.labels

    def absent(self, rows: int) -> Values:
        """Return this column as it is in rows that lack it."""
        return Values(self.column, self.kind, np.zeros(rows, np.uint64), np.full(rows, np.nan))

    def names_of(self, rows: Any) -> list[str]:
        """Write the values of rows that aren't missing."""
        numbers, write = self.numbers[rows].tolist(), _writer(self.kind)
        if self.labels is None:
            return list(map(write, numbers))
        labels = self.labels[rows].tolist()
        if self.kind == "tags":
            return [", ".join(sorted(Tags.words(label))) for label in labels]
        pairs = zip(numbers, labels, strict=True)
        return [write(number) if number == number else str(label) for number, label in pairs]


@cache
def _writer(kind: str) -> Callable[[float], str]:
    """The same common values come in every period, so their names are remembered."""
    found: Any = KINDS[kind]
    if not issubclass(found, Numbers):
        return str
    return lru_cache(2**14)(lambda number: str(found.write(number, NAMED_DIGITS)))


def read(batch: Table, roles: Roles, schema: Schema) -> Iterator[tuple[str, Values]]:
    """Yield each column and each of its aspects, under the name that messages use."""
    fields = {one.name: one for one in schema.fields}
    if unknown := batch.columns.keys() - fields.keys():  # A later file may bring new columns.
        others = batch.without(*(batch.columns.keys() - unknown))
        fields |= {one.name: one for one in Schema([], []).extended(others, roles).fields}
    for name in batch.columns:
        if name in roles.exclude or (key.is_unnamed_index(name) and name not in roles.include):
            continue
        side = ColumnParser.of(batch, name)
        field = fields.get(name) or Field(name, Categories.kind, [{}])
        if (lists := numbers_in_lists(side.array)) is not None:
            yield from _of_lists(name, *lists)
        elif side.stored.kind == Tags.kind:
            yield name, _of_labels(name, Tags.convert(side, {}))
        elif field.form == "scalar":
            yield from _of_scalars(side, field)
        else:
            yield name, _of_labels(name, Categories.convert(side, field.styles[0]))


def of_numbers(column: str, kind: str, values: Floats) -> Values:
    """Single precision, and errors in the last digits, are rounded away as far as they show."""
    wide = hashing.to_significant(values, 7 if values.itemsize < 8 else 12)
    hashes, labels = sketches.of_numbers(wide), None
    if (infinite := np.isinf(wide)).any():  # No arithmetic works on them, so they are words.
        labels = np.where(infinite, np.where(wide > 0, "inf", "-inf"), None)  # type: ignore[call-overload]
        wide[infinite] = np.nan
    return Values(column, kind, hashes, wide, labels)


def _of_labels(name: str, column: Categories) -> Values:
    hashes = np.append(sketches.of_texts(column.levels), np.uint64(0))[column.codes]
    labels = np.append(column.levels, None)[column.codes]  # type: ignore[call-overload]
    return Values(name, column.kind, hashes, np.full(len(column), np.nan), labels)


def _of_scalars(side: ColumnParser, field: Field) -> Iterator[tuple[str, Values]]:
    name = side.name
    written = spellings(side) if field.kind == "time" else None
    if side.stored.scalars is not None:
        yield (
            name,
            of_numbers(name, side.stored.kind, side.stored.scalars)._replace(spellings=written),
        )
        return
    # A number in a new unit is still a number, and its unit is followed beside it.
    found = Notation.of(side).every_unit() if field.kind == "number" else []
    units = list(dict.fromkeys([*field.styles[0].get("units", ()), *found]))
    style = {**field.styles[0], "units": units}
    scalars: Any = replace(field, styles=[style]).read(side.table).scalars
    numbers, labels = (
        of_numbers(name, field.kind, scalars),
        _of_labels(name, Categories.convert(side, style)),
    )
    words = np.isnan(scalars) & (labels.hashes > 0)
    hashes, texts = (
        np.where(words, labels.hashes, numbers.hashes),
        np.where(words, labels.labels, numbers.labels),
    )
    yield name, numbers._replace(hashes=hashes, labels=texts, spellings=written)
    if units:
        yield f"unit of {name}", _of_labels(name, Units.convert(side, style))


def _of_lists(name: str, items: Floats, lengths: Any) -> Iterator[tuple[str, Values]]:
    """A list of numbers is a vector, whose size, length and first component are columns too."""
    sizes = lengths.clip(0)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    places = np.arange(len(items)) - np.repeat(sizes.cumsum() - sizes, sizes)
    turns = np.arange(sizes.max(initial=1), dtype=np.uint64)
    signs = np.where((turns < FOLDED) | (hashing.mixed(turns) & np.uint64(1) > 0), 1.0, -1.0)
    width, finite = (
        min(len(turns), FOLDED),
        np.where(np.isfinite(items), items, 0).clip(-1e30, 1e30),
    )
    folded: Any = np.bincount(
        rows * width + places % width, finite * signs[places], len(sizes) * width
    )
    vectors, gone = folded.reshape(-1, width), np.where(lengths < 0, np.nan, 0)
    holes = np.bincount(rows, ~np.isfinite(items), len(sizes))
    hashes = sketches.of_numbers(np.einsum("ij,j->i", vectors, np.cos(np.arange(width))) + gone)
    yield name, Values(name, "vector", hashes, np.full(len(sizes), np.nan), vectors=vectors)
    aspects = {
        "norm": np.sqrt(np.bincount(rows, np.square(finite, dtype=float), len(sizes))),
        "length": sizes - holes,
        "first component": vectors[:, 0],
    }
    for aspect, values in aspects.items():
        yield f"{aspect} of {name}", of_numbers(name, "number", (values + gone).astype(np.float32))
