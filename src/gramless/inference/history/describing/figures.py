"""The statistics of a judged history in the columns' own units, and what is usual for each."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from gramless.columns.time import Times
from gramless.common import wording
from gramless.common.privacy import shown
from gramless.common.wording import percent
from gramless.inference.history.describing.words import WORDS
from gramless.inference.history.judging.judge import Judgement
from gramless.inference.history.series.measures import MEASURES, Statistic
from gramless.inference.history.series.series import Series
from gramless.inference.history.summaries.summary import Summary

BAND = 2.5
"""What is usual lies within this many spreads of the forecast. For normal errors that is 99%."""
_PLAIN = 4.0
"""A statistic that didn't raise the alarm may explain it if it is this many spreads off."""
PLAIN_AMONG_MANY = 7.0
"""The same for a segment or a value, which is picked from dozens and rests on few rows."""
_FURTHER = 1.25
"""Another period of an incident is quoted too if one is this many times as far off as the other."""
_SINGULAR = {"0 rows": "no rows", "1 rows": "1 row", "1 distinct values": "1 distinct value"}
_AS_PERCENT = "crowd", "off the line", "off the curve"
_VALUES = "centre", "quantile", "extreme", "median in segment"
"""The measures that are values of their column."""
_ENDS = "least", "greatest"


@dataclass(frozen=True, eq=False)
class Figures:
    """Periods are given by their place in the timeline."""

    series: Series
    judgement: Judgement
    summaries: Sequence[Summary | None]
    lengths: Sequence[float]
    starts: Sequence[int]
    expected: Collection[int]
    """The periods that the user marked as unusual."""

    def track(self, place: int) -> tuple[Any, Any, Any]:
        """Return a statistic in every period as users see it, and the ends of its usual band."""
        forecasts, reach = (
            self.judgement.forecasts[:, place],
            BAND * self.judgement.spreads[:, place],
        )
        low, high = (self.series.unscaled(forecasts + way * reach, place) for way in (-1, 1))
        found = np.array([self.series.raw[:, place], low, high])
        measure = self.series.statistics[place].measure
        if measure == "gap":  # Chatterjee's coefficient is 1 for a function, and 0 for no relation.
            found = (1 - found[[0, 2, 1]]).clip(0, 1)
        found *= self.lengths if measure == "rows" else 0.01 if measure == "crowd" else 1
        return found[0], found[1], found[2]

    def _possible(self, period: int, place: int, low: float, high: float) -> list[float]:
        """Narrow a band to the values that the column has had, unless a trend has left them all."""
        one = self.series.statistics[place]
        if one.measure == "decimals":
            return [max(low, 0), max(high, 0)]
        ends = [self.series.places.get(Statistic("extreme", one.column, "", end)) for end in _ENDS]
        if one.measure not in _VALUES or ends[0] is None or ends[1] is None:
            return [low, high]
        least = np.fmin.reduce(self.series.raw[:period, ends[0]], initial=np.inf)
        greatest = np.fmax.reduce(self.series.raw[:period, ends[1]], initial=-np.inf)
        return [
            max(low, least) if least <= high else low,
            min(high, greatest) if greatest >= low else high,
        ]

    def label(self, place: int) -> str:
        one = self.series.statistics[place]
        return WORDS[one.measure][1].format(**self.names(one))

    def is_a_time(self, place: int, period: int) -> bool:
        """Return whether a statistic is a time, which is followed from the start of its period."""
        one, summary = self.series.statistics[place], self.summaries[period]
        profile = summary and summary.totals.columns.get(one.column)
        return bool(profile and profile.kind == "time" and MEASURES[one.measure].scale == "value")

    def writer(self, place: int, period: int, digits: int = 3) -> Callable[[float], str]:
        """Return the function that writes values of a statistic."""
        one, summary = self.series.statistics[place], self.summaries[period]
        scale = MEASURES[one.measure].scale
        if scale == "share" or one.measure in _AS_PERCENT:
            return lambda share: percent(round(share, 5))
        if scale == "count":
            return "{:,.0f}".format
        profile = summary and summary.totals.columns.get(one.column)
        if profile and one.measure in (*_VALUES, "spread") and profile.kind in ("time", "duration"):
            if self.is_a_time(place, period):
                return lambda seconds: Times.write(self.starts[period] + seconds)[:16]
            return wording.duration
        if one.measure in ("gap", "correlation", "score in segment", "decimals"):
            return lambda number: f"{round(number, 2) + 0.0:g}"
        return partial(wording.value, digits=digits)

    def sentence(self, period: int, place: int, about: str = "") -> str:
        """State a statistic and its usual range, as a fact about the column `about`."""
        return f"{self.clause(period, place, about)} ({self.usual(period, place)})"

    def clause(self, period: int, place: int, about: str = "") -> str:
        one = self.series.statistics[place]
        if one.measure == "correlation" and about == one.other:
            one = one._replace(column=one.other, other=one.column)
        text = WORDS[one.measure][0].format(self.value(period, place), **self.names(one))
        if about and one.column != about:
            subject = wording.name(one.column)
            text = f"for {subject}, {text}"
            if one.measure == "gap":
                text = f"the dependence of {subject} on it is {self.value(period, place)}"
        return _SINGULAR.get(text, text)

    def shows(self, period: int, place: int) -> bool:
        """Return whether a reader would see a statistic lie outside its usual range."""
        one = self.series.statistics[place]
        if one.measure not in WORDS:
            return False
        now, low, high = (own[period] for own in self.track(place))
        value, *ends = self._written(period, place)
        return bool(now < low or now > high) and value not in ends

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

    def _written(self, period: int, place: int) -> list[str]:
        """Write the value and the ends of its band, with digits enough to tell them apart."""
        numbers = [float(each[period]) for each in self.track(place)]
        size = max(map(abs, numbers[1:])) * 1e-4  # Rounding leaves crumbs where zero is meant.
        numbers[1:] = [number * (abs(number) > size) for number in numbers[1:]]
        numbers[1:] = self._possible(period, place, *numbers[1:])
        digits = wording.digits_for(numbers)
        return list(map(self.writer(place, period, digits), numbers))

    def value(self, period: int, place: int) -> str:
        one, summary = self.series.statistics[place], self.summaries[period]
        text = self._written(period, place)[0]
        if not summary or not one.column:
            return text
        profile, details = summary.totals.columns.get(one.column), summary.details.get(one.column)
        if details and one.measure in ("share", "word"):
            shares = profile.common if profile and one.measure == "share" else details.words or {}
            floor = self.series.places[Statistic(f"rare {one.measure}", one.column)]
            if one.level not in shares and np.ptp(self.series.raw[period, [place, floor]]) == 0:
                none = one.measure == "share" and sum(shares.values()) > 1 - 1e-9
                return "0%" if none else f"at most {text}"
        if profile and one.measure == "distinct" and not profile.distinct.is_complete:
            return f"about {float(f'{self.series.raw[period, place]:.2g}'):,.0f}"
        rough = profile and profile.numbers.dropped and one.measure in ("quantile", "spread")
        rough = rough or (profile and profile.has_long_numbers and one.measure == "extreme")
        return f"about {text}" if rough else text

    def usual(self, period: int, place: int) -> str:
        one, (_, low, high) = self.series.statistics[place], self._written(period, place)
        floor = self.series.places.get(Statistic(f"rare {one.measure}", one.column))
        if floor is not None and self.track(place)[1][period] <= self.forecast(period, floor):
            if self.series.raw[period, place] < self.forecast(period, place):
                return f"usually about {percent(self.forecast(period, place))}"
            return f"usually at most {high}"
        # A statistic that has never moved has a band only from its sampling error.
        before = self.track(place)[0][:period]
        if len(known := before[~np.isnan(before)][-21:]) and np.ptp(known) == 0:
            low = high = self.writer(place, period, 6)(float(known[0]))
        return f"usually {low}" if low == high else f"usually {low} to {high}"

    def forecast(self, period: int, place: int) -> float:
        return float(self.series.unscaled(self.judgement.forecasts[period, place], place))

    def ratio(self, period: int, place: int) -> float:
        """Return a value over its forecast, or NaN if what is usual comes too near to zero."""
        now, low, high = (each[period] for each in self.track(place))
        clear = low * high > 0 and max(low / high, high / low) < 4 and now * low > 0
        return float(now / self.forecast(period, place)) if clear else np.nan

    def error(self, period: int, place: int) -> float:
        """Return how far a statistic is from its forecast, on the forecast's scale."""
        return float(
            self.series.scaled_one(period, place) - self.judgement.forecasts[period, place]
        )

    def is_off(self, period: int, place: int, spreads: float = _PLAIN) -> bool:
        return abs(self.z(period, place)) > spreads

    def z(self, period: int, place: int) -> float:
        """Return how many usual spreads a statistic lies from its forecast, or NaN."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return float(
                self.error(period, place) / self.judgement.spreads[period, place].astype(float)
            )

    def course(self, place: int, shown: int, periods: range) -> dict[str, int]:
        """Return the worst and the latest of some periods, if they differ from the one `shown`."""
        start = self.judgement.forecasts[periods[0], place]
        sizes = {k: self.series.scaled_one(k, place) - start for k in periods}
        way = np.sign(sizes.get(shown, 0))
        sizes = {k: size * way for k, size in sizes.items() if size == size}
        if not sizes.get(shown):
            return {}
        worst, latest = max(sizes, key=sizes.__getitem__), max(sizes)
        found = {"worst": worst} if sizes[worst] > _FURTHER * sizes[shown] else {}
        if found and latest == worst:
            return {"latest and worst": latest}
        if found or sizes[latest] * _FURTHER < sizes[shown]:
            found["latest"] = latest
        return found

    def displaced(self, period: int, measure: str, name: str) -> list[int]:
        """Return the segments in which a column is off. Large ones that moved far come first."""
        off = [k for k in self.series.of_measure(measure, name) if self.is_off(period, k)]
        return sorted(off, key=lambda k: -abs(self.error(period, k)) / self.series.noise[period, k])
