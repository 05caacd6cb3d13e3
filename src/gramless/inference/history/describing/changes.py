"""An unusual period set against the recent ordinary ones, so that its faults can be named."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from gramless.common.privacy import alias
from gramless.explain import fault, segments
from gramless.explain.change import Change, side_by_side
from gramless.explain.fault import Fault, Finding
from gramless.explain.faults.factor_or_shift import FactorOrShift, factor
from gramless.explain.segments import Candidate
from gramless.features.profile import Profile
from gramless.inference.history.describing.figures import PLAIN_AMONG_MANY, Figures

USUAL_PERIODS = 7
"""A period is set against this many ordinary ones, which for days are a whole week."""
_LATEST_PERIODS = 2
_OF_THE_LEVEL = "centre", "quantile", "spread", "extreme"
"""A factor or a shift is named only if one of these is off its forecast, which knows the season."""
_NOISE = 2.0
"""Segments that didn't change lie this many spreads from their forecasts on average, at most."""
_FACTOR = 1.4
"""A segment's median that moves by more than this is given as a factor. A mile is 1.6 km."""


def of_a_period(seen: Figures, names: Sequence[str]) -> dict[str, Change]:
    """Return the change of each of some columns, in which the others are its `others`."""
    return side_by_side({name: _of_a_column(seen, name) for name in names})


def _of_a_column(seen: Figures, name: str, most: int = USUAL_PERIODS) -> Change:
    now = seen.profile(name)
    if now and now.kind == "time":
        now = replace(now, origin=seen.start)
    earlier = (one.totals.columns for one in seen.usual_periods[seen.statistics.owners[name]])
    usual = [columns[name] for columns in earlier if name in columns][:most]
    absent = Profile(name, now.kind if now else usual[0].kind if usual else "category")
    return Change.from_usual(usual or [absent], now or absent)


def fault_of(seen: Figures, name: str, change: Change) -> tuple[Finding, int | None] | None:
    """Return the fault of a whole column, or a factor in one segment with that one's statistic."""
    tried = chain(fault.matches(change), _matches_of_the_latest(seen, name, change))
    for named, finding in tried:
        if not isinstance(named, FactorOrShift):
            return finding, None
        if any(seen.displaced(measure, name) for measure in _OF_THE_LEVEL):
            return _factor_in_a_segment(seen, name) or (finding, None)
    return _factor_in_a_segment(seen, name)


def _matches_of_the_latest(
    seen: Figures, name: str, change: Change
) -> Iterator[tuple[Fault, Finding]]:
    """In a season that moves fast, only the very last periods are like this one would have been."""
    latest = _of_a_column(seen, name, _LATEST_PERIODS).before
    yield from fault.matches(replace(change, before=latest))


def _factor_in_a_segment(seen: Figures, name: str) -> tuple[Finding, int] | None:
    place = moved_segment(seen, name, "median in segment")
    if place is None or seen.is_a_time(place):
        return None
    ratio, one = seen.ratio(place), seen.statistics[place]
    if not max(ratio, 1 / ratio) > _FACTOR:
        return None
    # A few odd rows can move a segment's median far, so a small factor claims no more than that.
    _, low, high = seen.band(place)
    round_one = float(f"{ratio:.0e}") if ratio > 1 else 1 / float(f"{1 / ratio:.0e}")
    fits = max(ratio, 1 / ratio) >= 8 and min(low, high) < seen.raw[place] / round_one < max(
        low, high
    )
    found = factor(round_one if fits and abs(round_one / ratio - 1) < 0.15 else ratio)
    subject = "median " if max(ratio, 1 / ratio) < 8 else ""
    figures = f"median {seen.value(place)}, {seen.usual(place)}"
    segment = Candidate(one.other, one.level, 0, 0).segment
    return replace(found, summary=f"{subject}{found.summary} ({figures})").within(segment), place


def moved_segment(seen: Figures, name: str, measure: str) -> int | None:
    """Return the statistic of the one segment in which a measure of a column is off."""
    places = [k for k in seen.of_measure(measure, name) if not seen.observed.muted[k]]
    known = [k for k in places if np.isfinite(seen.z[k])]
    # After a broken join, segments move towards each other, and so both up and down.
    if len({seen.errors[k] > 0 for k in seen.displaced(measure, name)[:4]}) > 1:
        return None
    candidates = dict(_candidates(seen, known))
    found = segments.locate(candidates, PLAIN_AMONG_MANY, _NOISE)
    return candidates[found] if found else None


def _candidates(seen: Figures, places: Sequence[int]) -> Iterator[tuple[Candidate, int]]:
    """A summary has no figures for the rows outside a segment, so its siblings stand for them."""
    statistics, summary, sizes = seen.statistics, seen.summary, _segment_sizes(seen)
    assert summary
    for place in places:
        one = statistics[place]
        siblings = [k for k in places if statistics[k].other == one.other and k != place]
        rows = np.array([sizes[one.other, alias(statistics[k].level)] for k in siblings])
        if 2 * rows.sum() < summary.sampled - sizes[one.other, alias(one.level)]:
            continue
        # One segment may vary far less than the others, so they are measured on both scales.
        spreads = seen.verdict.forecast.spreads
        each = [abs(seen.errors[k]) / min(spreads[k], spreads[place]) for k in siblings]
        outside = float(np.average(each, weights=rows))
        yield Candidate(one.other, one.level, abs(seen.z[place]), outside), place


def segment_of_gaps(seen: Figures, name: str, excess: float) -> int | None:
    """Return the statistic of a segment that holds the `excess` of missing values."""
    summary, candidates = seen.summary, {}
    assert summary
    sizes = _segment_sizes(seen)
    for place in seen.of_measure("missing in segment", name):
        one = seen.statistics[place]
        # Segments aren't followed while a column has no gaps.
        within = seen.raw[place] - np.nan_to_num(seen.forecast(place))
        if within > max(0.5, 1.5 * excess) and excess > 0:
            inside = within * sizes[one.other, alias(one.level)]
            outside = max(excess * summary.sampled - inside, 0)
            # The z-score of a count that is usually next to none is about twice its root.
            candidates[Candidate(one.other, one.level, 2 * inside**0.5, 2 * outside**0.5)] = place
    found = segments.locate(candidates, _NOISE, np.inf)
    return candidates[found] if found else None


def _segment_sizes(seen: Figures) -> dict[tuple[str, str], int]:
    """A value may have its name in some periods only, so it is looked up by its alias."""
    sizes = seen.summary.segment_sizes if seen.summary else {}
    return {(column, alias(value)): rows for (column, value), rows in sizes.items()}
