"""A history as one self-contained page."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from markupsafe import Markup

from gramless.common.wording import percent
from gramless.inference.history.result import Outcome
from gramless.report import pages
from gramless.report.figures import as_image
from gramless.report.history import charts, text

_CHARTS_OF_AN_INCIDENT, _MOST_CHARTS = 3, 60
"""Three charts fill a row of the page, and sixty take some five seconds to draw."""


def page(outcome: Outcome, notices: Sequence[str]) -> str:
    return pages.page("history.html", text.headline(outcome), **_view(outcome, notices))


def in_notebook(outcome: Outcome, notices: Sequence[str]) -> str:
    return pages.fragment("history.html", **_view(outcome, notices))


def _view(outcome: Outcome, notices: Sequence[str]) -> dict[str, Any]:
    calendar, periods = outcome.state.calendar, outcome.periods
    judged = [period for period in periods if period.score is not None]
    columns = len(charts.scores(outcome))
    model = outcome.state.conditions.expectation
    height = 0.6 + 0.21 * min(columns, charts.MOST_COLUMNS)
    return {
        "headline": text.headline(outcome),
        "state": "neutral" if not judged else "changed" if outcome.incidents else "same",
        "learning": text.learning(outcome),
        "every": calendar.every,
        "first": format(periods[0].start, calendar.rhythm.form),
        "last": format(periods[-1].start, calendar.rhythm.form),
        "latest": periods[-1],
        "rows": sum(period.rows for period in periods),
        "alarm_rate": percent(outcome.state.alarm_rate),
        "result": {"notices": notices},
        "incidents": _incidents(outcome),
        "shades": charts.SHADES,
        "hidden": max(columns - charts.MOST_COLUMNS, 0),
        "model": model and model.scorer.definition.label,
        "metrics": [
            Markup(as_image(partial(charts.metric, outcome, ticks=ticks), (width, 2.6)))
            for width, ticks in ((10.5, 12), (3.7, 4))
            if model
        ],
        "heat_maps": [
            Markup(as_image(partial(charts.heat_map, outcome, longest=longest), (width, height)))
            for width, longest in ((10.5, 28), (3.7, 14))
            if judged
        ],
    }


def _incidents(outcome: Outcome) -> list[dict[str, Any]]:
    """Return the incidents, the latest first. Early ones get no charts if there are many."""
    found, left = [], _MOST_CHARTS
    each = max(1, min(_CHARTS_OF_AN_INCIDENT, left // max(len(outcome.incidents), 1)))
    for run, incident in list(zip(outcome.judgement.runs, outcome.incidents, strict=True))[::-1]:
        clauses = [clause for _, clause in outcome.clauses_of(run)]
        drawn = clauses[: min(each, left)]
        left -= len(drawn)
        cards = [
            {
                "clause": clause,
                "label": outcome.figures.label(clause.statistic),
                "image": Markup(
                    as_image(partial(charts.band, outcome, run, clause.statistic), (3.7, 2))
                ),
            }
            for clause in drawn
        ]
        words = {"when": text.when(outcome, incident), "what": text.what(outcome, incident)}
        found.append(
            {"incident": incident, "cards": cards, "others": clauses[len(drawn) :], **words}
        )
    return found
