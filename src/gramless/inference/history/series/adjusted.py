"""The series that a history judges, once given columns and a model are allowed for."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gramless.inference.history.conditions.conditions import Conditions
from gramless.inference.history.series.measures import Statistic
from gramless.inference.history.series.readings import Reader, Reading
from gramless.inference.history.series.series import ROWS, Series
from gramless.inference.history.shelf import Entry
from gramless.inference.history.summaries.summary import Summary

_MOVED = 0.9
"""A share of rows is low if it is less than this of what is usual. It is a judgement."""
_OF_THE_SIZE = (
    "distinct", "extreme", "gap", "repeated", "repeated rows", "unseen", "off the line",
    "off the curve", "far off the curve",
)  # fmt: skip
"""The measures that change with the number of rows that are kept."""


def summaries(entries: Sequence[Entry | None]) -> list[Summary | None]:
    """Return the summary of each period's thinned rows, or if it has none, of all its rows."""
    return [one.judged if one else None for one in entries]


def series(
    entries: Sequence[Entry | None], lengths: Sequence[float], conditions: Conditions
) -> Series:
    reader, extra = Reader(), [list[Reading]() for _ in entries]
    if model := conditions.expectation:
        target, metric = model.scorer.target.name, model.scorer.definition
        reader = Reader({target: model.spread})
        for readings, entry in zip(extra, entries, strict=True):
            real, expected, rows = conditions.performance(entry.metric if entry else None)
            if real is not None and expected is not None:
                excess = metric.worse * (real - expected)
                readings.append((("metric", target, "", metric.label), excess, rows**-0.5))
    found = Series.of(summaries(entries), lengths, reader, extra)
    if conditions.target is not None:
        _allow_for_late_targets(found, conditions.target)
    if conditions.given:
        _allow_for_the_mix(found, entries, lengths, conditions.given)
    return found


def _allow_for_late_targets(found: Series, target: str) -> None:
    """Mute the target's gaps, and its values too while many more are missing than usually."""
    if (place := found.places.get(Statistic("missing", target))) is None:
        return
    own = [one.column == target and one.measure != "metric" for one in found.statistics]
    present = 1 - found.raw[:, place]
    usual = np.fmax.accumulate(present)
    found.muted[np.ix_(present < _MOVED * usual, np.array(own))] = found.muted[:, place] = True


def _allow_for_the_mix(
    found: Series, entries: Sequence[Entry | None], lengths: Sequence[float], given: Sequence[str]
) -> None:
    """Count all the rows, and mute what a new mix is bound to move."""
    own = [found.owners.get(one.column) in given for one in found.statistics]
    sized = [one.measure in _OF_THE_SIZE for one in found.statistics]
    kept, counts = list[float](), list[float]()
    for period, (entry, length) in enumerate(zip(entries, lengths, strict=True)):
        if not (entry and entry.thinned and length):
            continue
        rows = entry.summary.totals.rows
        kept.append(entry.thinned.totals.rows / rows)
        counts.append(rows / length)
        found.raw[period, ROWS], found.noise[period, ROWS] = counts[-1], (rows + 1) ** -0.5
        found.muted[period] |= own
        if kept[-1] < _MOVED * np.median(kept):
            found.muted[period] |= sized
            # A campaign adds rows.
            found.muted[period, ROWS] = counts[-1] > np.median(counts[-28:])
