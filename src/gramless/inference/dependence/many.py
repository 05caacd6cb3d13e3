"""The p-values of many tests, each only as fine as the control of false discoveries needs."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from typing import TypeAlias, TypeVar

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.engine.spans import runs
from gramless.inference.dependence.statistic import DependenceStatistic, Exceedances

Statistics: TypeAlias = Callable[[int], DependenceStatistic]
Task = TypeVar("Task")
Result = TypeVar("Result")

_FIRST_REPLICATES = 999
"""The replicates in every test's first round, as many as a single test draws by default."""
_ENOUGH_EXTREMES = 20
"""A test stops once this many replicates are as extreme. It is a round figure, which leaves the
p-value with a relative error of about 1/√20.
"""
_PLAINLY_NULL, _MARGIN = 0.25, 25
"""A coarse p-value stands if it is at least a quarter, and 25 times the largest that would be a
discovery. The full test then next to never makes one, as `benchmarks/screens.py` measures."""
_PROBES = 32
"""So many coarse tests show, to about a tenth, what share of all the tests they would settle."""
_RESOLUTION = 5
"""Adjusted p-values are resolved down to alpha over this. It is a round figure that costs draws."""
_MOST_RUNS = 512
"""Handing a task to a thread costs a tenth of a small test. So many runs keep all threads busy."""


def pvalues(
    statistic: Statistics, tests: int, alpha: float, coarse: Statistics | None = None
) -> Floats:
    """Return a p-value for each of the tests, drawing more replicates only where they matter.

    `statistic(k)` builds the statistic of test k. They are too large to keep, so it must build the
    same one each time.

    `coarse(k)` is a cheaper test of the same hypothesis, whose p-value stands if it is plainly
    null. Any small p-value is thus the full test's, so false discoveries can only become fewer.

    A test that none of its first replicates matched goes on until one does, at draw t. Then 1/t is
    an exact p-value, and until then it is bounded. So the drawing can end as soon as the bounds
    pass the correction (Fischer, Barry and Ramdas, 2024). That takes some 100 replicates for each
    of the tests, however few of them are left.
    """

    def go_on(test: int, drawn: int, most: int) -> Exceedances:
        return statistic(test).count(most - drawn, 1, skipped=drawn)

    first = _first_round(statistic, tests, alpha, coarse)
    found, drawn = np.array([counted.pvalue for counted in first]), _FIRST_REPLICATES
    unmatched = [test for test, counted in enumerate(first) if not counted.as_extreme]
    while unmatched and drawn < (needed := ceil(_RESOLUTION * tests / alpha / len(unmatched))):
        most = max(needed, 2 * drawn)
        more = of_each(partial(go_on, drawn=drawn, most=most), unmatched)
        found[unmatched] = [1 / (drawn + counted.drawn + (not counted.stopped)) for counted in more]
        unmatched = [test for test, c in zip(unmatched, more, strict=True) if not c.stopped]
        drawn = most
    return found


def _first_round(
    statistic: Statistics, tests: int, alpha: float, coarse: Statistics | None
) -> list[Exceedances]:
    def in_full(test: int) -> Exceedances:
        return statistic(test).count(_FIRST_REPLICATES, _ENOUGH_EXTREMES)

    def roughly(test: int) -> Exceedances:
        assert coarse is not None
        return coarse(test).count(round(_ENOUGH_EXTREMES / _PLAINLY_NULL), _ENOUGH_EXTREMES)

    # Where most pairs are dependent, as some of them show, the coarse test would only add work.
    some = range(0, tests, tests // _PROBES + 1)
    if coarse is None or 2 * sum(one.stopped for one in of_each(roughly, some)) < len(some):
        return of_each(in_full, range(tests))
    counts = of_each(roughly, range(tests))
    settled = [test for test, counted in enumerate(counts) if counted.stopped]

    def retest(some: Sequence[int]) -> None:
        for test, counted in zip(some, of_each(in_full, some), strict=True):
            counts[test] = counted

    retest([test for test, counted in enumerate(counts) if not counted.stopped])
    # The more discoveries there are, the larger is the p-value that would make one more.
    found = np.array([counted.pvalue for counted in counts])
    discoveries = np.count_nonzero(adjusted(found) <= alpha)
    near = _MARGIN * alpha * (discoveries + 1) / tests
    retest([test for test in settled if found[test] < near])
    return counts


def of_each(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """Apply a function to each of many small tasks, which are handed to the threads in runs."""

    def of_run(run: slice) -> list[Result]:
        return list(in_parallel(function, tasks[run]))

    each = list(runs(slice(0, len(tasks)), len(tasks) // _MOST_RUNS + 1))
    return [result for results in in_parallel(of_run, each) for result in results]


def adjusted(pvalues: Floats) -> Floats:
    """Return the least false discovery rate that rejects each test (Benjamini and Hochberg)."""
    order: Ints = np.argsort(pvalues, kind="stable")
    scaled = pvalues[order] * len(order) / np.arange(1, len(order) + 1)
    result = np.empty(len(order))
    result[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return result
