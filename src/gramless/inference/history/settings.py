"""The user's options, as a state keeps them. Some are fixed at the start, and some may change."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from gramless.columns.calendar import Calendar
from gramless.columns.schema import Roles
from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Seed
from gramless.inference.history import expected
from gramless.inference.history.conditions.conditions import Conditions
from gramless.inference.history.state import State
from gramless.sources import names
from gramless.sources.options import NA_SPELLINGS, ReadOptions

ALARM_RATE = 0.02
_ALARM_RATES = 1e-4, 0.25
"""A rate is extrapolated from the upper quartile of the scores, and not this far beyond it."""


def start(
    time: Any, every: str, timezone: str | None, roles: Roles, rng: Seed, conditions: Conditions
) -> State:
    """Return the state of a history that has yet to see any rows."""
    calendar = Calendar(every, names.plain_names(() if time is None else time), timezone)
    seed = int(checks.generator(0 if rng is None else rng).integers(2**48))
    return State(calendar, roles, seed, ALARM_RATE, conditions=conditions)


def adjusted(
    state: State,
    alarm_rate: float | None = None,
    tolerances: Mapping[str, float] | None = None,
    holidays: str | None = None,
    expect: Iterable[str | date] = (),
    exclude: Sequence[str] = (),
) -> State:
    """Apply options to the past as to the future. If none is new, return the very same state."""
    fields = {"roles": _excluding(state, exclude), **expected.added(state, expect)}
    if alarm_rate is not None:
        fields["alarm_rate"] = _checked_rate(alarm_rate)
    if tolerances is not None:
        fields["tolerances"] = checks.tolerances(tolerances)
    if holidays is not None:
        fields["holidays"] = expected.check_holidays(holidays, state.calendar)
    is_same = all(getattr(state, name) == value for name, value in fields.items())
    return state if is_same else replace(state, **fields)


def about_cells(options: ReadOptions) -> dict[str, Any]:
    """Return the options that were given and say what cells mean, whatever source they are in."""
    na = None if options.na == NA_SPELLINGS else sorted(options.na)
    given = {"decimal": options.decimal, "date_order": options.date_order, "na": na}
    return {name: value for name, value in given.items() if value is not None}


def reading(state: State, given: ReadOptions) -> ReadOptions:
    """Return how to read new rows: as was asked, and otherwise as earlier rows were read."""
    kept = {**state.reading, **about_cells(given)}
    kept["na"] = frozenset(kept.get("na", given.na))
    return replace(given, **kept)


def _checked_rate(alarm_rate: float) -> float:
    low, high = _ALARM_RATES
    if not low <= checks.share("alarm_rate", alarm_rate) <= high:
        raise InputError(
            f"alarm_rate must lie between {low:g} and {high:g}, but is {alarm_rate:g}."
        )
    return float(alarm_rate)


def _excluding(state: State, columns: Sequence[str]) -> Roles:
    new = [name for name in columns if name not in state.roles.exclude]
    used = *state.calendar.columns, *state.conditions.given
    for name in new:
        names.require(name, state.schema.columns, "`exclude`", "the table")
        if name in (*used, state.conditions.target, state.conditions.prediction):
            raise InputError(f"`exclude` names {name!r}, which this history can't do without.")
    return state.roles.without(new) if new else state.roles
