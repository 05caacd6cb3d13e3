"""A column's values on two sides, such as before and after, counted for a chart."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gramless.common import privacy
from gramless.common.limits import clipped
from gramless.common.types import Floats
from gramless.features.profile import Profile, renamed
from gramless.report import marks
from gramless.report.plots import BarPlot, HistogramPlot

MISSING, OTHERS = "(missing)", "(others)"


def of_numbers(before: Floats, after: Floats) -> HistogramPlot:
    """Count the numbers of both sides in the same bins. The end bins take in the outliers."""
    both = clipped(before), clipped(after)
    pooled = np.concatenate(both)
    edges, logarithmic = _edges(pooled[~np.isnan(pooled)], min(map(len, both)))
    shares = [np.histogram(side.clip(edges[0], edges[-1]), edges)[0] / len(side) for side in both]
    missing = [np.isnan(side).mean() for side in both]
    return HistogramPlot(edges, np.array(shares), logarithmic, np.array(missing))


def of_labels(names: Sequence[str], shares: Floats) -> BarPlot:
    """Keep the names whose shares, an array (2, names), moved most."""
    moved = np.abs(np.sqrt(shares[1]) - np.sqrt(shares[0])) * shares.max(axis=0) ** 0.25
    most = np.argsort(-moved, kind="stable")[: marks.MOST_CATEGORIES]
    shown = [k for k in most if shares[:, k].any()]
    return BarPlot([names[k] for k in shown], shares[:, shown])


def of_profiles(before: Profile, after: Profile) -> HistogramPlot | BarPlot | None:
    """Count a column from its summaries, if they hold anything to show."""
    both = before, after
    is_numeric = all(one.is_numeric and not one.is_identifier for one in both)
    if not is_numeric or max(one.distinct_values for one in both) <= 2:
        return _of_common_values(both)
    plot = of_numbers(before.ordered, after.ordered)
    return replace(
        plot,
        shares=plot.shares * [[one.numbers.total / one.rows] for one in both],
        missing=1 - _present(both),
        unit="duration" if before.kind in ("time", "duration") else "number",
    )


def of_words(
    before: Profile, after: Profile, old: Sequence[Mapping[str, float]], new: Mapping[str, float]
) -> BarPlot:
    """Count a column of text by the shares of its values that have each word.

    `old` has those shares for each of several parts of the rows before.
    """
    known = dict.fromkeys(word for part in (*old, new) for word in part)
    words = [word for word in known if not word.startswith(privacy.ALIAS)]
    shares = [
        [np.median([part.get(word, 0) for part in side]) for word in words] for side in (old, [new])
    ]
    present = _present([before, after])
    names = [MISSING, *(f"“{word}”" for word in words)]
    plot = of_labels(names, np.c_[1 - present, shares * present[:, None]])
    return replace(plot, uncounted=names[1:])


def _present(both: Sequence[Profile]) -> Floats:
    return np.array([one.present / max(one.rows, 1) for one in both])


def _of_common_values(both: Sequence[Profile]) -> BarPlot | None:
    """Values that may not be named count among the others."""
    naming = privacy.naming([pair for one in both for pair in one.common_rows()])
    # Beside a side that has no values, those of the other would only hide that.
    has_values = all(one.present for one in both)
    common = [renamed(one.common, naming) if has_values else {} for one in both]
    names = [name for name in {**common[0], **common[1]} if not name.startswith(privacy.ALIAS)]
    present = _present(both)
    if not names and present.min() == 1:
        return None
    named = np.array([[own.get(name, 0) for name in names] for own in common]) * present[:, None]
    shares = np.c_[1 - present, named, present - named.sum(axis=1)].round(9).clip(0)
    plot = of_labels([MISSING, *names, OTHERS if names else "(present)"], shares)
    return replace(plot, uncounted=names if shares[:, -1].any() else ())


def _edges(present: Floats, rows: int) -> tuple[Floats, bool]:
    low, high, logarithmic = marks.extent(present)
    bins = int(np.clip(1.2 * np.sqrt(rows), 6, 40))
    if logarithmic:
        return np.geomspace(low, high, bins + 1), True
    # Bins are a whole number of the column's steps wide, or rounding would show as teeth.
    distinct, counts = np.unique(present[(present >= low) & (present <= high)], return_counts=True)
    gaps = np.diff(distinct[counts >= np.median(counts)])
    step = max(float(np.median(gaps)) if len(gaps) else 0, (high - low) / 4000)
    width = step * np.ceil((high - low) / step / bins)
    return low - step / 2 + width * np.arange(int((high - low + step / 2) / width) + 2), False
