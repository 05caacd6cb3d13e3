"""Components of every row of a table, in time linear in its rows, and their chart."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from gramless.columns.base import Column
from gramless.columns.category import Categories
from gramless.columns.kinds import kind_of
from gramless.columns.number import Numbers
from gramless.columns.parser import ColumnParser, read_as
from gramless.columns.schema import Roles
from gramless.common.errors import InputError
from gramless.common.privacy import shown
from gramless.common.types import Floats
from gramless.common.wording import percent
from gramless.models.components.kernel_pca import KernelPCA
from gramless.models.relevance import changes
from gramless.report import marks
from gramless.report.document import Canvas, Chart
from gramless.report.marks import BLUE, label
from gramless.sources.names import require
from gramless.sources.table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_FITTED_ROWS = 20_000
"""A round figure that bounds the fit's quadratic time. Further rows are only projected."""

_GREY = "#c5cad3"
_MOST_POINTS = 10_000
"""The most rows in a plot of components. It is a round figure that bounds drawing time."""


def embed(model: KernelPCA, table: Table, roles: Roles) -> Floats:
    """Fit the model on a sample of the table, and return the components of every row."""
    roles.check(table.columns, table.name)
    model._roles = roles
    rows, kernel = model._first_rows(table, least=max(2, model.n_components))
    if len(rows) <= _MOST_FITTED_ROWS:
        return model._decompose(rows, kernel)
    some = np.random.default_rng(model.rng).permutation(len(rows))[:_MOST_FITTED_ROWS]
    model._decompose(rows.take(some), kernel)
    return model._project(rows)[0]


def drivers_of(model: KernelPCA) -> list[dict[str, float]]:
    """Return each column's share of how much each component moves, the greatest first."""
    assert model._design is not None
    names = [field.name for field in model._design.fields]
    each = changes(model._function, names).T[:-1]  # The last output is a row's mean similarity.
    shares = (zip(names, (own / (own.sum() or 1)).tolist(), strict=True) for own in each)
    return [dict(sorted(own, key=lambda pair: -pair[1])) for own in shares]


def colours(table: Table, name: str, as_labels: bool) -> Column:
    """Read the column that colours a plot: as numbers if it has many, or else as categories."""
    require(name, table.columns, "`color`", table.name)
    sides = [ColumnParser.of(table, name)]
    if (kind := kind_of(sides)).form == "vector":
        raise InputError(f"{sides[0].where} holds {kind.kind}s, which can't be colours.")
    as_numbers = kind.form == "scalar" and sides[0].distinct > 10 and not as_labels
    column: Column = read_as(kind if as_numbers else Categories, sides)
    return column


def chart_of(scores: Floats, shares: Floats, colour: tuple[str, Column] | None) -> Chart:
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
