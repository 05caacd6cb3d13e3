"""The matching of tables that are never held in memory. It holds nine bytes for each row."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gramless._types import Bools
from gramless.columns.schema import Schema
from gramless.features.sketches import Hashes
from gramless.inference.compare.pooling import Pooled
from gramless.inference.compare.rebuild import match
from gramless.inference.compare.rebuild.fingerprints import Rows
from gramless.inference.compare.rebuild.match import MOST_ROWS, Match
from gramless.inference.compare.rebuild.shared import Shared
from gramless.sources.partitions import Dataset, Partition, Spool, map_each
from gramless.sources.table import Table


def of(sides: Sequence[Dataset], sample: Pooled) -> tuple[Match | None, list[str]]:
    """Match the rows, in passes of their own, unless their random samples rule a rebuild out."""
    aside = list[str]()
    if not _may_be_shared(sample, aside):
        return None, []
    for name in match.keys_and_dates(sample):
        aside += [name] * _may_be_shared(sample, [*aside, name])
    jobs = [(own, partial(_hashes, sample.schema, side, aside)) for side, own in enumerate(sides)]
    hashes, filled = [np.empty(len(own), np.uint64) for own in sides], [0, 0]
    for side, part in map_each(jobs):
        hashes[side][filled[side] : filled[side] + len(part)] = part
        filled[side] += len(part)
    found = Shared.of(*hashes)
    del hashes
    if found.share < MOST_ROWS or not (found.exceeds_chance or found.rows == max(filled)):
        return None, []
    usual, spool = match.rows_of(sample, aside), Spool()

    def take(side: int, rows: Bools) -> Dataset:
        runs = sides[side].map(partial(_rows, rows)) if rows.any() else ()
        empty = Partition.holding(sample.tables[side].take(slice(0)))
        parts = [spool.keep(batch) for run in runs for batch in run if len(batch)] or [empty]
        return replace(sides[side], partitions=parts, on_cluster=False, sampled_from=None)

    return match.settle(sample, usual, found, usual[0].names, sides, take)


def _may_be_shared(sample: Pooled, aside: Collection[str]) -> bool:
    """Return whether the samples have about as many rows in common as those of a rebuild would."""
    old, new = (side.hashes(side.names) for side in match.rows_of(sample, aside))
    before, after = sample.tables
    expected = MOST_ROWS * len(before) * len(after) / max(before.total, after.total)
    return bool(np.isin(new, old).sum() >= expected - 4 * np.sqrt(expected))


def _hashes(
    schema: Schema, side: int, aside: Collection[str], batches: Iterable[tuple[int, Table]]
) -> Hashes:
    each = (Rows.of(batch, schema, side, aside) for _, batch in batches)
    return np.concatenate([rows.hashes(rows.names) for rows in each])


def _rows(wanted: Bools, batches: Iterable[tuple[int, Table]]) -> list[Table]:
    return [
        batch.starting_at(start).take(np.flatnonzero(wanted[start : start + len(batch)]))
        for start, batch in batches
    ]
