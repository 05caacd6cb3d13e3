"""An unusual period set against the recent ordinary ones, so that its faults can be named."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from gramless.explain import fault, segments
from gramless.explain.change import Change
from gramless.explain.fault import Finding
from gramless.explain.faults.factor_or_shift import FactorOrShift, factor
from gramless.explain.segments import Candidate
from gramless.features.profile import Profile
from gramless.inference.history.describing.figures import PLAIN_AMONG_MANY, Figures

_USUAL_PERIODS = 7
"""A period is set against this many ordinary ones, which for days are a whole week."""
_LATEST_PERIODS = 2
_OF_THE_LEVEL = "centre", "quantile", "spread", "extreme"
"""A factor or a shift is named only if one of these is off its forecast, which knows the season."""
_NOISE = 2.0
"""Segments that didn't change lie this many spreads from their forecasts on average, at most."""
_FACTOR = 1.4
"""A segment's median that moves by more than this is given as a factor. A mile is 1.6 km."""


def of_a_period(seen: Figures, period: int, names: Sequence[str]) -> dict[str, Change]:
    """Return the change of each of some columns, in which the others are its `others`."""
    found = {name: _of_a_column(seen, period, name) for name in names}
    return {
        name: replace(change, others={k: other for k, other in found.items() if k != name})
        for name, change in found.items()
    }


def _of_a_column(seen: Figures, period: int, name: str, most: int = _USUAL_PERIODS) -> Change:
    def profiles(places: Sequence[int]) -> list[Profile]:
        summaries = (seen.summaries[place] for place in places)
        return [one.totals.columns[name] for one in summaries if one and name in one.totals.columns]

    now = profiles([period])
    if now and now[0].kind == "time":
        now = [replace(now[0], origin=seen.starts[period])]
    usual = profiles(_usual_periods(seen, period, seen.series.owners[name]))[:most]
    absent = Profile(name, (now or usual or [Profile(name, "category")])[0].kind)
    return Change.from_usual(usual or [absent], now[0] if now else absent)


def _usual_periods(seen: Figures, period: int, column: str) -> list[int]:
    """Return the last ordinary periods, since a lasting change last moved the column."""
    verdicts, first, stand_ins = seen.judgement.verdicts, 0, list[int]()
    for run in seen.judgement.runs:
        blamed = (verdict.columns for k in run.periods if (verdict := verdicts[k]))
        if run.settled and run.periods[-1] < period and any(column in c for c in blamed):
            has_ended = not run.ongoing and run.last + 1 < period
            first, stand_ins = (run.last + 1, []) if has_ended else (run.first, run.periods)
    found = []
    for place in range(period - 1, first - 1, -1):
        verdict = verdicts[place]
        if (
            seen.summaries[place]
            and place not in seen.expected
            and not (verdict and verdict.unusual)
        ):
            found.append(place)
        if len(found) == _USUAL_PERIODS:
            break
    return found or stand_ins


def fault_of(
    seen: Figures, period: int, name: str, change: Change
) -> tuple[Finding, int | None] | None:
    """Return the fault of a whole column, or a factor in one segment with that one's statistic."""
    # In a season that moves fast, only the very last periods are like this one would have been.
    latest = _of_a_column(seen, period, name, _LATEST_PERIODS).before
    tried = chain(fault.matches(change), fault.matches(replace(change, before=latest)))
    for named, finding in tried:
        if not isinstance(named, FactorOrShift):
            return finding, None
        if any(seen.displaced(period, measure, name) for measure in _OF_THE_LEVEL):
            return _factor_in_a_segment(seen, period, name) or (finding, None)
    return _factor_in_a_segment(seen, period, name)


def _factor_in_a_segment(seen: Figures, period: int, name: str) -> tuple[Finding, int] | None:
    place = moved_segment(seen, period, name, "median in segment")
    if place is None or seen.is_a_time(place, period):
        return None
    ratio, one = seen.ratio(period, place), seen.series.statistics[place]
    if not max(ratio, 1 / ratio) > _FACTOR:
        return None
    # A few odd rows can move a segment's median far, so a small factor claims no more than that.
    found = factor(ratio)
    subject = "median " if max(ratio, 1 / ratio) < 8 else ""
    figures = f"median {seen.value(period, place)}, {seen.usual(period, place)}"
    segment = Candidate(one.other, one.level, 0, 0).segment
    return replace(found, summary=f"{subject}{found.summary} ({figures})").within(segment), place


def moved_segment(seen: Figures, period: int, name: str, measure: str) -> int | None:
    """Return the statistic of the one segment in which a measure of a column is off."""
    places = [k for k in seen.series.of_measure(measure, name) if not seen.series.muted[period, k]]
    known = [k for k in places if np.isfinite(seen.z(period, k))]
    # After a broken join, segments move towards each other, and so both up and down.
    if len({seen.error(period, k) > 0 for k in seen.displaced(period, measure, name)[:4]}) > 1:
        return None
    candidates = dict(_candidates(seen, period, known))
    found = segments.locate(candidates, PLAIN_AMONG_MANY, _NOISE)
    return candidates[found] if found else None


def _candidates(
    seen: Figures, period: int, places: Sequence[int]
) -> Iterator[tuple[Candidate, int]]:
    """A summary has no figures for the rows outside a segment, so its siblings stand for them."""
    statistics, summary = seen.series.statistics, seen.summaries[period]
    assert summary
    sizes = summary.segment_sizes
    for place in places:
        one = statistics[place]
        siblings = [k for k in places if statistics[k].other == one.other and k != place]
        rows = np.array([sizes[one.other, statistics[k].level] for k in siblings])
        if 2 * rows.sum() < summary.sampled - sizes[one.other, one.level]:
            continue
        # One segment may vary far less than the others, so they are measured on both scales.
        spreads = seen.judgement.spreads[period]
        each = [abs(seen.error(period, k)) / min(spreads[k], spreads[place]) for k in siblings]
        outside = float(np.average(each, weights=rows))
        yield Candidate(one.other, one.level, abs(seen.z(period, place)), outside), place


def segment_of_gaps(seen: Figures, period: int, name: str, excess: float) -> int | None:
    """Return the statistic of a segment that holds the `excess` of missing values."""
    summary, candidates = seen.summaries[period], {}
    assert summary
    sizes = summary.segment_sizes
    for place in seen.series.of_measure("missing in segment", name):
        one = seen.series.statistics[place]
        # Segments aren't followed while a column has no gaps.
        within = seen.series.raw[period, place] - np.nan_to_num(seen.forecast(period, place))
        if within > max(0.5, 1.5 * excess) and excess > 0:
            inside = within * sizes[one.other, one.level]
            outside = max(excess * summary.sampled - inside, 0)
            # The z-score of a count that is usually next to none is about twice its root.
            candidates[Candidate(one.other, one.level, 2 * inside**0.5, 2 * outside**0.5)] = place
    found = segments.locate(candidates, _NOISE, np.inf)
    return candidates[found] if found else None
