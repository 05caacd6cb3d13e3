"""Charts of dependence, each drawn on axes that the caller supplies."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from gramless.common.types import Floats
from gramless.inference.dependence.survey_result import ColumnPair, Dependence
from gramless.report import marks
from gramless.report.marks import BLUE, INK, ORANGE, AxisFormatter, label

MOST_IN_A_MAP = 40
MOST_BARS = 25
_MOST_WITH_NUMBERS = 16
"""The most columns in a heat map, in a bar chart, and in a heat map with a number in each cell.
They are round figures, chosen by judgement so that labels stay legible.
"""


class PlottedVariable(NamedTuple):
    """One variable of a pair."""

    name: str
    positions: Floats
    mark: AxisFormatter
    witness: Floats


def witnesses(panels: Sequence[Axes], x: PlottedVariable, y: PlottedVariable) -> None:
    """Draw the data, with the witness g beside it and f below it, and f(x) against g(y)."""
    data, beside, below, both = panels
    marks.scatter(data, x.positions, y.positions, INK)
    marks.scatter(below, x.positions, x.witness, BLUE)
    marks.scatter(beside, y.witness, y.positions, ORANGE)
    marks.scatter(both, _jittered(x.witness, 0), _jittered(y.witness, 1), INK)
    for axes in data, below:
        x.mark(axes, "x")
    for axes in data, beside:
        y.mark(axes, "y")
    data.tick_params(labelbottom=False)
    beside.tick_params(labelleft=False)
    data.set_ylabel(label(y.name, 20))
    below.set(xlabel=label(x.name), ylabel="f", yticks=[])
    beside.set(xlabel="g", xticks=[])
    both.set(xlabel="f", ylabel="g", xticks=[], yticks=[])


def heat_map(axes: Axes, result: Dependence) -> None:
    """Draw each pair's strength below the diagonal, and the size of its correlation above it."""
    names, strengths, correlations = _matrices(result)
    below = np.tri(len(names), k=-1, dtype=bool)
    for values, half, colours in (strengths, below, "Blues"), (correlations, below.T, "Oranges"):
        shown = np.where(half, values, np.nan)
        axes.pcolormesh(np.abs(shown), cmap=colormaps[colours], vmin=0, vmax=1.1, ec="w", lw=0.5)
        if len(names) <= _MOST_WITH_NUMBERS:
            for i, j in np.argwhere(~np.isnan(shown)):
                text = f"{shown[i, j]:z.2f}".replace("0.", ".").replace("1.00", "1")
                colour = "white" if abs(shown[i, j]) > 0.6 else INK
                axes.text(j + 0.5, i + 0.5, text, ha="center", va="center", size=7, color=colour)
    places, labels = np.arange(len(names)) + 0.5, [label(name, 20) for name in names]
    axes.set_xticks(places, labels, rotation=90)
    axes.set_yticks(places, labels)
    axes.tick_params(length=0, labelsize=9 if len(names) <= 24 else 7)
    axes.spines[:].set_visible(False)
    axes.invert_yaxis()


def bars(axes: Axes, pairs: Sequence[ColumnPair]) -> None:
    """Draw each column's strength with the target, beside the size of its correlation."""
    places = np.arange(len(pairs))
    axes.barh(places - 0.2, [p.strength * p.reject for p in pairs], 0.38, color=BLUE)
    axes.barh(places + 0.2, [abs(p.pearson or 0) for p in pairs], 0.38, color=ORANGE)
    axes.set_yticks(places, [label(pair.x) for pair in pairs])
    axes.set(xlim=(0, None), ylim=(len(pairs) - 0.4, -0.6))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _matrices(result: Dependence) -> tuple[list[str], Floats, Floats]:
    """Return the names, strengths and correlations of the columns in the strongest pairs.

    The columns are clustered, so that those that depend on each other lie side by side.
    """
    names = list(dict.fromkeys(n for pair in result.pairs for n in (pair.x, pair.y)))[
        :MOST_IN_A_MAP
    ]
    places = {name: place for place, name in enumerate(names)}
    values = np.full((2, len(names), len(names)), np.nan)
    for pair in result.pairs:
        if pair.x in places and pair.y in places:
            i, j = places[pair.x], places[pair.y]
            values[0, i, j] = values[0, j, i] = pair.strength if pair.reject else np.nan
            values[1, i, j] = values[1, j, i] = pair.pearson
    distances = squareform(1 - np.nan_to_num(values[0]), checks=False)
    order = hierarchy.leaves_list(hierarchy.linkage(distances, "average", optimal_ordering=True))
    strengths, correlations = values[:, order][:, :, order]
    return [names[place] for place in order], strengths, correlations


def _jittered(values: Floats, seed: int) -> Floats:
    """Add noise to values that have few levels, whose points would otherwise coincide."""
    distinct = np.unique(values[~np.isnan(values)])
    reach = np.ptp(distinct) / 3 / len(distinct) if 1 < len(distinct) <= 30 else 0
    return values + np.random.default_rng(seed).uniform(-reach, reach, len(values))
