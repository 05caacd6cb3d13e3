"""How new rows enter a history."""

from __future__ import annotations

import dataclasses
from collections import ChainMap
from collections.abc import Sequence

import numpy as np

from gramless.columns.calendar import style_of_paths
from gramless.common.archive import Lazy
from gramless.common.errors import InputError
from gramless.common.progress import Progress
from gramless.common.wording import listed
from gramless.engine.schedule import in_parallel
from gramless.inference.history.conditions.conditions import Conditions
from gramless.inference.history.shelf import Entry
from gramless.inference.history.state import State
from gramless.inference.history.summaries import deliveries, estimated, pieces
from gramless.inference.history.summaries.estimated import Bias
from gramless.inference.history.summaries.pieces import Extras
from gramless.inference.history.summaries.relations import FEWEST_ROWS
from gramless.inference.history.summaries.summary import Examined, Examiner, Summary
from gramless.inference.history.summaries.tally import PeriodCounter, Tally
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table

_NOTICES = {
    "keep": "The rows for {} are a part of those that were seen before, so nothing changes there.",
    "replace": "The rows for {} are taken as a correction, and replace those seen before.",
    "add": "The rows for {} are taken as new ones, and are added to those that were seen before. "
    "If they were meant as a correction, give all the right rows again with `replace`.",
    "unrelated": "The rest of the rows for {} came long after the first, so relations between "
    "columns and segments aren't checked there. Give all the rows again with `replace` to have "
    "them checked.",
}
_CELLS_AT_ONCE, _THREADS = 2**23, 4
"""A table in memory is added up in batches of this many cells, and so many batches at once. Each
takes about 200 MB."""
_RECENT = 4
"""The periods whose `Extras` are kept, which take some ten times the room of a summary each."""


def with_rows(
    state: State, rows: Table | Dataset, source: list[str], replace: bool
) -> tuple[State, list[str]]:
    """Return the state with the rows in it, and notices.

    With `replace`, the rows of a known period are all of its rows, whatever they look like.
    """
    calendar, headings = state.calendar, state.entries.headings
    counter, tally, conditions = _read(state, rows)
    notices = [*rows.notices, *tally.notices, *(counter.scorer.notices if counter.scorer else ())]
    notices += [] if state.entries else conditions.first_notices(tally, calendar)
    undated = tally.undated / (tally.undated + sum(one.rows for one, _ in tally.periods.values()))
    if tally.undated:
        notices.append(f"{tally.undated:,} row(s) of {rows.name} have no time, and are left out.")
    is_excerpt, sources = isinstance(rows, Dataset) and rows.is_excerpt, dict[int, list[str]]()
    if not is_excerpt:  # A source that no longer holds a period was overwritten, or has moved on.
        sources = {period: [] for period, one in headings.items() if one.source == source}
    for period in tally.periods.keys() & headings.keys():
        if tally.periods[period][0].checksum == headings[period].checksum:
            sources[period] = source
            del tally.periods[period]
    thinned = counter.empty()
    if conditions.given and tally.periods:  # The chances depend on whole periods, so read again.
        thinning = dataclasses.replace(counter, scorer=None, thinnings=conditions.thinnings(tally))
        thinned = _tallied(rows, thinning)
    come_whole = is_excerpt or calendar.takes_snapshots
    intake = _Intake(
        dataclasses.replace(state, conditions=conditions), tally, thinned, come_whole, undated
    )
    done = {action: list[int]() for action in ("new", "same", *_NOTICES)}
    with Progress(len(tally.periods)) as progress:
        for turn, period in enumerate(sorted(tally.periods), 1):
            done[action := intake.take(period, replace)].append(period)
            if period in intake.entries:
                sources[period] = [] if action == "add" else source
            if action == "add" and intake.has_lost_relations(period):
                done["unrelated"].append(period)
            progress.reach(turn)
    for action in (action for action in _NOTICES if done[action] and not is_excerpt):
        named = listed(list(map(calendar.write, done[action])), 3).replace("'", "")
        notices.append(_NOTICES[action].format(named))
    found = dataclasses.replace(
        state,
        schema=counter.schema,
        path_styles={**style_of_paths(rows), **state.path_styles},
        conditions=conditions,
        entries=state.entries.with_entries(intake.entries.values()).with_sources(sources),
        empty=sorted({*state.empty, *tally.empty}),
        panels=intake.panels,
        recent=intake.recent(),
    )
    return found, list(dict.fromkeys(notices))


class _Intake:
    """Takes in the periods of one table in order of time, and holds what they change.

    A period is many short calls of NumPy, so threads would only queue for Python's lock.
    """

    def __init__(
        self, state: State, tally: Tally, thinned: Tally, come_whole: bool, undated: float
    ) -> None:
        self._state, self._tally, self._thinned = state, tally, thinned
        self._examiner = Examiner(tally.most, state.roles, state.calendar, state.conditions.target)
        self.panels, self.entries = state.panels, dict[int, Entry]()
        self._all = ChainMap[int, Entry](self.entries, state.entries)  # type: ignore[arg-type]
        self._extras = dict[int, list[Extras | None]]()
        self._undated = undated
        sizes = {period: totals.rows for period, (totals, _) in sorted(tally.periods.items())}
        self._sizes = sizes | {period: one.rows for period, one in state.entries.headings.items()}
        # A few stray dates mustn't take the place of the periods that may still be under way.
        typical = np.median([*sizes.values()] or [0])
        large = [period for period, rows in sizes.items() if 10 * rows > typical]
        self._latest = set() if come_whole else {*list(sizes)[-2:], *large[-_RECENT:]}

    def take(self, period: int, replace: bool) -> str:
        """Take in a period's new rows, and return what was done with them."""
        totals, sample = self._tally.periods.pop(period)
        examined = [self._examiner.examine(totals, sample)]
        if thinned := self._thinned.periods.pop(period, None):
            examined.append(self._examiner.examine(*thinned))
        action = "new"
        if period in self._state.entries:
            action = "replace" if replace else self._decide(period, examined[0].summary)
        if action in ("same", "keep"):
            return action
        conditions = self._state.conditions
        width = len(totals.columns.keys() - {conditions.target})
        self.panels = self.panels.learnt(examined[0].ranking, examined[0].related, width)
        whole, *fewer = (one.with_relations(self.panels) for one in examined)
        metric = conditions.sums(self._tally, period, totals, sample)
        unmatched = conditions.unmatched(totals, sample)
        entry = Entry(period, whole, next(iter(fewer), None), metric, unmatched, self._undated)
        if action == "add":
            self._add(examined, entry)
        else:
            self.entries[period], self._extras[period] = entry, self._first_extras(period, examined)
        return action

    def _first_extras(self, period: int, examined: Sequence[Examined]) -> list[Extras | None]:
        rows = examined[0].summary.totals.rows
        if period not in self._latest or max(rows, self._usual_rows(period)) < FEWEST_ROWS:
            return []
        before, target = self._before(period), self._examiner.target
        return [Extras.of(one, before, self.panels, target) for one in examined]

    def _decide(self, period: int, new: Summary) -> str:
        known, name = self._state.entries[period].summary, self._state.calendar.write(period)
        usual = before.totals if (before := self._before(period)) else None
        return deliveries.decide(known, new, usual, self._usual_rows(period), name)

    def _add(self, examined: Sequence[Examined], new: Entry) -> None:
        period, known, stored = (
            new.period,
            self._state.entries[new.period],
            self._stored(new.period),
        )
        summaries, self._extras[period] = list[Summary | None](), []
        for turn, (old, own) in enumerate(zip(_summaries(known), _summaries(new), strict=False)):
            extras = stored[turn] if turn < len(stored) else None
            if extras and extras.biases is None:
                extras = dataclasses.replace(extras, biases=self._biases(period, turn))
            summary, extras = pieces.joined(
                old, extras, examined[turn], own.relations, self._examiner
            )
            summaries.append(summary)
            self._extras[period].append(extras)
        metric = None if known.metric is None or new.metric is None else known.metric + new.metric
        whole, thinned = [*summaries, None][:2]
        assert whole
        share = new.summary.totals.rows / whole.totals.rows
        undated = share * self._undated + (1 - share) * (known.undated or 0)
        unmatched = known.unmatched + new.unmatched
        self.entries[period] = Entry(period, whole, thinned, metric, unmatched, undated)

    def _biases(self, period: int, turn: int) -> list[Bias]:
        """Return the errors of estimates in recent whole periods, or those that were last known."""
        found, inherited = list[Bias](), list[Bias]()
        for other in (k for k in map(int, self._state.recent) if k != period):
            for extras in filter(None, self._stored(other)[turn : turn + 1]):
                summary = _summaries(self._state.entries[other])[turn]
                is_whole = 2 * self._sizes[other] > self._usual_rows(other)
                if extras.measured == summary.totals.rows and is_whole:
                    found += estimated.biases_of(summary, extras.moments)
                inherited = max(inherited, extras.biases or [], key=len)
        return max(found, inherited, key=len)

    def has_lost_relations(self, period: int) -> bool:
        known, now = self._state.entries[period].summary, self.entries[period].summary
        return bool(known.relations) and not now.relations

    def recent(self) -> dict[str, Lazy[list[Extras | None]]]:
        """Return the extras that are to be kept, with those that changed last at the end."""
        old = {k: own for k, own in self._state.recent.items() if int(k) not in self._extras}
        new = dict[str, Lazy[list[Extras | None]]]()
        for period, each in self._extras.items():
            # Until a period is well under way, its levels that have one row may yet get more.
            is_early = 2 * self.entries[period].summary.totals.rows < self._usual_rows(period)
            kept = each if is_early else [one and one.without_lone_rows() for one in each]
            new |= {str(period): Lazy.of(kept)} if any(kept) else {}
        return dict([*old.items(), *new.items()][-max(_RECENT, len(new)) :])

    def _stored(self, period: int) -> list[Extras | None]:
        return found.value if (found := self._state.recent.get(str(period))) else []

    def _usual_rows(self, period: int) -> float:
        like = self._state.calendar.earlier_like(period, self._sizes) or [period]
        return float(np.median([self._sizes[k] for k in like]))

    def _before(self, period: int) -> Summary | None:
        """Return the summary of the latest earlier period that isn't far smaller than is usual."""
        fewest = self._usual_rows(period) / 4
        earlier = (k for k, rows in self._sizes.items() if k < period and rows >= fewest)
        return None if (last := max(earlier, default=None)) is None else self._all[last].summary


def _summaries(entry: Entry) -> list[Summary]:
    return [entry.summary, entry.thinned] if entry.thinned else [entry.summary]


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


def _tallied(rows: Table | Dataset, counter: PeriodCounter) -> Tally:
    if isinstance(rows, Dataset):
        tallies = rows.scan(counter.tally)
    else:
        step = max(_CELLS_AT_ONCE // rows.width, 1)
        cuts = [slice(k, k + step) for k in range(0, len(rows), step)]
        if len(cuts) <= 1:
            return counter.tally([rows])
        tallies = in_parallel(lambda cut: counter.tally([rows.take(cut)]), cuts, None, _THREADS)
    tally = counter.empty()
    for part in tallies:
        tally.absorb(part)
    return tally
