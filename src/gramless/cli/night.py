"""The steps of one table's run that `history` and `check` share."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gramless.cli import options
from gramless.columns.schema import Roles
from gramless.common.errors import InputError
from gramless.inference.history import settings
from gramless.inference.history.api import History
from gramless.inference.history.conditions.conditions import Conditions
from gramless.inference.history.state import State
from gramless.sources.options import ReadOptions
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table


def resumed_from(state: Path | None) -> History | None:
    return History.load(state) if state and state.exists() else None


def read_options(resumed: History | None, reading: options.Reading) -> ReadOptions:
    """Return how to read the rows: as was asked, and otherwise as earlier rows were read."""
    how = reading.each(1)[0]
    return settings.reading(resumed._state, how) if resumed else how


def prepared(
    resumed: History | None, rows: Table | Dataset | None, asked: Mapping[str, Any]
) -> History:
    """Return the history that is to take the rows, with the options that were `asked` for.

    Those go by the names of the parameters of `gramless history`, and any may be absent.
    """
    head = None if rows is None else rows.head()
    named = {name: asked.get(name) for name in ("time", "include", "exclude", "categorical")}
    layout = options.roles(head, **named)
    layout |= {"every": asked.get("every"), "timezone": asked.get("timezone")}
    model = (asked.get(name) for name in ("target", "prediction", "metric"))
    conditions = Conditions.of(options.names(asked.get("given"), head), *model)
    if resumed:
        state, excluded = resumed._state, layout.pop("exclude")
        _refuse_changes(state, layout | vars(conditions), excluded)
    else:
        roles, excluded = Roles.of(layout["include"], layout["exclude"], layout["categorical"]), []
        calendar = layout["time"], layout["every"] or "day", layout["timezone"]
        state = settings.start(*calendar, roles, asked.get("seed", 0), conditions)
    state = settings.adjusted(
        state,
        alarm_rate=asked.get("alarm_rate"),
        tolerances=asked.get("tolerances"),
        holidays=asked.get("holidays"),
        expect=options.names(asked.get("expect")),
        exclude=excluded,
    )
    return resumed._revise(state) if resumed else History(state)


def _refuse_changes(state: State, given: dict[str, Any], excluded: list[str]) -> None:
    """Summaries that were made in different ways can't be compared."""
    stored = vars(state.calendar) | vars(state.roles.without(excluded)) | vars(state.conditions)
    stored |= {"time": state.calendar.columns}
    for name, value in given.items():
        old = stored[name]
        same = set(value) == set(old) if isinstance(value, list) else value == old
        if value and not same:
            text = old if isinstance(old, str) else ",".join(old or ())
            was = f"with `{name}` {text}" if old else f"without `{name}`"
            raise InputError(f"The state was started {was}. Keep to that, or start a new state.")
