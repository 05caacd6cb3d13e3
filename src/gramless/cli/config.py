"""Options in a TOML file. Its keys and their types come from the flags that commands declare."""

import inspect
import os
from collections.abc import Mapping
from datetime import date, datetime
from difflib import get_close_matches
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, get_args, get_origin

from gramless.common.errors import InputError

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


def read(path: str | os.PathLike[str], commands: Mapping[str, Any], name: str) -> dict[str, Any]:
    """Return the options of one of the Click commands, under the names of its parameters.

    They are the keys at the top of the file that it has, and then those of its own section.
    """
    import tomllib

    try:
        top = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    keys = {own: _keys_of(one) for own, one in commands.items() if _takes_a_file(one)}
    at_the_top = {key: its for own in keys.values() for key, its in own.items()}
    top = _checked(top, at_the_top | {own: Key(own, (dict,)) for own in keys}, str(path))
    sections = {own: _checked(top.get(own, {}), keys[own], f"[{own}] of {path}") for own in keys}
    found = {key: value for key, value in top.items() if key in keys[name]} | sections[name]
    if "tolerances" in found:
        found["tolerances"] = top.get("tolerances", {}) | found["tolerances"]
    return {keys[name][key].parameter: value for key, value in found.items()}


def _takes_a_file(command: Any) -> bool:
    return any("--config" in one.opts for one in command.params)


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
    found = {key.replace("-", "_"): value for key, value in given.items()}
    for key, value in found.items():
        if key not in known:
            close = get_close_matches(key, known, 1)
            hint = (
                f"Did you mean {close[0]!r}?"
                if close
                else f"The keys are {', '.join(sorted(known))}."
            )
            raise InputError(f"{where} has the unknown key {key!r}. {hint}")
        if type(value) not in known[key].types:
            wanted = " or ".join(dict.fromkeys(_AS_WORDS[kind] for kind in known[key].types))
            raise InputError(f"In {where}, {key!r} must be {wanted}, but is {value!r}.")
    return found
