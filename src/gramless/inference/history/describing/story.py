"""What is said of an incident, gathered period by period while it lasts."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from gramless.inference.history.describing.figures import Figures
from gramless.inference.history.describing.statements import Statement
from gramless.inference.history.judging.tracking import Level

_HEAD_START = 1.5
"""Users ask about the start, so another period must have this much more evidence to be shown."""
_FURTHER = 1.25
"""Another period of an incident is quoted too if one is this many times as far off as the other."""


@dataclass(frozen=True, eq=False)
class Account:
    """What was said of one period that raised an alarm."""

    period: int
    weight: float
    """How much evidence there was in all."""
    columns: list[str]
    statements: list[Statement]
    plain: list[str]
    """The columns whose own values were plainly off."""

    @property
    def gist(self) -> list[tuple[int, str]]:
        """What it says, apart from its figures."""
        return [(one.statistic, one.fault.kind if one.fault else "") for one in self.statements]

    def about(self, columns: Collection[str]) -> Account:
        """Return what it says of some columns."""
        said = [one for one in self.statements if one.column in columns]
        own = [column for column in self.columns if column in columns]
        return replace(
            self, columns=own if any(one.column for one in said) else [], statements=said
        )


@dataclass(frozen=True, eq=False)
class Figure:
    """One statistic in one period."""

    period: int
    offset: float
    """How far it lies from the level before the incident, on its forecast's scale."""
    text: str


@dataclass(eq=False)
class Course:
    """The figures of the statistic that shows a change best, from its first alarm on."""

    column: str
    statistic: int
    usual: Level
    figures: list[Figure] = field(default_factory=list)

    def add(self, period: int, seen: Figures) -> None:
        offset = (seen.observed.values[self.statistic] - self.usual.at(period)).item()
        if np.isfinite(offset):
            self.figures.append(Figure(period, offset, seen.clause(self.statistic)))

    @property
    def worst(self) -> Figure:
        way = np.sign(self.figures[0].offset)
        return max(self.figures, key=lambda one: way * one.offset)

    def beside(self, period: int) -> Iterator[tuple[str, Figure]]:
        """Yield the worst and the latest figure, if they differ much from that of one period."""
        shown = next((one.offset for one in self.figures if one.period == period), 0)
        if not shown:
            return
        worst, latest = self.worst, self.figures[-1]
        got_worse = worst.offset / shown > _FURTHER
        if got_worse:
            yield "latest and worst" if latest is worst else "worst", worst
        if latest is not worst and (got_worse or latest.offset / shown < 1 / _FURTHER):
            yield "latest", latest


@dataclass(eq=False)
class Story:
    accounts: list[Account] = field(default_factory=list)
    courses: list[Course] = field(default_factory=list)

    @property
    def peak(self) -> Account:
        """The first alarm, unless a later one says something else, and far more plainly."""
        first = self.accounts[0]
        others = [one for one in self.accounts if one.gist != first.gist]
        return max(
            [first, *others], key=lambda one: one.weight * (_HEAD_START if one is first else 1)
        )

    @property
    def statements(self) -> list[tuple[int, Statement]]:
        """Those of the peak, and those on columns that only others blame, with their periods."""
        peak = self.peak
        found = {one.column or one.text: (peak.period, one) for one in peak.statements}
        for account in self.accounts:
            own = account.columns[:1] * (account is self.accounts[0]) + account.plain
            for one in (one for one in account.statements if one.column in own):
                found.setdefault(one.column, (account.period, one))
        return list(found.values())

    def about(self, columns: Collection[str]) -> Story:
        """Return the story without the columns that are no longer off, if anything is left."""
        each = (account.about(columns) for account in self.accounts)
        accounts = [account for account in each if account.statements]
        return Story(accounts, self.courses) if accounts else self

    def course_of(self, statement: Statement) -> Course | None:
        own = (one for one in self.courses if one.statistic == statement.statistic and one.figures)
        return next(own, None)

    def go_on(self, period: int, seen: Figures, columns: Collection[str]) -> None:
        """Note a period's figures for the columns that are still off."""
        for course in self.courses:
            if course.column in columns:
                course.add(period, seen)
