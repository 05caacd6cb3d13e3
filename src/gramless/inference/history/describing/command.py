"""The `compare` command that sets an incident against the periods before it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gramless.columns.calendar import Calendar
from gramless.columns.date_codes import DAY
from gramless.common import privacy, secrets
from gramless.inference.history.shelf import Heading
from gramless.inference.history.state import State
from gramless.sources.options import ReadOptions

_ANY_TABLE = "TABLE"
"""It stands for rows whose address isn't known, such as those of a frame."""


def source_of(data: Any, options: ReadOptions) -> list[str]:
    """Return the arguments with which a command reads the same rows, less what is private."""
    if not isinstance(data, str | os.PathLike):
        return []
    address = secrets.redacted(os.fspath(data))
    found = [f"./{address}" if address.startswith("-") else address, *options.as_flags()]
    return list(map(privacy.without_addresses, found))


def compare_command(
    state: State, before: Sequence[Heading], after: Sequence[Heading]
) -> str | None:
    """Return the command that compares two runs of periods, or None if either has no rows."""
    if not (before and after):
        return None
    before = [one for one in before if one.source == before[-1].source]
    after = [one for one in after if one.source == after[0].source]
    sources = [side[0].source or [_ANY_TABLE] for side in (before, after)]
    words = ["gramless", "compare", *dict.fromkeys(s[0] for s in sources), *sources[1][1:]]
    calendar = state.calendar
    words += [word for name in calendar.columns for word in ("--time", name)]
    words += ["--timezone", calendar.timezone] if calendar.timezone else []
    for side in before, after:
        words += ["--during", _written(calendar, side[0].period, side[-1].period)]
    old, new = before[-1].calendar_columns, after[0].calendar_columns
    trivial = [name for name in new if name in old and name not in state.conditions.given]
    named: Mapping[str, Sequence[str]] = {
        "--include": list(state.roles.include),
        "--exclude": [*state.roles.exclude, *trivial],
        "--categorical": list(state.roles.categorical),
        "--given": state.conditions.given if all(one.kept for one in (*before, *after)) else [],
    }
    model = state.conditions
    old_metric, new_metric = (model.performance(side[0].metric) for side in (before, after))
    if old_metric.real is not None and new_metric.expected is not None:
        words += ["--target", f"{model.target}", "--prediction", f"{model.prediction}"]
        words += ["--metric", f"{model.metric}"]
    for flag, names in named.items():
        together = [",".join(names)] if names and "," not in "".join(names) else names
        words += [word for name in together for word in (flag, name)]
    return shlex.join(words)


def _written(calendar: Calendar, first: int, last: int) -> str:
    ends = [calendar.write(first), calendar.write(last)]
    if calendar.every == "week":
        ends[1] = str(np.datetime64(calendar.start(last + 1) // DAY - 1, "D"))
    return "..".join(dict.fromkeys(end.replace(" ", "T")[:13] for end in ends))
