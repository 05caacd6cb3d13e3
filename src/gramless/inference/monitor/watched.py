"""Each monitored column as a key for every distinct value, and as some numbers to rank."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Self
from zlib import crc32

import numpy as np

from gramless.columns.base import Column
from gramless.columns.category import MOST_FLAGS, Categories, key_of
from gramless.columns.cells import commonest
from gramless.columns.schema import Field, field_of_version_1
from gramless.columns.text import Texts
from gramless.common import privacy
from gramless.common.errors import InputError
from gramless.common.types import Floats, Ints
from gramless.inference.monitor import exact
from gramless.linalg.factors import principal_axes

_WORDS, _AXES = 512, 12
"""The most words of a document, and principal axes of a vector or a document. They are round
figures, few enough for the products with the axes to stay exact and quick.
"""
REMEMBERED_CELLS, LONGEST_REMEMBERED = 2**14, 200
"""This many strings of up to this length take under 20 MB. Both are round figures."""


@dataclass(frozen=True, eq=False)
class Watched:
    """A column of numbers. Subclasses watch the other forms of column."""

    reader: Field
    names: list[str] = field(default_factory=list)
    """The commonest categories, or hashes of the commonest words."""
    centre: Floats = field(default_factory=lambda: np.zeros(0))
    scale: Floats = field(default_factory=lambda: np.zeros(0))
    axes: Floats = field(default_factory=lambda: np.zeros(0))
    """The principal axes of vectors or of counts of words, which are centred and scaled first."""

    @classmethod
    def fit(cls, reader: Field, training: Any) -> Self:
        return cls(reader)

    @property
    def name(self) -> str:
        return self.reader.name

    @property
    def channels(self) -> list[str]:
        """The name of each column that `numbers` returns."""
        return [self.name]

    @property
    def flags(self) -> list[str]:
        """The categories that get features of their own."""
        return []

    def check(self, column: Any, where: str) -> None:
        """Refuse a column that can't be watched."""

    def numbers(self, column: Any) -> Floats:
        """Return an array (rows, channels), with NaN where the column is missing."""
        return np.asarray(column.values[:, None], float)

    def keys(self, column: Any, of_channels: Ints) -> Ints:
        """Return keys that are equal for equal values, to about 7 digits, and 0 only if missing.

        `of_channels` has such keys for each of the column's channels, as (channels, rows).
        """
        return np.asarray(of_channels[0])

    def key(self, label: str) -> int:
        return (_key.__wrapped__ if len(label) > LONGEST_REMEMBERED else _key)(self, label)

    def show(self, column: Any, exactly: bool) -> str | None:
        """Write the value of a column of one row, if that says anything and isn't private."""
        return str(column.write(float(column.values[0]), 7 if exactly else 3))

    def concealed(self) -> Self:
        """Return this column as a state of version 3 stores it."""
        return self


@lru_cache(REMEMBERED_CELLS)
def _key(source: Watched, label: str) -> int:
    if label.startswith(privacy.ALIAS) and label[1:].isdecimal():
        return int(label[1:])
    return crc32(key_of(label, source.reader.styles[0]).encode(errors="surrogatepass")) + 1


class WatchedLabel(Watched):
    @classmethod
    def fit(cls, reader: Field, training: Categories) -> Self:
        common = commonest(training.counts, MOST_FLAGS, training.counts > 1)
        return cls(reader, list(training.levels[common])).concealed(training.counts[common])

    def concealed(self, counts: Ints | None = None) -> Self:
        """A category that may not be named is known by its key."""
        rows = np.full(len(self.names), privacy.FEWEST_ROWS) if counts is None else counts
        names = [
            name if privacy.can_be_named(name, own) else f"{privacy.ALIAS}{self.key(name)}"
            for name, own in zip(self.names, rows.tolist(), strict=True)
        ]
        return replace(self, names=names)

    @property
    def channels(self) -> list[str]:
        return []

    @property
    def flags(self) -> list[str]:
        return self.names

    def numbers(self, column: Column) -> Floats:
        return np.zeros((len(column), 0))

    def keys(self, column: Categories, of_channels: Ints) -> Ints:
        return np.array([*map(self.key, column.levels.tolist()), 0]).take(column.codes)

    def show(self, column: Column, exactly: bool) -> str | None:
        """Few rows may raise an alarm, so a new label is named only among a few common ones."""
        few = len(self.names) < min(MOST_FLAGS, 2 * sum(map(privacy.can_be_named, self.names)))
        label = column.show(0)
        named = (few or label in self.names) and privacy.can_be_named(label)
        return repr(label[:60]) if named else None


class WatchedVector(Watched):
    size_name = "the distance from the centre"

    @classmethod
    def fit(cls, reader: Field, training: Any) -> Self:
        return cls(reader, [], *training.middle_and_spreads())._with_axes(training)

    @property
    def channels(self) -> list[str]:
        components = (f"component {k + 1}" for k in range(self.axes.shape[1]))
        return [f"{part} of {self.name}" for part in (self.size_name, "the novelty", *components)]

    def check(self, column: Any, where: str) -> None:
        length = column.values.shape[1]
        if len(self.centre) != length and not column.missing.all():
            raise InputError(
                f"{where} has vectors of length {length}, and the reference {len(self.centre)}."
            )

    def numbers(self, column: Any) -> Floats:
        points = self._points(column)
        squares, components = (points * points).sum(axis=1), points @ self.axes
        parts = *self._size_and_novelty(column, squares, components), components
        return np.where(column.missing[:, None], np.nan, np.column_stack(parts))

    def show(self, column: Any, exactly: bool) -> str | None:
        return None

    def _with_axes(self, training: Any) -> Self:
        return replace(self, axes=exact.weight(principal_axes(self._points(training), _AXES)[0]))

    def _points(self, column: Any) -> Floats:
        with np.errstate(over="ignore"):
            return exact.value(np.nan_to_num((column.values - self.centre) / self.scale))

    def _size_and_novelty(self, column: Any, squares: Floats, components: Floats) -> list[Floats]:
        return [squares, squares - sum(part * part for part in components.T)]


class WatchedDocument(WatchedVector):
    """A document is a vector of the words that it has, and also a label."""

    size_name = "the length"
    check, keys = Watched.check, WatchedLabel.keys

    @classmethod
    def fit(cls, reader: Field, training: Texts) -> Self:
        words = list(map(privacy.alias, training.vocabulary(_WORDS)))
        return cls(reader, words, np.zeros(len(words)), np.ones(len(words)))._with_axes(training)

    def concealed(self) -> Self:
        return replace(self, names=list(map(privacy.alias, self.names)))

    def _points(self, column: Texts) -> Floats:
        return np.asarray(column.mentions(self.names, privacy.alias).toarray())

    def _size_and_novelty(self, column: Texts, squares: Floats, components: Floats) -> list[Floats]:
        words = column.spread([len(column.words(text)) or 1 for text in column.levels])
        return [column.lengths(), 1 - squares / words]


FORMS: dict[str, type[Watched]] = {
    "scalar": Watched,
    "label": WatchedLabel,
    "vector": WatchedVector,
    "document": WatchedDocument,
}


def of_version_1(name: str, kind: str, style: Any, **fitted: Any) -> Watched:
    """Build a watched column from the fields that version 1 of the state file stored."""
    reader = field_of_version_1(name, kind, style, fitted["names"])
    return FORMS[reader.form](reader, **fitted).concealed()


def of_version_2(form: str, **fitted: Any) -> Watched:
    """Build a watched column from version 2, which named every word and address."""
    return FORMS[form](**fitted).concealed()
