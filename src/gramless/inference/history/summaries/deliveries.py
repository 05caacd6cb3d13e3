"""What to do with rows for a period that is known already: keep, replace or add."""

from __future__ import annotations

from typing import Literal, TypeAlias

import numpy as np

from gramless.columns.date_codes import DAY
from gramless.common.errors import InputError
from gramless.features import profile
from gramless.inference.history.summaries.summary import Details, Summary
from gramless.inference.history.summaries.tally import Totals

Action: TypeAlias = Literal["same", "keep", "replace", "add"]

_NEGLIGIBLE = 0.05
"""A piece with under this share of a period's rows moves its relations less than chance does."""


def decide(known: Summary, new: Totals, usual_rows: float, period: str) -> Action:
    """Tell a repeat, a correction and late rows apart, by their times, hashes and number."""
    old = known.totals
    if new.checksum in (old.checksum, *known.pieces):
        return "same"
    if new.span.first > old.span.last or new.span.last < old.span.first:
        return "add"
    seen, resent = np.nan_to_num(
        [a.distinct.share_in(b.distinct) for a, b in ((new, old), (old, new))]
    )
    within = old.span.first <= new.span.first and new.span.last <= old.span.last
    slice_of_time = _duration(new) < 0.75 * _duration(old)
    if seen > 0.99 and within and new.rows < old.rows:
        # A window of recent rows cuts its oldest period. A correction that drops rows doesn't.
        lost = (new.span.first - old.span.first) / _duration(old)
        cut = lost > 0.02 or (lost > 0 and old.rows - new.rows <= 5 + 4 * lost * old.rows)
        return (
            "keep"
            if cut or slice_of_time or 2 * new.rows < min(old.rows, usual_rows)
            else "replace"
        )
    alone, together = np.abs(np.log(np.array([new.rows, old.rows + new.rows]) / usual_rows))
    same_times = old.span.first == new.span.first < new.span.last == old.span.last
    same_size = new.rows == old.rows and (same_times or new.rows > 0.7 * usual_rows)
    whole = same_size or (alone < together + 0.1 and 2 * new.rows > old.rows)
    moved_on = new.span.first - old.span.first > 0.25 * _duration(old)
    if resent > 0.9 or (not (slice_of_time or moved_on) and (whole or resent > 0.5)):
        return "replace"
    as_dense = new.rows / _duration(new) > 0.6 * old.rows / _duration(old)
    if seen < 0.05 and not (slice_of_time and as_dense and new.rows > max(10, old.rows / 50)):
        return "add"
    raise InputError(
        f"The {new.rows:,} rows for {period} overlap a part of the {old.rows:,} that were seen "
        "before, and a summary can't be corrected in part. Give all the rows of that period, or "
        "only those that are new."
    )


def _duration(totals: Totals) -> float:
    """A date without a time stands for its whole day."""
    first, last = totals.span.first, totals.span.last
    return last - first + (DAY if first % DAY == last % DAY == 0 else 1)


def joined(old: Summary, new: Summary) -> Summary:
    """Add two pieces of a period. What needs all its rows at once is lost, unless one is tiny."""
    totals, pieces = old.totals + new.totals, [*old.pieces, *new.pieces]
    small, large = sorted((old, new), key=lambda piece: piece.totals.rows)
    share = small.totals.rows / totals.rows
    repeated = share * small.repeated + (1 - share) * large.repeated
    details = {**small.details, **large.details}
    for name in small.details.keys() & large.details.keys():
        weight = small.totals.columns[name].present / totals.columns[name].present
        details[name] = _averaged(large.details[name], small.details[name], weight)
    relations = large.relations if share < _NEGLIGIBLE else []
    return Summary(totals, pieces, large.sampled, repeated, details, relations)


def _averaged(large: Details, small: Details, weight: float) -> Details:
    if weight < _NEGLIGIBLE:
        return large
    words = large.words and profile.mixed(large.words, small.words or large.words, weight)
    return Details(large.role, {**small.hashes, **large.hashes}, {}, {}, words)
