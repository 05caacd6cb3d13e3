"""What can be wrong with a table although the distribution of its rows is the same."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gramless.columns import repeats
from gramless.columns.clauses import z_of_counts
from gramless.columns.kinds import kind_of
from gramless.columns.number import has_long_integers
from gramless.columns.parser import ColumnParser, read_as
from gramless.columns.schema import Schema
from gramless.columns.time import Times, spellings
from gramless.common import wording
from gramless.common.errors import InputError
from gramless.common.types import Array, Floats, Ints
from gramless.explain import fault
from gramless.explain.change import Change
from gramless.explain.faults.respelt_dates import RespeltDates
from gramless.features.profile import Profile
from gramless.sources import arrow, names
from gramless.sources.table import Table

KINDS = "schema", "rows", "changed rows", "repeated rows", "repeated keys", "dates", "unmatched"
"""All that `allow` can excuse. Changed rows are a difference, and the others are problems."""
_FEWER, _MORE = 3, 1.5
"""Rows are few if they fell by more than this factor, as a test set may well be a third. Those of a
period are many if they rose by half, which is nearer to a second load than to none."""
_SURE, _NOTABLE = 4.0, 0.01
"""A share must rise by this many standard errors, which chance does once in 30,000, and by 1%."""
_FEWEST_DISTINCT = 10
"""So many distinct rows all come an even number of times in one table of a thousand, at most."""
_DAY, _CENTURY = 86_400, 100 * 365 * 86_400
_HOURS = {"hour": 1, "day": 24, "month": 730.5}
_YEAR_2099 = 4_070_908_800
"""Dates from this second on, such as 2099-12-31 and 9999-12-31, stand for "never"."""
_SPELT_ROWS = 5000
"""The rows of each table whose spelling is looked at. They show a change in 1% of the values."""
_MOST_RENAMED = 24
"""The added and the removed columns that are matched. It is a round figure that bounds the time."""
_SPELLINGS = {
    "upper case": pc.utf8_is_upper,
    "lower case": pc.utf8_is_lower,
    "spaces at either end": partial(pc.match_substring_regex, pattern=r"^\s+\S|\S\s+$"),
    "leading zeros": partial(pc.match_substring_regex, pattern=r"^0\d+$"),
}


@dataclass(frozen=True)
class Problem:
    """Something that is wrong with a table as a whole, or at least worth knowing.

    Attributes
    ----------
    kind : str
        One of "schema", "rows", "repeated rows", "repeated keys", "dates" and "unmatched".
    columns : list of str
        The columns that it is about, if any.
    summary : str
        The problem in a sentence.
    fails : bool
        Whether it fails the comparison. An added column, for one, only does so with `strict`.
    """

    kind: str
    columns: list[str]
    summary: str
    fails: bool = True


def allowed(kinds: str | Iterable[str] | None) -> frozenset[str]:
    """Check the argument `allow`, in whose kinds a hyphen may stand for a space."""
    found = frozenset(re.sub("[-_]", " ", kind.lower()) for kind in names.plain_names(kinds))
    if unknown := sorted(found.difference(KINDS)):
        raise InputError(
            f"`allow` has {unknown[0]!r}, and the kinds are {wording.listed(KINDS, 9)}."
        )
    return found


def of_the_schema(
    tables: Sequence[Table],
    added: Sequence[str],
    removed: Sequence[str],
    retyped: Mapping[str, tuple[str, str]],
) -> Iterator[Problem]:
    renamed = dict(_renamed(tables, added, removed))
    for old, new in renamed.items():
        yield Problem("schema", [old, new], f"Column {old!r} was renamed to {new!r}.")
    added = [name for name in added if name not in renamed.values()]
    removed = [name for name in removed if name not in renamed]
    for what, own in ("removed", removed), ("added", added), ("retyped", list(retyped)):
        if own:
            count = "1 column was" if len(own) == 1 else f"{len(own):,} columns were"
            summary = f"{count} {what}: {wording.listed(own)}."
            yield Problem("schema", list(own), summary, fails=what != "added")


def _renamed(
    tables: Sequence[Table], added: Sequence[str], removed: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Yield each removed column whose values an added one holds, with the name of that one."""
    if not (added and removed):
        return
    before, after = map(_some_rows, tables)
    new = {name: _profile(after, name) for name in added[:_MOST_RENAMED]}
    others = {name: Change(Profile(name, one.kind), one) for name, one in new.items()}
    for old in (_profile(before, name) for name in removed[:_MOST_RENAMED]):
        found = fault.find(Change(old, Profile(old.column, old.kind), others=others))
        if found and others.pop(found.details.get("to", ""), None):
            yield old.column, found.details["to"]


def _some_rows(table: Table) -> Table:
    step = len(table) // _SPELT_ROWS + 1
    return table if step == 1 else table.take(np.arange(0, len(table), step))


def _profile(table: Table, name: str) -> Profile:
    """Profile a column that the test doesn't read. One that can't be read is taken to be empty."""
    side = ColumnParser.of(table, name)
    try:
        column = read_as(kind_of([side]), [side])
    except InputError:
        return Profile(name, "category", len(table))
    written = spellings(side) if column.kind == "time" else None
    return Profile.of(name, column, () if written is None else written)


def types(sides: Sequence[ColumnParser], kind: str | None) -> tuple[str, str] | None:
    """Return a column's old and new type, if they differ by more than their formats force them to.

    Few formats have a type for durations or for lists of one length, and a text file has none.
    """
    typed = not any(side.untyped for side in sides)
    old, new = (_type_of(side, typed) for side in sides)
    if not (old and new) or old == new or kind in ("duration", "list", "tags"):
        return None
    if old in sides[1].table.lacks_types or new in sides[0].table.lacks_types:
        return None
    if not typed and kind == "boolean":  # One has t and f.
        return None
    # In a column of mixed values, which sort is the commonest is a matter of chance.
    shares = [a.census[b.kind or ""] / a.census.total() for a, b in (sides, sides[::-1])]
    return None if sides[0].kind != sides[1].kind and max(shares) > 0.25 else (old, new)


def _type_of(side: ColumnParser, typed: bool) -> str | None:
    """Return the type that the user would say that a column has."""
    if side.kind is None or side.is_decoded:
        return side.kind and side.stored.type_name
    quoted = typed and side.kind == "number" and not has_long_integers(side)
    return "string" if quoted or side.kind == "category" else side.kind


def of_the_count(before: Table, after: Table) -> Problem | None:
    """Say if `after` has far fewer rows or, in ranges of time, far fewer or more a period."""
    if before.periods is None or after.periods is None:
        summary = f"After has only {after.total:,} rows, where before has {before.total:,}."
        return Problem("rows", [], summary, False) if _FEWER * after.total < before.total else None
    unit = min(before.periods[1], after.periods[1], key=_HOURS.__getitem__)
    old, new = (
        table.total / len(periods) * _HOURS[unit] / _HOURS[own]
        for table, (periods, own) in ((before, before.periods), (after, after.periods))
    )
    if old / _FEWER <= new <= old * _MORE or abs(new - old) < _SURE * np.sqrt(old):
        return None
    rows = " to ".join(wording.value(round(own, int(own < 10))) for own in (old, new))
    return Problem(
        "rows", [], f"The rows per {unit} {'fell' if new < old else 'rose'} from {rows}.", False
    )


def of_the_rows(
    tables: Sequence[Table], schema: Schema, shared: Sequence[str]
) -> Iterator[Problem]:
    """Check for rows that repeat, and the keys and dates that the test sets aside."""
    after = tables[1]
    where = ", in a sample" * bool(after.sampled_from)
    sides = {name: [ColumnParser.of(table, name) for table in tables] for name in shared}

    def identities(side: int) -> Iterator[Floats]:
        return (both[side].stored.identities() for both in sides.values())

    # Rows also repeat more if they have fewer values to choose from, which shuffling leaves alone.
    rows = [repeats.row_codes(identities(side)) for side in (0, 1)]
    times, more = _times_over(rows[1]) // _times_over(rows[0]), _more_repeats(rows, after)
    if more and repeats.exceed_chance(list(identities(1))):
        yield Problem(
            "repeated rows", [], f"Rows repeat: {more} of them are the same as another{where}."
        )
    elif times > 1:
        yield Problem("repeated rows", [], f"Rows repeat: after has every row {times} times.")
    included = [(field.name, field.kind) for field in schema.fields if field.kind == "time"]
    for name, reason in [*schema.set_aside.items(), *included]:
        if reason == "time":
            for what, fails in _dates(sides[name]):
                yield Problem("dates", [name], f"In {name!r}, {what}.", fails)
        elif not more and times < 2:
            keys = [repeats.row_codes([s.stored.identities()])[~s.missing] for s in sides[name]]
            if rise := _more_repeats(keys, after):
                yield Problem(
                    "repeated keys", [name], f"Key {name!r} repeats in {rise} of rows{where}."
                )


def _times_over(codes: Ints) -> int:
    """Return the greatest number that divides the count of every distinct row."""
    counts = np.unique(codes, return_counts=True)[1]
    return int(np.gcd.reduce(counts)) if len(counts) >= _FEWEST_DISTINCT else 1


def _more_repeats(codes: Sequence[Ints], after: Table) -> str | None:
    """Say how much more the second table repeats, if it does so at any size.

    More rows repeat more by nature, so the larger table is thinned for the test. That parts its
    rows that come in pairs, so the whole tables must show the rise too.
    """
    size, rng = min(map(len, codes)), np.random.default_rng(0)
    if size < 2 or not (whole := list(map(repeats.repeated, codes)))[1]:
        return None
    old, new = (
        repeats.repeated(own if len(own) == size else rng.choice(own, size, False)) for own in codes
    )
    seen = size / len(codes[1]) * len(after) / after.total  # Both rows of a pair must be drawn.
    if z_of_counts(old, size, new, size) < _SURE or (old and new - old < _NOTABLE * size * seen):
        return None
    if z_of_counts(whole[0], len(codes[0]), whole[1], len(codes[1])) < _SURE:
        return None
    return wording.shares(whole[0] / len(codes[0]), whole[1] / len(codes[1]))


def _dates(sides: Sequence[ColumnParser]) -> Iterator[tuple[str, bool]]:
    """Yield what is amiss in a column of dates, and whether that is sure to be a fault."""
    each, are_dates = seconds(sides)
    old, new = (values[~np.isnan(values)] for values in each)
    if min(len(old), len(new)) < 2:
        return
    if are_dates and (said := _sentinels(old, new)):
        yield said, True
        return
    # A day that is compared with a week has one date too, but no more rows than a day has.
    usual = np.unique(old, return_counts=True)[1].max()
    if np.ptp(new) == 0 < np.ptp(old) and len(new) > 2 * usual + 2:
        row = int(np.flatnonzero(~np.isnan(each[1]))[0])
        only = Times.write(float(new[0])) if are_dates else sides[1].stored.show(row)
        # A later date with no time of day may be that of a batch, beside a sample of the past.
        is_next = new[0] >= old.max() and not (are_dates and np.any(np.r_[old, new[0]] % _DAY))
        yield f"every date is now {only}", not is_next


def seconds(sides: Sequence[ColumnParser]) -> tuple[list[Floats], bool]:
    """Return each side's dates in seconds if they are plain, and otherwise their identities."""
    if any(side.kind == "time" for side in sides) and not any(map(_is_a_time_of_day, sides)):
        with suppress(InputError):  # Nothing shows whether the day comes first.
            styles = Times.fit_styles(sides)
            return [Times.convert(*both).values for both in zip(sides, styles, strict=True)], True
    return [side.stored.identities() for side in sides], False


def _is_a_time_of_day(side: ColumnParser) -> bool:
    return bool(pa.types.is_time(side.array.type))


def _sentinels(old: Floats, new: Floats) -> str | None:
    """Say if there are more dates such as 1900-01-01, 1970-01-01 and 9999-12-31."""
    latest = max(datetime.now(UTC).timestamp(), old[old < _YEAR_2099].max(initial=0))
    never = min(latest + _CENTURY / 5, _YEAR_2099)
    odd = [(np.abs(v) < 31 * _DAY) | (v <= -0.699 * _CENTURY) | (v >= never) for v in (old, new)]
    shares = [float(own.mean()) for own in odd]
    z = z_of_counts(odd[0].sum(), len(old), odd[1].sum(), len(new))
    if np.ptp(new) == 0 and shares[1] > 2 * shares[0]:
        return f"every date is now {Times.write(float(new[0]))}"
    if np.all((new >= -_DAY) & (new < 366 * _DAY)) and np.mean(old < 366 * _DAY) < 0.1:
        return "every date is now in 1970"
    # Where such a date is usual, as for contracts without an end, its share drifts.
    if z > _SURE and shares[1] > 2 * shares[0]:
        example = Times.write(float(np.quantile(new[odd[1]], 0.5, method="lower")))
        return f"{wording.shares(*shares)} of the dates are implausible, such as {example}"
    return None


def spelling_notices(tables: Sequence[Table], shared: Sequence[str]) -> Iterator[str]:
    """Yield changes of spelling, which reading the values may hide from the test."""
    samples = list(map(_some_rows, tables))
    for name in shared:
        arrays = [table.columns[name] for table in samples]
        texts = [arrow.is_text(arrow.undictionaried(array[:0])) for array in arrays]
        if not any(texts) or any(arrow.is_list(own) or own.type == "bool" for own in arrays):
            continue
        if all(ColumnParser.of(table, name).kind == "time" for table in tables):
            yield from _respelt_dates(samples, name)
            continue
        some = [arrow.as_text(array).drop_null() for array in arrays]
        numbers = all(ColumnParser.of(table, name).is_decoded for table in tables)
        if numbers and not any(map(_may_be_padded, some)):
            continue
        for what, is_spelt_so in _SPELLINGS.items():
            if numbers and "case" in what:
                continue
            old, new = (pc.sum(is_spelt_so(own)).as_py() or 0 for own in some)
            z = z_of_counts(old, len(some[0]), new, len(some[1]))
            shares = old / max(len(some[0]), 1), new / max(len(some[1]), 1)
            # Only a spelling that is all but new, or all but gone, is more than a change of mix.
            if abs(z) > _SURE and min(shares) < max(shares) / 5 and (z > 0 or "case" not in what):
                moved = f"{what} in {wording.shares(*shares)} of values"
                yield f"The spelling of {name!r} changed: {moved}."
                break


def _respelt_dates(tables: Sequence[Table], name: str) -> Iterator[str]:
    before, after = (_profile(table, name) for table in tables)
    if found := RespeltDates().match(Change(before, after)):
        yield f"The spelling of {name!r} changed: {found.summary}."


def _may_be_padded(numbers: Array) -> bool:
    """Rule out spaces and leading zeros in most columns of numbers, more quickly than a pattern."""
    padded = pc.or_(pc.ascii_is_decimal(numbers), pc.match_substring(numbers, " "))
    return bool(pc.any(pc.or_(padded, pc.invert(pc.ascii_is_printable(numbers)))).as_py())
