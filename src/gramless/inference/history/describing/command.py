"""The `compare` command that sets an incident against the periods before it."""

from __future__ import annotations

import math
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from gramless.columns.calendar import Calendar
from gramless.columns.date_codes import DAY
from gramless.common import privacy, secrets
from gramless.inference.history.shelf import Heading
from gramless.inference.history.state import State
from gramless.sources.options import OPTIONS, ReadOptions

_ANY_TABLE = "TABLE"
"""It stands for rows whose address isn't known, such as those of a frame."""
_MOST_PERIODS = 6
"""The first periods of an incident that are compared. More would only take longer."""


def source_of(data: Any, options: ReadOptions) -> list[str]:
    """Return the arguments with which a command reads the same rows, less what is private."""
    if not isinstance(data, str | os.PathLike):
        return []
    address = secrets.redacted(os.fspath(data))
    found = [f"./{address}" if address.startswith("-") else address, *options.as_flags()]
    return list(map(privacy.without_addresses, found))


def compare_command(
    state: State, unusual: Sequence[int], is_ordinary: Callable[[int], bool]
) -> str | None:
    """Return the command that compares unusual periods with like ones, if both have rows."""
    headings, calendar = state.entries.headings, state.calendar
    after = _of_one_source([headings[k] for k in unusual[:_MOST_PERIODS] if k in headings])
    if not after or not (before := _like(state, after, is_ordinary)):
        return None
    if calendar.takes_snapshots and not before[0].source:
        return None
    sources = (side[0].source or [_ANY_TABLE] for side in (before, after))
    words = ["gramless", "compare", *_sources(*sources)]
    words += [word for name in calendar.columns for word in ("--time", name)]
    words += ["--timezone", calendar.timezone] if calendar.timezone else []
    for side in () if calendar.takes_snapshots else (before, after):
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


def _of_one_source(headings: Sequence[Heading]) -> list[Heading]:
    return list(takewhile(lambda one: one.source == headings[0].source, headings))


def _like(
    state: State, after: Sequence[Heading], is_ordinary: Callable[[int], bool]
) -> list[Heading]:
    """Return as many ordinary periods at the same point of a week, if possible with a source."""
    headings, calendar = state.entries.headings, state.calendar
    span, found = range(after[0].period, after[-1].period + 1), list[Heading]()
    week = calendar.rhythm.seasons[-1] if calendar.every in ("hour", "day") else 1
    for back in range(week * math.ceil(len(span) / week), span.stop - next(iter(headings)), week):
        own = _of_one_source([headings[k - back] for k in span if k - back in headings])
        if own and all(is_ordinary(one.period) for one in own):
            if own[0].source or not after[0].source:
                return own
            found = found or own
    return found


def _sources(before: Sequence[str], after: Sequence[str]) -> list[str]:
    """Return the arguments that read two sources. Each may have its own table or query."""
    old, new = (dict(zip(side[1::2], side[2::2], strict=True)) for side in (before, after))
    choices = [option.flag for option in OPTIONS.values() if option.only_for]
    differing = [flag for flag in choices if old.get(flag) != new.get(flag)]
    words = [before[0], after[0]] if differing or before[0] != after[0] else [after[0]]
    for flag in dict.fromkeys([*new, *differing]):
        values = [old.get(flag, ""), new.get(flag, "")] if flag in differing else [new[flag]]
        words += [word for value in values for word in (flag, value)]
    return words


def _written(calendar: Calendar, first: int, last: int) -> str:
    ends = [calendar.write(first), calendar.write(last)]
    if calendar.every == "week":
        ends[1] = str(np.datetime64(calendar.start(last + 1) // DAY - 1, "D"))
    return "..".join(dict.fromkeys(end.replace(" ", "T")[:13] for end in ends))
