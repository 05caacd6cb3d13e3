"""The chart of a table's components."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gramless.columns.base import Column
from gramless.columns.category import Categories
from gramless.columns.number import Numbers
from gramless.common.privacy import shown
from gramless.common.types import Floats
from gramless.common.wording import percent
from gramless.report import marks
from gramless.report.document import Canvas, Chart
from gramless.report.marks import BLUE, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GREY = "#c5cad3"
_MOST_POINTS = 10_000
"""The most rows in a plot of components. It is a round figure that bounds drawing time."""


def components(scores: Floats, shares: Floats, colour: tuple[str, Column] | None) -> Chart:
    """Return a chart of the first two components, or of a lone one against the row number."""
    return Chart("Plot of the components", partial(_draw, scores, shares, colour), (7, 5))


def _draw(scores: Floats, shares: Floats, colour: tuple[str, Column] | None, on: Canvas) -> None:
    some = np.random.default_rng(0).permutation(len(scores))[:_MOST_POINTS]
    titles = [f"component {k}, {percent(own)} of the variance" for k, own in enumerate(shares, 1)]
    x, y = scores[some, 0], scores[some, 1] if len(shares) > 1 else some + 1
    axes = on.subplots()
    axes.set(xlabel=titles[0], ylabel=[*titles, "row"][1])
    size = float(np.clip(20_000 / len(some), 4, 30))
    dots = axes.scatter(x, y, size, BLUE, alpha=0.6, linewidths=0, rasterized=True)
    if colour:
        _colour(axes, dots, colour[0], colour[1].take(some))


def _colour(axes: Axes, dots: Any, name: str, column: Column) -> None:
    from matplotlib import colormaps
    from matplotlib.lines import Line2D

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
