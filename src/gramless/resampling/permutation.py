"""Which relabellings of the pooled rows are as likely as the observed one, if nothing changed.

After Domingo-Enrich, Dwivedi and Mackey, "Cheap permutation testing" (2025): rows are cut into
bins and whole bins change sides, so a replicate costs nothing that depends on the number of rows.

The bins are laid out in random order. The layout then says nothing about the labels, and any
function of it (ranks, bandwidths, a fitted regression, rounding errors) leaves the level exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gramless.common import checks
from gramless.common.cached import cached_property
from gramless.common.errors import InputError
from gramless.common.types import Bools, Floats, Ints
from gramless.engine.spans import bin_of_each

BINS = 128
"""Permuting s bins keeps 1 − 1/s of the information in their rows, so more would add under 1%."""
MAX_PERMUTATIONS = 100_000
"""A round limit that bounds memory: that many labellings of 128 bins take about 100 MB."""
_FEWEST_BINS_A_SIDE = 32
"""The smaller sample gets at least this many bins, if it has the rows. It is a round figure that
keeps 1 − 1/32 of that sample's information.
"""


@dataclass(frozen=True, eq=False)
class Labellings:
    """The sizes of the bins, and the sample that each bin is in under each permutation."""

    edges: Ints
    """Bin b has ``edges[b + 1] - edges[b]`` rows."""
    labels: Floats
    """(1 + permutations, bins): 1 where a bin is in the second sample. Row 0 is as observed."""
    propensities: Floats | None = field(default=None, kw_only=True)
    """The chance that each bin is in the second sample, where bins move only within blocks."""

    @cached_property
    def weights(self) -> tuple[Floats, Floats]:
        """For each sample, the weight of a row of each bin in its mean, under each labelling.

        Within blocks these are overlap weights (Li, Morgan and Zaslavsky, 2018), which give both
        samples the same mix of blocks.
        """
        chance = 0.5 if self.propensities is None else self.propensities
        sizes = np.diff(self.edges)[:, None]
        first, second = (1 - self.labels) * chance, self.labels * (1 - chance)
        return first / (first @ sizes), second / (second @ sizes)

    @cached_property
    def sizes(self) -> tuple[Floats, Floats]:
        """The number of rows in each sample, under each labelling."""
        second = self.labels @ np.diff(self.edges)
        return self.edges[-1] - second, second


@dataclass(frozen=True, eq=False)
class Layout(Labellings):
    """Labellings of rows that are in memory, with the order that puts those rows into bins."""

    order: Ints
    """The pooled rows (the first sample's, then the second's), bin after bin."""

    @cached_property
    def bins(self) -> Ints:
        """The bin of each laid-out row."""
        return bin_of_each(self.edges)

    @property
    def observed(self) -> Bools:
        """For each laid-out row, whether it is in the second sample."""
        return np.asarray(self.labels[0, self.bins] == 1)


def check_resolution(n_permutations: object, alpha: float) -> int:
    """Return the number of permutations, if it allows a p-value as small as `alpha`."""
    count = checks.whole("n_permutations", n_permutations, most=MAX_PERMUTATIONS)
    if 1 / (count + 1) > alpha:
        raise InputError(
            f"With {count:,} permutations the smallest p-value is {1 / (count + 1):.3g}, so the "
            f"test could never reject at alpha = {alpha:g}. Raise `n_permutations` or `alpha`."
        )
    return count


def of_rows(
    m: int,
    n: int,
    bins: int,
    count: int,
    rng: np.random.Generator,
    fewest: int = _FEWEST_BINS_A_SIDE,
) -> Layout:
    """Draw `count` permutations of two samples of m and n independent rows.

    Rows that are left over, or surplus in a far larger sample, never change sides. The smaller
    sample gets at least `fewest` bins, if it has the rows.
    """
    size, most = bin_size(m, n, bins, fewest)
    sides = [_cut(rng.permutation(m), size, most), _cut(m + rng.permutation(n), size, most)]
    return _lay_out(sides, [], count, rng)


def bin_size(m: int, n: int, bins: int, fewest: int = _FEWEST_BINS_A_SIDE) -> tuple[int, int]:
    """Return the number of rows in a bin, and the most bins that either side may have."""
    size = max(1, min(-(-(m + n) // bins), min(m, n) // fewest))
    return size, bins - min(min(m, n) // size, bins // 2)


def of_bins(
    sizes: Sequence[Ints] | Ints, count: int, rng: np.random.Generator
) -> tuple[Labellings, Ints]:
    """Draw `count` permutations of bins of these `sizes`. Each side's last bin never moves.

    The bins are numbered through both sides. This also returns the number of each laid-out bin.
    """
    numbers = np.split(np.arange(len(sizes[0]) + len(sizes[1])), [len(sizes[0])])
    sides = [
        (list(own[:-1, None]), own[-1:][: int(rows[-1] > 0)])
        for own, rows in zip(numbers, sizes, strict=True)
    ]
    design = _lay_out(sides, [], count, rng)
    edges = np.r_[0, np.concatenate(list(sizes))[design.order].cumsum()]
    return Labellings(edges, design.labels), design.order


def of_stretches(m: int, n: int, length: int, count: int, rng: np.random.Generator) -> Layout:
    """Draw `count` permutations of rows in time order, in bins of `length` consecutive rows."""
    sides = [_cut(np.arange(m), length), _cut(m + np.arange(n), length)]
    return _lay_out(sides, [], count, rng)


def of_groups(first: Ints, second: Ints, bins: int, count: int, rng: np.random.Generator) -> Layout:
    """Draw `count` permutations of rows that belong to groups, which are numbered from 0.

    A group in one sample moves whole. A group in both has its two parts swapped, or not.
    """
    groups, side = np.r_[first, second], np.arange(len(first) + len(second)) >= len(first)
    presence = np.zeros(groups.max() + 1, int)
    presence[first] |= 1
    presence[second] |= 2
    only_first, only_second, shared = (
        rng.permutation(np.flatnonzero(presence == where)) for where in (1, 2, 3)
    )
    # Deal groups into bins exactly as rows are dealt, and then look up their rows.
    size = -(-(len(only_first) + len(only_second) + 2 * len(shared)) // bins)
    fewest = min(len(only_first), len(only_second))
    lone = min(size, max(1, fewest // _FEWEST_BINS_A_SIDE))
    moving, fixed = zip(
        *(_cut(g, lone, bins // 2 if fewest else 0) for g in (only_first, only_second)), strict=True
    )
    pairs = np.array_split(shared, min(len(shared), bins // 2)) if len(shared) else []

    keys = 2 * groups + side
    by_key = np.argsort(keys, kind="stable")
    starts = np.r_[0, np.bincount(keys, minlength=2 * len(presence)).cumsum()]

    def rows(some: Ints, which: int) -> Ints:
        begin, end = starts[2 * some + which], starts[2 * some + which + 1]
        shifts = np.repeat(end - np.cumsum(end - begin), end - begin)
        return np.asarray(by_key[np.arange(len(shifts)) + shifts])

    return _lay_out(
        [([rows(some, k) for some in moving[k]], rows(fixed[k], k)) for k in (0, 1)],
        [(rows(some, 0), rows(some, 1)) for some in pairs],
        count,
        rng,
    )


def _cut(items: Ints, size: int, most: int | None = None) -> tuple[list[Ints], Ints]:
    """Cut the items into bins of exactly `size`, and return those and the items left over."""
    count = len(items) // size if most is None else min(len(items) // size, most)
    return list(items[: count * size].reshape(count, size)), items[count * size :]


def _lay_out(
    sides: Sequence[tuple[Sequence[Ints], Ints]],
    paired: Sequence[tuple[Ints, Ints]],
    count: int,
    rng: np.random.Generator,
) -> Layout:
    """Put the bins in random order, and draw `count` relabellings of them.

    Each of `sides` has its bins that move freely, and its rows that stay. The two bins of each of
    `paired` only swap with each other.
    """
    moving, fixed = zip(*sides, strict=True)
    pool = [*moving[0], *moving[1]]
    shuffle = rng.permutation(len(pool))
    free = np.tile((shuffle >= len(moving[0])).astype(float), (count + 1, 1))
    rng.permuted(free[1:], axis=1, out=free[1:])
    flips = rng.integers(2, size=(count + 1, len(paired)))
    bins = [
        *(pool[place] for place in shuffle),
        *(pair[flip] for pair, flip in zip(paired, flips[0], strict=True)),
        *(pair[1 - flip] for pair, flip in zip(paired, flips[0], strict=True)),
        *fixed,
    ]
    labels = np.hstack([free, flips, 1 - flips, np.tile([0.0, 1.0], (count + 1, 1))])
    sizes = np.array([len(rows) for rows in bins])
    return Layout(np.r_[0, sizes[sizes > 0].cumsum()], labels[:, sizes > 0], np.concatenate(bins))
