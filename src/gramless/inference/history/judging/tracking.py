"""Which unusual periods are one incident, and when each incident ends."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from gramless.common.types import Floats
from gramless.inference.history.judging.forecast import SETTLING
from gramless.inference.history.series.series import ROWS

_STILL_OFF = 4.0
"""An incident goes on while its statistic is this many spreads off. A season can do 3."""
_CARRIES_ON = 0.5
"""A period carries an alarm on if its cause is still there, and it scores this much."""
_PLAIN = 2.0
"""Just after a column's level moved, a score below this is taken for an echo of that move."""


class Evidence(NamedTuple):
    """One family of a column's statistics that is off, and the statistic that is off most."""

    column: str
    family: str
    statistic: int
    strength: float
    """It is above 1 if it alone would raise an alarm."""


@dataclass(eq=False)
class Verdict:
    score: float
    unusual: bool
    evidence: list[Evidence]
    """Those of an unusual period, strongest first."""
    columns: list[str]


@dataclass(eq=False)
class Run:
    """Periods that are unusual for one cause."""

    first: int
    last: int
    cause: Evidence
    columns: list[str]
    periods: list[int] = field(default_factory=list)
    """Those that were unusual. A change that became the new normal lasts beyond them."""
    since: int = 0
    """The period from which the statistic of the cause is followed."""
    settled: bool = False
    """Whether the change held for so long that later periods were judged by it."""
    ongoing: bool = True


class Course(NamedTuple):
    """Arrays (periods, statistics) on the scales on which the statistics are forecast."""

    errors: Floats
    """How far each value is from its forecast. It is NaN where there is no value."""
    spreads: Floats
    moved: Floats
    """How far lasting changes had moved the forecast."""


class Tracker:
    """A small state machine. A run is open, may then be settled, and ends when it is undone."""

    def __init__(
        self,
        course: Course,
        empty: Sequence[bool],
        cycle: int,
        blame: Callable[[list[Evidence]], list[str]],
    ) -> None:
        """`empty` says which periods have no rows, `cycle` is the length of a week or 0, and
        `blame` turns evidence into columns."""
        self._course, self._empty, self._cycle, self._blame = course, empty, cycle, blame
        self.runs: list[Run] = []

    def step(self, period: int, verdict: Verdict) -> Verdict:
        """Take in a judged period. Return its verdict, which may now carry on an incident."""
        held = [run for run in self.runs if run.ongoing and self._follow(run, period, verdict)]
        fresh = [run for run in held if not run.settled]
        # A settled change goes on alarming until each of its statistics has found the new level.
        same = [
            run for run in held if run.periods[-1] == period - 1 and _share_a_column(run, verdict)
        ]
        if verdict.unusual and self._is_an_echo(period, verdict):
            verdict = replace(verdict, unusual=False, evidence=[], columns=[])
        # A change that has raised an alarm needs less evidence to carry it on.
        if fresh and not verdict.unusual and verdict.score > _CARRIES_ON:
            cause = fresh[0].cause._replace(strength=verdict.score)
            verdict = Verdict(verdict.score, True, [cause], self._blame([cause]))
        if verdict.unusual:
            going = next(iter([*fresh, *same]), None)
            run = going or self._resumed(period, verdict) or self._new(period, verdict)
            run.last, run.ongoing = period, True
            run.periods.append(period)
        for run in fresh:
            run.last = period
        return verdict

    def _follow(self, run: Run, period: int, verdict: Verdict) -> bool:
        """Settle or end a run if the period calls for it. Return whether its change is still on."""
        lead, (errors, spreads, moved) = run.cause.statistic, self._course
        if self._empty[period] and not self._empty[run.last]:
            return False  # A period without rows says nothing of a change in the columns.
        if self._empty[period] and errors[period, ROWS] > -1 and not verdict.unusual:
            return False  # A weekend doesn't end an outage.
        before = moved[run.since - 1, lead] if moved[run.since, lead] else 0
        first, now = (errors[k, lead] + moved[k, lead] - before for k in (run.since, period))
        if not run.settled and moved[period, lead] != before and now / first > 1 / 3:
            self._settle(run)
        far = run.settled or self._empty[period] or abs(now) > _STILL_OFF * spreads[period, lead]
        if now != now and run.settled:
            return True
        if now / first > 1 / 3 and far:
            return True
        run.ongoing, run.last = False, period - 1 if run.settled else run.last
        return False

    def _settle(self, run: Run) -> None:
        run.settled = True
        for earlier in self.runs:
            is_replaced = earlier.cause[:2] == run.cause[:2] and earlier is not run
            if is_replaced and earlier.ongoing:
                earlier.last, earlier.ongoing = run.first - 1, False

    def _is_an_echo(self, period: int, verdict: Verdict) -> bool:
        """The statistics of a column don't all find their new level in the same period."""
        return verdict.score < _PLAIN and any(
            run.settled
            and _share_a_column(run, verdict)
            and period - (run.periods[-1] if run.ongoing else run.last) <= 2 * SETTLING
            for run in self.runs
        )

    def _resumed(self, period: int, verdict: Verdict) -> Run | None:
        """Return the run that has just ended in the same column, or lost rows a cycle ago."""
        for run in reversed(self.runs):
            recurs = run.cause.statistic == verdict.evidence[0].statistic == ROWS
            recurs &= period - self._cycle in run.periods and not run.settled
            adjoins = run.last == period - 1 and not (run.settled or run.ongoing)
            if recurs or (adjoins and _share_a_column(run, verdict)):
                run.cause, run.since = verdict.evidence[0], period
                return run
        return None

    def _new(self, period: int, verdict: Verdict) -> Run:
        self.runs.append(Run(period, period, verdict.evidence[0], verdict.columns, since=period))
        return self.runs[-1]


def _share_a_column(run: Run, verdict: Verdict) -> bool:
    return bool(set(verdict.columns[:1]) & set(run.columns))
