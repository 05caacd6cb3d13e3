"""P-values for many tests at once, each only as fine as the control of false discoveries needs."""

from collections.abc import Callable
from functools import partial
from math import ceil

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.inference.dependence.statistic import DependenceStatistic, Exceedances

_FIRST_REPLICATES = 999
"""The replicates in every test's first round, as many as a single test draws by default."""
_ENOUGH_EXTREMES = 20
"""A test stops once this many replicates are as extreme. It is a round figure, which leaves the
p-value with a relative error of about 1/√20.
"""
_RESOLUTION = 5
"""Adjusted p-values are resolved down to alpha over this. It is a round figure that costs draws."""


def pvalues(
    statistic: Callable[[int], DependenceStatistic],
    tests: int,
    alpha: float,
    rng: np.random.Generator,
) -> Floats:
    """Return a p-value for each of the tests, drawing more replicates only where they matter.

    `statistic(k)` builds the statistic of test k. They are too large to keep, so it must build the
    same one each time.

    A test that none of its first replicates matched goes on until one does, at draw t. Then 1/t is
    an exact p-value, and until then it is bounded. So the drawing can end as soon as the bounds
    pass the correction (Fischer, Barry and Ramdas, 2024). That takes some 100 replicates for each
    of the tests, however few of them are left.
    """
    seed = int(rng.integers(2**63))

    def count(test: int, drawn: int, most: int, enough: int) -> Exceedances:
        stream = np.random.default_rng([seed, test, drawn])
        return statistic(test).count(most - drawn, enough, stream)

    first = list(
        in_parallel(
            partial(count, drawn=0, most=_FIRST_REPLICATES, enough=_ENOUGH_EXTREMES), range(tests)
        )
    )
    found, drawn = np.array([counted.pvalue for counted in first]), _FIRST_REPLICATES
    unmatched = [test for test, counted in enumerate(first) if not counted.as_extreme]
    while unmatched and drawn < (needed := ceil(_RESOLUTION * tests / alpha / len(unmatched))):
        most = max(needed, 2 * drawn)
        more = list(in_parallel(partial(count, drawn=drawn, most=most, enough=1), unmatched))
        found[unmatched] = [1 / (drawn + counted.drawn + (not counted.stopped)) for counted in more]
        unmatched = [test for test, c in zip(unmatched, more, strict=True) if not c.stopped]
        drawn = most
    return found


def adjusted(pvalues: Floats) -> Floats:
    """Return the least false discovery rate that rejects each test (Benjamini and Hochberg)."""
    order: Ints = np.argsort(pvalues, kind="stable")
    scaled = pvalues[order] * len(order) / np.arange(1, len(order) + 1)
    result = np.empty(len(order))
    result[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return result
