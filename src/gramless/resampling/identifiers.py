"""Columns that say which rows belong together, as a customer's number does for their orders."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gramless.columns import key
from gramless.columns.base import Column
from gramless.columns.parser import ColumnParser
from gramless.columns.time import is_coded_time
from gramless.common.limits import can_be_squared
from gramless.common.types import Bools, Floats, Ints
from gramless.resampling import serial, units
from gramless.sources.table import Table

_FEWEST_IF_NAMED, _FEWEST = 5, 20
"""The groups that each table must have to itself. Five a side allow a p-value of 0.008. In a
compared column without a name such as store_id, under twenty are more likely renamed categories."""
_SPLIT_IF_NAMED, _SPLIT = 0.1, 0.5
"""The share of the rows that must be in such groups, beyond chance. Both are judgements."""
_LEAST_REPEATED_SHARE = 0.2
"""If a smaller share of the rows comes in pairs, no variance is inflated by more than a fifth."""
_FEWEST_IN_ONE_TABLE = 32
"""A test of dependence permutes up to about this many bins, and fewer groups would cost power."""
_LARGEST_GROUPS, _LEVEL = 40, 0.01
"""Twins are looked for of this many groups, whose means are known best. So often, an identifier
that isn't named as one is taken for a column that changed, which then raises a false alarm."""
_SMOOTH_CORRELATION = 0.5
"""If the means of neighbouring values have this correlation, the values measure something."""


class Identifier(NamedTuple):
    name: str
    groups: int
    split: float
    """The share of repeating rows whose value only one table has, beyond what chance gives."""


def of_two(
    tables: Sequence[Table], compared: Mapping[str, Column], candidates: Collection[str]
) -> list[Identifier]:
    """Return the identifiers that are split between two tables far more than by chance.

    The first is the one to take as the groups: the coarsest of those that are split the most. A
    column that is `compared` might as well be a quantity or a category that changed, so it must
    be written alike in both tables, and be named as an identifier or behave as one.
    """
    second, found = np.arange(sum(map(len, tables))) >= len(tables[0]), []
    seen = min(len(table) / table.total for table in tables)
    for name in candidates:
        sides, named = [ColumnParser.of(t, name) for t in tables], key.is_named_as_key(name)
        if (codes := _codes(name, tables, compared.get(name))) is None:
            continue
        own, split = _split(codes, second, seen)
        sure = named or name not in compared
        fewest, least = (_FEWEST_IF_NAMED, _SPLIT_IF_NAMED) if sure else (_FEWEST, _SPLIT)
        if own < fewest or split < least:
            continue
        if _is_a_time(name, sides) or (name in compared and _was_altered(sides, codes, second)):
            continue
        if sure or _behaves_as_one(codes, second, compared[name], _others(compared, name)):
            found.append(Identifier(name, int(codes.max()) + 1, split))
    most = max((one.split for one in found), default=0)
    return sorted(found, key=lambda one: (one.split < 0.9 * most, one.groups))


def of_one(table: Table, tested: Mapping[str, Column], candidates: Collection[str]) -> str | None:
    """Return the coarsest identifier within whose groups two or more columns are alike."""
    found = []
    for name in (name for name in candidates if key.is_named_as_key(name) or name not in tested):
        if (codes := _codes(name, [table], tested.get(name))) is None:
            continue
        sizes = np.bincount(codes)
        if len(sizes) < _FEWEST_IN_ONE_TABLE or np.mean(sizes[codes] > 1) < _LEAST_REPEATED_SHARE:
            continue
        others = [c for other, c in tested.items() if not key.is_named_as_key(other)]
        if (
            not _is_a_time(name, [ColumnParser.of(table, name)])
            and sum(_alike_within(codes, others)) > 1
        ):
            found.append((len(sizes), name))
    return min(found)[1] if found else None


def share_between(codes: Ints, column: Column) -> float:
    """Return the share of the variance of a column's ranks that lies between groups."""
    values, codes = serial.series(column)[0], np.unique(codes, return_inverse=True)[1]
    sizes = np.bincount(codes)
    within = np.sum((values - (np.bincount(codes, values) / sizes)[codes]) ** 2)
    return float(1 - within / max(len(codes) - len(sizes), 1) / values.var()) if values.any() else 0


def _others(columns: Mapping[str, Column], name: str) -> list[Column]:
    return [column for other, column in columns.items() if other != name]


def _codes(name: str, tables: Sequence[Table], read: Column | None) -> Ints | None:
    """Number a column's whole numbers, in their order, or its labels. Each gap is on its own."""
    if read is None:
        if any(ColumnParser.of(table, name).kind not in ("number", "category") for table in tables):
            return None
        parts = [ColumnParser.of(table, name).stored.scalars for table in tables]
        if any(part is None for part in parts):
            return units.group_codes(name, *tables, lenient=True)
        values: Floats = np.concatenate([part for part in parts if part is not None])
    elif read.kind in ("number", "category", "text"):
        values = read.identities()
    else:
        return None
    if (read is None or read.kind == "number") and np.any(values[:1000] > np.floor(values[:1000])):
        return None
    return np.unique(values, return_inverse=True, equal_nan=False)[1]


def _split(codes: Ints, second: Bools, seen: float) -> tuple[int, float]:
    """Return how many repeating values each table has to itself, at least, and `Identifier.split`.

    `seen` is the share of a table's rows that these are, in which fewer rows have a fellow.
    """
    sizes, later, share = np.bincount(codes), np.bincount(codes, second), second.mean()
    sizes, later = sizes[sizes > 1], later[sizes > 1]
    if sizes.sum() < max(_LEAST_REPEATED_SHARE * seen * len(codes), 1):
        return 0, 0.0
    chances, apart = share**sizes + (1 - share) ** sizes, (later == 0) | (later == sizes)
    excess = sizes @ (apart - chances)
    if excess < 2 * serial.z_of_the_largest(1) * np.sqrt(sizes**2 @ (chances * (1 - chances))):
        return 0, 0.0
    own = min(np.count_nonzero(later == 0), np.count_nonzero(later == sizes))
    return int(own), float(excess / max(sizes @ (1 - chances), 1))


def _alike_within(codes: Ints, columns: Sequence[Column]) -> Iterator[bool]:
    """Yield whether each column's mean jumps from one group to the next by more than chance.

    A quantity such as age has means that differ too, but smoothly.
    """
    codes = np.unique(codes, return_inverse=True)[1]
    sizes, critical_z = np.bincount(codes), serial.z_of_the_largest(len(columns))
    for column in columns:
        values = serial.series(column)[0]
        means = np.bincount(codes, values) / sizes
        within = np.sum((values - means[codes]) ** 2) / max(len(codes) - len(sizes), 1)
        jumps = np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1])
        freedom = 1 / (1.5 / len(jumps) + 1 / max(len(codes) - len(sizes), 1))
        yield serial.is_harmful(jumps.mean() / (within + 1e-12), freedom, critical_z)


def _behaves_as_one(codes: Ints, second: Bools, own: Column, others: Sequence[Column]) -> bool:
    """Return whether rows with one value are alike, and not as a quantity or a category makes them.

    The neighbouring values of a quantity have similar rows. Words with no digit name categories,
    and a code that was renamed has a twin in the other table, with the same share and means.
    """
    if not any(_alike_within(2 * codes + second, others)):
        return False
    if own.kind != "number" and not any(
        re.search(r"\d", own.show(row)) for row in (0, len(own) - 1)
    ):
        return False
    values = [(ranks := serial.series(column)[0]) / (ranks.std() or 1) for column in others]
    before, after = (
        _profiles(codes[rows], [v[rows] for v in values]) for rows in (~second, second)
    )
    is_a_quantity = own.kind == "number" and _is_smooth(before) and not _are_mixed(codes, second)
    return not (is_a_quantity or _has_twins(before, after))


def _profiles(codes: Ints, values: Sequence[Floats]) -> Floats:
    """Return each group's log share and its means, which all have about the same noise."""
    codes = np.unique(codes, return_inverse=True)[1]
    sizes = np.bincount(codes)
    means = [np.bincount(codes, own) / sizes for own in values]
    return np.column_stack([np.log(sizes / len(codes)), *means])


def _are_mixed(codes: Ints, second: Bools) -> bool:
    """Return whether the tables' values lie among each other, as if drawn from one list."""
    from scipy.stats import ks_2samp

    return bool(ks_2samp(np.unique(codes[~second]), np.unique(codes[second])).pvalue > _LEVEL)


def _is_smooth(profiles: Floats) -> bool:
    centred = profiles - profiles.mean(axis=0)
    correlations = (centred[1:] * centred[:-1]).sum(axis=0) / ((centred**2).sum(axis=0) + 1e-12)
    by_chance = serial.z_of_the_largest(len(correlations)) / np.sqrt(len(profiles))
    return bool(correlations.max() > max(_SMOOTH_CORRELATION, by_chance))


def _has_twins(before: Floats, after: Floats) -> bool:
    """Return whether the largest groups have their nearest in the other table too often."""
    from scipy.special import bdtrc

    both, largest = np.r_[before, after], np.argsort(-before[:, 0])[:_LARGEST_GROUPS]
    across = 0
    for group in largest:
        distances = ((both - both[group]) ** 2).sum(axis=1)
        distances[group] = np.inf
        across += distances.argmin() >= len(before)
    return bool(bdtrc(across - 1, len(largest), len(after) / (len(both) - 1)) < _LEVEL)


def _is_a_time(name: str, sides: Sequence[ColumnParser]) -> bool:
    return is_coded_time(name, sides, [side.stored for side in sides])


def _was_altered(sides: Sequence[ColumnParser], codes: Ints, second: Bools) -> bool:
    """Return whether a fault, such as a value that was filled in, may be what split the values."""
    small, large = sorted(np.bincount(codes[own]).max() / own.sum() for own in (~second, second))
    return large > 0.1 + 4 * small or not _are_written_alike(sides)


def _are_written_alike(sides: Sequence[ColumnParser]) -> bool:
    """Return whether the second table's values are more of the same, and not altered ones."""
    old, new = (side.stored.scalars for side in sides)
    if old is not None and new is not None:
        return _are_counted_alike(*(np.unique(own[can_be_squared(own)]) for own in (old, new)))
    texts = [side.strings.levels[:1000] for side in sides]
    shapes = [Counter(map(_shape, own)) for own in texts]
    shared = sum(min(own[shape] / own.total() for own in shapes) for shape in shapes[0])
    lengths = [np.mean(list(map(len, own))) for own in texts]
    return bool(shared > 0.5 and max(lengths) < 1.5 * min(lengths))


def _shape(text: str) -> str:
    """Return the sorts of character in a text, so that Ab-12 and Cde-3 have the same shape."""
    sorts = (
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in text
    )
    return re.sub(r"(.)\1+", r"\1", "".join(sorts)) if len(text) < 30 else "long"


def _are_counted_alike(old: Floats, new: Floats) -> bool:
    """Return whether two sets of numbers are as dense, and no factor or shift makes them one."""
    gaps = [np.ptp(own) / len(own) for own in (old, new)]
    if max(gaps) > 1.5 * min(gaps):
        return False
    if max(gaps) < 4:  # Some factor fits any two runs of consecutive numbers.
        return True
    x, y = (np.quantile(own, np.linspace(0.5, 1, 11), method="lower") for own in (old, new))
    factors = y[x != 0] / x[x != 0]
    guesses = [*(old * f for f in factors[factors != 1]), *(old + d for d in (y - x)[y != x])]
    return not any(np.isin(np.round(guess), new).mean() > 0.5 for guess in guesses)
