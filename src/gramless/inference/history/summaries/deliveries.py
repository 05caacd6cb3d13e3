"""What to do with rows for a period that is known already: keep, replace or add.

Rows replace a period only if they are its rows again, perhaps corrected or with late ones added.
A state holds no rows, so that is read from its samples of hashes: of whole rows, of keys, of times,
and of any other column whose values are too rare to come again by chance.
"""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from gramless.columns import key
from gramless.columns.date_codes import DAY
from gramless.common.errors import InputError
from gramless.features.sketches import NO_VALUES, DistinctSample
from gramless.inference.history.summaries.summary import Summary
from gramless.inference.history.summaries.tally import Totals

Action: TypeAlias = Literal["same", "keep", "replace", "add"]

_NEARLY_ALL = 0.9
"""A correction may drop some rows, or change their keys, so this share of them stands for all."""
_FEWEST_LONE, _LEAST_LONE = 5, 0.3
"""A column tells rows apart if this many of its sampled rows, and this share, have a value of their
own. Other rows of as large a piece would lack over a third of those values (Good, 1953)."""


class _Overlap(NamedTuple):
    """The share of the known rows that have come again, and of the new ones that were known."""

    resent: float = 0
    seen: float = 0

    @classmethod
    def of(cls, old: DistinctSample, new: DistinctSample) -> _Overlap:
        return cls(*np.nan_to_num([old.share_in(new), new.share_in(old)]).tolist())

    @classmethod
    def of_rows(cls, old: DistinctSample, new: DistinctSample) -> _Overlap:
        """Count rows and not values, which is needed where values repeat."""
        return cls(*np.nan_to_num([old.rows_in(new), new.rows_in(old)]).tolist())


def decide(
    known: Summary, piece: Summary, usual: Totals | None, usual_rows: float, period: str
) -> Action:
    """Tell a repeat, a correction and further rows apart. `usual` is of an earlier period."""
    old, new = known.totals, piece.totals
    if new.checksum in known.pieces:
        return "same"
    if new.span.first > old.span.last or new.span.last < old.span.first:
        return "add"
    identical = _Overlap.of(old.distinct, new.distinct)
    within = old.span.first <= new.span.first and new.span.last <= old.span.last
    is_a_slice = _duration(new) < 0.75 * _duration(old)
    if identical.seen > 0.99 and within and new.rows < old.rows:
        # A window of recent rows cuts its oldest period. A correction that drops rows doesn't.
        lost = (new.span.first - old.span.first) / _duration(old)
        cut = lost > 0.02 or (lost > 0 and old.rows - new.rows <= 5 + 4 * lost * old.rows)
        is_a_part = cut or is_a_slice or 2 * new.rows < min(old.rows, usual_rows)
        return "keep" if is_a_part else "replace"
    by_values = max([identical, *_by_values(known, new, usual)])
    overlap = by_keys if (by_keys := _by_keys(known, piece)) is not None else by_values
    moved_on = new.span.first - old.span.first > 0.25 * _duration(old)
    if overlap.resent > _NEARLY_ALL or (min(overlap) > 0.5 and not (is_a_slice or moved_on)):
        return "replace"
    if min(overlap.seen, by_values.seen) > 0.5:
        raise InputError(
            f"The {new.rows:,} rows for {period} overlap a part of the {old.rows:,} that were seen "
            "before, and a summary can't be corrected in part. Give all the rows of that period, "
            "or only those that are new."
        )
    alone, together = np.abs(np.log(np.array([new.rows, old.rows + new.rows]) / usual_rows))
    is_whole = by_keys is None and alone < together
    return "replace" if is_whole and _have_one_outline(old, new) else "add"


def _by_keys(known: Summary, piece: Summary) -> _Overlap | None:
    """Return the overlap in the key that has the least, or None if the two share no key."""
    names = [name for name, own in known.details.items() if own.role == "key"]
    # A small piece can't show a key, but values that repeat show that it has none.
    new = {name: piece.totals.columns[name].distinct for name in names if name in piece.details}
    names = [name for name, own in new.items() if len(own.counts) > own.counts.sum() / 4]
    names = list(filter(key.is_named_as_key, names)) or names
    return min((_Overlap.of(known.totals.columns[n].distinct, new[n]) for n in names), default=None)


def _by_values(known: Summary, new: Totals, usual: Totals | None) -> list[_Overlap]:
    """Return the overlap in the times and in each other column, if they tell rows apart."""
    old, found = known.totals, []
    each = [(old.times, new.times, usual.times if usual else NO_VALUES)]
    for name in old.columns.keys() & new.columns.keys():
        if name not in known.details or known.details[name].role != "key":
            earlier = usual.columns[name].distinct if usual and name in usual.columns else NO_VALUES
            each.append((old.columns[name].distinct, new.columns[name].distinct, earlier))
    for before, after, earlier in each:
        lone = np.count_nonzero(before.counts == 1)
        # Values that another period has too, such as whole hours, may well be in another piece.
        recur = before.share_in(earlier) > 0.25
        if lone >= max(_FEWEST_LONE, _LEAST_LONE * before.counts.sum()) and not recur:
            found.append(_Overlap.of_rows(before, after))
    return found


def _have_one_outline(old: Totals, new: Totals) -> bool:
    """Return whether the times and half of the columns have their old counts, or a few more."""
    if len(old.times.counts) and not old.times.rows_in(new.times) > _NEARLY_ALL:
        return False
    if old.times.distinct >= old.rows:
        return True
    columns = [
        (one.distinct, new.columns[n].distinct)
        for n, one in old.columns.items()
        if n in new.columns
    ]
    kept = [before.rows_in(after) == 1 for before, after in columns if before.distinct > 1]
    return 2 * (sum(kept) + 1) > len(kept) and old.rows <= new.rows < 1.5 * old.rows


def _duration(totals: Totals) -> float:
    """A date without a time stands for its whole day."""
    first, last = totals.span.first, totals.span.last
    return last - first + (DAY if first % DAY == last % DAY == 0 else 1)
