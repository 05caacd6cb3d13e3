"""Numbers beyond a limit have been set to it."""

import numpy as np

from gramless.common import privacy, wording
from gramless.explain.change import Change
from gramless.explain.edited import EditedValues, mode_of
from gramless.explain.fault import Fault, Finding


class Capped(Fault):
    rank = 40

    def match(self, change: Change) -> Finding | None:
        if not change.of_numbers:
            return None
        old, new = change.before.ordered, change.after.ordered
        if new[0] == new[-1] or change.mode_moved:
            return None
        for upper, limit in (True, float(new[-1])), (False, float(new[0])):
            share, was = float(np.mean(new == limit)), float(np.mean(old == limit))
            beyond = float(np.mean(old > limit if upper else old < limit))
            z = min(change.z(was, share), -change.z(beyond, 0))
            moved_there = z > change.bar(2) and change.is_steady(beyond + was, share, z)
            if moved_there and change.fits(old.clip(max=limit) if upper else old.clip(min=limit)):
                written = change.after.write(limit)
                rows = wording.in_rows(change.of_all_rows(share))
                return _finding(f"{written}, {rows}", limit, upper)
        return None

    def match_rows(self, values: EditedValues) -> Finding | None:
        if values.numbers is None or values.single_new_value is None:
            return None
        (old, new), (row, count) = values.numbers, values.single_new_value
        limit = float(new[mode_of(new)[0]])
        # Values that were filled in lay anywhere, and those that were capped lay just beyond.
        if not limit or np.abs(old - limit).min() >= np.ptp(old) / 4:
            return None
        written = privacy.shown(values.new.show(row), count)
        sides = (upper for upper in (True, False) if np.all((old > limit) == upper))
        return next((_finding(written, written, upper) for upper in sides), None)


def _finding(at: str, limit: float | str, upper: bool) -> Finding:
    summary = f"capped at {at}" if upper else f"capped from below at {at}"
    return Finding("capped", summary, {"upper" if upper else "lower": limit})
