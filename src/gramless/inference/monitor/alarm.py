"""What an alarm says, from the standing of the bets when it is raised, and the faults behind it.

An alarm often comes a few rows into a change, and so few rows fit nearly any fault. So faults are
named from the rows that follow it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from gramless.columns.base import Column
from gramless.columns.clauses import CLAUSE_LEVEL
from gramless.explain import fault
from gramless.explain.change import FITS, Change, side_by_side
from gramless.explain.fault import Finding
from gramless.features.profile import Profile
from gramless.inference.monitor.bets import BetDescription, Bets
from gramless.inference.monitor.wealth import Standing

_ODDS_OVER_A_RELATION, _ODDS_BESIDE_A_COLUMN = 3.0, 20.0
"""The odds at which a column is named in place of a relation, and beside another column. They are
round figures, which trade naming an unchanged column against missing a changed one.
"""

ROWS = 180
"""The faults of an alarm are settled after this many rows. A profile keeps up to 192 numbers
exactly, so these rows give the same profile however they are cut into updates."""
_FEWEST_ROWS = 40
"""Fewer rows than this can't tell a factor from a shift, or a cap from a value filled in."""


@dataclass(frozen=True)
class Alarm:
    """A change that a `Monitor` found.

    Rows are numbered from 1, through all that the monitor has watched since it was made.

    Attributes
    ----------
    row : int
        The row that raised the alarm.
    began : int
        The row at which the change probably began.
    columns : list of str
        The columns that changed, the clearest first. It is empty if rows changed only as a whole.
    reason : str
        The clearest change, in words.
    faults : dict
        For each column in which a usual fault is recognised, its `Finding`, as `compare` has it.
        Faults are named from the next 180 rows, or from those that have come so far.

    Examples
    --------
    >>> import gramless as gl
    >>> ages = np.random.default_rng(0).normal(40, 10, 1100)
    >>> monitor = gl.Monitor({"age": ages[:1000]}, rng=0)
    >>> alarm = monitor.update({"age": ages[1000:] + 15}).alarms[0]
    >>> alarm.columns, alarm.began <= alarm.row <= 100
    (['age'], True)
    """

    row: int
    began: int
    columns: list[str]
    reason: str
    faults: dict[str, Finding] = field(default_factory=dict, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as a dict of plain values."""
        return asdict(self)


def explain(bets: Bets, standing: Standing, row: int, stride: int, last: Sequence[Column]) -> Alarm:
    """Build an alarm from the bets on one row in `stride`. `last` holds the row that raised it."""
    winner = int(standing.areas.argmax())
    others = np.flatnonzero(standing.odds >= _ODDS_OVER_A_RELATION)
    ranked = [winner, *others[np.argsort(-standing.odds[others], kind="stable")].tolist()]
    found = {
        bet: _meaning(bets, bet, last if bet == winner else None) for bet in dict.fromkeys(ranked)
    }
    # A column that moves also changes its relations, which would name its innocent relatives.
    first, *rest = [bet for bet in found if found[bet].scope == "column"] or [winner]
    blamed = [
        found[first],
        *(found[bet] for bet in rest if standing.odds[bet] >= _ODDS_BESIDE_A_COLUMN),
    ]
    places = dict.fromkeys(place for meaning in blamed for place in meaning.columns)
    names = [bets.margins.sources[place].name for place in places]
    return Alarm(row, max(row - int(standing.ages[winner]) * stride + 1, 1), names, blamed[0].rises)


def _meaning(bets: Bets, bet: int, last: Sequence[Column] | None) -> BetDescription:
    """Describe a bet on a rise, a fall or a cell. In each case, `rises` says what happened."""
    scores, partitions = bets.meanings
    if bet < 2 * len(scores):
        meaning = scores[bet % len(scores)]
        return meaning if bet < len(scores) else meaning._replace(rises=meaning.falls)
    cell = bet - 2 * len(scores)
    place = int(bets.first_cells.searchsorted(cell, "right")) - 1
    meaning, sources = partitions[place], bets.margins.sources
    if meaning.scope != "column":
        return meaning
    (column,), by_key = meaning.columns, place < len(sources)  # The first partitions are by keys.
    known = last and not last[column].missing[0]
    value = sources[column].show(last[column], by_key) if last and known else None
    if by_key and cell == bets.first_cells[place]:
        value = "missing"
    elif not by_key:
        value = f"near {value}" if value and last and last[column].is_quantity else None
    if not value:
        return meaning
    return meaning._replace(rises=f"{sources[column].name} is more often {value}")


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
        return replace(
            self,
            since=[(one + Profile.of(one.column, column)).concealed() for one, column in pairs],
        )

    def settled(self) -> Diagnosis:
        """Stop collecting. The next alarm is about a change from these rows, if they are enough."""
        return Diagnosis(self.since if self._has_rows else self.before)

    def of_alarm(self, alarm: Alarm) -> Alarm:
        """Add to the last alarm the faults that the rows so far show, in its columns first."""
        if not (self.before and self._has_rows):
            return alarm
        level = CLAUSE_LEVEL / len(self.since)
        pairs = zip(self.before, self.since, strict=True)
        changes = {new.column: Change(old, new, level) for old, new in pairs}
        moved = [name for name, change in changes.items() if change.distance > FITS]
        moved.sort(key=lambda name: -changes[name].distance)
        examined = list(dict.fromkeys([*alarm.columns, *moved]))[: fault.MOST_EXAMINED]
        together = side_by_side({name: changes[name] for name in examined})
        found = {name: fault.find(change) for name, change in together.items()}
        return replace(alarm, faults={name: one for name, one in found.items() if one})

    @property
    def _has_rows(self) -> bool:
        return bool(self.since) and self.since[0].rows >= _FEWEST_ROWS
