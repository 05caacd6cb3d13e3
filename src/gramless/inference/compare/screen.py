"""A cheap first look at each group of a table, which settles those that are plainly healthy.

It is the test of `compare`, against a sample of the rest and with fewer bins. Its p-value stands
only if it is large, so every alarm is still the full test's, and the level stays exact.
"""

from collections.abc import Sequence

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.types import Ints
from gramless.resampling import permutation, serial
from gramless.resampling.two_samples import Sampling

_PERMUTATIONS = 999
"""With fewer, the ranks of the statistics would be too coarse to single out one column of many."""
_BINS, _BINS_OF_THE_GROUP = 96, 12
"""An eighth of the moving rows are the group's, as in the full test. With a larger share, a handful
of odd rows of which some share a bin would pass for chance."""
_FEWEST_OF_THE_REST = 1000
"""Fewer rows would save no time, and show less of what is usual in keys, dates and spelling."""
_PLAINLY_HEALTHY, _MARGIN = 0.1, 20
"""A p-value stands if it is above 0.1, and 20 times the level. The full test then next to never
raises an alarm, as `benchmarks/screens.py` measures."""
_SURE = 5.0
"""Chance gives this z-score to under one in a thousand tables of 50 groups and 15 columns."""


def rows_of_the_rest(group: int) -> int:
    """Return how many rows of the rest a group of this size is first compared with."""
    return max(group * (_BINS - _BINS_OF_THE_GROUP) // _BINS_OF_THE_GROUP, _FEWEST_OF_THE_REST)


def plan(sizes: tuple[int, int], rng: np.random.Generator) -> Sampling:
    design = permutation.of_rows(*sizes, _BINS, _PERMUTATIONS, rng, _BINS_OF_THE_GROUP)
    return Sampling(design, np.arange(sum(sizes)), [])


def settles(pvalue: float, level: float) -> bool:
    return pvalue > max(_PLAINLY_HEALTHY, _MARGIN * level)


def standing_out(columns: Sequence[Encoded], groups: Ints) -> list[int]:
    """Return the groups in which some column's ranks are plainly unusual, the most unusual first.

    `groups` numbers each row's group from 0. This is no test. It only guesses which are broken.
    """
    sizes = np.bincount(groups)
    scores = np.zeros(len(sizes))
    for encoded in columns:
        for values in serial.series(encoded.column):
            means = np.bincount(groups, values) / sizes
            z = (means - np.median(means)) * np.sqrt(sizes) / (values.std() or 1)
            scores = np.maximum(scores, np.abs(z))
    return [int(group) for group in np.argsort(-scores, kind="stable") if scores[group] > _SURE]
