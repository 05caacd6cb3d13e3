"""Going through the tables of `gramless check`, so that trouble with one stops no other."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from gramless.cli import check_tables, night, output
from gramless.cli.check_tables import TableConfig
from gramless.cli.config import ConfigFile
from gramless.common.errors import InputError
from gramless.common.privacy import without_addresses
from gramless.engine import cluster
from gramless.engine.schedule import in_parallel
from gramless.inference.check import recent
from gramless.inference.check.result import Checked, Round
from gramless.inference.history.api import History
from gramless.sources import entrance
from gramless.sources.partitions import Dataset

_AT_ONCE = 4
"""The tables that are checked at once. One is judged while others wait for their source or pack
their state. More would only queue for Python's lock, and each takes a connection and memory."""


def checking(file: ConfigFile, states: Path, as_of: Any) -> Round:
    """Read what is new in each table, judge it, and save its state."""
    tables, failed = _configured(file, states)
    # A process has one current cluster, so tables that name theirs take turns.
    threads = 1 if any("scheduler" in table.options for table in tables) else _AT_ONCE
    with ExitStack() as stack:
        for source in {table.source for table in tables}:
            stack.enter_context(entrance.shared(source))
        check = _guarded(lambda table: _check(table, as_of))
        return Round([*failed, *in_parallel(check, tables, None, threads)])


def accepting(file: ConfigFile, states: Path, given: Sequence[str]) -> Round:
    """Accept the changes that are `given` as TABLE:ID, and read no rows."""
    changes = check_tables.accepted(given, file.tables)

    def accept(table: TableConfig) -> Checked:
        found = History.load(table.state)
        for what in changes[table.name]:
            found.accept(what)
        found.save(table.state)
        return Checked(table.name, found)

    tables, failed = _configured(file, states)
    return Round([*failed, *map(_guarded(accept), tables)])


def _check(table: TableConfig, as_of: Any) -> Checked:
    with ExitStack() as stack:
        backend = "dask" if "scheduler" in table.options else "auto"
        if backend == "dask":
            stack.enter_context(cluster.connect(table.options["scheduler"]))
        resumed = night.resumed_from(table.state)
        how = night.read_options(resumed, table.reading)
        rows = recent.rows_for(resumed, table.source, how, table.look_back, backend)
        replace = table.options.get("replace", False) or Dataset.of(rows).is_excerpt
        found = night.prepared(resumed, rows, table.options)
        found._run(rows, table.source, how, replace, as_of).save(table.state)
    return Checked(table.name, found, is_first=resumed is None)


def _configured(file: ConfigFile, states: Path) -> tuple[list[TableConfig], list[Checked]]:
    """Return the tables whose sections are right, and the trouble with the others."""
    by_state, failed = dict[str, TableConfig](), []
    for name in file.tables:
        try:
            table = check_tables.configured(file, name, states)
            output.check_output("`state`", table.state, [table.source, file.path])
            # Some file systems ignore case.
            owner = by_state.setdefault(str(table.state.resolve()).casefold(), table)
            if owner is not table:
                raise InputError(
                    f"It would share {table.state} with {owner.name!r}. Give it its own `state`."
                )
        except Exception as error:
            failed.append(_in_trouble(name, error))
    return list(by_state.values()), failed


def _guarded(work: Callable[[TableConfig], Checked]) -> Callable[[TableConfig], Checked]:
    """Lock a table's state for some work, and turn any failure into that table's trouble."""

    def guarded(table: TableConfig) -> Checked:
        try:
            with output.alone(table.state):
                return work(table)
        except Exception as error:
            return _in_trouble(table.name, error)

    return guarded


def _in_trouble(name: str, error: Exception) -> Checked:
    said = output.with_keys(output.explained(error).replace("`accept`", "--accept"))
    return Checked(name, trouble=without_addresses(said))
