"""How the rows depend on each other, where the user hasn't said."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gramless.common.wording import listed
from gramless.inference.compare.pooling import Pooled
from gramless.inference.compare.settings import Settings
from gramless.resampling import identifiers, sorting, units
from gramless.sources.table import Table

_ROWS_FOR_IDENTIFIERS = 2**14
"""Identifiers are looked for among this many rows of each table. Of a million rows in groups of
ten, some two thousand of them have a fellow."""


class Sampled(NamedTuple):
    """Two tables, with settings that say how their rows were sampled."""

    pooled: Pooled
    settings: Settings
    notices: list[str]


def settled(pooled: Pooled, settings: Settings, heads: Sequence[Table] = ()) -> Sampled:
    """Look for groups, and then for order. If `pooled` is a sample, `heads` are the first rows."""
    plain = replace(settings, ordered=bool(settings.ordered))
    if settings.ordered is not None or settings.roles.groups is not None:
        return Sampled(pooled, plain, [])
    if found := _identifiers(pooled, settings):
        notices = [units.groups_notice(found[0], "each table has many of its own")]
        notices += [f"Set aside as identifiers too: {listed(found[1:])}."] * (len(found) > 1)
        roles = replace(settings.roles, groups=found[0])
        return Sampled(
            pooled.grouped(found), replace(plain, roles=roles, found_groups=True), notices
        )
    for rows in [pooled, *([pooled.with_tables(*heads)] if heads else [])]:
        if names := sorting.following_in_two(rows.tables, rows.sides, not settings.of_groups):
            notice = units.order_notice(list(dict.fromkeys(pooled.owners[n] for n in names)))
            return Sampled(pooled, replace(plain, ordered=True), [notice])
    return Sampled(pooled, plain, [])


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
