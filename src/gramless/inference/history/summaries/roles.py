"""Which columns say nothing by their values: keys, and those that repeat the calendar."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gramless.columns import key
from gramless.columns.calendar import Calendar
from gramless.columns.category import Categories
from gramless.columns.date_codes import DAY, HOUR
from gramless.columns.number import Numbers
from gramless.common.cached import cached_property
from gramless.common.types import Floats, Ints
from gramless.inference.history.summaries.ranking import Ranked

FEWEST_DISTINCT_IN_A_KEY = 0.8
"""With a smaller share of distinct values, a column is no key whatever it is called."""
_MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september",
    "october", "november", "december",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Clock:
    """The local times of a period's sampled rows, which a column may merely repeat."""

    local: Floats
    calendar: Calendar

    def is_repeated_by(self, ranked: Ranked) -> bool:
        return self._is_a_field(ranked) or self._names_the_month(ranked)

    def _is_a_field(self, ranked: Ranked) -> bool:
        """Return whether the column is one of the `_fields`, such as the month."""
        numbers = ranked.cells.numbers
        if ranked.cells.kind != "number" or not ranked.is_numeric or len(ranked.counts) > 33:
            return False
        equal = self._own_fields == numbers
        most = max(map(np.count_nonzero, equal))
        # The column may go by another time zone, in which some rows fall on another day.
        if len(numbers) / 2 < most < 0.99 * len(numbers):
            equal |= (self._fields(-1) == numbers) | (self._fields(1) == numbers)
            most = max(map(np.count_nonzero, equal))
        return bool(most >= 0.99 * len(numbers))

    def _names_the_month(self, ranked: Ranked) -> bool:
        """Return whether the column is the month's name, or the start of the month or the week."""
        cells, local = ranked.cells, self.local
        if len(ranked.counts) > 6 or (ranked.is_numeric and cells.kind != "time"):
            return False
        if cells.kind != "time":
            names = (_MONTHS[k] for k in self._own_fields[2, ranked.firsts].astype(int) - 1)
            written = (text.casefold() for text in cells.names_of(ranked.firsts))
            return all(text in (name, name[:3]) for text, name in zip(written, names, strict=True))
        dates = cells.numbers + self.calendar.start(int(self.calendar.period_of(local[0])))
        months = local.astype("M8[s]").astype("M8[M]").astype("M8[s]").astype(float)
        monday = (local // DAY - (local // DAY + 3) % 7) * DAY
        return bool((dates == months).all() or (dates == monday).all())

    @cached_property
    def _own_fields(self) -> Floats:
        return self._fields(0)

    def _fields(self, days_later: int) -> Floats:
        """Return the year, the month and the like of each time, as an array (fields, rows)."""
        days = np.floor(self.local / DAY).astype(np.int64) + days_later
        first = days.min()
        found = _fields_of_days(np.arange(first, days.max() + 1)).take(days - first, axis=1)
        if self.calendar.every == "hour":
            return np.vstack([found, self.local // HOUR % 24])
        return np.asarray(found)


def _fields_of_days(days: Ints) -> Floats:
    dates = days.astype("M8[D]")
    years, months = dates.astype("M8[Y]"), dates.astype("M8[M]")
    month, weekday = months.astype(np.int64) % 12, (days + 3) % 7
    thursdays = (days - weekday + 3).astype("M8[D]")
    year, day = years.astype(np.int64) + 1970, (dates - months).astype(np.int64) + 1
    fields = [
        year,
        month // 3 + 1,
        month + 1,
        (thursdays - thursdays.astype("M8[Y]")).astype(np.int64) // 7 + 1,
        day,
        (dates - years).astype(np.int64) + 1,
        year * 100 + month + 1,
        year * 10_000 + month * 100 + 100 + day,
    ]
    return np.array(fields, float)


def is_key(name: str, counts: Ints, numbers: Floats | None) -> bool:
    """Return whether a column names rows, given its distinct values' counts and rising numbers."""
    rows = int(counts.sum())
    if len(counts) < FEWEST_DISTINCT_IN_A_KEY * rows:
        return False
    if numbers is None:
        codes = np.repeat(np.arange(len(counts)), counts)
        return key.is_key(name, [Categories(codes, np.empty(len(counts), object))])
    if numbers[-1] - numbers[0] + 1 == len(counts) == rows > 1 and numbers[0] > rows:
        return True  # It counts the rows, and carries on from earlier periods.
    return key.is_key(name, [Numbers(np.repeat(numbers, counts))])
