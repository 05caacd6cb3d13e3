"""A period's summary as statistics, each with its sampling error."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from gramless.columns.base import FEW_VALUES
from gramless.common.types import Floats
from gramless.features.profile import COMMON_SHARE, FEWEST_COMMON, MORE_DECIMALS, Profile
from gramless.features.sketches import DISTINCT_VALUES, Histogram
from gramless.inference.history.series.measures import MEASURES, RATIO_FLOOR, Statistic
from gramless.inference.history.summaries import summary as summaries
from gramless.inference.history.summaries.relations import CROWD_ROWS
from gramless.inference.history.summaries.summary import Details, Summary

Reading: TypeAlias = tuple[tuple[str, str, str, str], float, float]
"""A statistic, its value, and its standard error on the scale on which it is forecast."""


class Block(NamedTuple):
    """Readings of one measure, for each of some columns with each of some others or segments."""

    measure: str
    columns: Sequence[str]
    others: Sequence[tuple[str, str]]
    values: Floats
    """An array (others, columns), with NaN where there is no reading."""
    errors: Any


_LEVELS = np.array([0.5, 0.25, 0.75, 0.1, 0.9, 0.025, 0.975, 0, 1])
_QUANTILES = list(map(str, _LEVELS[:-2].tolist()))
_STEPS = [0.03] * 7 + [0.15] * 2
"""The least error of each quantile, as a share of the range. Among tied values a quantile stands
still and then jumps, and an extreme is one row. Without these, both raised most false alarms."""
_CLOCK_CHANGE = 3600
"""The least error of a time, in seconds. One in UTC moves by an hour when the local clock does."""
_FEWEST_FOR_QUANTILES = 8
"""With no more distinct numbers than this, their shares say it all."""
_FEWEST_TO_BE_MISSED = 6
"""A value that is expected in this many rows is absent by chance in one period of 400."""
_STEADY = 5
"""A value that has that many rows in this many periods running is missed when it is gone."""
_MOST_TRACKED = 400
"""The values or words of one column that get a series of their own: the first to be common."""
_FEWEST_TO_SHOW_A_HABIT = 30
"""Among fewer numbers, which are often readings of one gauge, all may be round or equal by chance.
So their digits and the shares of single values aren't followed, nor repeats that are usual."""
_MOST_REMEMBERED = 20_000
"""Once a column has had more values than this, new ones are no news, and none are remembered."""
_RESIDUALS = ("off the line", 1), ("off the curve", 1), ("far off the curve", 2)


@lru_cache(2**10)
def _levels_with_margins(rows: int) -> Floats:
    """Return the levels, and then each less and plus two standard errors, which show its error."""
    reach = 2 * np.sqrt(_LEVELS * (1 - _LEVELS) / rows) + 2 / rows
    return np.concatenate([_LEVELS, _LEVELS - reach, _LEVELS + reach])


def error_of_a_share(rows: float) -> float:
    """Return the standard error of the arcsine of the root of a share."""
    return float(0.5 / rows**0.5)


def _of_repeats(share: float, rows: float) -> tuple[float, float]:
    """Return a share of repeats with its error. One or two may be chance, however rare they are."""
    return share, error_of_a_share(rows) * (
        1 + 2 * (1 - share) ** 2 / (share * rows) if share else 1
    )


def _is_measured(profile: Profile) -> bool:
    return profile.is_numeric and profile.kind != "time" and not profile.is_identifier


@dataclass(eq=False)
class Ties:
    """How the numbers of one column have repeated within each of the periods so far."""

    periods: int = 0
    tied: int = 0
    bouts: int = 0
    """The runs of periods with many ties."""
    was_tied: bool = False
    constants: set[float] = field(default_factory=set)
    is_constant: bool = False

    def add(self, profile: Profile) -> None:
        self.periods += 1
        is_tied = bool(profile.distinct.distinct < 0.8 * min(profile.present, DISTINCT_VALUES))
        self.tied, self.bouts = self.tied + is_tied, self.bouts + (is_tied and not self.was_tied)
        self.was_tied = is_tied
        self.is_constant = profile.distinct.distinct == 1
        self.constants |= set(profile.numbers.ends) if self.is_constant else set()

    @property
    def are_rare(self) -> bool:
        """Whether many ties came only in a few incidents, however long those lasted."""
        untied = self.periods - self.tied
        return self.bouts <= 3 + self.periods / 50 and untied >= min(self.tied, 10)

    @property
    def are_by_design(self) -> bool:
        """Whether each period has one value of its own, as with a day's rate of exchange."""
        return self.is_constant and len(self.constants) > 3 and 2 * self.tied > self.periods


@dataclass(eq=False)
class Reader:
    """Reads summaries in order of time. It remembers only what earlier ones held."""

    _units: dict[str, float] = field(default_factory=dict)
    _tracked: dict[str, set[str]] = field(default_factory=dict)
    _hashes: dict[str, dict[str, int]] = field(default_factory=dict)
    _streaks: dict[str, dict[str, int]] = field(default_factory=dict)
    _ranges: dict[str, float] = field(default_factory=dict)
    _many: set[str] = field(default_factory=set)
    _seen: dict[str, Any] = field(default_factory=dict)
    _columns: dict[str, None] = field(default_factory=dict)
    _rows_seen: dict[str, int] = field(default_factory=dict)
    _end_errors: dict[str, list[float]] = field(default_factory=dict)
    _ties: dict[str, Ties] = field(default_factory=dict)
    _unique: set[str] = field(default_factory=set)

    def unit_of(self, statistic: Statistic) -> float:
        """Return a typical size of a column's numbers. Far above it, logarithms are followed."""
        in_units = MEASURES[statistic.measure].scale == "value" or "spread" in statistic.measure
        return self._units.get(statistic.column, 1.0) if in_units else 1.0

    def read(self, summary: Summary | None, length: float) -> Iterator[Reading]:
        """Yield the readings of a period, which is `length` times as long as a usual one."""
        rows = summary.totals.rows if summary else 0
        yield ("rows", "", "", ""), rows / length, (rows + 1) ** -0.5
        if summary is None:
            return
        columns = summary.totals.columns
        yield ("absent", "", "", ""), 1, error_of_a_share(rows)
        yield ("repeated rows", "", "", ""), *_of_repeats(summary.repeated, summary.sampled)
        self._columns |= dict.fromkeys(columns)
        for name in self._columns:
            present = columns[name].present if name in columns else 0
            yield ("missing", name, "", ""), 1 - present / rows, error_of_a_share(rows)
            if present and _is_measured(columns[name]):
                self._ties.setdefault(name, Ties()).add(columns[name])
            if present:
                found = self._of_totals(name, columns[name], summary.details.get(name))
                # An hour that the clock showed twice has more distinct values than any other.
                yield from (r for r in found if r[0][0] != "distinct" or length < 1.5)
            if (
                present
                and (details := summary.details.get(name))
                and self._shows_habits(name, columns[name])
            ):
                sampled = max(summary.sampled * present / rows, 1)
                yield from self._of_details(name, details, columns[name], sampled)
        for run, relations in enumerate(summary.relations):
            level = f"{relations.panel or run} {relations.crowd_width}"
            yield (
                ("crowd", "", "", level),
                relations.crowd,
                error_of_a_share(min(summary.sampled, CROWD_ROWS)),
            )

    def _shows_habits(self, name: str, profile: Profile) -> bool:
        """Return whether a period has enough independent values to judge digits and shares by."""
        if not _is_measured(profile):
            return True
        return profile.present >= _FEWEST_TO_SHOW_A_HABIT and not self._ties[name].are_by_design

    def _of_totals(self, name: str, profile: Profile, details: Details | None) -> Iterator[Reading]:
        rows, sample, numbers = profile.present, profile.distinct, profile.numbers
        yield ("labels", name, "", ""), 1 - numbers.total / rows, error_of_a_share(rows)
        if details is None or details.role == "key" or details.words is not None:
            self._unique.add(name)
        distinct = min(sample.distinct, rows)
        shows_habits = self._shows_habits(name, profile)
        hardly_repeats = name in self._unique if shows_habits else self._ties[name].are_rare
        if hardly_repeats and (shows_habits or rows > 1):
            repeated = 1 - len(sample.counts) / sample.counts.sum()
            size = len(sample.counts) if shows_habits else rows
            yield ("repeated", name, "", ""), *_of_repeats(repeated, size)
        elif shows_habits and profile.kind != "time":
            # Values that came just once might as well not have come.
            lone = int(np.count_nonzero(sample.counts == 1))
            error = (min(lone, rows - distinct) + 1) ** 0.5 / distinct
            error = error if sample.is_complete else DISTINCT_VALUES**-0.5
            yield ("distinct", name, "", ""), distinct, error
            if sample.is_complete:
                yield from self._of_new_values(name, profile)
        if numbers.total and not profile.is_identifier:
            yield from self._of_numbers(name, numbers, _CLOCK_CHANGE * (profile.kind == "time"))
        if profile.moments is not None:
            yield from self._of_vectors(name, profile.moments / rows, rows)

    def _of_new_values(self, name: str, profile: Profile) -> Iterator[Reading]:
        """Yield the share of rows whose value never came before, while there are few that did."""
        hashes, counts, rows = profile.distinct.hashes, profile.distinct.counts, profile.present
        is_label = profile.is_identifier or not profile.is_numeric
        if profile.numbers.total and (len(hashes) > FEW_VALUES or name in self._many):
            return  # So many numbers aren't remembered, and it can't be said which are new.
        if len(seen := self._seen.setdefault(name, hashes)) > _MOST_REMEMBERED:
            return
        is_new = seen.take(seen.searchsorted(hashes), mode="clip") != hashes
        if is_new.any():
            self._seen[name] = np.sort(np.concatenate([seen, hashes[is_new]]))
        # A new label's share is as small as the rows so far make it (Good, 1953).
        self._rows_seen[name] = self._rows_seen.get(name, 0) + rows
        error = error_of_a_share((rows * self._rows_seen[name]) ** 0.5 if is_label else rows)
        new = counts[is_new & (counts > is_label)].sum()
        yield ("unseen", name, "", ""), new / rows, error

    def _of_numbers(self, name: str, numbers: Histogram, slack: float) -> Iterator[Reading]:
        """A column has few figures, for which Python's own arithmetic is quicker than NumPy's."""
        each, count = numbers.quantiles(_levels_with_margins(numbers.total)), len(_LEVELS)
        found = each[:count].tolist()
        spread, (least, greatest) = found[4] - found[3], found[-2:]
        unit = float(
            self._units.setdefault(name, spread / 2 or greatest - least or abs(least) or 1)
        )
        scaled, below, above = _on_scale(each, unit).reshape(3, count).tolist()
        # A wild value mustn't excuse itself by the range that it opens.
        whole = scaled[-1] - scaled[-2]
        narrower, self._ranges[name] = min(whole, self._ranges.get(name) or whole), whole
        margins = zip(below, above, _STEPS, strict=True)
        errors = [math.hypot((high - low) / 3, step * narrower) for low, high, step in margins]
        ends, self._end_errors[name] = self._end_errors.get(name, errors[-2:]), errors[-2:]
        errors[-2:] = map(min, errors[-2:], ends)
        least_error = slack / math.hypot(unit, found[0])
        errors = [max(error, least_error) for error in errors] if slack else errors
        yield ("extreme", name, "", "least"), least, errors[-2]
        yield ("extreme", name, "", "greatest"), greatest, errors[-1]
        mean, deviation, centre, scatter = _moments(numbers, unit)
        yield ("mean", name, "", ""), mean, 1
        yield ("deviation", name, "", ""), deviation, 1
        if len(numbers.keys) > _FEWEST_FOR_QUANTILES:
            # This mean lies between the arithmetic and the geometric, so no outlier moves it far.
            error = max(scatter / math.sqrt(numbers.total), least_error)
            yield ("centre", name, "", ""), math.sinh(centre) * unit, error
            for level, value, error in zip(_QUANTILES, found, errors, strict=False):
                yield ("quantile", name, "", level), value, error
            if width := scaled[4] - scaled[3]:
                yield ("spread", name, "", ""), spread, math.hypot(*errors[3:5]) / width

    def _of_vectors(self, name: str, moments: Any, rows: int) -> Iterator[Reading]:
        means, variances = moments[0], np.maximum(moments[1] - moments[0] ** 2, 0)
        spread = float(np.sqrt(variances.sum()))
        unit = self._units.setdefault(name, spread or 1.0)
        yield ("vector spread", name, "", ""), spread, (2 * rows * len(means)) ** -0.5
        errors = np.sqrt(variances / rows) / np.hypot(unit, means)
        for place, (mean, error) in enumerate(zip(means.tolist(), errors.tolist(), strict=True)):
            yield ("component", name, "", str(place + 1)), mean, error

    def _of_details(
        self, name: str, details: Details, profile: Profile, sampled: float
    ) -> Iterator[Reading]:
        peaks, error = dict(details.peaks), error_of_a_share(sampled)
        if peaks.get("commonest", 0) > 0.5:  # That value is the median, and a spike by nature.
            peaks.pop("middle spike", None)
        # One number shows no habit of digits, however many rows have it.
        traits = {} if _is_measured(profile) and profile.distinct.distinct == 1 else profile.traits
        for measure, value in {**traits, **peaks}.items():
            if measure in MEASURES:  # The other traits only help to name a fault.
                yield (measure, name, "", ""), value, error
            elif measure in MORE_DECIMALS:
                yield ("more decimals", name, "", MORE_DECIMALS[measure]), value, error
        if spelt := profile.spellings:
            yield from self._of_shares("spelling", name, spelt, 0, sampled)
        if details.role != "key" and profile.kind != "time":
            rows = profile.present if profile.distinct.is_complete else sampled
            floor = 0 if profile.distinct.distinct <= FEW_VALUES else COMMON_SHARE
            yield from self._of_shares("share", name, profile.common, floor, rows)
            yield from self._of_rare_values(name, details, profile)
        if details.words is not None:
            full = len(details.words) >= summaries.MOST_WORDS
            floor = min(details.words.values()) if full else summaries.COMMON_WORD_SHARE
            rows = min(sampled, summaries.WORDY_ROWS)
            yield from self._of_shares("word", name, details.words, floor, rows)

    def _of_rare_values(self, name: str, details: Details, profile: Profile) -> Iterator[Reading]:
        """Yield the exact share of any value that once was steady, if the column always has few."""
        known, sample = self._hashes.setdefault(name, {}), profile.distinct
        earlier = self._streaks.get(name, {})
        self._streaks[name] = {
            level: earlier.get(level, 0) + 1
            for level in details.hashes.keys() & self._tracked[f"share {name}"]
            if profile.common.get(level, 0) * profile.present >= _FEWEST_TO_BE_MISSED
        }
        known |= {k: details.hashes[k] for k, n in self._streaks[name].items() if n >= _STEADY}
        if sample.distinct > FEW_VALUES:
            self._many.add(name)
        if name not in self._many:
            counts = dict(zip(sample.hashes.tolist(), sample.counts.tolist(), strict=True))
            for level in sorted(known.keys() - profile.common.keys()):
                share = counts.get(known[level], 0) / profile.present
                yield ("share", name, "", level), share, error_of_a_share(profile.present)

    def _of_shares(
        self, measure: str, name: str, shares: Mapping[str, float], floor: float, rows: float
    ) -> Iterator[Reading]:
        """Yield the floor, at which any value that isn't among the `shares` is taken to be."""
        floor, error = max(floor, (FEWEST_COMMON - 1) / rows), error_of_a_share(rows)
        yield (f"rare {measure}", name, "", ""), floor, error
        tracked = self._tracked.setdefault(f"{measure} {name}", set())
        if not tracked.issuperset(shares):
            room = max(_MOST_TRACKED - len(tracked), 0)
            tracked.update([level for level in shares if level not in tracked][:room])
            shares = {level: share for level, share in shares.items() if level in tracked}
        statistics = zip(repeat(measure), repeat(name), repeat(""), shares)
        yield from zip(statistics, map(max, shares.values(), repeat(floor)), repeat(error))


def blocks(summary: Summary) -> Iterator[Block]:
    """Yield the readings of the relations between columns, which are most of a period's."""
    totals, noise = summary.totals, summary.sampled**-0.5
    incomplete = {name for name, profile in totals.columns.items() if profile.present < totals.rows}
    for found in summary.relations:
        names, pairs = found.names, [(name, "") for name in found.names]
        alone = [("", found.panel)]
        yield Block("missing alone", names, alone, found.lone_missing[None], noise / 2)
        for (measure, times), sizes in zip(_RESIDUALS, found.unexplained, strict=True):
            yield Block(measure, names, alone, sizes[None], times * noise)
        errors = (found.neighbours[:, None].clip(1) * (found.gaps + RATIO_FLOOR)) ** -0.5
        yield Block("gap", names, pairs, found.gaps, errors)
        once = np.where(np.tri(len(names), k=-1, dtype=bool), found.correlations, np.nan)
        yield Block("correlation", names, pairs, once, noise)
        segments = [(column, level) for column, level, _ in found.segments]
        errors = np.array([size for *_, size in found.segments], float)[:, None] ** -0.5
        medians, scores, missing = found.in_segments
        missing = np.where([name in incomplete for name in names], missing, np.nan)
        yield Block("score in segment", names, segments, scores, errors)
        yield Block("median in segment", names, segments, medians, errors / 2)
        yield Block("missing in segment", names, segments, missing, errors / 2)


def _on_scale(values: Floats, unit: float) -> Floats:
    """Return numbers on a scale that is linear up to a `unit`, and logarithmic far above it."""
    return np.asarray(np.arcsinh(_bounded(values, unit) / unit))


def _bounded(values: Floats, unit: float) -> Floats:
    return np.asarray(np.minimum(np.maximum(values, -1e80 * unit), 1e80 * unit))


def _moments(numbers: Histogram, unit: float) -> tuple[float, float, float, float]:
    """Return the mean and the standard deviation of some numbers, and then those `_on_scale`."""
    middles = _bounded((numbers.bounds[0] + numbers.bounds[1]) / 2, unit)
    scaled, shares = np.arcsinh(middles / unit), numbers.counts / numbers.total
    mean, centre = float(middles @ shares), float(scaled @ shares)
    variance = ((middles - mean) / unit) ** 2 @ shares
    return mean, unit * math.sqrt(variance), centre, math.sqrt((scaled - centre) ** 2 @ shares)
