"""The matching of tables that are never held in memory. It holds nine bytes for each row."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from gramless.columns.schema import Schema
from gramless.common.types import Bools, Ints
from gramless.features import hashing
from gramless.features.sketches import Hashes
from gramless.inference.compare.pooling import Pooled
from gramless.inference.compare.rebuild import match, pairing, shared
from gramless.inference.compare.rebuild.match import MOST_ROWS, Match
from gramless.inference.compare.rebuild.shared import HashedRows, Shared
from gramless.sources.partitions import Dataset, Partition, Spool, map_each
from gramless.sources.table import Table

_PARTS = 8
"""To find a column that changed in most rows, each of so many parts of the columns is left out."""
_SAMPLED_CELLS = 2**21
"""Such a column is set beside its old self in so many cells, which give its share to about 0.3%."""


def of(sides: Sequence[Dataset], sample: Pooled) -> tuple[Match | None, list[str]]:
    """Match the rows, in passes of their own, unless their random samples rule a rebuild out."""
    has_values = match.rows_of(sample, sample.schema.set_aside)[0].compared
    steady = _steady_columns(sample) if has_values else []
    if not steady:
        return None, []
    aside = match.that_count(sample, steady)
    jobs = [
        (own, partial(_hashes, sample.schema, side, aside, steady))
        for side, own in enumerate(sides)
    ]
    hashes, filled = [np.empty(len(own), np.uint64) for own in sides], [0, 0]
    for side, part in map_each(jobs):
        hashes[side][filled[side] : filled[side] + len(part)] = part
        filled[side] += len(part)
    found, usual, thinning = Shared.of(*hashes), match.rows_of(sample, aside), 1
    is_whole = found.rows == max(filled) and len(steady) == len(usual[0].names)
    if found.share < MOST_ROWS or not (is_whole or found.exceeds_chance):
        return None, []
    if len(steady) < len(usual[0].names):  # Equal hashes pick the same rows of both tables.
        thinning = 1 + found.rows * len(usual[0].names) // _SAMPLED_CELLS
        old, new = (own % np.uint64(thinning) == 0 for own in hashes)
        found = replace(found, lost=found.lost | old, new=found.new | new, again=found.repeated)
    del hashes
    spool = Spool()

    def take(side: int, rows: Bools) -> Dataset:
        runs = sides[side].map(partial(_rows, rows)) if rows.any() else ()
        empty = Partition.holding(sample.tables[side].take(slice(0)))
        parts = [spool.keep(batch) for run in runs for batch in run if len(batch)] or [empty]
        return replace(sides[side], partitions=parts, on_cluster=False, sampled_from=None)

    return match.settle(sample, usual, found, steady, sides, take, thinning)


def _steady_columns(sample: Pooled) -> list[str]:
    """Return the columns in which the tables have the same rows, as far as their samples show."""
    both, (before, after) = match.rows_of(sample, match.keys_and_dates(sample)), sample.tables
    keys = [name for name in both[0].aside if sample.schema.set_aside[name] == "key"]
    expected = MOST_ROWS * len(before) * len(after) / max(before.total, after.total)
    names = both[0].names
    cells = [(both[0].cells(name), both[1].cells(name)) for name in names]
    found = [(False, 0, list[str]())]
    for first, second in _ways_to_pair(both, keys):
        if len(first) >= max(expected - 4 * np.sqrt(expected), 1):
            agree = [old[first] == new[second] for old, new in cells]
            steady = [n for n, own in zip(names, agree, strict=True) if own.mean() > pairing.STEADY]
            if 2 * len(steady) >= len(names) or both[0].compared.keys() <= set(steady):
                # Rows may agree in their values by chance, but not in a key or a date as well.
                found.append((not set(steady).isdisjoint(both[0].aside), len(first), steady))
    return max(found)[-1]


def _ways_to_pair(both: Sequence[HashedRows], keys: Sequence[str]) -> Iterator[tuple[Ints, Ints]]:
    """Yield the rows that agree in the compared columns, in all but a part of them, or in a key."""
    compared = list(both[0].compared)
    parts = [compared[start::_PARTS] for start in range(min(_PARTS, len(compared)))]
    # A row's hash is the sum of those of the parts, so that any part can be taken out again.
    salts = np.arange(len(parts), dtype=np.uint64)[:, None]
    each = [hashing.mixed(np.array([side.hashes(one) for one in parts]) + salts) for side in both]
    totals = [own.sum(axis=0) for own in each]
    yield shared.pairs(*totals)[:2]
    fewer = zip(totals[0] - each[0], totals[1] - each[1], strict=True)
    for old, new in chain(fewer, ([side.hashes([key]) for side in both] for key in keys)):
        # By fewer columns, a row is known only if it has no equal in its own table.
        distinct, rows, counts = np.unique(old, return_index=True, return_counts=True)
        first, second, _ = shared.pairs(distinct[counts == 1], new)
        yield rows[counts == 1][first], second


def _hashes(
    schema: Schema,
    side: int,
    aside: Collection[str],
    names: Sequence[str],
    batches: Iterable[tuple[int, Table]],
) -> Hashes:
    return np.concatenate(
        [HashedRows.of(batch, schema, side, aside).hashes(names) for _, batch in batches]
    )


def _rows(wanted: Bools, batches: Iterable[tuple[int, Table]]) -> list[Table]:
    return [
        batch.starting_at(start).take(np.flatnonzero(wanted[start : start + len(batch)]))
        for start, batch in batches
    ]
