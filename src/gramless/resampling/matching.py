"""Permutations within strata, for a test of whether two samples differ given some columns.

The rows of each stratum are dealt at random into matched sets, each with one row of one sample and
up to four of the other (Rosenbaum's full matching, 1991). Sets of one shape are stacked into
blocks, and a block has a bin for each place in its sets. The bins of a block then have the same
mix of strata, so permuting them is exact if the strata are.
"""

import numpy as np

from gramless.common.types import Bools, Ints
from gramless.resampling.permutation import Layout

_MOST_MATCHES = 4
"""A row with k matches gives k / (k + 1) of what endless matches would, so more would add little.
"""


def have_counterparts(strata: Ints, second: Bools) -> Bools:
    """Return whether each row's stratum has rows of both samples. Stratum −1 stands for none."""
    return np.asarray((_counts(strata + 1, second).min(axis=1) > 0)[strata + 1] & (strata >= 0))


def matched_sets(strata: Ints, second: Bools, rng: np.random.Generator) -> list[Ints]:
    """Return an array (sets, rows in a set) for each shape of set.

    A set's first row is the only one of its sample, and the sets are in random order.
    """
    rows = rng.permutation(np.flatnonzero(have_counterparts(strata, second)))
    keys = 2 * strata[rows] + second[rows]
    rows = rows[np.argsort(keys, kind="stable")]
    counts = _counts(strata[rows], second[rows])
    starts = counts.cumsum().reshape(-1, 2) - counts
    rarer, fewer, more = counts.argmin(axis=1), counts.min(axis=1), counts.max(axis=1)

    stratum = np.repeat(np.arange(len(counts)), fewer)
    turn = np.arange(len(stratum)) - (fewer.cumsum() - fewer)[stratum]
    side, step = rarer[stratum], fewer[stratum]
    matches = np.minimum((more[stratum] - turn + step - 1) // step, _MOST_MATCHES)
    alone, others = starts[stratum, side] + turn, starts[stratum, 1 - side] + turn
    shapes = 2 * matches + side
    return [
        rows[
            np.column_stack([alone[own], *(others[own] + k * step[own] for k in range(shape // 2))])
        ]
        for shape in np.unique(shapes).tolist()
        for own in [rng.permutation(np.flatnonzero(shapes == shape))]
    ]


def balanced(sets: list[Ints]) -> Ints:
    """Return one row of each sample from each set, which gives the samples the same mix."""
    return np.sort(np.concatenate([own[:, :2].ravel() for own in sets]))


def layout(
    sets: list[Ints], second: Bools, bins: int, count: int, rng: np.random.Generator
) -> Layout:
    """Draw `count` permutations within blocks of the sets, which make about this many `bins`."""
    rows = sum(own.size for own in sets)
    members, labels, chances = [], [], []
    for own in sets:
        size, side = own.shape[1], float(second[own[0, 0]])
        for block in np.array_split(own, min(-(-bins * len(own) // rows), len(own))):
            places, lone = rng.permutation(size), rng.integers(size, size=(count + 1, 1))
            lone[0] = 0
            members += list(block.T[places])
            labels.append(np.where(places == lone, side, 1 - side))
            chances += [labels[-1][0].mean()] * size
    edges = np.cumsum([0, *map(len, members)])
    return Layout(edges, np.hstack(labels), np.concatenate(members), propensities=np.array(chances))


def _counts(strata: Ints, second: Bools) -> Ints:
    width = int(strata.max(initial=0)) + 1
    return np.bincount(2 * strata + second, minlength=2 * width).reshape(width, 2)
