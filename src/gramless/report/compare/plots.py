"""The plots of a comparison, one by one for the page or together as one figure."""

from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure, SubFigure
from matplotlib.patches import Patch

from gramless.columns import fault_words
from gramless.common.privacy import FEWEST_ROWS
from gramless.inference.compare.explain import localise
from gramless.inference.compare.rebuild.edits import Edit
from gramless.inference.compare.result import Comparison
from gramless.report import marks
from gramless.report.compare import charts, summary
from gramless.report.figures import HEIGHT, WIDTH, Drawing, style

_MOST_COLUMNS = 12
_MOST_PAIRS = 6
"""The most columns and pairs that get a plot. They are round figures that bound drawing time."""


class Drawings(NamedTuple):
    """The functions that draw each plot of a comparison, in the order of its changes."""

    columns: list[Drawing]
    pairs: list[Drawing]
    witness: Drawing | None
    null: Drawing


def drawings(result: Comparison) -> Drawings:
    about = result._explanation
    named = {column.name: column for column in about.columns}

    def column(name: str, on: Figure | SubFigure) -> None:
        if edit := next(
            (e for e in result._edits if about.pooled.owners.get(e.column, e.column) == name), None
        ):
            return _of_an_edit(edit, on)
        # A column's units are drawn in its place if they are what changed most.
        own = (c for c in about.columns if about.pooled.owners[c.name] == name)
        drawn = max(own, key=lambda c: np.abs(np.diff(c.split(about.second).shares, axis=0)).max())
        axes, second = on.subplots(), about.second
        findings = next(c.findings for c in result.column_changes if c.column == name)
        where = findings[0].segment if findings else None
        if where and (rows := localise.rows_of(named[where["column"]], where["value"])).any():
            drawn, second = drawn.take(np.flatnonzero(rows)), second[rows]
            title = fault_words.where(where["column"], where["value"])
            axes.set_title(marks.label(title, 40), fontsize="medium")
        return charts.column(drawn.column, axes, drawn, second)

    def pair(names: tuple[str, str], on: Figure | SubFigure) -> None:
        both = list(on.subplots(1, 2, sharex=True, sharey=True))
        features = about.links[names].first[1], about.links[names].second[1]
        charts.pair(both, named[names[0]], named[names[1]], about.second, features)

    def witness(on: Figure | SubFigure) -> None:
        axes = on.subplots()
        charts.histograms(axes, about.held_out_scores, about.second[about.held_out])
        axes.set_xlabel("witness score (higher is more like after)")

    def null(on: Figure | SubFigure) -> None:
        marks.null(on.subplots(), result.null_distribution, result.statistic, "combined evidence")

    return Drawings(
        [partial(column, name) for name in result.changed_columns[:_MOST_COLUMNS]],
        [partial(pair, change.columns) for change in result.changed_pairs[:_MOST_PAIRS]],
        witness if summary.found(result) and all(result.typical_rows) else None,
        null,
    )


def _of_an_edit(edit: Edit, on: Figure | SubFigure) -> None:
    """Draw the old and the new values of the rows that changed, if they are enough to hide in."""
    axes = on.subplots()
    if len(edit.old) < FEWEST_ROWS or type(edit.old) is not type(edit.new):
        axes.set_axis_off()
        return
    both = edit.old.followed_by(edit.new).encoded(edit.column)
    charts.column(both.column, axes, both, np.arange(2 * len(edit.old)) >= len(edit.old))
    axes.set_title("in the rows that changed", fontsize="medium")


def comparison_figure(result: Comparison) -> Figure:
    found = drawings(result)
    panels = [
        *zip(result.changed_columns, found.columns, strict=False),
        *zip((" and ".join(c.columns) for c in result.changed_pairs), found.pairs, strict=False),
        *([("held-out rows", found.witness)] if found.witness else []),
        ("if nothing had changed", found.null),
    ]
    across, down = min(len(panels), 3), -(-len(panels) // 3)
    with style():
        figure = Figure((WIDTH * across, (HEIGHT + 0.3) * down + 0.4), layout="constrained")
        figure.suptitle(marks.label(summary.headline(result), 200), weight="bold")
        cells = figure.subfigures(down, across, squeeze=False).ravel()
        for (title, draw), cell in zip(panels, cells, strict=False):
            cell.suptitle(marks.label(title, 44))
            draw(cell)
        if len(panels) > 1:
            key = [Patch(color=colour, label=name) for name, colour in charts.SIDES]
            figure.legend(handles=key, loc="upper right", ncols=2, frameon=False)
    return figure
