"""A value that many targets have, such as 0, and that a law with a density gives no chance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gramless.common.types import Floats

LEAST_SHARE = 0.05
"""A 95% interval may miss a value that is any rarer."""
_MOST_BINS, _ROWS_A_BIN = 10, 40
"""The chance is read from bins of the predictions. One row in 40 is what each end may miss."""


def commonest(targets: Floats) -> float | None:
    """Return the value that makes a heap, if one does."""
    values, counts = np.unique(targets, return_counts=True)
    is_a_heap = counts.max() >= max(LEAST_SHARE * len(targets), 5)
    return float(values[counts.argmax()]) if is_a_heap else None


@dataclass(frozen=True, eq=False)
class Heap:
    """The chance of one value, as a broken line of the process's mean."""

    value: float
    means: Floats
    chances: Floats

    @classmethod
    def fit(cls, value: float, targets: Floats, means: Floats) -> Heap:
        """`means` are predictions of the warped targets, each made without its own row."""
        count = int(np.clip(len(means) // _ROWS_A_BIN, 1, _MOST_BINS))
        bins = np.array_split(means.argsort(), count)
        chances = [np.mean(targets[own] == value) for own in bins]
        return cls(value, np.array([np.median(means[own]) for own in bins]), np.array(chances))

    def widened(self, lower: Floats, upper: Floats, means: Floats, tail: float) -> Floats:
        """Stretch the bounds to the value wherever its chance is more than a `tail` may hold."""
        likely = np.interp(means, self.means, self.chances) > tail
        stretched = np.minimum(lower, self.value), np.maximum(upper, self.value)
        return np.where(likely, stretched, [lower, upper])
