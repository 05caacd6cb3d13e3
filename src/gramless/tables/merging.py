"""One column of one or two tables, brought to one kind and stacked."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, cast

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats
from gramless.tables import spelling, trivia
from gramless.tables.columns import Column, Numbers, Strings, Vectors, listed
from gramless.tables.kinds import Kind, Reading, common_kind

MAX_CATEGORIES = 100_000


@dataclass(frozen=True, eq=False)
class Merged:
    kind: Kind
    column: Column
    notices: list[str] = field(default_factory=list)
    set_aside: Literal["key", "time"] | None = None


def merge(name: str, sides: Sequence[Reading], *, include: bool, categorical: bool) -> Merged:
    if categorical:
        return Merged("category", _within_limit(name, labels(sides)))
    kind = common_kind(sides)
    # Numbers that stand against dates are dates too, in a spreadsheet's or some other code.
    if not include and (kind == "time" or {side.kind for side in sides} == {"time", "number"}):
        return _aside(sides, "time", [])
    parts = [side.convert(kind) for side in sides]
    # An array's columns have only positions for names, and an array is all measurements.
    if not name.isdecimal() and kind in ("number", "category"):
        exact = [side.column for side in sides]
        keys = exact if all(map(_too_long_for_floats, exact)) else parts
        key = trivia.is_key(name, keys)
        if not include and trivia.is_coded_time(name, parts):
            return _aside(sides, "time", [])
        if not include and key:
            return _aside(sides, "key", trivia.repeat_notices(name, keys))
        if key and kind == "category":  # As categories, values that never repeat show nothing.
            return Merged("text", _stack([side.convert("text") for side in sides]))
    if kind == "number":
        _check_magnitudes(sides, parts)
    column = _within_limit(name, labels(sides)) if kind == "category" else _stack(parts)
    return Merged(kind, column, _dirt_notices(name, sides, kind))


def labels(sides: Sequence[Reading]) -> Strings:
    """The column as categories. Numbers take the other side's spelling, such as 007 or true."""
    parts: list[Any] = [side.convert("category") for side in sides]
    if any(side.table.pieced for side in sides):
        every = sorted(
            {level for part in parts for level in part.levels}, key=lambda t: (len(t), t)
        )
        longest = {spelling.numeral(level): level for level in every}
        parts = [
            Strings.coded(p.codes, (longest[spelling.numeral(t)] for t in p.levels)) for p in parts
        ]
        parts = [replace(part, kind="category") for part in parts]
    if len(parts) == 1:
        return _stack_strings(parts[0], parts[0].take(slice(0)))
    for own, other in (0, 1), (1, 0):
        if isinstance(sides[own].column, Numbers):
            spelt = {spelling.numeral(level): level for level in parts[other].levels}
            names = [spelt.get(spelling.numeral(level), level) for level in parts[own].levels]
            parts[own] = replace(parts[own], levels=np.array(names, object))
            break
    return _stack_strings(*parts)


def stored_as(side: Reading) -> str | None:
    """The type that the user would say that the column has."""
    column = side.column
    if side.kind is None:
        return None
    if isinstance(column, Vectors):
        return f"vector of {column.values.shape[1]}"
    quoted = isinstance(column, Strings) and side.table.typed and not _too_long_for_floats(column)
    return "string" if side.kind == "category" or (quoted and side.kind == "number") else side.kind


def _aside(sides: Sequence[Reading], why: Literal["key", "time"], notices: list[str]) -> Merged:
    return Merged("presence", _stack([side.convert("presence") for side in sides]), notices, why)


def _within_limit(name: str, column: Strings) -> Strings:
    if len(column.levels) > MAX_CATEGORIES:
        raise InputError(
            f"Column {name!r} has {len(column.levels):,} categories, and the limit is "
            f"{MAX_CATEGORIES:,}. Leave it out with --exclude, or if it says which rows belong "
            "together, pass it to --groups."
        )
    return column


def _too_long_for_floats(column: Column) -> bool:
    return isinstance(column, Strings) and any(
        len(text) > 15 and text.lstrip("-").isdecimal() for text in column.levels[:100]
    )


def _check_magnitudes(sides: Sequence[Reading], parts: Sequence[Any]) -> None:
    """5.127 is usually about five, but not where the other table has thousands."""
    for side, own, other in zip(sides, parts, parts[::-1], strict=True):
        if side.doubt is not None and not other.missing.all():
            ours, theirs = (np.median(np.abs(p.values[~p.missing])) for p in (own, other))
            if theirs > 30 * ours:
                raise side.doubt


def _dirt_notices(name: str, sides: Sequence[Reading], kind: Kind) -> list[str]:
    if kind in ("number", "boolean", "time"):
        return [
            f"{side.where} holds {kind}s, except for {listed(strays, 3)}. Those cells count as "
            "missing."
            for side in sides
            if (strays := side.strays(kind))
        ]
    numbers, rows = (sum(s.census["number"] for s in sides), sum(s.census.total() for s in sides))
    words = [text for side in sides for text in side.strays("number")]
    if kind == "category" and words and 2 * numbers >= rows:
        return [
            f"Column {name!r} is read as categories, as {1 - numbers / rows:.0%} of its values "
            f"aren't numbers: {listed(dict.fromkeys(words), 3)}."
        ]
    return []


def _stack(parts: Sequence[Any]) -> Column:
    if len(parts) == 1:
        return cast(Column, parts[0])
    first, second = parts
    if isinstance(first, Strings):
        return _stack_strings(first, second)
    arrays = [first.values, second.values]
    if isinstance(first, Vectors):
        length = max(array.shape[1] for array in arrays)
        return Vectors(np.concatenate([np.broadcast_to(a, (len(a), length)) for a in arrays]))
    # If one side has been in single precision, the other's further digits would give it away.
    with np.errstate(over="ignore", invalid="ignore"):
        single = any(map(_was_single, arrays))
        values: Floats = np.concatenate(arrays, dtype=np.float32 if single else np.float64)
    return Numbers(values, first.kind)


def _stack_strings(first: Strings, second: Strings) -> Strings:
    shifted = np.where(second.missing, -1, second.codes + len(first.levels))
    names = np.concatenate([first.levels, second.levels])
    names[np.r_[first.counts, second.counts] == 0] = None
    return replace(Strings.coded(np.r_[first.codes, shifted], names), kind=first.kind)


def _was_single(values: Floats) -> bool:
    """Also if it was widened since, or printed with ten decimals, as pandas prints JSON."""
    if values.dtype == np.float32:
        return True
    some = values[:10_000]
    some = some[(np.abs(some) > 1e-2) & (some * 16 != np.round(some * 16))]
    return len(some) > 4 and bool((np.abs(some - some.astype(np.float32)) < 1e-10).all())
