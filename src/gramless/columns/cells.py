"""A column cut into cells, so that its distribution is a short vector of counts.

Cells are fitted to rows whose labels aren't known, and can then place any other rows. Cell 0
holds the missing values.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, TypeAlias

import numpy as np
from scipy.special import ndtri

from gramless.columns import loops
from gramless.common import privacy
from gramless.common.cached import cached_property
from gramless.common.types import Bools, Floats, Ints

_QUANTILES, _FREQUENT_VALUES = 192, 128
"""These round figures keep a cell's rank within 1% of its rows', with fewer than 500 cells."""
_FEWEST_OUTLIERS = 5
"""Fewer rows can't give a p-value below 0.05, even if all are in one sample: 2⁻⁴ is 0.06."""
CENTRAL = 0.03
"""The median of one sample of 500 rows lies within about this many ranks of the pooled one."""
_CATEGORIES = 1000
"""This many categories get a cell each. It is a round figure that bounds the size of the counts."""
_ROUNDING = 2.0**-48
"""Values that are relatively closer are one value. It is 16 times the epsilon of a double."""


def commonest(counts: Ints, most: int, usable: Bools | bool = True) -> Ints:
    """Return the places of up to `most` usable counts, largest first. A tie keeps its order."""
    counts = counts * usable
    return np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), most)]


@dataclass(frozen=True, eq=False)
class Intervals:
    """Cells of numbers: narrow quantiles, narrower in the tails, and each frequent value."""

    lows: Floats
    """The least value in each cell after cell 0."""
    counts: Ints
    single: Bools
    """Whether each cell holds just one value."""
    gaps: Ints
    """The cells that a wide gap parts from the cell below."""
    ordered: ClassVar[Literal[True]] = True

    @classmethod
    def fit(cls, values: Floats) -> Intervals:
        ordered = np.sort(values[~np.isnan(values)])
        rows = len(ordered)
        with np.errstate(invalid="ignore", over="ignore"):
            sizes = np.abs(np.nan_to_num(ordered[:-1]))
            # Whole numbers that a float holds exactly are never one value, however long.
            ceilings = ordered[:-1] + _ROUNDING * sizes * ((sizes < 2**46) | (sizes > 2**53))
        starts = np.flatnonzero(np.r_[rows > 0, ordered[1:] > ceilings])
        cuts, gaps = np.arange(len(starts)), np.searchsorted(starts, _gaps(ordered))
        if len(starts) > _QUANTILES + 2 * _FREQUENT_VALUES:
            tail = np.geomspace(1, rows / _QUANTILES, 16)
            ranks = np.r_[np.linspace(0, rows, _QUANTILES, endpoint=False), tail, rows - tail]
            sizes = np.diff(starts, append=rows)
            frequent = commonest(sizes, _FREQUENT_VALUES, sizes > 2)
            cuts = np.r_[np.searchsorted(starts, ranks, "right") - 1, frequent, frequent + 1, gaps]
            cuts = np.unique(cuts[cuts < len(starts)])
        counts = np.r_[len(values) - rows, np.diff(starts[cuts], append=rows)]
        single = np.r_[False, np.diff(cuts, append=len(starts)) == 1]
        return cls(ordered[starts[cuts]], counts, single, np.searchsorted(cuts, gaps) + 1)

    def place(self, values: Floats) -> Ints:
        with np.errstate(over="ignore"):
            values = values.astype(self.lows.dtype, copy=False)
        if not len(self.lows):
            return np.zeros(len(values), np.int16)
        return self._search(values)

    @cached_property
    def _search(self) -> loops.IntervalSearch:
        return loops.IntervalSearch(self.lows[1:])

    @cached_property
    def ranks(self) -> Floats:
        """The mid-rank of each cell, between 0 and 1. That of missing values is ½."""
        present, rows = self.counts[1:], max(self.counts[1:].sum(), 1)
        # An empty cell at either end would otherwise have an infinite score.
        return np.append(0.5, (present.cumsum() - present / 2).clip(0.5, rows - 0.5) / rows)

    @cached_property
    def central(self) -> Ints:
        """The single values at or near the median, with which gaps are most often filled."""
        near = np.abs(self.ranks - 0.5) < self.counts / max(2 * self.counts[1:].sum(), 1) + CENTRAL
        return np.flatnonzero(near & self.single & (self.counts > 4) & (len(self.lows) > 7))

    @property
    def middle(self) -> int:
        """The commonest of the `central` cells, or 0 if there is none."""
        return int(max(self.central, key=self.counts.__getitem__, default=0))

    @cached_property
    def scores(self) -> Floats:
        """The normal quantile of each cell's rank."""
        return np.asarray(ndtri(self.ranks))

    def waves(self, count: int) -> Floats:
        """Return cos(kπ × rank) for k = 1 … `count`, as an array (cells, count)."""
        return np.cos(np.outer(self.ranks, np.pi * np.arange(1, count + 1)), dtype=np.float32)


def _gaps(ordered: Floats) -> Ints:
    """Return the places in either tail where the distance from the median at least doubles.

    Beyond such a gap lie sentinels such as −999, and values in the wrong unit.
    """
    quarter, found = len(ordered) // 4, []
    if quarter <= _FEWEST_OUTLIERS:
        return np.zeros(0, int)
    median = float(ordered[len(ordered) // 2])
    for upper, tail in (False, ordered[quarter::-1]), (True, ordered[-1 - quarter :]):
        with np.errstate(invalid="ignore", over="ignore"):
            far = np.abs(tail[: 1 - _FEWEST_OUTLIERS].astype(float) - median)
            wide = (far[1:] > 2 * (far[:-1] + far[0])) & (far[:-1] > _ROUNDING * abs(median))
        steps = np.flatnonzero(wide)[-3:]
        found.append(len(ordered) - quarter + steps if upper else quarter - steps)
    return np.concatenate(found)


@dataclass(frozen=True, eq=False)
class Levels:
    """A cell for each of the commonest categories, commonest first, and a last one for the rest."""

    names: list[str]
    counts: Ints
    ordered: ClassVar[Literal[False]] = False
    middle: ClassVar[int] = 0

    @classmethod
    def fit(cls, codes: Ints, levels: Any) -> Levels:
        # Ties go by first appearance, so that the cells don't depend on what categories are called.
        used, first, counts = np.unique(codes[codes >= 0], return_index=True, return_counts=True)
        kept = np.lexsort((first, -counts))[:_CATEGORIES]
        rest = counts.sum() - counts[kept].sum()
        return cls(list(levels[used[kept]]), np.r_[np.sum(codes < 0), counts[kept], rest])

    def place(self, codes: Ints, levels: Iterable[str]) -> Ints:
        known = {name: cell for cell, name in enumerate(self.names, 1)}
        cells = [known.get(level, len(known) + 1) for level in levels]
        return np.array([*cells, 0], np.int16)[codes]

    @cached_property
    def shown(self) -> list[str]:
        """What a report may say for each of the `names`."""
        return list(map(privacy.shown, self.names, self.counts[1:].tolist()))

    @property
    def common(self) -> int:
        """The number of categories that have 0.5% of the rows or more, and at least two."""
        return int(np.count_nonzero(self.counts[1:-1] >= max(2, self.counts.sum() // 200)))

    @property
    def single(self) -> Bools:
        return np.pad(np.ones(len(self.names), bool), 1)


Cells: TypeAlias = Intervals | Levels
