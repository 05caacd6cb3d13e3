"""Dates are written in a new way, as when 2020-03-27 is followed by 3/28/20."""

from gramless.common import wording
from gramless.explain.change import Change
from gramless.explain.fault import Fault, Finding

_ALL_BUT_NEW = 5
"""A pattern must be this many times as common as before. Less is only a change in the mix."""


class RespeltDates(Fault):
    rank = 25

    def match(self, change: Change) -> Finding | None:
        old, new = change.before.spellings, change.after.spellings
        if not (old and new):
            return None
        pattern = max(new, key=lambda one: new[one] - old.get(one, 0))
        was, share = old.get(pattern, 0), new[pattern]
        if (
            share < _ALL_BUT_NEW * was
            or change.z(was, share) < change.bar(len(new)) / change.inflation
        ):
            return None
        usual = max(old, key=old.__getitem__)
        some = "" if share > 0.99 else f", in {wording.percent(share)} of values"
        summary = f"dates are spelt {pattern} in place of {usual}{some}"
        return Finding("respelt", summary, {"before": usual, "after": pattern})
