"""A batch's columns as numbers, labels and vectors.

Each cell is read for what it is, and not for what most of its column is. So a period reads the
same alone as among others, and a column that turns from numbers to words shows as just that.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from gramless.columns import key
from gramless.columns.base import Style
from gramless.columns.category import Categories
from gramless.columns.kinds import KINDS
from gramless.columns.lists import Tags
from gramless.columns.notation import Notation
from gramless.columns.number import Numbers, Units, has_long_integers
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Roles
from gramless.columns.vector import numbers_in_lists
from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.engine.code_cache import compiled
from gramless.features import hashing, sketches
from gramless.features.sketches import Hashes
from gramless.sources.table import Table

FOLDED = 256
"""A longer vector is folded to this length with random signs, so that its mean takes 2 kB."""
_INFINITIES = np.array([np.inf, -np.inf])
_LEARNT = "decimal", "day_first", "scaled"


@dataclass(frozen=True, eq=False)
class Values:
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

    def take(self, rows: Any) -> Values:
        labels, vectors = (a if a is None else a[rows] for a in (self.labels, self.vectors))
        return Values(
            self.column, self.kind, self.hashes[rows], self.numbers[rows], labels, vectors
        )

    def followed_by(self, other: Values) -> Values:
        labels = None
        if self.labels is not None or other.labels is not None:
            labels = np.concatenate([part.all_labels() for part in (self, other)])
        return Values(
            self.column,
            other.kind if np.isnan(self.numbers).all() and other.hashes.any() else self.kind,
            np.concatenate([self.hashes, other.hashes]),
            np.concatenate([self.numbers, other.numbers]),
            labels,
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

    def name_of(self, row: int) -> str:
        return self.names_of([row])[0]

    def names_of(self, rows: Any) -> list[str]:
        """Write the values of rows that aren't missing."""
        numbers = self.numbers[rows].tolist()
        labels = numbers if self.labels is None else self.labels[rows].tolist()
        if self.kind == "tags":
            return [", ".join(sorted(Tags.words(label))) for label in labels]
        pairs = zip(numbers, labels, strict=True)
        return [_written(self.kind, n) if n == n else str(label) for n, label in pairs]


@lru_cache(2**14)
def _written(kind: str, number: float) -> str:
    """The same common values come in every period."""
    found: Any = KINDS[kind]
    return str(found.write(number, 9) if issubclass(found, Numbers) else number)


def learn_styles(batch: Table, known: Mapping[str, Style], first: bool = False) -> dict[str, Style]:
    """Add what a batch shows of its decimal marks and dates, which a later one may leave open.

    Only the `first` rows settle that a word such as NA is a label, so that its meaning never moves.
    """
    styles = dict(known)
    for side in (ColumnParser.of(batch, name) for name in batch.columns):
        if first and side.untyped and side.kind == "category":
            taken = Categories.fit_styles([side])[0]["missing"]
            if labels := {text: False for text, is_missing in taken.items() if not is_missing}:
                styles[side.name] = {"missing": labels}
        if not side.is_decoded and side.kind in ("number", "time") and side.name not in styles:
            try:
                found = KINDS[side.kind].fit_styles([side])[0]
            except InputError:  # Reading the column raises it again, unless it is excluded.
                continue
            if learnt := {name: found[name] for name in _LEARNT if found.get(name) is not None}:
                styles[side.name] = learnt
    return styles


def read(batch: Table, roles: Roles, styles: Mapping[str, Style]) -> Iterator[tuple[str, Values]]:
    """Yield each column and each of its aspects, under the name that messages use."""
    for name in batch.columns:
        if name in roles.exclude or (key.is_unnamed_index(name) and name not in roles.include):
            continue
        side = ColumnParser.of(batch, name)
        if (lists := numbers_in_lists(side.array)) is not None:
            yield from _of_lists(name, *lists)
        elif name in roles.categorical or side.kind == "tags":
            kind = Tags if side.kind == "tags" else Categories
            yield name, _of_labels(name, kind.convert(side, {}))
        elif side.stored.scalars is not None:
            yield name, of_numbers(name, side.stored.kind, side.stored.scalars)
        else:
            units = Notation.of(side).every_unit() if side.kind == "number" else []
            style = {**styles.get(name, {}), "units": units}
            yield name, _of_strings(side, style)
            if units:
                yield f"unit of {name}", _of_labels(name, Units.convert(side, style))


def of_numbers(column: str, kind: str, values: Floats) -> Values:
    """Single precision, and errors in the last digits, are rounded away as far as they show."""
    wide = values.astype(np.float64)
    compiled(hashing.round_significant)(wide, 7 if values.itemsize < 8 else 12)
    hashes, labels = sketches.of_numbers(wide), None
    if (infinite := np.isinf(wide)).any():  # No arithmetic works on them, so they are words.
        labels = np.where(infinite, np.where(wide > 0, "inf", "-inf"), None)  # type: ignore[call-overload]
        wide[infinite] = np.nan
    return Values(column, kind, hashes, wide, labels)


def _of_labels(name: str, column: Categories) -> Values:
    hashes = np.append(sketches.of_texts(column.levels), np.uint64(0))[column.codes]
    labels = np.append(column.levels, None)[column.codes]  # type: ignore[call-overload]
    return Values(name, column.kind, hashes, np.full(len(column), np.nan), labels)


def _of_strings(side: ColumnParser, style: Style) -> Values:
    labels = _of_labels(side.name, Categories.convert(side, style))
    found = [k for k, _ in side.census.most_common() if issubclass(KINDS[k], Numbers)]
    if not found or has_long_integers(side):
        return labels
    try:
        scalars: Any = KINDS[found[0]].convert(side, style).scalars
    except InputError:
        if side.kind == found[0]:
            raise
        return labels  # A few labels merely look like numbers or dates.
    numbers = of_numbers(side.name, found[0], scalars)
    words = np.isnan(scalars) & (labels.hashes > 0)
    hashes = np.where(words, labels.hashes, numbers.hashes)
    return replace(numbers, hashes=hashes, labels=np.where(words, labels.labels, numbers.labels))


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
