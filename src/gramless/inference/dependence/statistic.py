"""From covariances between features to one statistic, and to its p-value.

A wide table has thousands of pairs, each with arrays of a few hundred entries. In NumPy, most of
the time would go to making calls, and threads would wait for each other at every one. So a test is
one compiled call, which takes sixteen replicates at a time, one in each lane of a vector.
"""

from collections.abc import Callable, Iterator, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from gramless.engine.cpu.elementary import exp, log
from gramless.engine.jit import Array, Value, Variable, compiled, loop, repeat, when
from gramless.engine.spans import runs
from gramless.inference.dependence.lanes import LANES, weighted_sum
from gramless.inference.dependence.replicates import STRIP, Replicates, random_word

_PILOT_REPLICATES = 256
"""The replicates that estimate the null moments. Any multiple of the lanes keeps the level."""
_REPLICATES_AT_ONCE = 2**14
"""A call can't be interrupted, and repeats the pilot. So many take under a second."""
_TIE = 1e-3
"""Statistics closer than this are tied, so that rounding can't part them. It is a round figure, far
above single precision's error. Ties only raise a p-value.
"""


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
    however many replicates are drawn after it. The `seed` fixes the whole sequence of replicates.
    """

    def __init__(self, replicates: Replicates, seed: int) -> None:
        self._replicates, self._seed = replicates, seed

    def count(self, most: int, enough: int | None, skipped: int = 0) -> Exceedances:
        """Draw `most` replicates, or stop at the one that makes `enough` as extreme as observed.

        They follow the `skipped` ones, which an earlier count has drawn.
        """
        own, enough = self._replicates, enough or most + 1
        sides = tuple((v.unit_weights, v.importance) for v in (own.x, own.y))
        terms = own.x.width * own.y.width + len(own.x.weights) * len(own.y.weights)
        room = (
            np.empty(own.x.width * own.y.width + STRIP, np.float32)[:-STRIP],
            np.empty((terms + own.y.width + 1, LANES), np.float32),
            np.empty((3, terms)),
        )
        counts, first = np.zeros(2, np.int64), _PILOT_REPLICATES + skipped
        for run in runs(slice(first, first + most), _REPLICATES_AT_ONCE):
            wanted = self._seed, run.start, run.stop, enough
            _count(own.sums, sides, room, wanted, counts, scheme=type(own))
            if counts[0] == enough:
                break
        found, drawn = counts.tolist()
        return Exceedances(found, drawn, found == enough)


@compiled
def _count(
    sums: tuple[Any, ...],
    sides: Sequence[tuple[Array, Array]],
    room: tuple[Array, Array, Array],
    wanted: tuple[Value, Value, Value, Value],
    counts: Array,
    *,
    scheme: type[Replicates],
) -> None:
    """Add to the `counts` of replicates that were as extreme as the observed, and were drawn."""
    seed, start, stop, enough = wanted
    stream, terms = random_word(seed, Value.of(0)), _Terms(sides, *room)

    def draw_from(first: Value) -> None:
        terms.fill(lambda lane, out: scheme.draw(sums, random_word(stream, first + lane), out))

    terms.clear_moments()
    for first in loop(0, _PILOT_REPLICATES, LANES):
        draw_from(first)
        terms.add_to_moments()
    terms.standardise(scheme.preference_for_smooth)
    terms.fill(lambda _, out: scheme.draw(sums, None, out), lanes=1)
    observed, first = terms.statistics()[0], Variable(start)
    with repeat() as only_while:
        only_while((first < stop) & (counts[0] < enough))
        draw_from(first)
        statistics = terms.statistics()
        for lane in loop(np.minimum(stop - first, LANES)):
            with when(counts[0] < enough):
                counts[0] += (statistics[lane] >= observed - _TIE).astype(np.int64)
                counts[1] += 1
        first += LANES


class _Terms:
    """The terms of the statistic in compiled code: each squared covariance, and then each HSIC."""

    def __init__(
        self, sides: Sequence[tuple[Array, Array]], covariances: Array, vectors: Array, table: Array
    ) -> None:
        """`sides` has each variable's weights and importance. The others are room to work in."""
        self._weights, self._importance = zip(*sides, strict=True)
        self._covariances, count = covariances, table.shape[1]
        self._values, self._result, self._halfway = (
            vectors[:count],
            vectors[count],
            vectors[count + 1 :],
        )
        self._means, self._scales, self._priors = (table[k] for k in range(3))
        """Each term's null mean, √(4.5 × degrees of freedom), and log prior. During the pilot, the
        first two add up the term and its square."""

    def _singles(self) -> Iterator[Any]:
        return loop(self._covariances.length)

    def _rungs(self) -> Iterator[Any]:
        return loop(self._covariances.length, self._values.length)

    def fill(self, draw: Callable[[Value, Array], None], lanes: int = LANES) -> None:
        """Work out the terms of the covariances that `draw` writes for each lane."""
        covariances, values, (x_weights, y_weights) = self._covariances, self._values, self._weights
        for lane in loop(lanes):
            draw(lane, covariances)
            for k in self._singles():
                values[k, lane] = covariances[k] * covariances[k]
        width, place = y_weights.shape[1], Variable(covariances.length)
        for of_x in x_weights:
            for j in loop(width):
                self._halfway[j].store(weighted_sum(of_x, values, j, width))
            for of_y in y_weights:
                values[place].store(weighted_sum(of_y, self._halfway))
                place += 1

    def clear_moments(self) -> None:
        for k in loop(self._values.length):
            self._means[k] = self._scales[k] = 0

    def add_to_moments(self) -> None:
        for k in self._singles():
            self._means[k] += self._values[k].load(LANES).sum() * (1 / _PILOT_REPLICATES)
        for k in self._rungs():
            hsics = self._values[k].load(LANES).astype(np.float64)
            self._means[k] += hsics.sum() / _PILOT_REPLICATES
            self._scales[k] += (hsics * hsics).sum() / _PILOT_REPLICATES

    def standardise(self, preference: int) -> None:
        """Fix each term's scale by its moments, and its prior by a `preference` for smoothness."""
        means, scales, priors = self._means, self._scales, self._priors
        total, (of_x, of_y) = Variable(0.0), self._importance
        for k in self._singles():
            total += means[k]
        # A feature of a few rows has a wild null distribution, which must not drown the others.
        least = 0.2 * total / self._covariances.length
        for i in loop(of_x.length):
            for j in loop(of_y.length):
                k = i * of_y.length + j
                means[k] = np.maximum(means[k], least) + 1e-12
                priors[k] = prod([of_x[i] * of_y[j]] * preference) + 1e-300
        for k in self._rungs():
            variance = np.maximum(scales[k] - means[k] * means[k], 0)
            means[k] += 1e-12
            freedom = (2 / (variance / (means[k] * means[k]) + 1e-6)).clip(0.5, 1e4)
            scales[k] = np.sqrt(4.5 * freedom)
            priors[k] = exp(-0.3 * preference * log(np.minimum(freedom, 400)))
        for places in self._singles, self._rungs:  # Each sort of term gets the same weight.
            total.set(0)
            for k in places():
                total += priors[k]
            for k in places():
                priors[k] = log(priors[k] / total)

    def statistics(self) -> Any:
        """Return log Σ prior × exp(evidence) of each lane. That uses up the terms."""
        values, last = self._values, self._values.length - 1
        means, scales, priors = self._means, self._scales, self._priors
        # With one kernel for each variable, the statistic is their HSIC in standard deviations.
        hsic = values[last].load(LANES) * (scales[last] / 3 / means[last]).astype(np.float32)
        for k in self._singles():
            evidence = values[k].load(LANES) * (0.5 / means[k]).astype(np.float32)
            values[k].store(evidence + priors[k].astype(np.float32))
        for k in self._rungs():
            ratios = values[k].load(LANES) * (1 / means[k]).astype(np.float32)
            evidence = _surprise(ratios, scales[k].astype(np.float32))
            values[k].store(evidence + priors[k].astype(np.float32))
        peak, total = Variable(-np.inf, np.float32, LANES), Variable(0, np.float32, LANES)
        for value in values:
            peak.set(np.maximum(peak, value.load(LANES)))
        for value in values:
            total += exp(value.load(LANES) - peak)
        self._result.store(peak + log(total))
        with when(last == self._covariances.length):
            self._result.store(hsic)
        return self._result


def _surprise(ratio: Value, scale: Value) -> Any:
    """Return roughly −log p of a χ² over its mean. Wilson and Hilferty's cube root is normal."""
    third = log(np.maximum(ratio, 1e-30)) * (1 / 3)
    below_one = exp(-np.abs(third))
    z = (np.where(third > 0, 1 / below_one, below_one) - 1) * scale + 1 / scale
    return np.where(z > 0, z * z / 2 + 0.8 * log(1 + np.abs(z)), z)
