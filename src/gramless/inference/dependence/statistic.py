"""From covariances between features to one statistic, and to its p-value.

Among many tests, each p-value is only as fine as the control of false discoveries needs.
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine.schedule import in_parallel, stop_if_cancelled
from gramless.inference.dependence.replicates import Replicates
from gramless.resampling import evidence

_PILOT_REPLICATES = 256
"""The replicates that estimate the null moments. It is a round figure, as any keeps the level."""
_ENTRIES_AT_ONCE = 2**20
"""A memory budget: this many covariances in single precision take 4 MB."""
_TIE = 1e-3
"""Statistics closer than this are tied, so that rounding can't part them. It is a round figure, far
above single precision's error. Ties only raise a p-value.
"""

_FIRST_REPLICATES = 999
"""The replicates in every test's first round, as many as a single test draws by default."""
_ENOUGH_EXTREMES = 20
"""A test stops once this many replicates are as extreme. It is a round figure, which leaves the
p-value with a relative error of about 1/√20.
"""
_RESOLUTION = 5
"""Adjusted p-values are resolved down to alpha over this. It is a round figure that costs draws."""


class Exceedances(NamedTuple):
    """How many replicates were at least as extreme as the observed statistic, and of how many."""

    as_extreme: int
    drawn: int
    stopped: bool
    """Whether the drawing ended because enough replicates were as extreme."""

    @property
    def pvalue(self) -> float:
        """The p-value of Besag and Clifford (1991), exact whether or not the drawing stopped."""
        return (self.as_extreme + (not self.stopped)) / (self.drawn + (not self.stopped))


class DependenceStatistic:
    """A statistic that mixes the evidence from every pair of rungs and every pair of features.

    Each is scaled by its moments in a pilot of replicates. The pilot says nothing about which
    pairing is the observed one, so the statistic is a fixed function, and the level stays exact
    however many replicates are drawn after it.
    """

    def __init__(self, replicates: Replicates, rng: np.random.Generator) -> None:
        self._replicates = replicates
        x, y = replicates.x, replicates.y
        self._weights = [_scaled(x.weights), _scaled(y.weights).T]
        squares = replicates.draw(_PILOT_REPLICATES, rng) ** 2
        hsics = self._hsics(squares)
        self._means = hsics.mean(axis=0) + 1e-12
        self._freedom = (2 / ((hsics / self._means).var(axis=0) + 1e-6)).clip(0.5, 1e4)
        self._single = len(x.weights) == len(y.weights) == 1
        # A feature of a few rows has a wild null distribution, which must not drown the others.
        self._variances = np.maximum(squares.mean(axis=0), 0.2 * squares.mean()).ravel() + 1e-12
        power = replicates.preference_for_smooth
        singles = np.outer(x.importance, y.importance).ravel() ** power + 1e-300
        rungs = np.minimum(self._freedom, 400) ** (-0.3 * power)
        self._prior = np.r_[rungs / rungs.sum(), singles / singles.sum()]
        self.observed = float(self._of(replicates.observed())[0])

    def count(self, most: int, enough: int | None, rng: np.random.Generator) -> Exceedances:
        """Draw `most` replicates, or stop at the one that makes `enough` as extreme as observed."""
        found, drawn = 0, 0
        for size in self._batches(most):
            extreme = self._of(self._replicates.draw(size, rng)) >= self.observed - _TIE
            if enough is not None and found + extreme.sum() >= enough:
                last = int(np.flatnonzero(extreme)[enough - found - 1])
                return Exceedances(enough, drawn + last + 1, True)
            found, drawn = found + int(extreme.sum()), drawn + size
        return Exceedances(found, drawn, False)

    def _batches(self, most: int) -> Iterator[int]:
        size, largest = 48, max(64, _ENTRIES_AT_ONCE // len(self._variances))
        while most > 0:
            stop_if_cancelled()
            yield min(size, most)
            most, size = most - size, min(2 * size, largest)

    def _hsics(self, squares: Floats) -> Floats:
        halfway = squares.reshape(-1, squares.shape[2]) @ self._weights[1]
        found = self._weights[0] @ halfway.reshape(*squares.shape[:2], -1)
        return np.asarray(found).reshape(len(squares), -1)

    def _of(self, covariances: Floats) -> Floats:
        squares = covariances**2
        ratios = self._hsics(squares) / self._means
        if self._single:
            return np.asarray(ratios[:, 0] * np.sqrt(self._freedom / 2))
        # Wilson and Hilferty's cube root makes a χ² about normal. Then comes −log p, roughly.
        # NumPy's `cbrt` and `log1p` would be several times slower on most processors.
        roots = np.exp(np.log(np.maximum(ratios, 1e-30)) / 3)
        z = (roots - 1) * np.sqrt(4.5 * self._freedom) + np.sqrt(2 / (9 * self._freedom))
        rungs = np.where(z > 0, z * z / 2 + 0.8 * np.log(1 + np.abs(z)), z)
        singles = squares.reshape(len(squares), -1) / self._variances / 2
        return evidence.mixture(np.hstack([rungs, singles]), self._prior)


def _scaled(weights: Floats) -> Floats:
    return np.asarray(weights / (weights.sum(axis=1, keepdims=True) + 1e-300), np.float32)


def pvalues_of_many(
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
