"""The pairs of a table's columns. Each column is prepared once, for all the pairs that it is in."""

from collections.abc import Mapping, Sequence

import numpy as np

from gramless.columns.base import Column, Encoded
from gramless.common.types import Floats
from gramless.engine.schedule import in_parallel
from gramless.inference.dependence import replicates, setting, strength, variables
from gramless.inference.dependence.setting import Setting
from gramless.inference.dependence.spectrum import Spectrum
from gramless.inference.dependence.statistic import DependenceStatistic
from gramless.resampling import wandering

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
        self._seed = int(rng.integers(2**63))
        streams = dict(zip(sorted(columns), rng.spawn(len(columns)), strict=True))
        prepared = in_parallel(lambda n: where.prepare([columns[n]], streams[n]), list(columns))
        self.prepared = dict(zip(columns, prepared, strict=True))
        where.note_fits(self.prepared)
        self._folds = strength.folds_of(where.units.labels)
        steps = {
            name: variables.encode(name, wandering.steps(columns[name].column), streams[name])
            for name in where.wandering
        }
        self.steps = {name: where.prepare([own], streams[name]) for name, own in steps.items()}

    def statistic(self, pair: int) -> DependenceStatistic:
        both_wander = self.steps.keys() >= set(self._named[pair])
        x, y = ((self.steps if both_wander else self.prepared)[name] for name in self._named[pair])
        pilot = np.random.default_rng([self._seed, pair])
        return DependenceStatistic(self.where.replicates(x, y, _MOST_FEATURE_PAIRS), pilot)

    def size(self, names: tuple[str, str]) -> tuple[float, float | None, float]:
        """Return the pair's strength, Pearson's r, and the share of rows that lack both."""
        x, y = (self.columns[name].column for name in names)
        missing = float(np.mean(x.missing & y.missing))
        return self._witness(names)[2].strength, _pearson(x, y), missing

    def witnesses(self, names: tuple[str, str]) -> tuple[Floats, Floats]:
        """Return f(x) and g(y) in every row, with NaN where both columns are missing."""
        x, y, found = self._witness(names)
        both = self.columns[names[0]].column.missing & self.columns[names[1]].column.missing
        f, g = (np.where(both, np.nan, v.values(w)) for v, w in ((x, found.f), (y, found.g)))
        return f, g

    def _witness(self, names: tuple[str, str]) -> tuple[Spectrum, Spectrum, strength.WitnessPair]:
        """Fit the pair's witness functions, without the rows in which both columns are missing.

        Those rows would give a strength of 1, however unrelated the columns' values.
        """
        first, second = (setting.of(self.prepared[name]) for name in names)
        x, y = replicates.within_budget(first, second, _MOST_WITNESS_FEATURE_PAIRS)
        both = self.columns[names[0]].column.missing & self.columns[names[1]].column.missing
        folds = [fold[~both[fold]] for fold in self._folds] if both.any() else self._folds
        return x, y, strength.witness(x, y, folds)


def _pearson(x: Column, y: Column) -> float | None:
    """Return Pearson's r over the rows where both are finite numbers, or None if undefined."""
    if x.scalars is None or y.scalars is None:
        return None
    present = np.isfinite(x.scalars) & np.isfinite(y.scalars)
    first, second = (values[present].astype(float) for values in (x.scalars, y.scalars))
    if not present.any() or any(v.min() == v.max() for v in (first, second)):
        return None
    return float(strength.correlation(*(v / np.abs(v).max() for v in (first, second))))
