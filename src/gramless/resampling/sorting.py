"""Rows that are merely sorted. Their neighbours are alike, and yet they are independent."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from gramless.columns import key, repeats
from gramless.columns.base import Column
from gramless.columns.category import Categories
from gramless.columns.parser import ColumnParser
from gramless.columns.time import is_coded_time, is_named_as_time
from gramless.common.types import Bools, Floats, Ints
from gramless.engine.schedule import each_column, in_parallel
from gramless.features import sketches
from gramless.resampling import serial
from gramless.resampling.units import turns_within
from gramless.sources.table import Table

_MOST_KEYS = 4
"""A sort by more columns than this is rare, and would leave no ties to look into."""
_FEWEST_STEPS = 20
"""Chance puts this many steps, or labels that repeat, in order once in a million times."""
_BLOCKS = 8, 64, 512
"""The sizes of the blocks in which two tables are set side by side. Each sees its own memories."""
_FEWEST_BLOCKS = 6
_GLANCE = 4096
"""So many rows of a column are looked at before all of them are. It is a round figure."""


class SortKey(NamedTuple):
    """The columns by which a table is sorted, and the runs of rows that tie in all of them."""

    names: list[str]
    runs: Ints


def sort_key(table: Table) -> SortKey:
    """Find the column that a table is sorted by, and then those that break its ties."""
    columns = {name: values for name in table.columns if (values := _sortable(table, name))}
    found = SortKey([], np.zeros(len(table), int))
    for _ in range(_MOST_KEYS):
        tied = np.diff(found.runs) == 0
        steps = {name: _steps(*own, found.runs, tied) for name, own in columns.items()}
        if not (count := max((own.sum() for own in steps.values()), default=0)):
            break
        name = next(name for name, own in steps.items() if own.sum() == count)
        found = SortKey([*found.names, name], np.r_[0, (~tied | steps[name]).cumsum()])
    return found


def following_in_two(
    tables: Sequence[Table], columns: Sequence[Mapping[str, Column]], alone: bool = True
) -> list[str]:
    """Return the columns of two tables whose neighbours are more alike than sorting explains.

    If rows are merely sorted, a row is no more like its neighbours than like the rows of the other
    table that would be sorted next to it. In a time series it is, even if the times are the same.
    """
    if not (found := serial.following(columns, alone)):
        return []
    shared = tables[0].columns.keys() & tables[1].columns.keys()
    both = [table.without(*table.columns.keys() - shared) for table in tables]
    keys = [own.names for own in in_parallel(sort_key, both)]
    if not (names := max(keys, key=len)):
        return found
    order, second = _merged(tables, names)
    critical_z = serial.z_of_the_largest(len(found) * len(_BLOCKS))

    def differs(name: str) -> bool:
        pooled = columns[0][name].followed_by(columns[1][name])
        ratios = list(_side_by_side(serial.series(pooled)[0, order], second[order]))
        return not ratios or any(serial.is_harmful(*ratio, critical_z) for ratio in ratios)

    others = [name for name in found if name not in names]
    return list(compress(others, list(each_column(differs, others, len(order)))))


def following_in_one(table: Table, columns: Mapping[str, Column]) -> list[str]:
    """Return the columns of one table whose neighbours are more alike than sorting explains.

    With no second table to set it beside, the sorted column must tell. Rows that are sorted by a
    time or a counter are a series. Rows that are sorted by a value are one only within its ties.
    """
    if not (found := serial.following([columns])):
        return []
    names, runs = sort_key(table)
    if not names or any(_is_a_clock(table, name) for name in names):
        return found
    tied, critical_z = np.diff(runs) == 0, serial.z_of_the_largest(len(found))
    shuffled = np.lexsort((np.random.default_rng(0).random(len(runs)), runs))

    def follows(name: str) -> bool:
        values = serial.series(columns[name])[0]
        gains = (np.diff(values[shuffled]) ** 2 - np.diff(values) ** 2)[tied]
        notable = gains.sum() > 0.1 * (np.diff(values[shuffled]) ** 2)[tied].sum()
        return bool(notable and gains.sum() > critical_z * np.sqrt(2 * gains @ gains))

    return list(filter(follows, found))


def _sortable(table: Table, name: str) -> tuple[Floats, bool] | None:
    """Return a number for each value, the same in any table, and whether it has an order."""
    stored = ColumnParser.of(table, name).stored
    if stored.scalars is not None:
        return np.nan_to_num(stored.scalars.astype(float), copy=False, nan=np.inf), True
    if not isinstance(stored, Categories):
        return None
    hashes = np.append(sketches.of_texts(stored.levels), np.uint64(0))
    return hashes[stored.codes].astype(float), False


def _steps(values: Floats, has_order: bool, runs: Ints, tied: Bools) -> Bools:
    """Return where a column moves on within the runs, or nowhere unless it is sorted in them."""
    # Most columns show in their first rows that they aren't sorted.
    for rows in _GLANCE, len(values):
        if not _is_sorted(values[:rows], has_order, runs[:rows], tied[: rows - 1], runs[-1] + 1):
            return np.zeros(len(tied), bool)
    moves = tied & (values[1:] != values[:-1])
    telling = np.count_nonzero(tied) - (0 if has_order else np.count_nonzero(moves))
    return np.asarray(moves & (telling >= _FEWEST_STEPS))


def _is_sorted(values: Floats, has_order: bool, runs: Ints, tied: Bools, most_gaps: int) -> bool:
    """Return whether numbers keep to one direction within the runs, or no label comes back."""
    moves = tied & (values[1:] != values[:-1])
    if has_order:  # Missing values may come first or last.
        known = moves & (np.maximum(values[1:], values[:-1]) < np.finfo(float).max)
        rises = np.count_nonzero(known & (values[1:] > values[:-1]))
        return bool(rises in (0, known.sum()) and np.sum(moves & ~known) <= most_gaps)
    starts = np.flatnonzero(np.r_[True, moves | ~tied])
    return not repeats.repeated(repeats.row_codes([runs[starts] * 1.0, values[starts]]))


def _merged(tables: Sequence[Table], names: Sequence[str]) -> tuple[Ints, Bools]:
    """Sort the rows of both tables together. Rows that tie keep their order, and take turns."""
    keys = [
        np.concatenate(
            [own[0] if (own := _sortable(t, name)) else np.zeros(len(t)) for t in tables]
        )
        for name in names
    ]
    second = np.arange(len(keys[0])) >= len(tables[0])
    order, ranks = np.lexsort(keys[::-1]), np.zeros(len(second), int)
    ordered = np.array(keys)[:, order]
    ranks[order[1:]] = (ordered[:, 1:] != ordered[:, :-1]).any(axis=0).cumsum()
    ties = 2 * ranks + second
    jitter = np.random.default_rng(0).random(ties.max() + 1)[ties]
    return np.argsort(ranks + (turns_within(ties) + jitter) / np.bincount(ties)[ties]), second


def _side_by_side(values: Floats, second: Bools) -> Iterator[tuple[float, float]]:
    """Yield how much the tables' difference varies from block to block, beside what chance gives.

    A real change moves the difference smoothly, and so cancels between neighbouring blocks. Each
    ratio comes with its degrees of freedom, and there is none if the tables hardly overlap.
    """
    rarer = min(second.mean(), 1 - second.mean())
    for size in (round(block / 2 / rarer) for block in _BLOCKS):
        if (count := len(values) // size) < _FEWEST_BLOCKS:
            return
        parts, labels = (own[: count * size].reshape(count, size) for own in (values, second))
        parts, labels = (own - own.mean(axis=1, keepdims=True) for own in (parts, 1.0 * labels))
        if np.mean(labels.any(axis=1)) < 0.5:
            return
        variances = (parts**2).sum(axis=1) * (labels**2).sum(axis=1) / (size - 1)
        varying = variances > 1e-12
        scores = (parts * labels).sum(axis=1)[varying] / variances[varying] ** 0.5
        # The mean square of successive differences has two thirds of the degrees of freedom.
        steps = np.diff(scores) if len(scores) > 1 else np.zeros(1)
        yield float(np.mean(steps**2) / 2), 2 * len(steps) / 3


def _is_a_clock(table: Table, name: str) -> bool:
    """Return whether a column that rows are sorted by is a time, or counts them."""
    side = ColumnParser.of(table, name)
    if (
        side.kind == "time"
        or key.is_named_as_key(name)
        or is_coded_time(name, [side], [side.stored])
    ):
        return True
    values = side.stored.scalars
    return values is not None and (is_named_as_time(name) or bool(np.all(np.diff(values) == 1)))
