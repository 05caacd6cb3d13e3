"""The life of an incident: which unusual periods it has, and when it settles or ends.

An incident is followed by its *leads*. Each is a family of statistics that was off, with the level
that it would have had otherwise. The incident lasts while any of its leads is still off that level,
whatever the forecasts have got used to since.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from gramless.common.types import Floats
from gramless.inference.history.judging.evidence import Evidence
from gramless.inference.history.judging.forecast import DRIFT, SETTLING
from gramless.inference.history.series.measures import FAULTS

Status: TypeAlias = Literal["open", "resolved", "settled", "accepted"]

_STILL_OFF = 4.0
"""A shift goes on while it is this many spreads off. A season can do 3."""
_LEFT = 1 / 3
"""A change is undone when less than this share of it is left, and a large fault with less."""
_MOST_UNSEEN = 7
"""A fault is given up after this many periods in which its statistics couldn't be measured."""
_LOUDEST_ECHO = 2.0
"""Just after a column's level moved, a score below this is taken for an echo of that move."""
_ECHOES = 2 * SETTLING
"""The periods after which all the statistics of a column have found its new level."""


class Position(NamedTuple):
    """One period's statistics, on the scales on which they are forecast."""

    period: int
    values: Floats
    noise: Floats
    means: Floats
    spreads: Floats
    moved: Floats
    """How far lasting changes have moved each forecast."""
    present: Collection[str]
    """The columns that have values, and an empty name if there are rows at all."""

    @property
    def has_rows(self) -> bool:
        return "" in self.present


@dataclass(frozen=True, eq=False)
class Level:
    """What some statistics would have been from one period on, had nothing happened in it."""

    since: int
    forecasts: Floats
    """An array (periods, statistics), for that period and then for one whole cycle."""

    def at(self, period: int) -> Floats:
        later = (period - self.since - 1) % (len(self.forecasts) - 1)
        return np.asarray(self.forecasts[0 if period == self.since else 1 + later])


@dataclass(eq=False)
class Lead:
    """A way in which one column, or the table as a whole, went wrong."""

    column: str
    evidence: Evidence
    is_fault: bool
    _usual: Level
    _first: Floats
    """The errors of its statistics in its first period."""
    _spreads: Floats
    _moved: Floats
    stands_alone: bool = False
    """Whether it is a fault that would raise an alarm by itself, and no side effect of another."""
    _was_learnt: bool = False
    """Whether the forecasts have taken the change as a new level."""
    unseen: int = 0
    """The periods running in which its column had values, but it couldn't be measured."""

    @classmethod
    def of(
        cls, column: str, evidence: Evidence, is_fault: bool, now: Position, usual: Level
    ) -> Lead:
        own = evidence.statistics
        errors = now.values[own] - now.means[own]
        return cls(column, evidence, is_fault, usual, errors, now.spreads[own], now.moved[own])

    @property
    def way(self) -> tuple[str, str]:
        """The aspect of the column and the family, of which a run follows each once."""
        return self.evidence.column, self.evidence.family

    @property
    def lacks_rows(self) -> bool:
        return self.is_fault and self.evidence.family == "rows"

    def alarms(self, now: Position) -> bool:
        """Return whether the change is still far from what the forecasts expect."""
        own = self.evidence.statistics
        size, off = self._along(now.values[own] - now.means[own])
        return not self._was_learnt and off > max(_LEFT * size, _STILL_OFF)

    def eases(self, now: Position) -> bool:
        """Return whether the change has become much smaller than the forecasts have got used to."""
        own = self.evidence.statistics
        return self._along(now.values[own] - now.means[own])[1] < -_STILL_OFF

    def lasts(self, now: Position) -> bool:
        """Take in a period, and return whether the change is still there, or may be."""
        own = self.evidence.statistics
        # With far fewer rows than the first period had, a fault may hide by chance.
        is_clear = now.noise[own] < np.maximum(3 * self._spreads, np.abs(self._first) / 4)
        values = np.where(is_clear, now.values[own], np.nan)
        offsets = values - self._usual.at(now.period)
        size, off = self._along(offsets)
        if not size:
            self.unseen += self.column in now.present
            return self.unseen <= (_MOST_UNSEEN if self.is_fault else SETTLING)
        self.unseen, moved = 0, now.moved[own] - self._moved
        self._was_learnt |= self._along(moved)[1] > _LEFT * size
        # It may have begun during an earlier change, and both may have been undone at once.
        off = min(off, float(np.sqrt(np.nansum(((offsets + self._moved) / self._spreads) ** 2))))
        # The forecasts have followed the season since, which faults such as gaps don't have.
        if self._was_learnt and self.evidence.family not in FAULTS:
            off = min(off, self._along(values - now.means[own] + moved)[1])
        if self.is_fault:
            # What is left of one that the forecasts never took in raises an alarm by itself.
            least = max(DRIFT * size, _STILL_OFF) if self._was_learnt else np.inf
            return off > min(_LEFT * size, least)
        return off > max(_LEFT * size, _STILL_OFF)

    def _along(self, errors: Floats) -> tuple[float, float]:
        """Return the size of the first errors in spreads, and how far these go the same way."""
        known = ~np.isnan(errors + self._first)
        first, later = (np.where(known, own / self._spreads, 0) for own in (self._first, errors))
        size = float(np.sqrt(first @ first))
        return size, float(first @ later / size) if size else 0


@dataclass(eq=False)
class Run:
    """Periods that are unusual for one cause, and those after them until the table recovers."""

    first: int
    last: int
    periods: list[int] = field(default_factory=list)
    """Those that raised an alarm."""
    columns: list[str] = field(default_factory=list)
    """All that any of them blamed. An empty name stands for the table as a whole."""
    leads: list[Lead] = field(default_factory=list)
    """The ways in which the table is still off."""
    status: Status = "open"
    is_fault: bool = False
    is_normal: bool = False
    """Whether it was settled or accepted, even if it has been undone since."""
    came: list[str] = field(default_factory=list)
    """The columns that came with it, as a new name does, and so go again when it is undone."""
    moved_at: int = 0
    """The last period in which it alarmed, was accepted or ended."""

    def blames(self, lead: Lead) -> bool:
        """Return whether a lead is of one of its columns, or of the rows and in a known way."""
        if lead.column:
            return lead.column in self.columns
        return any(one.way == lead.way for one in self.leads)

    def has_ended_in(self, period: int) -> bool:
        return not self.leads and self.moved_at == period


@dataclass(eq=False)
class Tracker:
    """A small state machine. For each period, call `follow`, `add` for each cause, and `close`."""

    _cycle: int
    """The periods in a week, after which rows that went missing may go missing again."""
    runs: list[Run] = field(default_factory=list)
    _previous: int | None = None
    """The last period that had rows or raised an alarm."""

    @property
    def open(self) -> list[Run]:
        return [run for run in self.runs if run.status == "open"]

    def follow(self, now: Position) -> None:
        """End the leads that a period shows to be undone, and the runs that have none left."""
        for run in (run for run in self.runs if run.leads and now.has_rows):
            run.leads = [lead for lead in run.leads if lead.lasts(now)]
            if not run.leads:
                self._end(run, now.period)

    def still_alarming(self, now: Position) -> tuple[Run, Lead] | None:
        """Return an open run, and a lead of it that the forecasts have yet to get used to."""
        each = ((run, lead) for run in self.open for lead in run.leads if lead.alarms(now))
        return next(each, None)

    def causes(self, now: Position, leads: Sequence[Lead]) -> list[list[Lead]]:
        """Divide the leads of an alarm among the runs that are still alarming, and a new cause."""
        if not (going := self._alarming(now)):
            return [list(leads)]
        new = [lead for lead in leads if not any(run.blames(lead) for run in going)]
        found: dict[Run | None, list[Lead]] = {}
        for lead in sorted(leads, key=lambda lead: lead in new and not lead.stands_alone):
            found.setdefault(self._explaining(now, new if lead in new else [lead]), []).append(lead)
        return list(found.values())

    def echoed(self, now: Position, score: float, leads: Sequence[Lead]) -> Run | None:
        """Return the run that an alarm only repeats, or is a step back from.

        The statistics of a column don't all find their new level in the same period.
        """
        if self._explaining(now, leads):
            return None
        return next((run for run in self.runs[::-1] if self._echoes(run, now, score, leads)), None)

    def add(self, now: Position, leads: Sequence[Lead], columns: Iterable[str]) -> Run:
        """Take in an alarm, and return its run. If that is accepted, the alarm is kept quiet."""
        run = self._continued(now, leads)
        if run is None:
            self.runs.append(run := Run(now.period, now.period))
        followed = {lead.way: lead for lead in run.leads}
        for lead in leads:
            known = followed.setdefault(lead.way, lead)
            known.is_fault |= lead.is_fault
        run.leads = list(followed.values())
        run.columns = list(dict.fromkeys([*run.columns, *(one.column for one in leads), *columns]))
        run.came += [
            one.column for one in leads if one.evidence.family == "missing" and not one.is_fault
        ]
        run.periods.append(now.period)
        run.last = run.moved_at = now.period
        if run.status != "accepted":
            run.status, run.is_fault = "open", run.is_fault or any(one.is_fault for one in leads)
        return run

    def close(self, now: Position) -> None:
        """Finish a period. A shift that has held long enough settles, but a fault never does."""
        if now.has_rows or any(run.periods[-1] == now.period for run in self.runs):
            self._previous = now.period
        for run in self.open:
            run.last = now.period if now.has_rows else run.last
            if run.periods[-1] == self._previous or now.period - run.first < SETTLING:
                continue
            if faults := [lead for lead in run.leads if lead.is_fault]:
                run.leads = faults
            elif run.is_fault:  # It is mended, and what is left has been taken for the new normal.
                run.leads, run.status, run.last = [], "resolved", now.period - 1
            else:
                self._settle(run)

    def excuse_a_busy_start(self, first: int, period: int) -> None:
        """Take fewer rows for a shift if they have lasted longer than the periods before them."""
        for run in self.open:
            is_longer = period - run.first > run.first - first
            if is_longer and all(lead.lacks_rows for lead in run.leads):
                run.is_fault = run.leads[0].is_fault = False

    def accept(self, first: int, columns: Collection[str], period: int) -> Run | None:
        """Stop following some columns of the run that starts in `first`, and return that run."""
        # Rows that came later may have moved the start of the run.
        own = [run for run in self.runs if run.last >= first and set(columns) & set(run.columns)]
        if (run := min(own, key=lambda run: abs(run.first - first), default=None)) is None:
            return None
        others = [lead for lead in run.leads if lead.column not in columns]
        if any(lead.is_fault for lead in others):
            run.leads = others
        else:
            run.status, run.is_normal = "accepted", True
        run.moved_at = period
        return run

    def comparable(self, column: str, periods: Iterable[int]) -> Iterator[int]:
        """Of some periods, latest first, yield those in which a column was as it should be now."""
        runs = [run for run in self.runs if column in run.columns]
        learnt = [
            run
            for run in runs
            if run.status == "accepted" or (run.leads and not self._goes_on(run))
        ]
        skipped = [range(run.first, run.last + 1) for run in runs if run not in learnt]
        for period in periods:
            if any(period < run.first for run in learnt):
                return
            if not any(period in span for span in skipped):
                yield period

    def _goes_on(self, run: Run) -> bool:
        return run.status == "open" and run.periods[-1] == self._previous

    def _end(self, run: Run, period: int) -> None:
        run.leads, run.last, run.moved_at = [], period - 1 if run.is_normal else run.last, period
        run.status = "accepted" if run.status == "accepted" else "resolved"

    def _settle(self, run: Run) -> None:
        """Make a shift the new normal, in place of any earlier one of the same sort."""
        plainest = min(run.leads, key=lambda lead: lead.unseen)
        for earlier in (one for one in self.runs if one.status == "settled" and one.leads):
            if earlier.leads[0].way == plainest.way:
                earlier.leads, earlier.last = [], run.first - 1
        run.status, run.is_normal, run.leads = "settled", True, [plainest]

    def _alarming(self, now: Position) -> list[Run]:
        return [run for run in self.open if any(lead.alarms(now) for lead in run.leads)]

    def _explaining(self, now: Position, leads: Sequence[Lead]) -> Run | None:
        """Return the alarming run that has these leads, or the latest if they are side effects."""
        going = self._alarming(now)
        may_be_caused = not any(lead.stands_alone for lead in leads)
        own = (run for run in going if any(map(run.blames, leads)))
        return next(own, going[-1] if going and may_be_caused else None)

    def _echoes(self, run: Run, now: Position, score: float, leads: Sequence[Lead]) -> bool:
        first, faults = leads[0], [lead for lead in leads if lead.is_fault]
        is_recent = now.period - run.moved_at <= _ECHOES
        if first.evidence.family == "crowd" and not faults:  # Any broken column crowds the rows.
            return bool(run.leads) and (run.status == "open" or is_recent)
        if not all(lead.column in run.columns for lead in (first, *faults)):
            return False
        if not run.leads:  # Some statistics only now find that they are back at their old level.
            was_learnt = run.has_ended_in(now.period) and run.last - run.first + 1 >= SETTLING
            return was_learnt and all(run.is_fault and lead.column in run.came for lead in faults)
        followed = {lead.way: lead for lead in run.leads if run.status == "open"}
        # Gaps, repeats and types are no side effects, so a new fault among them is always news.
        plain = {lead.way for lead in faults if lead.evidence.family in FAULTS}
        if (known := followed.get(first.way)) and known.is_fault and known.eases(now):
            return not plain
        if self._goes_on(run) or plain - followed.keys() or any(one.lacks_rows for one in faults):
            return False
        if score < _LOUDEST_ECHO:
            return is_recent or known is not None
        return is_recent and run.status == "accepted" and not faults

    def _continued(self, now: Position, leads: Sequence[Lead]) -> Run | None:
        """Return the run that an alarm belongs to, if it is no new one."""
        if explaining := self._explaining(now, leads):
            return explaining
        for run in reversed(self.runs):
            if leads[0].column not in run.columns or run.status == "settled":
                continue
            # Rows may go missing in every week, as when weekends stop.
            recurs = leads[0].lacks_rows and now.period - self._cycle in run.periods
            adjoins = run.periods[-1] == self._previous
            if run.status == "accepted":
                is_known = all(lead.column in run.columns for lead in leads if lead.is_fault)
                if is_known and recurs and self._is_an_accepted_habit(now.period):
                    return run
            elif recurs or adjoins:
                return run
        return None

    def _is_an_accepted_habit(self, period: int) -> bool:
        """Return whether this part of the last two weeks was accepted, but not all of them."""
        accepted = {k for run in self.runs if run.status == "accepted" for k in run.periods}
        is_an_outage = accepted.issuperset(range(period - self._cycle, period))
        return period - 2 * self._cycle in accepted and not is_an_outage
