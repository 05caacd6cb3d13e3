"""The faults that are plain from the second period on, while nothing can be forecast yet.

A period of the warm-up is set against the range of the earlier ones. It alarms only for a lost or
retyped column, for repeated rows or keys, and for a collapse of its rows.
"""

from calendar import SATURDAY
from collections.abc import Mapping

import numpy as np

from gramless.columns.calendar import Calendar
from gramless.common.types import Floats
from gramless.inference.history.judging.evidence import Evidence
from gramless.inference.history.judging.forecast import Forecast
from gramless.inference.history.judging.judge import JUST_AN_ALARM, Verdict
from gramless.inference.history.series.measures import MEASURES
from gramless.inference.history.series.observer import Observation
from gramless.inference.history.series.statistics import ROWS, Statistics

_FEWEST_ROWS = 8
"""A fault must touch this many rows. Chance leaves out as many once in 3,000 periods."""
_MOST_OF_A_COLUMN = 0.5
"""The share of values that are missing, or text, must lie this far beyond all earlier ones."""
_MORE_REPEATS = 4
"""Repeats must be this many times as common as ever before, and this many standard errors more."""
COLLAPSE, _COLLAPSE_OF_A_SNAPSHOT = 0.4, 0.7
"""The rows must fall to this share of the fewest so far. Those of a snapshot mostly stay."""
_SHARES = "absent", "missing", "labels", "repeated", "repeated rows"
_RECENT = 21
"""The earlier periods that shares are compared with."""


def verdict(
    statistics: Statistics,
    period: int,
    seen: Observation,
    earlier: Mapping[int, Observation],
    calendar: Calendar,
) -> Verdict:
    """Judge a period by the `earlier` ones, which are given by their numbers."""
    usual, spreads = np.full(len(statistics), np.nan), seen.noise.copy()
    broken = np.zeros(len(statistics), bool)
    counts = [earlier[k].raw[ROWS] for k in _like(period, earlier, calendar)]
    if counts and not seen.muted[ROWS]:
        usual[ROWS], spreads[ROWS] = np.median(counts), (np.median(counts) + 1) ** -0.5
        share = _COLLAPSE_OF_A_SNAPSHOT if calendar.takes_snapshots else COLLAPSE
        lost = min(counts) - seen.raw[ROWS]
        is_sure = lost >= _FEWEST_ROWS or (seen.raw[ROWS] == 0 and sum(counts) >= _FEWEST_ROWS)
        broken[ROWS] = seen.raw[ROWS] < share * min(counts) and is_sure

    with_rows = [one for one in earlier.values() if one.raw[ROWS] > 0][-_RECENT:]
    if with_rows and seen.raw[ROWS] > 0:
        own = np.flatnonzero(statistics.of_measures(*_SHARES) & ~seen.muted)
        past = np.array([statistics.inherited(one.raw)[own] for one in with_rows])
        usual[own] = statistics.inherited(with_rows[-1].raw)[own]
        broken[own] = _are_beyond(statistics, seen, own, past)

    means, nothing = statistics.scaled(usual), np.zeros(len(usual))
    forecast = Forecast(means, spreads, (seen.values - means) / spreads, nothing, nothing)
    by_name = np.full(len(statistics.names), np.nan)
    by_name[statistics.codes[1, broken]] = JUST_AN_ALARM
    evidence = [
        Evidence(one.column, MEASURES[one.measure].family, [place], JUST_AN_ALARM)
        for place in np.flatnonzero(broken).tolist()
        for one in [statistics[place]]
    ]
    if any(not one.column for one in evidence):  # Copied rows repeat every key.
        evidence = [one for one in evidence if not one.column or one.family != "repeats"]
    return Verdict(forecast, JUST_AN_ALARM if evidence else None, evidence, by_name)


def _are_beyond(
    statistics: Statistics, seen: Observation, own: np.ndarray, past: Floats
) -> np.ndarray:
    """Return which shares of missing values, of text and of repeats are plainly broken."""
    now, least, most = seen.raw[own], np.fmin.reduce(past), np.fmax.reduce(past)
    gaps, types = (statistics.of_measures(measure)[own] for measure in ("missing", "labels"))
    rose = (now - most) * seen.raw[ROWS] >= _FEWEST_ROWS
    fell = (least - now >= _MOST_OF_A_COLUMN) & (seen.raw[ROWS] >= _FEWEST_ROWS)
    lost = gaps & rose & ((now - most >= _MOST_OF_A_COLUMN) | (now == 1))
    retyped = types & (fell | (rose & (now - most >= _MOST_OF_A_COLUMN)))
    z = (seen.values[own] - np.arcsin(np.sqrt(most))) / seen.noise[own]
    repeated = ~(gaps | types) & rose & (now > _MORE_REPEATS * most) & (z > _MORE_REPEATS)
    # Quantities may repeat by nature, as the readings of a gauge at rest do.
    quantities = statistics.codes[1, statistics.of_measures("mean") & ~seen.muted]
    repeated &= ~np.isin(statistics.codes[1, own], quantities)
    # A column that came as another went may be that one under a new name.
    came = gaps & fell & (least == 1) & lost.any()
    return np.asarray(lost | retyped | repeated | came)


def _like(period: int, earlier: Mapping[int, Observation], calendar: Calendar) -> list[int]:
    """Return the periods that should have about as many rows. Weekends and nights may have none."""
    if calendar.every not in ("hour", "day"):
        return list(earlier)
    week = calendar.rhythm.seasons[-1]
    if found := [k for k in range(period - week, period - 4 * week, -week) if k in earlier]:
        return found
    days = [k for k in range(period, period - week, -week // 7) if k in earlier or k == period]
    weekdays = [k for k in days if calendar.moment(k).weekday() < SATURDAY]
    return weekdays[1:] if period in weekdays else []
