"""Going through the periods in order of time: each is judged, described and tracked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from math import log1p

import numpy as np

from gramless.inference.history.describing import changes, severity, statements
from gramless.inference.history.describing.figures import Figures
from gramless.inference.history.describing.statements import Statement
from gramless.inference.history.describing.story import Account, Course, Story
from gramless.inference.history.judging import early, tolerances
from gramless.inference.history.judging.evidence import Evidence, blamed
from gramless.inference.history.judging.forecast import SETTLING
from gramless.inference.history.judging.judge import Judge, Occasion, Verdict
from gramless.inference.history.judging.tracking import Lead, Level, Position, Run, Tracker
from gramless.inference.history.series.measures import RELATIONS
from gramless.inference.history.series.observer import Observation, Observer
from gramless.inference.history.series.statistics import ROWS, Statistics
from gramless.inference.history.state import Acceptance, State
from gramless.inference.history.summaries.summary import Summary
from gramless.inference.history.timeline import Slot, Timeline

_CARRIES_ON = 0.5
"""The period after an alarm carries it on if its cause is still there, and it scores this much."""
_WORTH_NAMING = 2
"""A column that the peak doesn't blame joins an incident's words if it ever scores this much."""
_OF_ALL_THE_ROWS = "rows", "distinct", "crowd", "gap"
"""The measures that a part of a period can't show."""
_OF_ALL_THE_COLUMNS = (
    "repeated rows", "crowd", "missing alone", "off the line", "off the curve", "far off the curve",
)  # fmt: skip
"""The measures that change when another column does, or is left out."""


@dataclass(frozen=True, eq=False)
class Ruling:
    """The verdict on one period."""

    period: int
    status: str
    score: float | None = None
    columns: list[str] = field(default_factory=list)
    summary: str = ""


@dataclass(eq=False)
class Watcher:
    """All that has been learnt from some periods, and all that has been said of them."""

    observer: Observer
    tracker: Tracker
    judge: Judge | None = None
    """There is none during the warm-up."""
    rulings: list[Ruling] = field(default_factory=list)
    stories: list[Story] = field(default_factory=list)
    """There is one for each of the tracker's runs."""
    _first: dict[int, tuple[Observation, Occasion]] = field(default_factory=dict)
    """The periods of the warm-up, until the judge is taught them."""
    _usual: int | None = None
    """The last period that was plainly ordinary, by which tolerances are measured."""
    _excluded: list[str] = field(default_factory=list)
    """The columns that were excluded later on, and that the last summary still had."""

    @classmethod
    def start(cls, state: State) -> Watcher:
        cycle = max(state.calendar.rhythm.seasons, default=0)
        return cls(Observer.start(state.conditions), Tracker(cycle))

    def step(self, state: State, timeline: Timeline, slot: Slot) -> Figures | None:
        """Take in the next period. Return its figures, unless it is passed over.

        A period that is only partly there can raise an alarm, but can't end or settle an incident.
        """
        if not slot.length:
            self.rulings.append(Ruling(slot.period, "unfinished"))
            return None
        seen = self._judged(state, timeline, slot)
        now = _position(slot.period, seen)
        if not slot.is_partial:
            self.tracker.follow(now)
        seen, account = self._alarm(state, slot, seen, now)
        for run, story in zip(self.tracker.runs, self.stories, strict=True):
            if run.status == "open" and (run.last == slot.period or not slot.is_partial):
                story.go_on(slot.period, seen, {lead.column for lead in run.leads})
        if not slot.is_partial:
            self.tracker.close(now)
        self.rulings.append(self._ruling(slot, seen.verdict, account))
        for acceptance in slot.accepted:
            self._accept(acceptance, seen)
        return seen

    @property
    def _statistics(self) -> Statistics:
        return self.observer.statistics

    def _judged(self, state: State, timeline: Timeline, slot: Slot) -> Figures:
        calendar, entry = state.calendar, state.entries.get(slot.period)
        if self.judge is None and len(self._first) == calendar.rhythm.warm_up:
            self._end_the_warm_up(state)
        summary = entry.judged if entry else None
        observed = self.observer.observe(entry, slot.length, state.conditions, state.roles.exclude)
        if slot.is_partial:
            muted = observed.muted | self._statistics.of_measures(*_OF_ALL_THE_ROWS)
            observed = replace(observed, muted=muted)
        usual = None
        if state.tolerances and self._usual is not None:
            usual = state.entries[self._usual].judged
        occasion = Occasion(
            learn=not (slot.is_expected or slot.is_partial),
            date=calendar.recurring_date(slot.period),
            tolerated=tolerances.within(state.tolerances, usual, summary),
            ends_early=partial(timeline.ends_early, slot.period),
        )
        if self.judge is None:
            verdict = early.verdict(self._statistics, slot.period, observed, self._early, calendar)
            self._first[slot.period] = observed, occasion
        else:
            self._notice_exclusions(self.judge, summary)
            verdict = self.judge.verdict(self._statistics, observed, occasion)
        if summary:
            self._excluded = [name for name in state.roles.exclude if name in summary.details]
        if summary and occasion.learn and not verdict.evidence:
            self._usual = slot.period
        start = calendar.start(slot.period)
        return Figures(self._statistics, observed, verdict, summary, slot.length, start)

    @property
    def _early(self) -> dict[int, Observation]:
        """The periods of the warm-up so far, but for those whose columns were broken and mended."""
        runs = (run for run in self.tracker.runs if run.status == "resolved" and any(run.columns))
        mended = {period for run in runs for period in range(run.first, run.last + 1)}
        return {k: observed for k, (observed, _) in self._first.items() if k not in mended}

    def _end_the_warm_up(self, state: State) -> None:
        """Teach the judge the first periods, but not that an outage which goes on is normal."""
        outages = [run.first for run in self.tracker.open if run.leads[0].lacks_rows]
        for period, (observed, occasion) in self._first.items():
            if not observed.raw[ROWS] and any(period >= first for first in outages):
                self._first[period] = observed, occasion._replace(learn=False)
        *_, (last, (observed, _)) = self._first.items()
        if observed.raw[ROWS] and not state.calendar.takes_snapshots:
            self.tracker.excuse_a_busy_start(min(self._first), last)
        first, self._first = list(self._first.values()), {}
        self.judge = Judge.taught(self._statistics, first, state.calendar.every, state.alarm_rate)

    def _notice_exclusions(self, judge: Judge, summary: Summary | None) -> None:
        if summary and any(name not in summary.details for name in self._excluded):
            judge.forecaster.add_series(self._statistics.inherited)
            judge.forecaster.forget(self._statistics.of_measures(*_OF_ALL_THE_COLUMNS))

    def _alarm(
        self, state: State, slot: Slot, seen: Figures, now: Position
    ) -> tuple[Figures, Account | None]:
        """Describe a period that raises an alarm, and add it to its incidents, unless excused."""
        evidence, score = seen.verdict.evidence, seen.verdict.score or 0
        only_gross = slot.is_expected or slot.is_partial
        # A change that has raised an alarm needs less evidence to carry it on.
        if not (evidence or only_gross) and score > _CARRIES_ON:
            going = self.tracker.still_alarming(now)
            is_next = going and going[0].periods[-1] == slot.period - 1
            evidence = [replace(going[1].evidence, strength=score)] if going and is_next else []
        evidence = [one for one in evidence if not (slot.is_closed and one.family == "rows")]
        if not evidence:
            return seen, None
        columns = blamed(evidence, self._statistics.owners)
        described = columns[: statements.MOST_COLUMNS]
        seen = replace(seen, usual_periods={c: self._usual_periods(state, c) for c in described})
        said = statements.of_a_period(seen, evidence, columns)
        leads = list(self._leads(seen, now, evidence, columns, said, only_gross))
        if only_gross:
            said = [one for one in said if one.column in {lead.column for lead in leads}]
            columns = [one.column for one in said if one.column]
        if not (leads and said):
            return seen, None
        weight = sum(log1p(one.strength) for one in evidence)
        own = (
            one for one in evidence if one.strength > _WORTH_NAMING and one.family not in RELATIONS
        )
        plain = [one.column for one in own if one.column]
        account, runs = Account(slot.period, weight, columns, said, plain), list[Run]()
        causes, is_broken = self.tracker.causes(now, leads), False
        for cause in causes:
            # Of the ways in which the rows as a whole are off, only one is described.
            told = (
                one for one in cause if one.column or one.evidence.statistic == said[0].statistic
            )
            part = account.about({one.column for one in told}) if len(causes) > 1 else account
            if run := self._track(cause, part, seen, now, score):
                runs.append(run)
                is_broken |= self._is_a_first_fault(run, cause)
        if self.judge and is_broken and not only_gross:
            self.judge.unlearn()
        return seen, account if runs else None

    def _track(
        self, leads: Sequence[Lead], account: Account, seen: Figures, now: Position, score: float
    ) -> Run | None:
        """Add one cause of an alarm to its run and return that, unless it is no news."""
        if echoed := self.tracker.echoed(now, score, leads):
            if echoed.has_ended_in(now.period):
                self._adopt(echoed.columns, seen)
            return None
        run = self.tracker.add(now, leads, account.columns)
        if run.status == "accepted":
            return None
        if len(self.stories) < len(self.tracker.runs):
            self.stories.append(Story())
        story = self.stories[self.tracker.runs.index(run)]
        story.accounts += [account] if account.statements else []
        for one in account.statements:
            if all(course.statistic != one.statistic for course in story.courses):
                usual = self._level(seen, now.period, [one.statistic])
                story.courses.append(Course(one.column, one.statistic, usual))
        return run

    def _is_a_first_fault(self, run: Run, leads: Sequence[Lead]) -> bool:
        """Return whether an alarm is the start of a fault in a column that had no other change.

        A column that has changed for good may now vary in new ways, which have to be learnt.
        """
        others = (one for one in self.tracker.runs if one is not run and one.leads)
        changed = {column for one in others for column in one.columns}
        is_fault = any(lead.is_fault and lead.column not in changed for lead in leads)
        return is_fault and len(run.periods) <= SETTLING

    def _leads(
        self,
        seen: Figures,
        now: Position,
        evidence: Sequence[Evidence],
        columns: Sequence[str],
        said: Sequence[Statement],
        only_gross: bool,
    ) -> Iterator[Lead]:
        """Yield a lead for each piece of strong evidence on what is blamed, or for its best one."""
        named, owners = {one.column: one.fault for one in said}, self._statistics.owners
        first = owners.get(evidence[0].column, "") and columns[0]
        for column in dict.fromkeys([first, *named, *columns]):
            own = [one for one in evidence if owners.get(one.column, "") == column]
            strong = [one for one in own if one.strength > 1] or own[:1]
            # A column's relations are upset by any fault in its values.
            for one in [one for one in strong if one.family not in RELATIONS] or strong:
                is_fault = severity.is_fault(seen, one, named.get(column), only_gross)
                if is_fault or not only_gross:
                    usual = self._level(seen, now.period, one.statistics)
                    lead = Lead.of(column, one, is_fault, now, usual)
                    is_plain = is_fault and one.strength > 1 and column in named
                    lead.stands_alone = is_plain and not self._may_be_a_side_effect(lead)
                    yield lead

    def _may_be_a_side_effect(self, lead: Lead) -> bool:
        """Return whether a column's lead also rests on another column, which is off already."""
        off = {column for run in self.tracker.open for column in run.columns} - {lead.column}
        upset = self._statistics.involving(off) | self._statistics.of_measures(*_OF_ALL_THE_COLUMNS)
        return bool(lead.column and upset[lead.evidence.statistic])

    def _level(self, seen: Figures, period: int, statistics: list[int]) -> Level:
        """Return what some statistics would be from a period on, if nothing had happened in it."""
        forecast = seen.verdict.forecast
        ahead = now = forecast.means[None, statistics]
        if self.judge:
            ahead = self.judge.forecaster.ahead(np.array(statistics)) - forecast.crept[statistics]
        return Level(period, np.vstack([now, ahead]))

    def _usual_periods(self, state: State, column: str) -> list[Summary]:
        """Return the last ordinary periods for a column, or unusual ones if there are no others."""
        for statuses in ("ordinary", "open", "learning"), ("unusual", "unfinished", "expected"):
            own = (one.period for one in reversed(self.rulings) if one.status in statuses)
            periods = self.tracker.comparable(column, (k for k in own if k in state.entries))
            if found := [state.entries[k].judged for k in islice(periods, changes.USUAL_PERIODS)]:
                break
        return found

    def _accept(self, acceptance: Acceptance, seen: Figures) -> None:
        run = self.tracker.accept(acceptance.first, acceptance.columns, acceptance.period)
        if run and run.leads and seen.summary:
            self._adopt(acceptance.columns, seen)

    def _adopt(self, columns: Sequence[str], seen: Figures) -> None:
        """Make the present level of some columns the one that is forecast."""
        if self.judge is None:
            return
        statistics = self._statistics
        # Other rows change every column, but nothing excuses another incident.
        upset = statistics.of_measures(*_OF_ALL_THE_COLUMNS) | ("" in columns)
        still_open = {lead.column for run in self.tracker.open for lead in run.leads}
        which = statistics.involving(columns) | (upset & ~statistics.involving(still_open))
        self.judge.forecaster.adopt(which, seen.errors, statistics.each("creeps"))

    def _ruling(self, slot: Slot, verdict: Verdict, account: Account | None) -> Ruling:
        if account:
            summary = statements.headline(account.statements, account.columns)
            return Ruling(slot.period, "unusual", verdict.score, account.columns, summary)
        score = None if self.judge is None or slot.is_partial else verdict.score
        if runs := self.tracker.open:
            columns = [lead.column for run in runs for lead in run.leads if lead.column]
            return Ruling(slot.period, "open", score, list(dict.fromkeys(columns)))
        if score is None:
            return Ruling(slot.period, "unfinished" if slot.is_partial else "learning")
        return Ruling(slot.period, "expected" if slot.is_expected else "ordinary", score)


def _position(period: int, seen: Figures) -> Position:
    profiles = seen.summary.totals.columns.values() if seen.summary else ()
    present = {"", *(one.column for one in profiles if one.present)} if seen.summary else set()
    observed, forecast = seen.observed, seen.verdict.forecast
    values = np.where(observed.muted, np.nan, observed.values)
    # A column that has no gaps has none in any segment, although those aren't measured then.
    whole, _ = seen.statistics.named([one.column for one in profiles if one.present == one.rows])
    values[whole & seen.statistics.of_measures("missing in segment")] = 0
    noise = np.where(np.isnan(observed.values), 0, observed.noise)
    return Position(
        period, values, noise, forecast.means, forecast.spreads, forecast.moved, present
    )
