"""The covariances between two variables' features: as observed, and as if they were independent.

Both schemes add up sums over bins of rows, so a replicate costs nothing that grows with the rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from operator import iadd
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from gramless.common.types import Floats, Ints
from gramless.engine.schedule import stop_if_cancelled
from gramless.inference.dependence import loops
from gramless.inference.dependence.spectrum import Spectrum
from gramless.resampling.grid import SamplingUnits

_ENTRIES_AT_ONCE = 2**20
"""A cache budget: this many features in single precision take 4 MB."""
_CELLS_A_ROW, _MOST_DENSE_FEATURES = 4, 32
"""A contingency table stands in for the rows if it has up to this many cells a row, and a dense
product for a sparse one up to this many features. Both are chosen by judgement."""
_BOOTSTRAP_BINS = 256
"""The bins whose signs are flipped. It is a round figure: more cost time in every replicate."""


class Replicates(ABC):
    """A way to draw the covariances that two variables' features would have if independent.

    They come as (replicates, features of x, features of y), in single precision.
    """

    x: Spectrum
    y: Spectrum
    preference_for_smooth: ClassVar[float]
    """How strongly a test should favour the smoothest features."""

    @abstractmethod
    def observed(self) -> Floats: ...

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Floats: ...


class BinPermutations(Replicates):
    """The rows of y change places, a bin at a time. The level is exact.

    After Domingo-Enrich, Dwivedi and Mackey, "Cheap permutation testing" (2025). They swap rows
    within pairs, which keeps half of the information. Permuting s bins keeps 1 − 1/s of it, and
    needs the sums for each bin of x beside each bin of y: one matrix product.
    """

    preference_for_smooth = 1

    def __init__(self, x: Spectrum, y: Spectrum, units: SamplingUnits) -> None:
        self.x, self.y, (depth, bins) = x, y, units.grid.shape
        x, y = _dense_if_narrow(x), _dense_if_narrow(y)
        parts = (
            _product(*(v.features(rows.ravel()).reshape(len(rows), -1) for v in (x, y)))
            for rows in _runs(units.grid, bins * (_entries_a_row(x) + _entries_a_row(y)))
        )
        blocks = reduce(iadd, parts).reshape(bins, x.width, bins, y.width).transpose(0, 2, 1, 3)
        self._bins, self._blocks = bins, np.ascontiguousarray(blocks).reshape(bins, bins, -1)
        self._rows = np.float32(bins * depth)
        means = (v.counts(units.grid.ravel()) @ v.table / self._rows for v in (x, y))
        self._product_of_means = np.outer(*means).astype(np.float32).ravel()

    def observed(self) -> Floats:
        return self._under(np.arange(self._bins)[None])

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self._under(rng.permuted(np.tile(np.arange(self._bins), (count, 1)), axis=1))

    def _under(self, orders: Ints) -> Floats:
        sums = np.zeros((len(orders), self._blocks.shape[2]), np.float32)
        loops.add_blocks(self._blocks, orders, sums)
        sums /= self._rows
        sums -= self._product_of_means
        return np.asarray(sums).reshape(len(orders), self.x.width, -1)


class WildBootstrap(Replicates):
    """Each bin's products change sign at random: a wild bootstrap, for features that are residuals.

    Unlike a permutation, it allows that both residuals may be large in the same rows.
    """

    preference_for_smooth = (
        3  # Rough features of residuals are mostly the errors of the regressions.
    )

    def __init__(self, x: Spectrum, y: Spectrum, units: SamplingUnits, spread: float) -> None:
        self.x, self.y, self._spread = x, y, spread
        bins = units.labels % _BOOTSTRAP_BINS
        members = np.split(np.argsort(bins, kind="stable"), np.bincount(bins).cumsum()[:-1])
        sums = [x.features(rows).T @ y.features(rows) for rows in members]
        self._sums = np.reshape(sums, (len(sums), -1)) / len(bins)

    def observed(self) -> Floats:
        return self._under(np.ones((1, len(self._sums))))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        return self._under(rng.choice([-self._spread, self._spread], (count, len(self._sums))))

    def _under(self, signs: Floats) -> Floats:
        return (signs.astype(np.float32) @ self._sums).reshape(len(signs), self.x.width, -1)


def covariances(x: Spectrum, y: Spectrum, rows: Ints) -> Floats:
    """Return the covariances between the features of x and of y, over the given rows."""
    means = (v.counts(rows) @ v.table / len(rows) for v in (x, y))
    return np.asarray(products(x, y, rows) / len(rows) - np.outer(*means))


def products(x: Spectrum, y: Spectrum, rows: Ints) -> Floats:
    """Return the sums of the products of each feature of x with each of y, over the given rows."""
    height, width = x.table.shape[0], y.table.shape[0]
    if height * width <= _CELLS_A_ROW * len(rows):
        pairs = x.index[rows].astype(np.intp) * width + y.index[rows]
        together = np.bincount(pairs, minlength=height * width).reshape(height, width)
        return np.asarray(x.table.T @ together.astype(np.float32) @ y.table, float)
    parts = (
        _product(x.features(r), y.features(r))
        for r in _runs(rows, _entries_a_row(x) + _entries_a_row(y))
    )
    return sum(parts, np.zeros((x.width, y.width)))


def within_budget(x: Spectrum, y: Spectrum, budget: int) -> tuple[Spectrum, Spectrum]:
    """Keep the leading features of each that lose the least, within `budget` pairs of them."""
    firsts = np.arange(1, min(x.width, budget) + 1)
    seconds = np.minimum(budget // firsts, y.width)
    best = (x.importance.cumsum()[firsts - 1] * y.importance.cumsum()[seconds - 1]).argmax()
    return x.leading(firsts[best]), y.leading(seconds[best])


def _runs(rows: Ints, entries_each: int) -> Iterator[Ints]:
    step = max(1, _ENTRIES_AT_ONCE // entries_each)
    for start in range(0, len(rows), step):
        stop_if_cancelled()
        yield rows[start : start + step]


def _entries_a_row(spectrum: Spectrum) -> int:
    return 4 if sparse.issparse(spectrum.table) else spectrum.width


def _dense_if_narrow(spectrum: Spectrum) -> Spectrum:
    if not sparse.issparse(spectrum.table) or spectrum.width > _MOST_DENSE_FEATURES:
        return spectrum
    return replace(spectrum, table=spectrum.table.toarray())


def _product(left: Any, right: Any) -> Floats:
    found = left.T @ right
    return np.asarray(found.toarray() if sparse.issparse(found) else found)
