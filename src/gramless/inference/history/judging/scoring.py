"""From the errors of many forecasts to one score for the period.

A family's strength is its largest standardised error. That is set against the family's own past,
so a family that is often wild must do more to stand out. The strongest family is then set against
the strongest of each earlier period, which is where the rate of alarms comes in.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.inference.history.series.measures import MEASURES, VALUES, WEIGHTS
from gramless.inference.history.series.observer import Observation
from gramless.inference.history.series.statistics import Statistics

_BULK, _TAIL = 0.75, 4.0
"""Beyond this quantile, scores are taken to have a Pareto tail with this index."""
_PRIOR_BULK, _PRIOR_SCORES = 1.76, 30
"""That quantile in a typical table, and the number of scores that this guess counts as."""
_PAST = 300
"""The periods against which a strength or a score is set."""
_HIGH = 0.97
"""A family's usual strength is this quantile of its past strengths."""
_LEAST_STRENGTH = 2.5
"""It is never less than this, which a normal error passes once in eighty periods. This and the
other constants here were chosen on seeds 0 and 1 of benchmarks/history.py."""
_MOST_STRENGTH = 100
"""A constant that moves is off by any number of spreads, which mustn't drown all else."""
_MANY_ROWS, _LEAST_NOVELTY = 30, 0.6
"""A period of this many rows keeps this much of its evidence however familiar it is, so that a
wrong unit is found again even if the table once had it for long."""
_MOST_IF_FAMILIAR = 1.4
"""In a smaller period that is familiar, the size of the numbers scores at most this times its
novelty. A gauge that is mostly at rest is off by any number of spreads whenever it moves."""
_FALL = 0.4
"""The weight of a fall in a measure that faults raise."""
_MOST_WEIGHT, _MOST_ERROR = 12, 10
"""No one statistic may have more weight in a pool, or bring more standard errors to it."""

FAMILIES = list(
    dict.fromkeys(name for one in MEASURES.values() for name in (one.family, one.pool) if name)
)
"""The ways in which a column can change. Strengths are arrays (names, families)."""
_FAMILY_OF = np.array([FAMILIES.index(one.family) for one in MEASURES.values()])
_POOL_OF = np.array([FAMILIES.index(one.pool) if one.pool else -1 for one in MEASURES.values()])
_WEIGHTS = np.array([WEIGHTS.get(family, 1) for family in FAMILIES])
_OF_VALUES = np.isin(FAMILIES, list(VALUES))
_GONE, _LOOSENED, _MIDDLE = map(FAMILIES.index, ("gone", "loosened", "middle"))


class Errors:
    """The standardised errors of one period, gathered into families."""

    def __init__(self, statistics: Statistics, z: Floats, ties: Floats, seen: Observation) -> None:
        """`ties` say how many spreads each forecast lies from what unrelated columns would give."""
        measure, column, other = statistics.codes
        known = ~np.isnan(z)
        z = np.where(known, z, 0)
        self._sizes = np.abs(np.where(statistics.each("rises") & (z < 0), _FALL * z, z))
        self._absences = np.where(seen.raw == 0, -z, 0)
        # A value's share is one among many, but one that may be a stand-in stands apart.
        self._families = column * len(FAMILIES) + _FAMILY_OF[measure]
        risen = [place for place in seen.stand_ins if z[place] > 0]
        self._families[risen] = column[risen] * len(FAMILIES) + _MIDDLE
        # A statistic of two columns is in the pools of both.
        pooled = np.flatnonzero(known & (_POOL_OF[measure] >= 0))
        paired = pooled[other[pooled] > 0]
        self._pooled = np.concatenate([pooled, paired])
        self._pools = np.concatenate([column[pooled], other[paired]]) * len(FAMILIES)
        self._pools += _POOL_OF[measure[self._pooled]]
        self.largest = self._sums(z[self._pooled], ties[self._pooled], len(statistics.names))
        """The largest error in each family, or the standardised sum of those in a pool."""
        # Rare values come in bursts, which would hide a steady one that is gone.
        self.largest[:, _GONE] = 0
        flat, gone = self.largest.reshape(-1), self._pools % len(FAMILIES) == _GONE
        np.maximum.at(flat, self._pools[gone], self._absences[self._pooled[gone]])
        np.maximum.at(flat, self._families, self._sizes)

    def family_of(self, statistic: int) -> tuple[int, int]:
        return divmod(int(self._families[statistic]), len(FAMILIES))

    def furthest(self, name: int, family: int) -> list[int]:
        """Return the statistic of a family that is furthest off, and those that come near it."""
        number = name * len(FAMILIES) + family
        own: Ints = np.r_[
            np.flatnonzero(self._families == number), self._pooled[self._pools == number]
        ]
        sizes = (self._absences if family == _GONE else self._sizes)[own]
        order = np.argsort(-sizes, kind="stable")
        return own[order[sizes[order] >= sizes.max() / 2]].tolist()  # type: ignore[no-any-return]

    def _sums(self, z: Floats, ties: Floats, names: int) -> Floats:
        """Add up errors that are each too small to show, as a standardised sum for each pool.

        After a broken join, all the relations of a column move towards none, and the strongest move
        most. So they are weighted by their strength. Words and components may move either way.
        """

        def total(terms: Any) -> Any:
            return np.bincount(self._pools, terms, names * len(FAMILIES)).reshape(names, -1)

        errors = z.clip(-_MOST_ERROR, _MOST_ERROR)
        weights = -np.sign(ties) * (np.abs(ties) - 1).clip(0, _MOST_WEIGHT)
        sums = total(errors**2 - 1) / np.sqrt(2 * total(None).clip(1))
        loosened = total(weights * errors) / np.sqrt(total(weights**2).clip(1e-12))
        sums[:, _LOOSENED] = loosened[:, _LOOSENED]
        return np.asarray(np.maximum(sums, 0))


@dataclass(eq=False)
class PeriodScorer:
    """Scores periods in order of time."""

    _alarm_rate: float
    _past: Floats = field(default_factory=lambda: np.zeros((0, len(FAMILIES), 0), np.float32))
    """An array (names, families, periods) of the latest strengths."""
    _scores: list[float] = field(default_factory=list)

    def strengths(
        self, largest: Floats, novelty: float, rows: float, judged: bool, learn: bool
    ) -> Floats:
        """Return the strength of each family, as a multiple of what would raise an alarm.

        `largest` are the families' errors. A family's usual strength can at most double in one
        period, and the threshold learns nothing from a plain alarm.
        """
        if added := len(largest) - len(self._past):
            self._past = np.pad(self._past, [(0, added), (0, 0), (0, 0)])
        usual, threshold = self._usual_strengths(), self._threshold()
        ratios = np.minimum(largest / usual * _WEIGHTS, 1e6)
        if learn:
            kept = np.minimum(largest, 2 * usual)
            earlier = self._past[..., 1 - _PAST :]
            self._past = np.concatenate([earlier, kept[..., None]], axis=2, dtype=np.float32)
        # The threshold is learnt without novelty, so a table of familiar periods alarms less.
        if learn and judged and (score := float(ratios.max())) < 2 * threshold:
            self._scores = [*self._scores[1 - _PAST :], score]
        most = _MOST_IF_FAMILIAR * threshold if novelty < 1 and rows < _MANY_ROWS else np.inf
        novelty = novelty if rows < _MANY_ROWS else max(novelty, _LEAST_NOVELTY)
        ratios[:, _OF_VALUES] = novelty * np.minimum(ratios[:, _OF_VALUES], most)
        return np.asarray(np.minimum(ratios / threshold, _MOST_STRENGTH))

    def unlearn(self) -> None:
        """Drop the strengths of the last period that was learnt from."""
        self._past = self._past[..., :-1]

    def _usual_strengths(self) -> Floats:
        count = self._past.shape[2]
        high = np.sort(self._past)[..., int(_HIGH * count)] if count else self._past.sum(axis=2)
        return np.asarray(np.maximum(high, _LEAST_STRENGTH))

    def _threshold(self) -> float:
        """Extrapolate from the bulk of earlier scores, as their top holds the real incidents."""
        count = len(self._scores)
        high = sorted(self._scores)[int(_BULK * count)] if count else 0
        usual = (count * high + _PRIOR_SCORES * _PRIOR_BULK) / (count + _PRIOR_SCORES)
        return float(usual * ((1 - _BULK) / self._alarm_rate) ** (1 / _TAIL))
