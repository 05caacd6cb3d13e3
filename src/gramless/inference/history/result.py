"""The periods and the incidents of a history, worked out from its state."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cached_property

from gramless.common import wording
from gramless.engine.schedule import serial_blas
from gramless.inference.history import checkpoint, ledger
from gramless.inference.history.describing import statements
from gramless.inference.history.describing.command import compare_command
from gramless.inference.history.describing.figures import Figures
from gramless.inference.history.describing.story import Course, Figure, Story
from gramless.inference.history.incident import Incident, Period
from gramless.inference.history.judging import tolerances
from gramless.inference.history.judging.tracking import Run
from gramless.inference.history.state import State
from gramless.inference.history.timeline import Timeline
from gramless.inference.history.watcher import Ruling

_WHY = {
    "open": "an incident is still open",
    "expected": "marked as expected",
    "learning": "only checked for plain faults, as there is too little history",
    "unfinished": "only checked for plain faults, as its rows cover only a part of it",
}


class Outcome:
    """The verdicts on a state. Within it, a period goes by its number in the calendar."""

    @serial_blas()
    def __init__(
        self,
        state: State,
        previous: State | None = None,
        baseline: State | None = None,
        for_a_page: bool = False,
    ) -> None:
        """Judge a state that was made from the `previous` one. What is new is told by `baseline`.

        Both are the state itself by default. `for_a_page` keeps the figures of every period, which
        take much memory, so that a page needn't judge the periods again.
        """
        self.state, self.timeline, self._baseline = state, Timeline(state), baseline or state
        self._figures = dict[int, Figures]() if for_a_page else None
        self._watcher, kept = checkpoint.watched(state, self.timeline, self._figures)
        tolerances.check(state.tolerances, self._watcher.observer.statistics.owners)
        runs, stories = self._watcher.tracker.runs, self._watcher.stories
        found = list(map(self._incident, runs, stories))
        found, past = ledger.carried_over(found, state, previous or state)
        self.runs = {one.id: run for one, run in zip(found, runs, strict=True)}
        self.stories = dict(zip(self.runs, stories, strict=True))
        """The run and the story of each incident that the periods still show, by its id."""
        found = ledger.with_gaps_held_open(found, state, self._baseline)
        incidents = sorted([*past, *found], key=lambda one: one.start)
        self.incidents = ledger.with_news(incidents, self._baseline.incidents)
        self.state = replace(state, incidents=incidents, checkpoint=kept)

    @property
    def open(self) -> list[Incident]:
        return [one for one in self.incidents if one.status == "open"]

    @cached_property
    def periods(self) -> list[Period]:
        """All periods but the hours that the clock skipped."""
        pairs = zip(self.timeline.slots, self._watcher.rulings, strict=True)
        own = (one for slot, one in pairs if slot.length or slot.period in self.timeline.headings)
        return list(map(self._period, own))

    def is_overdue(self, incident_id: str) -> bool:
        """Return whether an incident is open, and waits for the rows of periods that are due."""
        run, schedule = self.runs[incident_id], self.state.schedule
        is_waiting = (
            schedule.finished > schedule.reached and not self.state.calendar.takes_snapshots
        )
        return is_waiting and run.status == "open" and any(lead.lacks_rows for lead in run.leads)

    def replayed(self) -> dict[int, Figures]:
        """Return the figures of every period. Unless they were kept, all are judged again."""
        return self._figures or Outcome(self.state, for_a_page=True).replayed()

    @property
    def notices(self) -> list[str]:
        calendar, last = self.state.calendar, self.timeline.slots[-1]
        found = list(self.timeline.notices)
        if last.is_partial:
            found.append(
                f"The last {calendar.every}, {calendar.write(last.period)}, looks unfinished. It "
                "is only checked for plain faults until it is whole or due."
            )
        return [*found, *self._notices_of_the_mix()]

    def _notices_of_the_mix(self) -> Iterator[str]:
        if not (given := self.state.conditions.given):
            return
        calendar, headings = self.state.calendar, self.state.entries.index[::-1]
        if whole := sum(one.rows for one in headings if one.kept):
            yield (
                f"Each {calendar.every} is thinned to the usual mix of {wording.listed(given)}, "
                f"which keeps {wording.percent(sum(one.kept for one in headings) / whole)} of the "
                "rows. What is said of a column is about those rows."
            )
        if new := [one for one in headings if one.kept and one.unmatched]:
            dates = wording.listed([calendar.write(one.period) for one in new], 3)
            yield (
                f"About {sum(one.unmatched for one in new):,} rows aren't judged, as the first "
                f"{calendar.every}s have none like them in {wording.listed(given)}: on {dates}."
            )
        if lacking := [calendar.write(one.period) for one in headings if not one.kept]:
            yield (
                f"{calendar.count(len(lacking))} lacked too much of the usual mix to be thinned "
                f"to it, so all rows count there: {wording.listed(lacking, 3)}."
            )

    def _period(self, ruling: Ruling) -> Period:
        heading = self.timeline.headings.get(ruling.period)
        real, due, _ = self.state.conditions.performance(heading.metric if heading else None)
        return Period(
            start=self.state.calendar.moment(ruling.period),
            rows=heading.rows if heading else 0,
            score=ruling.score,
            unusual=None if ruling.score is None else ruling.status == "unusual",
            columns=ruling.columns,
            summary=ruling.summary or _WHY.get(ruling.status, ""),
            status=ruling.status,
            new=ruling.period in self._new_periods,
            metric=real,
            expected_metric=due,
        )

    @cached_property
    def _new_periods(self) -> Collection[int]:
        """Those that have got other rows since the baseline, have come, or have ended."""
        if not self._baseline.entries:
            return self.timeline.periods
        old, now = self._baseline.schedule, self.state.schedule
        come = [now.reached] if now.reached > old.reached else []
        ended = range(old.finished + 1, now.finished + 1)
        return self.state.entries.changed_since(self._baseline.entries).union(come, ended)

    def _incident(self, run: Run, story: Story) -> Incident:
        calendar, said = self.state.calendar, story.statements
        first = story.accounts[0].statements[0]
        columns = [*story.peak.columns, *(one.column for _, one in said if one.column)]
        off = {lead.column for lead in run.leads}
        if run.status == "open" and story.peak.statements[0].column not in off:
            story = story.about(off)
        peak = story.peak
        course = next(filter(None, map(story.course_of, peak.statements)), None)
        date = calendar.write(run.first)[: 10 if calendar.takes_snapshots else 13]
        return Incident(
            id=ledger.id_of(date.replace(" ", "T"), first.column),
            severity="fault" if run.is_fault else "shift",
            status=run.status,
            start=calendar.moment(run.first),
            end=calendar.moment(run.last),
            ongoing=bool(run.leads),
            new_normal=run.is_normal,
            columns=list(dict.fromkeys([*peak.columns, *columns])),
            summary=self._summary(run, story),
            peak=calendar.moment(peak.period),
            latest=self._dated(course, course.figures[-1]) if course else "",
            worst=self._dated(course, course.worst) if course else "",
            changes={one.column: one.text for _, one in said if one.column},
            faults={one.column: one.fault for _, one in said if one.fault},
            command=compare_command(self.state, run.periods, self._is_ordinary),
            whole_table=not first.column,
        )

    def _is_ordinary(self, period: int) -> bool:
        place = period - self.timeline.periods[0]
        return place >= 0 and self._watcher.rulings[place].status in ("ordinary", "learning")

    def _dated(self, course: Course, figure: Figure) -> str:
        subject = f"{wording.name(course.column)}: " if course.column else ""
        return f"{subject}{figure.text} on {self.state.calendar.write(figure.period)}"

    def _summary(self, run: Run, story: Story) -> str:
        """Describe the peak, and add what other periods show beyond it."""
        calendar, peak = self.state.calendar, story.peak
        found = statements.headline(peak.statements, peak.columns)
        if "" in run.columns and run.periods[-1] - run.first >= 2 * len(run.periods):
            found += f", in {len(run.periods):,} of these {calendar.every}s"
        last = next((one for one in peak.statements if one.column), peak.statements[0])
        if course := story.course_of(last):
            for what, figure in course.beside(peak.period):
                found += f"; {what} on {calendar.write(figure.period)}: {figure.text}"
        for period, one in [(k, one) for k, one in story.statements if k != peak.period][:1]:
            found += f"; on {calendar.write(period)} also {wording.name(one.column)}: {one.text}"
        return found
