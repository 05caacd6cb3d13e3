"""The unbroken run of periods that a table covers, and which of them can't be judged yet."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gramless.columns.calendar import Calendar
from gramless.columns.date_codes import DAY, HOUR
from gramless.common.wording import listed
from gramless.inference.history.summaries.tally import Span, Totals

_STRAY_SHARE = 0.1
"""Rows beyond a gap are taken for wrong dates if they are fewer than this share of one period."""
_LEEWAY = 0.03
"""Rows may stop this share of a period earlier than usual. It is just under a day in a month."""
_MEAN_MONTH = 365.25 / 12 * DAY


@dataclass(frozen=True, eq=False)
class Timeline:
    periods: range
    lengths: list[float]
    """Each as a multiple of a usual period's. It is 0 if the period is to be passed over."""
    unfinished: list[int]
    notices: list[str]

    @classmethod
    def of(cls, calendar: Calendar, totals: Mapping[int, Totals], empty: Sequence[int]) -> Timeline:
        """Lay out the periods that have rows, and any later ones whose files were `empty`."""
        kept = _without_strays(calendar, totals)
        near = (period for period in empty if period <= kept[-1] + calendar.rhythm.memory)
        periods = range(kept[0], max([kept[-1], *near]) + 1)
        calendar.check_size(len(periods), len({n for k in kept for n in totals[k].columns}))
        own = {period: totals[period] for period in kept}
        lengths = dict.fromkeys(periods, 1.0)
        lengths |= {period: _length(calendar, period, own[period].span) for period in kept}
        lengths |= dict.fromkeys(_skipped_by_the_clock(calendar, own), 0.0)
        still_open = kept[-1] == periods[-1] and _ends_early(calendar, own)
        unfinished = kept[:1] * _starts_late(calendar, own) + kept[-1:] * still_open
        lengths |= dict.fromkeys(unfinished, 0.0)

        notices = []
        if strays := sorted(totals.keys() - own.keys()):
            notices.append(
                f"{sum(totals[k].rows for k in strays):,} row(s) are left out, as their times lie "
                f"far from all the others: {listed(list(map(calendar.write, strays)), 3)}."
            )
        if 3 * len(kept) < len(periods) and calendar.every != "month":
            notices.append(
                f"Only {len(kept):,} of the {calendar.count(len(periods))} have rows. A longer "
                "`every` may suit this table better."
            )
        return cls(periods, list(lengths.values()), unfinished, notices)


def _without_strays(calendar: Calendar, totals: Mapping[int, Totals]) -> list[int]:
    """Leave out stand-ins such as 1970-01-01, and mistyped dates, with the gaps that they open."""
    periods = np.array(sorted(totals))
    rows, rhythm = np.array([totals[period].rows for period in periods]), calendar.rhythm
    # Entry k is about the gap between periods k and k + 1.
    gaps, before = np.diff(periods), rows.cumsum()[:-1]
    after, wide = rows.sum() - before, gaps > (24 if calendar.every == "hour" else 2)
    too_short = (np.arange(len(gaps)) < rhythm.warm_up // 3) & (gaps > rhythm.memory)
    early = (wide & (before < _STRAY_SHARE * rows[1:])) | (too_short & (before < after))
    first = int(np.flatnonzero(early).max(initial=-1)) + 1
    now = calendar.period_of(calendar.now())
    jumps_ahead = (periods[:-1] <= now) & (periods[1:] > now + rhythm.memory)
    # After a short gap, few rows are more likely an outage, unless they are next to none.
    most = np.where(gaps > rhythm.memory, _STRAY_SHARE, _STRAY_SHARE / 20) * np.median(rows[first:])
    late = (gaps > max(rhythm.seasons, default=2)) & ((after <= most.clip(1)) | jumps_ahead)
    last = int(np.flatnonzero(late[first:]).min(initial=len(gaps) - first)) + first
    return [int(period) for period in periods[first : last + 1]]


def _length(calendar: Calendar, period: int, span: Span) -> float:
    """Allow for the days in a month, and for a clock that changed while the rows came in."""
    seconds = calendar.start(period + 1) - calendar.start(period)
    if calendar.every == "month":  # A snapshot has as many rows in February as in March.
        return seconds / _MEAN_MONTH if span.last - span.first > seconds / 2 else 1.0
    gained = round((span.last_instant - span.last) - (span.first_instant - span.first))
    return 1 + gained / seconds if abs(gained) <= HOUR and gained > -seconds else 1.0


def _skipped_by_the_clock(calendar: Calendar, totals: Mapping[int, Totals]) -> list[int]:
    """Return the empty hours across which the clock was put forward."""
    spans = {period: own.span for period, own in totals.items() if calendar.every == "hour"}
    return [
        period + 1
        for period, span in spans.items()
        if period + 1 not in spans and (later := spans.get(period + 2))
        if (later.first - later.first_instant) - (span.last - span.last_instant) > HOUR / 2
    ]


def _starts_late(calendar: Calendar, totals: Mapping[int, Totals]) -> bool:
    """Only the warm-up is consulted, so the answer is fixed before any period is judged."""
    first, *others = totals
    if not (others := [k for k in others[:-1] if k < first + calendar.rhythm.warm_up]):
        return False
    gaps = [totals[k].span.first - calendar.start(k) for k in (first, *others)]
    few = 2 * totals[first].rows < min(totals[k].rows for k in others)
    return few or _is_long(calendar, first, gaps, [totals[k] for k in others])


def _ends_early(calendar: Calendar, totals: Mapping[int, Totals]) -> bool:
    last = max(totals)
    like = calendar.earlier_like(last, totals)
    if calendar.period_of(calendar.now()) == last and not any(
        totals[k].span.last > totals[k].span.first for k in like
    ):
        return True  # Nothing but the clock can show that more rows are to come.
    gaps = [calendar.start(k + 1) - totals[k].span.last for k in (last, *like)]
    return bool(like) and _is_long(calendar, last, gaps, [totals[k] for k in like])


def _is_long(calendar: Calendar, period: int, gaps: list[float], like: Sequence[Totals]) -> bool:
    """Return whether the first of the gaps between rows and a period's edge exceeds the others."""
    middle, high = np.quantile(gaps[1:], [0.5, 0.85])
    # Rows that come at random leave a gap of five times their spacing once in 150 periods.
    spacing = np.median([(own.span.last - own.span.first) / own.rows for own in like])
    length = calendar.start(period + 1) - calendar.start(period)
    sparse = min(5 * spacing, length / 8)
    return bool(gaps[0] > high + max(_LEEWAY * length, 2 * (high - middle), sparse))
