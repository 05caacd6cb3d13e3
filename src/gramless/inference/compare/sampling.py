"""What was sampled independently: rows, groups of rows, or stretches of time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gramless._types import Floats, Ints
from gramless.inference import permutation
from gramless.tables.columns import Column, Strings, Vectors, listed
from gramless.tables.pooling import Pooled

_BINS = 128
_MEMORIES_A_STRETCH = 8
_FEWEST_STRETCHES = 6
"""In the smaller sample. With fewer, hardly any p-value could be small."""
_PLAIN_CORRELATION = 0.3
_UNLIKE_SIZES = 1.25


class Sampling(NamedTuple):
    design: permutation.Design
    """It may leave rows out."""
    units: Ints
    """For each pooled row, the independent unit that it belongs to."""
    notices: list[str]


def plan(pooled: Pooled, ordered: bool, count: int, rng: np.random.Generator) -> Sampling:
    m, n = pooled.sizes
    if pooled.groups is not None:
        return _of_groups(pooled.groups.codes, m, count, rng)
    if ordered:
        return _of_stretches(pooled, count, rng)
    design = permutation.of_rows(m, n, _BINS, count, rng)
    return Sampling(design, np.arange(m + n), _neighbour_notices(pooled))


def _of_groups(groups: Ints, split: int, count: int, rng: np.random.Generator) -> Sampling:
    sides = groups[:split], groups[split:]
    sizes = np.array([np.bincount(side, minlength=groups.max() + 1) for side in sides])
    quotas = _matched_sizes(_with_peers(sizes, rng))
    first, second = (_draw(side, quota, rng) for side, quota in zip(sides, quotas, strict=True))
    design = permutation.of_groups(sides[0][first], sides[1][second], _BINS, count, rng)
    kept = np.r_[first, split + second]
    notice = (
        f"The test uses {len(first):,} and {len(second):,} of the rows, chosen at random, so that "
        "the groups that it permutes are alike in size and in being new or not."
    )
    notices = [notice] if len(kept) < 0.95 * len(groups) else []
    return Sampling(replace(design, order=kept[design.order]), groups, notices)


def _with_peers(sizes: Ints, rng: np.random.Generator) -> Ints:
    """New groups can only change places with departed ones, and so are given some if there are few.

    Those are groups of both tables, whose rows in one of them are left out.
    """
    shared = rng.permutation(np.flatnonzero(sizes.all(axis=0)))
    lone = np.count_nonzero(sizes, axis=1) - len(shared)
    quotas = sizes.copy()
    quotas[lone.argmax(), shared[: min(max(lone.max() // 2 - lone.min(), 0), len(shared) // 2)]] = 0
    return quotas


def _matched_sizes(sizes: Ints) -> Ints:
    """The rows to keep of each group on each side, as when a year is compared with a month."""
    quotas, shared = sizes.copy(), sizes.all(axis=0)

    def unlike(first: Ints, second: Ints) -> bool:
        means = [side.mean() for side in (first, second) if len(side)]
        return len(means) == 2 and bool(max(means) > _UNLIKE_SIZES * min(means))

    if unlike(*sizes[:, shared]):
        quotas[:, shared] = sizes[:, shared].min(axis=0)
    lone = [np.flatnonzero((side > 0) & ~shared) for side in sizes]
    if unlike(sizes[0, lone[0]], sizes[1, lone[1]]):
        for side, other in (0, 1), (1, 0):
            rising = lone[side][np.argsort(sizes[side, lone[side]], kind="stable")]
            places = (np.arange(len(rising)) + 0.5) / len(rising) * len(lone[other])
            peers = np.sort(sizes[other, lone[other]])[places.astype(int)]
            quotas[side, rising] = np.minimum(sizes[side, rising], peers)
    return quotas


def _draw(groups: Ints, quotas: Ints, rng: np.random.Generator) -> Ints:
    """The positions of `quotas[g]` random rows of each group g."""
    order = np.lexsort((rng.random(len(groups)), groups))
    turn = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return np.sort(order[turn < quotas[groups[order]]])


def _of_stretches(pooled: Pooled, count: int, rng: np.random.Generator) -> Sampling:
    m, n = pooled.sizes
    by_side = {name: sorted(map(_memory, _series(c, m))) for name, c in pooled.columns.items()}
    # A step within one table looks like a long memory, which the other table then belies.
    memories = {name: min(longer, 3 * shorter) for name, (shorter, longer) in by_side.items()}
    slowest = max(memories, key=memories.__getitem__)
    wanted = int(np.ceil(max(_MEMORIES_A_STRETCH * memories[slowest], (m + n) / (2 * _BINS))))
    length = min(wanted, max(min(m, n) // _FEWEST_STRETCHES, (m + n) // (8 * _BINS), 1), m, n)
    notices = [f"Stretches of {length:,} consecutive rows are permuted."]
    if length < _MEMORIES_A_STRETCH * memories[slowest] / 2 and memories[slowest] > 3:
        notices.append(
            f"Column {slowest!r} wanders too slowly for stretches that short, so the p-value may "
            "be too small. Longer samples would tell a change from the wandering."
        )
    units = np.r_[np.arange(m) // length, m + np.arange(n) // length]
    return Sampling(permutation.of_stretches(m, n, length, count, rng), units, notices)


def _neighbour_notices(pooled: Pooled) -> list[str]:
    def follows(series: Floats) -> bool:
        limit = max(_PLAIN_CORRELATION, 5 / np.sqrt(len(series)))
        # Three or four equal values in a row are chance, however rare the value.
        steady = np.count_nonzero(series[1:] * series[:-1] > 0.25 * series.var()) > 10
        return bool(steady and series[1:] @ series[:-1] > limit * (series @ series))

    sides = {name: _series(c, pooled.sizes[0], 20_000) for name, c in pooled.columns.items()}
    if names := [name for name, series in sides.items() if any(map(follows, series))]:
        return [
            f"Neighbouring rows are correlated in {listed(names, 3)}. If the rows are only sorted, "
            "that is harmless. If they are a time series, or several come from one source, the "
            "p-value is too small: use --ordered or --groups."
        ]
    return []


def _memory(series: Floats) -> float:
    """The integrated autocorrelation time, in rows, as the variance of batch means shows it."""
    variance, rows = series.var(), len(series)
    if variance == 0 or rows < 24:
        return 1.0
    totals = np.r_[0, series.cumsum()]
    lengths = rows // 12 // 2 ** np.arange(int(np.log2(rows // 12)))
    return float(max(1, *(np.diff(totals[::k]).var(ddof=1) / (k * variance) for k in lengths)))


def _series(column: Column, split: int, most: int | None = None) -> Iterator[Floats]:
    """Each side of a column as one bounded, centred number a row."""
    rng = np.random.default_rng(0)
    for side in column.take(slice(split)), column.take(slice(split, None)):
        part = side.take(slice(most))
        if isinstance(part, Strings):
            values = part.spread(rng.random(len(part.levels)))
        elif isinstance(part, Vectors):
            with np.errstate(invalid="ignore", over="ignore"):
                values = part.values @ rng.standard_normal((part.values.shape[1],), np.float32)
        else:
            values = part.values
        grid = np.sort(values[:: len(values) // 256 + 1])  # NaN sorts last, and so ranks last.
        ranks = np.searchsorted(grid, values).astype(float)
        yield ranks - ranks.mean()
