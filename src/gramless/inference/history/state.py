"""All that a history remembers, and how new rows enter it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from gramless.columns.base import Style
from gramless.columns.calendar import Calendar, style_of_paths
from gramless.columns.schema import Roles, Schema
from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.common.wording import listed
from gramless.inference.history.conditions.conditions import Conditions
from gramless.inference.history.summaries import concealing, deliveries
from gramless.inference.history.summaries.summary import Summary, summarise
from gramless.inference.history.summaries.tally import (
    PeriodCounter,
    Tally,
)
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table

_NOTICES = {
    "keep": "The rows for {} are a part of those that were seen before, so nothing changes there.",
    "replace": "The rows for {} are taken as a correction, and replace those seen before.",
    "add": "The rows for {} are taken as new ones, and are added to those that were seen before.",
}
_CELLS_AT_ONCE = 2**23
"""A table in memory is added up in batches of this many cells, which take about 200 MB."""


@dataclass(frozen=True, eq=False)
class Entry:
    period: int
    summary: Summary
    source: list[str]
    """The address that its rows came from, and the flags that read it. It is empty if unknown."""
    thinned: Summary | None = None
    """The summary of rows that have the usual mix of the given columns, if there is one."""
    metric: Floats | None = None
    """The sums from which a model's real and expected metrics follow."""
    unmatched: int = 0
    """About how many rows have a value in a given column that the first periods lack."""

    def joined(self, piece: Entry) -> Entry:
        """Add a further piece of the period."""
        thinned = self.thinned and piece.thinned and deliveries.joined(self.thinned, piece.thinned)
        metric = None if self.metric is None or piece.metric is None else self.metric + piece.metric
        summary = deliveries.joined(self.summary, piece.summary)
        return Entry(self.period, summary, [], thinned, metric, self.unmatched + piece.unmatched)


@dataclass(frozen=True, eq=False)
class State:
    """Its fields are those of the stored file. Verdicts aren't stored, as they follow from it."""

    calendar: Calendar
    roles: Roles
    seed: int
    alarm_rate: float
    schema: Schema = field(default_factory=lambda: Schema([], []))
    path_styles: Mapping[str, Style] = field(default_factory=dict)
    """How dates are written in the names of files."""
    entries: list[Entry] = field(default_factory=list)
    expected: list[int] = field(default_factory=list)
    yearly: list[str] = field(default_factory=list)
    """The days, or ranges of days, that are expected to be unusual in every year."""
    holidays: str | None = None
    empty: list[int] = field(default_factory=list)
    """The periods whose files had no rows."""
    tolerances: Mapping[str, float] = field(default_factory=dict)
    finished: int | None = None
    """The last period that had ended when rows were last added."""
    conditions: Conditions = field(default_factory=Conditions)

    def with_rows(
        self, rows: Table | Dataset, source: list[str]
    ) -> tuple[State, set[int], list[str]]:
        """Return the state with the rows in it, the periods that they changed, and notices."""
        counter, tally, conditions = self._read(rows)
        notices = [
            *rows.notices,
            *tally.notices,
            *(counter.scorer.notices if counter.scorer else ()),
        ]
        notices += [] if self.entries else conditions.first_notices(tally, self.calendar)
        thinned = counter.empty()
        if conditions.given:  # The chances depend on the whole period, so this is a second pass.
            thinning = replace(counter, scorer=None, thinnings=conditions.thinnings(tally))
            thinned = _tallied(rows, thinning)
        if tally.undated:
            notices.append(
                f"{tally.undated:,} row(s) of {rows.name} have no time, and are left out."
            )
        # A source that no longer holds a period was overwritten, or has moved on.
        entries = {
            one.period: replace(one, source=[]) if one.source == source else one
            for one in self.entries
        }
        sizes = {period: one.summary.totals.rows for period, one in entries.items()}
        summary_of = partial(
            summarise,
            most=tally.most,
            roles=self.roles,
            calendar=self.calendar,
            target=conditions.target,
        )
        done = {action: list[int]() for action in ("new", "same", *_NOTICES)}
        for period in sorted(tally.periods):
            totals, sample = tally.periods.pop(period)
            known, action = entries.get(period), "new"
            if known:
                like = self.calendar.earlier_like(period, sizes) or [period]
                usual = float(np.median([sizes[k] for k in like]))
                action = deliveries.decide(
                    known.summary, totals, usual, self.calendar.write(period)
                )
            done[action].append(period)
            if known and action in ("same", "keep"):
                whole = totals.checksum == known.summary.totals.checksum
                entries[period] = replace(known, source=source if whole else known.source)
                continue
            metric = conditions.sums(tally, period, totals, sample)
            unmatched = conditions.unmatched(totals, sample)
            part = thinned.periods.pop(period, None)
            fewer = summary_of(*part) if part else None
            entry = Entry(period, summary_of(totals, sample), source, fewer, metric, unmatched)
            entries[period] = known.joined(entry) if known and action == "add" else entry
        notices += self._notices(done, entries)
        state = replace(
            self,
            schema=counter.schema,
            path_styles={**style_of_paths(rows), **self.path_styles},
            conditions=conditions,
            entries=concealed([entries[k] for k in sorted(entries)]),
            empty=sorted({*self.empty, *tally.empty}),
        )
        return state, {*done["new"], *done["replace"], *done["add"]}, list(dict.fromkeys(notices))

    def _read(self, rows: Table | Dataset) -> tuple[PeriodCounter, Tally, Conditions]:
        head = rows.head().spelt_as(self.calendar.columns)
        if not len(head):
            raise InputError(f"{rows.name} has no rows.")
        self.calendar.check_size(1, len(head.without(*self.roles.exclude).columns))
        schema = self.schema.extended(head, self.roles)
        styles = {**style_of_paths(rows), **self.path_styles, **schema.styles}
        scorer = self.conditions.scorer(head, self.roles, self.calendar, styles)
        counter = PeriodCounter(self.calendar, self.roles, schema, styles, self.seed, scorer)
        tally = _tallied(rows, counter)
        if not self.entries:  # Later on, a column that is gone is an incident and no mistake.
            self.roles.check(tally.names, rows.name)
            self.conditions.check(tally.names, rows.name, self.roles, self.calendar)
        if not tally.periods:
            raise InputError(
                f"No row of {rows.name} has a time in {listed(self.calendar.columns)}."
            )
        if self.entries:
            return counter, tally, self.conditions
        return counter, tally, self.conditions.settled(tally, scorer, self.calendar.rhythm.warm_up)

    def _notices(self, done: Mapping[str, list[int]], entries: Mapping[int, Entry]) -> list[str]:
        def named(periods: list[int]) -> str:
            return listed(list(map(self.calendar.write, periods)), 3).replace("'", "")

        notices = [text.format(named(done[key])) for key, text in _NOTICES.items() if done[key]]
        if pieced := [k for k in done["add"] if not entries[k].summary.relations]:
            notices.append(
                f"The rows for {named(pieced)} came in pieces, so relations between columns and "
                f"segments aren't checked there. Give a whole {self.calendar.every} at once to "
                "have them checked."
            )
        return notices


def concealed(entries: list[Entry]) -> list[Entry]:
    conceal = concealing.concealer([one.summary for one in entries])
    return [
        replace(one, summary=conceal(one.summary), thinned=one.thinned and conceal(one.thinned))
        for one in entries
    ]


def _tallied(rows: Table | Dataset, counter: PeriodCounter) -> Tally:
    if isinstance(rows, Table):
        step = max(_CELLS_AT_ONCE // rows.width, 1)
        parts = (rows.take(slice(k, k + step)) for k in range(0, len(rows), step))
        return counter.tally([rows] if len(rows) <= step else parts)
    tally = counter.empty()
    for part in rows.scan(counter.tally):
        tally.absorb(part)
    return tally
