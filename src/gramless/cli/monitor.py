"""gramless monitor"""

from collections import Counter
from typing import Annotated, Any

import typer

from gramless.cli import options, output
from gramless.cli.options import option

_ALARMS = "False alarms"


def command(
    context: typer.Context,
    reference: Annotated[
        str, typer.Argument(metavar="REFERENCE", help="A table of rows as they should be.")
    ],
    stream: Annotated[
        str,
        typer.Argument(
            metavar="[STREAM]", help="Any table, or - for CSV or JSON Lines on standard input."
        ),
    ] = "-",
    run_length: Annotated[
        int | None, option("ROWS", _ALARMS, "The least mean wait for one. The default is 10000.")
    ] = None,
    alpha: Annotated[
        float | None, option("SHARE", _ALARMS, "Instead, the chance of ever raising one.")
    ] = None,
    state: options.State = None,
    ordered: options.Ordered = False,
    independent: options.Independent = False,
    include: Annotated[
        list[str] | None, option("COLUMNS", options.COLUMNS, "Watch these keys or dates.")
    ] = None,
    exclude: options.Exclude = None,
    categorical: options.Categorical = None,
    reading: options.Reading = options.DEFAULTS,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON an event.")] = False,
    seed: output.Seed = 0,
) -> None:
    """Watch rows as they arrive, and say when they stop being like the reference.

    Exits with 1 after any alarm, or else with 2 for trouble or a malformed line, and otherwise 0.
    """
    from gramless.inference.monitor import job, page

    of_reference, of_stream = reading.each(2)
    named = {"include": include, "exclude": exclude, "categorical": categorical}
    with output.alone(state):
        started, resumed = job.start(
            reference,
            state,
            of_reference,
            lambda table: options.roles(table, **named),
            run_length=run_length,
            alpha=alpha,
            rng=seed,
            ordered=options.order(context, ordered, independent),
        )
        monitor, before, counts = started.monitor, started.monitor.rows, Counter[str]()
        for opening in [job.Saved(before)] if resumed else monitor.notices:
            _show(opening, as_json)
        for event in started.run(None if stream == "-" else stream, of_stream):
            if event is not None:
                counts[_show(event, as_json)] += 1
            if output.reader_is_gone():  # No save may cover an alarm that nobody saw.
                break
    alarms, malformed = counts["alarm"], counts["malformed"]
    if as_json:
        totals = {"alarms": alarms, "malformed": malformed, "rows": monitor.rows}
        output.show_event({"event": "end", "alarm": alarms > 0, **totals})
    else:
        output.show_document(page.ending(alarms, monitor.rows - before, monitor.rows))
    raise output.ExitCode(1 if alarms else 2 if malformed else 0)


def _show(event: Any, as_json: bool) -> str:
    """Returns the kind of event."""
    from gramless.inference.monitor import page
    from gramless.inference.monitor.alarm import Alarm
    from gramless.inference.monitor.job import Diagnosed, Saved

    if isinstance(event, str):
        output.notify(event)
        return "notice"
    kind = type(event).__name__.lower()
    if as_json:
        fields = event.to_dict() if isinstance(event, Alarm) else event._asdict()
        fields.pop("faults", None)  # They come as events of their own, once they are settled.
        fields |= {"problem": output.with_flags(fields["problem"])} if "problem" in fields else {}
        output.show_event({"event": kind, **fields})
    if not isinstance(event, Alarm | Diagnosed):
        if not (as_json and isinstance(event, Saved)):
            output.notify(page.notice(event))
    elif not as_json:
        output.show_document(page.alarm(event) if isinstance(event, Alarm) else page.fault(event))
    return kind
