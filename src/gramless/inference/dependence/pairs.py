"""The pairs of a table's columns, and how strong each one's dependence is.

Each column is prepared once, for all the pairs that it is in.
"""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.types import Bools, Floats
from gramless.engine.schedule import in_parallel, serial_blas
from gramless.inference.dependence import many, replicates, setting, strength, variables
from gramless.inference.dependence.setting import Setting
from gramless.inference.dependence.spectrum import Spectrum
from gramless.inference.dependence.statistic import DependenceStatistic
from gramless.inference.dependence.strength import Folds, WitnessPair
from gramless.resampling import wandering
from gramless.resampling.grid import SamplingUnits

_MOST_FEATURE_PAIRS = 256
_MOST_WITNESS_FEATURE_PAIRS = 2**15
"""The most pairs of features in a test, and in a witness. They are round figures that trade detail
against time. A test gets fewer, as it pays for them in every replicate.
"""


class PreparedPairs:
    """The prepared columns of a table, from which any pair's statistic and strength are built."""

    def __init__(
        self,
        columns: Mapping[str, Encoded],
        named: Sequence[tuple[str, str]],
        where: Setting,
        rng: np.random.Generator,
    ) -> None:
        self.columns, self.where, self._named = columns, where, named
        self._seed = int(rng.integers(2**62))
        streams = dict(zip(sorted(columns), rng.spawn(len(columns)), strict=True))
        prepared = in_parallel(lambda n: where.prepare([columns[n]], streams[n]), list(columns))
        self.prepared = dict(zip(columns, prepared, strict=True))
        where.note_fits(self.prepared)
        self._folds = Folds(where.units.labels)
        self._gaps = {n: gaps for n, c in columns.items() if (gaps := c.column.missing).any()}
        steps = {
            name: variables.encode(name, wandering.steps(columns[name].column), streams[name])
            for name in where.wandering
        }
        self.steps = {name: where.prepare([own], streams[name]) for name, own in steps.items()}

    def pvalues(self, alpha: float) -> Floats:
        """Return each pair's p-value, as fine as a false discovery rate of `alpha` needs."""
        full, fewer = partial(self._statistic, self.where.units), self.where.coarse_units()
        coarse = None if fewer is None else partial(self._statistic, fewer)
        return many.pvalues(full, len(self._named), alpha, coarse)

    def _statistic(self, units: SamplingUnits, pair: int) -> DependenceStatistic:
        both_wander = self.steps.keys() >= set(self._named[pair])
        x, y = ((self.steps if both_wander else self.prepared)[name] for name in self._named[pair])
        found = self.where.replicates(x, y, _MOST_FEATURE_PAIRS, units)
        return DependenceStatistic(found, self._seed + pair)

    def size(self, names: tuple[str, str]) -> tuple[float, float | None, float]:
        """Return the pair's strength, Pearson's r, and the share of rows that lack both."""
        x, y = (self.columns[name].column for name in names)
        both = self._missing_in_both(names)
        missing = 0.0 if both is None else np.count_nonzero(both) / len(both)
        return self._witness(names, both)[2].strength, strength.pearson(x, y), missing

    def witnesses(self, names: tuple[str, str]) -> tuple[Floats, Floats]:
        """Return f(x) and g(y) in every row, with NaN where both columns are missing."""
        both = self._missing_in_both(names)
        with serial_blas():
            x, y, found = self._witness(names, both)
            f, g = x.values(found.f), y.values(found.g)
        if both is not None:
            f[both] = g[both] = np.nan
        return f, g

    def _missing_in_both(self, names: tuple[str, str]) -> Bools | None:
        """Return which rows lack both columns, or None if none does."""
        if not all(name in self._gaps for name in names):
            return None
        both = self._gaps[names[0]] & self._gaps[names[1]]
        return both if both.any() else None

    def _witness(
        self, names: tuple[str, str], both: Bools | None
    ) -> tuple[Spectrum, Spectrum, WitnessPair]:
        """Fit the pair's witness functions, without the rows in which `both` columns are missing.

        Those rows would give a strength of 1, however unrelated the columns' values.
        """
        first, second = (setting.of(self.prepared[name]) for name in names)
        x, y = replicates.within_budget(first, second, _MOST_WITNESS_FEATURE_PAIRS)
        folds = self._folds if both is None else Folds(self.where.units.labels, ~both)
        return x, y, folds.fitted_witnesses(x, y)
