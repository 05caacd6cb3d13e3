"""Walking through the periods: which are unusual, and which of those are one incident."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gramless.columns.calendar import Rhythm
from gramless.common.types import Bools, Floats
from gramless.inference.history.judging.forecast import Forecaster
from gramless.inference.history.judging.scoring import PeriodScorer
from gramless.inference.history.series.measures import FAMILIES, MEASURES, Statistic
from gramless.inference.history.series.series import ROWS, Series

SETTLING = 3
"""A change that has held for this many periods is the new normal. A storm is mostly over sooner."""
_DISPLACED = 3.0
"""In an unusual period, a statistic that is this many spreads off isn't learnt from."""
_STILL_OFF = 4.0
"""An incident goes on while its statistic is this many spreads off. A season can do 3."""
_FEWEST_ERRORS = 4
"""A statistic is judged once it has made this many errors. Its standardised error is shrunk as if
this many more had been seen, since a spread from few errors may be far too small."""
_LEAST_TRUST, _LEAST_OF_A_SHIFT = 0.5, 1 / 60
"""While a spread is learnt anew, errors count for this much, and the spread is at least this share
of the shift. So a second change as large as the first is still seen."""
_WORTH_KEEPING = 0.5
"""A family that comes this close to an alarm helps to say which column is to blame."""
_LOOSENED, _RELATED = 1.5, 0.5
"""The weight of blame for a column whose relations all loosened, and for one changed relation."""
_NEAR_AN_ALARM = 0.7
"""When the rows as a whole are most at fault, a column is named only if it comes this close. These
three were chosen on seeds 0 and 1 of benchmarks/history.py."""


class Evidence(NamedTuple):
    """One family of a column's statistics that is off, and the statistic that is off most."""

    column: str
    family: str
    statistic: int
    strength: float
    """It is above 1 if it alone would raise an alarm."""


@dataclass(eq=False)
class Verdict:
    score: float
    unusual: bool
    evidence: list[Evidence]
    """Those of an unusual period, strongest first."""
    columns: list[str]


@dataclass(eq=False)
class Run:
    """Periods that are unusual for one cause."""

    first: int
    last: int
    cause: Evidence
    periods: list[int] = field(default_factory=list)
    """Those that were unusual. A change that became the new normal lasts beyond them."""
    errors: list[Floats] = field(default_factory=list)
    """For each period through which the change held, the errors of the displaced statistics."""
    lead_spread: float = 0
    old_level: float = 0
    back: int = 0
    """For how many periods running the lead statistic has been at its old level again."""
    offsets: Floats | None = None
    """Once the change is the new normal, how far each statistic was moved."""
    ongoing: bool = True

    @property
    def lead(self) -> int:
        """The statistic by which the change is followed."""
        return self.cause.statistic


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
    def __init__(self, series: Series, rhythm: Rhythm, alarm_rate: float) -> None:
        self._series, self._warm_up = series, rhythm.warm_up
        self._forecaster = Forecaster(rhythm, len(series.statistics))
        self._scorer = PeriodScorer(series, alarm_rate)
        self._owners = [series.owners.get(name, name) for name, _ in self._scorer.families]
        ways = [way for _, way in self._scorer.families]
        self._excusable = np.array([w == "offsets" or not FAMILIES[w].is_relation for w in ways])
        self._of_values = np.array([MEASURES[one.measure].of_values for one in series.statistics])
        self._relearning = np.zeros(len(series.statistics), bool)
        self._runs: list[Run] = []
        self._open: dict[bool, Run] = {}
        """The runs that may go on: one of periods without rows, under True, and one of others."""
        self._verdicts: list[Verdict | None] = []

    def judge(
        self, expected: Collection[int], tolerated: Callable[[int, int], Sequence[str]]
    ) -> Judgement:
        """Judge each period by the earlier ones. The `expected` ones are only scored.

        `tolerated` names the columns whose change from one period to another is to be excused.
        """
        series, shape = self._series, self._series.raw.shape
        forecasts, spreads = np.empty(shape), np.empty(shape, np.float32)
        names, owners = np.unique(self._owners, return_inverse=True)
        by_column, seen = np.full((shape[0], len(names)), np.nan), 0
        usual = 0
        for period in range(shape[0]):
            values, noise = series.scaled(period), series.noise[period].copy()
            forecast = self._forecaster.predict()
            if np.isfinite(forecast[ROWS]):  # Too few rows mustn't excuse themselves as noisy.
                noise[ROWS] = np.exp(-max(forecast[ROWS], 0) / 2)
            spread = self._forecaster.spread(noise)
            judged = seen >= self._warm_up and not np.isnan(values[ROWS])
            seen += not np.isnan(values[ROWS])
            if self._undone(period, values, forecast, spread):
                forecast = self._forecaster.predict()
            forecasts[period], spreads[period] = forecast, self._forecaster.usual_spread
            errors, experience = values - forecast, self._forecaster.experience
            trust = experience / (experience + _FEWEST_ERRORS)
            z = errors / spread * np.where(self._relearning, np.maximum(trust, _LEAST_TRUST), trust)
            z[series.muted[period] | ((experience < _FEWEST_ERRORS) & ~self._relearning)] = np.nan
            strengths = self._scorer.strengths(z, forecast / spread, series.raw[period] == 0)
            if excused := tolerated(usual, period):
                strengths[np.isin(self._owners, excused) & self._excusable] = 0
            verdict = None
            if judged:
                np.fmax.at(by_column[period], owners, strengths)
                verdict = Verdict(round(float(strengths.max()), 6), False, [], [])
                if period not in expected:
                    self._decide(period, verdict, strengths, errors, z)
            self._verdicts.append(verdict)
            ordinary = period not in expected and not (verdict and verdict.unusual)
            if not ordinary:
                values[np.abs(z) > _DISPLACED if period not in expected else slice(None)] = np.nan
            # An incident is one event, however long, and so raises the usual strengths just once.
            if not any(run.first < period == run.last for run in self._open.values()):
                self._scorer.learn(judged and period not in expected, ordinary)
            self._forecaster.learn(values, noise, self._usual_noise(period, noise))
            if (run := self._open.get(False)) and verdict and run.last == period:
                self._settle(run, verdict.columns, forecast, spread)
            if series.raw[period, ROWS] and (ordinary or not self._open.get(False)):
                usual = period
        columns = dict(zip(names.tolist(), by_column.T, strict=True))
        return Judgement(self._verdicts, self._runs, forecasts, spreads, columns)

    def _decide(
        self,
        period: int,
        verdict: Verdict,
        strengths: Floats,
        errors: Floats,
        z: Floats,
    ) -> None:
        # A period without rows says nothing of a change in the columns, which stays open.
        empty = not self._series.raw[period, ROWS]
        if not empty and (gap := self._open.pop(True, None)):
            gap.ongoing = False
        run = self._open.pop(empty, None)
        # A change that has raised an alarm needs less evidence to be still there.
        holds = run is not None and self._holds(run, errors, z)
        if not (holds or verdict.score > 1):
            if run and empty and errors[ROWS] > -1:
                self._open[empty] = run  # A weekend doesn't end an outage.
            elif run:
                run.ongoing = False
            return
        if run and verdict.score <= 1:  # Nothing else stands out, so the cause is still the same.
            verdict.evidence = [run.cause._replace(strength=verdict.score)]
        else:
            verdict.evidence = self._evidence(strengths)
        verdict.unusual, verdict.columns = True, self._blamed(verdict.evidence)
        cause = verdict.evidence[0]
        if run and not holds:
            before = self._verdicts[run.last]
            if before and set(verdict.columns[:1]) & set(before.columns):
                run.cause, run.errors = cause, []
            else:
                run.ongoing, run = False, None
        if run is None:
            self._runs.append(run := Run(period, period, cause))
        run.last, self._open[empty] = period, run
        run.periods.append(period)
        run.errors.append(np.where(np.abs(z) > _DISPLACED, errors, np.nan))
        run.errors[-1][run.lead] = errors[run.lead]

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

    def _holds(self, run: Run, errors: Floats, z: Floats) -> bool:
        """Return whether the lead statistic is still well off, and on the same side."""
        return bool(
            abs(z[run.lead]) > _STILL_OFF and errors[run.lead] / run.errors[0][run.lead] > 1 / 3
        )

    def _usual_noise(self, period: int, noise: Floats) -> Floats:
        """Empty weekends mustn't make the count of a working day look noisy."""
        recent = self._series.raw[max(period - self._warm_up, 0) : period + 1, ROWS]
        typical = noise.copy()
        typical[ROWS] = (np.sort(np.nan_to_num(recent))[3 * len(recent) // 4] + 1) ** -0.5
        return typical

    def _settle(self, run: Run, columns: Sequence[str], forecast: Floats, spread: Floats) -> None:
        """Make a change that has held long enough the new normal."""
        if len(run.errors) < SETTLING:
            return
        errors = np.array(run.errors[-SETTLING:])
        displaced, errors = ~np.isnan(errors).all(axis=0), np.nan_to_num(errors)
        for earlier in self._lasting():
            alike = self._of_values[earlier.lead] == self._of_values[run.lead]
            if earlier.cause.column == run.cause.column and alike:  # This change takes its place.
                earlier.last, earlier.ongoing = run.first - 1, False
        run.offsets, run.errors = np.median(errors, axis=0), []
        run.lead_spread, run.old_level = float(spread[run.lead]), float(forecast[run.lead])
        del self._open[False]
        self._forecaster.move(run.offsets)
        # At its new level a statistic may vary in a new way, as when a constant comes alive.
        least = np.maximum(np.abs(run.offsets) * _LEAST_OF_A_SHIFT, np.ptp(errors, axis=0) / 2)
        self._relearn(displaced | (self._series.involving(columns) & self._of_values), least)
        # What a column did while it was constant says nothing of how wild it is now.
        counts = {name: self._series.places.get(Statistic("distinct", name)) for name in columns}
        were_constant = [
            name for name, k in counts.items() if k and self._series.unscaled(forecast[k], k) < 1.5
        ]
        self._scorer.forget(np.isin(self._owners, were_constant))

    def _relearn(self, which: Bools, least: Floats) -> None:
        self._relearning |= which & (self._forecaster.experience >= _FEWEST_ERRORS)
        self._forecaster.forget_errors(which, least)

    def _lasting(self) -> list[Run]:
        return [run for run in self._runs if run.ongoing and run.offsets is not None]

    def _undone(self, period: int, values: Floats, forecast: Floats, spreads: Floats) -> bool:
        """End any lasting change whose statistic is back. Return whether forecasts were moved."""
        errors, moved = values - forecast, False
        for run in self._lasting():
            assert run.offsets is not None
            offset, error = run.offsets[run.lead], errors[run.lead]
            near = abs(error + offset) < min(abs(offset) / 3, 2 * _DISPLACED * run.lead_spread)
            if near and abs(error) > _STILL_OFF * min(spreads[run.lead], 2 * run.lead_spread):
                run.last, run.ongoing, moved = period - 1, False, True
                self._forecaster.move(np.nan_to_num(errors) * (run.offsets != 0))
                self._relearn(run.offsets != 0, np.abs(run.offsets) * _LEAST_OF_A_SHIFT)
            elif not np.isnan(error):  # A slight change may fade, with the forecast following it.
                run.back = (run.back + 1) * (
                    abs(values[run.lead] - run.old_level) < abs(offset) / 3
                )
                if run.back == SETTLING + 1:
                    run.last, run.ongoing = max(period - run.back, run.last), False
        return moved

    def _blamed(self, evidence: Sequence[Evidence]) -> list[str]:
        """Return the columns to blame. One that shows only through its relations rarely is."""
        blame, own = dict[str, float](), set[str]()
        for one in evidence:
            if name := self._series.owners.get(one.column):
                relation = FAMILIES[one.family].is_relation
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
