"""Before and after, drawn on given axes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from gramless._types import Bools, Floats
from gramless.inference.compare import wording
from gramless.report.summary import printable
from gramless.tables.cells import Categories
from gramless.tables.columns import Numbers, Strings
from gramless.tables.encoding import Encoded, Role, TextEncoder

BEFORE, AFTER, INK = "#2f6db3", "#e0701a", "#3d4450"
SIDES = ("before", BEFORE), ("after", AFTER)
_MOST_BARS = 8
_MOST_POINTS = 1200


def label(text: str, longest: int = 24) -> str:
    """Users' text, which Matplotlib must not read as a formula."""
    return printable(wording.name(text, longest)).replace("$", r"\$")


def column(axes: Axes, encoded: Encoded, second: Bools) -> None:
    values, encoder, sides = encoded.column, encoded.encoder, (~second, second)
    cells = encoder.cells
    shares = np.array(
        [np.bincount(encoded.cells[s], minlength=len(cells.counts)) / s.sum() for s in sides]
    )
    if isinstance(cells, Categories):
        _bars(axes, ["(missing)", *cells.names, "(others)"], shares)
    elif isinstance(encoder, TextEncoder) and isinstance(values, Strings):
        rates = np.array([side / side.sum() for side in sides]) @ encoder.mentions(values)
        _bars(
            axes,
            ["(missing)", *(f"“{word}”" for word in encoder.words)],
            np.c_[shares[:, 0], rates],
        )
    elif isinstance(values, Numbers) and len(cells.lows) <= 2:
        _bars(
            axes, ["(missing)", *(wording.value(float(v), values.kind) for v in cells.lows)], shares
        )
    elif isinstance(values, Numbers):
        histograms(axes, values.values, second, values.kind)
    elif encoder.roles.count(Role.AXIS) > 1:
        features = encoded.features()
        for side, (name, colour) in zip(sides, SIDES, strict=True):
            _scatter(axes, features[side, 0], features[side, 1], colour, name)
        axes.set(xlabel="component 1", ylabel="component 2", xticks=[], yticks=[])
    else:
        histograms(axes, encoded.features()[:, 0], second)


def histograms(axes: Axes, values: Floats, second: Bools, kind: str = "number") -> None:
    """Shares of all rows. The end bars take in the outliers, and missing values get their own."""
    values = values.astype(float).clip(-1e300, 1e300)
    edges, logarithmic = _edges(values[~np.isnan(values)], min(second.sum(), (~second).sum()))
    for side, (name, colour) in zip((~second, second), SIDES, strict=True):
        shares = np.histogram(values[side].clip(edges[0], edges[-1]), edges)[0] / side.sum()
        axes.stairs(shares, edges, color=colour, fill=True, alpha=0.22, linewidth=0)
        axes.stairs(shares, edges, color=colour, linewidth=1.4, label=name)
    _scale(axes, "x", logarithmic, kind)
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(_percent)
    axes.set_ylabel("share of rows")
    if np.isnan(values).any():
        beside = axes.inset_axes((1.04, 0, 0.12, 1), sharey=axes)
        missing = [np.isnan(values[side]).mean() for side in (~second, second)]
        beside.bar([0, 1], missing, color=[BEFORE, AFTER])
        beside.set_xticks([0.5], ["missing"])
        beside.tick_params(left=False, labelleft=False)
        beside.spines["left"].set_visible(False)
        axes.set_ylim(0, max(axes.get_ylim()[1], 1.05 * max(missing)))


def pair(both: Sequence[Axes], first: Encoded, other: Encoded, second: Bools) -> None:
    """The two columns against each other: before on one pair of axes, and after on the other."""
    (x, mark_x), (y, mark_y) = _positions(first, 8), _positions(other, 14)
    for axes, side, (name, colour) in zip(both, (~second, second), SIDES, strict=True):
        _scatter(axes, x[side], y[side], colour, name)
        mark_x(axes, "x")
        mark_y(axes, "y")
        axes.set_title(name, color=colour, fontsize="medium")
        axes.set_xlabel(label(first.name, 20))
    both[0].set_ylabel(label(other.name))
    both[1].tick_params(labelleft=False)


def null(axes: Axes, statistics: Floats, observed: float, name: str) -> None:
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


def _percent(share: float, _: object) -> str:
    return f"{100 * share:.6g}%"


def _bars(axes: Axes, names: Sequence[str], shares: Floats) -> None:
    """The rows of the chart are the names whose share moved most."""
    moved = np.abs(np.sqrt(shares[1]) - np.sqrt(shares[0])) * shares.max(axis=0) ** 0.25
    shown = [k for k in np.argsort(-moved, kind="stable")[:_MOST_BARS] if shares[:, k].any()]
    places = np.arange(len(shown))
    for offset, side, (name, colour) in zip((-0.2, 0.2), shares, SIDES, strict=True):
        axes.barh(places + offset, side[shown], 0.38, color=colour, label=name)
    axes.set_yticks(places, [label(names[k], 18) for k in shown])
    axes.invert_yaxis()
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(_percent)
    axes.set_xlabel("share of rows")


def _scatter(axes: Axes, x: Floats, y: Floats, colour: str, name: str) -> None:
    some = np.random.default_rng(0).permutation(len(x))[:_MOST_POINTS]
    axes.scatter(x[some], y[some], 6, colour, alpha=0.35, linewidths=0, label=name, rasterized=True)


def _range(present: Floats) -> tuple[float, float, bool]:
    """Where all but the outliers lie, and whether they are so skewed as to need a log scale."""
    low, middle, high = np.quantile(present, [0.003, 0.5, 0.997], method="nearest")
    if low == high or max(-low, high) >= 1e300:
        finite = present[np.abs(present) < 1e300]
        low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
    if high - low <= 1e-12 * abs(high):
        return low - max(abs(low) / 100, 0.5), high + max(abs(low) / 100, 0.5), False
    return low, high, bool(low > 0 and high > 50 * low and high - middle > 6 * (middle - low))


def _edges(present: Floats, rows: int) -> tuple[Floats, bool]:
    low, high, logarithmic = _range(present)
    bins = int(np.clip(1.2 * np.sqrt(rows), 6, 40))
    if logarithmic:
        return np.geomspace(low, high, bins + 1), True
    # Bins are a whole number of the column's steps wide, or rounding would show as teeth.
    distinct, counts = np.unique(present[(present >= low) & (present <= high)], return_counts=True)
    gaps = np.diff(distinct[counts >= np.median(counts)])
    step = max(float(np.median(gaps)) if len(gaps) else 0, (high - low) / 4000)
    width = step * np.ceil((high - low) / step / bins)
    return low - step / 2 + width * np.arange(int((high - low + step / 2) / width) + 2), False


def _scale(axes: Axes, which: str, logarithmic: bool, kind: str) -> None:
    axis = getattr(axes, f"{which}axis")
    if logarithmic:
        axes.set(**{f"{which}scale": "log"})
        axis.set_minor_formatter(NullFormatter())
    else:
        narrow = axes.get_position().width < 0.5 and which == "x"
        axis.set_major_locator(
            MaxNLocator(2 if kind == "time" else 3 if narrow else 5, steps=[1, 2, 5, 10])
        )
    digits = slice(10 if kind == "time" else None)
    axis.set_major_formatter(FuncFormatter(lambda v, _: wording.value(v, kind, 10)[digits]))


def _positions(encoded: Encoded, longest: int) -> tuple[Floats, Callable[[Axes, str], None]]:
    """A number for each row, and how to mark an axis of them. Ties are jittered apart."""
    column, cells = encoded.column, encoded.encoder.cells
    jitter = np.random.default_rng(longest).uniform(-0.35, 0.35, len(column))
    if isinstance(cells, Categories):
        names = [label(name, longest) for name in cells.names[:_MOST_BARS]]

        def mark(axes: Axes, which: str) -> None:
            turned = 90 * (which == "x" and len(names) > 2)
            getattr(axes, f"set_{which}ticks")(
                range(1, len(names) + 1), names, rotation=turned, size="small"
            )

        return np.where(
            (encoded.cells > 0) & (encoded.cells <= len(names)), encoded.cells + jitter, np.nan
        ), mark
    values = (column.values if isinstance(column, Numbers) else encoded.features()[:, 0]).astype(
        float
    )
    low, high, logarithmic = _range(values[~np.isnan(values)])
    values = np.where((values >= low) & (values <= high), values, np.nan)
    if 1 < len(distinct := np.unique(values[~np.isnan(values)])) <= 30:
        values = values + jitter * np.diff(distinct).min()
    kind = "time" if column.kind == "time" else "number"
    return values, lambda axes, which: _scale(axes, which, logarithmic, kind)
