"""Charts of a model's held-out rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gramless.common.types import Bools
from gramless.models.evaluation import LEVEL, ClassEvaluation, Evaluation, Judged, interval_of
from gramless.report import marks
from gramless.report.document import Chart, Row
from gramless.report.marks import BLUE, INK, ORANGE, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 12
"""The most columns in the chart of relevance, chosen by judgement so that labels stay legible."""


def cards(result: Judged) -> Iterator[Row]:
    """Yield each chart, with its title and how to read it."""

    def card(draw: Callable[[Axes, Any], None], title: str, about: str) -> Row:
        chart = Chart(f"Chart: {title}", lambda on: draw(on.subplots(), result), (4.4, 2.9))
        return Row((title, about), chart)

    if isinstance(result, Evaluation):
        yield card(_agreement, "Observed against predicted", "Perfect predictions lie on the line.")
        yield card(_intervals, "95% intervals", "About one in twenty should be outside, in orange.")
        yield card(_calibration, "Calibration", "Below the line, intervals are too narrow.")
        if result.fifths:
            yield card(_fifths, "Coverage by fifths", "Each bar should reach the line at 95%.")
    else:
        yield card(_reliability, "Calibration", "Honest probabilities lie on the line.")
    if result.relevance:
        yield card(_relevance, "Relevance", "How far predictions move if one column is shuffled.")


def _agreement(axes: Axes, result: Evaluation) -> None:
    marks.scatter(axes, result.predicted, result.observed, BLUE)
    axes.axline((result.predicted[0],) * 2, slope=1, color=INK, linewidth=0.8)
    axes.set(xlabel="predicted", ylabel=label(result.target))
    for which in "xy":
        marks.scale(axes, which, False)


def _intervals(axes: Axes, result: Evaluation) -> None:
    some = np.linspace(0, len(result.observed) - 1, min(len(result.observed), 120)).astype(int)
    some = some if result.ordered else some[np.argsort(result.predicted[some])]
    lower, upper = (bounds[some] for bounds in result.forecasts.interval(LEVEL))
    observed, places = result.observed[some], np.arange(len(some))
    axes.vlines(places, lower, upper, BLUE, alpha=0.4)
    axes.scatter(
        places, observed, 6, np.where((observed < lower) | (observed > upper), ORANGE, INK)
    )
    order = "in order" if result.ordered else "by prediction"
    axes.set(xlabel=f"held-out {result.unit}s, {order}", ylabel=label(result.target), xticks=[])
    marks.scale(axes, "y", False)


def _calibration(axes: Axes, result: Evaluation) -> None:
    levels = np.linspace(0, 0.99, 34)
    axes.plot([0, 1], [0, 1], color=INK, linewidth=0.8)
    axes.plot(levels, [result.coverage(level) for level in levels], color=BLUE)
    axes.set(xlabel="level of the interval", ylabel=f"{result.unit}s covered")
    for which in "xy":
        marks.shares(axes, which)


def _fifths(axes: Axes, result: Evaluation) -> None:
    axes.axhline(LEVEL, color=INK, linewidth=0.8)
    _shares(axes, range(5), result.fifths)
    axes.set_xticks(range(5), ["lowest", "2nd", "3rd", "4th", "highest"])
    axes.set(xlabel="fifth of the predictions", ylabel=f"{result.unit}s covered")
    axes.set_ylim(min(0.8, axes.get_ylim()[0]), 1.005)


def _reliability(axes: Axes, result: ClassEvaluation) -> None:
    axes.plot([0, 1], [0, 1], color=INK, linewidth=0.8)
    _shares(axes, *zip(*result.calibration, strict=True))
    classes = result.model.classes_
    of = label(str(classes[1]), 20) if len(classes) == 2 else "the likeliest class"
    axes.set(xlabel=f"predicted probability of {of}", ylabel="rows that have it")
    marks.shares(axes, "x")


def _shares(axes: Axes, places: Sequence[float], outcomes: Sequence[Bools]) -> None:
    low, high = zip(*map(interval_of, outcomes), strict=True)
    axes.vlines(places, low, high, BLUE, alpha=0.4)
    axes.scatter(places, [own.mean() for own in outcomes], 18, BLUE)
    marks.shares(axes, "y")


def _relevance(axes: Axes, result: Judged) -> None:
    names, shares = zip(*list(result.relevance.items())[:_MOST_BARS], strict=True)
    axes.barh(range(len(names)), shares, color=BLUE)
    axes.set_yticks(range(len(names)), [label(name, 20) for name in names])
    axes.invert_yaxis()
    marks.shares(axes, "x")
