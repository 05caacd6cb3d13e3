"""Figures of dependence."""

import numpy as np
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from gramless.common.types import Floats
from gramless.inference.dependence.covariance import Witnesses
from gramless.inference.dependence.survey_result import ColumnPair, Dependence
from gramless.inference.dependence.variables import KernelVariable
from gramless.report import marks
from gramless.report.dependence import charts, summary
from gramless.report.figures import WIDTH, style

PAIR_SIZE = WIDTH, 3.4
"""The width and height of one pair's plot in inches, chosen by eye."""
_MOST_COMPONENTS = 6
"""The most pairs of witnesses that are drawn, which fill two rows of three."""


def overview(result: Dependence, on: Figure | SubFigure) -> None:
    if result.target is None:
        charts.heat_map(on.subplots(), result)
    else:
        charts.bars(on.subplots(), result.pairs[: charts.MOST_BARS])
    names = {marks.BLUE: "strength, if dependent", marks.ORANGE: "size of Pearson's r"}
    key = [Patch(color=colour, label=name) for colour, name in names.items()]
    on.legend(handles=key, loc="outside lower center", ncols=2, frameon=False)


def overview_size(result: Dependence) -> tuple[float, float]:
    if result.target is not None:
        return 6, 0.9 + 0.28 * min(len(result.pairs), charts.MOST_BARS)
    side = float(np.clip(2 + 0.33 * len(result.columns), 4, 8))
    return side, side


def overview_figure(result: Dependence) -> Figure:
    with style():
        width, height = overview_size(result)
        figure = Figure((width, height + 0.3), layout="constrained")
        figure.suptitle(marks.label(summary.verdict(result), 70), weight="bold")
        overview(result, figure)
    return figure


def pair(result: Dependence, which: ColumnPair, on: Figure | SubFigure) -> None:
    names, columns = (which.x, which.y), result._pairs.columns
    x, y = (
        charts.PlottedVariable(name, *marks.positions(columns[name], longest), values)
        for name, longest, values in zip(
            names, (12, 14), result._pairs.witnesses(names), strict=True
        )
    )
    _panels(on, x, y)


def witnesses_figure(found: Witnesses) -> Figure:
    f, g = found.f.on_data(), found.g.on_data()
    count = min(len(found.values), _MOST_COMPONENTS)
    across, down = min(count, 3), -(-count // 3)
    with style():
        figure = Figure((4.6 * across, 4.6 * down), layout="constrained")
        for k, cell in enumerate(figure.subfigures(down, across, squeeze=False).ravel()[:count]):
            title = f"{found.values[k]:.3g}, correlation {found.correlations[k]:.2f}"
            cell.suptitle(f"Pair {k + 1}: value {title}")
            _panels(cell, _side(found.f.sample, f[:, k]), _side(found.g.sample, g[:, k]))
    return figure


def _side(sample: KernelVariable, witness: Floats) -> charts.PlottedVariable:
    """A variable is shown by its first column or, if that is no number, by its witness."""
    if sample.columns:
        first = sample.columns[0]
        name = sample.name if len(sample.columns) == 1 else f"{sample.name}: {first.name}"
        return charts.PlottedVariable(name, *marks.positions(first, 12), witness)
    values = sample.rows.values
    if isinstance(values, np.ndarray) and values.dtype != object:
        name = sample.name + ", first column" * (values.shape[1] > 1)
        return charts.PlottedVariable(name, *marks.spread(values[:, 0]), witness)
    return charts.PlottedVariable(f"witness of {sample.name}", *marks.spread(witness), witness)


def _panels(on: Figure | SubFigure, x: charts.PlottedVariable, y: charts.PlottedVariable) -> None:
    panels = on.subplots(2, 2, width_ratios=[5, 3], height_ratios=[5, 3]).ravel()
    panels[1].sharey(panels[0])
    panels[2].sharex(panels[0])
    charts.witnesses(list(panels), x, y)
