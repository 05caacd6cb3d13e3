"""The record of incidents from one run to the next.

Incidents are worked out from the periods, so a late or a corrected row can move one, or remove it.
Setting them beside those that were reported before keeps their ids, and keeps them on record.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import count

from gramless.columns.calendar import Calendar
from gramless.inference.history import timeline
from gramless.inference.history.incident import Incident
from gramless.inference.history.state import State


def id_of(date: str, column: str) -> str:
    """Return an id that can be typed into a shell without quotes."""
    return re.sub(r"\W+", "-", f"{date} {column[:40] or 'rows'}").strip("-")


def carried_over(
    found: Sequence[Incident], state: State, previous: State
) -> tuple[list[Incident], list[Incident]]:
    """Return the incidents with their lasting ids, and the reported ones that no period shows now.

    The reported ones are those of the `previous` state, from which this `state` was made.
    """
    calendar, left = state.calendar, {one.id: one for one in previous.incidents}
    taken = set(left)
    # Most are as they were, and those are paired first.
    same = [left.pop(one.id, None) for one in found]
    named = []
    for one, old in zip(found, same, strict=True):
        old = old or next((old for old in left.values() if _are_one(old, one, calendar)), None)
        name = old.id if old else next(name for name in _ids(one.id) if name not in taken)
        named.append(replace(one, id=name))
        taken.add(name)
        left.pop(name, None)
    changed = map(calendar.moment, state.entries.changed_since(previous.entries))
    return named, list(_kept(left.values(), list(changed)))


def with_gaps_held_open(found: Sequence[Incident], state: State, baseline: State) -> list[Incident]:
    """Keep a gap open until the next period if only later rows showed it, as it is still there.

    No run could have raised its alarm while it lasted.
    """
    told, old = {one.id: one.status for one in baseline.incidents}, baseline.schedule

    def is_held(one: Incident) -> bool:
        last = timeline.period_at(state.calendar, one.end)
        if one.status != "resolved" or last in state.entries or not baseline.entries:
            return False
        if one.id in told:
            return told[one.id] == "open" and old.reached == state.schedule.reached
        return last > old.finished

    return [replace(one, status="open") if is_held(one) else one for one in found]


def with_news(incidents: Sequence[Incident], told: Sequence[Incident]) -> list[Incident]:
    """Mark the incidents of which there is more to tell than was `told`."""
    before = {one.id: one for one in told}

    def is_new(one: Incident) -> bool:
        old = before.get(one.id)
        if old is None or (old.status, old.severity) != (one.status, one.severity):
            return True
        return one.status == "open" and not set(one.columns) <= set(old.columns)

    return [replace(one, new=is_new(one)) for one in incidents]


def _are_one(old: Incident, new: Incident, calendar: Calendar) -> bool:
    """Return whether two share a column and a period. An open one may go on in the next period."""

    def subjects(one: Incident) -> set[str]:
        return {*one.columns, ""} if one.whole_table or not one.columns else set(one.columns)

    last = timeline.period_at(calendar, old.end) + (old.status == new.status == "open")
    overlap = old.start <= new.end and timeline.period_at(calendar, new.start) <= last
    return overlap and bool(subjects(old) & subjects(new))


def _ids(first: str) -> Iterator[str]:
    yield first
    yield from (f"{first}-{number}" for number in count(2))


def _kept(gone: Collection[Incident], changed: Collection[datetime]) -> Iterator[Incident]:
    """One that went because an option excuses it is only kept if it was open."""
    for one in gone:
        if any(one.start <= start <= one.end for start in changed):
            yield replace(one, status="resolved", ongoing=False, corrected=True)
        elif one.status == "open":
            status = "resolved" if changed else "accepted"
            corrected = any(start < one.start for start in changed)
            yield replace(one, status=status, ongoing=False, corrected=corrected)
        elif one.corrected or one.status == "accepted":
            yield one
