"""The kind of column that holds dates and times, as seconds since 1970."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from gramless.columns import date_codes
from gramless.columns.base import Column, Sides, Style, is_mostly
from gramless.columns.number import Numbers, has_long_integers
from gramless.columns.raw import RawColumn
from gramless.common import wording
from gramless.common.types import Array, Floats, Ints
from gramless.sources import arrow
from gramless.sources.parse_numbers import without_na

_MONTH = r"(?:jan|feb|m[aä]r|apr|ma[yi]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}\.?"
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}"
_YEAR, _DAY = r"(?:1[6-9]|2[0-2])\d\d", r"[0-3]?\d(?:st|nd|rd|th)?"
_ZONE = r"(?:\s?(?:z|utc|[a-z]{2,3}t))?(?:\s?[-+]\d\d:?\d{0,2})?"
_CLOCK = rf"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[ap]\.?m\.?)?{_ZONE}"
_NUMERIC_DATE = re.compile(rf"([0-3]?\d)([-/.])([0-3]?\d)\2(?:{_YEAR}|\d\d)\b")
_CALENDAR_FORMS = (
    rf"{_YEAR}[-/.][01]?\d[-/.][0-3]?\d",
    rf"{_YEAR}[-/][01]\d|[01]\d/{_YEAR}|{_YEAR}[01]\d[0-3]\d(?=[ t])",
    rf"[0-3]?\d[-/.] ?[0-3]?\d[-/.] ?{_YEAR}",
    r"[0-3]?\d[-/][0-3]?\d[-/]\d\d|[0-3]\d\.[01]\d\.\d\d",  # But 2.1.10 is a version.
    rf"(?:{_DAY}\.?[-/ ]?)?{_MONTH}[-/, ]{{0,2}}(?:{_YEAR}|\d\d)",
    rf"{_MONTH} +{_DAY},? (?:{_CLOCK} )?{_YEAR}",
)
_DATE = re.compile(
    rf"(?:{_WEEKDAY},? )?(?:{'|'.join(_CALENDAR_FORMS)})(?:,?[ t]{_CLOCK})?|{_CLOCK}",
    re.IGNORECASE,
)
_CLOCK_PARTS = re.compile(rf"\d\d?:\d\d(:\d\d(?:[.,]\d+)?)?(\s?[ap]\.?m\.?)?({_ZONE})(?![a-z])")
_PLACEHOLDERS = [
    (re.compile(part), placeholder)
    for part, placeholder in [
        (r"(?<=\d)t(?=hh)", "T"),
        (rf"^{_WEEKDAY}", "Weekday"),
        (_MONTH, "Month"),
        (r"\d{8}", "YYYYMMDD"),
        (r"\d{4}", "YYYY"),
        (r"\d+([-/.] ?)\d+(?=[-/.])", r"N\1N"),
        (r"(?<=YYYY[-/.])\d+|\d+(?=/YYYY)", "MM"),
        (rf"(?<=MM.)\d+|{_DAY}(?=.*(?:Month|YYYY))", "DD"),
        (r"\d+", "YY"),
    ]
]
"""What `spelling` writes for each part of a date. Each rule sees the work of those before it."""
_SENTINEL = re.compile(rf"(?:000[01]-0[01]-0[01]|9999-\d\d-\d\d)(?:[ T]{_CLOCK})?|-?infinity", re.I)
_ISO = re.compile(rf"{_YEAR}-\d\d-\d\d")
_CLOCK_NAME = re.compile(r"(?i)t|ts|(date)?_?time(stamp)?|date|year|month|week|day|step|elapsed.*")
FIRST_DAY, LAST_DAY = -62_135_596_800.0, 253_402_214_400.0
"""These are 0001-01-01 and 9999-12-31, which also stand for the infinite dates of a database."""
_UNITS = *date_codes.PER_SECOND, "days"


class InSeconds(Numbers):
    """A kind that JSON and spreadsheets store as a plain count of a unit that they don't name."""

    days_start: ClassVar[float] = 0
    """The value in seconds from which a spreadsheet counts its days."""

    @classmethod
    def _notations(cls, sides: Sides) -> list[Style]:
        """Learn each side's style. Plain numbers take the unit that best fits the other side."""
        styles = [dict(style) for style in super()._notations(sides)]
        spelt = [side for side in sides if side.kind not in (None, "number")]
        for side, style in zip(sides, styles, strict=True):
            if spelt and side.kind == "number":
                counts = Numbers._as_written(side, style)
                typical = _size(cls._as_written(spelt[0], cls._order(sides)))
                misfit = {u: abs(_size(cls._seconds(counts, u)) - typical) for u in _UNITS}
                style["counts"] = unit = min(misfit, key=misfit.__getitem__)
                if unit == "milliseconds" and not (counts % 1 > 0).any():
                    styles[sides.index(spelt[0])]["to_milliseconds"] = True
        return [
            {**style, **cls._order([side, *sides])}
            for side, style in zip(sides, styles, strict=True)
        ]

    @classmethod
    def _as_written(cls, side: RawColumn, style: Style) -> Floats:
        if unit := style.get("counts"):
            return cls._seconds(Numbers._as_written(side, style), unit)
        values = super()._as_written(side, style)
        return np.trunc(np.round(values * 1e3, 3)) / 1e3 if style.get("to_milliseconds") else values

    @classmethod
    def notices(cls, side: RawColumn, style: Style) -> Iterator[str]:
        if unit := style.get("counts"):
            yield f"{side.where} holds plain numbers, which are read as {cls.kind}s in {unit}."

    @classmethod
    def _order(cls, sides: Sides) -> Style:
        return {}

    @classmethod
    def _seconds(cls, counts: Floats, unit: str) -> Floats:
        if unit == "days":
            return np.round(counts * date_codes.DAY + cls.days_start, 6)
        return counts / date_codes.PER_SECOND[unit]

    def as_printed(self, number: float, digits: int) -> float:
        return number


class Times(InSeconds):
    kind = "time"
    is_quantity = False
    days_start = date_codes.SPREADSHEET_START

    @classmethod
    def decode(cls, side: RawColumn) -> Column | None:
        array = side.array
        if arrow.is_text(array) and any(map(_ISO.match, array[:20].drop_null().to_pylist())):
            cells = without_na(array, side.table.options.na)
            for zone in None, "UTC":
                with suppress(pa.ArrowInvalid):
                    cells[:200].cast(kind := pa.timestamp("us", zone))  # A failure is slow.
                    array = cells.cast(kind)
                    break
        elif pa.types.is_date(array.type):
            array = array.cast(pa.timestamp("ms"))
        plain = pa.types.is_timestamp(array.type) or pa.types.is_time(array.type)
        return cls(in_seconds(array).clip(FIRST_DAY, LAST_DAY)) if plain else None

    @classmethod
    def spells(cls, side: RawColumn, places: Ints) -> Sequence[bool]:
        texts = side.strings.levels[places]
        return [bool(_DATE.fullmatch(text) or _SENTINEL.fullmatch(text)) for text in texts]

    @classmethod
    def recognises(cls, sides: Sides) -> bool:
        """Return whether the values are dates, or are dates on one side and numbers on another."""
        return is_mostly({"time"}, sides) or {side.kind for side in sides} == {"time", "number"}

    @classmethod
    def _order(cls, sides: Sides) -> Style:
        """Learn whether the day comes first in 01/02/2024, from the first side that shows it."""
        for side in (side for side in sides if not side.is_decoded):
            day_first = date_codes.day_comes_first(map(_NUMERIC_DATE.match, side.strings.levels))
            if day_first is not None:
                return {"day_first": day_first}
        order = sides[0].table.options.date_order
        return {"day_first": order == "dmy"} if order else {}

    @classmethod
    def _parse(cls, side: RawColumn, style: Style) -> Floats:
        texts, day_first = side.strings.levels, style.get("day_first")
        day_first = cls._order([side]).get("day_first") if day_first is None else day_first
        numeric = filter(None, map(_NUMERIC_DATE.match, texts))
        if day_first is None and (unclear := [m for m in numeric if m[1] != m[3]]):
            example = unclear[0].string
            raise date_codes.unclear_order(f"{side.where} has dates such as {example!r}, and")
        return np.array([_seconds_of(text, bool(day_first)) for text in texts], float)

    @classmethod
    def write(cls, number: float, digits: int = 6) -> str:
        if not FIRST_DAY <= number <= LAST_DAY:
            return super().write(number, digits)
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=round(number))
        return moment.replace(tzinfo=None).isoformat(" ").removesuffix(" 00:00:00")

    @classmethod
    def write_step(cls, size: float) -> str:
        return wording.duration(float(f"{size:.3g}"), 3)

    @classmethod
    def label(cls, number: Any) -> str:
        if not np.isfinite(number):
            return str(number)
        unit: Any = "us" if number % 1 else "s"
        text = str(np.datetime64(round(number * (1e6 if number % 1 else 1)), unit))
        return text.replace("T", " ").removesuffix(" 00:00:00")


def in_seconds(array: Array) -> Floats:
    """Convert timestamps, times of day or durations, with one rounding whatever their unit."""
    ticks = array.cast(pa.int32() if array.type.bit_width == 32 else pa.int64())
    per_second = 1000 ** ("s", "ms", "us", "ns").index(array.type.unit)
    whole, part = np.divmod(arrow.to_numpy(ticks.fill_null(0)), per_second)
    return np.where(arrow.to_numpy(array.is_null()), np.nan, whole + part / per_second)


def is_named_as_time(name: str) -> bool:
    """Return whether a name is just that of a time, unlike air_time or birth_year."""
    return _CLOCK_NAME.fullmatch(name) is not None


def is_coded_time(name: str, sides: Sides, parts: Sequence[Column]) -> bool:
    """Return whether values are dates in some code: 20240131, 2024-W05, or days or seconds."""
    if any(map(has_long_integers, sides)):
        parts = [Numbers.convert(side, {}) for side in sides]
    numbers = [part.scalars for part in parts if part.scalars is not None]
    if not numbers:
        texts = [text for s in sides for text in s.strings.levels[:200][~s.blank[:200]]]
        return date_codes.labels_seem_dates(name, texts)
    values = np.concatenate([part[np.isfinite(part)] for part in numbers], dtype=float)
    return len(values) > 0 and date_codes.numbers_seem_dates(name, values)


def spelling(text: str) -> str | None:
    """Return the pattern in which a cell writes a date or a time, or None if it holds neither.

    All the cells that one format writes have one pattern, which keeps nothing of their values. So
    it ignores leading zeros, fractions of a second, the length of a month's name and which zone
    is named. One cell may not show whether its day or its month comes first, so both are N.

    >>> spelling("2020-03-27"), spelling("3/28/20"), spelling("3 May 2020 9:15")
    ('YYYY-MM-DD', 'N/N/YY', 'DD Month YYYY hh:mm')
    """
    if not _DATE.fullmatch(text):
        return None
    pattern = _CLOCK_PARTS.sub(_clock_pattern, " ".join(text.lower().split()))
    for part, placeholder in _PLACEHOLDERS:
        pattern = part.sub(placeholder, pattern)
    return pattern


def spellings(side: RawColumn) -> Any:
    """Return the pattern of each row's date, less its time of day, or None if dates aren't text."""
    if not side.has_text:
        return None
    if side.is_decoded:  # Arrow has parsed them all, and it reads only ISO 8601.
        return np.array(["YYYY-MM-DD", None])[side.missing.astype(int)]  # All share one string.
    patterns = (spelling(text) or "" for text in side.strings.levels)
    dates = [re.sub(r"(?<=.),?[ Tt]?hh:mm\S*( AM)?( ZONE)?", "", one) or None for one in patterns]
    return np.array([*dates, None], object)[side.strings.codes]


def _clock_pattern(clock: re.Match[str]) -> str:
    parts = zip(clock.groups(), (":ss", " AM", " ZONE"), strict=True)
    return "hh:mm" + "".join(placeholder for found, placeholder in parts if found)


def _seconds_of(text: str, day_first: bool) -> float:
    """Return a date's seconds since 1970, or NaN. Only ISO dates keep their zone."""
    from dateutil import parser

    if _SENTINEL.fullmatch(text):
        return FIRST_DAY if text[0] in "0-" else LAST_DAY
    if not _DATE.fullmatch(text):
        return np.nan
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        leading, start = day_first and bool(_NUMERIC_DATE.match(text)), datetime(1970, 1, 1)
        try:
            moment = parser.parse(text, dayfirst=leading, ignoretz=True, default=start)
        except ValueError:
            return np.nan
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _size(values: Floats) -> float:
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.log(np.median(sizes))) if len(sizes) else 0.0
