"""From one period after another to the numbers that are judged, and those that mustn't be."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np

from gramless.common.types import Bools, Floats
from gramless.inference.history.conditions.conditions import Conditions
from gramless.inference.history.series.measures import OF_QUANTITIES, Statistic
from gramless.inference.history.series.readings import Reader, Reading, blocks, error_of_a_share
from gramless.inference.history.series.statistics import ROWS, UNKNOWN, Statistics
from gramless.inference.history.shelf import Entry
from gramless.inference.history.summaries.summary import Summary

_MOVED = 0.9
"""A share of rows is low if it is less than this of what is usual. It is a judgement."""
_OF_THE_SIZE = (
    "distinct", "extreme", "gap", "repeated", "repeated rows", "unseen", "off the line",
    "off the curve", "far off the curve",
)  # fmt: skip
"""The measures that change with the number of rows that are kept."""
_STEADY = 21
"""A statistic is steady if it has been the same this many times running, or always."""
_RECENT = 28
"""The periods that show how many rows are usual, which for days are four weeks."""


@dataclass(frozen=True, eq=False)
class Observation:
    """One period, as arrays that have an entry for each statistic so far."""

    raw: Floats
    """The values in the statistics' own units, with NaN where there is none."""
    values: Floats
    """The same on the scales on which they are forecast."""
    noise: Floats
    """The standard error that each of those would have if the rows were independent."""
    muted: Bools
    """Where a value isn't to be judged, as in a key, or in a column that repeats the calendar."""
    ends: Floats
    """Two rows, with the least and the greatest value in earlier periods."""
    steady: Floats
    """The value of each statistic that had long been the same, and NaN for the others."""
    first_new: int
    """The statistics from this place on have their first value."""
    stand_ins: list[int]
    """The shares of the numbers that pile up near their median, where gaps are mostly filled."""


@dataclass(eq=False)
class Observer:
    """Takes periods in order of time. It remembers only what earlier ones held."""

    statistics: Statistics = field(default_factory=Statistics)
    _reader: Reader = field(default_factory=Reader)
    _votes: dict[str, dict[str, int]] = field(default_factory=dict)
    """For each role, by how many periods those in which a column had it outnumber the others."""
    _ends: Floats = field(default_factory=lambda: np.full((2, 3), np.nan))
    _latest: Floats = field(default_factory=lambda: np.full(3, np.nan))
    _unchanged: Floats = field(default_factory=lambda: np.full(3, np.inf))
    _kept: list[float] = field(default_factory=list)
    _counts: list[float] = field(default_factory=list)

    @classmethod
    def start(cls, conditions: Conditions) -> Observer:
        model = conditions.expectation
        return cls(_reader=Reader({model.scorer.target.name: model.spread} if model else {}))

    def observe(
        self, entry: Entry | None, length: float, conditions: Conditions, excluded: Collection[str]
    ) -> Observation:
        """Take a period that is `length` times as long as a usual one."""
        statistics, first_new = self.statistics, len(self.statistics)
        summary = entry.judged if entry else None
        readings = [*self._reader.read(summary, length)]
        readings += self._beside_the_summary(entry, conditions) if entry else []
        for name, profile in summary.totals.columns.items() if summary else ():
            statistics.owners[name] = profile.column
            statistics.owners.setdefault(f"length of {name}", name)
        many = blocks(summary) if summary else ()
        raw, noise = statistics.numbered(readings, many, self._reader.unit_of)

        # A value that isn't common now is at the floor of the rare ones.
        rare = np.flatnonzero(np.isnan(raw) & statistics.of_measures("share", "word", "spelling"))
        floors = np.array(statistics.templates)[rare]
        raw[rare], noise[rare] = raw[floors], noise[floors]
        self._ends, self._latest, self._unchanged = map(
            statistics.inherited, (self._ends, self._latest, self._unchanged)
        )
        muted = self._saying_nothing(summary) | statistics.involving(excluded)
        if conditions.target is not None:
            self._allow_for_late_targets(raw, muted, conditions.target)
        if entry and entry.thinned:
            self._allow_for_the_mix(entry, length, (raw, noise, muted), conditions.given)
        steady = np.where(self._unchanged >= _STEADY, self._latest, np.nan)
        stand_ins = list(self._stand_ins(summary)) if summary else []
        found = Observation(
            raw, statistics.scaled(raw), noise, muted, self._ends, steady, first_new, stand_ins
        )
        self._remember(raw)
        return found

    def _remember(self, raw: Floats) -> None:
        known = ~np.isnan(raw)
        changed = known & ~np.isnan(self._latest) & (raw != self._latest)
        self._ends = np.stack([np.fmin(self._ends[0], raw), np.fmax(self._ends[1], raw)])
        self._unchanged = np.where(changed, 1, self._unchanged + known)
        self._latest = np.where(known, raw, self._latest)

    def _stand_ins(self, summary: Summary) -> Iterator[int]:
        for name, details in summary.details.items():
            value, _ = details.spikes.get("middle spike", ("", 0))
            if place := self.statistics.places.get(("share", name, "", value)):
                yield place

    def _beside_the_summary(self, entry: Entry, conditions: Conditions) -> Iterator[Reading]:
        if entry.undated is not None:
            yield (
                ("undated", "", "", ""),
                entry.undated,
                error_of_a_share(entry.summary.totals.rows),
            )
        real, expected, rows = conditions.performance(entry.metric)
        if (model := conditions.expectation) and real is not None and expected is not None:
            metric, excess = model.scorer.definition, real - expected
            statistic = "metric", model.scorer.target.name, "", metric.label
            yield statistic, metric.worse * excess, rows**-0.5

    def _saying_nothing(self, summary: Summary | None) -> Bools:
        """Mute a key, a calendar column and the size of an identifier, if it mostly was one."""
        statistics, having = self.statistics, dict[str, set[str]]()
        for name, details in summary.details.items() if summary else ():
            is_identifier = summary is not None and summary.totals.columns[name].is_identifier
            roles = {role: details.role == role for role in ("key", "calendar")}
            for role, has_it in {**roles, "identifier": is_identifier}.items():
                votes = self._votes.setdefault(role, {})
                votes[name] = votes.get(name, 0) + (1 if has_it else -1)
                if votes[name] > 0 and (has_it or role == "identifier"):
                    having.setdefault("size" if role == "identifier" else "values", set()).add(name)
        column, other = statistics.named(having.get("values", ()))
        muted = (column & statistics.each("of_values")) | other
        column, other = statistics.named(having.get("size", ()))
        in_segments = statistics.of_measures("score in segment", "median in segment")
        sized = statistics.of_measures(*OF_QUANTITIES) & (column | (other & ~in_segments))
        # The order of dates is mostly that in which the rows were loaded.
        profiles = summary.totals.columns.items() if summary else ()
        column, other = statistics.named([name for name, one in profiles if one.kind == "time"])
        dated = (column | other) & statistics.of_measures("gap", "score in segment")
        return np.asarray(muted | sized | dated)

    def _allow_for_late_targets(self, raw: Floats, muted: Bools, target: str) -> None:
        """Mute the target's gaps, and its values too while many more are missing than usually."""
        statistics = self.statistics
        place = statistics.places.get(Statistic("missing", target), UNKNOWN)
        if 1 - raw[place] < _MOVED * (1 - self._ends[0, place]):
            muted |= statistics.named([target])[0] & ~statistics.of_measures("metric")
        muted[place] = True

    def _allow_for_the_mix(
        self,
        entry: Entry,
        length: float,
        arrays: tuple[Floats, Floats, Bools],
        given: Collection[str],
    ) -> None:
        """Count all the rows, and mute what a new mix is bound to move."""
        (raw, noise, muted), rows = arrays, entry.summary.totals.rows
        self._kept = [*self._kept, entry.judged.totals.rows / rows]
        self._counts = [*self._counts, rows / length][-_RECENT:]
        raw[ROWS], noise[ROWS] = self._counts[-1], (rows + 1) ** -0.5
        owners = self.statistics.owners
        muted |= self.statistics.named([name for name in owners if owners[name] in given])[0]
        if self._kept[-1] < _MOVED * np.median(self._kept):
            muted |= self.statistics.of_measures(*_OF_THE_SIZE)
            muted[ROWS] = self._counts[-1] > np.median(self._counts)  # A campaign adds rows.
