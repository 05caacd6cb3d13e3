"""A fitted model as one self-contained page."""

from collections.abc import Callable

from markupsafe import Markup
from matplotlib.axes import Axes

from gramless.models.evaluation import Evaluation
from gramless.report import pages
from gramless.report.figures import as_image
from gramless.report.models import charts, text

_CARDS = (
    (charts.agreement, "Observed against predicted", "Perfect predictions lie on the line."),
    (charts.intervals, "95% intervals", "About one in twenty should be outside, in orange."),
    (charts.calibration, "Calibration", "Below the line, intervals are too narrow."),
    (charts.relevance, "Relevance", "How much predictions move when one column is shuffled."),
)


def page(result: Evaluation) -> str:
    def image(draw: Callable[[Axes, Evaluation], None]) -> Markup:
        return Markup(as_image(lambda figure: draw(figure.subplots(), result), (4.4, 2.9)))

    cards = [
        (title, about, image(draw)) for draw, title, about in _CARDS[: 3 + bool(result.relevance)]
    ]
    return pages.page("model.html", text.verdict(result), result=result, say=text, cards=cards)
