"""The unbroken run of periods that a table covers, and how each of them is to be judged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gramless.columns.calendar import Calendar
from gramless.columns.date_codes import DAY, HOUR
from gramless.common.wording import listed
from gramless.inference.history import expected
from gramless.inference.history.judging.early import COLLAPSE
from gramless.inference.history.shelf import Heading
from gramless.inference.history.state import Acceptance, State
from gramless.inference.history.summaries.tally import Span

_STRAY_SHARE = 0.1
"""Rows beyond a gap are taken for wrong dates if they are fewer than this share of one period."""
_LEEWAY = 0.03
"""Rows may stop this share of a period earlier than usual. It is just under a day in a month."""
_SPACINGS = 5
"""Rows that come at random leave a gap of this many times their spacing once in 150 periods."""
_LULL = 3
"""A shop may close for this many days running, as for a weekend and the Monday after it."""
_MEAN_MONTH = 365.25 / 12 * DAY


class Slot(NamedTuple):
    """All about one period that its verdict rests on, apart from the earlier periods."""

    period: int
    checksum: int
    length: float
    """As a multiple of a usual period's. It is 0 if the period is to be passed over."""
    is_expected: bool
    is_partial: bool
    """Whether more of its rows are yet to come."""
    is_closed: bool
    """Whether it is a day off, on which few rows or none are no fault."""
    accepted: Sequence[Acceptance]


class Timeline:
    """The periods from the first that has rows to the last that has come or is due."""

    def __init__(self, state: State) -> None:
        self._state, self._calendar, headings = state, state.calendar, state.entries.headings
        reached, finished = state.schedule.reached, state.schedule.finished
        self.periods = range(first_period(self._calendar, headings), max(reached, finished) + 1)
        self.headings = {k: one for k, one in headings.items() if k in self.periods}
        columns = max(one.columns for one in self.headings.values())
        self._calendar.check_size(len(self.periods), columns)

    @cached_property
    def slots(self) -> list[Slot]:
        state, calendar, headings = self._state, self._calendar, self.headings
        lengths = {k: _length(calendar, k, one.span) for k, one in headings.items()}
        lengths |= dict.fromkeys(_skipped_by_the_clock(calendar, headings), 0.0)
        lengths |= {self.periods[0]: 0.0} if _starts_late(calendar, headings) else {}
        marked = set(expected.changes_of_clocks(calendar, self.periods))
        lengths |= dict.fromkeys(marked - headings.keys(), 0.0)
        marked.update(expected.periods(state, self.periods))
        closed = {*_weekly_days_off(calendar, headings), *self._closed_when_expected(marked)}
        return [
            Slot(
                period,
                headings[period].checksum if period in headings else 0,
                lengths.get(period, 1.0),
                period in marked,
                period > state.schedule.finished,
                period in closed,
                [one for one in state.accepted if one.period == period],
            )
            for period in self.periods
        ]

    def _closed_when_expected(self, marked: set[int]) -> list[int]:
        """Return the expected periods without rows that follow the acceptance of such a one."""
        empty = marked - self.headings.keys()
        accepted = [one.period for one in self._state.accepted if one.first in empty]
        return [period for period in empty if accepted and period > min(accepted)]

    def ends_early(self, period: int) -> bool:
        return ends_early(self._calendar, self.headings, period)

    @property
    def notices(self) -> Iterator[str]:
        calendar, headings = self._calendar, self._state.entries.headings
        soon = range(self.periods.stop, self.periods.stop + calendar.rhythm.memory)
        ahead = [period for period in headings if period in soon]
        strays = [k for k in headings if k not in self.periods and k not in soon]
        for periods, what in (
            (strays, "are left out, as their times lie far from all the others"),
            (ahead, "are dated ahead of the others, and wait for their time"),
        ):
            if rows := sum(headings[period].rows for period in periods):
                yield f"{rows:,} row(s) {what}: {listed(list(map(calendar.write, periods)), 3)}."
        if 3 * len(self.headings) < len(self.periods) and calendar.every != "month":
            yield (
                f"Only {len(self.headings):,} of the {calendar.count(len(self.periods))} have "
                "rows. A longer `every` may suit this table better."
            )


def period_at(calendar: Calendar, start: datetime) -> int:
    """Return the number of the period that starts at a time on the local clock."""
    return int(calendar.period_of(start.replace(tzinfo=UTC).timestamp()))


def first_period(calendar: Calendar, headings: Mapping[int, Heading]) -> int:
    """Pass over stand-ins such as 1970-01-01, and mistyped dates, with the gaps that they open."""
    periods, rhythm = np.array(list(headings)), calendar.rhythm
    rows = np.array([one.rows for one in headings.values()])
    # Entry k is about the gap between periods k and k + 1.
    gaps, before = np.diff(periods), rows.cumsum()[:-1]
    after, wide = rows.sum() - before, gaps > (24 if calendar.every == "hour" else 2)
    too_short = (np.arange(len(gaps)) < rhythm.warm_up // 3) & (gaps > rhythm.memory)
    early = (wide & (before < _STRAY_SHARE * rows[1:])) | (too_short & (before < after))
    return int(periods[np.flatnonzero(early).max(initial=-1) + 1])


def ends_early(calendar: Calendar, headings: Mapping[int, Heading], period: int) -> bool:
    """Return whether a period's rows stop sooner than those of earlier ones like it."""
    if calendar.takes_snapshots or not (like := calendar.earlier_like(period, headings)):
        return False
    gaps = [calendar.start(k + 1) - headings[k].span.last for k in (period, *like)]
    # A few rows that are spread over the whole period leave long gaps everywhere.
    is_dense = gaps[0] > _SPACINGS * _spacing(headings[period])
    return is_dense and _is_long(calendar, period, gaps, [headings[k] for k in like])


def _spacing(heading: Heading) -> float:
    return (heading.span.last - heading.span.first) / heading.rows


def _length(calendar: Calendar, period: int, span: Span) -> float:
    """Allow for the days in a month, and for a clock that changed while the rows came in."""
    seconds = calendar.seconds(period)
    if calendar.every == "month":  # A snapshot has as many rows in February as in March.
        return seconds / _MEAN_MONTH if span.last - span.first > seconds / 2 else 1.0
    gained = round((span.last_instant - span.last) - (span.first_instant - span.first))
    return 1 + gained / seconds if abs(gained) <= HOUR and gained > -seconds else 1.0


def _skipped_by_the_clock(calendar: Calendar, headings: Mapping[int, Heading]) -> list[int]:
    """Return the empty hours across which the clock was put forward."""
    spans = {period: own.span for period, own in headings.items() if calendar.every == "hour"}
    return [
        period + 1
        for period, span in spans.items()
        if period + 1 not in spans and (later := spans.get(period + 2))
        if (later.first - later.first_instant) - (span.last - span.last_instant) > HOUR / 2
    ]


def _weekly_days_off(calendar: Calendar, headings: Mapping[int, Heading]) -> Iterator[int]:
    """Yield the periods of days in the first week that seem to be quiet in every week.

    No earlier week can show that, so later days do. Such a day lies in a short lull, and is quiet a
    week later too. If it has no rows at all, it counts as a day off until that week has come.
    """
    if not (per_day := {"hour": 24, "day": 1}.get(calendar.every)):
        return
    rows = Counter[int]()
    for period, one in headings.items():
        rows[period // per_day] += one.rows
    for day in range(min(rows) + 1, min(rows) + 7):
        sides = ((a, b) for a in range(1, _LULL + 1) for b in range(1, _LULL + 2 - a))
        busy = max(min(rows[day - a], rows[day + b]) for a, b in sides)
        is_known = not rows[day] or day + 7 < max(rows)
        if is_known and max(rows[day], rows[day + 7]) < COLLAPSE * busy:
            yield from range(day * per_day, (day + 1) * per_day)


def _starts_late(calendar: Calendar, headings: Mapping[int, Heading]) -> bool:
    """Only the warm-up is consulted, so the answer is fixed before any period is forecast."""
    first, *others = headings
    others = [k for k in others[:-1] if k < first + calendar.rhythm.warm_up]
    if calendar.takes_snapshots or not others:
        return False
    gaps = [headings[k].span.first - calendar.start(k) for k in (first, *others)]
    few = 2 * headings[first].rows < min(headings[k].rows for k in others)
    return few or _is_long(calendar, first, gaps, [headings[k] for k in others])


def _is_long(calendar: Calendar, period: int, gaps: list[float], like: Sequence[Heading]) -> bool:
    """Return whether the first of the gaps between rows and a period's edge exceeds the others."""
    middle, high = np.quantile(gaps[1:], [0.5, 0.85])
    length = calendar.seconds(period)
    sparse = min(_SPACINGS * np.median(list(map(_spacing, like))), length / 8)
    return bool(gaps[0] > high + max(_LEEWAY * length, 2 * (high - middle), sparse))
