"""Dependence as one self-contained page."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from markupsafe import Markup

from gramless.inference.dependence.survey_result import ColumnPair, Dependence
from gramless.report import pages
from gramless.report.dependence import charts, plots, summary
from gramless.report.figures import as_image

_MOST_CARDS = 6
_MOST_ROWS = 2000
"""The most plots in a section, and rows in the table. These round figures bound a page's size."""


def page(result: Dependence) -> str:
    return pages.page("dependence.html", summary.verdict(result), **_view(result))


def in_notebook(result: Dependence) -> str:
    return pages.fragment("dependence.html", **_view(result))


def _view(result: Dependence) -> dict[str, Any]:
    def cards(pairs: Sequence[ColumnPair]) -> list[tuple[ColumnPair, Markup]]:
        drawn = ((pair, partial(plots.pair, result, pair)) for pair in pairs[:_MOST_CARDS])
        return [(pair, Markup(as_image(draw, plots.PAIR_SIZE))) for pair, draw in drawn]

    missed, size = summary.missed(result)[:_MOST_CARDS], plots.overview_size(result)
    most = charts.MOST_IN_A_MAP if result.target is None else charts.MOST_BARS
    return {
        "result": result,
        "say": summary,
        "table": result._name,
        "rows": result._pairs.where.rows,
        "overview": Markup(as_image(partial(plots.overview, result), size)),
        "overview_width": round(100 * size[0]),
        "shown": most if len(result.columns) - (result.target is not None) > most else None,
        "missed": cards(missed),
        "strongest": cards([pair for pair in result.dependent_pairs if pair not in missed]),
        "listed": result.pairs[:_MOST_ROWS],
    }
