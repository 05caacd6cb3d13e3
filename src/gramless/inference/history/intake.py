"""How new rows enter a history."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from functools import partial

import numpy as np

from gramless.columns.calendar import style_of_paths
from gramless.common.errors import InputError
from gramless.common.wording import listed
from gramless.inference.history.conditions.conditions import Conditions
from gramless.inference.history.shelf import Entry
from gramless.inference.history.state import State
from gramless.inference.history.summaries import deliveries
from gramless.inference.history.summaries.summary import summarise
from gramless.inference.history.summaries.tally import PeriodCounter, Tally
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table

_NOTICES = {
    "keep": "The rows for {} are a part of those that were seen before, so nothing changes there.",
    "replace": "The rows for {} are taken as a correction, and replace those seen before.",
    "add": "The rows for {} are taken as new ones, and are added to those that were seen before.",
}
_CELLS_AT_ONCE = 2**23
"""A table in memory is added up in batches of this many cells, which take about 200 MB."""


def with_rows(
    state: State, rows: Table | Dataset, source: list[str], replace: bool
) -> tuple[State, set[int], list[str]]:
    """Return the state with the rows in it, the periods that they changed, and notices.

    With `replace`, the rows of a known period are all of its rows, whatever they look like.
    """
    calendar, headings = state.calendar, state.entries.headings
    counter, tally, conditions = _read(state, rows)
    notices = [*rows.notices, *tally.notices, *(counter.scorer.notices if counter.scorer else ())]
    notices += [] if state.entries else conditions.first_notices(tally, calendar)
    thinned = counter.empty()
    if conditions.given:  # The chances depend on the whole period, so this is a second pass.
        thinning = dataclasses.replace(counter, scorer=None, thinnings=conditions.thinnings(tally))
        thinned = _tallied(rows, thinning)
    if tally.undated:
        notices.append(f"{tally.undated:,} row(s) of {rows.name} have no time, and are left out.")
    # A source that no longer holds a period was overwritten, or has moved on.
    sources = {period: list[str]() for period, one in headings.items() if one.source == source}
    sizes = {period: one.rows for period, one in headings.items()}
    summary_of = partial(
        summarise, most=tally.most, roles=state.roles, calendar=calendar, target=conditions.target
    )
    entries = dict[int, Entry]()
    done = {action: list[int]() for action in ("new", "same", *_NOTICES)}
    for period in sorted(tally.periods):
        totals, sample = tally.periods.pop(period)
        if period not in headings:
            action = "new"
        elif totals.checksum == headings[period].checksum:
            action = "same"
            sources[period] = source
        elif replace:
            action = "replace"
        else:
            usual = np.median([sizes[k] for k in calendar.earlier_like(period, sizes) or [period]])
            known = state.entries[period].summary
            action = deliveries.decide(known, totals, float(usual), calendar.write(period))
        done[action].append(period)
        if action in ("same", "keep"):
            continue
        metric = conditions.sums(tally, period, totals, sample)
        unmatched = conditions.unmatched(totals, sample)
        part = thinned.periods.pop(period, None)
        fewer = summary_of(*part) if part else None
        entry = Entry(period, summary_of(totals, sample), fewer, metric, unmatched)
        entries[period] = _joined(state.entries[period], entry) if action == "add" else entry
        sources[period] = [] if action == "add" else source
    notices += _notices(state, done, entries)
    found = dataclasses.replace(
        state,
        schema=counter.schema,
        path_styles={**style_of_paths(rows), **state.path_styles},
        conditions=conditions,
        entries=state.entries.with_entries(entries.values()).with_sources(sources),
        empty=sorted({*state.empty, *tally.empty}),
    )
    return found, set(entries), list(dict.fromkeys(notices))


def _joined(known: Entry, piece: Entry) -> Entry:
    """Add a further piece of a period."""
    thinned = known.thinned and piece.thinned and deliveries.joined(known.thinned, piece.thinned)
    metric = None if known.metric is None or piece.metric is None else known.metric + piece.metric
    summary = deliveries.joined(known.summary, piece.summary)
    return Entry(known.period, summary, thinned, metric, known.unmatched + piece.unmatched)


def _read(state: State, rows: Table | Dataset) -> tuple[PeriodCounter, Tally, Conditions]:
    head = rows.head().spelt_as(state.calendar.columns)
    if not len(head):
        raise InputError(f"{rows.name} has no rows.")
    state.calendar.check_size(1, len(head.without(*state.roles.exclude).columns))
    schema = state.schema.extended(head, state.roles)
    styles = {**style_of_paths(rows), **state.path_styles, **schema.styles}
    scorer = state.conditions.scorer(head, state.roles, state.calendar, styles)
    counter = PeriodCounter(state.calendar, state.roles, schema, styles, state.seed, scorer)
    tally = _tallied(rows, counter)
    if not state.entries:  # Later on, a column that is gone is an incident and no mistake.
        state.roles.check(tally.names, rows.name)
        state.conditions.check(tally.names, rows.name, state.roles, state.calendar)
    if not tally.periods:
        raise InputError(f"No row of {rows.name} has a time in {listed(state.calendar.columns)}.")
    if state.entries:
        return counter, tally, state.conditions
    return counter, tally, state.conditions.settled(tally, scorer, state.calendar.rhythm.warm_up)


def _notices(
    state: State, done: Mapping[str, list[int]], entries: Mapping[int, Entry]
) -> list[str]:
    def named(periods: list[int]) -> str:
        return listed(list(map(state.calendar.write, periods)), 3).replace("'", "")

    notices = [text.format(named(done[key])) for key, text in _NOTICES.items() if done[key]]
    if pieced := [k for k in done["add"] if not entries[k].summary.relations]:
        notices.append(
            f"The rows for {named(pieced)} came in pieces, so relations between columns and "
            f"segments aren't checked there. Give a whole {state.calendar.every} at once to "
            "have them checked."
        )
    return notices


def _tallied(rows: Table | Dataset, counter: PeriodCounter) -> Tally:
    if isinstance(rows, Table):
        step = max(_CELLS_AT_ONCE // rows.width, 1)
        parts = (rows.take(slice(k, k + step)) for k in range(0, len(rows), step))
        return counter.tally([rows] if len(rows) <= step else parts)
    tally = counter.empty()
    for part in rows.scan(counter.tally):
        tally.absorb(part)
    return tally
