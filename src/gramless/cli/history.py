"""gramless history"""

from datetime import date, datetime
from typing import Annotated

import typer

from gramless.cli import options, output
from gramless.cli.config import AlsoTakes
from gramless.cli.options import TIME, option
from gramless.common.errors import InputError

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
    as_of: options.AsOf = None,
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
    from gramless.cli import night
    from gramless.sources import entrance

    output.check_report(report, [table, state, config])
    output.check_output("--state", state, [table])
    backend = options.connect(context, scheduler)
    asked = context.params | {"tolerances": context.meta.get("tolerances")}
    with output.alone(state):
        resumed = night.resumed_from(state)
        if table is None and resumed is None:
            raise InputError("Give a table, or with --state a file that an earlier run wrote.")
        how = night.read_options(resumed, reading)
        rows = None if table is None else entrance.open_source(table, table, how, backend)
        found = night.prepared(resumed, rows, asked)
        # What is accepted is what the user has seen, and not what tonight's rows may bring.
        for what in (accept or []) if resumed else []:
            found.accept(what)
        if rows is not None or as_of is not None:
            is_a_page = report is not None and report.suffix.lower() in (".html", ".htm")
            found._run(rows, table, how, replace, as_of, for_a_page=is_a_page)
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
    raise output.ExitCode(int(bool(found._outcome.open)))
