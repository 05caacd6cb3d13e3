"""What all charts share: labels, scales, and a place on an axis for any sort of column."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from gramless import _wording
from gramless._types import Floats
from gramless.columns.base import Encoded
from gramless.columns.number import Numbers
from gramless.report.lines import printable

AxisFormatter: TypeAlias = Callable[[Axes, str], None]
"""A function that sets the scale and the ticks of the "x" or the "y" axis."""

BLUE, ORANGE, INK = "#2f6db3", "#e0701a", "#3d4450"
MOST_CATEGORIES = 8
_MOST_POINTS = 1200
"""The most categories on an axis, and points in a scatter plot. Both are round figures, chosen by
judgement to keep a small chart legible.
"""


def label(text: str, longest: int = 24) -> str:
    """Shorten and escape users' text, so that Matplotlib doesn't read it as a formula."""
    return printable(_wording.name(text, longest)).replace("$", r"\$")


def scatter(axes: Axes, x: Floats, y: Floats, colour: str, name: str = "") -> None:
    some = np.random.default_rng(0).permutation(len(x))[:_MOST_POINTS]
    axes.scatter(x[some], y[some], 6, colour, alpha=0.35, linewidths=0, label=name, rasterized=True)


def extent(present: Floats) -> tuple[float, float, bool]:
    """Return the range of all but the outliers, and whether it needs a log scale."""
    low, middle, high = np.quantile(present, [0.003, 0.5, 0.997], method="nearest")
    if low == high or max(-low, high) >= 1e300:
        finite = present[np.abs(present) < 1e300]
        low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
    if high - low <= 1e-12 * abs(high):
        return low - max(abs(low) / 100, 0.5), high + max(abs(low) / 100, 0.5), False
    return low, high, bool(low > 0 and high > 50 * low and high - middle > 6 * (middle - low))


def scale(axes: Axes, which: str, logarithmic: bool, kind: type[Numbers] = Numbers) -> None:
    dates = kind.kind == "time"
    axis = getattr(axes, f"{which}axis")
    if logarithmic:
        axes.set(**{f"{which}scale": "log"})
        axis.set_minor_formatter(NullFormatter())
    else:
        narrow = axes.get_position().width < 0.5 and which == "x"
        axis.set_major_locator(MaxNLocator(2 if dates else 3 if narrow else 5, steps=[1, 2, 5, 10]))
    digits = slice(10 if dates else None)
    axis.set_major_formatter(FuncFormatter(lambda v, _: kind.write(v, 10)[digits]))


def positions(encoded: Encoded, longest: int) -> tuple[Floats, AxisFormatter]:
    """Return a position on an axis for each row, and a function that formats that axis.

    Ties are jittered apart.
    """
    column, cells = encoded.column, encoded.encoder.cells
    jitter = np.random.default_rng(longest).uniform(-0.35, 0.35, len(column))
    if not cells.ordered:
        names = [label(name, longest) for name in cells.names[:MOST_CATEGORIES]]

        def mark(axes: Axes, which: str) -> None:
            turned = 90 * (which == "x" and len(names) > 2)
            getattr(axes, f"set_{which}ticks")(
                range(1, len(names) + 1), names, rotation=turned, size="small"
            )

        return np.where(
            (encoded.cells > 0) & (encoded.cells <= len(names)), encoded.cells + jitter, np.nan
        ), mark
    if not isinstance(column, Numbers):
        return spread(encoded.features()[:, 0], jitter)
    return spread(column.values, jitter, Numbers if column.kind == "boolean" else type(column))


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


def null(axes: Axes, statistics: Floats, observed: float, name: str) -> None:
    """Draw a histogram of the null distribution, with a line at the observed statistic."""
    axes.hist(statistics, 40, color="#aab2bf")
    low, high = float(statistics.min()), float(statistics.max())
    shown = min(observed, high + 0.5 * (high - low))
    axes.axvline(shown, color=INK, linewidth=1.6, linestyle="-" if shown == observed else ":")
    text = f"observed {observed:.3g}" + ("" if shown == observed else " →")
    right = shown > (low + high) / 2
    place: dict[str, Any] = {"xycoords": ("data", "axes fraction"), "textcoords": "offset points"}
    axes.annotate(
        text, (shown, 0.92), (-5 if right else 5, 0), ha="right" if right else "left", **place
    )
    axes.set(xlabel=name, ylabel="permutations")
