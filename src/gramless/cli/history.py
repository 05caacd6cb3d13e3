"""gramless history"""

from __future__ import annotations

from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gramless.cli import options, output
from gramless.cli.config import AlsoTakes
from gramless.cli.options import TIME, option
from gramless.common.errors import InputError

if TYPE_CHECKING:
    from gramless.inference.history.api import History

_ALARMS = "Alarms"


def command(
    context: typer.Context,
    table: Annotated[
        str | None,
        typer.Argument(metavar="TABLE", help=f"{options.SOURCE} With --state, only the new rows."),
    ] = None,
    time: options.Time = None,
    every: Annotated[
        str | None,
        option("PERIOD", TIME, "hour, day (the default), week or month, or run for snapshots."),
    ] = None,
    timezone: options.Timezone = None,
    as_of: Annotated[
        str | None,
        option("TIME", TIME, "The time of this run, such as 2026-03-09T06:00. The default is now."),
        AlsoTakes(date, datetime),
    ] = None,
    alarm_rate: Annotated[
        float | None,
        option(
            "SHARE", _ALARMS, "The share of ordinary periods that may alarm. The default is 0.02."
        ),
    ] = None,
    expect: Annotated[
        list[str] | None,
        option(
            "DATES", _ALARMS, "Allow a shift on these dates, or from one..to another. 12-24 recurs."
        ),
        AlsoTakes(date, datetime),
    ] = None,
    holidays: Annotated[
        str | None,
        option("REGION", _ALARMS, "Allow a shift around the holidays of, say, US or DE-BY."),
    ] = None,
    accept: Annotated[
        list[str] | None,
        option("ID", _ALARMS, "Make this incident, or a column's open ones, the new normal."),
    ] = None,
    state: options.State = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="The rows replace those that their periods had.")
    ] = False,
    include: Annotated[
        list[str] | None, option("COLUMNS", options.COLUMNS, "Follow these keys or dates.")
    ] = None,
    exclude: options.Exclude = None,
    categorical: options.Categorical = None,
    given: options.Given = None,
    target: options.Target = None,
    prediction: options.Prediction = None,
    metric: options.Metric = None,
    reading: options.Reading = options.DEFAULTS,
    scheduler: options.Scheduler = None,
    config: options.Config = None,
    report: output.Report = None,
    as_json: output.Json = False,
    seed: output.Seed = 0,
) -> None:
    """Which periods of this table are unusual, since when, and in what way?

    Exits with 1 while any incident is open, 2 for trouble, and otherwise 0.
    """
    from gramless.common import checks
    from gramless.inference.history import api
    from gramless.inference.history.conditions.conditions import Conditions
    from gramless.sources import entrance

    output.check_report(report, [table, state, config])
    output.check_output("--state", state, [table])
    how, backend = reading.each(1)[0], options.connect(context, scheduler)
    with output.alone(state):
        resumed = api.History.load(state) if state and state.exists() else None
        if table is None and resumed is None:
            raise InputError("Give a table, or with --state a file that an earlier run wrote.")
        how = resumed._reading(how) if resumed else how
        rows = None if table is None else entrance.open_source(table, table, how, backend)
        named = {"time": time, "include": include, "exclude": exclude, "categorical": categorical}
        head = None if rows is None else rows.head()
        layout = options.roles(head, **named)
        layout |= {"every": every, "timezone": timezone}
        conditions = Conditions.of(options.names(given, head), target, prediction, metric)
        if resumed and state:
            resumed._exclude(layout.pop("exclude"))
            _refuse_changes(resumed, layout | vars(conditions), state)
        layout["every"] = every or "day"
        found = resumed or api.start(**layout, rng=seed, conditions=conditions)
        if alarm_rate is not None:
            found._set(alarm_rate=api.checked_rate(alarm_rate))
        if (tolerances := context.meta.get("tolerances")) is not None:
            found._set(tolerances=checks.tolerances(tolerances))
        found._expect_holidays(holidays)
        found.expect(*options.names(expect))
        # What is accepted is what the user has seen, and not what tonight's rows may bring.
        for what in (accept or []) if resumed else []:
            found.accept(what)
        if rows is not None or as_of is not None:
            found._add(rows, table, how, replace, as_of)
        for what in [] if resumed else (accept or []):
            found.accept(what)

        output.show(found, as_json, report)
        # The state is saved last, so that a run that is killed leaves its alarm to the next.
        if state:
            found.save(state)
    if len(found.periods) == 1:
        kept = f" It starts a new state in {state}." if state else ""
        raise InputError(
            f"Nothing could be judged, as there is only one {found._state.calendar.every}.{kept}"
        )
    raise output.ExitCode(int(any(one.status == "open" for one in found.incidents)))


def _refuse_changes(resumed: History, given: dict[str, Any], path: Path) -> None:
    """Summaries that were made in different ways can't be compared."""
    calendar, roles = resumed._state.calendar, resumed._state.roles
    stored = vars(calendar) | vars(roles) | vars(resumed._state.conditions)
    stored |= {"time": calendar.columns}
    for name, value in given.items():
        old = stored[name]
        same = set(value) == set(old) if isinstance(value, list) else value == old
        if value and not same:
            was = (
                f"with --{name} {old if isinstance(old, str) else ','.join(old)}"
                if old
                else f"without --{name}"
            )
            raise InputError(f"{path} was started {was}. Keep to that, or start a new state.")
