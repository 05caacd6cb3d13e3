"""The periods and the incidents of a history, worked out from its state."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from gramless.common import wording
from gramless.explain.fault import Finding
from gramless.inference.history import expected
from gramless.inference.history.describing import statements
from gramless.inference.history.describing.command import compare_command
from gramless.inference.history.describing.figures import Figures
from gramless.inference.history.describing.statements import Statement
from gramless.inference.history.judging import tolerances
from gramless.inference.history.judging.forecast import SETTLING
from gramless.inference.history.judging.judge import Judge
from gramless.inference.history.judging.tracking import Run
from gramless.inference.history.series import adjusted
from gramless.inference.history.series.measures import RELATIONS
from gramless.inference.history.series.series import ROWS
from gramless.inference.history.series.timeline import Timeline
from gramless.inference.history.state import State

_APART = 2
"""A column that the peak doesn't blame joins an incident if it ever scores this much."""
_HEAD_START = 1.5
"""Users ask about the start, so another period must have this much more evidence to be shown."""
_COMPARED = 7
"""The command of an incident compares it with up to this many ordinary periods before it."""


@dataclass(frozen=True)
class Period:
    """One hour, day, week or month of a table.

    Attributes
    ----------
    start : datetime.datetime
        When the period starts, on the local clock.
    rows : int
        The number of rows in it.
    score : float or None
        How far it is from what earlier periods predict. A score above 1 raises an alarm. It is
        None if the period wasn't judged.
    unusual : bool or None
        Whether it raised an alarm or carried one on. It is None if the period wasn't judged.
    columns : list of str
        The columns to blame, the likeliest first.
    summary : str
        What happened, or why the period wasn't judged. It is empty for an ordinary period.
    status : {"ordinary", "unusual", "expected", "learning", "unfinished"}
        The verdict as a word. The last two weren't judged.
    new : bool
        Whether the latest rows brought this period, changed it, or showed that it had ended.
    metric, expected_metric : float or None
        With `target` and `prediction`, the model's metric in this period, and the one that its
        inputs lead to expect. Each is None if it is undefined, or fewer than 20 rows give it.
    """

    start: datetime
    rows: int
    score: float | None
    unusual: bool | None
    columns: list[str]
    summary: str
    status: str
    new: bool = field(compare=False)
    metric: float | None = None
    expected_metric: float | None = None


@dataclass(frozen=True)
class Incident:
    """A run of unusual periods with one cause.

    Attributes
    ----------
    start, end : datetime.datetime
        The starts of its first and its last period. While it is ongoing, `end` is the last period
        that was unusual.
    ongoing : bool
        Whether the table has yet to go back to how it was.
    new_normal : bool
        Whether the change held for so long that later periods were judged by it.
    columns : list of str
        The columns to blame, the likeliest first. It is empty if only the rows as a whole changed.
    summary : str
        What happened to the first column in the period `peak`, and what is usual.
    peak : datetime.datetime
        The start of the period that shows it most plainly.
    changes : dict
        What happened to each of the first twelve columns.
    faults : dict
        For those of them in which a usual fault is recognised, its `Finding`, as `compare` has it.
    command : str or None
        The `gramless compare` command that looks closer. TABLE stands for rows whose address isn't
        known. It is None if there are no rows to compare.
    new : bool
        Whether any of its unusual periods is new.
    """

    start: datetime
    end: datetime
    ongoing: bool
    new_normal: bool
    columns: list[str]
    summary: str
    peak: datetime
    changes: dict[str, str]
    faults: dict[str, Finding]
    command: str | None = field(compare=False)
    new: bool = field(compare=False)


class Outcome:
    """The verdicts on a state. Within it, a period goes by its place in the timeline."""

    def __init__(self, state: State, changed: Collection[int], finished: int | None) -> None:
        """Periods are new if they are among those `changed`, or come after the one `finished`."""
        self.state, calendar = state, state.calendar
        self._entries = state.entries
        self.timeline = Timeline.of(
            calendar, {k: e.summary.totals for k, e in self._entries.items()}, state.empty
        )
        numbers, lengths = self.timeline.periods, self.timeline.lengths
        entries = list(map(self._entries.get, numbers))
        summaries = adjusted.summaries(entries)
        series = adjusted.series(entries, lengths, state.conditions)
        recurring = expected.periods(calendar, numbers, state.yearly, state.holidays)
        self._expected = {k - numbers.start for k in (*state.expected, *recurring)}
        tolerances.check(state.tolerances, summaries)

        def tolerated(usual: int, place: int) -> list[str]:
            return tolerances.within(state.tolerances, summaries[usual], summaries[place])

        judge = Judge(series, calendar.rhythm, state.alarm_rate)
        judge.score(list(map(calendar.recurring_date, numbers)), self._expected, tolerated)
        self._new = [k in changed or finished is None or k > finished for k in numbers]

        def figures(excused: Collection[int]) -> Figures:
            starts = list(map(calendar.start, numbers))
            return Figures(
                series, judge.tracked(excused), summaries, lengths, starts, self._expected
            )

        # Whether an expected period is excused depends on what would be said of it.
        self.figures = figures(())
        if inside := self._expected.intersection(range(len(numbers))):
            self.figures = figures([k for k in inside if not statements.is_broken(self.figures, k)])
        self.judgement = self.figures.judgement
        self.clauses = {
            place: statements.of_a_period(self.figures, place)
            for place, verdict in enumerate(self.judgement.verdicts)
            if verdict and verdict.unusual
        }

    @property
    def finished(self) -> int:
        """The last period that has ended."""
        last = self.timeline.periods[-1]
        return last - (last in self.timeline.unfinished)

    @cached_property
    def periods(self) -> list[Period]:
        """All periods but the hours that the clock skipped."""
        timeline = self.timeline
        return [
            self.period(place)
            for place, number in enumerate(timeline.periods)
            if timeline.lengths[place] or number in timeline.unfinished
        ]

    @cached_property
    def incidents(self) -> list[Incident]:
        return list(map(self._incident, self.judgement.runs))

    @property
    def notices(self) -> list[str]:
        calendar, last, found = self.state.calendar, self.periods[-1], list(self.timeline.notices)
        written = calendar.write(self.timeline.periods[-1])
        if last.status == "unfinished":
            found.append(
                f"The last {calendar.every}, {written}, looks unfinished, and isn't judged yet."
            )
        return [*found, *self._notices_of_the_mix()]

    def _notices_of_the_mix(self) -> Iterator[str]:
        if not (given := self.state.conditions.given):
            return
        calendar, entries = self.state.calendar, list(self.state.entries.values())
        kept = sum(one.thinned.totals.rows for one in entries if one.thinned)
        if whole := sum(one.summary.totals.rows for one in entries if one.thinned):
            yield (
                f"Each {calendar.every} is thinned to the usual mix of {wording.listed(given)}, "
                f"which keeps {wording.percent(kept / whole)} of the rows. What is said of a "
                "column is about those rows."
            )
        if new := [one for one in entries[::-1] if one.thinned and one.unmatched]:
            dates = wording.listed([calendar.write(one.period) for one in new], 3)
            yield (
                f"About {sum(one.unmatched for one in new):,} rows aren't judged, as the first "
                f"{calendar.every}s have none like them in {wording.listed(given)}: on {dates}."
            )
        if lacking := [calendar.write(one.period) for one in entries[::-1] if not one.thinned]:
            yield (
                f"{calendar.count(len(lacking))} lacked too much of the usual mix to be thinned "
                f"to it, so all rows count there: {wording.listed(lacking, 3)}."
            )

    def period(self, place: int) -> Period:
        entry = self._entries.get(self.timeline.periods[place])
        real, due, _ = self.state.conditions.performance(entry.metric if entry else None)
        return replace(self._judged(place), metric=real, expected_metric=due)

    def _judged(self, place: int) -> Period:
        number, verdict = self.timeline.periods[place], self.judgement.verdicts[place]
        rows = self._entries[number].summary.totals.rows if number in self._entries else 0
        start, new = self.state.calendar.moment(number), self._new[place]
        if number in self.timeline.unfinished:
            why = "not judged, as its rows cover only a part of it"
            return Period(start, rows, None, None, [], why, "unfinished", new)
        if verdict is None:
            why = "not judged, as there is too little history"
            return Period(start, rows, None, None, [], why, "learning", new)
        if place in self._expected and not verdict.unusual:
            return Period(
                start, rows, verdict.score, False, [], "marked as expected", "expected", new
            )
        if not verdict.unusual:
            return Period(start, rows, verdict.score, False, [], "", "ordinary", new)
        summary = _headline(self.clauses[place], verdict.columns)
        return Period(start, rows, verdict.score, True, verdict.columns, summary, "unusual", new)

    def peak(self, run: Run) -> int:
        """Return the first period of an incident, unless a later one shows it far more plainly."""

        def weight(place: int) -> float:
            verdict = self.judgement.verdicts[place]
            total = sum(math.log1p(one.strength) for one in verdict.evidence) if verdict else 0
            return total * (_HEAD_START if place == candidates[0] else 1)

        # Of a change that lasts, only the periods that show what lasts will do.
        candidates = run.periods[-SETTLING:] if run.settled else run.periods
        return max(candidates, key=weight)

    def clauses_of(self, run: Run) -> list[tuple[int, Statement]]:
        """Return the clauses of the peak, and those of columns that only other periods blame."""
        top = self.peak(run)
        found = {clause.column or clause.text: (top, clause) for clause in self.clauses[top]}
        for place in run.periods:
            verdict = self.judgement.verdicts[place]
            findings = verdict.evidence if verdict else []
            plain = {
                f.column for f in findings if f.strength > _APART and f.family not in RELATIONS
            }
            for clause in (
                clause for clause in self.clauses[place] if clause.column in plain - {""}
            ):
                found.setdefault(clause.column, (place, clause))
        return list(found.values())

    def _course(self, run: Run, peak: int) -> Iterator[str]:
        """Yield the worst and the latest figure of an incident, where they aren't its peak's."""
        said = self.clauses[peak]
        statistic = next((one for one in said if one.column), said[0]).statistic
        stop = len(self._new) if run.ongoing else run.last + 1
        later = (one for one in self.judgement.runs if set(one.columns) & set(run.columns))
        periods = range(run.first, min([stop, *(one.first for one in later if one.first > peak)]))
        if run.cause.statistic == ROWS and run.periods[-1] - run.first >= 2 * len(run.periods):
            yield f", in {len(run.periods):,} of these {self.state.calendar.every}s"
        for what, place in self.figures.course(statistic, peak, periods).items():
            day = self.state.calendar.write(self.timeline.periods[place])
            yield f"; {what} on {day}: {self.figures.clause(place, statistic)}"

    def _incident(self, run: Run) -> Incident:
        numbers, moment, verdicts = (
            self.timeline.periods,
            self.state.calendar.moment,
            self.judgement.verdicts,
        )
        peak = self.period(top := self.peak(run))
        before: list[int] = []
        for place in range(run.first - 1, -1, -1):
            if numbers[place] not in self._entries:
                continue
            verdict = verdicts[place]
            ordinary = not (place in self._expected or (verdict and verdict.unusual))
            if len(before) == _COMPARED or (before and not ordinary):
                break
            before += [place] * ordinary
        sides = (
            [self._entries.headings[numbers[k]] for k in side if numbers[k] in self._entries]
            for side in (before[::-1], run.periods[: 2 * SETTLING])
        )
        clauses = self.clauses_of(run)
        others = [(place, clause) for place, clause in clauses if place != top]
        also = [
            f"; on {self.state.calendar.write(numbers[place])} also "
            f"{wording.name(one.column)}: {one.text}"
            for place, one in others[:1]
        ]
        return Incident(
            start=moment(numbers[run.first]),
            end=moment(numbers[run.last]),
            ongoing=run.ongoing,
            new_normal=run.settled,
            columns=list(dict.fromkeys([*peak.columns, *(one.column for _, one in others)])),
            summary="".join([peak.summary, *self._course(run, top), *also]),
            peak=peak.start,
            changes={one.column: one.text for _, one in clauses if one.column},
            faults={one.column: one.fault for _, one in clauses if one.fault},
            command=compare_command(self.state, *sides),
            new=any(self._new[k] for k in run.periods),
        )


def _headline(clauses: Sequence[Statement], columns: Sequence[str]) -> str:
    parts = [clause.text for clause in clauses if not clause.column]
    if columns:
        others = f" and {len(columns) - 1:,} more" if len(columns) > 1 else ""
        parts.append(f"{wording.name(columns[0])}{others}: {clauses[len(parts)].text}")
    return "; ".join(parts)
