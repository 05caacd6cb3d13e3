"""A monitor's whole state, and its file."""

from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from gramless.columns.schema import Field, Schema, style_of_version_1
from gramless.common.archive import Archive
from gramless.common.privacy import discreet
from gramless.explain.fault import Finding
from gramless.features.profile import Profile
from gramless.features.sketches import DistinctSample, Histogram
from gramless.inference.monitor.alarm import Alarm, Diagnosis
from gramless.inference.monitor.bets import Bets
from gramless.inference.monitor.margins import KNOTS, Margins
from gramless.inference.monitor.relations import RelationEncoder
from gramless.inference.monitor.watched import FORMS, Watched, of_version_1, of_version_2
from gramless.inference.monitor.wealth import Wealth

FORMAT, VERSION = "gramless monitor", 3
"""The version covers the fields of the classes below, and what `bets` computes from them."""


@dataclass(eq=False)
class MonitorState:
    """Everything that a monitor needs to carry on. Its fields are those of the stored file."""

    run_length: int | None
    alpha: float | None
    bets: Bets
    wealth: Wealth
    notices: list[str]
    rows: int = 0
    alarms: list[Alarm] = field(default_factory=list)
    bookmarks: dict[str, Any] = field(default_factory=dict)
    """What the command line must remember of its files."""
    columns: list[str] = field(default_factory=list)
    """All the columns of the reference. Version 1 didn't keep them."""
    stride: int = 1
    """One row in so many is bet on. Before version 3, every row was."""
    diagnosis: Diagnosis = field(default_factory=Diagnosis)

    @property
    def watched(self) -> list[Watched]:
        return self.bets.margins.sources

    @property
    def schema(self) -> Schema:
        return Schema(self.columns, [source.reader for source in self.watched])


_TAGS = {
    "State": MonitorState, "Bets": Bets, "Margins": Margins, "Relations": RelationEncoder,
    "Wealth": Wealth, "Alarm": Alarm, "Field": Field, "Diagnosis": Diagnosis,
    "Finding": Finding, "Profile": Profile, "Distinct": DistinctSample, "Histogram": Histogram,
    **{f"Watched {form}": c for form, c in FORMS.items()},
}  # fmt: skip
_VERSION_1: dict[str, Any] = {"Style": style_of_version_1, "Source": of_version_1}
_VERSION_2: dict[str, Any] = {f"Watched {form}": partial(of_version_2, form) for form in FORMS}


def save(state: MonitorState, path: Path) -> None:
    _format().save(replace(state, notices=list(map(discreet, state.notices))), path)


def load(path: Path) -> MonitorState:
    state: MonitorState = _format().load(path, _check_sizes)
    return state


def _format() -> Archive:
    return Archive(FORMAT, VERSION, "the state of a monitor", _TAGS, {1: _VERSION_1, 2: _VERSION_2})


def _check_sizes(state: MonitorState) -> None:
    """Check a loaded state's arrays, as the compiled loop doesn't check its indices."""
    found, expected, margins = state.wealth, Wealth.empty(state.bets), state.bets.margins
    if not margins.knots.shape == margins.scores.shape == (len(margins.channels), KNOTS):
        raise ValueError
    for name in (part.name for part in fields(Wealth) if part.name != "seen"):
        one, other = getattr(found, name), getattr(expected, name)
        if (one.shape, one.dtype) != (other.shape, other.dtype):
            raise ValueError
    if not 0 <= found.lasts.min() <= found.lasts.max() <= found.seen or state.stride < 1:
        raise ValueError
