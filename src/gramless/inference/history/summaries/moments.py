"""Sums of products of the columns' features, from which a period's relations can be estimated.

`Relations` needs all of a period's rows at once, for its ranks and its neighbours. These sums add
up over pieces of any size, as the features are fixed when the first piece comes. A number's
features are smooth functions of its rank among the numbers known by then. Its normal score in the
whole period is later fitted as a combination of those, which gives the sums that relations need.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from gramless.columns.cells import commonest
from gramless.common.cached import cached_property
from gramless.common.types import Bools, Floats, Ints
from gramless.features import scores
from gramless.features.profile import FEWEST_COMMON, Profile
from gramless.features.sketches import Hashes, Histogram
from gramless.inference.history.summaries import relations
from gramless.inference.history.summaries.ranking import are_few_and_whole
from gramless.inference.history.summaries.values import Values

_WAVES = np.arange(1, 6)
"""The gap between two ranks u and v is the sum over k of 2 (cos πku − cos πkv)² / (πk)². Five
terms leave out a tenth of it, for random rows and for unrelated neighbours alike."""
_PRESENT, _SQUARE, _SCORE, _SMOOTH = 0, 1, 2, 3 + len(_WAVES)
"""A number's features are 1, the sum of the squares of its waves, its score and then its waves."""
_KNOTS, _REACH, _STEPS = 24, 2.7, 16
"""A score is interpolated between 24 knots out to 2.7, which is one row in 300. It is then rounded
to a sixteenth, which hides the number itself and takes only 0.0003 off a correlation."""
_MOST_LEVELS, _LEVELS_A_PANEL = 128, 640
"""The values of a column, and of a panel, that get a feature. The sums then take at most 2 MB."""


@dataclass(frozen=True, eq=False)
class Basis:
    """The features of one column: those of a number if it has knots, and a flag for each level."""

    knots: Floats
    scores: Floats
    levels: Hashes

    @classmethod
    def of(cls, profile: Profile, most_levels: int) -> Basis:
        sample, numbers = profile.distinct, profile.numbers
        levels = sample.hashes[
            commonest(sample.counts, most_levels, sample.counts >= FEWEST_COMMON)
        ]
        levels = np.sort(levels if _has_levels(profile) else levels[:0])
        if not profile.is_numeric:
            return cls(np.zeros(0), np.zeros(0), levels)
        numbers = numbers.blurred() if profile.has_long_numbers else numbers
        ordered = numbers.quantiles(np.linspace(0, 1, 512)).clip(-1e100, 1e100)
        return cls(*scores.at_knots(ordered, _KNOTS, _REACH), levels)

    @property
    def is_numeric(self) -> bool:
        return len(self.knots) > 0

    @property
    def width(self) -> int:
        return _SMOOTH * self.is_numeric + len(self.levels)

    def features(self, cells: Values) -> Floats:
        """Return an array (features, rows), which is 0 where a row has no value."""
        flags = self.levels[:, None] == cells.hashes
        return np.vstack([self.smooth(cells.numbers), flags]) if self.is_numeric else flags

    def smooth(self, numbers: Floats) -> Floats:
        known = numbers == numbers
        scaled = self.scaled(np.where(known, numbers, self.knots[0]))
        ends = self.scaled(self.knots)
        # Beyond the knots, a score goes on rising, but ever more slowly.
        score = np.interp(scaled, ends, self.scores) + np.arcsinh(
            scaled - scaled.clip(*ends[[0, -1]])
        )
        score = ((score * _STEPS).round() / _STEPS).astype(np.float32)
        turns = _WAVES[:, None].astype(np.float32)
        waves = np.cos(turns * (np.float32(np.pi) * ndtr(score))) / turns
        return np.asarray(np.vstack([known, np.square(waves).sum(axis=0), score, waves]) * known)

    def scaled(self, numbers: Floats) -> Floats:
        """Return the numbers about their middle, in units of roughly their spread."""
        middle = self.knots[len(self.knots) // 2]
        spread = (self.knots[-1] - self.knots[0]) / (2 * _REACH) or abs(middle) or 1
        return np.asarray(((numbers.clip(-1e100, 1e100) - middle) / spread).clip(-1e100, 1e100))

    def fit_scores(self, numbers: Histogram) -> tuple[Floats, float]:
        """Return the weights of the smooth features that give these numbers their normal scores.

        The share of the scores' variance that this leaves unexplained comes with them.
        """
        shares = numbers.counts / numbers.total
        wanted, features = (
            ndtri(shares.cumsum() - shares / 2),
            self.smooth(numbers.bounds.mean(axis=0)),
        )
        gram = features * shares @ features.T + 1e-5 * np.eye(_SMOOTH)
        weights = np.linalg.solve(gram, features @ (shares * wanted))
        variance = shares @ (wanted - shares @ wanted) ** 2
        return weights, float(shares @ (wanted - weights @ features) ** 2 / (variance or 1))


def is_discrete(profile: Profile) -> bool:
    """Return whether the values are labels, or a few whole numbers."""
    kind, distinct = profile.kind, profile.distinct.distinct
    return not profile.is_numeric or are_few_and_whole(kind, distinct, profile.known_numbers)


@dataclass(frozen=True, eq=False)
class Moments:
    """The sums for one panel, of 1, a flag for each missing column, and each basis in turn."""

    panel: str
    names: list[str]
    bases: list[Basis]
    products: Floats
    """The upper triangle of the sum of the features' outer products."""
    regressed: Ints
    """The numeric columns that are seldom missing."""
    raw: Floats
    """The like sum for 1 and those columns' scaled numbers, over the rows that have them all."""

    @classmethod
    def empty(cls, panel: str, profiles: Mapping[str, Profile]) -> Moments:
        """Fix the features by what is known of each column."""
        discrete = sum(map(_has_levels, profiles.values()))
        most = min(_MOST_LEVELS, _LEVELS_A_PANEL // max(discrete, 1))
        bases = [Basis.of(one, most) for one in profiles.values()]
        regressed = np.flatnonzero([_is_regressed(one) for one in profiles.values()])
        width = 1 + len(bases) + sum(one.width for one in bases)
        products = np.zeros(width * (width + 1) // 2, np.float32)
        raw = np.zeros((len(regressed) + 1,) * 2)
        return cls(panel, list(profiles), bases, products, regressed, raw)

    def added(self, columns: Sequence[Values], rows: int) -> Moments:
        """Add a sample of the panel's columns, which stands for so many rows."""
        ones = np.ones(len(columns[0].hashes), np.float32)
        each = (basis.features(cells) for basis, cells in zip(self.bases, columns, strict=True))
        features = np.vstack([ones, *(one.hashes == 0 for one in columns), *each], dtype=np.float32)
        raw = np.vstack([ones, *(self.bases[k].scaled(columns[k].numbers) for k in self.regressed)])
        raw, weight = raw[:, ~np.isnan(raw).any(axis=0)], rows / len(ones)
        products = self.products + np.float32(weight) * (features @ features.T)[self._upper]
        return replace(self, products=products, raw=self.raw + weight * raw @ raw.T)

    def without_lone_rows(self) -> Moments:
        """Forget the levels that only one row has, as their sums would describe that row."""
        square, lone = self._square(), np.zeros(self._edges[-1], bool)
        for own in map(self._levels, range(len(self.names))):
            lone[own] = square[0, own] < 1.5
        square[lone], square[:, lone] = 0, 0
        return replace(self, products=square[self._upper].astype(np.float32))

    def estimates(self, profiles: Sequence[Profile], sampled: int) -> Estimates:
        """Return what `sampled` of the rows would show, given the profiles of all the rows."""
        square, columns = self._square(), len(self.names)
        scale = sampled / square[0, 0]
        square *= scale
        weights, misfits = np.zeros((len(square), columns)), np.full(columns, np.nan)
        for k, (basis, profile) in enumerate(zip(self.bases, profiles, strict=True)):
            if basis.is_numeric and profile.is_numeric:
                weights[self._smooth(k), k], misfits[k] = basis.fit_scores(profile.numbers)
        sums = square @ weights
        covariance = weights.T @ sums - np.outer(sums[0], sums[0]) / sampled
        levels = np.concatenate([np.arange(len(square))[self._levels(k)] for k in range(columns)])
        # A label has no score, so it takes the count of all rows, only to avoid dividing by 0.
        present = [self._edges[k] * one.is_numeric for k, one in enumerate(self.bases)]
        known, missing = square[levels][:, present], slice(1, 1 + columns)
        with np.errstate(divide="ignore", invalid="ignore"):
            spreads = np.sqrt(covariance.diagonal())
            return Estimates(
                *self._gaps(square, [_unequal_neighbours(one, sampled) for one in profiles]),
                (covariance / np.outer(spreads, spreads)).clip(-1, 1),
                misfits,
                self._off_the_line(profiles, scale),
                square[missing, missing],
                square[0, levels],
                np.where(known >= relations.SEGMENT_ROWS, sums[levels] / known, np.nan),
                square[levels, missing] / square[levels, :1],
            )

    def _gaps(self, square: Floats, unequal: Sequence[float]) -> tuple[Floats, Floats, Floats]:
        """Return the gaps, the rows that show them, and how far they rest on smooth features.

        A gap is the share of one column's variance that another leaves, if the variance is that of
        a number's waves or a label's flags. For neighbours that are equal, it is the variance
        within the levels. For `unequal` ones, it is what a smooth regression leaves.
        """
        parts, present, squares = np.zeros((3, len(square), len(self.names)))
        for k, basis in enumerate(self.bases):
            if basis.is_numeric:
                start = self._edges[k]
                parts[start + _SCORE + _WAVES, k] = 1
                present[start + _PRESENT, k] = squares[start + _SQUARE, k] = 1
            else:
                parts[self._levels(k), k] = present[self._levels(k), k] = 1
                squares[self._levels(k), k] = 1
        counts, sizes = square @ present, square @ squares
        variances = (sizes[0] - square[0] ** 2 @ parts / counts[0]) / (counts[0] - 1)
        centred = square - counts @ parts.T * square[0] / (parts @ counts[0]).clip(1e-9)
        (left, pairs), smooth = np.zeros((2, 2, *[len(self.names)] * 2)), np.ones(len(self.names))
        for k, basis in enumerate(self.bases):
            own = self._levels(k)
            within = sizes[own] - square[own] ** 2 @ parts / counts[own].clip(1e-9)
            left[0, k], pairs[0, k] = within.sum(axis=0), (counts[own] - 1).clip(0).sum(axis=0)
            if len(basis.levels) or not basis.is_numeric:
                smooth[k] = unequal[k] * basis.is_numeric
            if basis.is_numeric:
                own, start = self._smooth(k), self._edges[k]
                gram = square[own, own] + 1e-4 * np.eye(_SMOOTH)
                explained = (centred[own] * np.linalg.solve(gram, centred[own])).sum(axis=0) @ parts
                # Rows that lack the other column count as its mean, which waters the fit down.
                explained *= square[0, start] / counts[start]
                left[1, k] = variances * counts[start] - explained
                pairs[1, k] = counts[start] - _SMOOTH
        each = np.where(pairs >= relations.FEWEST_ROWS, (left / pairs / variances).clip(0), np.nan)
        weights = np.stack([1 - smooth, smooth])[:, :, None]
        found = np.where(weights > 0, weights * each, 0).sum(axis=0)
        np.fill_diagonal(found, np.nan)
        rows = (weights * pairs).sum(axis=0).max(axis=1).clip(0)
        return np.where(np.isfinite(found), found, np.nan), rows, smooth

    def _off_the_line(self, profiles: Sequence[Profile], scale: float) -> Floats:
        """The linear regressions are those of all the rows at once, to within rounding."""
        found, rows = np.full(len(self.names), np.nan), self.raw[0, 0]
        is_varied = np.array([one.distinct.distinct > 1 for one in profiles])
        wanted = np.flatnonzero(is_varied & [_is_regressed(one) for one in profiles])
        if set(wanted) - set(self.regressed) or not relations.can_be_regressed(
            rows * scale, len(wanted)
        ):
            return found
        means = self.raw[0, own := 1 + self.regressed.searchsorted(wanted)] / rows
        covariance = self.raw[np.ix_(own, own)] / rows - np.outer(means, means)
        varies = covariance.diagonal() > 1e-12 * means**2
        spreads = np.sqrt(covariance.diagonal()[varies])
        correlations = covariance[np.ix_(varies, varies)] / np.outer(spreads, spreads)
        found[wanted[varies]] = relations.off_the_line(correlations)
        return found

    @cached_property
    def _edges(self) -> list[int]:
        return [*np.cumsum([1 + len(self.bases), *(one.width for one in self.bases)]).tolist()]

    @property
    def _upper(self) -> Bools:
        return ~np.tri(self._edges[-1], k=-1, dtype=bool)

    def _square(self) -> Floats:
        found = np.empty((self._edges[-1],) * 2)
        found[self._upper] = found.T[self._upper] = self.products
        return found

    def _smooth(self, column: int) -> slice:
        return slice(self._edges[column], self._edges[column] + _SMOOTH)

    def _levels(self, column: int) -> slice:
        return slice(
            self._edges[column + 1] - len(self.bases[column].levels), self._edges[column + 1]
        )


def _has_levels(profile: Profile) -> bool:
    return is_discrete(profile) or profile.is_identifier


def _unequal_neighbours(profile: Profile, sampled: int) -> float:
    """Return the share of neighbours in a sorted sample of the rows that have unequal values."""
    sample, share = profile.distinct, sampled / profile.rows
    if not profile.is_numeric:
        return 0
    distinct = sample.distinct * np.mean(1 - (1 - min(share, 1)) ** sample.counts)
    return float(np.clip((distinct - 1) / max(profile.present * share - 1, 1), 0, 1))


def _is_regressed(profile: Profile) -> bool:
    return profile.is_numeric and 1 - profile.numbers.total / profile.rows < relations.MOST_MISSING


class Estimates(NamedTuple):
    """What `Moments` show of a panel. The levels are those of all its columns in turn."""

    gaps: Floats
    neighbours: Floats
    smoothness: Floats
    """The weight that smooth features have in each column's gaps, beside its levels."""
    correlations: Floats
    misfits: Floats
    """The share of the variance of each column's normal scores that its features miss."""
    off_the_line: Floats
    both_missing: Floats
    level_rows: Floats
    level_scores: Floats
    level_missing: Floats
    """The mean score of each column in each level, and its share missing."""
