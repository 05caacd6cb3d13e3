"""Charts of dependence."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats
from gramless.inference.dependence.record import ColumnPair, DependenceRecord
from gramless.inference.dependence.variables import KernelVariable
from gramless.report import marks
from gramless.report.document import Canvas, Chart
from gramless.report.marks import BLUE, INK, ORANGE, AxisFormatter, label

KEY = {BLUE: "strength, if dependent", ORANGE: "size of Pearson's r"}
MOST_IN_A_MAP = 40
MOST_BARS = 25
_MOST_WITH_NUMBERS = 16
"""The most columns in a heat map, in a bar chart, and in a heat map with a number in each cell.
They are round figures, chosen by judgement so that labels stay legible.
"""


class _Plotted(NamedTuple):
    """One variable of a pair."""

    name: str
    positions: Floats
    mark: AxisFormatter
    witness: Floats


def overview(result: DependenceRecord) -> Chart:
    """Return a heat map of all pairs, or with a target, bars for each other column."""
    description = "Chart of strength and correlation. The table below has the numbers."
    if result.target is not None:
        pairs = result.pairs[:MOST_BARS]
        return Chart(description, partial(_bars, pairs), (6, 0.6 + 0.28 * len(pairs)))
    side = float(np.clip(2 + 0.33 * len(result.columns), 4, 8))
    return Chart(description, partial(_heat_map, result), (side, side))


def pair(result: DependenceRecord, which: ColumnPair) -> Chart:
    def draw(on: Canvas) -> None:
        columns, (f, g) = result._pairs.columns, result._pairs.witnesses((which.x, which.y))
        x = _Plotted(which.x, *marks.positions(columns[which.x], 12), f)
        y = _Plotted(which.y, *marks.positions(columns[which.y], 14), g)
        _witnesses(x, y, on)

    description = f"Plot of {which.y} against {which.x}, with the witness functions"
    return Chart(description, draw, (3.7, 3.4))


def functions(x: KernelVariable, f: Floats, y: KernelVariable, g: Floats) -> Chart:
    """Return the chart of two variables, and of a function of each at their rows."""
    draw = partial(_witnesses, _side(x, f), _side(y, g))
    return Chart(f"Plot of {y.name} against {x.name}, with f and g", draw, (4.6, 4.3))


def _side(sample: KernelVariable, witness: Floats) -> _Plotted:
    """A variable is shown by its first column or, if that is no number, by its witness."""
    if sample.columns:
        first = sample.columns[0]
        name = sample.name if len(sample.columns) == 1 else f"{sample.name}: {first.name}"
        return _Plotted(name, *marks.positions(first, 12), witness)
    values = sample.rows.values
    if isinstance(values, np.ndarray) and values.dtype != object:
        name = sample.name + ", first column" * (values.shape[1] > 1)
        return _Plotted(name, *marks.spread(values[:, 0]), witness)
    return _Plotted(f"witness of {sample.name}", *marks.spread(witness), witness)


def _witnesses(x: _Plotted, y: _Plotted, on: Canvas) -> None:
    """Draw the data, with the witness g beside it and f below it, and f(x) against g(y)."""
    data, beside, below, both = on.subplots(2, 2, width_ratios=[5, 3], height_ratios=[5, 3]).ravel()
    beside.sharey(data)
    below.sharex(data)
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


def _heat_map(result: DependenceRecord, on: Canvas) -> None:
    """Draw each pair's strength below the diagonal, and the size of its correlation above it."""
    names, strengths, correlations = _matrices(result)
    axes, below = on.subplots(), np.tri(len(names), k=-1, dtype=bool)
    for values, half, colours in (strengths, below, "Blues"), (correlations, below.T, "Oranges"):
        shown = np.where(half, values, np.nan)
        axes.pcolormesh(np.abs(shown), cmap=colours, vmin=0, vmax=1.1, ec="w", lw=0.5)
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


def _bars(pairs: Sequence[ColumnPair], on: Canvas) -> None:
    """Draw each column's strength with the target, beside the size of its correlation."""
    axes, places = on.subplots(), np.arange(len(pairs))
    axes.barh(places - 0.2, [p.strength * p.reject for p in pairs], 0.38, color=BLUE)
    axes.barh(places + 0.2, [abs(p.pearson or 0) for p in pairs], 0.38, color=ORANGE)
    axes.set_yticks(places, [label(pair.x) for pair in pairs])
    axes.set(xlim=(0, None), ylim=(len(pairs) - 0.4, -0.6))
    marks.ticks(axes, "x", 5, "{:g}".format)


def _matrices(result: DependenceRecord) -> tuple[list[str], Floats, Floats]:
    """Return the names, strengths and correlations of the columns in the strongest pairs.

    The columns are clustered, so that those that depend on each other lie side by side.
    """
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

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
