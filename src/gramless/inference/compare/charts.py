"""The charts of a comparison. Each comes with a title."""

from functools import partial

import numpy as np

from gramless.common import wording
from gramless.common.privacy import FEWEST_ROWS
from gramless.explain import segments
from gramless.inference.compare import sentences
from gramless.inference.compare.rebuild.edits import Edit
from gramless.inference.compare.record import ComparisonRecord
from gramless.report import before_after, marks
from gramless.report.document import Canvas, Chart

_MOST_COLUMNS = 12
_MOST_PAIRS = 6
"""The most columns and pairs that get a plot. They are round figures that bound drawing time."""


def columns(result: ComparisonRecord) -> list[tuple[str, Chart]]:
    return [
        (name, Chart(f"Plot of {name}, before and after", partial(_column, result, name)))
        for name in result.changed_columns[:_MOST_COLUMNS]
    ]


def pairs(result: ComparisonRecord) -> list[tuple[str, Chart]]:
    found = []
    for change in result.changed_pairs[:_MOST_PAIRS]:
        name, draw = " and ".join(change.columns), partial(_pair, result, change.columns)
        found.append((name, Chart(f"Plot of {name}, before and after", draw)))
    return found


def witness(result: ComparisonRecord) -> list[tuple[str, Chart]]:
    """Return the chart of the witness's scores, if there is a difference for it to show."""
    about = result._explanation

    def draw(on: Canvas) -> None:
        axes = on.subplots()
        before_after.histograms(axes, about.held_out_scores, about.second[about.held_out])
        axes.set_xlabel("witness score (higher is more like after)")

    if not (sentences.found(result) and all(result.typical_rows)):
        return []
    description = "Histograms of the witness score, before and after"
    return [("Held-out rows", Chart(description, draw, (4.4, 2.6)))]


def null(result: ComparisonRecord) -> tuple[str, Chart]:
    chart = marks.null(result.null_distribution, result.statistic, "combined evidence")
    return "If nothing had changed", chart


def _pair(result: ComparisonRecord, names: tuple[str, str], on: Canvas) -> None:
    about = result._explanation
    named = {column.name: column for column in about.columns}
    both = list(on.subplots(1, 2, sharex=True, sharey=True))
    features = about.links[names].first[1], about.links[names].second[1]
    before_after.pair(both, named[names[0]], named[names[1]], about.second, features)


def _column(result: ComparisonRecord, name: str, on: Canvas) -> None:
    about = result._explanation
    named = {column.name: column for column in about.columns}
    for edit in result._edits:
        if about.pooled.owners.get(edit.column, edit.column) == name:
            return _of_an_edit(edit, on)
    # A column's units are drawn in its place if they are what changed most.
    own = (c for c in about.columns if about.pooled.owners[c.name] == name)
    drawn = max(own, key=lambda c: np.abs(np.diff(c.split(about.second).shares, axis=0)).max())
    axes, second = on.subplots(), about.second
    findings = next(c.findings for c in result.column_changes if c.column == name)
    where = findings[0].segment if findings else None
    if where and (rows := segments.rows_of(named[where["column"]], where["value"])).any():
        drawn, second = drawn.take(np.flatnonzero(rows)), second[rows]
        title = wording.where(**where)
        axes.set_title(marks.label(title, 40), fontsize="medium")
    return before_after.column(drawn.column, axes, drawn, second)


def _of_an_edit(edit: Edit, on: Canvas) -> None:
    """Draw the old and the new values of the rows that changed, if they are enough to hide in."""
    axes = on.subplots()
    if len(edit.old) < FEWEST_ROWS or type(edit.old) is not type(edit.new):
        axes.set_axis_off()
        return
    both = edit.old.followed_by(edit.new).encoded(edit.column)
    before_after.column(both.column, axes, both, np.arange(2 * len(edit.old)) >= len(edit.old))
    axes.set_title("in the rows that changed", fontsize="medium")
