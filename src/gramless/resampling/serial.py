"""Serial correlation: whether, and for how long, rows resemble their neighbours."""

from collections.abc import Mapping, Sequence
from itertools import compress
from statistics import NormalDist, median
from typing import NamedTuple

import numpy as np

from gramless.columns.base import Column
from gramless.columns.loops import IntervalSearch
from gramless.common.types import Floats, Ints
from gramless.engine.schedule import each_column
from gramless.kernels import _scales

MEMORIES_A_STRETCH = 8
"""Stretches this many autocorrelation times long count as independent. It is a round figure that
trades level against power, and `benchmarks/level.py` measures the false alarms.
"""
MEMORIES_APART = 1.5
"""In an AR(1) series, rows this many autocorrelation times apart have a correlation of 0.05."""
_LEVEL = 0.01
"""The chance that independent rows are taken for correlated ones, which only costs some power."""
_HARMLESS_INFLATION = 1.25
"""If a mean's variance is this many times that of independent rows, a test at 5% has a level of 8%.
"""
_CONFIRMING_Z = 2.5
"""The z-score at which a table bears out a correlation that is plain in the other."""
_MOST_ROWS = 2**15
"""Correlation is looked for in this many rows, where a harmful one has a z-score of 20."""
_RANKS = 256
"""Values are ranked among this many, which gives each rank to about 3%."""
_SEGMENTS, _FEWEST_BATCHES = 8, 12
"""A table is cut in so many segments, of which a step or a burst spoils at most two, and in at
least so many batches, whose variance is then known to about 40%."""


def following(tables: Sequence[Mapping[str, Column]], alone: bool = True) -> list[str]:
    """Return the columns whose neighbouring rows are correlated, in one table or in two.

    A fault in a run of one table's rows looks like correlation, and must not pass for it. So the
    other table must bear it out or, if one table `alone` will do, it must run through all of that.
    """
    tests = 2 * len(tables[0]) * (1 + len(_lengths(_MOST_ROWS)))
    critical_z, names = z_of_the_largest(tests), list(tables[0])

    def follows(name: str) -> bool:
        each = [series(table[name].take(slice(_MOST_ROWS))) for table in tables]
        throughout = alone and any(_runs_through(one, critical_z) for own in each for one in own)
        shared = (_is_shared(both, critical_z, alone) for both in zip(*each, strict=True))
        return throughout or any(shared)

    rows = sum(len(table[name]) for table in tables for name in names[:1])
    return list(compress(names, list(each_column(follows, names, rows))))


class Memory(NamedTuple):
    """For how many rows a column of one or two tables stays like itself."""

    rows: float
    """The integrated autocorrelation time."""
    steady: list[float]
    """The memory that each table has all through its rows, as if it were an AR(1) series."""

    @classmethod
    def of(cls, columns: Sequence[Column]) -> "Memory":
        steady = list(map(_steady_memory, columns))
        found = [1.0, *steady]
        for both in zip(*map(series, columns), strict=True):
            times = sorted(map(_time_by_batches, both))
            # A step within one table looks like a long memory, which the other table then belies.
            found.append(min(times[-1], 3 * times[0]))
        return cls(max(found), steady)


def memory(columns: Sequence[Column]) -> float:
    """Return the integrated autocorrelation time of a column of one or two tables, in rows."""
    return Memory.of(columns).rows


def _steady_memory(column: Column) -> float:
    some = column.take(slice(_MOST_ROWS))
    correlation = np.clip(max(map(_median_correlation, series(some))), 0, 1 - 1 / len(some))
    return float((1 + correlation) / (1 - correlation))


def series(column: Column) -> Floats:
    """Return a column's centred ranks and their centred sizes, as an array (2, rows).

    The sizes show a spread that comes in spells, as that of a share's returns does.
    """
    values = column.identities()
    some = _scales.sample(values, _RANKS)
    grid, counts = np.unique(some, return_counts=True)  # NaN sorts last, and so ranks last.
    shares = np.append(counts.cumsum() - counts / 2, len(some)) / len(some)
    known = grid[~np.isnan(grid)].astype(float)
    count_below = IntervalSearch(np.nextafter(known, np.inf))
    ranks = np.append(shares[len(known)], shares).take(count_below(values))
    both = np.array([ranks, np.abs(ranks - ranks.mean())])
    both -= both.mean(axis=1, keepdims=True)
    both[np.abs(both).max(axis=1) < 1e-9] = 0
    return both


def batch_means(values: Floats, length: int) -> Floats:
    return np.asarray(values[: len(values) // length * length].reshape(-1, length).mean(axis=1))


def z_of_ratio(ratio: float, freedom: float) -> float:
    """Score a χ² over its degrees of freedom, by Wilson and Hilferty's cube root."""
    variance = 2 / (9 * max(freedom, 1))
    return float((np.cbrt(ratio) - 1 + variance) / np.sqrt(variance))


def z_of_the_largest(tests: int) -> float:
    """Return the z-score that the largest of so many must pass, by Bonferroni's rule."""
    return -NormalDist().inv_cdf(_LEVEL / max(tests, 1))


def is_harmful(ratio: float, freedom: float, critical_z: float) -> bool:
    """Return whether a variance is surely, and notably, above that of independent rows."""
    return ratio > _HARMLESS_INFLATION and z_of_ratio(ratio, freedom) > critical_z


def _lengths(rows: int) -> Ints:
    """Return the lengths of the batches that are tried: 8, 32, 128 and so on."""
    lengths = 2 * 4 ** np.arange(1, 8)
    return np.asarray(lengths[lengths * _FEWEST_BATCHES <= rows])


def _inflations(values: Floats) -> list[tuple[float, float]]:
    """Return how far the variance of a mean is inflated at each scale, and the degrees of freedom.

    The first comes from the correlation of neighbours, whose standard error is 1 / √rows.
    """
    if not (variance := values.var()):
        return [(1.0, 1.0)]
    neighbours = 1 + 2 * float(values[1:] @ values[:-1] / (values @ values)), len(values) / 2
    means = ((batch_means(values, length), length) for length in _lengths(len(values)).tolist())
    return [neighbours, *((m.var(ddof=1) * k / variance, len(m) - 1.0) for m, k in means)]


def _is_shared(both: Sequence[Floats], critical_z: float, alone: bool) -> bool:
    """Return whether the tables together show a correlation that neither belies."""
    each = list(map(_inflations, both))
    for scale in range(max(map(len, each))):
        # A table that is too short for this scale can only speak of the longest that it has.
        ratios, freedoms = np.array([own[min(scale, len(own) - 1)] for own in each]).T
        if ratios.max() <= _HARMLESS_INFLATION:
            continue
        scores = np.array(list(map(z_of_ratio, ratios, freedoms)))
        expected = np.array([z_of_ratio(ratios.max(), freedom) for freedom in freedoms])
        pooled_z = scores @ np.sqrt(freedoms / freedoms.sum())
        plain = pooled_z > critical_z
        # Each must show half of what the other does. A far shorter one may be too short to.
        least = np.where(alone & (4 * freedoms < freedoms.max()), -np.inf, _CONFIRMING_Z)
        if plain and np.all(scores > np.clip(expected / 2 - 1, least, critical_z)):
            return True
    return False


def _runs_through(values: Floats, critical_z: float) -> bool:
    correlation = _median_correlation(values)
    # The median's standard error is about a quarter above the mean's.
    is_significant = correlation * np.sqrt(len(values)) > 1.25 * critical_z
    return 1 + 2 * correlation > _HARMLESS_INFLATION and is_significant


def _median_correlation(values: Floats) -> float:
    """Return the correlation of neighbours in a typical segment of the rows."""
    if (length := len(values) // _SEGMENTS) < 4:
        return 0.0
    parts = values[: length * _SEGMENTS].reshape(_SEGMENTS, length)
    parts = parts - parts.mean(axis=1, keepdims=True)
    products, squares = (parts[:, 1:] * parts[:, :-1]).sum(axis=1), (parts * parts).sum(axis=1)
    return float(median((products / (squares + 1e-9)).tolist()))


def _time_by_batches(values: Floats) -> float:
    """Return the autocorrelation time from the variance of batch means."""
    variance, longest = values.var(), len(values) // _FEWEST_BATCHES
    if variance == 0 or longest < 2:
        return 1.0
    lengths = (longest // 2 ** np.arange(int(np.log2(longest)))).tolist()
    totals = np.r_[0, values.cumsum()]
    return float(max(1, *(np.diff(totals[::k]).var(ddof=1) / k / variance for k in lengths)))
