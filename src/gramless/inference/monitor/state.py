"""A monitor's whole state, and its file: a zip of plain arrays and JSON, which holds no code."""

from __future__ import annotations

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gramless import _atomic
from gramless._errors import InputError
from gramless.inference.monitor.alarm import Alarm
from gramless.inference.monitor.bets import Bets
from gramless.inference.monitor.margins import KNOTS, Margins
from gramless.inference.monitor.relations import Relations
from gramless.inference.monitor.sources import Source
from gramless.inference.monitor.wealth import Wealth
from gramless.tables.kinds import Style

FORMAT, VERSION = "gramless monitor", 1
"""The version covers the fields of the classes below, and what `bets` computes from them."""


@dataclass(eq=False)
class State:
    run_length: int | None
    alpha: float | None
    bets: Bets
    wealth: Wealth
    notices: list[str]
    rows: int = 0
    alarms: list[Alarm] = field(default_factory=list)
    bookmarks: dict[str, Any] = field(default_factory=dict)
    """What the command line must remember of its files."""


_NO_ZIP = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError
_CLASSES = {c.__name__: c for c in (State, Bets, Margins, Relations, Source, Style, Wealth, Alarm)}


def save(state: State, path: Path) -> None:
    arrays: dict[str, Any] = {}

    def plain(value: Any) -> Any:
        if is_dataclass(value):
            named = {part.name: getattr(value, part.name) for part in fields(value)}
            return {"$class": type(value).__name__, **named}
        arrays[name := f"array {len(arrays)}"] = value
        return {"$array": name}

    text = json.dumps({"format": FORMAT, "version": VERSION, "state": state}, default=plain)
    np.savez(packed := io.BytesIO(), json=np.frombuffer(text.encode(), np.uint8), **arrays)
    try:
        _atomic.write_bytes(path, packed.getvalue())
    except OSError as error:
        raise InputError(f"{path} can't be written: {error.strerror}.") from None


def load(path: Path) -> State:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
            text = arrays["json"].tobytes()
            _check_version(json.loads(text), path)
            state: State = json.loads(text, object_hook=lambda part: _built(part, arrays))["state"]
        _check_sizes(state)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror or error}.") from None
    except InputError:
        raise
    except (*_NO_ZIP, ValueError, TypeError, LookupError, AttributeError):
        raise InputError(f"{path} is damaged, or is not the state of a monitor.") from None
    return state


def _built(part: dict[str, Any], arrays: Any) -> Any:
    if "$array" in part:
        return arrays[part["$array"]]
    return _CLASSES[part.pop("$class")](**part) if "$class" in part else part


def _check_version(stored: dict[str, Any], path: Path) -> None:
    if stored["format"] != FORMAT:
        raise ValueError
    if stored["version"] > VERSION:
        raise InputError(
            f"{path} has format version {stored['version']}, and this gramless reads up to "
            f"{VERSION}. Upgrade gramless."
        )


def _check_sizes(state: State) -> None:
    """Compiled code trusts them."""
    found, expected, margins = state.wealth, Wealth.empty(state.bets), state.bets.margins
    if not margins.knots.shape == margins.scores.shape == (len(margins.channels), KNOTS):
        raise ValueError
    for name in (part.name for part in fields(Wealth) if part.name != "seen"):
        one, other = getattr(found, name), getattr(expected, name)
        if (one.shape, one.dtype) != (other.shape, other.dtype):
            raise ValueError
    if not 0 <= found.lasts.min() <= found.lasts.max() <= found.seen:
        raise ValueError
