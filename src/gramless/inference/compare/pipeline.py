"""From two open sources to a finished test: which rows are tested, and as what units."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gramless.common.errors import InputError
from gramless.common.wording import listed
from gramless.inference.compare import in_memory, streamed
from gramless.inference.compare.in_memory import ComparisonRun
from gramless.inference.compare.pooling import Pooled
from gramless.inference.compare.rebuild import match
from gramless.inference.compare.rebuild import streamed as streamed_match
from gramless.inference.compare.rebuild.match import Match
from gramless.inference.compare.settings import Settings
from gramless.inference.compare.whole_table import WholeTable
from gramless.resampling import identifiers, sorting, units
from gramless.sources import entrance
from gramless.sources.partitions import Dataset, measure_each
from gramless.sources.table import Table

_ROWS_FOR_IDENTIFIERS = 2**14
"""Identifiers are looked for among this many rows of each table. Of a million rows in groups of
ten, some two thousand of them have a fellow."""


class FinishedTest(NamedTuple):
    run: ComparisonRun
    tables: tuple[Table, Table]
    """The whole tables, or samples that stand for them. The test may be of some of their rows."""
    match: Match | None


class _Read(NamedTuple):
    """Two tables in memory, or a random sample of two that are streamed."""

    pooled: Pooled
    large: Sequence[Dataset] = ()
    sample: streamed.Sample | None = None


def run(
    sides: list[Table | Dataset],
    settings: Settings,
    labels: Any,
    rng: np.random.Generator,
    whole: WholeTable | None = None,
) -> FinishedTest:
    """Test two sources, whose groups may be given as a pair of arrays of `labels`."""
    if labels is not None:
        sides = [*_with_groups([entrance.read(side, "") for side in sides], labels)]
    read, found, notices = _read(sides, settings, rng), None, list[str]()
    if not read.large:
        entrance.release(sides)
    tables = read.pooled.tables
    if not settings.of_groups:
        pooled = read.pooled
        found, notices = (
            streamed_match.of(read.large, pooled) if read.large else match.in_memory(pooled)
        )
    # A conditional question is about whole tables.
    if found and found.unshared and not (settings.given or settings.target):
        read = _read(found.unshared, settings, rng, like=read.pooled)
    elif found:  # Rows that are in both tables make any test cautious enough.
        found, settings = (
            replace(found, unshared=None, weight=1),
            replace(settings, ordered=bool(settings.ordered)),
        )
    tested = _test(read, settings, rng, whole)
    return FinishedTest(tested._replace(notices=[*notices, *tested.notices]), tables, found)


def _read(
    sides: Sequence[Table | Dataset],
    settings: Settings,
    rng: np.random.Generator,
    like: Pooled | None = None,
) -> _Read:
    """Read two sources by a schema of their own, or by that of the tables that they are part of."""
    pool = settings.pooled if like is None else like.with_tables
    if settings.exact or not (large := _if_large(sides, settings)):
        return _Read(pool(*(entrance.read(side, "") for side in sides)))
    plain = replace(settings, ordered=False, roles=replace(settings.roles, groups=None))
    sample = streamed.Sample.of(large, plain, rng)
    return _Read(pool(sample.first.rows, sample.second.rows), large, sample)


def _test(
    read: _Read, settings: Settings, rng: np.random.Generator, whole: WholeTable | None
) -> ComparisonRun:
    pooled, large, sample = read
    heads = [side.head() for side in large if settings.ordered is None]
    pooled, settings, notices = _with_sampling(pooled, settings, heads)
    if sample is None:
        found = in_memory.test(pooled, settings, rng, whole)
    else:
        if settings.dependent:  # The bins are others, and the sample must be of those.
            sample = streamed.Sample.of(large, settings, rng)
            pooled = pooled.with_tables(sample.first.rows, sample.second.rows)
        found = streamed.test(large, sample, pooled, settings, rng)
    return found._replace(notices=[*notices, *found.notices])


def _if_large(sides: Sequence[Table | Dataset], settings: Settings) -> list[Dataset] | None:
    """Return both sides as datasets if they should be streamed, and otherwise None."""
    if all(isinstance(side, Table) for side in sides):
        return None
    measure_each(both := list(map(Dataset.of, sides)))
    large = streamed.is_worth_it(both, bool(settings.given or settings.target))
    return both if large and min(map(len, both)) >= 2 else None


def _with_groups(tables: list[Table], groups: Any) -> list[Table]:
    if not isinstance(groups, tuple | list) or len(groups) != 2 or any(map(np.isscalar, groups)):
        raise InputError(
            "groups must be one column's name, or a pair of arrays: one for each table."
        )
    return [units.with_groups(t, own, len(t)) for t, own in zip(tables, groups, strict=True)]


def _with_sampling(
    pooled: Pooled, settings: Settings, heads: Sequence[Table]
) -> tuple[Pooled, Settings, list[str]]:
    """Look for groups, and then for order, where the user hasn't said how rows were sampled.

    If `pooled` is a sample, `heads` are the first rows. What is found gets a notice.
    """
    plain = replace(settings, ordered=bool(settings.ordered))
    if settings.ordered is not None or settings.roles.groups is not None:
        return pooled, plain, []
    if found := _identifiers(pooled, settings):
        notices = [units.groups_notice(found[0], "each table has many of its own")]
        notices += [f"Set aside as identifiers too: {listed(found[1:])}."] * (len(found) > 1)
        roles = replace(settings.roles, groups=found[0])
        return pooled.grouped(found), replace(plain, roles=roles, found_groups=True), notices
    for rows in [pooled, *([pooled.with_tables(*heads)] if heads else [])]:
        if names := sorting.following_in_two(rows.tables, rows.sides, not settings.of_groups):
            notice = units.order_notice(list(dict.fromkeys(pooled.owners[n] for n in names)))
            return pooled, replace(plain, ordered=True), [notice]
    return pooled, plain, []


def _identifiers(pooled: Pooled, settings: Settings) -> list[str]:
    wanted = {*settings.roles.include, *settings.given, *filter(None, [settings.target])}
    shared = pooled.tables[0].columns.keys() & pooled.tables[1].columns.keys()
    names = [name for name in pooled.tables[0].columns if name in shared and name not in wanted]
    rng = np.random.default_rng(0)
    rows = [np.sort(rng.permutation(size)[:_ROWS_FOR_IDENTIFIERS]) for size in pooled.sizes]
    tables = [
        replace(table.take(own), sampled_from=table.total)
        for table, own in zip(pooled.tables, rows, strict=True)
    ]
    both = np.r_[rows[0], pooled.sizes[0] + rows[1]]
    compared = {
        n: c.take(both) for n, c in pooled.columns.items() if n not in pooled.schema.set_aside
    }
    found = [one.name for one in identifiers.of_two(tables, compared, names)]
    # With nothing else to compare, new values are the change.
    return found if compared.keys() - {*found, *settings.given} else []
