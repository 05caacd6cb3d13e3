"""The timelines of many tables, joined on one axis."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import NamedTuple, TypeAlias

import numpy as np

from gramless.common import wording
from gramless.inference.history.charts import KEY, anchor_of
from gramless.inference.history.result import Outcome
from gramless.report.plots import Episode, Explorer, Lane, Shade, Trace

_MOST_STEPS = 400
"""The overview goes back this far, which for days is over a year. A table's own page has all."""

_Steps: TypeAlias = Mapping[str, Sequence[int]]
"""For each step of the shared axis, the places of a table's own periods that lie in it."""


class Charted(NamedTuple):
    """A table, with the timeline of its own page."""

    name: str
    outcome: Outcome
    explorer: Explorer


def anchor(name: str) -> str:
    """Return the anchor of a table's page."""
    return f"table/{name}"


def explorer(tables: Sequence[Charted]) -> Explorer:
    """Give each table a lane, and each column one that a search finds.

    The axis has the tables' own periods if those are alike, and otherwise days.
    """
    first, *others = {table.explorer.period_noun for table in tables}
    by_day = bool(others) or tables[0].outcome.state.calendar.takes_snapshots
    today = max(table.outcome.periods[-1].start.date() for table in tables)
    each = [
        _days(table.outcome, today)
        if by_day
        else {k: [n] for n, k in enumerate(table.explorer.periods)}
        for table in tables
    ]
    axis = sorted({step for steps in each for step in steps})[-_MOST_STEPS:]
    lanes, columns, episodes = [], list[Lane](), list[Episode]()
    for table, steps in zip(tables, each, strict=True):
        places = [steps.get(step, ()) for step in axis]
        lanes.append(_of_a_table(table, axis, places))
        columns += [_of_a_column(table, lane, places) for lane in table.explorer.lanes]
        episodes += _episodes(table, places)
    return Explorer(
        periods=axis,
        period_noun="day" if by_day else first,
        lane_noun="table or column",
        overall=_overall(lanes),
        lanes=[*lanes, *columns],
        episodes=episodes,
        key=KEY,
        picked=max((k for k, step in enumerate(axis) if step in each[0]), default=-1),
    )


def _days(outcome: Outcome, today: date) -> _Steps:
    """An hour or a snapshot lies in one day, and a week or a month in all of its own."""
    calendar, found = outcome.state.calendar, defaultdict[str, list[int]](list)
    ends = {calendar.moment(k): calendar.moment(k + 1) for k in outcome.timeline.periods}
    for place, period in enumerate(outcome.periods):
        start = period.start.date()
        length = 1 if calendar.takes_snapshots else max((ends[period.start] - period.start).days, 1)
        for days in range(min(length, (today - start).days + 1)):
            found[str(start + timedelta(days))].append(place)
    return found


def _worst(lane: Lane, places: Sequence[Sequence[int]]) -> list[int | None]:
    """Return the place of a lane's worst period in each step, or of the latest of several."""
    return [max(own[::-1], key=lane.shades.__getitem__, default=None) for own in places]


def _shades(lane: Lane, places: Sequence[Sequence[int]]) -> list[Shade]:
    return [Shade.UNJUDGED if k is None else lane.shades[k] for k in _worst(lane, places)]


def _of_a_table(table: Charted, axis: Sequence[str], places: Sequence[Sequence[int]]) -> Lane:
    own, notes = table.explorer, []
    worst = _worst(own.overall, places)
    for step, place in zip(axis, worst, strict=True):
        if place is None:
            notes.append(f"no {own.period_noun} on record")
        elif own.periods[place] == step:
            notes.append(own.overall.notes[place])
        else:
            notes.append(f"{own.period_noun} of {own.periods[place]} · {own.overall.notes[place]}")
    is_aligned = all(len(some) <= 1 for some in places)
    traces = [_moved(trace, worst) for trace in _leading(own)] if is_aligned else []
    shades = _shades(own.overall, places)
    return Lane(table.name, anchor(table.name), shades, traces, elsewhere=True, notes=notes)


def _leading(own: Explorer) -> Iterator[Trace]:
    """Yield the first plot of a table's most pressing column, if any, and that of its rows."""
    rows = next(lane for lane in own.lanes if lane.anchor == anchor_of(""))
    if (first := own.lanes[0]) is not rows:
        yield from (replace(one, label=f"{first.name}: {one.label}") for one in first.traces[:1])
    yield from rows.traces[:1]


def _of_a_column(table: Charted, lane: Lane, places: Sequence[Sequence[int]]) -> Lane:
    name, target = f"{table.name} / {lane.name}", f"{anchor(table.name)}/{lane.anchor}"
    return Lane(name, target, _shades(lane, places), elsewhere=True, listed=False)


def _moved(trace: Trace, places: Sequence[int | None]) -> Trace:
    """Put a trace on the shared axis. A step without a period takes a blank from past its end."""
    taken = [-1 if place is None else place for place in places]
    values, low, high = (
        np.append(own, np.nan)[taken] for own in (trace.values, trace.low, trace.high)
    )
    figures, remarks, shades = (
        [*trace.figures, ""],
        [*trace.remarks, ""],
        [*trace.shades, Shade.UNJUDGED],
    )
    return replace(
        trace,
        values=values,
        low=low,
        high=high,
        figures=[figures[k] for k in taken],
        remarks=[remarks[k] for k in taken],
        shades=[shades[k] for k in taken],
    )


def _episodes(table: Charted, places: Sequence[Sequence[int]]) -> Iterator[Episode]:
    page = anchor(table.name)
    for one in table.explorer.episodes:
        steps = [
            k for k, own in enumerate(places) if own and own[0] <= one.last and one.first <= own[-1]
        ]
        if steps:
            lanes = [page, *(f"{page}/{lane}" for lane in one.lanes)]
            text = f"{wording.name(table.name)}: {one.text}"
            yield Episode(steps[0], steps[-1], text, f"{page}/{one.link}", lanes)


def _overall(tables: Sequence[Lane]) -> Lane:
    """Give each step the shade of its worst table, and count the tables that have each shade."""
    steps = list(zip(*(lane.shades for lane in tables), strict=True))
    notes = [
        "tables: "
        + " · ".join(f"{step.count(shade):,} {KEY[shade]}" for shade in sorted(set(step))[::-1])
        for step in steps
    ]
    return Lane("all tables", "", list(map(max, steps)), notes=notes)
