"""The fit of each variable on the other."""

from functools import partial

import numpy as np

from gramless.causal.record import CauseEffectRecord
from gramless.common.wording import name
from gramless.report import marks
from gramless.report.document import Canvas, Chart
from gramless.report.marks import BLUE, INK, ORANGE, label


def fits(result: CauseEffectRecord) -> list[tuple[str, Chart]]:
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
