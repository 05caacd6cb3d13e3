"""The faults behind an alarm, which are named from the rows that follow it.

An alarm often comes a few rows into a change, and so few rows fit nearly any fault.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from gramless.columns.base import Column
from gramless.columns.clauses import CLAUSE_LEVEL
from gramless.explain import fault
from gramless.explain.change import FITS, Change
from gramless.features.profile import Profile
from gramless.inference.monitor.alarm import Alarm

ROWS = 180
"""The faults of an alarm are settled after this many rows. A profile keeps up to 192 numbers
exactly, so these rows give the same profile however they are cut into updates."""
_FEWEST_ROWS = 40
"""Fewer rows than this can't tell a factor from a shift, or a cap from a value filled in."""
_MOST_EXAMINED = 24
"""The columns that are searched for a fault. It is a round figure that bounds the time."""


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """A profile of each watched column before the last alarm, and one of the rows since."""

    before: list[Profile] = field(default_factory=list)
    """It is empty in a state from before version 3, until there has been an alarm."""
    since: list[Profile] = field(default_factory=list)
    """It is empty unless the faults of the last alarm have yet to be settled."""

    @classmethod
    def of(cls, names: Sequence[str], reference: Sequence[Column]) -> Diagnosis:
        return cls([one.bounded().concealed() for one in map(Profile.of, names, reference)])

    @property
    def rows_wanted(self) -> int:
        return ROWS - self.since[0].rows if self.since else 0

    def started(self, names: Sequence[str], columns: Sequence[Column]) -> Diagnosis:
        """Start to collect the rows after an alarm."""
        pairs = zip(names, columns, strict=True)
        return replace(self, since=[Profile(name, column.kind) for name, column in pairs])

    def with_rows(self, columns: Sequence[Column]) -> Diagnosis:
        pairs = zip(self.since, columns, strict=True)
        return replace(self, since=[one + Profile.of(one.column, column) for one, column in pairs])

    def settled(self) -> Diagnosis:
        """Stop collecting. The next alarm is about a change from these rows, if they are enough."""
        return Diagnosis([one.concealed() for one in self.since] if self._has_rows else self.before)

    def concealed(self) -> Diagnosis:
        return replace(self, since=[one.concealed() for one in self.since])

    def of_alarm(self, alarm: Alarm) -> Alarm:
        """Add to the last alarm the faults that the rows so far show, in its columns first."""
        if not (self.before and self._has_rows):
            return alarm
        level = CLAUSE_LEVEL / len(self.since)
        pairs = zip(self.before, self.since, strict=True)
        changes = {new.column: Change(old, new, level) for old, new in pairs}
        moved = [name for name, change in changes.items() if change.distance > FITS]
        moved.sort(key=lambda name: -changes[name].distance)
        examined = list(dict.fromkeys([*alarm.columns, *moved]))[:_MOST_EXAMINED]
        found = {}
        for name in examined:
            others = {other: changes[other] for other in examined if other != name}
            if finding := fault.find(replace(changes[name], others=others)):
                found[name] = finding
        return replace(alarm, faults=found)

    @property
    def _has_rows(self) -> bool:
        return bool(self.since) and self.since[0].rows >= _FEWEST_ROWS
