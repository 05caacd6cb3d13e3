"""Whether one table is a rebuild of the other, and if so, what became of each row.

A permutation test takes its two tables for independent samples. If most rows are the same rows, it
has almost no power, and needs none: the rows themselves show what changed.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from gramless.columns.base import FEW_VALUES
from gramless.columns.parser import ColumnParser
from gramless.common import privacy
from gramless.common.types import Bools, Ints
from gramless.common.wording import listed
from gramless.explain import segments
from gramless.explain.edited import EditedValues
from gramless.inference.compare import problems
from gramless.inference.compare.pooling import Pooled
from gramless.inference.compare.rebuild import edits, pairing, shared
from gramless.inference.compare.rebuild.edits import Edit
from gramless.inference.compare.rebuild.shared import BY_CHANCE, HashedRows, Shared
from gramless.sources import entrance
from gramless.sources.partitions import Dataset
from gramless.sources.table import Table

Source: TypeAlias = Table | Dataset

MOST_ROWS = 0.5
"""A rebuild has at least this share of the smaller table's rows, whether identical or changed."""
_WORTH_PAIRING = 0.35
"""With this share equal in the steady columns, pairing the others may yet reach `MOST_ROWS`."""
_BY_CHANCE_IN_A_SEGMENT = 3.7
"""Random rows share a label with this z-score once in a thousand times."""
_MOST_PAIRED_CELLS = 2**24
"""Rows that have no equal are paired in memory, where so many cells take about 600 MB."""
_ROWS_TO_PROVE_A_RULE = 64
"""A flag that is drawn afresh goes one way in 80% of so many changes once in a million times."""
_FEWEST_TO_STAND_ALONE = 20
"""Fewer lost or new rows tell too little to be set against each other."""


@dataclass(frozen=True)
class Overlap:
    """What became of the rows, where `after` is a rebuild of `before`.

    Attributes
    ----------
    identical : int
        The rows that both tables have.
    changed : int
        The rows that both have, but for some values.
    lost, new : int
        The rows that only `before` has, and only `after`.
    repeated : int
        The further copies that `after` has of rows of `before`. They aren't counted as new.
    ignored_columns : list of str
        Keys and dates that differ in most rows, as the time of loading does, and so don't count.
    """

    identical: int
    changed: int
    lost: int
    new: int
    repeated: int
    ignored_columns: list[str]

    @property
    def is_whole(self) -> bool:
        """Whether every row is identical."""
        return not (self.changed or self.lost or self.new or self.repeated)


@dataclass(frozen=True, eq=False)
class Match:
    overlap: Overlap
    edits: list[Edit] = field(default_factory=list)
    unshared: tuple[Source, Source] | None = None
    """The tables to test. Each is the lost or the new rows or, if those are few, all the rows."""
    weight: float = 1.0
    """The share of the whole tables that the lost or the new rows of that test are."""
    lost_from: dict[str, str] | None = None
    """The `column` and the `value` that all the lost rows have, if there is a telling one."""


def in_memory(pooled: Pooled) -> tuple[Match | None, list[str]]:
    """Match the rows of tables in memory. There may be a notice even if they don't match."""
    both = rows_of(pooled, keys_and_dates(pooled))
    steady = pairing.steady_columns(*both) if both[0].compared else []
    if not steady or 2 * len(steady) < len(both[0].names):
        return None, []
    found = Shared.of(*(side.hashes(steady) for side in both))
    sizes_agree = len(both[0]) == len(both[1]) == found.rows
    whole = sizes_agree and both[0].compared.keys() <= set(steady)
    if not (whole or (found.share >= _WORTH_PAIRING and found.exceeds_chance)):
        return None, []
    both = rows_of(pooled, that_count(pooled, steady))
    if len(steady) < len(both[0].names):
        found = Shared.of(*(side.hashes(side.names) for side in both))

    def take(side: int, rows: Bools) -> Table:
        return pooled.tables[side].starting_at(0).take(np.flatnonzero(rows))

    return settle(pooled, both, found, steady, pooled.tables, take)


def keys_and_dates(pooled: Pooled) -> list[str]:
    """Return the columns that weren't compared, but for an index that merely numbers the rows."""
    index = {"Unnamed: 0", *(name for table in pooled.tables for name in table.index)}
    return [name for name in pooled.schema.set_aside if name not in index]


def that_count(pooled: Pooled, steady: Collection[str]) -> list[str]:
    """Return the keys and dates whose values must stay. A rebuild may number its rows afresh."""

    def is_of_the_row(name: str) -> bool:
        """A time of loading is later in one table than anywhere in the other."""
        sides = [ColumnParser.of(table, name) for table in pooled.tables]
        if sides[0].stored.kind != sides[1].stored.kind:  # The formats spell every date apart.
            return False
        old, new = problems.seconds(sides)[0]
        old, new = old[~np.isnan(old)], new[~np.isnan(new)]
        return bool(len(old) and len(new)) and bool(old.min() <= np.median(new) <= old.max())

    dates = {name for name, reason in pooled.schema.set_aside.items() if reason == "time"}
    return [n for n in keys_and_dates(pooled) if n in steady or (n in dates and is_of_the_row(n))]


def rows_of(pooled: Pooled, aside: Collection[str]) -> list[HashedRows]:
    compared = [name for name in pooled.columns if name not in aside]
    return [
        HashedRows(table, {name: columns[name] for name in compared}, aside)
        for table, columns in zip(pooled.tables, pooled.sides, strict=True)
    ]


def settle(
    pooled: Pooled,
    usual: Sequence[HashedRows],
    found: Shared,
    steady: Sequence[str],
    sources: Sequence[Source],
    take: Callable[[int, Bools], Source],
    thinning: int = 1,
) -> tuple[Match | None, list[str]]:
    """Pair the rows that have no equal, and decide whether the tables are a table and its rebuild.

    `usual` are rows of both tables, which may be a sample. `take` gives some rows of either source.
    Of the rows that agree in the `steady` columns, `found` may leave one in `thinning` to pair.
    """
    repeated, aside = found.repeated, usual[0].aside
    lost, new = take(0, found.lost), take(1, found.new & ~repeated)
    unpaired, paired, changed, found_edits = min(len(lost), len(new)), 0, 0, list[Edit]()
    if unpaired and (len(lost) + len(new)) * len(usual[0].names) <= _MOST_PAIRED_CELLS:
        tables = [entrance.read(own, "") for own in (lost, new)]
        left = [
            HashedRows.of(table, pooled.schema, side, aside) for side, table in enumerate(tables)
        ]
        keys = [name for name in aside if pooled.schema.set_aside[name] == "key"]
        first, second = pairing.changed_rows(left[0], left[1], usual[0], steady, keys)
        moved = dict(_moved_cells(left, first, second, usual[0]))
        agree = left[0].hashes(steady)[first] == left[1].hashes(steady)[second]
        weights = np.where(agree, thinning, 1)
        paired = len(first)
        changed = min(int(np.sum(weights * np.any([*moved.values()], axis=0))), found.rows + paired)
        for name, own in moved.items():
            rows = min(int(weights @ own), found.rows + paired)
            found_edits.append(
                _edit(name, left, first[own], second[own], usual[0], rows, len(found.lost))
            )
        lost, new = (
            t.take(np.delete(np.arange(len(t)), own))
            for t, own in zip(tables, (first, second), strict=True)
        )
    same = found.rows + paired
    if same < MOST_ROWS * min(len(found.lost), len(found.new)):
        return None, []
    ignored = [name for name in keys_and_dates(pooled) if name not in aside]
    overlap = Overlap(same - changed, changed, len(lost), len(new), int(repeated.sum()), ignored)
    if fresh := [edit.column for edit in found_edits if _is_fresh(edit, same, usual)]:
        others = [name for name in usual[0].compared if name not in fresh]
        notice = (
            f"Most rows are the same rows but for {listed(fresh)}, whose new values follow from "
            "the old ones by no rule. So the tables are compared as distributions."
        )
        return None, [notice] * (_agreement(usual, others) < 2 / len(usual[0]))
    if not (overlap.is_whole or any(map(_is_proved, found_edits)) or _is_telling(usual, overlap)):
        return None, []
    where = None
    if 0 < len(lost) * len(usual[0].names) <= _MOST_PAIRED_CELLS:
        gone = HashedRows.of(entrance.read(lost, ""), pooled.schema, 0, aside)
        where = _segment(gone, np.arange(len(gone)), usual[0], list(gone.compared))
    return Match(overlap, found_edits, *_to_test(sources, lost, new), where), []


def _moved_cells(
    left: Sequence[HashedRows], first: Ints, second: Ints, usual: HashedRows
) -> Iterator[tuple[str, Bools]]:
    """Yield each column that changed in some pairs, and in which."""
    for name in usual.names:
        if (moved := left[0].cells(name)[first] != left[1].cells(name)[second]).any():
            old, new = left[0].column(name).take(first), left[1].column(name).take(second)
            if (moved := moved & edits.differ(old, new, usual.column(name))).any():
                yield name, moved


def _edit(
    name: str,
    left: Sequence[HashedRows],
    first: Ints,
    second: Ints,
    usual: HashedRows,
    rows: int,
    total: int,
) -> Edit:
    old, new = left[0].column(name).take(first), left[1].column(name).take(second)
    others = [other for other in usual.compared if other != name]
    where = _segment(left[0], first, usual, others)
    rule = edits.rule_of(EditedValues(name, old, new, usual.column(name)))
    return Edit(name, old, new, rule, rows, rows / total, where)


def _segment(
    lost: HashedRows, rows: Ints, usual: HashedRows, names: Sequence[str]
) -> dict[str, str] | None:
    """Return the rarest label that all of some rows have, if chance wouldn't give them one."""
    found = []
    for name in names if len(rows) >= privacy.FEWEST_ROWS else ():
        cells, column = lost.cells(name)[rows], lost.column(name)
        if cells[0] and np.all(cells == cells[0]) and column.form in ("scalar", "label"):
            share = float(np.mean((everyone := usual.cells(name)) == cells[0]))
            few = column.form == "label" or len(np.unique(everyone)) <= FEW_VALUES
            if few and share < 0.6:
                # All the rows lie inside, with the chance of the share to the power of their count.
                z = np.sqrt(-2 * len(rows) * np.log(max(share, 1 / len(everyone))))
                found.append(segments.Candidate(name, column.show(int(rows[0])), z, 0))
    best = segments.locate(found, _BY_CHANCE_IN_A_SEGMENT, np.inf)
    return best.segment if best else None


def _agreement(usual: Sequence[HashedRows], names: Sequence[str]) -> float:
    """Return the chance that two rows that are paired at random agree in some columns."""
    return shared.chance_of_agreeing(*(side.hashes(names) for side in usual))


def _is_proved(edit: Edit) -> bool:
    return edit.rule is not None and len(edit.old) >= _ROWS_TO_PROVE_A_RULE


def _is_fresh(edit: Edit, pairs: int, usual: Sequence[HashedRows]) -> bool:
    """Return whether a column was measured anew, as in two months of the same customers.

    Such values follow no rule, and differ about as often as those of rows paired at random.
    """
    if _is_proved(edit) or edit.column not in usual[0].compared:
        return False
    expected = 1 - _agreement(usual, [edit.column])
    return bool(expected / 2 < edit.rows / pairs < 1.5 * expected + 4 / np.sqrt(pairs))


def _is_telling(usual: Sequence[HashedRows], overlap: Overlap) -> bool:
    """Return whether the values agree too well for rows that only a key, such as 1, 2, 3, pairs."""
    if not usual[0].aside or not (chance := _agreement(usual, list(usual[0].compared))):
        return True
    from scipy.special import bdtrc

    same = overlap.identical + overlap.changed
    return bool(bdtrc(same - 1, same + min(overlap.lost, overlap.new), chance) < BY_CHANCE)


def _to_test(
    sources: Sequence[Source], lost: Source, new: Source
) -> tuple[tuple[Source, Source] | None, float]:
    """Return the two tables whose difference is that of the wholes, and their share of those."""
    if max(len(lost), len(new)) < 2:
        return None, 1.0
    own = [lost, new]
    sides, larger = list(sources), int(len(new) >= len(lost))
    enough = len(own[1 - larger]) >= max(len(own[larger]) / 2, _FEWEST_TO_STAND_ALONE)
    for side in (0, 1) if enough else [larger]:
        name = f"the {('lost', 'new')[side]} rows of {sources[side].name}"
        sides[side] = replace(own[side], name=name, sampled_from=None)
    return (sides[0], sides[1]), len(own[larger]) / sources[larger].total
