"""How unusual a period is, given all those before it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gramless.columns.calendar import RHYTHMS
from gramless.common.types import Floats
from gramless.inference.history.judging import evidence as evidences
from gramless.inference.history.judging.evidence import Evidence
from gramless.inference.history.judging.forecast import Forecast, Forecaster, wild_values
from gramless.inference.history.judging.novelty import Novelty, embedding
from gramless.inference.history.judging.scoring import FAMILIES, Errors, PeriodScorer
from gramless.inference.history.series.measures import RELATIONS
from gramless.inference.history.series.observer import Observation
from gramless.inference.history.series.statistics import ROWS, Statistics

JUST_AN_ALARM = 1.01
"""The least strength of missing rows or of a level that crept, which no past can excuse."""
_PLAINLY_BROKEN = 2.5
"""A period that scores more makes no later one familiar. A milder one does, though it alarmed."""
_SURE_ROWS = 5
"""Where this many rows are expected, chance leaves a period empty once in 150 times."""
_FEWER = 2.0
"""A period whose rows stop early is short if it also lacks this many spreads of its count."""
_COLLAPSE, _FAR_FEWER = 0.65, 4.0
"""Rows have collapsed if under this share of them is left, and they lack this many spreads."""
_EXCUSABLE = np.array([family not in RELATIONS for family in FAMILIES])
"""The families in which a user's tolerance excuses a change."""


class Occasion(NamedTuple):
    """What is known of a period apart from its statistics."""

    learn: bool = True
    date: int | None = None
    """The number of its date, if that recurs."""
    tolerated: Collection[str] = ()
    """The columns whose change is to be excused."""
    ends_early: Callable[[], bool] = bool
    """It says whether the period's rows stop earlier than usual."""


@dataclass(frozen=True, eq=False)
class Verdict:
    forecast: Forecast
    score: float | None
    """It is above 1 for an alarm. A period of the warm-up has none unless it alarms."""
    evidence: list[Evidence]
    """That of an alarm, strongest first."""
    by_name: Floats
    """The score of each column or aspect, in the order of `Statistics.names`."""
    lacks_rows: bool = False
    """Whether the period is missing, or its rows stop early."""


@dataclass(eq=False)
class Judge:
    """Forecasts and scores one period after another. It knows nothing of incidents."""

    forecaster: Forecaster
    _every: str
    _scorer: PeriodScorer
    _novelty: Novelty = field(default_factory=Novelty)
    _counts: list[float] = field(default_factory=list)
    """The rows of the latest periods that had any."""
    _gap: int = 0
    """The empty periods since the last with rows."""
    _longest_gap: int = 0
    """The longest such gap that raised no alarm."""
    _owed: float = 0
    """The rows that were expected in the present gap."""
    _is_an_outage: bool = False

    @classmethod
    def taught(
        cls,
        statistics: Statistics,
        first: Sequence[tuple[Observation, Occasion]],
        every: str,
        alarm_rate: float,
    ) -> Judge:
        """Return a judge that has learnt from the first periods, but not their wild values."""
        judge = cls(Forecaster.start(every, len(statistics)), every, PeriodScorer(alarm_rate))
        whole = [_lengthened(statistics, seen) for seen, _ in first]
        values, noise = np.array([(one.values, one.noise) for one in whole]).transpose(1, 0, 2)
        values[wild_values(values, noise, RHYTHMS[every])] = np.nan
        for seen, tame, (_, occasion) in zip(whole, values, first, strict=True):
            judge.verdict(statistics, replace(seen, values=tame), occasion, judged=False)
        return judge

    def verdict(
        self, statistics: Statistics, seen: Observation, occasion: Occasion, judged: bool = True
    ) -> Verdict:
        """Judge the next period, and then learn from it."""
        if judged and seen.first_new < len(statistics):
            self.forecaster.add_series(statistics.inherited)
        rows, rows_due, noise = seen.raw[ROWS], self.forecaster.predict()[ROWS], seen.noise.copy()
        is_missing = self._is_missing(rows, np.expm1(rows_due), judged, occasion.learn)
        if np.isfinite(rows_due):  # Too few rows mustn't excuse themselves as noisy.
            noise[ROWS] = np.exp(-max(rows_due, 0) / 2)
        creeps, learn = statistics.each("creeps"), occasion.learn and not is_missing
        learn &= not (judged and self._gap > self._longest_gap)  # It may turn out to be an outage.
        forecast = self.forecaster.observe(seen.values, noise, creeps, occasion.date, learn)

        z = np.where(seen.muted, np.nan, forecast.z)
        # Fewer rows have fewer distinct values, and more have more.
        distinct, offsets = statistics.of_measures("distinct"), seen.values - forecast.means
        with np.errstate(invalid="ignore", divide="ignore"):
            z[distinct] *= 1 - np.nan_to_num(offsets[ROWS] / offsets[distinct]).clip(0, 1)
        crept = np.flatnonzero((forecast.crept > 0) & ~seen.muted)
        z[crept] = np.fmax(z[crept], forecast.crept[crept] / forecast.spreads[crept])
        errors = Errors(statistics, z, forecast.means / forecast.spreads, seen)
        novelty = self._novelty.of(point := embedding(statistics, seen))
        strengths = self._scorer.strengths(errors.largest, novelty, rows, judged, occasion.learn)
        is_short = judged and rows > 0 and z[ROWS] < -_FEWER and occasion.ends_early()
        lacks_rows = bool(is_missing or is_short)
        has_collapsed = bool(z[ROWS] < -_FAR_FEWER and offsets[ROWS] < np.log(_COLLAPSE))
        for family in map(errors.family_of, [*crept, *[ROWS] * (lacks_rows or has_collapsed)]):
            strengths[family] = max(strengths[family], JUST_AN_ALARM)
        if occasion.tolerated:
            owners = [statistics.owners.get(name) for name in statistics.names]
            strengths[np.outer([owner in occasion.tolerated for owner in owners], _EXCUSABLE)] = 0

        score = round(float(strengths.max()), 6)
        if occasion.learn and score <= _PLAINLY_BROKEN:
            self._novelty.remember(point)
        alarms = judged and score > 1
        evidence = evidences.gathered(statistics.names, strengths, errors) if alarms else []
        return Verdict(forecast, score, evidence, strengths.max(axis=1), lacks_rows)

    def unlearn(self) -> None:
        """Don't let the last period raise the bar for later ones, as it was broken."""
        self._scorer.unlearn()

    def _is_missing(self, rows: float, expected: float, judged: bool, counts: bool) -> bool:
        """Return whether a period has no rows although it surely should have some."""
        if rows > 0:
            self._counts = [*self._counts[1 - RHYTHMS[self._every].warm_up :], float(rows)]
            self._longest_gap = max(self._longest_gap, 0 if self._is_an_outage else self._gap)
            self._gap, self._owed, self._is_an_outage = 0, 0, False
        if rows != 0 or not self._counts:
            return False
        self._gap += counts
        self._owed += counts * max(float(np.nan_to_num(expected)), 0)
        is_fixed = np.ptp(self._counts) == 0 and expected > 0.9 * self._counts[0]
        is_sure = expected >= _SURE_ROWS and 2 * expected > np.median(self._counts)
        # In a small table, only a gap of several periods is too long for chance.
        is_long = self._gap > self._longest_gap and self._owed > _SURE_ROWS + 2
        is_missing = judged and bool(is_fixed or is_sure or is_long)
        self._is_an_outage |= is_missing
        return is_missing


def _lengthened(statistics: Statistics, seen: Observation) -> Observation:
    """Give an earlier period the statistics that came later. They are learnt, but not scored."""
    raw, values, noise = map(statistics.inherited, (seen.raw, seen.values, seen.noise))
    muted = np.pad(seen.muted, (0, len(raw) - len(seen.muted)), constant_values=True)
    return replace(seen, raw=raw, values=values, noise=noise, muted=muted)
