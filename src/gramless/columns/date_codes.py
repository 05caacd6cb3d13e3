"""Dates that are written in a code: as numbers, as separate parts, or in the name of a file.

A number may hold a date as its digits (20240131), as a spreadsheet's count of days, or as a count
of time since 1970. This module also settles whether the day or the month comes first. All times
are seconds since 1970, and NaN where there is none.
"""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Bools, Floats

HOUR, DAY = 3600, 86_400
PER_SECOND = {"seconds": 1, "milliseconds": 1e3, "microseconds": 1e6, "nanoseconds": 1e9}
SPREADSHEET_START = -25_569 * DAY
"""Spreadsheets count their days from 30 December 1899."""
_SPREADSHEET_DAYS = 18_264, 73_051
"""These are the first days of 1950 and 2100."""
_POSSIBLE_SECONDS = 1e8, 1e10
"""These are the years 1973 and 2286. The range spans less than 1,000, so the unit is clear."""
_LIKELY_SECONDS = 6.3e8, 4.1e9
"""These are the years 1990 and 2100. A wider range would take more identifiers for dates."""
_TIME_IN_A_NAME = re.compile(
    r"(?i)date|time|month|week|period|epoch|created|updated|(^|[\W_])(ts|at|on|day)$"
)
_DATE_IN_A_NAME = re.compile(r"(?i)(^|[\W_])date($|[\W_])")
_STARTS_WITH_A_YEAR = re.compile(r"(19|20)\d\d\D")
_YEAR_FIRST = re.compile(
    r"(?<!\d)((?:19|20)\d\d)([-_./]?)(?:month=)?(0[1-9]|1[0-2])"
    r"(?:\2(?:day=)?([0-3]\d)(?:(?:[-_T ]|/hour=|/)?([01]\d|2[0-3])(?:[-:_]?[0-5]\d){0,2})?)?(?!\d)"
)
_YEAR_LAST = re.compile(r"(?<!\d)([0-3]?\d)([-_.])([0-3]?\d)\2((?:19|20)\d\d)(?!\d)")


def numbers_seem_dates(name: str, values: Floats) -> bool:
    """Guess whether a column's finite numbers are dates, where the user hasn't said so.

    Every value must fit one code. Only 20240131 is clear without a name that suggests a time.
    """
    named = _TIME_IN_A_NAME.search(name) is not None
    low, high = values.min(), values.max()
    length = _length_of_code(low) if _length_of_code(low) == _length_of_code(high) else None
    if length == 8 and not (values % 1).any():
        _, month, day = _split(values, length)
        return bool(((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)).all())
    if named and length in (6, 12, 14):
        month = _split(values, length)[1]
        return bool(((month >= 1) & (month <= 12)).all())
    if _are_spreadsheet_days(low, high):
        return _DATE_IN_A_NAME.search(name) is not None
    return named and _unit_since_1970(low, high, _LIKELY_SECONDS) is not None


def labels_seem_dates(name: str, texts: Sequence[str]) -> bool:
    """Guess whether a column's labels are periods, such as 2024-W05 or 2024Q1."""
    named = _TIME_IN_A_NAME.search(name) is not None
    return named and bool(texts) and all(map(_STARTS_WITH_A_YEAR.match, texts))


def from_numbers(values: Floats, where: str) -> tuple[Floats, bool]:
    """Read numbers that are known to be times, in the code that most of them fit.

    Return the times, and whether they are instants in UTC rather than what a clock showed.
    """
    typical = float(np.nanmedian(values))
    if _are_spreadsheet_days(*np.nanquantile(values, [0.05, 0.95], method="nearest")):
        seconds = np.round(values * DAY + SPREADSHEET_START)
        return np.where(abs(seconds) < _POSSIBLE_SECONDS[1], seconds, np.nan), False
    unit = _unit_since_1970(typical, typical, _POSSIBLE_SECONDS)
    length = _length_of_code(typical)
    if length:
        parts = _split(values, length)
        # 2026010512 is also a count of seconds, but few such counts read as valid dates.
        if unit is None or _are_valid(parts)[~np.isnan(values)].mean() > 0.99:
            return from_parts(parts, where), False
    if unit is None:
        raise InputError(
            f"{where} holds numbers such as {typical:g}, which are not dates such as 20260105, nor "
            "seconds since 1970. A year, a month and a day can be given together as `time`."
        )
    seconds = values / PER_SECOND[unit]
    return np.where(abs(seconds) < 10 * _POSSIBLE_SECONDS[1], seconds, np.nan), True


def as_numbers(moment: datetime) -> list[int]:
    """Return a time in each code that `from_numbers` reads, rounded down."""
    digits, seconds = f"{moment:%Y%m%d%H%M%S}", int(moment.replace(tzinfo=UTC).timestamp())
    return [
        *(int(digits[:length]) for length in range(6, 15, 2)),
        *(seconds * int(size) for size in PER_SECOND.values()),
        (seconds - SPREADSHEET_START) // DAY,
    ]


def from_parts(parts: Sequence[Floats], where: str) -> Floats:
    """Join a year, a month, and perhaps a day, an hour, a minute and a second into times."""
    valid, given = _are_valid(parts), ~np.isnan(sum(parts))
    if given.any() and not valid.any():
        example = ", ".join(f"{part[given][0]:g}" for part in parts)
        raise InputError(f"{where} should give a year, a month and a day, but gives {example}.")
    month, day, hour, minute, second = _completed(parts)
    within = (day - 1) * DAY + hour * HOUR + minute * 60 + second
    return np.where(valid, month.astype("M8[s]").astype(float) + within, np.nan)


def parts_in_path(path: str, day_first: bool | None, where: str) -> list[Floats]:
    """Return the year, the month, and any day and hour of the last date in a path."""

    def with_the_year_first(date: re.Match[str]) -> str:
        if day_first is None and int(date[1]) != int(date[3]):
            raise unclear_order(where)
        day, month = (date[1], date[3]) if day_first else (date[3], date[1])
        return f"{date[4]}-{month:0>2}-{day:0>2}"

    dates = list(_YEAR_FIRST.finditer(_YEAR_LAST.sub(with_the_year_first, path)))
    if not dates:
        raise InputError(
            f"{where} holds no date such as 2026-01-05. Name the column of times with `time`."
        )
    return [np.array([float(part)]) for part in dates[-1].group(1, 3, 4, 5) if part]


def day_comes_first(dates: Iterable[re.Match[str] | None]) -> bool | None:
    """Return whether the day comes first in dates such as 01/02/2024, or None if none shows it.

    Groups 1 and 3 of each match are its first two numbers.
    """
    found = [date for date in dates if date]
    day, month = (any(int(date[group]) > 12 for date in found) for group in (1, 3))
    return day if day != month else None


def day_comes_first_in_paths(paths: Iterable[str]) -> bool | None:
    return day_comes_first(map(_YEAR_LAST.search, paths))


def unclear_order(subject: str) -> InputError:
    return InputError(
        f"{subject} doesn't show whether the day or the month comes first. Say which with "
        "`date_order`: dmy or mdy."
    )


def _are_spreadsheet_days(low: float, high: float) -> bool:
    return _SPREADSHEET_DAYS[0] < low and high < _SPREADSHEET_DAYS[1]


def _unit_since_1970(low: float, high: float, seconds: tuple[float, float]) -> str | None:
    """Return the unit, if there is one, in which both counts lie in a range of seconds."""
    for unit, size in PER_SECOND.items():
        if seconds[0] * size < low and high < seconds[1] * size:
            return unit
    return None


def _length_of_code(number: float) -> int | None:
    """Return the number of digits, if they may be a year and then pairs from month to second."""
    return next((n for n in range(6, 15, 2) if 1900 <= number // 10 ** (n - 4) < 2200), None)


def _split(codes: Floats, length: int) -> list[Floats]:
    pairs = (length - 4) // 2
    return [codes // 100**pairs, *(codes // 100**k % 100 for k in reversed(range(pairs)))]


def _completed(parts: Sequence[Floats]) -> list[Any]:
    """Return the month as a NumPy date, then the day, the hour, the minute and the second."""
    year, month, *rest = parts
    months = np.nan_to_num((year - 1970) * 12 + month - 1).clip(-1e5, 1e5)
    return [months.astype(np.int64).astype("M8[M]"), *rest, *[1, 0, 0, 0][len(rest) :]]


def _are_valid(parts: Sequence[Floats]) -> Bools:
    month, day, hour, minute, second = _completed(parts)
    days = ((month + np.timedelta64(1, "M")).astype("M8[D]") - month).astype(np.int64)
    in_a_year = (parts[0] >= 1000) & (parts[0] <= 9999) & (parts[1] >= 1) & (parts[1] <= 12)
    on_a_clock = (hour >= 0) & (hour < 24) & (minute < 60) & (second < 60)
    return np.asarray(in_a_year & (day >= 1) & (day <= days) & on_a_clock)
