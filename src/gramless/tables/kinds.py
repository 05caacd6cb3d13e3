"""What a column holds, judged from its values, and the column converted to that kind."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats, Ints
from gramless.kernels._rows import LARGEST
from gramless.tables import spelling
from gramless.tables.columns import Column, Numbers, Strings, Table, Vectors, listed

Kind: TypeAlias = Literal[
    "number", "boolean", "time", "category", "text", "vector", "type", "presence"
]
"""Of values that can't be compared, such as numbers with words, only the "type" is. Of keys and
dates, only their "presence"."""

_DIRT = 0.05
"""The share of cells that may be something else in a column of numbers or dates."""
_TRUTH = {"true": 1.0, "false": 0.0}
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]{1,3}|\S+")  # Some scripts have no spaces.


@dataclass(frozen=True)
class Style:
    """How a column spells its values. A few rows of it can't be relied on to show that."""

    decimal: str | None = None
    unit: str = ""
    day_first: bool | None = None


@dataclass(frozen=True, eq=False)
class Reading:
    """One table's column, with each distinct string parsed at most once."""

    name: str
    table: Table
    known: Style = Style()
    """What other rows of the column have shown."""

    def style(self, kind: Kind) -> Style:
        if kind == "time":
            return Style(day_first=self._day_first)
        return Style(self._mark, self._unit) if kind == "number" else Style()

    @property
    def column(self) -> Column:
        return self.table.columns[self.name]

    @property
    def where(self) -> str:
        return f"Column {self.name!r} of {self.table.name}"

    @cached_property
    def census(self) -> Counter[Kind]:
        """The rows that hold each kind of value. Words count as "category"."""
        if isinstance(self.column, Strings):
            census: Counter[Kind] = Counter()
            for kind, rows in zip(self._level_kinds, self.column.counts.tolist(), strict=True):
                census[kind] += rows
            return +census
        return +Counter[Kind]({self.column.kind: int((~self.column.missing).sum())})

    @property
    def kind(self) -> Kind | None:
        """The kind of most values, if there are any."""
        return next((kind for kind, _ in self.census.most_common(1)), None)

    def strays(self, kind: Kind) -> list[str]:
        """The distinct strings that aren't of this kind."""
        if not isinstance(self.column, Strings):
            return []
        levels = zip(self.column.levels, self._level_kinds, self.column.counts, strict=True)
        return [text for text, its, rows in levels if rows and not _alike(its, kind)]

    def convert(self, kind: Kind) -> Column:
        """The column as this kind. Values that aren't of it become missing."""
        column = self.column
        if kind == "type":
            return self._types()
        if kind == "presence":
            return Strings(-column.missing.astype(int), np.array(["present"], object), "category")
        if kind in ("category", "text"):
            return replace(self._strings(), kind="text" if kind == "text" else "category")
        if kind == "vector" and column.missing.all():
            return Vectors(np.full((len(column), 1), np.nan, np.float32))
        if kind == "vector" and isinstance(column, Vectors):
            return column
        if kind == "vector" or isinstance(column, Vectors):
            raise InputError(f"{self.where} holds {self.kind} values, where {kind}s are needed.")
        if isinstance(column, Numbers):
            return Numbers(column.values, kind)
        if kind == "time":
            return Numbers(
                column.spread(spelling.seconds(self._levels, self.where, self._day_first)), kind
            )
        return Numbers(column.spread(self._level_values()), kind)

    def measurements(self) -> Floats:
        """For a column that must be numbers: in float64, with NaN where it is missing."""
        kind = common_kind([self])
        if self.kind and kind not in ("number", "boolean", "time"):
            words = f", such as {listed(self.strays('number')[:2])}" * (kind == "category")
            raise InputError(
                f"{self.where} holds {kind} values{words}, and must be numbers. Code two classes "
                "as 0 and 1."
            )
        values = self.convert(kind if self.kind else "number")
        assert isinstance(values, Numbers)
        if (huge := np.abs(found := values.values.astype(np.float64)) >= LARGEST).any():
            raise InputError(f"{self.where} has {found[huge][0]} in row {huge.argmax() + 1:,}.")
        return found

    @cached_property
    def _levels(self) -> Sequence[str]:
        return list(self.column.levels) if isinstance(self.column, Strings) else []

    @cached_property
    def _unit(self) -> str:
        return self.known.unit or spelling.unit(self._levels)

    @property
    def _day_first(self) -> bool | None:
        known = self.known.day_first
        return spelling.is_day_first(self._levels) if known is None else known

    @cached_property
    def _readings(self) -> Floats:
        return spelling.numbers(text.removesuffix(self._unit) for text in self._levels)

    @cached_property
    def _level_kinds(self) -> list[Kind]:
        def other(text: str) -> Kind:
            if text.lower() in _TRUTH:
                return "boolean"
            return "time" if spelling.is_date(text) else "category"

        numeric = ~np.isnan(np.fmax(*self._readings))
        return ["number" if n else other(t) for t, n in zip(self._levels, numeric, strict=True)]

    @cached_property
    def doubt(self) -> InputError | None:
        """The error to raise if the column has a number whose decimal mark nothing settles."""
        point, comma = self._readings
        with np.errstate(invalid="ignore"):
            unclear = np.flatnonzero(np.abs(point - comma) > 0)
        if self._mark is not None or not len(unclear):
            return None
        place = int(unclear[np.argmax(point[unclear] - comma[unclear])])
        return InputError(
            f"{self.where} has {self._levels[place]!r}, which could be {point[place]:g} or "
            f"{comma[place]:g}. Name the decimal mark with --decimal . or --decimal ,"
        )

    @property
    def _mark(self) -> str | None:
        return spelling.evident_mark(self._readings) or self.table.decimal or self.known.decimal

    def _level_values(self) -> Floats:
        (point, comma), mark = self._readings, self._mark
        if self.doubt and (not self.table.point_is_usual or (np.abs(point) > np.abs(comma)).any()):
            raise self.doubt
        usual, other = (comma, point) if mark == "," else (point, comma)
        values: Floats = np.where(np.isnan(usual), other, usual)
        for place in np.flatnonzero(np.isnan(values)).tolist():
            values[place] = _TRUTH.get(self._levels[place].lower(), np.nan)
        return values

    def _strings(self) -> Strings:
        column = self.column
        if isinstance(column, Vectors):
            raise InputError(f"{self.where} holds vectors, which can't be read as categories.")
        if isinstance(column, Numbers):
            values, codes = np.unique(column.values, return_inverse=True)
            return Strings.coded(codes, (_label(value, column.kind) for value in values))
        spelt = zip(self._levels, self._level_kinds, strict=True)
        return Strings.coded(column.codes, (t.lower() if k == "boolean" else t for t, k in spelt))

    def _types(self) -> Strings:
        column = self.column
        if isinstance(column, Strings):
            names = [f"<{kind}>".replace("category", "string") for kind in self._level_kinds]
            return replace(Strings.coded(column.codes, names), kind="category")
        length = f" of {column.values.shape[1]}" if isinstance(column, Vectors) else ""
        return Strings(
            -column.missing.astype(int), np.array([f"<{column.kind}{length}>"], object), "category"
        )


def common_kind(sides: Sequence[Reading]) -> Kind:
    """The kind as which a column is compared. It is judged on the sides' rows together."""
    census = sum((side.census for side in sides), Counter[Kind]())
    if not census:
        return "vector" if any(isinstance(side.column, Vectors) for side in sides) else "category"
    usual, rows = census.most_common(1)[0][0], census.total()
    if "vector" in census:
        lengths = {
            s.column.values.shape[1] for s in sides if s.kind and isinstance(s.column, Vectors)
        }
        return "vector" if len(census) == len(lengths) == 1 else "type"
    if not all(_alike(side.kind or usual, usual) for side in sides) and _all_pure(sides):
        return "type"
    if any(side.column.kind == "category" for side in sides) and usual != "time":
        return "category"
    kind: Kind
    for kind in ("number", "time"):
        dirt = sum(count for its, count in census.items() if not _alike(its, kind))
        if dirt <= max(1, _DIRT * rows) and 2 * dirt < rows:
            return "boolean" if not census["number"] and kind == "number" else kind
    # A word or two that stand for "no value" can be common, among many different numbers.
    words = {text for side in sides for text in side.strays("number")}
    if len(words) <= 2 and not census["time"] and sum(map(_distinct, sides)) > 40:
        return "number"
    return "text" if _is_prose(sides) else "category"


def _alike(one: Kind, other: Kind) -> bool:
    return one == other or {one, other} == {"number", "boolean"}


def _all_pure(sides: Sequence[Reading]) -> bool:
    """Whether each side is all of one kind, and has too many values for them to be labels."""
    pure = all(max(s.census.values(), default=0) >= (1 - _DIRT) * s.census.total() for s in sides)
    return pure and sum(map(_distinct, sides)) > 40


def _distinct(side: Reading) -> int:
    if isinstance(side.column, Strings):
        return int(np.count_nonzero(side.column.counts))
    return len(np.unique(side.column.values))


def _is_prose(sides: Sequence[Reading]) -> bool:
    distinct, rows = sum(map(_distinct, sides)), sum(side.census.total() for side in sides)
    columns = [side.column for side in sides if isinstance(side.column, Strings)]
    texts = [text for c in columns for text in c.levels[_spaced(np.flatnonzero(c.counts))]]
    words = sum(len(_WORD.findall(text)) for text in texts)
    return bool(texts) and words >= 3 * len(texts) and distinct > min(rows / 2, 400)


def _spaced(places: Ints) -> Ints:
    return places[:: len(places) // 1000 + 1]


def _label(value: np.floating, kind: str) -> str | None:
    if np.isnan(value):
        return None
    if kind == "boolean":
        return "true" if value else "false"
    if kind == "time" and np.isfinite(value):
        return str(np.datetime64(round(value), "s")).replace("T", " ").removesuffix(" 00:00:00")
    return str(value + 0).removesuffix(".0")
