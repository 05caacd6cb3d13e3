"""What can be wrong with a table although the distribution of its rows is the same."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gramless import _wording
from gramless._types import Array, Floats, Ints
from gramless.columns import repeats
from gramless.columns.clauses import z_of_counts
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Schema
from gramless.columns.time import Times
from gramless.sources import arrow
from gramless.sources.table import Table

_COLLAPSE = 3
"""Rows have collapsed if they fell by more than this factor. A test set may well be a third."""
_SURE, _NOTABLE = 4.0, 0.01
"""A share must rise by this many standard errors, which chance does once in 30,000, and by 1%."""
_DAY, _CENTURY = 86_400, 100 * 365 * 86_400
_SPELT_ROWS = 5000
"""The rows of each table whose spelling is looked at. They show a change in 1% of the values."""
_SPELLINGS = {
    "upper case": r"^\P{Ll}*\p{Lu}\P{Ll}*$",
    "lower case": r"^\P{Lu}*\p{Ll}\P{Lu}*$",
    "spaces at either end": r"^\s+\S|\S\s+$",
    "leading zeros": r"^0\d+$",
}


@dataclass(frozen=True)
class Problem:
    """A fault of the table as a whole, which fails a strict comparison."""

    kind: str
    """One of "schema", "rows", "repeated rows", "repeated keys", "dates" and "unmatched"."""
    columns: list[str]
    summary: str


def of_the_schema(
    added: Sequence[str], removed: Sequence[str], retyped: Mapping[str, tuple[str, str]]
) -> Iterator[Problem]:
    for what, names in ("removed", removed), ("added", added), ("retyped", list(retyped)):
        if names:
            count = "1 column was" if len(names) == 1 else f"{len(names):,} columns were"
            yield Problem("schema", list(names), f"{count} {what}: {_wording.listed(names)}.")


def of_the_rows(
    tables: Sequence[Table], schema: Schema, shared: Sequence[str]
) -> Iterator[Problem]:
    """Check the number of rows, and the keys and dates that the test sets aside."""
    before, after = tables
    if _COLLAPSE * after.total < before.total:
        yield Problem("rows", [], f"The rows fell from {before.total:,} to {after.total:,}.")

    sides = {name: [ColumnParser.of(table, name) for table in tables] for name in shared}

    def identities(side: int) -> Iterator[Floats]:
        return (both[side].stored.identities() for both in sides.values())

    # Rows also repeat more if they have fewer values to choose from, which shuffling leaves alone.
    more = _more_repeats([repeats.row_codes(identities(side)) for side in (0, 1)], after)
    if more and repeats.exceed_chance(list(identities(1))):
        yield Problem("repeated rows", [], f"Rows repeat: {more} of them are the same as another.")
    included = [(field.name, field.kind) for field in schema.fields if field.kind == "time"]
    for name, reason in [*schema.set_aside.items(), *included]:
        if reason == "time":
            yield from (Problem("dates", [name], f"In {name!r}, {w}.") for w in _dates(sides[name]))
        elif not more:
            keys = [repeats.row_codes([s.stored.identities()])[~s.missing] for s in sides[name]]
            if rise := _more_repeats(keys, after):
                yield Problem("repeated keys", [name], f"Key {name!r} repeats in {rise} of rows.")


def _more_repeats(codes: Sequence[Ints], after: Table) -> str | None:
    """More rows repeat more by nature, so the larger table is thinned for the test."""
    size, rng = min(map(len, codes)), np.random.default_rng(0)
    if size < 2 or not repeats.repeated(codes[1]):
        return None
    old, new = (
        repeats.repeated(own if len(own) == size else rng.choice(own, size, False)) for own in codes
    )
    seen = size / len(codes[1]) * len(after) / after.total  # Both rows of a pair must be drawn.
    if z_of_counts(old, size, new, size) < _SURE or new - old < _NOTABLE * size * seen:
        return None
    shares = _wording.shares(*(repeats.repeated(own) / len(own) for own in codes))
    return f"in a sample, {shares}" if after.sampled_from else shares


def _dates(sides: Sequence[ColumnParser]) -> Iterator[str]:
    is_date = all(side.kind == "time" and not pa.types.is_time(side.array.type) for side in sides)
    if is_date:
        styles = Times.fit_styles(sides)
        each: list[Floats] = [
            Times.convert(s, own).values for s, own in zip(sides, styles, strict=True)
        ]
    else:
        each = [side.stored.identities() for side in sides]
    old, new = (values[~np.isnan(values)] for values in each)
    if min(len(old), len(new)) < 2:
        return
    # A day that is compared with a week has one date too, but no more rows than a day has.
    usual = np.unique(old, return_counts=True)[1].max()
    constant = np.ptp(new) == 0 and len(new) > 2 * usual + 2
    if is_date:
        now = datetime.now(UTC).timestamp()
        odd = [
            (np.abs(v) < 31 * _DAY) | (v <= -0.699 * _CENTURY) | (v > now + _CENTURY / 5)
            for v in (old, new)
        ]
        shares = [float(own.mean()) for own in odd]
        z = z_of_counts(odd[0].sum(), len(old), odd[1].sum(), len(new))
        all_1970 = np.all((new >= -_DAY) & (new < 366 * _DAY)) and np.mean(old < 366 * _DAY) < 0.1
        if all_1970 and not constant:
            yield "every date is now in 1970"
            return
        if not constant and z > _SURE and shares[1] - shares[0] > _NOTABLE:
            example = Times.write(float(np.median(new[odd[1]])))
            yield f"{_wording.shares(*shares)} of the dates are implausible, such as {example}"
    if constant:
        row = int(np.flatnonzero(~np.isnan(each[1]))[0])
        only = Times.write(float(new[0])) if is_date else sides[1].stored.show(row)
        yield f"every date is now {only}"


def spelling_notices(tables: Sequence[Table], shared: Sequence[str]) -> Iterator[str]:
    """Yield changes of spelling, which reading the values may hide from the test."""
    for name in shared:
        arrays = [table.columns[name] for table in tables]
        texts = [arrow.is_text(arrow.undictionaried(array[:0])) for array in arrays]
        if not any(texts) or any(arrow.is_list(array) for array in arrays):
            continue
        some = [arrow.as_text(_spread_out(array)).drop_null() for array in arrays]
        numbers = all(ColumnParser.of(table, name).is_decoded for table in tables)
        if numbers and not any(map(_may_be_padded, some)):
            continue
        for what, pattern in _SPELLINGS.items():
            if numbers and "case" in what:
                continue
            old, new = (pc.sum(pc.match_substring_regex(own, pattern)).as_py() or 0 for own in some)
            z = z_of_counts(old, len(some[0]), new, len(some[1]))
            shares = old / max(len(some[0]), 1), new / max(len(some[1]), 1)
            # Only a spelling that is all but new, or all but gone, is more than a change of mix.
            if abs(z) > _SURE and min(shares) < max(shares) / 5 and (z > 0 or "case" not in what):
                moved = f"{what} in {_wording.shares(*shares)} of values"
                yield f"The spelling of {name!r} changed: {moved}."
                break


def _spread_out(array: Array) -> Array:
    step = len(array) // _SPELT_ROWS + 1
    return array if step == 1 else array.take(np.arange(0, len(array), step))


def _may_be_padded(numbers: Array) -> bool:
    """Rule out spaces and leading zeros in most columns of numbers, more quickly than a pattern."""
    padded = pc.or_(pc.ascii_is_decimal(numbers), pc.match_substring(numbers, " "))
    return bool(pc.any(pc.or_(padded, pc.invert(pc.ascii_is_printable(numbers)))).as_py())
