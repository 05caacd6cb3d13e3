"""What one run does to a state: it adds rows, moves the clock on, or accepts a change."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from gramless.columns.date_codes import DAY
from gramless.common.errors import InputError
from gramless.common.wording import listed
from gramless.inference.history import freshness, intake, timeline
from gramless.inference.history.result import Outcome
from gramless.inference.history.state import Acceptance, State
from gramless.sources import names
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table


def run(
    state: State, rows: Table | Dataset | None, source: list[str], replaces: bool, as_of: Any
) -> tuple[State, list[str]]:
    """Return the state after a run, and notices. Without rows, only the clock moves."""
    clock, after, notices = state.calendar.clock(as_of), state, list[str]()
    if state.calendar.takes_snapshots:
        if rows is None:
            return state, notices
        runs = state.calendar.runs
        runs = [*runs, max([int(clock), *(last + 1 for last in runs[-1:])])]
        after = replace(state, calendar=replace(state.calendar, runs=runs))
    is_empty = rows is not None and bool(state.entries) and not len(rows.head())
    if rows is not None and not is_empty:
        after, notices = intake.with_rows(after, rows, source, replaces)
        changed = after.entries.changed_since(state.entries)
        if changed and max(changed) < timeline.first_period(after.calendar, after.entries.headings):
            dates = listed([after.calendar.write(period) for period in sorted(changed)], 3)
            raise InputError(
                f"No new row of {rows.name} can be used, as their times lie far from all the "
                f"others: {dates}."
            )
    if _is_a_retry(after):
        return state, notices
    schedule = freshness.advanced(state, after, clock, as_of is not None, is_empty)
    return replace(after, schedule=schedule), notices


def _is_a_retry(state: State) -> bool:
    """Return whether the last snapshot is the one before it again, and on the same day."""
    runs, headings = state.calendar.runs, state.entries.headings
    if len(runs) < 2 or runs[-1] // DAY != runs[-2] // DAY:
        return False
    earlier, later = (headings.get(period) for period in (len(runs) - 2, len(runs) - 1))
    return (earlier and earlier.checksum) == (later and later.checksum)


def accepting(outcome: Outcome, what: str) -> State:
    """Return the state after an incident is accepted by its id, or the open ones of a column."""
    state, new = outcome.state, list(_acceptances(outcome, what))
    if what in outcome.runs and outcome.is_overdue(what):
        state = replace(state, schedule=freshness.with_its_delay_accepted(state))
    return replace(state, accepted=[*state.accepted, *new])


def _acceptances(outcome: Outcome, what: str) -> Iterator[Acceptance]:
    last, runs = outcome.timeline.periods[-1], outcome.runs.values()
    if what in outcome.runs:
        run = outcome.runs[what]
        if run.status != "accepted":
            yield Acceptance(last, run.first, run.columns)
        return
    column = names.as_spelt(what, {name for run in runs for name in run.columns if name})
    own = [run for run in runs if column and column in run.columns]
    yield from (Acceptance(last, run.first, [column]) for run in own if run.status == "open")
    if not (own or any(one.id == what for one in outcome.incidents)):
        ids = [one.id for one in outcome.open]
        known = f"The open ones are {listed(ids)}." if ids else "None is open."
        raise InputError(f"`accept` has {what!r}, which is no incident's id or column. {known}")
