"""The usual faults of a column, as far as a period's summary shows them, in `compare`'s words.

Each function returns the words and the statistic to chart, or None if its fault doesn't fit.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from gramless.columns import fault_words
from gramless.columns.base import FEW_VALUES
from gramless.common import wording
from gramless.common.privacy import shown
from gramless.common.types import Floats
from gramless.inference.history.describing.figures import BAND, PLAIN_AMONG_MANY, Figures
from gramless.inference.history.series.measures import Statistic
from gramless.inference.history.summaries.summary import Details, Summary

Named: TypeAlias = tuple[str, int] | None

_FACTOR = 1.4
"""A median that grows or shrinks by more than this is given as a factor. A mile is 1.6 km."""
_LEVELS = "0.5", "0.1", "0.25", "0.75", "0.9"
_ALIKE = 0.25
"""Two changes are taken for the same if they differ by less than this share. It is a judgement."""


def find(seen: Figures, period: int, name: str, blamed: Sequence[str]) -> Named:
    """Return the fault that accounts for a column, where `blamed` are all the period's columns."""
    if not all(name in one.details for one in _now_and_before(seen, period)):
        return _factor(seen, period, name)
    swaps = (_swapped(seen, period, name, other) for other in blamed if other != name)
    others = (fault(seen, period, name) for fault in (_cut, _renamed, _rounded, _shifted, _factor))
    return next(filter(None, swaps), None) or next(filter(None, others), None)


def _now_and_before(seen: Figures, period: int) -> list[Summary]:
    """Return a period's summary, and that of the last one before it that raised no alarm."""
    verdicts = seen.judgement.verdicts
    quiet = (k for k in range(period - 1, -1, -1) if not ((v := verdicts[k]) and v.unusual))
    before = next(filter(None, (seen.summaries[k] for k in quiet)), None)
    return [one for one in (seen.summaries[period], before or seen.summaries[period]) if one]


def _details(seen: Figures, period: int, name: str) -> list[Details]:
    return [one.details[name] for one in _now_and_before(seen, period)]


def _quantiles(seen: Figures, period: int, name: str) -> tuple[int, Floats] | None:
    """Return the median's place, and five quantiles, their forecasts and their bands' widths."""
    places: Any = [seen.series.places.get(Statistic("quantile", name, "", q)) for q in _LEVELS]
    if None in places or seen.is_a_time(places[0], period):
        return None
    now, low, high = np.array([[own[period] for own in seen.track(k)] for k in places]).T
    found = np.array([now, [seen.forecast(period, k) for k in places], high - low])
    return (places[0], found) if np.isfinite(found).all() else None


def _median(seen: Figures, period: int, place: int) -> str:
    return f"(median {seen.value(period, place)}, {seen.usual(period, place)})"


def _swapped(seen: Figures, period: int, name: str, other: str) -> Named:
    """Each column's quantiles are off, and are the usual ones of the other."""
    own, its = (_quantiles(seen, period, column) for column in (name, other))
    if not (own and its and seen.is_off(period, own[0]) and seen.is_off(period, its[0])):
        return None
    for (now, was, _), (_, usual, band) in (own[1], its[1]), (its[1], own[1]):
        if np.abs(now - usual).sum() > min(band.sum(), _ALIKE * np.abs(now - was).sum()):
            return None
    return f"{fault_words.swapped(other)} {_median(seen, period, own[0])}", own[0]


def _shifted(seen: Figures, period: int, name: str) -> Named:
    """All the quantiles moved by one amount, which fits them far better than one factor."""
    if not (found := _quantiles(seen, period, name)) or not seen.is_off(period, found[0]):
        return None
    place, (now, usual, _) = found
    amount, ratio = np.median(now - usual), now @ usual / (usual @ usual or 1)
    misfit = np.abs(now - usual - amount).max()
    if misfit > min(
        _ALIKE * min(abs(amount), np.ptp(usual)), np.abs(now - ratio * usual).max() / 2
    ):
        return None
    size = seen.writer(place, period)(float(f"{abs(amount):.2g}"))
    return f"{fault_words.shift(size, amount > 0)} {_median(seen, period, place)}", place


def _rounded(seen: Figures, period: int, name: str) -> Named:
    """The values lie on a grid that few did before, and their quantiles moved by under a step."""
    now, before = (one.totals.columns[name].numbers for one in _now_and_before(seen, period))
    place = seen.series.places.get(Statistic("distinct", name))
    if place is None or len(now.keys) < 3 or not before.total:
        return None
    new, old = (own.measures.get("fractions", 0) for own in _details(seen, period, name))
    if now.dropped:  # Too many values are left to be known one by one.
        step, plain = 1.0, new == 0 and old > 0.5
        place = seen.series.places.get(Statistic("fractions", name), place)
    else:
        step = float(f"{np.diff(now.bounds[0]).min():.9g}")
        off = [np.abs(own.bounds[0] / step % 1 - 0.5) < 0.4999 for own in (now, before)]
        finer = before.dropped or before.counts @ off[1] > before.total / 3
        fewer = seen.is_off(period, place) and seen.error(period, place) < 0
        plain = bool(finer and fewer and not off[0].any())
    if not plain or now.counts.max() > 0.9 * now.total:
        return None
    new_ends, old_ends = (own.quantiles(np.array([0.1, 0.5, 0.9])) for own in (now, before))
    if np.abs(new_ends - old_ends).max() > step + _ALIKE * np.ptp(old_ends):
        return None
    if step > 0.5 and np.ptp(now.bounds[0]) > 100 * step * len(now.keys) and not now.dropped:
        return None  # A few scattered whole numbers are no grid.
    return f"{fault_words.rounded(step)}: {seen.sentence(period, place)}", place


def _renamed(seen: Figures, period: int, name: str) -> Named:
    """The one common label that is gone has the share of the one that is new."""
    now, before = _details(seen, period, name)
    gone, came = (
        [label for label, share in one.common.items() if share > 0.02 and label not in other.common]
        for one, other in ((before, now), (now, before))
    )
    if len(gone) != 1 or len(came) != 1 or len(now.common) < 2 or "capitals" not in now.measures:
        return None
    place = seen.series.places.get(Statistic("share", name, "", gone[0]))
    if place is None or gone[0].casefold() == came[0].casefold() or not seen.is_off(period, place):
        return None
    _, low, high = (own[period] for own in seen.track(place))
    if not (1 - _ALIKE) * low <= (share := now.common[came[0]]) <= (1 + _ALIKE) * high:
        return None
    renamed = fault_words.renamed(shown(gone[0]), shown(came[0]))
    return f"{renamed}, in {wording.percent(share)} of values", place


def _cut(seen: Figures, period: int, name: str) -> Named:
    """Values are shorter, and pile up at a length that was often passed before."""
    now, before = _details(seen, period, name)
    place = seen.series.places.get(Statistic("mean length", name))
    if place is None or "longest" not in now.measures.keys() & before.measures.keys():
        return None
    length, share = int(now.measures["longest"]), now.measures["at the longest"]
    shorter = seen.is_off(period, place, BAND) and seen.error(period, place) < 0
    if not shorter or length >= before.measures["longest"] or share < 0.05:
        return None
    cuts = {label[:length].strip() for label in before.common if len(label) > length}
    if now.words is None and not cuts & now.common.keys() - before.common.keys():
        return None
    summary = _now_and_before(seen, period)[0]
    present = summary.totals.columns[name].present / summary.totals.rows
    return fault_words.cut(length, share * present), place


def _factor(seen: Figures, period: int, name: str) -> Named:
    """Describe a change of unit, in all the rows or in one segment."""
    summary, places = seen.summaries[period], seen.series.places
    if (
        not summary
        or name not in summary.totals.columns
        or summary.totals.columns[name].kind == "time"
    ):
        return None
    quartiles = [places.get(Statistic("quantile", name, "", q)) for q in ("0.5", "0.25", "0.75")]
    ratios = np.array([np.nan if k is None else seen.ratio(period, k) for k in quartiles])
    moved = seen.displaced(period, "median in segment", name)
    # After a broken join, segments move towards each other, and so both up and down.
    candidates = moved[:1] if len({seen.error(period, k) > 0 for k in moved[:4]}) == 1 else []
    if (
        2 * len(moved)
        > np.isfinite(
            seen.series.raw[period, seen.series.of_measure("median in segment", name)]
        ).sum()
        + 2
    ):
        candidates = []  # Most segments moved, so none is to blame.
    candidates = [k for k in candidates if seen.is_off(period, k, PLAIN_AMONG_MANY)]
    median, in_step = quartiles[0], (np.abs(ratios / ratios[0] - 1) < 0.25).all()
    if median is not None and in_step and seen.is_off(period, median):
        candidates = [median]
    for place in candidates:
        one, ratio = seen.series.statistics[place], seen.ratio(period, place)
        if one.other and abs(ratios[0] / ratio - 1) < 0.25:
            return None  # The whole column moved with it.
        if (times := max(ratio, 1 / ratio)) > _FACTOR:
            where = f" {fault_words.where(one.other, shown(one.level))}" if one.other else ""
            # A few odd rows can move a segment's median far, so a small factor claims no more.
            subject = "median " if one.other and times < 8 else ""
            return (
                f"{subject}{fault_words.factor(ratio)}{where} "
                f"(median {seen.value(period, place)}, {seen.usual(period, place)})"
            ), place
    return None


def of_a_statistic(seen: Figures, period: int, place: int) -> str | None:
    """Return the words for a fault that one statistic shows: case, repeats, a cap or a fill."""
    one, summary = seen.series.statistics[place], seen.summaries[period]
    now, usual = seen.series.raw[period, place], seen.forecast(period, place)
    if not summary or one.column not in summary.totals.columns or not seen.is_off(period, place):
        return None
    tally, figures = summary.totals.columns[one.column], f"({seen.usual(period, place)})"
    if (one.measure == "repeated" and now > usual) or (one.measure == "distinct" and now < usual):
        return f"{fault_words.REPEATING}: {seen.sentence(period, place)}"
    if one.measure == "capitals" and abs(now - usual) > 0.5:
        case = fault_words.recased("upper" if now > usual else "lower or mixed")
        return f"{case}: {seen.sentence(period, place)}"
    if (
        one.measure != "share"
        or now < 2 * usual
        or tally.numbers.total < tally.present
        or tally.distinct.distinct < FEW_VALUES
    ):
        return None
    share, top = (
        now * tally.present / summary.totals.rows,
        seen.series.places[Statistic("extreme", one.column, "", "greatest")],
    )
    if (
        one.level == wording.value(tally.numbers.ends[1], 9)
        and seen.error(period, top) < 0
        and seen.is_off(period, top, BAND)
    ):
        return f"{fault_words.capped(one.level, True, share)} {figures}"
    return f"{fault_words.filled(shown(one.level), share)} {figures}"
