"""Walking through the periods: which are unusual, and which of those are one incident."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gramless._types import Floats
from gramless.inference.history.calendar import Rhythm
from gramless.inference.history.forecast import Forecaster
from gramless.inference.history.measures import FAMILIES
from gramless.inference.history.scoring import Scorer
from gramless.inference.history.series import ROWS, Series

SETTLING = 3
"""A change that has held for this many periods is the new normal. A storm is mostly over sooner."""
_DISPLACED = 3.0
"""In an unusual period, a statistic that is this many spreads off isn't learnt from."""
_STILL_OFF = 4.0
"""An incident goes on while its statistic is this many spreads off. A season can do 3."""
_FEWEST_ERRORS = 4
"""A statistic is judged once it has made this many errors. Its standardised error is shrunk as if
this many more had been seen, since a spread from few errors may be far too small."""
_WORTH_KEEPING = 0.5
"""A family that comes this close to an alarm helps to say which column is to blame."""
_LOOSENED, _RELATED = 1.5, 0.5
"""The weight of blame for a column whose relations all loosened, and for one changed relation."""
_ALONGSIDE = 0.7
"""When the rows as a whole are most at fault, a column is named only if it comes this close. These
three were chosen on seeds 0 and 1 of benchmarks/history.py."""


class Finding(NamedTuple):
    column: str
    family: str
    statistic: int
    strength: float
    """It is above 1 if it alone would raise an alarm."""


@dataclass(eq=False)
class Verdict:
    score: float
    unusual: bool
    findings: list[Finding]
    """Those of an unusual period, strongest first."""
    columns: list[str]


@dataclass(eq=False)
class Run:
    """Periods that are unusual for one cause."""

    first: int
    last: int
    cause: Finding
    periods: list[int] = field(default_factory=list)
    """Those that were unusual. A change that became the new normal lasts beyond them."""
    errors: list[Floats] = field(default_factory=list)
    """For each period through which the change held, the errors of the displaced statistics."""
    lead_spread: float = 0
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
        self._scorer = Scorer(series, alarm_rate)
        self._owners = [series.owners.get(name, name) for name, _ in self._scorer.families]
        self._runs: list[Run] = []
        self._verdicts: list[Verdict | None] = []

    def judge(self, expected: Collection[int]) -> Judgement:
        """Judge each period by the earlier ones. The `expected` ones are only scored."""
        series, shape = self._series, self._series.raw.shape
        forecasts, spreads = np.empty(shape), np.empty(shape, np.float32)
        names, owners = np.unique(self._owners, return_inverse=True)
        by_column, seen = np.full((shape[0], len(names)), np.nan), 0
        for period in range(shape[0]):
            values, noise = series.scaled(period), series.noise[period].copy()
            forecast = self._forecaster.predict()
            if np.isfinite(forecast[ROWS]):  # Too few rows mustn't excuse themselves as noisy.
                noise[ROWS] = np.exp(-max(forecast[ROWS], 0) / 2)
            spread = self._forecaster.spread(noise)
            judged = seen >= self._warm_up and not np.isnan(values[ROWS])
            seen += not np.isnan(values[ROWS])
            if undone := self._undone(period, values - forecast, spread):
                forecast = self._forecaster.predict()
            forecasts[period], spreads[period] = forecast, self._forecaster.usual_spread
            errors, experience = values - forecast, self._forecaster.experience
            z = errors / spread * experience / (experience + _FEWEST_ERRORS)
            z[series.muted[period] | (experience < _FEWEST_ERRORS)] = np.nan
            strengths = self._scorer.strengths(z, forecast / spread, series.raw[period] == 0)
            verdict = None
            if judged:
                np.fmax.at(by_column[period], owners, strengths)
                verdict = Verdict(round(float(strengths.max()), 6), False, [], [])
                if period not in expected:
                    self._decide(period, verdict, strengths, errors, z, undone)
            self._verdicts.append(verdict)
            ordinary = period not in expected and not (verdict and verdict.unusual)
            if not ordinary:
                values[np.abs(z) > _DISPLACED if period not in expected else slice(None)] = np.nan
            self._scorer.learn(judged and period not in expected, ordinary)
            self._forecaster.learn(values, noise)
            if verdict and verdict.unusual and series.raw[period, ROWS]:
                self._settle(self._runs[-1], verdict.columns, float(spread[self._runs[-1].lead]))
        columns = dict(zip(names.tolist(), by_column.T, strict=True))
        return Judgement(self._verdicts, self._runs, forecasts, spreads, columns)

    def _decide(
        self,
        period: int,
        verdict: Verdict,
        strengths: Floats,
        errors: Floats,
        z: Floats,
        undone: bool,
    ) -> None:
        run = self._runs[-1] if self._runs else None
        run = run if run and run.ongoing and run.offsets is None else None
        # A change that has raised an alarm needs less evidence to be still there.
        holds = run is not None and self._holds(run, errors, z)
        if not (holds or verdict.score > 1):
            if run:
                run.ongoing = False
            return
        if run and verdict.score <= 1:  # Nothing else stands out, so the cause is still the same.
            verdict.findings = [run.cause._replace(strength=verdict.score)]
        else:
            verdict.findings = self._findings(strengths)
        verdict.unusual, verdict.columns = True, self._blamed(verdict.findings)
        cause = verdict.findings[0]
        if run and not holds:
            before = self._verdicts[run.last]
            if before and set(verdict.columns[:1]) & set(before.columns):
                run.cause, run.errors = cause, []
            else:
                run.ongoing, run = False, None
        if run is None:
            self._runs.append(run := Run(period, period, cause))
        run.last = period
        run.periods.append(period)
        run.errors.append(np.where(np.abs(z) > _DISPLACED, errors, np.nan))
        run.errors[-1][run.lead] = errors[run.lead]

    def _findings(self, strengths: Floats) -> list[Finding]:
        count = np.count_nonzero(strengths >= min(_WORTH_KEEPING, strengths.max()))
        found = [
            Finding(name, family, self._scorer.lead(k), float(strengths[k]))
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

    def _settle(self, run: Run, columns: Sequence[str], lead_spread: float) -> None:
        """Make a change that has held long enough the new normal."""
        if len(run.errors) < SETTLING:
            return
        errors = np.array(run.errors[-SETTLING:])
        displaced = ~np.isnan(errors).all(axis=0)
        run.offsets = np.median(np.nan_to_num(errors), axis=0)
        run.errors, run.lead_spread = [], lead_spread
        self._forecaster.move(run.offsets)
        # At its new level a statistic may vary in a new way, as when a constant comes alive.
        self._forecaster.forget_errors(displaced, self._series.involving(columns) & ~displaced)
        self._scorer.forget(np.isin(self._owners, columns))

    def _undone(self, period: int, errors: Floats, spreads: Floats) -> bool:
        """End any lasting change whose statistic is back where it was before."""
        found = False
        for run in self._runs:
            if run.ongoing and run.offsets is not None:
                offset, error = run.offsets[run.lead], errors[run.lead]
                near = abs(error + offset) < min(abs(offset) / 3, 2 * _DISPLACED * run.lead_spread)
                if near and abs(error) > _STILL_OFF * min(spreads[run.lead], 2 * run.lead_spread):
                    run.last, run.ongoing, found = period - 1, False, True
                    self._forecaster.move(np.nan_to_num(errors) * (run.offsets != 0))
                    self._forecaster.forget_errors(run.offsets != 0, np.zeros(len(errors), bool))
        return found

    def _blamed(self, findings: Sequence[Finding]) -> list[str]:
        """Return the columns to blame. One that shows only through its relations rarely is."""
        evidence, own = dict[str, float](), set[str]()
        for one in findings:
            if name := self._series.owners.get(one.column):
                relation = FAMILIES[one.family].is_relation
                weight = _LOOSENED if one.family == "loosened" else _RELATED if relation else 1
                evidence[name] = evidence.get(name, 0) + weight * np.log1p(one.strength**2)
                own |= {name} if one.strength > 1 and not relation else set()
        ranked = sorted(evidence, key=evidence.__getitem__, reverse=True)
        if findings[0].family == "repeats" and not findings[0].column:
            return [name for name in ranked if name in own]  # Copied rows tighten every relation.
        if not (
            findings[0].column or any(one.column and one.strength > _ALONGSIDE for one in findings)
        ):
            return []
        return ranked[:1] + [name for name in ranked[1:] if name in own]
