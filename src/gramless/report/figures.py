"""Figures. They are made without pyplot, so they need no display and touch no global state."""

import base64
import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from gramless.report import marks
from gramless.report.document import Chart

_ACROSS = 3
_TITLE = 0.3
"""The height of a title in inches."""


def grid(
    panels: Sequence[tuple[str, Chart]], title: str = "", key: Mapping[str, str] | None = None
) -> Figure:
    """Return one figure of some charts of one size, each under its title."""
    across, down = min(len(panels), _ACROSS), -(-len(panels) // _ACROSS)
    width, height = panels[0][1].size
    with _style():
        size = width * across, (height + _TITLE) * down + _TITLE
        figure = Figure(size, layout="constrained")
        figure.suptitle(marks.label(title, int(13 * size[0])), weight="bold")  # Letters an inch
        cells = figure.subfigures(down, across, squeeze=False).ravel()
        for (name, chart), cell in zip(panels, cells, strict=False):
            cell.suptitle(marks.label(name, 48))
            chart.draw(cell)
        if key:
            patches = [Patch(color=colour, label=meaning) for colour, meaning in key.items()]
            figure.legend(handles=patches, loc="outside lower center", ncols=2, frameon=False)
    return figure


def as_image(chart: Chart) -> str:
    """Draw a chart, and return it as the data URL of an SVG.

    As an image it can run no script, and the browser sets its text.
    """
    svg = as_file(chart, "svg", 170, transparent=True, metadata={"Date": None, "Creator": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def as_file(chart: Chart, form: str, dpi: int, **options: Any) -> bytes:
    """Draw a chart, without warnings about letters of users' text that the font lacks."""
    with _style(), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from|Matplotlib currently does not support"
        )
        figure, image = Figure(chart.size, layout="constrained"), io.BytesIO()
        chart.draw(figure)
        figure.savefig(image, format=form, dpi=dpi, **options)
    return image.getvalue()


@contextmanager
def _style() -> Iterator[None]:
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
