"""All that a history remembers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gramless.columns.base import Style
from gramless.columns.calendar import Calendar
from gramless.columns.schema import Roles, Schema
from gramless.common.archive import Lazy
from gramless.inference.history.conditions.conditions import Conditions
from gramless.inference.history.incident import Incident
from gramless.inference.history.shelf import Shelf
from gramless.inference.history.summaries.panels import Panels
from gramless.inference.history.summaries.pieces import Extras


@dataclass(frozen=True, eq=False)
class Arrival:
    """When a period came in full, on the table's clock and in seconds."""

    period: int
    clock: float


@dataclass(frozen=True, eq=False)
class Schedule:
    """How far the table has come, and when its latest periods arrived."""

    reached: int = 0
    """The last period whose rows count. Later ones wait for their time."""
    finished: int = 0
    """The last period that is whole or due. It may have no rows."""
    clock: float | None = None
    """The time of the last run."""
    arrivals: Sequence[Arrival] = ()


@dataclass(frozen=True)
class Acceptance:
    """The user's word, given after one period, that a change is meant."""

    period: int
    first: int
    """The first period of its incident."""
    columns: list[str]
    """An empty name stands for the table as a whole."""


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """What was learnt from the first periods, so that only the later ones are judged again."""

    periods: int
    fingerprint: str
    """A hash of all that it rests on. It is only unpacked if that is still the same."""
    content: bytes


@dataclass(frozen=True, eq=False)
class State:
    """Its fields are those of the stored file."""

    calendar: Calendar
    roles: Roles
    seed: int
    alarm_rate: float
    schema: Schema = field(default_factory=lambda: Schema([], []))
    path_styles: Mapping[str, Style] = field(default_factory=dict)
    """How dates are written in the names of files."""
    entries: Shelf = field(default_factory=Shelf)
    expected: list[int] = field(default_factory=list)
    yearly: list[str] = field(default_factory=list)
    """The days, or ranges of days, that are expected to be unusual in every year."""
    holidays: str | None = None
    empty: list[int] = field(default_factory=list)
    """The periods whose files had no rows."""
    tolerances: Mapping[str, float] = field(default_factory=dict)
    conditions: Conditions = field(default_factory=Conditions)
    panels: Panels = field(default_factory=Panels)
    recent: Mapping[str, Lazy[list[Extras | None]]] = field(default_factory=dict)
    """The extras of the periods that last got rows, for all their rows and for the thinned ones."""
    schedule: Schedule = field(default_factory=Schedule)
    accepted: list[Acceptance] = field(default_factory=list)
    reading: Mapping[str, Any] = field(default_factory=dict)
    """The options that say what cells mean, which hold for all later rows too."""
    incidents: list[Incident] = field(default_factory=list)
    """Those that were last reported."""
    checkpoint: Checkpoint | None = None
