"""Cause and effect as a document, with the fit of each variable on the other."""

from functools import partial

import numpy as np

from gramless.causal.record import CauseEffectRecord
from gramless.common.wording import name, percent
from gramless.report import marks
from gramless.report.document import Canvas, Chart, Document, Listing, PageOnly, Row, Section
from gramless.report.marks import BLUE, INK, ORANGE, label

_CAVEAT = (
    "This is a guess from the shape of the data, supposing that one causes the other. It can't "
    "rule out a common cause."
)
_ABOUT_THE_FITS = (
    "In the true direction, the residuals tend to look the same from left to right. HSIC measures "
    "how much they don't, and is about 1 if they are independent."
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


def document(result: CauseEffectRecord) -> Document:
    x, y = map(name, result._names)
    fits = []
    for (title, chart), own in zip(fitted_charts(result), result._evidence, strict=True):
        hsic = f"HSIC {own.scaled.hsic:.1f}, or {own.additive.hsic:.1f} with noise of one size"
        fits.append(Row((title, hsic), chart))
    chances = [
        Row((f"{method} ({_METHODS[method]})", percent(chance)))
        for method, chance in result.probabilities.items()
        if result.dependent
    ]
    return Document(
        _verdict(result),
        lead=[_CAVEAT],
        facts=[
            ("rows", f"{result.rows:,}"),
            ("test of independence", f"p {result.independence_pvalue:.2g}"),
        ],
        blocks=[
            PageOnly([Section("Both fits", [Listing(fits)], _ABOUT_THE_FITS)]),
            Section(f"The chance that {x} causes {y}", [Listing(chances)]),
        ],
        notices=result.notices,
    )


def _verdict(result: CauseEffectRecord) -> str:
    x, y = map(name, result._names)
    if not result.dependent:
        return f"Undecided: {x} and {y} look independent (p {result.independence_pvalue:.2g})"
    if result.direction == "undecided":
        return f"Undecided: the chance that {x} causes {y} is {percent(result.probability)}"
    cause, effect = (x, y) if result.direction == "x->y" else (y, x)
    chance = max(result.probability, 1 - result.probability)
    return f"{cause} more likely causes {effect} ({percent(chance)})"


def fitted_charts(result: CauseEffectRecord) -> list[tuple[str, Chart]]:
    """Return a title and a chart for each direction."""
    x, y = map(name, result._names)
    found = []
    for cause, title in enumerate([f"{x} → {y}", f"{y} → {x}"]):
        draw = partial(_draw, result, cause)
        found.append((title, Chart(f"The fit and its residuals for {title}", draw, (4.4, 4.6))))
    return found


def _draw(result: CauseEffectRecord, cause: int, target: Canvas) -> None:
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
