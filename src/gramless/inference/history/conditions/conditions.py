"""What a history follows besides its columns: the mix of the given ones, and a model's metric."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from gramless.columns.base import Style
from gramless.columns.calendar import Calendar
from gramless.columns.parser import ColumnParser
from gramless.columns.schema import Roles
from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.explain.impact import scorer
from gramless.explain.impact.scorer import ModelScorer
from gramless.inference.history.conditions.mix import Margin, Thinning
from gramless.inference.history.conditions.performance import Expectation, Performance
from gramless.inference.history.summaries.tally import RowSample, Tally, Totals
from gramless.sources import names
from gramless.sources.table import Table

_AUC_RANGES = 256
"""An AUC from this many ranges of predictions is right to about four decimals."""


@dataclass(frozen=True, eq=False)
class Conditions:
    """The user's options, and what the first periods settled about them."""

    given: Sequence[str] = ()
    target: str | None = None
    prediction: str | None = None
    metric: str | None = None
    margins: Sequence[Margin] = ()
    expectation: Expectation | None = None

    @classmethod
    def of(cls, given: Any, target: Any, prediction: Any, metric: Any) -> Conditions:
        named = list(dict.fromkeys(names.plain_names(() if given is None else given)))
        return cls(named, *(scorer.named(target, prediction, metric) or ()))

    def scorer(
        self, head: Table, roles: Roles, calendar: Calendar, styles: Mapping[str, Style]
    ) -> ModelScorer | None:
        """The earliest rows settle the task, so that a later fault can't change the metric."""
        if self.expectation:
            return self.expectation.scorer
        if self.target is None or self.prediction is None:
            return None
        model = self.target, self.prediction, self.metric
        names.require(self.target, head.columns, "`target`", head.name)
        times = calendar.times(head, styles).local
        dated = np.flatnonzero(~np.isnan(times) & ~ColumnParser.of(head, self.target).missing)
        periods = calendar.period_of(times[dated])
        if len(periods):
            head = head.take(dated[periods <= np.unique(periods)[: calendar.rhythm.warm_up][-1]])
        found = ModelScorer.fit([head], model, roles.categorical, _AUC_RANGES)
        found.read(head)  # From here on, what can't be scored is an incident and no mistake.
        return found

    def check(self, known: Collection[str], where: str, roles: Roles, calendar: Calendar) -> None:
        for name in self.given:
            names.require(name, known, "`given`", where)
        used = dict.fromkeys(self.given, "given") | {
            self.target: "target",
            self.prediction: "prediction",
        }
        for other, columns in ("exclude", roles.exclude), ("time", calendar.columns):
            for name in (name for name in columns if name in used):
                raise InputError(f"`{used[name]}` names {name!r}, and so does `{other}`.")
        if self.target in self.given:
            raise InputError(f"`given` names {self.target!r}, and so does `target`.")

    def settled(self, tally: Tally, scorer: ModelScorer | None, warm_up: int) -> Conditions:
        """Learn the usual mix and the expected metric from the first periods. They never change."""
        sizes = [totals.rows for totals, _ in tally.periods.values()]
        # A stray date makes a period of next to no rows.
        usable = sorted(k for k, (t, _) in tally.periods.items() if 10 * t.rows > np.median(sizes))

        def joined(periods: Iterable[int]) -> RowSample:
            samples = (tally.periods[k][1].with_repeats(tally.most) for k in periods)
            return reduce(RowSample.followed_by, samples)

        found = self
        if self.given:
            usual = joined(usable[:warm_up])
            found = replace(found, margins=[Margin.of(name, usual) for name in self.given])
        if scorer:
            scored = [k for k in usable if tally.metrics[k].any()] or usable
            expectation = Expectation.fit(scorer, joined(scored[:warm_up]))
            found = replace(found, metric=scorer.metric, expectation=expectation)
        return found

    def first_notices(self, tally: Tally, calendar: Calendar) -> list[str]:
        if not (self.given or self.target) or len(tally.periods) >= calendar.rhythm.warm_up:
            return []
        what = ["usual mix"] * bool(self.given) + ["expected metric"] * bool(self.target)
        return [
            f"The first run settles the {' and the '.join(what)} for good, and has only "
            f"{calendar.count(len(tally.periods))}. It should have {calendar.rhythm.warm_up}."
        ]

    def unmatched(self, totals: Totals, sample: RowSample) -> int:
        """Estimate how many rows have a value in a given column that the first periods lack."""
        if not self.margins:
            return 0
        new = np.zeros(len(sample.hashes), bool)
        for margin in self.margins:
            new |= margin.shares[margin.bins.place(sample.columns, len(new))] == 0
        return round(totals.rows * float(np.average(new, weights=sample.counts)))

    def thinnings(self, tally: Tally) -> Mapping[int, Callable[..., Any]]:
        """Return what picks the rows to keep, for each period that can be given the usual mix."""
        found = (
            (period, Thinning.of(self.margins, sample.with_repeats(tally.most)))
            for period, (_, sample) in tally.periods.items()
        )
        return {period: own.keeps for period, own in found if own}

    def sums(self, tally: Tally, period: int, totals: Totals, sample: RowSample) -> Floats | None:
        if self.expectation is None:
            return None
        sample = sample.with_repeats(tally.most)
        return self.expectation.sums(tally.metrics[period], sample, totals.rows)

    def performance(self, sums: Floats | None) -> Performance:
        if self.expectation is None or sums is None:
            return Performance()
        return self.expectation.performance(sums)
