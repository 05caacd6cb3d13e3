"""Charts that show a column, or a pair of columns, before and after."""

from __future__ import annotations

from collections.abc import Sequence
from functools import singledispatch
from typing import TYPE_CHECKING, Any

import numpy as np

from gramless.columns.base import Encoded, Role
from gramless.columns.category import Categories
from gramless.columns.lists import SUMMARIES, NumberLists
from gramless.columns.number import Numbers
from gramless.columns.text import Texts
from gramless.columns.vector import Vectors
from gramless.common.types import Bools, Floats
from gramless.report import marks, sides
from gramless.report.marks import BLUE, ORANGE, label, positions, scatter

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KEY = {BLUE: "before", ORANGE: "after"}


@singledispatch
def column(values: Any, axes: Axes, encoded: Encoded, second: Bools) -> None:
    """Draw one column. A kind without a chart of its own gets that of the kind it extends."""
    raise NotImplementedError


@column.register(Categories)
def _(values: Categories, axes: Axes, encoded: Any, second: Bools) -> None:
    _bars(
        axes,
        [sides.MISSING, *encoded.encoder.cells.shown, sides.OTHERS],
        encoded.split(second).shares,
    )


@column.register(Texts)
def _(values: Texts, axes: Axes, encoded: Any, second: Bools) -> None:
    shares = np.c_[encoded.split(second).shares[:, 0], encoded.encoder.rates(values, second)]
    _bars(axes, [sides.MISSING, *(f"“{word}”" for word in encoded.encoder.shown)], shares)


@column.register(Numbers)
def _(values: Numbers, axes: Axes, encoded: Any, second: Bools) -> None:
    if len(lows := encoded.encoder.cells.lows) <= 2:
        _bars(
            axes, [sides.MISSING, *map(values.write, lows.tolist())], encoded.split(second).shares
        )
    else:
        histograms(axes, values.values, second, type(values))


@column.register(Vectors)
def _(values: Vectors, axes: Axes, encoded: Any, second: Bools) -> None:
    features = encoded.features()
    if encoded.encoder.roles.count(Role.AXIS) == 1:
        return histograms(axes, features[:, 0], second)
    for side, (colour, name) in zip((~second, second), KEY.items(), strict=True):
        scatter(axes, features[side, 0], features[side, 1], colour, name)
    axes.set(xlabel="component 1", ylabel="component 2", xticks=[], yticks=[])
    return None


@column.register(NumberLists)
def _(values: NumberLists, axes: Axes, encoded: Any, second: Bools) -> None:
    place = int(values.change_in_summaries(second).argmax())
    histograms(axes, values.values[:, place], second)
    axes.set_xlabel(SUMMARIES[place])


def histograms(axes: Axes, values: Floats, second: Bools, kind: type[Numbers] = Numbers) -> None:
    """Draw each sample's histogram, in shares of all its rows.

    The end bars take in the outliers, and missing values get bars of their own.
    """
    plot = sides.of_numbers(values[~second], values[second])
    for shares, (colour, name) in zip(plot.shares, KEY.items(), strict=True):
        axes.stairs(shares, plot.edges, color=colour, fill=True, alpha=0.22, linewidth=0)
        axes.stairs(shares, plot.edges, color=colour, linewidth=1.4, label=name)
    marks.scale(axes, "x", plot.logarithmic, kind)
    marks.shares(axes, "y", 4)
    axes.set_ylabel("share of rows")
    if plot.missing.any():
        beside = axes.inset_axes((1.04, 0, 0.12, 1), sharey=axes)
        beside.bar([0, 1], plot.missing, color=list(KEY))
        beside.set_xticks([0.5], ["missing"])
        beside.tick_params(left=False, labelleft=False)
        beside.spines["left"].set_visible(False)
        axes.set_ylim(0, max(axes.get_ylim()[1], 1.05 * plot.missing.max()))


def pair(
    both: Sequence[Axes], first: Encoded, other: Encoded, second: Bools, features: tuple[int, int]
) -> None:
    """Plot two columns against each other: before on the first axes, and after on the second."""
    (x, mark_x), (y, mark_y) = positions(first, 8, features[0]), positions(other, 14, features[1])
    if (
        first.encoder.roles[features[0]] == Role.FLAG
        and other.encoder.roles[features[1]] != Role.FLAG
    ):
        # Names have more room beside the vertical axis.
        return pair(both, other, first, second, features[::-1])
    for axes, side, (colour, name) in zip(both, (~second, second), KEY.items(), strict=True):
        scatter(axes, x[side], y[side], colour, name)
        mark_x(axes, "x")
        mark_y(axes, "y")
        axes.set_title(name, color=colour, fontsize="medium")
        axes.set_xlabel(label(first.name, 20))
    both[0].set_ylabel(label(other.name))
    both[1].tick_params(labelleft=False)
    return None


def _bars(axes: Axes, names: Sequence[str], shares: Floats) -> None:
    """Draw a pair of bars for each of the names whose share moved most."""
    plot = sides.of_labels(names, shares)
    places = np.arange(len(plot.names))
    for offset, side, (colour, name) in zip((-0.2, 0.2), plot.shares, KEY.items(), strict=True):
        axes.barh(places + offset, side, 0.38, color=colour, label=name)
    axes.set_yticks(places, [label(name, 18) for name in plot.names])
    axes.invert_yaxis()
    marks.shares(axes, "x", 4)
    axes.set_xlabel("share of rows")
