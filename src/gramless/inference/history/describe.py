"""What happened in an unusual period, in the columns' own units, and what is usual."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from gramless import _wording
from gramless._wording import percent
from gramless.columns import fault_words
from gramless.columns.base import FEW_VALUES
from gramless.columns.duration import Durations
from gramless.columns.time import Times
from gramless.inference.history.judge import Finding, Judgement
from gramless.inference.history.measures import FAMILIES, MEASURES, Statistic
from gramless.inference.history.series import Series
from gramless.inference.history.summary import Summary
from gramless.inference.history.words import WORDS

BAND = 2.5
"""What is usual lies within this many spreads of the forecast. For normal errors that is 99%."""
_PLAIN = 4.0
"""A statistic that didn't raise the alarm may explain it if it is this many spreads off."""
_PLAIN_AMONG_MANY = 7.0
"""The same for a segment or a value, which is picked from dozens and rests on few rows."""
_FACTOR = 1.4
"""A median that grows or shrinks by more than this is given as a factor. A mile is 1.6 km."""
_MOST_COLUMNS = 12
"""The columns of one period that get a sentence, which is about a screenful."""

_SINGULAR = {"0 rows": "no rows", "1 rows": "1 row", "1 distinct values": "1 distinct value"}
_UPSET_BY_A_STAND_IN = (
    "quantiles",
    "extremes",
    "centre",
    "offsets",
    "line",
    "curve",
    "correlations",
    "digits",
)
_AS_PERCENT = "crowd", "off the line", "off the curve"
_IN_OWN_UNITS = "centre", "quantile", "spread", "extreme", "median in segment"


class Clause(NamedTuple):
    column: str
    """The user's column, or nothing if the clause is about the rows themselves."""
    text: str
    statistic: int


@dataclass(frozen=True, eq=False)
class Describer:
    """Periods are given by their place in the timeline."""

    series: Series
    judgement: Judgement
    summaries: Sequence[Summary | None]
    lengths: Sequence[float]
    starts: Sequence[int]

    def clauses(self, period: int) -> list[Clause]:
        """Say what is wrong with the rows as a whole, and then with each column that is blamed."""
        verdict = self.judgement.verdicts[period]
        assert verdict
        whole = [one for one in verdict.findings if not one.column]
        if verdict.columns:
            whole = [one for one in whole if one.strength > 1]
        # Rows crowd together whenever a column is filled in, so that is said only if it leads.
        leads = verdict.findings[0].family == "crowd"
        whole = [one for one in whole if one.family != "crowd"][:1] or whole[:leads]
        found = [Clause("", self._sentence(period, one.statistic), one.statistic) for one in whole]
        for column in verdict.columns[:_MOST_COLUMNS]:
            own = [one for one in verdict.findings if self.series.owners.get(one.column) == column]
            name, text, place = self._of_a_column(period, own)
            aspect = name.removesuffix(f" of {column}")
            found.append(
                Clause(column, text if name == column else f"in its {aspect}, {text}", place)
            )
        return found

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

    def label(self, place: int) -> str:
        one = self.series.statistics[place]
        return WORDS[one.measure][1].format(**self._names(one))

    def is_a_time(self, place: int, period: int) -> bool:
        """Return whether a statistic is a time, which is followed from the start of its period."""
        one, summary = self.series.statistics[place], self.summaries[period]
        tally = summary and summary.totals.columns.get(one.column)
        return bool(tally and tally.kind == "time" and MEASURES[one.measure].scale == "value")

    def writer(self, place: int, period: int, digits: int = 3) -> Callable[[float], str]:
        """Return the function that writes values of a statistic."""
        one, summary = self.series.statistics[place], self.summaries[period]
        scale = MEASURES[one.measure].scale
        if scale == "share" or one.measure in _AS_PERCENT:
            return lambda share: percent(round(share, 5))
        if scale == "count":
            return "{:,.0f}".format
        tally = summary and summary.totals.columns.get(one.column)
        if tally and one.measure in _IN_OWN_UNITS and tally.kind in ("time", "duration"):
            if self.is_a_time(place, period):
                return lambda seconds: Times.write(self.starts[period] + seconds)[:16]
            return Durations.write
        if one.measure in ("gap", "correlation", "score in segment", "decimals"):
            return lambda number: f"{round(number, 2) + 0.0:g}"
        return partial(_wording.value, digits=digits)

    def _of_a_column(self, period: int, findings: Sequence[Finding]) -> tuple[str, str, int]:
        """Return the plainest account of a column. The strongest statistic may be a side effect."""
        strong = [one for one in findings if one.strength > min(1, findings[0].strength / 2)]
        lead = next((one for one in strong if not FAMILIES[one.family].is_relation), strong[0])
        name, ways = lead.column, {one.family for one in strong if one.column == lead.column}
        places = self.series.places
        if lead.family == "metric":
            return name, self._sentence(period, lead.statistic), lead.statistic
        whole = name if Statistic("missing", name) in places else self.series.owners[name]
        if ways & {"missing", "missing alone"} and (found := self._missing(period, whole)):
            return whole, *found
        if "type" in ways:
            return name, self._sentence(period, place := places[Statistic("labels", name)]), place
        if found := self._alive(period, name) or self._factor(period, name):
            return name, *found
        place = self._plainer(period, name, lead.statistic)
        if lead.family in _UPSET_BY_A_STAND_IN:
            own = self._displaced(period, "share", name) + self._displaced(period, "extreme", name)
            rose = (
                k
                for k in own
                if self._error(period, k) > 0 or self.series.statistics[k].measure != "share"
            )
            place = next((k for k in rose if self._is_off(period, k, _PLAIN_AMONG_MANY)), place)
        return name, self._as_a_fault(period, place) or self._sentence(period, place, name), place

    def _as_a_fault(self, period: int, place: int) -> str | None:
        """Use the words of `compare` where a statistic shows one of the usual faults."""
        one, summary = self.series.statistics[place], self.summaries[period]
        now, usual = self.series.raw[period, place], self._forecast(period, place)
        if (
            not summary
            or one.column not in summary.totals.columns
            or not self._is_off(period, place)
        ):
            return None
        tally, figures = summary.totals.columns[one.column], f"({self._usual(period, place)})"
        if one.measure == "capitals" and abs(now - usual) > 0.5:
            case = fault_words.recased("upper" if now > usual else "lower or mixed")
            return f"{case}: {self._sentence(period, place)}"
        if (
            one.measure != "share"
            or now < 2 * usual
            or tally.numbers.total < tally.present
            or tally.distinct.distinct < FEW_VALUES
        ):
            return None
        share, top = (
            now * tally.present / summary.totals.rows,
            self.series.places[Statistic("extreme", one.column, "", "greatest")],
        )
        if (
            one.level == _wording.value(tally.numbers.ends[1], 9)
            and self._error(period, top) < 0
            and self._is_off(period, top, BAND)
        ):
            return f"{fault_words.capped(one.level, True, share)} {figures}"
        return f"{fault_words.filled(one.level, share)} {figures}"

    def _missing(self, period: int, name: str) -> tuple[str, int] | None:
        place, summary = self.series.places[Statistic("missing", name)], self.summaries[period]
        assert summary
        before = next((one for one in self.summaries[:period][::-1] if one), summary)
        forecast = self._forecast(period, place)
        if name not in summary.totals.columns:
            return "the column is gone", place
        recent = [one for one in self.summaries[max(period - 4, 0) : period] if one] or [before]
        if forecast > 0.99 and any(name not in one.totals.columns for one in recent):
            return "the column is new", place
        # A segment explains the gaps if it holds nearly all of those that are new.
        excess = self.series.raw[period, place] - forecast
        for k in self.series.of_measure("missing in segment", name):
            size = 0.25 / self.series.noise[period, k] ** 2 / summary.sampled
            # Segments aren't followed while a column has no gaps.
            within = self.series.raw[period, k] - np.nan_to_num(self._forecast(period, k))
            if within > max(0.5, 1.5 * excess) and within * size > 0.8 * excess > 0:
                names = self._names(self.series.statistics[k])
                where = WORDS["missing in segment"][0].format(self._value(period, k), **names)
                whole = f"{self._value(period, place)} of all rows, {self._usual(period, place)}"
                return f"{where} ({whole})", place
        return (self._sentence(period, place), place) if self._is_off(period, place, BAND) else None

    def _alive(self, period: int, name: str) -> tuple[str, int] | None:
        """Describe a column that was constant, or is now."""
        if (place := self.series.places.get(Statistic("distinct", name))) is None:
            return None
        now, summary = self.series.raw[period, place], self.summaries[period]
        if self._forecast(period, place) < 1.1 and now > 5:
            return f"was constant, and now has {self._value(period, place)} distinct values", place
        details = summary.details.get(name) if summary else None
        if now > 1 or not details or not details.common:
            return None
        only = f"every value is {_wording.name(next(iter(details.common)))}"
        if self._is_off(period, place):
            return f"{only} ({self._usual(period, place)} distinct values)", place
        for k in self._displaced(period, "share", name):
            if self._forecast(period, k) > 0.99:
                return f"{only} (usually {_wording.name(self.series.statistics[k].level)})", k
        return None

    def _factor(self, period: int, name: str) -> tuple[str, int] | None:
        """Describe a change of unit, in all the rows or in one segment."""
        summary, places = self.summaries[period], self.series.places
        if (
            not summary
            or name not in summary.totals.columns
            or summary.totals.columns[name].kind == "time"
        ):
            return None
        quartiles = [
            places.get(Statistic("quantile", name, "", q)) for q in ("0.5", "0.25", "0.75")
        ]
        ratios = np.array([np.nan if k is None else self._ratio(period, k) for k in quartiles])
        moved = self._displaced(period, "median in segment", name)
        # After a broken join, segments move towards each other, and so both up and down.
        candidates = moved[:1] if len({self._error(period, k) > 0 for k in moved[:4]}) == 1 else []
        if (
            2 * len(moved)
            > np.isfinite(
                self.series.raw[period, self.series.of_measure("median in segment", name)]
            ).sum()
            + 2
        ):
            candidates = []  # Most segments moved, so none is to blame.
        candidates = [k for k in candidates if self._is_off(period, k, _PLAIN_AMONG_MANY)]
        median, in_step = quartiles[0], (np.abs(ratios / ratios[0] - 1) < 0.25).all()
        if median is not None and in_step and self._is_off(period, median):
            candidates = [median]
        for place in candidates:
            one, ratio = self.series.statistics[place], self._ratio(period, place)
            if one.other and abs(ratios[0] / ratio - 1) < 0.25:
                return None  # The whole column moved with it.
            if (times := max(ratio, 1 / ratio)) > _FACTOR:
                where = f" {fault_words.where(one.other, one.level)}" if one.other else ""
                # A few odd rows can move a segment's median far, so a small factor claims no more.
                subject = "median " if one.other and times < 8 else ""
                return (
                    f"{subject}{fault_words.factor(ratio)}{where} "
                    f"(median {self._value(period, place)}, {self._usual(period, place)})"
                ), place
        return None

    def _plainer(self, period: int, name: str, place: int) -> int:
        """Return a statistic that shows the same change as this one, and is easier to read."""
        one, summary = self.series.statistics[place], self.summaries[period]
        details = summary.details.get(name) if summary else None
        wanted = []
        if details and one.measure in details.spikes:
            wanted = [Statistic("share", name, "", details.spikes[one.measure][0])]
        elif details and one.measure == "unseen":
            shares = (Statistic("share", name, "", value) for value in details.common)
            first = {s: self.series.places.get(s) for s in shares}
            wanted = [s for s, k in first.items() if k and self.series.muted[:period, k].all()]
        elif one.measure == "decimals":
            wanted = [Statistic("distinct", name), Statistic("fractions", name)]
        elif one.measure in ("centre", "offset"):
            wanted = [Statistic("quantile", name, "", level) for level in ("0.5", "0.75", "0.25")]
            wanted.append(Statistic("centre", name))
        elif one.measure == "score in segment":
            wanted = [one._replace(measure="median in segment")]
        elif one.measure == "gap":
            wanted = [Statistic("correlation", *sorted((one.column, one.other)))]
        known = (self.series.places[s] for s in wanted if s in self.series.places)
        return next((k for k in known if self._is_off(period, k, BAND)), place)

    def _sentence(self, period: int, place: int, about: str = "") -> str:
        """State a statistic and its usual range, as a fact about the column `about`."""
        one = self.series.statistics[place]
        if one.measure == "correlation" and about == one.other:
            one = one._replace(column=one.other, other=one.column)
        text = WORDS[one.measure][0].format(self._value(period, place), **self._names(one))
        if about and one.column != about:
            subject = _wording.name(one.column)
            text = f"for {subject}, {text}"
            if one.measure == "gap":
                text = f"the dependence of {subject} on it is {self._value(period, place)}"
        text = _SINGULAR.get(text, text)
        small = "" if self._is_off(period, place, BAND) else "many small changes, such as "
        return f"{small}{text} ({self._usual(period, place)})"

    def _names(self, one: Statistic) -> dict[str, str]:
        level = _wording.name(one.level)
        if one.measure == "quantile":
            level = (
                "median" if level == "0.5" else f"{float(level):.1%} quantile".replace(".0%", "%")
            )
        return {
            "other": _wording.name(one.other),
            "level": repr(level) if one.measure == "word" else level,
        }

    def _written(self, period: int, place: int) -> list[str]:
        """Write the value and the ends of its band, with digits enough to tell them apart."""
        numbers = [float(each[period]) for each in self.track(place)]
        size = max(map(abs, numbers[1:])) * 1e-4  # Rounding leaves crumbs where zero is meant.
        numbers[1:] = [number * (abs(number) > size) for number in numbers[1:]]
        if self.series.statistics[place].measure == "decimals":
            numbers = [max(number, 0) for number in numbers]
        digits = _wording.digits_for(numbers)
        return list(map(self.writer(place, period, digits), numbers))

    def _value(self, period: int, place: int) -> str:
        one, summary = self.series.statistics[place], self.summaries[period]
        text = self._written(period, place)[0]
        if not summary or not one.column:
            return text
        tally, details = summary.totals.columns.get(one.column), summary.details.get(one.column)
        if details and one.measure in ("share", "word"):
            shares = details.common if one.measure == "share" else details.words or {}
            floor = self.series.places[Statistic(f"rare {one.measure}", one.column)]
            if one.level not in shares and np.ptp(self.series.raw[period, [place, floor]]) == 0:
                none = one.measure == "share" and sum(shares.values()) > 1 - 1e-9
                return "0%" if none else f"at most {text}"
        if tally and one.measure == "distinct" and not tally.distinct.is_complete:
            return f"about {float(f'{self.series.raw[period, place]:.2g}'):,.0f}"
        rough = tally and tally.numbers.dropped and one.measure in ("quantile", "spread")
        return f"about {text}" if rough else text

    def _usual(self, period: int, place: int) -> str:
        one, (_, low, high) = self.series.statistics[place], self._written(period, place)
        floor = self.series.places.get(Statistic(f"rare {one.measure}", one.column))
        if floor is not None and self.track(place)[1][period] <= self._forecast(period, floor):
            return f"usually at most {high}"
        # A statistic that has never moved has a band only from its sampling error.
        before = self.track(place)[0][:period]
        if len(known := before[~np.isnan(before)][-21:]) and np.ptp(known) == 0:
            low = high = self.writer(place, period, 6)(float(known[0]))
        return f"usually {low}" if low == high else f"usually {low} to {high}"

    def _forecast(self, period: int, place: int) -> float:
        return float(self.series.unscaled(self.judgement.forecasts[period, place], place))

    def _ratio(self, period: int, place: int) -> float:
        """Return a value over its forecast, or NaN if what is usual comes too near to zero."""
        now, low, high = (each[period] for each in self.track(place))
        clear = low * high > 0 and max(low / high, high / low) < 4 and now * low > 0
        return float(now / self._forecast(period, place)) if clear else np.nan

    def _error(self, period: int, place: int) -> float:
        """Return how far a statistic is from its forecast, on the forecast's scale."""
        return float(
            self.series.scaled_one(period, place) - self.judgement.forecasts[period, place]
        )

    def _is_off(self, period: int, place: int, spreads: float = _PLAIN) -> bool:
        return bool(
            abs(self._error(period, place)) > spreads * self.judgement.spreads[period, place]
        )

    def _displaced(self, period: int, measure: str, name: str) -> list[int]:
        """Return the segments in which a column is off. Large ones that moved far come first."""
        off = [k for k in self.series.of_measure(measure, name) if self._is_off(period, k)]
        return sorted(
            off, key=lambda k: -abs(self._error(period, k)) / self.series.noise[period, k]
        )
