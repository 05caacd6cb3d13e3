"""The permutations of a comparison in which some columns are given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Ints
from gramless.common.wording import listed
from gramless.inference.compare.conditional import strata
from gramless.inference.compare.pooling import Pooled
from gramless.inference.compare.settings import Settings
from gramless.resampling import matching, two_samples
from gramless.resampling.two_samples import Sampling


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


def stratified(pooled: Pooled, given: Sequence[str], rng: np.random.Generator) -> strata.Strata:
    columns = [
        c.encoded(name) for name, c in pooled.columns.items() if pooled.owners[name] in given
    ]
    columns = [column for column in columns if column.encoder.varies]
    if not columns:
        return strata.Strata(np.zeros(len(pooled.second), int), True)
    return strata.of(sorted(columns, key=lambda column: column.name), pooled.second, rng)


def plan(
    pooled: Pooled, settings: Settings, rng: np.random.Generator, found: strata.Strata | None = None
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
    design, own, notices = two_samples.plan(
        columns, sizes, groups, bool(settings.ordered), count, rng
    )
    units = np.zeros(len(second), int)
    units[rows] = own
    return Sampling(replace(design, order=rows[design.order]), units, notices), rows, account
