"""All that a history remembers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from gramless.columns.base import Style
from gramless.columns.calendar import Calendar
from gramless.columns.schema import Roles, Schema
from gramless.common.archive import Lazy
from gramless.inference.history.conditions.conditions import Conditions
from gramless.inference.history.shelf import Shelf
from gramless.inference.history.summaries.panels import Panels
from gramless.inference.history.summaries.pieces import Extras


@dataclass(frozen=True, eq=False)
class State:
    """Its fields are those of the stored file. Verdicts aren't stored, as they follow from it."""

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
    finished: int | None = None
    """The last period that had ended when rows were last added."""
    conditions: Conditions = field(default_factory=Conditions)
    panels: Panels = field(default_factory=Panels)
    recent: Mapping[str, Lazy[list[Extras | None]]] = field(default_factory=dict)
    """The extras of the periods that last got rows, for all their rows and for the thinned ones."""
