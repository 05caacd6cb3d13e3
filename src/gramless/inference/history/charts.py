"""The charts of a history: columns by periods, a statistic in its usual band, and a metric."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gramless.columns.duration import Durations
from gramless.common.types import Floats
from gramless.common.wording import digits_for
from gramless.inference.history.judging.tracking import Run
from gramless.inference.history.result import Outcome
from gramless.report import marks
from gramless.report.document import Canvas, Chart, Listing, Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

SHADES = {
    "#f3f6fa": "ordinary",
    "#cfdcec": "half way to an alarm",
    "#f0a35e": "unusual",
    "#b4332b": "twice that or more",
    "#c9ccd1": "not judged",
}
_RED, _BAND = "#b4332b", "#cfdcec"
_MOST_COLUMNS, _MOST_CELLS = 40, 400
"""The rows and the columns of the heat map. More would be too small to see."""
_BEFORE, _AFTER = 42, 14
"""The periods shown on either side of an incident's start. Days then show six weekly cycles."""


def heat_map(outcome: Outcome) -> tuple[Chart, int]:
    """Return a map of the columns that alarmed most, and the number of those left out."""
    found: dict[str, Floats] = {}
    for period, seen in outcome.figures.items():
        for name, score in zip(seen.statistics.names, seen.verdict.by_name, strict=False):
            empty = np.full(len(outcome.timeline.periods), np.nan)
            own, place = (
                found.setdefault(seen.statistics.owners.get(name, ""), empty),
                period - outcome.timeline.periods[0],
            )
            own[place] = np.fmax(own[place], score)
    ranked = sorted(found, key=lambda name: (name != "", -np.count_nonzero(found[name] > 1), name))
    rows = {name: found[name] for name in ranked[:_MOST_COLUMNS]}
    description = f"Heat map of the score of each column in each {outcome.state.calendar.every}"
    chart = _over_time(description, partial(_heat_map, outcome, rows), 0.6 + 0.21 * len(rows))
    return chart, len(found) - len(rows)


def metric(outcome: Outcome, label: str) -> Chart:
    description = f"Plot of the real and the expected {label} over time"
    return _over_time(description, partial(_metric, outcome), 2.6)


def of_incident(outcome: Outcome, name: str, drawn: int) -> Listing:
    """Return what happened to each column in an incident, with charts for the first `drawn`."""
    rows = list[Row]()
    if name not in outcome.stories:
        return Listing(rows)
    run, story = outcome.stories[name]
    for period, clause in story.statements:
        label = outcome.figures[period].label(clause.statistic)
        draw = partial(_band, outcome, run, period, clause.statistic)
        chart = Chart(f"Plot of {label} over time, inside its usual band", draw, (3.7, 2))
        cells = clause.column or "All rows", label, clause.text
        rows.append(Row(cells, chart if len(rows) < drawn else None))
    return Listing(rows, ("column", "statistic", "what happened"))


def _over_time(description: str, draw: Callable[[bool, Canvas], None], height: float) -> Chart:
    """Return a chart as wide as the page, with a narrow form for a phone."""
    narrow = Chart(description, partial(draw, True), (3.7, height))
    return Chart(description, partial(draw, False), (10.5, height), narrow)


def _heat_map(outcome: Outcome, rows: dict[str, Floats], narrow: bool, figure: Canvas) -> None:
    from matplotlib.colors import BoundaryNorm, ListedColormap

    edges = _edges(outcome)
    # Where periods outnumber the pixels, a cell shows the worst of several.
    starts = np.arange(0, len(edges) - 1, -(-len(edges) // _MOST_CELLS))
    cells = np.fmax.reduceat(np.array(list(rows.values())), starts, axis=1)
    *colours, grey = SHADES
    axes = figure.subplots()
    axes.set_facecolor(grey)
    axes.pcolormesh(
        edges[[*starts, -1]],
        np.arange(len(rows) + 1),
        cells,
        cmap=ListedColormap(colours),
        norm=BoundaryNorm([0, 0.5, 1, 2, np.inf], 4),
        rasterized=True,
    )
    axes.hlines(np.arange(len(rows) + 1), edges[0], edges[-1], "white", linewidth=1.5)
    names = [marks.label(name, 14 if narrow else 28) if name else "(all rows)" for name in rows]
    axes.set_yticks(np.arange(len(rows)) + 0.5, names)
    axes.set_ylim(len(rows), 0)
    axes.tick_params(axis="y", length=0)
    axes.spines[:].set_visible(False)
    _dates(axes, 4 if narrow else 12)


def _band(outcome: Outcome, run: Run, peak: int, statistic: int, figure: Canvas) -> None:
    near = range(run.first - _BEFORE, max(run.periods) + _AFTER + 1)
    each = {k: one for k, one in outcome.figures.items() if k in near and statistic < len(one.raw)}
    places = np.array(list(each))
    values, low, high = np.transpose([one.band(statistic) for one in each.values()])
    judged, known, axes = ~np.isnan(low), ~np.isnan(values), figure.subplots()
    times = _edges(outcome)[places - outcome.timeline.periods[0]]
    axes.fill_between(times, low, high, judged & known, step="mid", color=_BAND, linewidth=0)
    axes.plot(times[known], values[known], ".-", color=marks.BLUE, linewidth=0.9, markersize=3)
    own = np.isin(places, run.periods)
    axes.plot(times[own], values[own], "o", color=_RED, markersize=5)
    shown = np.concatenate([values[known], low[judged & known], high[judged & known]])
    write = each[peak].writer(statistic, digits_for([shown.min(), shown.max()]) + 1)
    if each[peak].is_a_time(statistic):
        write = Durations.write
        axes.set_ylabel("after the period's start")
    marks.ticks(axes, "y", 4, write, logarithmic=0 < 30 * shown.min() < shown.max())
    _dates(axes, 5)


def _metric(outcome: Outcome, narrow: bool, figure: Canvas) -> None:
    """Draw a model's real metric, and the one that the inputs of each period lead to expect."""
    periods, axes = outcome.periods, figure.subplots()
    times = np.array([period.start for period in periods], "datetime64[s]")
    real, expected = np.array([(one.metric, one.expected_metric) for one in periods], float).T
    axes.plot(times, real, ".-", color=marks.BLUE, linewidth=0.9, markersize=3, label="real")
    axes.plot(
        times, expected, ".--", color=marks.ORANGE, linewidth=0.9, markersize=2, label="expected"
    )
    blamed = np.array([outcome.state.conditions.target in one.columns for one in periods])
    axes.plot(times[blamed], real[blamed], "o", color=_RED, markersize=5)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    _dates(axes, 4 if narrow else 12)


def _edges(outcome: Outcome) -> Any:
    periods = outcome.timeline.periods
    starts = [outcome.state.calendar.moment(k) for k in (*periods, periods.stop)]
    return np.array(starts, "datetime64[s]")


def _dates(axes: Axes, most: int) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator(minticks=2, maxticks=most + 1)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))  # type: ignore[no-untyped-call]
