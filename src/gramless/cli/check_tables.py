"""The tables in the file of `gramless check`: where each one's rows and state are."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from gramless.cli.config import ConfigFile, as_list, overruled
from gramless.cli.options import Reading
from gramless.common import secrets
from gramless.common.errors import InputError
from gramless.sources import entrance, names
from gramless.sources.locations import Location
from gramless.sources.options import OPTIONS

_OF_A_RUN = {"report": "--report", "as_json": "--json", "accept": "--accept", "as_of": "--as-of"}
"""`history` has these too, but `check` takes them once for all its tables."""
_CHOICES = "table_name", "query"


@dataclass(frozen=True)
class TableConfig:
    """One table, as the file describes it."""

    name: str
    source: str
    state: Path
    look_back: int | None
    reading: Reading
    options: dict[str, Any]
    """The other options of `history`, under the names of its parameters."""


def configured(file: ConfigFile, name: str, states: Path) -> TableConfig:
    """Return a table of the file, with the defaults that follow from its name."""
    general, own = file.of_all_tables(), file.of_table(name)
    if unfit := [flag for key, flag in _OF_A_RUN.items() if key in own]:
        raise InputError(f"{unfit[0]} is for the whole run, and can't be given for one table.")
    unused = (*_OF_A_RUN, *(_CHOICES if own.keys() & _CHOICES else ()))
    given = overruled({k: v for k, v in general.items() if k not in unused}, own)
    if not given.get("source"):
        raise InputError(f"{file.path} gives it no 'source', in its section or at the top.")
    source = _address(file, given.pop("source"))
    if entrance.is_database(source):
        given |= {} if given.keys() & _CHOICES else {"table_name": name}
    elif "source" not in own:
        source = _within(source, name)
    if own.get("every") == "run":
        given["time"] = own.get("time")
    elif not given.get("time") and "every" not in own:
        given["every"] = "run"
    if (look_back := given.pop("look_back", None)) is not None and look_back < 1:
        raise InputError(f"'look-back' must be at least 1 period, but is {look_back}.")
    state = file.beside(given.pop("state")) if "state" in given else states / _file_name(name)
    reading = Reading({key: as_list(given.pop(key)) for key in OPTIONS if key in given})
    return TableConfig(name, source, state, look_back, reading, given)


def _file_name(table: str) -> str:
    """Encode any character that could lead out of the folder, or that a file system refuses."""
    return quote(table, safe="") + ".state"


def _address(file: ConfigFile, source: str) -> str:
    """A URL stays as it is, and so does a mistyped one, whose password is then hidden."""
    is_a_url = "://" in source or secrets.redacted(source) != source
    return source if is_a_url else str(file.beside(source))


def _within(source: str, table: str) -> str:
    """Return the table's own file or folder, if the source of all tables is a folder with one."""
    address, query = secrets.split_query(source)
    folder = Location.parse(source).found()
    children = folder.children() if folder and folder.is_folder else []
    own = [one.name for one in children if f"{one.name}.".startswith(f"{table}.")]
    if len(own) > 1:
        raise InputError(f"{folder} has both {own[0]} and {own[1]}. Choose with 'source'.")
    return f"{address.rstrip('/')}/{own[0]}{query and '?'}{query}" if own else source


def accepted(given: Sequence[str], tables: Sequence[str]) -> dict[str, list[str]]:
    """Return what --accept names for each table. A table's name may have a colon of its own."""
    found: dict[str, list[str]] = {name: [] for name in tables}
    for text in given:
        owners = [name for name in tables if text.startswith(f"{name}:")]
        if not owners and len(tables) > 1:
            if ":" in text:
                names.require(text.partition(":")[0], tables, "--accept", "the file", "table")
            raise InputError(f"--accept needs the table too, as in {tables[0]}:{text}.")
        owner = max(owners or tables, key=len)
        found[owner].append(text.removeprefix(f"{owner}:"))
    return found
