"""A column is gone, and a new one holds its values."""

import numpy as np

from gramless.common import wording
from gramless.explain.change import Change
from gramless.explain.fault import Fault, Finding


class RenamedColumn(Fault):
    rank = 10
    moves_whole_columns = True

    def match(self, change: Change) -> Finding | None:
        has_gone = change.before.rows > 0 and not change.after.rows
        is_new = change.after.rows > 0 and not change.before.rows
        if has_gone:
            tried = {n: change.with_after(c) for n, c in change.others.items() if not c.before.rows}
        elif is_new:
            tried = {n: c.with_after(change) for n, c in change.others.items() if not c.after.rows}
        else:
            return None
        alike = [name for name, both in tried.items() if both.is_slight or _are_like_keys(both)]
        if not alike:
            return None
        name, way = min(alike, key=lambda name: tried[name].distance), "to" if has_gone else "from"
        return Finding("renamed column", f"renamed {way} {wording.name(name)}", {way: name})


def _are_like_keys(change: Change) -> bool:
    """Keys and free text have new values in any new rows, but their lengths stay as they were."""
    old, new = change.before, change.after
    if not (change.of_labels and old.lengths and new.lengths):
        return False
    if any(2 * side.distinct_values < side.present for side in (old, new)):
        return False
    levels = np.array([0.1, 0.5, 0.9])
    return bool(np.allclose(old.lengths.quantiles(levels), new.lengths.quantiles(levels), 0.2))
