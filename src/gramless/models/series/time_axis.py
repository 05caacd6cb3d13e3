"""Which input of a table, if any, is a time along which the target moves."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from gramless.common.types import Floats
from gramless.common.wording import value
from gramless.features.regression import standardised
from gramless.models.observations import Observations
from gramless.models.scaling import groups, numeric_columns, numeric_places
from gramless.models.series import cycles
from gramless.models.series.cycles import Cycle

_NAME = re.compile(
    r"(?i)^t$|(^|[\W_])(year|yr|quarter|month|week|day|date|time|timestamp|period)s?$"
)
_DAY = cycles.CALENDAR["one day"]
_YEARS = {
    "years": 1,
    "days": _DAY,
    "hours": _DAY / 24,
    "minutes": _DAY / 1440,
    "seconds": _DAY / 86_400,
}
_LEAST_Z = 4.0
"""A trend, or a likeness of neighbouring times, must be this many standard errors from none. Few
tables then pass for a series by chance, and a weaker trend would hardly change a forecast."""
_SAME = 0.9999
"""A column whose correlation with the time is this high is that time in other units, or rounded."""
_MOST_COVARIATES = 64
"""The other inputs whose linear effects are taken out first: a round figure that bounds time."""


@dataclass(frozen=True, eq=False)
class TimeAxis:
    """A column of times, and the trend and the cycles that the target shows along it."""

    place: int
    name: str | None
    column: int | str
    """How a kernel selects it: by its name, unless a mark for missing dates shares that."""
    dated: bool
    """Whether it holds dates, which are counted in years, or plain numbers."""
    copies: list[int]
    """The places of all columns that tell this time, as a date and a decimal year both do."""
    others: list[int | str]
    """The other inputs that vary, by their names or places."""
    cycles: list[Cycle]
    trend: str
    """How the target's level moves, in words, or the empty string if it doesn't."""
    is_certain: bool
    """Whether it is surely a time, and not just a quantity by which the table is sorted."""

    def times(self, seen: Observations) -> Floats:
        return np.asarray(seen.rows.values[:, self.place], float)

    def adds_a_cycle_to(self, other: TimeAxis) -> bool:
        """Return whether this has a period that the other lacks, even within their slack."""
        known = other.cycles if self.place == other.place else []
        return not all(
            any(abs(own.period / old.period - 1) <= own.slack + old.slack for old in known)
            for own in self.cycles
        )

    def in_words(self, periods: Sequence[float]) -> str:
        """Describe the trend, and cycles of these periods."""
        found = [self.trend] * bool(self.trend)
        found += [f"a cycle of {self._length(period)}" for period in periods]
        return ", and ".join(found) or "no clear trend or cycle"

    def _length(self, period: float) -> str:
        if not self.dated:
            return value(period, 4)
        named = {length: words for words, length in cycles.CALENDAR.items()}
        unit = next((unit for unit, years in _YEARS.items() if period >= 2 * years), "seconds")
        return named.get(period, f"{value(period / _YEARS[unit], 3)} {unit}")


def find(seen: Observations, dates: Collection[str]) -> TimeAxis | None:
    """Return the first column of `dates`, or else of ordered numbers, with a trend or a cycle.

    The rows must be in the order of the user's table.
    """
    rows = seen.rows
    if not isinstance(rows.values, np.ndarray) or len(rows) < cycles.FEWEST_TIMES:
        return None
    group, numbers = groups(rows), numeric_places(rows)
    names = {place: rows.names[place] if rows.names else None for place in numbers.tolist()}
    lone = [place for place in names if np.count_nonzero(group == group[place]) == 1]
    of_dates = [list(rows.names or ()).index(name) for name in dates]
    for place in dict.fromkeys([*of_dates, *lone]):
        name, times = names[place], np.asarray(rows.values[:, place], float)
        dated, named = name in dates, bool(_NAME.search(name or ""))
        if not (dated or _counts_time(times, name if named else None, rows.width == 1)):
            continue
        values = numeric_columns(rows)
        varies = np.ptp(values, axis=0) > 0
        same = np.abs(standardised(times[:, None]).T @ standardised(values))[0] / len(rows) > _SAME
        idle = numbers[same | ~varies]
        others = [
            rows.names[own] if rows.names else own for own in range(rows.width) if own not in idle
        ]
        column = name if name is not None and place in lone else place
        about = place, name, column, dated, numbers[same].tolist(), list(dict.fromkeys(others))
        covariates = values[:, varies & ~same][:, :_MOST_COVARIATES]
        for targets in seen.columns.T:
            moments, means = cycles.by_time(times, _adjusted(targets, times, covariates))
            if len(moments) < cycles.FEWEST_TIMES or not np.ptp(means):
                continue
            found = cycles.find(moments, means, dated=dated)
            trend = _trend(moments, cycles.without(moments, means, found), dated or named)
            if found or trend:
                return TimeAxis(*about, found, trend, dated or named or bool(found))
    return None


def _counts_time(numbers: Floats, name: str | None, alone: bool) -> bool:
    """Return whether plain numbers have two signs of a time. `name` is given if it is one's.

    The signs are that name, being the only input, being sorted, and being evenly spaced.
    """
    steps = np.diff(numbers)
    is_sorted = bool((steps >= 0).all() or (steps <= 0).all())
    if not (is_sorted or alone or name):
        return False
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) < cycles.FEWEST_TIMES:
        return False
    gaps = np.diff(distinct)
    is_even = np.mean(np.abs(gaps / np.median(gaps) - 1) < 0.25) >= 0.5
    if np.median(counts) == 1:
        return is_sorted + alone + bool(name) + int(is_even) >= 2
    # Numbers that repeat may be ages or days of the month. A panel has its times about as often.
    is_balanced = counts.max() <= 1.5 * np.median(counts)
    is_a_part = bool(re.search("(?i)month|day|week", name or "")) and len(distinct) in (
        12,
        31,
        52,
        53,
    )
    return bool(name) and (is_sorted or (is_balanced and not is_a_part))


def _adjusted(targets: Floats, times: Floats, others: Floats) -> Floats:
    """Return the targets on an even scale, less the linear effects of the other inputs."""
    values = np.log(targets) if targets.min() > 0 else targets / (np.abs(targets).max() or 1)
    if not others.shape[1]:
        return values
    inputs = standardised(np.column_stack([times, others]))
    # The others have a slight penalty, so a trend goes to the time and not to one that mirrors it.
    ridge = np.diag([1e-9, *[len(inputs) / 100] * others.shape[1]])
    slopes = np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ (values - values.mean()))
    return np.asarray(values - inputs[:, 1:] @ slopes[1:])


def _trend(times: Floats, levels: Floats, is_a_time: bool) -> str:
    """Say how the levels move. Any smooth function wanders, so that counts only along a time."""
    if np.ptp(levels) < 1e-9:
        return ""
    if direction := _sure_sign(times, levels):
        return "a rising trend" if direction > 0 else "a falling trend"
    return "a level that wanders" if is_a_time and _sure_sign(levels[1:], levels[:-1]) > 0 else ""


def _sure_sign(first: Floats, second: Floats) -> float:
    """Return the sign of the correlation of two series' ranks, or 0 if it is in doubt."""
    from scipy import stats

    if not (np.ptp(first) and np.ptp(second)):
        return 0.0
    found = stats.spearmanr(first, second)
    return float(np.sign(found.statistic)) if found.pvalue < 2 * stats.norm.sf(_LEAST_Z) else 0.0
