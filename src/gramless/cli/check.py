"""gramless check"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gramless.cli import options, output
from gramless.cli.config import as_list
from gramless.common.errors import InputError
from gramless.common.privacy import without_addresses

if TYPE_CHECKING:
    from gramless.cli.check_tables import TableConfig
    from gramless.inference.check.result import Checked, Round

_SENT = "sent.json"


def command(
    context: typer.Context,
    config: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A TOML file with a [tables.NAME] for each table."),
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
    from gramless.cli import check_tables
    from gramless.columns.calendar import Calendar
    from gramless.inference.check.messages import Messenger
    from gramless.inference.check.result import Round

    file = options.config_file(context, config)
    if not file.tables:
        raise InputError(f"{config} has no tables. Give each a section, such as [tables.orders].")
    own = file.options("check")
    paths = {key: file.beside(own[key]) for key in ("states", "report") if key in own}
    states = states or paths.get("states") or config.with_suffix(".states")
    report, as_of = report or paths.get("report"), as_of or own.get("as_of")
    urls = notify or list(map(str, as_list(own.get("notify"))))
    accepted = check_tables.accepted(accept or [], file.tables)
    Calendar("day", (), None).clock(as_of)  # A mistake here is no trouble of any table.
    output.check_report(report, [config])
    _make_folder(states)

    with output.alone(states / _SENT):
        messenger = Messenger([] if accept else urls, states / _SENT)
        tables, owners = [], dict[str, str]()
        for name in file.tables:
            try:
                table = check_tables.configured(file, name, states)
                _claim(table.state, name, owners)
                if accept:
                    tables.append(_accepted(name, table, accepted[name]))
                else:
                    tables.append(_checked(name, table, as_of, context))
            except Exception as error:
                tables.append(_in_trouble(name, error))
        night = Round(tables)
        # Messages go first, as a full disk or a closed pipe mustn't keep them back.
        failures = messenger.send(night)
        for failure in failures:
            output.notify(f"error: {failure}")
        _show(night, as_json or own.get("as_json", False), report)
    raise output.ExitCode(2 if night.trouble or failures else int(night.alarm))


def _make_folder(states: Path) -> None:
    try:
        states.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {states} can't be made: {error.strerror}.") from None


def _claim(state: Path, name: str, owners: dict[str, str]) -> None:
    """Two tables in one state would pass for one. Some file systems ignore case."""
    owner = owners.setdefault(str(state.resolve()).casefold(), name)
    if owner != name:
        raise InputError(f"It would share {state} with {owner!r}. Give it a `state` of its own.")


def _checked(name: str, table: TableConfig, as_of: Any, context: typer.Context) -> Checked:
    """Read what is new in a table, judge it, and save its state."""
    from gramless.cli import night
    from gramless.inference.check import recent
    from gramless.inference.check.result import Checked
    from gramless.sources.partitions import Dataset

    output.check_output("`state`", table.state, [table.source])
    inner = typer.Context(context.command)  # A cluster is let go with it, so it serves one table.
    with output.alone(table.state), inner:
        backend = options.connect(inner, table.options.get("scheduler"))
        resumed = night.resumed_from(table.state)
        how = night.read_options(resumed, table.reading)
        rows = recent.rows_for(resumed, table.source, how, table.look_back, backend)
        replace = table.options.get("replace", False) or Dataset.of(rows).is_excerpt
        found = night.prepared(resumed, rows, table.options)
        found._add(rows, table.source, how, replace, as_of)
        found.save(table.state)
    return Checked(name, found, is_first=resumed is None)


def _accepted(name: str, table: TableConfig, changes: list[str]) -> Checked:
    """Accept some changes, and read nothing."""
    from gramless.inference.check.result import Checked
    from gramless.inference.history.api import History

    with output.alone(table.state):
        found = History.load(table.state)
        for what in changes:
            found.accept(what)
        found.save(table.state)
    return Checked(name, found)


def _in_trouble(name: str, error: Exception) -> Checked:
    from gramless.inference.check.result import Checked

    said = output.with_keys(output.explained(error).replace("`accept`", "--accept"))
    output.notify(f"error: {name}: {said}")
    return Checked(name, trouble=without_addresses(said))


def _show(night: Round, as_json: bool, report: Path | None) -> None:
    from gramless.inference.check import overview, page

    for table in night.tables:
        for notice in dict.fromkeys(table.history.notices if table.history else ()):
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
