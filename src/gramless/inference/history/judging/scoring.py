"""From the errors of many forecasts to one score for the period.

A family's strength is its largest standardised error. That is set against the family's own past,
so a family that is often wild must do more to stand out. The strongest family is then set against
the strongest of each earlier period, which is where the rate of alarms comes in.
"""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np

from gramless.common.types import Bools, Floats, Ints
from gramless.inference.history.series.measures import MEASURES, VALUES, WEIGHTS
from gramless.inference.history.series.series import Series

_BULK, _TAIL = 0.75, 4.0
"""Beyond this quantile, scores are taken to have a Pareto tail with this index."""
_PRIOR_BULK, _PRIOR_SCORES = 1.76, 30
"""That quantile in a typical table, and the number of scores that this guess counts as."""
_PAST = 300
"""The periods against which a strength or a score is set."""
_HIGH = 0.97
"""A family's usual strength is this quantile of its past strengths. This and the other
constants here were chosen on seeds 0 and 1 of benchmarks/history.py."""
_PRIOR_STRENGTH, _PRIOR_PERIODS, _LEAST_STRENGTH = 2.5, 8, 2.2
_FIRST = 5.0
"""The warm-up counts no family as usually stronger than this."""
_NORM = 5
"""The families of a column are added up in this norm, which is close to taking the largest."""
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


class PeriodScorer:
    """Scores periods in order of time. Call `strengths`, and then `learn`, for each."""

    def __init__(self, series: Series, alarm_rate: float) -> None:
        measures = [MEASURES[one.measure] for one in series.statistics]
        own = [(one.column, m.family) for one, m in zip(series.statistics, measures, strict=True)]
        pooled = [
            (place, (name, measure.pool))
            for place, (one, measure) in enumerate(zip(series.statistics, measures, strict=True))
            for name in (one.column, one.other)
            if name and measure.pool
        ]
        self.families = list(dict.fromkeys([*own, *(family for _, family in pooled)]))
        """Each is the name of a column, and a way to change."""
        numbers = {family: number for number, family in enumerate(self.families)}
        self._family_of = np.array([numbers[family] for family in own])
        self._members = np.array([place for place, _ in pooled], int)
        self._pool_of = np.array([numbers[family] for _, family in pooled], int)
        self._loosened = np.array([way == "loosened" for _, way in self.families])
        subjects = [name or way for name, way in self.families]
        self._subject_of = np.unique(subjects, return_inverse=True)[1]
        self._gone = np.array([way == "gone" for _, way in self.families])
        self._rises = np.array([measure.rises for measure in measures])
        ways = np.array([way for _, way in self.families])
        self._weights = np.array([WEIGHTS.get(way, 1) for way in ways])
        self._of_values = np.isin(ways, list(VALUES))
        self._past = np.zeros((len(self.families), _PAST), np.float32)
        self._scores, self._step, self._alarm_rate = deque[float](maxlen=_PAST), 0, alarm_rate

    def strengths(
        self, z: Floats, ties: Floats, zero: Bools, novelty: float, rows: float
    ) -> Floats:
        """Return each family's strength as a multiple of what would raise an alarm.

        `z` are the standardised errors, and `ties` say how many spreads each forecast lies from
        what unrelated columns would give. `zero` says which statistics are exactly 0.
        """
        self._sizes = np.abs(np.where(self._rises & (z < 0), _FALL * z, z))
        self._found = self._pools(z, ties)
        np.fmax.at(self._found, self._family_of, self._sizes)
        # Rare values come in bursts, which would hide a steady one that is gone.
        self._found[self._gone] = 0
        self._absent = np.where(zero, -z, 0)
        own = self._gone[self._pool_of]
        np.fmax.at(self._found, self._pool_of[own], self._absent[self._members[own]])
        self._found, count = np.nan_to_num(self._found), min(self._step, _PAST)
        high = np.sort(self._past[:, : max(count, 1)], axis=1)[:, int(_HIGH * count)]
        prior = _PRIOR_PERIODS * np.maximum(_PRIOR_STRENGTH, high)
        usual = np.maximum((count * high + prior) / (count + _PRIOR_PERIODS), _LEAST_STRENGTH)
        self._usual_strengths = usual * (1 + 2 / (count + 1))
        ratios = np.minimum(self._found / self._usual_strengths * self._weights, 1e6)
        # The threshold is learnt without novelty, so a table of familiar periods alarms less.
        self._score, self._threshold = float(self._supported(ratios).max()), self._next_threshold()
        most = _MOST_IF_FAMILIAR * self._threshold if novelty < 1 and rows < _MANY_ROWS else np.inf
        novelty = novelty if rows < _MANY_ROWS else max(novelty, _LEAST_NOVELTY)
        ratios[self._of_values] = novelty * np.minimum(ratios[self._of_values], most)
        ratios = self._supported(ratios)
        return np.asarray(np.minimum(ratios / self._threshold, _MOST_STRENGTH))

    def learn(self, judged: bool) -> None:
        """Take in the period. An incident counts only as a near miss, so it blinds nothing."""
        # While spreads are first learnt, strengths could double in every period.
        most = 2 * (self._usual_strengths if judged else np.minimum(self._usual_strengths, _FIRST))
        self._past[:, self._step % _PAST] = np.minimum(self._found, most)
        self._step += 1
        if judged and self._score < 2 * self._threshold:
            self._scores.append(self._score)

    def family_of(self, statistic: int) -> int:
        return int(self._family_of[statistic])

    def lead(self, family: int) -> int:
        """Return the statistic that has the largest error in a family."""
        members: Ints = np.r_[
            np.flatnonzero(self._family_of == family), self._members[self._pool_of == family]
        ]
        sizes = self._absent if self._gone[family] else self._sizes
        return int(members[np.nan_to_num(sizes[members]).argmax()])

    def _supported(self, ratios: Floats) -> Floats:
        """Return the ratios once each family has gained from the others of its column."""
        together = np.bincount(self._subject_of, ratios**_NORM) ** (1 / _NORM)
        np.maximum.at(largest := np.full(len(together), 1e-9), self._subject_of, ratios)
        return np.asarray(ratios * (together / largest)[self._subject_of])

    def _pools(self, z: Floats, ties: Floats) -> Floats:
        """Add up errors that are each too small to show, as a standardised sum for each pool.

        After a broken join, all the relations of a column move towards none, and the strongest move
        most. So they are weighted by their strength. Words and components may move either way.
        """

        def total(terms: Any) -> Any:
            return np.bincount(self._pool_of, terms, len(self.families))

        known = ~np.isnan(z[self._members])
        errors = np.where(known, z[self._members], 0).clip(-_MOST_ERROR, _MOST_ERROR)
        signed = np.where(known, ties[self._members], 0)
        weights = -np.sign(signed) * (np.abs(signed) - 1).clip(0, _MOST_WEIGHT)
        with np.errstate(invalid="ignore", divide="ignore"):
            loosened = total(weights * errors) / np.sqrt(total(weights**2))
            scattered = total(errors**2 - known) / np.sqrt(2 * total(known))
        return np.asarray(np.maximum(np.where(self._loosened, loosened, scattered), 0))

    def _next_threshold(self) -> float:
        """Extrapolate from the bulk of earlier scores, as their top holds the real incidents."""
        count = len(self._scores)
        high = np.quantile(self._scores, _BULK) if count else 0
        usual = (count * high + _PRIOR_SCORES * _PRIOR_BULK) / (count + _PRIOR_SCORES)
        return float(usual * ((1 - _BULK) / self._alarm_rate) ** (1 / _TAIL))
