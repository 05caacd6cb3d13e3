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
from gramless.inference.history.watcher import Ruling, Watcher

_WHY = {
    "open": "an incident is still open",
    "expected": "marked as expected",
    "learning": "only checked for plain faults, as there is too little history",
    "unfinished": "only checked for plain faults, as its rows cover only a part of it",
}


class Outcome:
    """The verdicts on a state. Within it, a period goes by its number in the calendar."""

    def __init__(self, state: State, before: State | None, changed: Collection[int] = ()) -> None:
        """What is new is told by the state `before` the latest run. With None, nothing is.

        `changed` are the periods whose rows changed since the state's incidents were reported.
        """
        self.state, self.timeline, self._before = state, Timeline(state), before
        with serial_blas():
            self._watcher, kept = checkpoint.watched(state, self.timeline)
        tolerances.check(state.tolerances, self._watcher.observer.statistics.owners)
        told = list(zip(self._watcher.tracker.runs, self._watcher.stories, strict=True))
        found = [self._incident(run, story) for run, story in told]
        starts = list(map(state.calendar.moment, changed))
        found, past = ledger.carried_over(found, state.incidents or [], starts)
        self.stories = {one.id: own for one, own in zip(found, told, strict=True)}
        """The run and the story of each incident that the periods still show, by its id."""
        incidents = sorted([*past, *map(self._held_open, found)], key=lambda one: one.start)
        self.incidents = ledger.with_news(
            incidents, before.incidents or [] if before else incidents
        )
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

    def replayed(self) -> dict[int, Figures]:
        """Return the figures of every period, for a page. All of them are judged again for this."""
        watcher = Watcher.start(self.state)
        with serial_blas():
            each = (watcher.step(self.state, self.timeline, slot) for slot in self.timeline.slots)
            return {k: seen for k, seen in zip(self.timeline.periods, each, strict=True) if seen}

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
            new=self._is_new(ruling.period),
            metric=real,
            expected_metric=due,
        )

    def _is_new(self, period: int) -> bool:
        if self._before is None or not self._before.entries:
            return self._before is not None
        old, now = self._before.schedule, self.state.schedule
        was, heading = self._before.entries.headings.get(period), self.timeline.headings.get(period)
        is_changed = bool(heading and not (was and was.checksum == heading.checksum))
        return (
            is_changed
            or old.finished < period <= now.finished
            or old.reached < period == now.reached
        )

    def _incident(self, run: Run, story: Story) -> Incident:
        calendar, first, said = (
            self.state.calendar,
            story.accounts[0].statements[0],
            story.statements,
        )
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
        )

    def _held_open(self, incident: Incident) -> Incident:
        """Keep a gap open until the next period if only later rows showed it, as it is still there.

        No run could have raised its alarm while it lasted.
        """
        before, (run, _) = self._before or self.state, self.stories[incident.id]
        is_a_gap = incident.status == "resolved" and run.last not in self.timeline.headings
        if not is_a_gap or before.incidents is None:
            return incident
        told = next((one.status for one in before.incidents if one.id == incident.id), None)
        is_again = told == "open" and before.schedule.reached == self.state.schedule.reached
        is_late = told is None and run.last > before.schedule.finished
        return replace(incident, status="open") if is_late or is_again else incident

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
