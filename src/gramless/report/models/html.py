"""A fitted model as one self-contained page."""

from collections.abc import Callable, Iterator
from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes

from gramless.models.evaluation import Evaluation, Judged
from gramless.report import pages
from gramless.report.figures import as_image
from gramless.report.models import charts, text

_Card = tuple[Callable[[Axes, Any], None], str, str]


def page(result: Judged) -> str:
    def image(draw: Callable[[Axes, Any], None]) -> Markup:
        return Markup(as_image(lambda figure: draw(figure.subplots(), result), (4.4, 2.9)))

    cards = [(title, about, image(draw)) for draw, title, about in _cards(result)]
    return pages.page("model.html", text.verdict(result), result=result, say=text, cards=cards)


def _cards(result: Judged) -> Iterator[_Card]:
    if isinstance(result, Evaluation):
        yield charts.agreement, "Observed against predicted", "Perfect predictions lie on the line."
        yield charts.intervals, "95% intervals", "About one in twenty should be outside, in orange."
        yield charts.calibration, "Calibration", "Below the line, intervals are too narrow."
        if result.fifths:
            yield charts.fifths, "Coverage by fifths", "Each bar should reach the line at 95%."
    else:
        yield charts.reliability, "Calibration", "Honest probabilities lie on the line."
    if result.relevance:
        yield (
            charts.relevance,
            "Relevance",
            "How much predictions move when one column is shuffled.",
        )
