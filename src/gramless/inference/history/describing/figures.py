"""The statistics of a judged period in the columns' own units, and what is usual for each."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from gramless.columns.time import Times
from gramless.common import wording
from gramless.common.privacy import shown
from gramless.common.types import Floats
from gramless.common.wording import percent
from gramless.features.profile import Profile
from gramless.inference.history.describing.words import WORDS
from gramless.inference.history.judging.judge import Verdict
from gramless.inference.history.series.measures import MEASURES, Statistic
from gramless.inference.history.series.observer import Observation
from gramless.inference.history.series.statistics import Statistics
from gramless.inference.history.summaries.summary import Summary
from gramless.report.plots import Unit

BAND = 2.5
"""What is usual lies within this many spreads of the forecast. For normal errors that is 99%."""
_FAR_OFF = 4.0
"""A statistic that didn't raise the alarm may explain it if it is this many spreads off."""
PLAIN_AMONG_MANY = 7.0
"""The same for a segment or a value, which is picked from dozens and rests on few rows."""
_SINGULAR = {"0 rows": "no rows", "1 rows": "1 row", "1 distinct values": "1 distinct value"}
_AS_PERCENT = "off the line", "off the curve"
_VALUES = "centre", "quantile", "extreme", "median in segment"
"""The measures that are values of their column."""
_ENDS = "least", "greatest"


class Worded(NamedTuple):
    """A statistic and its usual range, as numbers and as the words that stand for them."""

    now: float
    low: float
    high: float
    value: str
    usual: str


@dataclass(frozen=True, eq=False)
class Figures:
    """One period beside its forecasts. A statistic is given by its place."""

    statistics: Statistics
    observed: Observation
    verdict: Verdict
    summary: Summary | None
    length: float
    """How long the period is, as a multiple of a usual one."""
    start: int
    usual_periods: Mapping[str, Sequence[Summary]] = field(default_factory=dict)
    """For each column that is blamed, the latest periods in which it was as it should be now."""

    @property
    def raw(self) -> Floats:
        return self.observed.raw

    @cached_property
    def errors(self) -> Floats:
        """How far each statistic is from its forecast, on the forecast's scale."""
        return self.observed.values - self.verdict.forecast.means

    @cached_property
    def z(self) -> Floats:
        """How many usual spreads each statistic lies from its forecast, or NaN."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return self.errors / self.verdict.forecast.spreads

    def place(self, statistic: Statistic) -> int | None:
        """Return the place of a statistic, if this period or an earlier one had it."""
        place = self.statistics.places.get(statistic, len(self.raw))
        return place if place < len(self.raw) else None

    def of_measure(self, measure: str, column: str) -> list[int]:
        own = self.statistics.of_measures(measure) & self.statistics.named([column])[0]
        return np.flatnonzero(own[: len(self.raw)]).tolist()

    def profile(self, name: str) -> Profile | None:
        return self.summary.totals.columns.get(name) if self.summary else None

    def band(self, place: int) -> list[float]:
        """Return a statistic as users see it, and the ends of the band round its forecast."""
        forecast = self.verdict.forecast
        mean, reach = forecast.means[place], BAND * forecast.spreads[place]
        ends = self.statistics.unscaled(np.array([mean - reach, mean + reach]), place)
        found, measure = np.array([self.raw[place], *ends]), self.statistics[place].measure
        if measure == "gap":  # Chatterjee's coefficient is 1 for a function, and 0 for no relation.
            found = (1 - found[[0, 2, 1]]).clip(0, 1)
        found *= self.length if measure == "rows" else 1
        return [float(found[0]), *self._possible(place, *found[1:].tolist())]

    def _possible(self, place: int, low: float, high: float) -> list[float]:
        """Narrow a band to the values that the column has had, unless a trend has left them all."""
        one = self.statistics[place]
        if one.measure == "decimals":
            return [max(low, 0), max(high, 0)]
        ends = [self.place(Statistic("extreme", one.column, "", end)) for end in _ENDS]
        if one.measure not in _VALUES or ends[0] is None or ends[1] is None:
            return [low, high]
        least, greatest = self.observed.ends.item(0, ends[0]), self.observed.ends.item(1, ends[1])
        return [
            max(low, least) if least <= high else low,
            min(high, greatest) if greatest >= low else high,
        ]

    def label(self, place: int) -> str:
        one = self.statistics[place]
        return WORDS[one.measure][1].format(**self.names(one))

    def is_a_time(self, place: int) -> bool:
        """Return whether a statistic is a time, which is followed from the start of its period."""
        one = self.statistics[place]
        profile = self.profile(one.column)
        return bool(profile and profile.kind == "time" and MEASURES[one.measure].scale == "value")

    def unit(self, place: int) -> Unit:
        one = self.statistics[place]
        scale, profile = MEASURES[one.measure].scale, self.profile(one.column)
        if scale == "share" or one.measure in _AS_PERCENT:
            return "share"
        if profile and one.measure in (*_VALUES, "spread") and profile.kind in ("time", "duration"):
            return "duration"
        return "count" if scale == "count" else "number"

    def writer(self, place: int, digits: int = 3) -> Callable[[float], str]:
        """Return the function that writes values of a statistic."""
        one, unit = self.statistics[place], self.unit(place)
        if unit == "share":
            return lambda share: percent(round(share, 5))
        if unit == "count":
            return "{:,.0f}".format
        if unit == "duration":
            if self.is_a_time(place):
                return lambda seconds: Times.write(self.start + seconds)[:16]
            return wording.duration
        if one.measure in ("gap", "correlation", "score in segment", "decimals"):
            return lambda number: f"{round(number, 2) + 0.0:g}"
        return partial(wording.value, digits=digits)

    def sentence(self, place: int, about: str = "") -> str:
        """State a statistic and its usual range, as a fact about the column `about`."""
        return f"{self.clause(place, about)} ({self.usual(place)})"

    def clause(self, place: int, about: str = "") -> str:
        one = self.statistics[place]
        if one.measure == "correlation" and about == one.other:
            one = one._replace(column=one.other, other=one.column)
        text = WORDS[one.measure][0].format(self.value(place), **self.names(one))
        if about and one.column != about:
            subject = wording.name(one.column)
            text = f"for {subject}, {text}"
            if one.measure == "gap":
                text = f"the dependence of {subject} on it is {self.value(place)}"
        return _SINGULAR.get(text, text)

    def shows(self, place: int) -> bool:
        """Return whether a reader would see a statistic lie outside its usual range."""
        if self.statistics[place].measure not in WORDS:
            return False
        now, low, high = numbers = self.band(place)
        value, *ends = self._written(place, numbers)
        return (now < low or now > high) and value not in ends

    def names(self, one: Statistic) -> dict[str, str]:
        level = wording.name(shown(one.level))
        if one.measure == "quantile":
            level = (
                "median" if level == "0.5" else f"{float(level):.1%} quantile".replace(".0%", "%")
            )
        return {
            "other": wording.name(one.other),
            "level": repr(level) if one.measure == "word" else level,
        }

    def worded(self, place: int) -> Worded:
        now, low, high = numbers = self.band(place)
        value, *ends = self._written(place, numbers)
        usual = self._usual_of_a_rare_value(place, low, ends[1])
        # A statistic that has never moved has a band only from its sampling error.
        steady = self.observed.steady.item(place)
        if not usual and steady == steady and self.statistics[place].measure != "gap":
            low, high, ends = steady, steady, [self.writer(place, 6)(steady)]
        usual = usual or "usually " + " to ".join(dict.fromkeys(ends))
        return Worded(now, low, high, self._qualified(place, value), usual)

    def value(self, place: int) -> str:
        return self.worded(place).value

    def usual(self, place: int) -> str:
        return self.worded(place).usual

    def _written(self, place: int, band: Sequence[float]) -> list[str]:
        """Write the value and the ends of its band, with digits enough to tell them apart."""
        size = max(map(abs, band[1:])) * 1e-4  # Rounding leaves crumbs where zero is meant.
        numbers = [band[0], *(end * (abs(end) > size) for end in band[1:])]
        return list(map(self.writer(place, wording.digits_for(numbers)), numbers))

    def _qualified(self, place: int, text: str) -> str:
        """Say so if a summary gives a value only roughly."""
        one = self.statistics[place]
        if not (self.summary and (profile := self.profile(one.column))):
            return text
        if (details := self.summary.details.get(one.column)) and one.measure in ("share", "word"):
            shares = profile.common if one.measure == "share" else details.words or {}
            floor = self.statistics.places[Statistic(f"rare {one.measure}", one.column)]
            if one.level not in shares and self.raw[place] == self.raw[floor]:
                none = one.measure == "share" and sum(shares.values()) > 1 - 1e-9
                return "0%" if none else f"at most {text}"
        if one.measure == "distinct" and not profile.distinct.is_complete:
            return f"about {float(f'{self.raw[place]:.2g}'):,.0f}"
        is_rough = profile.numbers.dropped and one.measure in ("quantile", "spread")
        is_rough = is_rough or (profile.has_long_numbers and one.measure == "extreme")
        return f"about {text}" if is_rough else text

    def _usual_of_a_rare_value(self, place: int, low: float, high: str) -> str:
        """A summary has no share for a rare value, so a band that reaches that far has no end."""
        one = self.statistics[place]
        floor = self.place(Statistic(f"rare {one.measure}", one.column))
        if floor is None or not low <= self.forecast(floor):
            return ""
        if self.raw[place] < self.forecast(place):
            return f"usually about {percent(self.forecast(place))}"
        return f"usually at most {high}"

    def forecast(self, place: int) -> float:
        return float(self.statistics.unscaled(self.verdict.forecast.means[place], place))

    def ratio(self, place: int) -> float:
        """Return a value over its forecast, or NaN if what is usual comes too near to zero."""
        now, low, high = self.band(place)
        clear = low * high > 0 and max(low / high, high / low) < 4 and now * low > 0
        return float(now / self.forecast(place)) if clear else np.nan

    def is_off(self, place: int, spreads: float = _FAR_OFF) -> bool:
        return bool(abs(self.z[place]) > spreads)

    def displaced(self, measure: str, name: str) -> list[int]:
        """Return the segments in which a column is off. Large ones that moved far come first."""
        off = [k for k in self.of_measure(measure, name) if self.is_off(k)]
        return sorted(off, key=lambda k: -abs(self.errors[k]) / self.observed.noise[k])
