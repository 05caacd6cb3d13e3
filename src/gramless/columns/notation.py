"""How a column of strings writes its numbers: their decimal mark, and the unit beside them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gramless.columns.base import FEW_VALUES, Sides, Style
from gramless.columns.raw import RawColumn
from gramless.common.cached import cached_property
from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.sources.parse_numbers import CURRENCY, MARKS, SCALES, both_ways

_SUFFIX = re.compile(r"(?<=\d) ?°?[^\W\d_]{1,5}(?:/[^\W\d_]{1,3})?$")
_SCALED = re.compile(r"([-+]?[\d.,]*\d)([kKMB]|bn)")
_GROUPED = re.compile(r"\d[.,]\d{2,3}[.,]\d")
_SYMBOLS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_SOME = 200
"""A unit, or another column's mark, is judged from this many distinct strings: a round figure."""


class Notation:
    """The distinct strings of one column, each read with either decimal mark."""

    def __init__(self, side: RawColumn, style: Style, most: int | None = None) -> None:
        self._table, self._where = side.table, side.where
        self._siblings = side.siblings
        self._texts: list[str] = [] if side.is_decoded else side.strings.levels[:most].tolist()
        known = {unit for unit in style.get("units", ()) if not CURRENCY.fullmatch(unit)}
        # An older style may have a letter such as K for its unit.
        self._scaled = bool(style.get("scaled") or (not known and _are_scaled(self._texts[:_SOME])))
        self._suffixes = set() if self._scaled else _suffixes(self._texts[:_SOME]) | known
        self._numbers, self._letters = self._texts, [""] * len(self._texts)
        if self._scaled:
            self._numbers = list(map(_with_an_exponent, self._texts))
        elif self._suffixes:
            found = (match[0].strip() if (match := _SUFFIX.search(t)) else "" for t in self._texts)
            self._letters = [unit if unit in self._suffixes else "" for unit in found]
            pairs = zip(self._texts, self._letters, strict=True)
            self._numbers = [text.removesuffix(unit).rstrip() for text, unit in pairs]
        self.readings = both_ways(self._numbers)

    @classmethod
    def of(cls, side: RawColumn, style: Style | None = None) -> Notation:
        """Return the notation of a side, which is worked out once."""
        own: Notation = side.memo.get(cls) or side.memo.setdefault(cls, cls(side, {}))
        style = style or {}
        new = [
            u for u in style.get("units", ()) if not (u in own._suffixes or CURRENCY.fullmatch(u))
        ]
        return cls(side, style) if new or (style.get("scaled") and not own._scaled) else own

    @classmethod
    def fit_styles(cls, sides: Sides) -> list[Style]:
        """Learn each side's decimal mark and units. One 1,250,000 settles the mark for both."""
        each = list(map(cls.of, sides))
        proved = {notation._proved_mark for notation in each} - {None}
        shared = proved.pop() if len(proved) == 1 else None
        units = sorted({unit for notation in each for unit in notation.units if unit})
        style = {"units": units} | ({"scaled": True} if any(one._scaled for one in each) else {})
        return [{"decimal": one._mark({"decimal": shared}), **style} for one in each]

    @cached_property
    def units(self) -> list[str]:
        """The unit or the currency of each string that is a number, or an empty string."""
        numeric = ~np.isnan(np.fmax(*self.readings))
        signs = (match[0] if (match := CURRENCY.search(text)) else "" for text in self._numbers)
        found = zip(self._letters, signs, numeric, strict=True)
        return [_SYMBOLS.get(a or b, a or b) if is_number else "" for a, b, is_number in found]

    def every_unit(self) -> list[str]:
        """Return the units of the numbers, with any that first come far down the column."""
        unread = np.flatnonzero(np.isnan(np.fmax(*self.readings)))[:_SOME].tolist()
        return sorted({*self.units, *_suffixes([self._texts[k] for k in unread])} - {""})

    def values(self, style: Style) -> Floats:
        """Return the value of each string. One in another unit than the style's is NaN."""
        point, comma = self.readings
        usual = self._table.point_is_usual and not (np.abs(point) > np.abs(comma)).any()
        if not usual and (doubt := self.doubt(style)):
            raise doubt
        first, other = (comma, point) if self._mark(style) == "," else (point, comma)
        values: Floats = np.where(np.isnan(first), other, first)
        if known := style.get("units"):
            values[np.array([bool(unit) and unit not in known for unit in self.units], bool)] = (
                np.nan
            )
        return values

    def doubt(self, style: Style) -> InputError | None:
        """Return the error to raise if a number has a decimal mark that nothing settles."""
        point, comma = self.readings
        if not len(unclear := np.flatnonzero(self._unclear)) or self._mark(style):
            return None
        place = int(unclear[np.argmax(point[unclear] - comma[unclear])])
        return InputError(
            f"{self._where} has {self._texts[place]!r}, which could be {point[place]:g} or "
            f"{comma[place]:g}. Name the decimal mark, '.' or ',', with `decimal`."
        )

    def _mark(self, style: Style) -> str | None:
        found = self._evident_mark or self._table.options.decimal
        if not found and self._unclear.any():
            found = self._mark_of_the_file
        return found or style.get("decimal")

    @property
    def _unclear(self) -> Floats:
        return np.asarray(
            (self.readings[0] < self.readings[1]) | (self.readings[0] > self.readings[1])
        )

    @cached_property
    def _evident_mark(self) -> str | None:
        """The mark with which more of the strings can be read, if that is more than a slip."""
        point, comma = np.isnan(self.readings).sum(axis=1)
        plain = abs(point - comma) > self._unclear.sum() / 20
        return MARKS[int(comma < point)] if plain else self._proved_mark

    @cached_property
    def _proved_mark(self) -> str | None:
        """The mark that even one value such as 1,250,000 or 1,250.5 proves, if there is one."""
        point, comma = ~np.isnan(self.readings)
        marks = [np.flatnonzero(only) for only in (point & ~comma, comma & ~point)]
        for mark, own, other in zip(MARKS, marks, marks[::-1], strict=True):
            if not len(other) and any(_GROUPED.search(self._numbers[place]) for place in own):
                return mark
        return None

    @cached_property
    def _mark_of_the_file(self) -> str | None:
        """The mark that the other columns of a text file show, if they agree."""
        marks = set()
        for side in self._siblings():
            if _has_decimal_points(side):
                return "."
            some = Notation(side, {}, _SOME)
            if 2 * np.isnan(np.fmax(*some.readings)).sum() < some.readings.shape[1]:
                marks.add(some._evident_mark)
        return next(iter(marks - {None})) if len(marks - {None}) == 1 else None


def _has_decimal_points(side: RawColumn) -> bool:
    """Return whether the column is text that plainly holds numbers, some with fractions."""
    if side.stored.kind != "number" or not side.has_text:
        return False
    values = side.stored.identities()
    return bool(np.any(values > np.floor(values)))


def _are_scaled(texts: Sequence[str]) -> bool:
    """Return whether strings such as 900K are counts, and not a few labels such as 4K or 12B."""
    scaled = [match[1] for match in map(_SCALED.fullmatch, texts) if match]
    varied = len(scaled) > FEW_VALUES // 2 or not all(map(str.isdecimal, scaled))
    return varied and len(scaled) + sum(text[-1:].isdecimal() for text in texts) > 0.9 * len(texts)


def _with_an_exponent(text: str) -> str:
    match = _SCALED.fullmatch(text)
    return f"{match[1]}e{SCALES[match[2].lower()]}" if match else text


def _suffixes(texts: Sequence[str]) -> set[str]:
    """Return the few units that nearly all of many strings such as "3.5 kg" end in, if any."""
    # The letter of $1.2M is a part of the amount.
    endings = (_SUFFIX.search(text) for text in texts if not CURRENCY.match(text))
    found = Counter(match[0] for match in endings if match).most_common(4)
    # Seats such as 12A and 12B are no quantities, so each of several units needs two characters.
    kept = [(unit, count) for unit, count in found if len(unit) > 1 or count >= 0.9 * len(texts)]
    total = sum(count for _, count in kept)
    return {unit.strip() for unit, _ in kept} if total > 20 and total >= 0.9 * len(texts) else set()


class MarksOfParts:
    """Checks that the parts of one table, which are read in turn, agree on their decimal marks."""

    def __init__(self) -> None:
        self._evident, self._assumed = dict[str, set[str]](), dict[str, set[str]]()

    def check(self, side: RawColumn, style: Style) -> None:
        evident, assumed = (
            own.setdefault(side.name, set()) for own in (self._evident, self._assumed)
        )
        if side.is_decoded:
            evident.update(["."] if _has_decimal_points(side) else [])
        elif mark := (notation := Notation.of(side, style))._evident_mark:
            evident.add(mark)
        elif notation._unclear.any() and not side.table.options.decimal:
            assumed.add(notation._mark(style) or ".")
        if assumed and len(evident | assumed) > 1:
            raise InputError(
                f"{side.where} and earlier rows would be read with different decimal marks. Name "
                "the mark, '.' or ',', with `decimal`."
            )
