"""The charts of a history: columns by periods, a statistic in its usual band, and a metric."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter, date2num
from matplotlib.figure import Figure, SubFigure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from gramless.columns.duration import Durations
from gramless.common.types import Floats
from gramless.common.wording import digits_for
from gramless.inference.history.judging.judge import Run
from gramless.inference.history.result import Outcome
from gramless.report import marks

SHADES = {
    "#f3f6fa": "ordinary",
    "#cfdcec": "half way to an alarm",
    "#f0a35e": "unusual",
    "#b4332b": "twice that or more",
    "#c9ccd1": "not judged",
}
RED, _BAND = "#b4332b", "#cfdcec"
MOST_COLUMNS, _MOST_CELLS = 40, 400
"""The rows and the columns of the heat map. More would be too small to see."""
_BEFORE, _AFTER = 42, 14
"""The periods shown on either side of an incident's start. Days then show six weekly cycles."""


def scores(outcome: Outcome) -> dict[str, Floats]:
    """Return the scores of the rows as a whole, and then of each column, the highest first."""
    found = outcome.judgement.by_column
    ranked = sorted(found, key=lambda name: (name != "", -np.count_nonzero(found[name] > 1), name))
    return {name: found[name] for name in ranked}


def heat_map(outcome: Outcome, figure: Figure | SubFigure, longest: int) -> None:
    rows = dict(list(scores(outcome).items())[:MOST_COLUMNS])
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
    names = [marks.label(name, longest) if name else "(all rows)" for name in rows]
    axes.set_yticks(np.arange(len(rows)) + 0.5, names)
    axes.set_ylim(len(rows), 0)
    axes.tick_params(axis="y", length=0)
    axes.spines[:].set_visible(False)
    _dates(axes, 4 if longest < 20 else 12)


def band(outcome: Outcome, run: Run, statistic: int, figure: Figure | SubFigure) -> None:
    peak, edges = outcome.peak(run), _edges(outcome)
    near = slice(max(run.first - _BEFORE, 0), max(run.periods) + _AFTER + 1)
    places = np.arange(len(edges) - 1)[near]
    values, low, high = (each[near] for each in outcome.figures.track(statistic))
    judged = np.array([outcome.judgement.verdicts[k] is not None for k in places])
    known, times, axes = ~np.isnan(values), edges[places], figure.subplots()
    axes.fill_between(times, low, high, judged & known, step="mid", color=_BAND, linewidth=0)
    axes.plot(times[known], values[known], ".-", color=marks.BLUE, linewidth=0.9, markersize=3)
    own = np.isin(places, run.periods)
    axes.plot(times[own], values[own], "o", color=RED, markersize=5)
    shown = np.concatenate([values[known], low[judged & known], high[judged & known]])
    if shown.min() > 0 and shown.max() > 30 * shown.min():
        axes.set_yscale("log")
        axes.yaxis.set_minor_formatter(NullFormatter())
    else:
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    write = outcome.figures.writer(statistic, peak, digits_for([shown.min(), shown.max()]) + 1)
    if outcome.figures.is_a_time(statistic, peak):
        write = Durations.write
        axes.set_ylabel("after the period's start")
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: write(value)))
    _dates(axes, 5)


def metric(outcome: Outcome, figure: Figure | SubFigure, ticks: int) -> None:
    """Draw a model's real metric, and the one that the inputs of each period lead to expect."""
    periods, axes = outcome.periods, figure.subplots()
    times = date2num([period.start for period in periods])  # type: ignore[no-untyped-call]
    real, expected = np.array([(one.metric, one.expected_metric) for one in periods], float).T
    axes.plot(times, real, ".-", color=marks.BLUE, linewidth=0.9, markersize=3, label="real")
    axes.plot(
        times, expected, ".--", color=marks.ORANGE, linewidth=0.9, markersize=2, label="expected"
    )
    blamed = np.array([outcome.state.conditions.target in one.columns for one in periods])
    axes.plot(times[blamed], real[blamed], "o", color=RED, markersize=5)
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False)
    _dates(axes, ticks)


def _edges(outcome: Outcome) -> Any:
    periods = outcome.timeline.periods
    starts: Sequence[Any] = [outcome.state.calendar.moment(k) for k in (*periods, periods.stop)]
    return date2num(starts)  # type: ignore[no-untyped-call]


def _dates(axes: Axes, most: int) -> None:
    locator = AutoDateLocator(minticks=2, maxticks=most + 1)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    axes.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))  # type: ignore[no-untyped-call]
