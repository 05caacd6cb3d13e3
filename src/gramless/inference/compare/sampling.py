"""What was sampled independently: rows, groups of rows, or stretches of time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gramless._types import Floats, Ints
from gramless.inference import permutation
from gramless.tables.columns import Column, Strings, Vectors
from gramless.tables.pooling import Pooled, listed

_BINS = 128
_MEMORIES_A_STRETCH = 8
_FEWEST_STRETCHES = 6
"""In the smaller sample. With fewer, hardly any p-value could be small."""
_PLAIN_CORRELATION = 0.3


class Sampling(NamedTuple):
    design: permutation.Design
    units: Ints
    """For each pooled row, the independent unit that it belongs to."""
    notices: list[str]


def plan(pooled: Pooled, ordered: bool, count: int, rng: np.random.Generator) -> Sampling:
    m, n = pooled.sizes
    if pooled.groups is not None:
        units = pooled.groups.codes
        return Sampling(permutation.of_groups(units[:m], units[m:], _BINS, count, rng), units, [])
    if not ordered:
        design = permutation.of_rows(m, n, _BINS, count, rng)
        return Sampling(design, np.arange(m + n), _neighbour_notices(pooled))

    memories = {name: max(map(_memory, _series(c, m))) for name, c in pooled.columns.items()}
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
        return steady and bool(series[1:] @ series[:-1] > limit * (series @ series))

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
    longest, variance, length = 1.0, series.var(), 1
    while variance > 0 and len(series) >= 24:
        series = series[: len(series) // 2 * 2].reshape(-1, 2).mean(axis=1)
        length *= 2
        longest = max(longest, length * series.var(ddof=1) / variance)
    return float(longest)


def _series(column: Column, split: int, most: int | None = None) -> Iterator[Floats]:
    """Each side of a column as one bounded, centred number a row."""
    rng = np.random.default_rng(0)
    for side in column.take(slice(split)), column.take(slice(split, None)):
        part = side.take(slice(most))
        if isinstance(part, Strings):
            values = part.spread(rng.random(len(part.levels)))
        elif isinstance(part, Vectors):
            with np.errstate(invalid="ignore", over="ignore"):
                values = part.values @ rng.normal(size=part.values.shape[1]).astype(np.float32)
        else:
            values = part.values
        grid = np.sort(values[:: len(values) // 256 + 1])  # NaN sorts last, and so ranks last.
        ranks = np.searchsorted(grid, values).astype(float)
        yield ranks - ranks.mean()
