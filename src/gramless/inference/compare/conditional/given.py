"""The permutations of a comparison in which some columns are given.

Rows only change places within strata, which are sets of rows that are the same, or nearly so, in
those columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gramless.columns import repeats
from gramless.columns.base import Encoded
from gramless.common.errors import InputError
from gramless.common.types import Bools, Floats, Ints
from gramless.common.wording import listed
from gramless.explain.density_ratio import log_density_ratio
from gramless.inference.compare.pooling import Pooled, memories_of
from gramless.inference.compare.settings import Settings
from gramless.resampling import matching, two_samples
from gramless.resampling.two_samples import Sampling

_ENOUGH_EXACT_MATCHES = 0.8
"""Exact strata are used if this share of the smaller table has counterparts in them. The power
that is lost is then about what approximate strata cost."""
_ROWS_OF_THE_SMALLER = 4
"""A stratum is split while each half can expect this many rows of the smaller table. With 8 rows
in all, it keeps 7/8 of their information."""
_MOST_STRATA = 4096
"""So many strata leave an imbalance that no table in memory can show."""
_WEIGHT_OF_THE_RATIO = 8.0
"""The log density ratio counts this many times a column, as imbalance in it is what biases the
test. It is a judgement, and `benchmarks/given.py` measures the level that it gives."""


class Strata(NamedTuple):
    codes: Ints
    """The stratum of each row, or −1 for a row that is unlike any of the other table."""
    exact: bool
    """Whether the rows of each stratum are equal in the given columns."""


@dataclass(frozen=True)
class Given:
    """How the rows were matched on the columns that were given.

    References
    ----------
    .. [1] P. R. Rosenbaum, "A characterization of optimal designs for observational studies",
       JRSS B 53(3), 597-610, 1991. Rows are permuted within the sets of its full matching.
    """

    columns: list[str]
    exact: bool
    """Whether only equal values were matched, so that the level is exact."""
    unmatched_before: int
    unmatched_after: int
    """The rows of each table that have no counterpart in the other, and so weren't compared."""


def stratified(pooled: Pooled, given: Sequence[str], rng: np.random.Generator) -> Strata:
    columns = [
        c.encoded(name) for name, c in pooled.columns.items() if pooled.owners[name] in given
    ]
    columns = [column for column in columns if column.encoder.varies]
    if not columns:
        return Strata(np.zeros(len(pooled.second), int), True)
    return _strata(sorted(columns, key=lambda column: column.name), pooled.second, rng)


def plan(
    pooled: Pooled, settings: Settings, rng: np.random.Generator, found: Strata | None = None
) -> tuple[Sampling, Ints, Given]:
    """Return the permutations, rows of both tables with the same mix, and how they were matched."""
    second, count = pooled.second, settings.permutations
    codes, exact = found or stratified(pooled, settings.given, rng)
    sets = matching.matched_sets(codes, second, rng)
    if sum(map(len, sets)) < 2:
        raise InputError(
            f"The tables have next to no rows that are alike in {listed(settings.given)}, so they "
            "can't be compared given that. To leave a column out, use `exclude`."
        )
    rows = matching.balanced(sets)
    alone = np.bincount(second[~matching.have_counterparts(codes, second)], minlength=2)
    unmatched = (
        round(n * t.total / len(t)) for n, t in zip(alone.tolist(), pooled.tables, strict=True)
    )
    account = Given(list(settings.given), exact and not settings.dependent, *unmatched)
    if not settings.dependent:
        design = matching.layout(sets, second, two_samples.BINS_OF_ROWS, count, rng)
        return Sampling(design, np.arange(len(second)), []), rows, account

    # Units can't move within strata, so the tables are thinned to one mix, and then permuted.
    columns = {name: column.take(rows) for name, column in pooled.steady.items()}
    groups, sizes = None if pooled.groups is None else pooled.groups[rows], (len(rows) // 2,) * 2
    memories = list(memories_of(columns, sizes[0]).values()) if settings.ordered else None
    design, own, notices = two_samples.plan(sizes, groups, memories, count, rng)
    units = np.zeros(len(second), int)
    units[rows] = own
    return Sampling(replace(design, order=rows[design.order]), units, notices), rows, account


def _strata(given: Sequence[Encoded], second: Bools, rng: np.random.Generator) -> Strata:
    """Stratify by the values themselves if they repeat enough, and otherwise by nearness."""
    identities = (column.column.identities() for column in given)
    exact_strata = np.unique(repeats.row_codes(identities), return_inverse=True)[1]
    rows = np.flatnonzero(np.all([in_both(column, second) for column in given], axis=0))
    sides = np.bincount(second[rows], minlength=2)
    matched = np.bincount(second[matching.have_counterparts(exact_strata, second)], minlength=2)
    enough = matched[sides.argmin()] >= _ENOUGH_EXACT_MATCHES * sides.min()
    if enough and matched.max() >= sides.max() / 10:
        return Strata(exact_strata, True)
    codes = np.full(len(second), -1)
    if sides.min() > 1:
        points = _points(given, rows, second[rows], rng)
        least = max(_ROWS_OF_THE_SMALLER * len(rows) // sides.min(), len(rows) // _MOST_STRATA)
        codes[rows] = _kd_tree_leaves(points, int(least))
    return Strata(codes, False)


def in_both(column: Encoded, second: Bools) -> Bools:
    """Return which rows have a category that both tables have, or a number in both their ranges."""
    values, sides = column.column.scalars, (~second, second)
    if values is None:
        labels = column.cells if column.column.form == "label" else column.cells > 0
        return matching.have_counterparts(labels.astype(int), second)
    missing = np.isnan(values)
    low = max(values[side & ~missing].min(initial=np.inf) for side in sides)
    high = min(values[side & ~missing].max(initial=-np.inf) for side in sides)
    both_miss = all(missing[side].any() for side in sides)
    return np.where(missing, both_miss, (values >= low) & (values <= high))


def _points(
    given: Sequence[Encoded], rows: Ints, second: Bools, rng: np.random.Generator
) -> Floats:
    if len(given) == 1 and (values := given[0].column.scalars) is not None:
        ranks = np.unique(values[rows], return_inverse=True)[1]  # Missing values come last.
        return np.where(np.isnan(values[rows]), 1e9, ranks)[:, None]
    ratio = log_density_ratio(given, rows, second, rng)
    return np.column_stack(
        [_WEIGHT_OF_THE_RATIO * ratio, *(column.features(rows) for column in given)]
    )


def _kd_tree_leaves(points: Floats, least: int) -> Ints:
    """Number the leaves of a k-d tree. A leaf of under twice `least` rows isn't split."""
    codes, waiting, count = np.empty(len(points), int), [np.arange(len(points))], 0
    while waiting:
        rows = waiting.pop()
        if (upper := _upper_half(points[rows], least)) is not None:
            waiting += [rows[upper], rows[~upper]]
        else:
            codes[rows], count = count, count + 1
    return codes


def _upper_half(points: Floats, least: int) -> Bools | None:
    """Split the widest coordinate that can be split near its median, with ties on one side."""
    if len(points) < 2 * least:
        return None
    spreads = points.std(axis=0)
    for axis in np.argsort(-spreads, kind="stable")[: np.count_nonzero(spreads)]:
        values = points[:, axis]
        middle = np.partition(values, len(values) // 2)[len(values) // 2]
        upper = min(values >= middle, values > middle, key=lambda own: abs(own.mean() - 0.5))
        if 0 < upper.sum() < len(values):
            return np.asarray(upper)
    return None
