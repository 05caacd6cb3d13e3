"""A metric with its standard error, from the scatter between bins of independent rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.explain.impact.scorer import ModelScorer

BINS = 64
"""The scatter of this many bins gives a standard error to within 9%."""


class Estimate(NamedTuple):
    """A value, and how much each bin moves it. The difference of two has the right error."""

    value: float
    effects: Floats

    @property
    def error(self) -> float:
        """The standard error. For a mean, it is that of the jackknife over the bins."""
        return float(np.linalg.norm(self.effects))

    def minus(self, other: Estimate) -> Estimate:
        return Estimate(self.value - other.value, self.effects - other.effects)


class MeanSums(NamedTuple):
    """The mean over some rows of the sums that a metric is made of, and how each bin moves it."""

    centre: Floats
    deviations: Floats

    @classmethod
    def of(
        cls,
        scorer: ModelScorer,
        outcomes: Floats,
        guess: Floats,
        bins: Ints,
        weights: Floats | None = None,
    ) -> MeanSums:
        """`bins` gives each row a number below `BINS`. Rows that aren't independent share a bin."""
        weights = np.ones(len(bins)) if weights is None else weights
        members = (np.flatnonzero(bins == k) for k in range(BINS))
        sums = np.array([scorer.sums(outcomes[own], guess[own], weights[own]) for own in members])
        sizes = np.bincount(bins, weights, BINS)
        centre, filled = sums.sum(axis=0) / sizes.sum(), max(int(np.count_nonzero(sizes)), 2)
        scale = np.sqrt(filled / (filled - 1)) / sizes.sum()
        return cls(centre, scale * (sums - sizes[:, None, None] * centre))

    def plus(self, other: MeanSums, times: float) -> MeanSums:
        return MeanSums(*(own + times * its for own, its in zip(self, other, strict=True)))

    def metric(self, scorer: ModelScorer) -> Estimate:
        value = scorer.value(self.centre)
        moved = np.array([scorer.value(self.centre + own) for own in self.deviations])
        return Estimate(value, np.nan_to_num(moved - value))
