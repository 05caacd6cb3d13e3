"""One statistic over some periods, inside its band, and worded as the sentences word it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gramless.inference.history.describing.figures import Figures
from gramless.inference.history.describing.story import Story
from gramless.inference.history.judging.forecast import SETTLING
from gramless.report.plots import Shade, Trace


def of_a_statistic(
    figures: Mapping[int, Figures],
    place: int,
    shades: Mapping[int, Shade],
    baselines: Mapping[int, int],
) -> Trace:
    """Follow a statistic through the periods that have `shades`.

    A period that has a baseline is set against what was expected in that earlier period.
    """
    numbers = np.full((len(shades), 3), np.nan)
    values, remarks = [""] * len(shades), [""] * len(shades)
    described = figures[max(figures)]
    for row, period in enumerate(shades):
        seen = figures.get(period)
        if seen is None or place >= len(seen.raw) or np.isnan(seen.raw[place]):
            continue
        has_a_band = _is_judged(seen) and not seen.observed.muted[place]
        if period in baselines:
            seen, has_a_band = _set_against(seen, figures[baselines[period]]), True
        worded, described = seen.worded(place), seen
        numbers[row, 0], values[row] = worded.now, worded.value
        if has_a_band and not np.isnan(worded.low):
            numbers[row, 1:] = worded.low, worded.high
            remarks[row] = worded.usual + " before the incident" * (period in baselines)
    label = described.label(place)
    if described.is_a_time(place):
        label += ", from the start of its period"
    now, low, high = numbers.T
    return Trace(label, described.unit(place), now, low, high, values, remarks, [*shades.values()])


def baselines(
    figures: Mapping[int, Figures], periods: range, story: Story, place: int, cycle: int
) -> dict[int, int]:
    """Return the earlier period that shows the level before an incident, for each of its `periods`.

    It is the last one at the same point of the `cycle`, or else the incident's first. Forecasts
    take some periods to learn a change, so until then they serve as they are. So does one that the
    incident's sentences quote.
    """
    first, found = periods[0], {}
    quoted = {period for period, one in story.statements if one.statistic == place}
    crept = figures[first].verdict.forecast.crept
    had_crept = place < len(crept) and crept[place] > 0
    for period in periods:
        if (period - first < SETTLING and _is_judged(figures.get(period))) or period in quoted:
            continue
        like = first - (first - period) % cycle
        found[period] = like if _is_judged(figures.get(like)) and not had_crept else first
    return found


def _is_judged(seen: Figures | None) -> bool:
    return seen is not None and seen.verdict.score is not None


def _set_against(seen: Figures, earlier: Figures) -> Figures:
    """Return a period's figures with the forecasts of an earlier one."""
    forecast, observed = earlier.verdict.forecast, earlier.observed
    arrays = forecast.means, forecast.spreads, observed.ends, observed.steady
    means, spreads, ends, steady = map(seen.statistics.inherited, arrays)
    return replace(
        seen,
        observed=replace(seen.observed, ends=ends, steady=steady),
        verdict=replace(seen.verdict, forecast=forecast._replace(means=means, spreads=spreads)),
    )
