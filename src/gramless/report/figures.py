"""Figures. They are made without pyplot, so they need no display and touch no global state."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

import matplotlib as mpl
from matplotlib.figure import Figure, SubFigure

from gramless.common.types import Floats
from gramless.report import marks

Drawing: TypeAlias = Callable[[Figure | SubFigure], None]

WIDTH, HEIGHT = 3.7, 2.4
"""The size of one chart in inches, chosen by eye."""


def null_figure(statistics: Floats, observed: float, name: str) -> Figure:
    with style():
        figure = Figure((1.3 * WIDTH, 1.3 * HEIGHT), layout="constrained")
        marks.null(figure.subplots(), statistics, observed, name)
    return figure


def as_image(draw: Drawing, size: tuple[float, float] = (WIDTH, HEIGHT)) -> str:
    """Draw a figure, and return it as the data URL of an SVG.

    As an image it can run no script, and the browser sets its text.
    """
    with drawing():
        figure, svg = Figure(size, layout="constrained"), io.BytesIO()
        draw(figure)
        figure.savefig(svg, format="svg", dpi=170, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


@contextmanager
def drawing() -> Iterator[None]:
    """Apply the style, and silence warnings about letters of users' text that the font lacks.

    It only helps a figure that is also saved within the block.
    """
    with style(), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from|Matplotlib currently does not support"
        )
        yield


@contextmanager
def style() -> Iterator[None]:
    with mpl.rc_context(
        {
            "font.size": 9,
            "text.usetex": False,
            "text.color": marks.INK,
            "axes.edgecolor": "#aab2bf",
            "axes.labelcolor": marks.INK,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "xtick.color": marks.INK,
            "ytick.color": marks.INK,
            "svg.fonttype": "none",
            "svg.hashsalt": "gramless",
        }
    ):
        yield
