"""What the test of ordered rows needs besides the permutation of stretches.

The slowest column sets the length of a stretch, and there may be only twelve. So few can't judge a
column that wanders, and can't see a fault that fills two of them. Such columns get tests of their
own, which together add about 1% of false alarms at most. Groups that the user didn't ask for may be
just as few, so a column that turns wild in some of them is found in the same way.
"""

from dataclasses import replace

import numpy as np

from gramless.columns.base import FEW_VALUES, Column
from gramless.columns.category import Categories
from gramless.columns.schema import Field
from gramless.common.limits import LARGEST_TO_SQUARE
from gramless.common.wording import listed
from gramless.features.bins import Bins
from gramless.inference.compare.families.base import Context
from gramless.inference.compare.families.battery import Battery
from gramless.inference.compare.families.margins import MarginFamily
from gramless.inference.compare.pooling import Pooled, encode
from gramless.inference.compare.settings import Settings
from gramless.resampling import identifiers, serial, two_samples, units, wandering
from gramless.resampling.permutation import Layout
from gramless.sources.table import Table

_LEVEL = 0.005
"""The chance of a false alarm among the columns that wander, and again among the quick ones."""
_QUICK = 4
"""A column is quick if stretches this many times shorter would do for it."""
_WILD_SHARE, _WILD_ROWS, _WILD_RANGES, _WILD_RISE = 0.02, 20, 5, 10
"""Values of a new sort must fill this share of the rows, and so many. A number is of a new sort if
it lies 5 ranges beyond the old range, where a random walk hardly ever gets, and any
other value if it has become 10 times as common. All are judgements."""
_MIXED = 0.5
"""If groups account for less than this share of a column's variance, a new group is unlikely to
have values of a new sort by nature."""


class StepsOf(Field):
    """The reading of a column as its steps from row to row."""

    @property
    def label(self) -> str:
        return f"step of {super().label}"

    def read(self, table: Table, side: int = 0) -> Column:
        return wandering.steps(super().read(table, side))


def steadied(pooled: Pooled, settings: Settings) -> tuple[Pooled, list[str]]:
    """Read each column that wanders as its steps, unless it moved further than wandering takes it.

    There is a notice if any column is read so.
    """
    (before, after), fields = pooled.sides, pooled.schema.fields
    tested = [one for one in fields if one.name not in settings.given]
    if settings.found_groups and pooled.groups is not None:
        own = pooled.groups[: pooled.sizes[0]]
        tested = [f for f in tested if identifiers.share_between(own, before[f.label]) < _MIXED]
    elif not settings.ordered:
        return pooled, []
    slow = {
        f.label: f
        for f in tested
        if settings.ordered and wandering.wanders([before[f.label], after[f.label]])
    }
    pvalues = {name: len(slow) * wandering.pvalue(before[name], after[name]) for name in slow}
    moved = {name: pvalue for name, pvalue in pvalues.items() if pvalue <= _LEVEL}
    moved |= {f.label: 0.0 for f in tested if _turns_wild(before[f.label], after[f.label])}
    steps = {name: StepsOf(**vars(field)) for name, field in slow.items() if name not in moved}
    if not steps:
        return replace(pooled, moved=moved) if moved else pooled, []
    schema = replace(pooled.schema, fields=[steps.get(field.label, field) for field in fields])
    stepped = [field.label for field in steps.values()]
    notice = (
        f"The values of {listed(steps)} wander too slowly to be compared, and lie no further apart "
        f"than that takes them. Their steps from row to row are compared. {units.HISTORY}"
    )
    found = replace(pooled, schema=schema, moved=moved, stepped=stepped)
    return found.with_tables(*pooled.tables), [notice]


def of_quick_columns(
    pooled: Pooled, settings: Settings, design: Layout, rng: np.random.Generator
) -> dict[str, float]:
    """Test again, in short stretches, the columns of short memory. Return those that moved."""
    are_many = len(design.edges) > two_samples.BINS_OF_ROWS // _QUICK
    if not settings.ordered or settings.given or are_many:
        return {}
    longest = np.median(np.diff(design.edges)) / _QUICK / serial.MEMORIES_A_STRETCH
    quick = {
        name: memory
        for name, memory in pooled.memories.items()
        if _shows_its_memory(pooled.columns[name]) and memory.rows <= longest
    }
    short = two_samples.plan(
        pooled.sizes, None, [*quick.values()], settings.permutations, rng
    ).design
    if not (columns := encode({name: pooled.columns[name] for name in quick}, short.order)):
        return {}
    context = Context(columns, [], len(short.order), True, False, settings.backend)
    bins, battery = Bins(short.edges), Battery(context, families=[MarginFamily])
    pvalues = battery.examine(lambda probe: probe.tally(columns, bins), short).column_pvalues
    return {c.name: p for c, p in zip(columns, pvalues.tolist(), strict=True) if p <= _LEVEL}


def _shows_its_memory(column: Column) -> bool:
    """One of many labels may come back again and again, as a plane does, with no trace in ranks."""
    return column.form == "scalar" or (
        isinstance(column, Categories) and len(column.levels) <= FEW_VALUES
    )


def _turns_wild(before: Column, after: Column) -> bool:
    """Return whether many rows have gaps, far numbers or one value, as next to none had before."""
    least = max(_WILD_SHARE, _WILD_ROWS / len(after))
    if after.missing.mean() >= max(least, _WILD_RISE * before.missing.mean()):
        return True
    old, new = (side.identities()[~side.missing].astype(float) for side in (before, after))
    if not (len(old) and len(new)) or before.form not in ("scalar", "label"):
        return False
    usual, commonest = (
        np.unique(own, return_counts=True)[1].max() / len(own) for own in (old, new)
    )
    if commonest >= max(least, _WILD_RISE * usual):
        return True
    low, high = np.clip([old.min(), old.max()], -LARGEST_TO_SQUARE, LARGEST_TO_SQUARE)
    far = np.abs(new - (low + high) / 2) > (_WILD_RANGES + 0.5) * (high - low)
    return bool(before.form == "scalar" and far.mean() >= least)
