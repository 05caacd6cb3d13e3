"""Each monitored column as a key for every distinct value, and as some numbers to rank."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple
from zlib import crc32

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats, Ints
from gramless.inference.monitor import exact
from gramless.kernels import _scales
from gramless.kernels._documents import WORD
from gramless.linalg.factors import principal_axes
from gramless.tables import spelling
from gramless.tables.columns import Column, Numbers, Strings, Table, Vectors
from gramless.tables.kinds import Kind, Reading, Style

_CATEGORIES = 12
_WORDS = 512
_AXES = 12
_WORD = re.compile(WORD)


class Stray(NamedTuple):
    row: int
    column: str
    text: str

    def notice(self, where: str) -> str:
        return (
            f"{where} has {self.text!r} in column {self.column!r}, which is not of the reference's "
            "kind. Such cells count as missing."
        )


def _nothing() -> Floats:
    return np.zeros(0)


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    kind: Kind
    style: Style
    names: list[str] = field(default_factory=list)
    """The commonest categories, or words."""
    centre: Floats = field(default_factory=_nothing)
    scale: Floats = field(default_factory=_nothing)
    axes: Floats = field(default_factory=_nothing)
    """Of vectors or of counts of words, which are centred and scaled first."""

    @classmethod
    def fit(cls, reading: Reading, kind: Kind, training: Column) -> Source:
        source = cls(reading.name, kind, reading.style(kind))
        if isinstance(training, Numbers):
            return source
        if isinstance(training, Vectors):
            points = np.where(np.isfinite(training.values), training.values, np.nan).astype(float)
            points[:, np.isnan(points).all(axis=0)] = 0
            centre = np.nanmedian(points, axis=0)
            scale = _scales.spreads(np.nan_to_num(points - centre).clip(-1e100, 1e100))
        elif kind == "text":
            texts = training.levels[training.codes[~training.missing]]
            counts = Counter(word for text in texts for word in sorted(_words(text)))
            source = replace(source, names=[word for word, _ in counts.most_common(_WORDS)] or [""])
            centre, scale = np.zeros(len(source.names)), np.ones(len(source.names))
        else:
            common = np.argsort(-training.counts, kind="stable")[:_CATEGORIES]
            return replace(source, names=list(training.levels[common[training.counts[common] > 1]]))
        source = replace(source, centre=centre, scale=scale)
        return replace(
            source, axes=exact.weight(principal_axes(source._points(training), _AXES)[0])
        )

    @property
    def channels(self) -> list[str]:
        """What each of the `numbers` is."""
        if self.kind not in ("vector", "text"):
            return [self.name] * (self.kind in ("number", "boolean", "time"))
        whole = "the length" if self.kind == "text" else "the distance from the centre"
        parts = [whole, "the novelty", *(f"component {k + 1}" for k in range(self.axes.shape[1]))]
        return [f"{part} of {self.name}" for part in parts]

    @property
    def flags(self) -> list[str]:
        """The categories that get features of their own."""
        return self.names if self.kind == "category" else []

    def read(self, table: Table) -> Column:
        found = (reading := Reading(self.name, table, self.style)).convert(self.kind)
        length = found.values.shape[1] if isinstance(found, Vectors) else 0
        if length and length != len(self.centre) and not found.missing.all():
            raise InputError(
                f"{reading.where} has vectors of length {length}, and the reference "
                f"{len(self.centre)}."
            )
        return found

    def stray(self, table: Table, read: Column) -> Stray | None:
        """The first word that had to count as missing."""
        raw = table.columns[self.name]
        if not (isinstance(raw, Strings) and (lost := read.missing & ~raw.missing).any()):
            return None
        return Stray(int(lost.argmax()), self.name, raw.levels[raw.codes[lost.argmax()]][:60])

    def numbers(self, column: Column) -> Floats:
        """(rows, channels), with NaN where the column is missing."""
        if isinstance(column, Numbers):
            return column.values[:, None].astype(float)
        if not self.channels:
            return np.zeros((len(column), 0))
        points = self._points(column)
        squares, components = (points * points).sum(axis=1), points @ self.axes
        if isinstance(column, Strings):
            size = column.spread([len(text) for text in column.levels])
            novelty = 1 - squares / column.spread([len(_words(t)) or 1 for t in column.levels])
        else:
            size, novelty = squares, squares - sum(part * part for part in components.T)
        return np.where(column.missing[:, None], np.nan, np.c_[size, novelty, components])

    def keys(self, column: Column, numbers: Floats) -> Ints:
        """Equal for equal values, and 0 only where missing. Numbers are taken to about 7 digits."""
        if isinstance(column, Strings):
            return np.array([*map(key, column.levels), 0])[column.codes]
        with np.errstate(over="ignore"):
            bits = (numbers[:, 0].astype(np.float32) + np.float32(0)).view(np.uint32)
        return np.where(column.missing, 0, bits.astype(np.int64) + 1)

    def _points(self, column: Column) -> Floats:
        if isinstance(column, Vectors):
            with np.errstate(over="ignore"):
                return exact.value(np.nan_to_num((column.values - self.centre) / self.scale))
        assert isinstance(column, Strings)
        places = {word: place for place, word in enumerate(self.names)}
        used, codes = np.unique(column.codes, return_inverse=True)
        points = np.zeros((len(used), len(places)))
        for row, text in zip(points, np.append(column.levels, "")[used], strict=True):
            row[[places[word] for word in _words(text) & places.keys()]] = 1
        return points[codes]


def key(text: str) -> int:
    return crc32(spelling.numeral(text).encode(errors="surrogatepass")) + 1


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
