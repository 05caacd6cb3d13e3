"""When periods usually arrive, and so which of them are overdue, unfinished or still to come."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import median, median_low

from gramless.columns.calendar import Calendar
from gramless.inference.history import timeline
from gramless.inference.history.shelf import Heading
from gramless.inference.history.state import Arrival, Schedule, State

_LATEST = 5
"""A delay is the median of this many of the latest like it, so that two late nights change none."""
_UNKNOWN_DELAY = 1 / 2
"""Until a delay has been seen, a period is due this share of its length after its end."""
_SLACK = 1 / 48
"""A run that starts this share of a period early still expects the rows that it usually finds."""
_GRACE = 1 / 4
"""Where runs are more frequent than periods, rows may come this share of a period late."""
_STRAYS, _MANY_ROWS = 0.025, 10
"""Up to this share of a usual period's rows may be strays, and one row if it has this many."""
_CAUGHT_UP = 7
"""Delays that exceed the latest by this many periods, or by a cycle, were those of a replay."""
_REPLAY, _PAUSE = 4, 1.5
"""A replay brings periods this many times faster than the clock does, where a feed that catches up
may be twice as fast. Runs have paused if they wait this many times longer than the last time."""


def advanced(before: State, after: State, clock: float, is_given: bool, is_empty: bool) -> Schedule:
    """Return the schedule after a run at `clock`, which turned one state into the other.

    `is_given` says that the user gave the clock, and `is_empty` that the run found an empty table.
    """
    calendar, headings, old = after.calendar, after.entries.headings, before.schedule
    if calendar.takes_snapshots:
        return Schedule(max(headings), len(calendar.runs) - 1, clock)
    known, today = before.entries.headings, int(calendar.period_of(clock))
    changed = after.entries.changed_since(before.entries)
    reached = _reached(calendar, headings, old.reached if known else None, changed, today, is_given)
    is_frequent = old.clock is not None and 0 <= clock - old.clock < calendar.seconds(today) / 2
    grown = [period for period in _grown(before, after, changed) if period <= reached]
    final = [one for one in old.arrivals if one.period not in grown]

    def is_due(period: int) -> bool:
        """The first run that is seen sets the usual delay, so nothing is due in it."""
        leeway = (_GRACE if is_frequent else -_SLACK) * calendar.seconds(period)
        usual = [one for one in final if one.period != period and one.clock <= clock]
        due = calendar.start(period + 1) + _delay(calendar, usual, period) + leeway
        return bool(old.arrivals) and clock >= due

    is_whole = not _is_partial(calendar, headings, reached, today) or is_due(reached)
    # A period that was overdue by a wrong clock is so no longer.
    earlier = min(old.finished, max(today - 1, reached)) if known else reached - 1
    finished = max(reached - (not is_whole), earlier)
    finished += is_empty and finished + 1 < today
    last = reached + calendar.rhythm.memory
    finished = max([finished, *(k for k in after.empty if k <= last and k < today)])
    is_a_replay = _may_be_a_replay(calendar, old, reached, clock)
    while not is_a_replay and finished < last and is_due(finished + 1):
        finished += 1

    # Of a whole past that comes at once, only the end shows how soon a period comes.
    arrived = grown if old.arrivals else [k for k in (finished, reached) if k in headings]
    arrivals = _with_arrivals(calendar, old.arrivals, [Arrival(k, clock) for k in arrived])
    return Schedule(reached, finished, clock, arrivals)


def with_its_delay_accepted(state: State) -> Schedule:
    """Take the latest period's delay for a usual one, by forgetting those that came sooner."""
    calendar, arrivals = state.calendar, state.schedule.arrivals
    least = _delay_of(calendar, arrivals[-1]) if arrivals else 0
    kept = [one for one in arrivals if _delay_of(calendar, one) >= least]
    return replace(state.schedule, arrivals=kept)


def of_an_earlier_release(state: State, finished: int | None) -> Schedule:
    """Return the schedule of a state that only knew the last period that had ended."""
    calendar, headings = state.calendar, state.entries.headings
    today = int(calendar.period_of(calendar.clock()))
    reached = _reached(calendar, headings, None, set(headings), today, False)
    if finished is None:
        finished = reached - timeline.ends_early(calendar, headings, reached)
    return Schedule(reached, max(finished, reached - 1))


def _reached(
    calendar: Calendar,
    headings: Mapping[int, Heading],
    before: int | None,
    changed: Collection[int],
    today: int,
    is_given: bool,
) -> int:
    """Return the last period that has come. Rows that are dated ahead of it wait.

    Those are rows from the future, and a few stray rows after a gap. Without a given clock, whole
    periods may run on past today, as those of a plan do.
    """
    first, rhythm = timeline.first_period(calendar, headings), calendar.rhythm
    reached = first if before is None else max(first, before)
    usual, cycle = (
        median(one.rows for k, one in headings.items() if k >= first),
        max(rhythm.seasons, default=2),
    )
    few = max(_STRAYS * usual, 1) if usual >= _MANY_ROWS else 0
    for period in [period for period in headings if period > reached]:
        gap, rows = period - reached, headings[period].rows
        if period > today and (is_given or gap > cycle):
            break
        # A weekend that never has rows is no gap.
        skips = gap > cycle or any(k - cycle in headings for k in range(reached + 1, period))
        is_alone = skips or period not in changed or period > today
        is_last_and_far = gap > rhythm.memory and rows == 1 and period == max(headings)
        if not (is_last_and_far or (is_alone and rows <= few)):
            reached = period
    return reached


def _may_be_a_replay(calendar: Calendar, old: Schedule, reached: int, clock: float) -> bool:
    """Return whether a run brings new periods far faster than the clock, or after a pause in runs.

    The first run of a replay comes after a pause, and only the next one shows how fast it is.
    """
    if reached == old.reached or old.clock is None:
        return reached != old.reached
    brought, waited = calendar.start(reached) - calendar.start(old.reached), clock - old.clock
    deliveries = sorted({one.clock for one in old.arrivals})
    usual_wait = deliveries[-1] - deliveries[-2] if len(deliveries) > 1 else 0
    return brought > _REPLAY * waited or waited > _PAUSE * usual_wait


def _is_partial(
    calendar: Calendar, headings: Mapping[int, Heading], period: int, today: int
) -> bool:
    like = [headings[k].span for k in calendar.earlier_like(period, headings)]
    if period == today and not any(span.last > span.first for span in like):
        return True  # Nothing but the clock can show that more rows are to come.
    return timeline.ends_early(calendar, headings, period)


def _grown(before: State, after: State, changed: Collection[int]) -> Iterator[int]:
    """Yield the periods that have come, or come further. Corrections and late rows don't count."""
    old, new = before.entries.headings, after.entries.headings
    for period in sorted(changed):
        is_new = period not in old or period > before.schedule.finished
        slack = _SLACK * after.calendar.seconds(period)
        if is_new or new[period].span.last > old[period].span.last + slack:
            yield period


def _delay_of(calendar: Calendar, arrival: Arrival) -> float:
    return arrival.clock - calendar.start(arrival.period + 1)


def _delay(calendar: Calendar, arrivals: Sequence[Arrival], period: int) -> float:
    """Return how long after its end a period usually arrives. Weekends may have their own delay."""
    for season in calendar.rhythm.seasons[::-1]:
        like = [one for one in arrivals if (period - one.period) % season == 0]
        if len(like) > 1:
            break
    else:  # Of the periods that came together, only the last shows how soon one can come.
        like = list({one.clock: one for one in arrivals}.values())
    delays = [_delay_of(calendar, one) for one in like[-_LATEST:]]
    return median_low(delays) if delays else _UNKNOWN_DELAY * calendar.seconds(period)


def _with_arrivals(
    calendar: Calendar, arrivals: Sequence[Arrival], new: Sequence[Arrival]
) -> list[Arrival]:
    if not new:
        return list(arrivals)
    latest, cycle = new[-1], max([_CAUGHT_UP, *calendar.rhythm.seasons])
    longest = _delay_of(calendar, latest) + cycle * calendar.seconds(latest.period)
    by_period = {one.period: one for one in (*arrivals, *new)}
    recent = (by_period[k] for k in sorted(by_period) if k > latest.period - _LATEST * cycle)
    return [one for one in recent if _delay_of(calendar, one) < longest]
