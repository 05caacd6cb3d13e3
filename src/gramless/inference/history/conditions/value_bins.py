"""Bins of a column's values that are fixed once, so that every later period falls into them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gramless.columns.cells import commonest
from gramless.common.types import Floats, Ints
from gramless.features.profile import FEWEST_COMMON
from gramless.features.sketches import Hashes
from gramless.inference.history.summaries.values import Values

_MOST_VALUES = 128
"""The values that get a bin of their own. It is a round figure that bounds a model's features."""


@dataclass(frozen=True, eq=False)
class ValueBins:
    """There is a bin for gaps, for rare labels, for each common value, and for each interval."""

    column: str
    common: Hashes
    edges: Floats

    @classmethod
    def of(cls, name: str, cells: Values, intervals: int) -> ValueBins:
        """Among many numbers, only one that would fill an interval counts as common."""
        hashes, first, counts = np.unique(cells.hashes, return_index=True, return_counts=True)
        is_label = np.isnan(cells.numbers[first]) | (len(hashes) <= _MOST_VALUES // 2)
        usable = (hashes > 0) & (counts >= FEWEST_COMMON)
        usable &= is_label | (counts * intervals > counts.sum())
        common = np.sort(hashes[commonest(counts, _MOST_VALUES, usable)])
        rest = cells.numbers[np.isfinite(cells.numbers) & ~np.isin(cells.hashes, common)]
        steps = max(intervals * len(rest) // len(cells.hashes), 1)
        edges = np.unique(np.sort(rest)[np.arange(1, steps) * len(rest) // steps])
        return cls(name, common, edges)

    def __len__(self) -> int:
        return 3 + len(self.common) + len(self.edges)

    def place(self, columns: Mapping[str, Values], rows: int) -> Ints:
        """Return the bin of each row. A column that is gone counts as missing."""
        if (cells := columns.get(self.column)) is None:
            return np.zeros(rows, int)
        return np.select(
            [cells.hashes == 0, np.isin(cells.hashes, self.common), np.isnan(cells.numbers)],
            [0, 2 + self.common.searchsorted(cells.hashes), 1],
            2 + len(self.common) + self.edges.searchsorted(cells.numbers),
        )
