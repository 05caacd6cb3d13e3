"""Walking through the periods: how unusual each is, and which columns are to blame."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from gramless.columns.calendar import Rhythm
from gramless.common.types import Floats
from gramless.inference.history.judging.forecast import CREEP, Forecast, Forecaster, wild_values
from gramless.inference.history.judging.novelty import Novelty
from gramless.inference.history.judging.scoring import PeriodScorer
from gramless.inference.history.judging.tracking import Course, Evidence, Run, Tracker, Verdict
from gramless.inference.history.series.measures import RELATIONS
from gramless.inference.history.series.series import ROWS, Series

_MAY_CREEP = "missing", "repeated rows", "repeated", "labels"
"""The measures whose slow rise is a fault. The values themselves may well follow a season."""
_JUST_AN_ALARM = 1.01
"""The least strength of a missing period or of a level that crept, which no past can excuse."""
_PLAINLY_BROKEN = 2.5
"""A period that scores more makes no later one familiar. A milder one does, though it alarmed."""
_SURE_ROWS = 5
"""Where this many rows are expected, chance leaves a period empty once in 150 times."""
_WORTH_KEEPING = 0.5
"""A family that comes this close to an alarm helps to say which column is to blame."""
_LOOSENED, _RELATED = 1.5, 0.5
"""The weight of blame for a column whose relations all loosened, and for one changed relation."""
_NEAR_AN_ALARM = 0.7
"""When the rows as a whole are most at fault, a column is named only if it comes this close. These
three were chosen on seeds 0 and 1 of benchmarks/history.py."""


@dataclass(frozen=True, eq=False)
class Judgement:
    verdicts: list[Verdict | None]
    """There is none for a period that wasn't judged."""
    runs: list[Run]
    forecasts: Floats
    spreads: Floats
    """Arrays (periods, statistics), on the scales on which the statistics are forecast. The spreads
    are those of a usual period, whatever the sampling error of this one."""
    by_column: dict[str, Floats]
    """The score of each column in each period. That of the rows themselves is under ""."""


class Judge:
    """Scores each period by the earlier ones, and then leaves the incidents to a `Tracker`."""

    def __init__(self, series: Series, rhythm: Rhythm, alarm_rate: float) -> None:
        self._series, self._rhythm = series, rhythm
        may_creep = np.array([one.measure in _MAY_CREEP for one in series.statistics])
        self._forecaster = Forecaster(rhythm, may_creep)
        self._scorer, self._novelty = PeriodScorer(series, alarm_rate), Novelty(series)
        owners = [series.owners.get(name, name) for name, _ in self._scorer.families]
        self._names, self._owners = np.unique(owners, return_inverse=True)
        ways = [way for _, way in self._scorer.families]
        self._excusable = np.array([way == "offsets" or way not in RELATIONS for way in ways])
        self._verdicts: list[Verdict | None] = []
        self._means = np.empty(series.raw.shape)
        self._course = Course(*np.empty((3, *series.raw.shape), np.float32))
        self._by_column = np.full((len(series.raw), len(self._names)), np.nan)

    def score(
        self,
        dates: Sequence[int | None],
        expected: Collection[int],
        tolerated: Callable[[int, int], Sequence[str]],
    ) -> None:
        """Score all the periods. The `expected` ones aren't learnt from.

        `dates` numbers the periods that recur, and `tolerated` names the columns whose change from
        one period to another is to be excused.
        """
        rows, usual = self._series.raw[:, ROWS], 0
        judged = ~np.isnan(rows) & (np.cumsum(~np.isnan(rows)) > self._rhythm.warm_up)
        early = np.flatnonzero(np.cumsum(judged) == 0)
        values = np.array(list(map(self._series.scaled, early.tolist())))
        self._wild = wild_values(values, self._series.noise[early], self._rhythm)
        for period, date in enumerate(dates):
            rows_due = float(self._forecaster.predict()[ROWS])
            is_missing = bool(judged[period]) and self._is_missing(period, rows_due)
            forecast = self._forecast(
                period, rows_due, date, period not in expected and not is_missing
            )
            strengths = self._strengths(period, forecast, is_missing)
            if excused := tolerated(usual, period):
                strengths[np.isin(self._names, excused)[self._owners] & self._excusable] = 0
            self._verdicts.append(self._verdict(period, strengths) if judged[period] else None)
            if period not in expected:
                self._scorer.learn(judged[period])
            if period not in expected and strengths.max() <= _PLAINLY_BROKEN:
                self._novelty.remember(period)
            if period not in expected and rows[period] and strengths.max() <= 1:
                usual = period

    def tracked(self, excused: Collection[int]) -> Judgement:
        """Join the unusual periods into incidents, but for those that are `excused`."""
        empty = (self._series.raw[:, ROWS] == 0).tolist()
        tracker = Tracker(self._course, empty, max(self._rhythm.seasons, default=0), self._blamed)
        verdicts = [
            verdict
            and (
                Verdict(verdict.score, False, [], [])
                if period in excused
                else tracker.step(period, verdict)
            )
            for period, verdict in enumerate(self._verdicts)
        ]
        columns = dict(zip(self._names.tolist(), self._by_column.T, strict=True))
        return Judgement(verdicts, tracker.runs, self._means, self._course.spreads, columns)

    def _is_missing(self, period: int, rows_due: float) -> bool:
        """Return whether a period has no rows although it surely should have some."""
        rows, expected = self._series.raw[:, ROWS], np.expm1(rows_due)
        if rows[period] != 0:
            return False
        earlier = rows[:period][rows[:period] > 0][-self._rhythm.warm_up :]
        is_fixed = len(earlier) > 0 and np.ptp(earlier) == 0 and expected > 0.9 * earlier[0]
        return bool(is_fixed or (expected >= _SURE_ROWS and 2 * expected > np.median(earlier)))

    def _forecast(self, period: int, rows_due: float, date: int | None, learn: bool) -> Forecast:
        values, noise = self._series.scaled(period), self._series.noise[period].astype(float)
        if np.isfinite(rows_due):  # Too few rows mustn't excuse themselves as noisy.
            noise[ROWS] = np.exp(-max(rows_due, 0) / 2)
        if period < len(self._wild):
            values[self._wild[period]] = np.nan
        found = self._forecaster.observe(values, noise, date, learn)
        self._means[period], (errors, spreads, moved) = found.means, self._course
        errors[period], spreads[period] = values - found.means, found.spreads
        moved[period] = found.moved
        return found

    def _strengths(self, period: int, forecast: Forecast, is_missing: bool) -> Floats:
        muted, scorer = self._series.muted[period], self._scorer
        z, ties = np.where(muted, np.nan, forecast.z), forecast.means / forecast.spreads
        crept = np.flatnonzero((forecast.creep > CREEP) & ~muted).tolist()
        z[crept] = np.fmax(z[crept], forecast.creep[crept])
        raw = self._series.raw[period]
        found = scorer.strengths(z, ties, raw == 0, self._novelty.of(period), raw[ROWS])
        for family in map(scorer.family_of, [*crept, *[ROWS] * is_missing]):
            found[family] = max(found[family], _JUST_AN_ALARM)
        return found

    def _verdict(self, period: int, strengths: Floats) -> Verdict:
        np.fmax.at(self._by_column[period], self._owners, strengths)
        score = round(float(strengths.max()), 6)
        evidence = self._evidence(strengths) if score > 1 else []
        return Verdict(score, score > 1, evidence, self._blamed(evidence) if evidence else [])

    def _evidence(self, strengths: Floats) -> list[Evidence]:
        count = np.count_nonzero(strengths >= min(_WORTH_KEEPING, strengths.max()))
        found = [
            Evidence(name, family, self._scorer.lead(k), float(strengths[k]))
            for k in np.argsort(-strengths, kind="stable")[:count].tolist()
            for name, family in [self._scorer.families[k]]
        ]
        if any(not one.column and one.strength > 1 and one.family != "crowd" for one in found):
            # With fewer rows, or with copied ones, every column has fewer distinct values.
            return [f for f in found if not f.column or f.family not in ("distinct", "repeats")]
        return found

    def _blamed(self, evidence: Sequence[Evidence]) -> list[str]:
        """Return the columns to blame. One that shows only through its relations rarely is."""
        blame, own = dict[str, float](), set[str]()
        for one in evidence:
            if name := self._series.owners.get(one.column):
                relation = one.family in RELATIONS
                weight = _LOOSENED if one.family == "loosened" else _RELATED if relation else 1
                blame[name] = blame.get(name, 0) + weight * np.log1p(one.strength**2)
                own |= {name} if one.strength > 1 and not relation else set()
        ranked = sorted(blame, key=blame.__getitem__, reverse=True)
        if evidence[0].family == "repeats" and not evidence[0].column:
            return [name for name in ranked if name in own]  # Copied rows tighten every relation.
        if not (
            evidence[0].column
            or any(one.column and one.strength > _NEAR_AN_ALARM for one in evidence)
        ):
            return []
        return ranked[:1] + [name for name in ranked[1:] if name in own]
