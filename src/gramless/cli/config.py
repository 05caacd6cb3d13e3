"""Options in a TOML file. Its keys and their types come from the flags that commands declare."""

import inspect
import os
from collections.abc import Collection, Mapping
from datetime import date, datetime
from difflib import get_close_matches
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin

from gramless.common.errors import InputError
from gramless.common.secrets import without_urls

_IN_TOML: dict[type, tuple[type, ...]] = {Path: (str,), float: (int, float)}
_AS_WORDS = {
    str: "text in quotes", list: "a list", int: "a number", float: "a number",
    bool: "true or false", dict: "a table", date: "a date", datetime: "a date",
}  # fmt: skip


class AlsoTakes:
    """In the annotation of a flag, this names further types that its value may have in a file."""

    def __init__(self, *types: type) -> None:
        self.types = types


class Key(NamedTuple):
    """A key of the file: the parameter of the command that it sets, and its value's types."""

    parameter: str
    types: tuple[type, ...]


_WITHOUT_A_FLAG = {"source": Key("source", (str,)), "look_back": Key("look_back", (int,))}
"""What a table of `check` has beside the options of `history`."""


class ConfigFile:
    """A file of options for the Click `commands`. All but its tables is checked as it opens."""

    def __init__(self, path: str | os.PathLike[str], commands: Mapping[str, Any]) -> None:
        self.path = Path(path)
        self._keys = {name: _keys_of(one) for name, one in commands.items() if _takes_a_file(one)}
        known = {key: its for own in self._keys.values() for key, its in own.items()}
        known |= _WITHOUT_A_FLAG | {name: Key(name, (dict,)) for name in (*self._keys, "tables")}
        self._top = _checked(_parsed(self.path), known, str(path))
        self._sections = {
            name: _checked(self._top.get(name, {}), keys, f"[{name}] of {path}")
            for name, keys in self._keys.items()
        }

    @property
    def tables(self) -> list[str]:
        return list(self._top.get("tables", ()))

    def options(self, command: str) -> dict[str, Any]:
        """Return the options of a command, under the names of its parameters.

        They are the keys at the top of the file that it has, and then those of its own section.
        """
        keys = self._keys[command]
        found = {key: value for key, value in self._top.items() if key in keys}
        found = overruled(found, self._sections[command])
        return {keys[key].parameter: value for key, value in found.items()}

    def of_all_tables(self) -> dict[str, Any]:
        """Return the options that serve every table: those of `history`, and the source."""
        own = {key: value for key, value in self._top.items() if key in _WITHOUT_A_FLAG}
        return own | self.options("history")

    def of_table(self, name: str) -> dict[str, Any]:
        """Return the options in a table's own section."""
        given, keys = self._top["tables"][name], self._keys["history"] | _WITHOUT_A_FLAG
        if not isinstance(given, dict):
            raise InputError(f"In {self.path}, each table needs a section, as in [tables.orders].")
        found = _checked(given, keys, f"[tables.{name}] of {self.path}")
        return {keys[key].parameter: value for key, value in found.items()}

    def beside(self, path: str) -> Path:
        """Return a path of this file, which is relative to the file's folder."""
        return self.path.parent / Path(path).expanduser()


def overruled(general: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    """Return general options with some of their own. Tolerances are overruled column by column."""
    found = {**general, **own}
    if "tolerances" in found:
        found["tolerances"] = general.get("tolerances", {}) | found["tolerances"]
    return found


def as_list(value: Any) -> list[Any]:
    """Return the value of a flag that repeats, for which a file may give one value or a list."""
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _parsed(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{without_urls(str(path))} can't be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None


def _takes_a_file(command: Any) -> bool:
    return any(one.name == "config" for one in command.params)


def _keys_of(command: Any) -> dict[str, Key]:
    """Return a key for each flag but --config, and one for `tolerances`, which has no flag."""
    declared = inspect.signature(command.callback, eval_str=True).parameters
    keys = {"tolerances": Key("tolerances", (dict,))}
    for one in command.params:
        if one.opts[0].startswith("--") and one.name != "config":
            key = one.opts[0].removeprefix("--").replace("-", "_")
            keys[key] = Key(one.name, _types_in(declared[one.name].annotation))
    return keys


def _types_in(annotation: Any) -> tuple[type, ...]:
    """Return the types that a file may give for a flag. One that repeats takes a list too."""
    kind, *notes = get_args(annotation)
    if isinstance(kind, UnionType):  # The second type is None.
        kind = get_args(kind)[0]
    types = (*get_args(kind), list) if get_origin(kind) is list else _IN_TOML.get(kind, (kind,))
    return (*types, *(one for note in notes if isinstance(note, AlsoTakes) for one in note.types))


def _checked(given: Mapping[str, Any], known: Mapping[str, Key], where: str) -> dict[str, Any]:
    sections = [key for key, its in known.items() if dict in its.types]
    found = {}
    for typed, value in given.items():
        key = typed.replace("-", "_")
        if isinstance(value, dict) and key not in sections:
            hint = _closest(key, sections) or 'A table is [tables.NAME], or [tables."A.B"].'
            raise InputError(f"{where} has the unknown section {typed!r}. {hint}")
        if key not in known:
            hint = _closest(key, known) or f"The keys are {', '.join(_spelt(known))}."
            raise InputError(f"{where} has the unknown key {typed!r}. {hint}")
        if key in found:
            raise InputError(f"{where} has {typed!r} twice, with a hyphen and with an underscore.")
        if type(value) not in known[key].types:
            wanted = " or ".join(dict.fromkeys(_AS_WORDS[kind] for kind in known[key].types))
            shown = "a list" if isinstance(value, list) else without_urls(repr(value))
            raise InputError(f"In {where}, {typed!r} must be {wanted}, but is {shown}.")
        found[key] = value
    return found


def _spelt(keys: Collection[str]) -> list[str]:
    return sorted(key.replace("_", "-") for key in keys)


def _closest(key: str, known: Collection[str]) -> str:
    close = get_close_matches(key.lower().replace("_", "-"), _spelt(known), 1)
    return f"Did you mean {close[0]!r}?" if close else ""
