"""The periods that the user knows to be unusual: single dates, yearly ones, and holidays."""

import re
from calendar import SATURDAY
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from gramless.columns.calendar import Calendar
from gramless.columns.date_codes import DAY
from gramless.common.errors import InputError
from gramless.inference.history.state import State

_YEARLY = re.compile(r"(\d\d-\d\d)(?:\.\.(\d\d-\d\d))?")
_LEAP_YEAR = 2024
_WEEK, _SUNDAY_NIGHT = 168, range(72, 76)
"""The hours of a week, and those in which clocks change. 1970 began on a Thursday."""
_ZONES = (
    "America/New_York", "Europe/London", "Europe/Berlin", "Europe/Athens", "Australia/Sydney",
    "Pacific/Auckland",
)  # fmt: skip
"""Most clocks that change do so at the same local time as one of these."""


def added(state: State, marks: Iterable[str | date]) -> dict[str, Any]:
    """Return the state's fields `expected` and `yearly`, with some more dates or ranges in them."""
    calendar, yearly, ranges = state.calendar, set(state.yearly), list[range]()
    # A run that is yet to come has no number, so its day is marked.
    dates = Calendar("day", (), calendar.timezone) if calendar.takes_snapshots else calendar
    for when in marks:
        if _is_yearly(when):
            yearly.add(str(when).strip())
        else:
            ranges.append(dates.periods_named(when, "expect"))
    calendar.check_size(sum(map(len, ranges)), 1)
    return {"expected": sorted(set(state.expected).union(*ranges)), "yearly": sorted(yearly)}


def _is_yearly(when: object) -> bool:
    """Return whether `when` is a day or a range of days with no year, such as 12-24..12-26."""
    found = _YEARLY.fullmatch(when.strip()) if isinstance(when, str) else None
    for day in filter(None, found.groups() if found else ()):
        try:
            date.fromisoformat(f"{_LEAP_YEAR}-{day}")
        except ValueError:
            raise InputError(f"`expect` has {day!r}, which is no month and day.") from None
    return found is not None


def check_holidays(region: str, calendar: Calendar) -> str:
    if calendar.every == "month":
        raise InputError("Nearly every month has a holiday, so `holidays` needs shorter periods.")
    _holidays(region := str(region).strip().upper(), [])
    return region


def periods(state: State, numbers: range) -> Iterator[int]:
    """Yield the periods that are marked, or hold a yearly date, a holiday or a day beside one."""
    calendar, marked, yearly, region = state.calendar, state.expected, state.yearly, state.holidays
    if calendar.takes_snapshots:
        yield from (k for k in numbers if calendar.start(k) // DAY in marked)
    else:
        yield from marked
    if not (yearly or region):
        return
    first, last = (calendar.moment(number).year for number in (numbers.start, numbers.stop))
    days_off = _holidays(region, range(first - 1, last + 2)) if region else ()
    around = {day for holiday in days_off for day in _long_weekend(holiday)}
    for number in numbers:
        start, stop = calendar.moment(number), calendar.moment(number + 1)
        count = 1 if calendar.takes_snapshots else max((stop - start).days, 1)
        days = (start.date() + timedelta(k) for k in range(count))
        if any(day in around or _is_among(day, yearly) for day in days):
            yield number


def changes_of_clocks(calendar: Calendar, numbers: range) -> Iterator[int]:
    """Yield the hours that many clocks skip or show twice, if the table's own zone isn't known."""
    if calendar.every != "hour" or calendar.timezone:
        return
    for number in (number for number in numbers if number % _WEEK in _SUNDAY_NIGHT):
        zoned = (calendar.moment(number).replace(tzinfo=ZoneInfo(zone)) for zone in _ZONES)
        if any(one.utcoffset() != one.replace(fold=1).utcoffset() for one in zoned):
            yield number


def _long_weekend(holiday: date) -> Iterator[date]:
    """Yield a holiday, the day before and after it, and any weekend that those days touch."""
    yield holiday
    for step in timedelta(-1), timedelta(1):
        day = holiday + step
        yield day
        while (day + step).weekday() >= SATURDAY:
            day += step
            yield day


def _is_among(day: date, yearly: Sequence[str]) -> bool:
    today = format(day, "%m-%d")
    ranges = ((when[:5], when[-5:]) for when in yearly)
    # A range such as 12-24..01-02 runs over the turn of the year.
    return any(a <= today <= b if a <= b else not b < today < a for a, b in ranges)


def _holidays(region: str, years: Collection[int]) -> Collection[date]:
    import holidays

    country, _, part = region.partition("-")
    try:
        return set(holidays.country_holidays(country, part or None, years))
    except NotImplementedError:
        raise InputError(
            f"`holidays` is {region!r}, which is no known country or region. Give a code of "
            "ISO 3166, such as US or DE-BY."
        ) from None
