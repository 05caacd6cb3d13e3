"""Cause and effect as text, a figure and a page."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure, SubFigure

from gramless.causal.api import CauseEffect
from gramless.common.wording import name
from gramless.report import figures, marks, pages
from gramless.report.lines import Line, section
from gramless.report.marks import BLUE, INK, ORANGE, label

CAVEAT = (
    "This is a guess from the shape of the data, supposing that one causes the other. It can't "
    "rule out a common cause."
)
_METHODS = {
    "committee": "the next four together",
    "combined": "the last three together",
    "rcc": "a forest on embeddings",
    "grci": "information in the residuals",
    "granularity": "having fewer distinct values",
    "anm": "additive noise",
    "location_scale": "noise of changing size",
    "embedding": "a network on embeddings",
}
_SIZE = 4.4, 4.6
"""The width and height of one direction's plot in inches, chosen by eye."""


def verdict(result: CauseEffect) -> str:
    x, y = map(name, result._names)
    if not result.dependent:
        return f"Undecided: {x} and {y} look independent (p {result.independence_pvalue:.2g})."
    if result.direction == "undecided":
        return f"Undecided: the chance that {x} causes {y} is {result.probability:.0%}."
    cause, effect = (x, y) if result.direction == "x->y" else (y, x)
    chance = max(result.probability, 1 - result.probability)
    return f"{cause} more likely causes {effect} ({chance:.0%})."


def methods(result: CauseEffect) -> tuple[str, list[tuple[str, str]]]:
    """Return a title, and a row with each method's probability if the pair is dependent."""
    x, y = map(name, result._names)
    chances = result.probabilities.items()
    rows = [(f"{method} ({_METHODS[method]})", f"{p:4.0%}") for method, p in chances]
    return f"The chance that {x} causes {y}", rows * result.dependent


def lines(result: CauseEffect) -> Iterator[Line]:
    yield verdict(result), "bold"
    yield f"  {result.rows:,} rows", ""
    yield from section(*methods(result), None)
    yield from (("", ""), (CAVEAT, "dim"))


def figure(result: CauseEffect) -> Figure:
    with figures.style():
        whole = Figure((2 * _SIZE[0], _SIZE[1]), layout="constrained")
        for cause, part in enumerate(whole.subfigures(1, 2, squeeze=False)[0]):
            _draw(result, cause, part)
    return whole


def page(result: CauseEffect) -> str:
    cards = [
        (
            " → ".join(map(name, result._names[:: 1 - 2 * cause])),
            evidence,
            Markup(figures.as_image(partial(_draw, result, cause), _SIZE)),
        )
        for cause, evidence in enumerate(result._evidence)
    ]
    values = {"result": result, "caveat": CAVEAT, "methods": methods(result), "cards": cards}
    return pages.page("cause.html", verdict(result), **values)


def _draw(result: CauseEffect, cause: int, target: Figure | SubFigure) -> None:
    """Draw the location-scale fit with a band of twice its noise, and its residuals below."""
    fit, effect = result._evidence[cause].scaled, result._evidence[1 - cause].cause
    x, y = result._sample[:, cause], result._sample[:, 1 - cause]
    above, below = target.subplots(2, sharex=True, height_ratios=[3, 2])
    mean, order = effect.centre + effect.unit * fit.mean, np.argsort(x)
    noise = abs(effect.unit * fit.noise.unit) * fit.spread
    marks.scatter(above, x, y, INK)
    above.plot(x[order], mean[order], color=BLUE)
    band = (mean + 2 * side * noise for side in (-1, 1))
    above.fill_between(x[order], *(edge[order] for edge in band), color=BLUE, alpha=0.15, lw=0)
    marks.scatter(below, x, np.clip((y - mean) / noise, -5, 5), ORANGE)
    above.set(ylabel=label(result._names[1 - cause]))
    below.set(xlabel=label(result._names[cause]), ylabel="residual")
    for axes, which, values in (below, "x", x), (above, "y", y):
        low, high, _ = marks.extent(values)
        axes.set(**{f"{which}lim": (low - (high - low) / 20, high + (high - low) / 20)})
