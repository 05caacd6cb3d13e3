"""Charts of a model's held-out rows, and of components."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from gramless.columns.base import Column
from gramless.columns.category import Categories
from gramless.columns.number import Numbers
from gramless.common.privacy import shown
from gramless.common.types import Bools, Floats
from gramless.models.evaluation import LEVEL, ClassEvaluation, Evaluation, Judged, interval_of
from gramless.report import figures, marks
from gramless.report.marks import BLUE, INK, ORANGE, label

MOST_BARS = 12
"""The most columns in the chart of relevance, chosen by judgement so that labels stay legible."""
_GREY = "#c5cad3"
_MOST_POINTS = 10_000
"""The most rows in a plot of components. It is a round figure that bounds drawing time."""


def agreement(axes: Axes, result: Evaluation) -> None:
    marks.scatter(axes, result.predicted, result.observed, BLUE)
    axes.axline((result.predicted[0],) * 2, slope=1, color=INK, linewidth=0.8)
    axes.set(xlabel="predicted", ylabel=label(result.target))
    for which in "xy":
        marks.scale(axes, which, False)


def intervals(axes: Axes, result: Evaluation) -> None:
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


def calibration(axes: Axes, result: Evaluation) -> None:
    levels = np.linspace(0, 0.99, 34)
    axes.plot([0, 1], [0, 1], color=INK, linewidth=0.8)
    axes.plot(levels, [result.coverage(level) for level in levels], color=BLUE)
    axes.set(xlabel="level of the interval", ylabel=f"{result.unit}s covered")
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(PercentFormatter(1))


def fifths(axes: Axes, result: Evaluation) -> None:
    axes.axhline(LEVEL, color=INK, linewidth=0.8)
    _shares(axes, range(5), result.fifths)
    axes.set_xticks(range(5), ["lowest", "2nd", "3rd", "4th", "highest"])
    axes.set(xlabel="fifth of the predictions", ylabel=f"{result.unit}s covered")
    axes.set_ylim(min(0.8, axes.get_ylim()[0]), 1.005)


def reliability(axes: Axes, result: ClassEvaluation) -> None:
    axes.plot([0, 1], [0, 1], color=INK, linewidth=0.8)
    _shares(axes, *zip(*result.calibration, strict=True))
    classes = result.model.classes_
    of = label(str(classes[1]), 20) if len(classes) == 2 else "the likeliest class"
    axes.set(xlabel=f"predicted probability of {of}", ylabel="rows that have it")
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def _shares(axes: Axes, places: Sequence[float], outcomes: Sequence[Bools]) -> None:
    low, high = zip(*map(interval_of, outcomes), strict=True)
    axes.vlines(places, low, high, BLUE, alpha=0.4)
    axes.scatter(places, [own.mean() for own in outcomes], 18, BLUE)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.locator_params("y", steps=[1, 2, 5, 10])


def relevance(axes: Axes, result: Judged) -> None:
    names, shares = zip(*list(result.relevance.items())[:MOST_BARS], strict=True)
    axes.barh(range(len(names)), shares, color=BLUE)
    axes.set_yticks(range(len(names)), [label(name, 20) for name in names])
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def components(
    scores: Floats, shares: Floats, colour: tuple[str, Column] | None, form: str
) -> bytes:
    """Return an image of the first two components, or of a lone one against the row number."""
    some = np.random.default_rng(0).permutation(len(scores))[:_MOST_POINTS]
    titles = [f"component {k}, {share:.0%} of the variance" for k, share in enumerate(shares, 1)]
    x, y = scores[some, 0], scores[some, 1] if len(shares) > 1 else some + 1
    with figures.drawing():
        figure = Figure((7, 5), layout="constrained")
        axes = figure.subplots()
        axes.set(xlabel=titles[0], ylabel=[*titles, "row"][1])
        size = float(np.clip(20_000 / len(some), 4, 30))
        dots = axes.scatter(x, y, size, BLUE, alpha=0.6, linewidths=0, rasterized=True)
        if colour:
            _colour(axes, dots, colour[0], colour[1].take(some))
        figure.savefig(image := io.BytesIO(), format=form, dpi=130)
    return image.getvalue()


def _colour(axes: Axes, dots: Any, name: str, column: Column) -> None:
    if isinstance(column, Numbers):
        finite = column.values[np.isfinite(column.values)]
        dots.set(array=column.values, cmap=colormaps["viridis"].with_extremes(bad=_GREY))
        dots.set_clim(*marks.extent(finite)[:2])
        bar = axes.figure.colorbar(dots, label=label(name))
        marks.scale(bar.ax, "y", False, type(column))
        return
    assert isinstance(column, Categories)
    common = np.argsort(-column.counts, kind="stable")[: min(10, np.count_nonzero(column.counts))]
    common = common[np.argsort([level.rjust(20) for level in column.levels[common]])]
    palette = np.full(len(column.levels) + 1, _GREY, object)
    palette[common] = [f"C{k}" for k in range(len(common))]
    dots.set_facecolor(list(palette[column.codes]))
    keys = [Line2D([], [], marker="o", linestyle="", color=palette[code]) for code in common]
    names = [
        label(shown(*own)) for own in zip(column.levels[common], column.counts[common], strict=True)
    ]
    axes.legend(
        keys, names, title=label(name), frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
    )
