"""gramless check"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gramless.cli import options, output
from gramless.cli.config import as_list
from gramless.common.errors import InputError

if TYPE_CHECKING:
    from gramless.inference.check.result import Round

_SENT = "sent.json"
_IN_ITS_LINE = "looks unfinished"
"""A table that is written all day gets this notice on every run, and its line says as much."""


def command(
    context: typer.Context,
    config: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A TOML file with a section for each table."),
    ] = Path("gramless.toml"),
    as_of: options.AsOf = None,
    accept: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TABLE:ID", help="Make this incident, or a column's open ones, the new normal."
        ),
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(
            metavar="URL",
            envvar="GRAMLESS_NOTIFY",
            help="Send what is new or resolved to this Apprise URL, such as slack://A/B/C.",
        ),
    ] = None,
    states: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Keep the states here, and not in gramless.states."),
    ] = None,
    report: output.Report = None,
    as_json: output.Json = False,
) -> None:
    """Is every table of this warehouse healthy tonight?

    Exits with 2 if any table has trouble, 1 while any incident is open, and otherwise 0.
    """
    from gramless.cli import check_run
    from gramless.columns.calendar import Calendar
    from gramless.inference.check.messages import Messenger

    file = options.config_file(context, config)
    if not file.tables:
        raise InputError(f"{config} has no tables. Give each a section, such as [tables.orders].")
    own = file.options("check")
    paths = {key: file.beside(own[key]) for key in ("states", "report") if key in own}
    states = states or paths.get("states") or config.with_suffix(".states")
    report, as_of = report or paths.get("report"), as_of or own.get("as_of")
    urls = notify or list(map(str, as_list(own.get("notify"))))
    Calendar("day", (), None).clock(as_of)  # A mistake here is no trouble of any table.
    output.check_report(report, [config])
    _make_folder(states)

    with output.alone(states / _SENT):
        messenger = Messenger([] if accept else urls, states / _SENT)
        if accept:
            night = check_run.accepting(file, states, accept)
        else:
            night = check_run.checking(file, states, as_of)
        # Messages go first, as a full disk or a closed pipe mustn't keep them back.
        failures = messenger.send(night)
        troubles = [f"{table.name}: {table.trouble}" for table in night.tables if table.trouble]
        for sentence in (*troubles, *failures):
            output.notify(f"error: {sentence}")
        _show(night, as_json or own.get("as_json", False), report)
    raise output.ExitCode(2 if troubles or failures else int(night.alarm))


def _make_folder(states: Path) -> None:
    try:
        states.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {states} can't be made: {error.strerror}.") from None


def _show(night: Round, as_json: bool, report: Path | None) -> None:
    from gramless.inference.check import overview, page

    for table in night.tables:
        for notice in dict.fromkeys(table.history.notices if table.history else ()):
            if _IN_ITS_LINE not in notice:
                output.notify(f"{table.name}: {output.with_keys(notice)}")
    if as_json:
        fields = night.to_dict()
        for own in fields["tables"].values():
            own["notices"] = list(map(output.with_keys, own["notices"]))
        output.show_json(fields)
    else:
        output.show_document(page.summary(night))
    if report is not None:
        output.write_report(overview.document(night, output.with_keys), report)
