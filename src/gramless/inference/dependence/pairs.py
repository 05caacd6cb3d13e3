"""The pairs of a table's columns, and how strong each one's dependence is.

Each column is prepared once, for all the pairs that it is in.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gramless.columns.base import Column, Encoded
from gramless.common.types import Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.inference.dependence import loops, replicates, setting, variables
from gramless.inference.dependence.replicates import products
from gramless.inference.dependence.setting import Setting
from gramless.inference.dependence.spectrum import Spectrum
from gramless.inference.dependence.statistic import DependenceStatistic
from gramless.resampling import wandering

_MOST_FEATURE_PAIRS = 256
_MOST_WITNESS_FEATURE_PAIRS = 2**15
"""The most pairs of features in a test, and in a witness. They are round figures that trade detail
against time. A test gets fewer, as it pays for them in every replicate.
"""

_FOLDS = 4
"""The folds of cross-validation. It is a round figure: more would fit better, and take longer."""
_REGULARISATIONS = np.array([3, 0.1, 0.003])
"""Regularisations of kernel CCA, from nearly COCO to nearly the maximal correlation. They are a
coarse geometric grid, chosen by judgement.
"""
_MOST_STEPS = 40
"""The most steps of power iteration. Where it takes longer, the first two singular values are
within a few percent, and a mix of their vectors serves as well."""


class WitnessPair(NamedTuple):
    """A function of each variable, fitted so that the two correlate as strongly as they can."""

    strength: float
    """The correlation of f(x) with g(y), on rows that f and g were not fitted to."""
    f: Floats
    g: Floats
    """Each function's coefficients on its variable's features, fitted to all rows."""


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
        self._folds = [np.flatnonzero(where.units.labels % _FOLDS == k) for k in range(_FOLDS)]
        """The rows of each fold of cross-validation, which keeps the units whole."""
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

    def _witness(self, names: tuple[str, str]) -> tuple[Spectrum, Spectrum, WitnessPair]:
        """Fit the pair's witness functions, without the rows in which both columns are missing.

        Those rows would give a strength of 1, however unrelated the columns' values.
        """
        first, second = (setting.of(self.prepared[name]) for name in names)
        x, y = replicates.within_budget(first, second, _MOST_WITNESS_FEATURE_PAIRS)
        both = self.columns[names[0]].column.missing & self.columns[names[1]].column.missing
        folds = [fold[~both[fold]] for fold in self._folds] if both.any() else self._folds
        return x, y, _fitted_witnesses(x, y, folds)


def _pearson(x: Column, y: Column) -> float | None:
    """Return Pearson's r over the rows where both are finite numbers, or None if undefined."""
    if x.scalars is None or y.scalars is None:
        return None
    present = np.isfinite(x.scalars) & np.isfinite(y.scalars)
    first, second = (values[present].astype(float) for values in (x.scalars, y.scalars))
    if not present.any() or any(v.min() == v.max() for v in (first, second)):
        return None
    return float(np.corrcoef(*(v / np.abs(v).max() for v in (first, second)))[0, 1])


def _fitted_witnesses(x: Spectrum, y: Spectrum, folds: Sequence[Ints]) -> WitnessPair:
    """Fit the witness functions by kernel CCA, and measure them by cross-validation.

    Each fold is held out in turn, and the regularisation that does best is kept.
    """
    if len(folds := [fold for fold in folds if len(fold)]) < 2:
        return WitnessPair(0.0, np.zeros(x.width), np.zeros(y.width))
    sizes = np.array(list(map(len, folds)))[:, None, None]
    counts = [np.array([v.counts(fold) for fold in folds]) for v in (x, y)]
    sums = [own @ v.table for own, v in zip(counts, (x, y), strict=True)]
    together = np.array([products(x, y, fold) for fold in folds])
    each = (together - sums[0][:, :, None] * sums[1][:, None] / sizes).astype(np.float32)
    whole = each.sum(axis=0)
    ridges = _REGULARISATIONS[:, None] / 4
    left, right = (np.sqrt(v.importance / (v.importance + ridges), dtype="f4") for v in (x, y))
    fits = np.concatenate([whole - each, whole[None]])[:, None]
    f, g = _leading_pair(fits * (left[:, :, None] * right[:, None]))
    f, g = f * left, g * right

    (of_f, of_ff), (of_g, of_gg) = _moments(x, f[:-1], counts[0]), _moments(y, g[:-1], counts[1])
    rows, of_fg = sizes.sum(), ((f[:-1] @ together) * g[:-1]).sum(axis=(0, 2))
    spreads = [
        (sq - s * s / rows) * (s * s / rows < (1 - 1e-9) * sq)
        for s, sq in ((of_f, of_ff), (of_g, of_gg))
    ]
    strengths = _ratio(of_fg - of_f * of_g / rows, *spreads)
    best = int(strengths.argmax())
    return WitnessPair(max(float(strengths[best]), 0.0), f[-1, best], g[-1, best])


def _moments(variable: Spectrum, functions: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Return the sums of the functions and of their squares, each fold with its own functions."""
    flat = variable.table @ functions.reshape(-1, variable.width).T
    values = flat.T.reshape(*functions.shape[:2], -1).astype(float)
    weighted = values * counts[:, None]
    return weighted.sum(axis=(0, 2)), (weighted * values).sum(axis=(0, 2))


def _ratio(xy: Floats, xx: Floats, yy: Floats) -> Floats:
    return np.asarray(np.clip(xy / np.where(xx * yy > 0, np.sqrt(xx * yy), np.inf), -1, 1))


def _leading_pair(matrices: Floats) -> tuple[Floats, Floats]:
    """Return each matrix's first singular vectors, with signs that agree with the last one's."""
    flat = np.ascontiguousarray(matrices.reshape(-1, *matrices.shape[-2:]))
    longest_rows = np.einsum("kij,kij->ki", flat, flat).argmax(axis=1)
    left = np.eye(flat.shape[1], dtype=np.float32)[longest_rows]
    found = left, np.zeros((len(flat), flat.shape[2]), np.float32)
    loops.iterate_to_leading_pairs(flat, flat.transpose(0, 2, 1).copy(), _MOST_STEPS, *found)
    f, g = (vectors.reshape(*matrices.shape[:-2], -1) for vectors in found)
    flipped = (f * f[-1]).sum(axis=-1, keepdims=True) < 0
    return np.where(flipped, -f, f), np.where(flipped, -g, g)
