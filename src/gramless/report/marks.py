"""What all charts share: labels, scales, and a place on an axis for any sort of column.

Charts draw on axes that they are handed, so that Matplotlib loads only when one is drawn.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from gramless.columns.base import Encoded
from gramless.columns.number import Numbers
from gramless.common import wording
from gramless.common.limits import LARGEST_TO_SUBTRACT
from gramless.common.types import Floats
from gramless.report.document import Canvas, Chart, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

AxisFormatter: TypeAlias = Callable[["Axes", str], None]
"""A function that sets the scale and the ticks of the "x" or the "y" axis."""

BLUE, ORANGE, INK = "#2f6db3", "#e0701a", "#3d4450"
_ROUND = [1, 2, 5, 10]
MOST_CATEGORIES = 8
_MOST_POINTS = 1200
"""The most categories on an axis, and points in a scatter plot. Both are round figures, chosen by
judgement to keep a small chart legible.
"""


def label(text: str, longest: int = 24) -> str:
    """Shorten and escape users' text, so that Matplotlib doesn't read it as a formula."""
    return printable(wording.name(text, longest)).replace("$", r"\$")


def scatter(axes: Axes, x: Floats, y: Floats, colour: str, name: str = "") -> None:
    some = np.random.default_rng(0).permutation(len(x))[:_MOST_POINTS]
    axes.scatter(x[some], y[some], 6, colour, alpha=0.35, linewidths=0, label=name, rasterized=True)


def extent(present: Floats) -> tuple[float, float, bool]:
    """Return the range of all but the outliers, and whether it needs a log scale."""
    low, middle, high = np.quantile(present, [0.003, 0.5, 0.997], method="nearest")
    if low == high or max(-low, high) >= LARGEST_TO_SUBTRACT:
        finite = present[np.abs(present) < LARGEST_TO_SUBTRACT]
        low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
    if high - low <= 1e-12 * abs(high):
        return low - max(abs(low) / 100, 0.5), high + max(abs(low) / 100, 0.5), False
    return low, high, bool(low > 0 and high > 50 * low and high - middle > 6 * (middle - low))


def scale(axes: Axes, which: str, logarithmic: bool, kind: type[Numbers] = Numbers) -> None:
    """Set the scale of the "x" or the "y" axis, and write its ticks as a kind of column does."""
    from gramless.report.ticks import ApartLocator

    dates = kind.kind == "time"
    digits = slice(10 if dates else None)
    ticks(axes, which, 2 if dates else 5, lambda value: kind.write(value, 10)[digits], logarithmic)
    if which == "x" and not logarithmic:
        axes.xaxis.set_major_locator(ApartLocator(2 if dates else 5, steps=_ROUND))


def ticks(
    axes: Axes, which: str, most: int, write: Callable[[float], str], logarithmic: bool = False
) -> None:
    """Put ticks at round numbers on the "x" or the "y" axis."""
    axis = getattr(axes, f"{which}axis")
    if logarithmic:
        axes.set(**{f"{which}scale": "log"})
        axis.set_minor_formatter("")
    else:
        axis.get_major_locator().set_params(nbins=most, steps=_ROUND)
    axis.set_major_formatter(lambda value, _: write(value))


def shares(axes: Axes, which: str, most: int = 6) -> None:
    """Write the ticks of the "x" or the "y" axis as percentages."""
    ticks(axes, which, most, lambda share: f"{100 * share:z.6g}%")


def positions(encoded: Encoded, longest: int, feature: int = 0) -> tuple[Floats, AxisFormatter]:
    """Return a position on an axis for each row, and a function that formats that axis.

    Ties are jittered apart. The axis is sure to show the `feature`, such as one category.
    """
    column, cells, roles = encoded.column, encoded.encoder.cells, encoded.encoder.roles
    jitter = np.random.default_rng(longest).uniform(-0.35, 0.35, len(column))
    if cells.counts[0] and feature == len(roles) - 1:
        return _labelled((encoded.cells == 0) + 1, ["present", "missing"], jitter)
    if not cells.ordered:
        shown = sorted({*range(min(len(cells.names), MOST_CATEGORIES - 1)), feature})
        slots = np.zeros(len(cells.counts), int)
        slots[np.add(shown, 1)] = np.arange(len(shown)) + 1
        names = [label(cells.shown[k], longest) for k in shown]
        return _labelled(slots[encoded.cells], names, jitter)
    if not isinstance(column, Numbers):
        return spread(encoded.features()[:, feature], jitter)
    return spread(column.values, jitter, Numbers if column.kind == "boolean" else type(column))


def _labelled(slots: Any, names: list[str], jitter: Floats) -> tuple[Floats, AxisFormatter]:
    """Put each row beside the name whose number it has, from 1. A row with 0 isn't drawn."""

    def mark(axes: Axes, which: str) -> None:
        turned = 90 * (which == "x" and len(names) > 2)
        ticks = getattr(axes, f"set_{which}ticks")
        ticks(range(1, len(names) + 1), names, rotation=turned, size="small")

    return np.where(slots > 0, slots + jitter, np.nan), mark


def spread(
    values: Floats, jitter: Floats | float = 0, kind: type[Numbers] = Numbers
) -> tuple[Floats, AxisFormatter]:
    """Return numbers as positions, with NaN for outliers, and a function that formats the axis.

    If there are few distinct values, they are jittered apart.
    """
    values = values.astype(float)
    low, high, logarithmic = extent(values[~np.isnan(values)])
    values = np.where((values >= low) & (values <= high), values, np.nan)
    if 1 < len(distinct := np.unique(values[~np.isnan(values)])) <= 30:
        values = values + jitter * np.diff(distinct).min()
    return values, lambda axes, which: scale(axes, which, logarithmic, kind)


def null(statistics: Floats, observed: float, name: str) -> Chart:
    """Return a histogram of the null distribution, with a line at the observed statistic."""
    description = "Histogram of the null distribution, with the observed value"
    return Chart(description, partial(_null, statistics, observed, name), (4.4, 2.6))


def _null(statistics: Floats, observed: float, name: str, canvas: Canvas) -> None:
    axes = canvas.subplots()
    axes.hist(statistics, 40, color="#aab2bf")
    low, high = float(statistics.min()), float(statistics.max())
    axes.set_ylim(0, 1.2 * axes.get_ylim()[1])
    if observed > high + 2 * (high - low):
        text = f"observed {observed:.3g}, off the scale →"
        axes.annotate(text, (1, 0.92), xycoords="axes fraction", ha="right")
    else:
        axes.axvline(observed, color=INK, linewidth=1.6)
        right = observed > (low + high) / 2
        place: dict[str, Any] = {
            "xycoords": ("data", "axes fraction"),
            "textcoords": "offset points",
        }
        side, offset = ("right", -5) if right else ("left", 5)
        axes.annotate(f"observed {observed:.3g}", (observed, 0.92), (offset, 0), ha=side, **place)
    axes.set(xlabel=name, ylabel="permutations")
