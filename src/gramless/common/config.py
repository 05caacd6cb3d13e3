"""Options in a TOML file, under the names of the flags."""

import os
import tomllib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from gramless.common.errors import InputError

_NAMES, _TEXT, _NUMBER, _FLAG = (str, list), (str,), (int, float), (bool,)
_SHARED: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(["include", "exclude", "categorical", "given", "time", "na"], _NAMES),
    **dict.fromkeys(["decimal", "date_order", "encoding", "table", "query"], _NAMES),
    **dict.fromkeys(["timezone", "scheduler", "report", "target", "prediction", "metric"], _TEXT),
    "skip": (int, list), "sheet": (str, int, list), "seed": (int,), "json": _FLAG,
    "tolerances": (dict,),
}  # fmt: skip
KEYS = {
    "compare": _SHARED | {
        "alpha": _NUMBER, "tolerance": _NUMBER, "strict": _FLAG, "exact": _FLAG, "ordered": _FLAG,
        "groups": _TEXT, "by": _TEXT, "backend": _TEXT, "during": (list,), "why": _FLAG,
        "max_loss": _NUMBER, "allow": _NAMES, "independent": _FLAG, "show_rows": _FLAG,
    },
    "history": _SHARED | {
        "every": _TEXT, "alarm_rate": _NUMBER, "state": _TEXT, "expect": (object,),
    },
}  # fmt: skip
"""For each command, its keys and the types that their values may have."""
_AS_WORDS = {
    str: "text in quotes", list: "a list", int: "a number", float: "a number",
    bool: "true or false", dict: "a table",
}  # fmt: skip


def read(path: str | os.PathLike[str], command: str) -> dict[str, Any]:
    """Return a command's options: those at the top that it has, and then those in its section."""
    try:
        top = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    every = KEYS["compare"] | KEYS["history"] | dict.fromkeys(KEYS, (dict,))
    top = _checked(top, every, str(path))
    sections = {
        name: _checked(top.get(name, {}), KEYS[name], f"[{name}] of {path}") for name in KEYS
    }
    found = {key: value for key, value in top.items() if key in KEYS[command]} | sections[command]
    if "tolerances" in found:
        found["tolerances"] = top.get("tolerances", {}) | found["tolerances"]
    return found


def _checked(
    given: Mapping[str, Any], known: Mapping[str, Collection[type]], where: str
) -> dict[str, Any]:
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
        if type(value) not in known[key] and object not in known[key]:
            wanted = " or ".join(dict.fromkeys(_AS_WORDS[kind] for kind in known[key]))
            raise InputError(f"In {where}, {key!r} must be {wanted}, but is {value!r}.")
    return found
