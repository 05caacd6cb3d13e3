"""Comparisons as one self-contained page."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from markupsafe import Markup

from gramless.columns.parser import ColumnParser
from gramless.common import wording
from gramless.inference.compare.result import Comparison
from gramless.report import pages
from gramless.report.compare import conditional, plots, summary
from gramless.report.figures import Drawing, as_image
from gramless.sources.table import Table

_MOST_COLUMNS_OF_A_ROW = 12
"""The columns shown of an example row, chosen by judgement to suit the width of a page."""


def page(results: Sequence[Comparison], show_rows: bool) -> str:
    views = _views(results, show_rows)
    return pages.page("comparison.html", summary.overall(results), views=views)


def in_notebook(*results: Comparison) -> str:
    views = _views(results, show_rows=False)
    return pages.fragment("comparison.html", title=summary.overall(results), views=views)


def _views(results: Sequence[Comparison], show_rows: bool) -> list[dict[str, Any]]:
    """A search for each of many groups would take long, so it is shown only if it was asked for."""
    return [
        _view(one)
        | {
            "why": summary.why(one, if_asked=len(results) > 1),
            "examples": _examples(one) if show_rows else None,
        }
        for one in results
    ]


def _view(result: Comparison) -> dict[str, Any]:
    drawn, pooled = plots.drawings(result), result._explanation.pooled

    def cards(names: Sequence[str], changes: Sequence[Any], images: Sequence[Drawing]) -> list[Any]:
        return [
            {
                "name": name,
                "change": change,
                "share": summary.share(change.effect),
                "image": draw and Markup(as_image(draw)),
            }
            for name, change, draw in zip_longest(names, changes, images)
        ]

    pair_names = [" and ".join(change.columns) for change in result.changed_pairs]
    return {
        "result": result,
        "row": summary.group_row(result),
        "say": summary,
        "model": conditional,
        "state": summary.state(result),
        "tables": result._tables,
        "compared": len(pooled.compared),
        "columns": cards(result.changed_columns, result.column_changes, drawn.columns),
        "pairs": cards(pair_names, result.changed_pairs, drawn.pairs),
        "witness": drawn.witness and Markup(as_image(drawn.witness)),
        "null": None
        if result.overlap and not summary.evidence(result)
        else Markup(as_image(drawn.null)),
    }


def _examples(result: Comparison) -> dict[str, Any]:
    """Return the typical rows as a table: first a key or a date, and then the changed columns."""
    pooled = result._explanation.pooled
    related = [name for change in result.changed_pairs for name in change.columns]
    wanted = [*result.set_aside_columns[:2], *result.changed_columns, *related, *pooled.columns]
    names = list(dict.fromkeys(pooled.owners.get(name, name) for name in wanted))
    shown = names[:_MOST_COLUMNS_OF_A_ROW]
    rows = [
        (side, row + 1, [_cell(table, row, name) for name in shown])
        for side, table, some in zip(
            ("before", "after"), pooled.tables, result.typical_rows, strict=True
        )
        for row in some
    ]
    return {
        "names": [wording.name(name) for name in shown],
        "rows": rows,
        "hidden": len(names) - len(shown),
    }


def _cell(table: Table, position: int, name: str) -> str | None:
    row = table.row_at(position)
    column = ColumnParser.of(table.take(slice(row, row + 1)), name).stored
    blank = column.missing[0] or (name in table.untyped and column.show(0) == "")
    return None if blank else wording.name(column.show(0), 200)
