"""One value stands in for many, as a default or an imputed mean does."""

import numpy as np

from gramless.columns.cells import CENTRAL
from gramless.common import privacy, wording
from gramless.common.types import Floats
from gramless.explain.change import FITS, Change
from gramless.explain.edited import EditedValues
from gramless.explain.fault import Fault, Finding

_FEWEST_DISTINCT = 9
"""Among fewer numbers than this, one that grows more common is a change of mix like any other."""
_BY_DESIGN = 3
"""If ordinary periods differ this many times more than chance, each may well have its own value."""
_RISE = 1.3
"""A value that was common already must grow by this factor. It is set by judgement."""


class Filled(Fault):
    rank = 80
    shows_in_every_row = True

    def match(self, change: Change) -> Finding | None:
        if change.of_labels:
            return _with_one_label(change)
        return _with_one_number(change) if change.of_numbers else None

    def match_rows(self, values: EditedValues) -> Finding | None:
        if values.single_new_value is None:
            return None
        row, count = values.single_new_value
        value = privacy.shown(values.new.show(row), count)
        return Finding("filled", _words(value), {"value": value})


def _with_one_label(change: Change) -> Finding | None:
    names, old, new = change.labels
    if (
        change.after.distinct_values > 1
        or not new.any()
        or len(names) + change.before.is_diverse < 3
    ):
        return None
    place = int(new.argmax())
    was = old[place] / change.before.sampled
    return _finding(change, names[place], was, 1) if change.z(was, 1) > change.bar() else None


def _with_one_number(change: Change) -> Finding | None:
    old, new = change.before.ordered, change.after.ordered
    values = change.after.known_numbers
    if not len(values) or change.mode_moved:
        return None
    was, now = (_shares(side, values) for side in (old, new))
    place = int(np.argmax(np.sqrt(now) - np.sqrt(was + 1 / len(old))))
    value, z = float(values[place]), change.z(was[place], now[place])
    if z < change.bar(int(np.sum(now * len(new) > 2))):
        return None
    if now[place] == 1 and change.inflation > _BY_DESIGN and change.distance < FITS:
        return None
    if now[place] < 1:
        if now[place] < _RISE * was[place]:
            return None
        expected = not was[place] or now[place] == now.max() or _is_a_usual_default(old, value)
        if change.before.distinct_values < _FEWEST_DISTINCT or not expected:
            return None
        # The other values must be as they were. After a shift, a new value is common too.
        others = [side[~np.isclose(side, value, 1e-8, 0)] for side in (old, new)]
        if change.misfit(others[0], new=others[1]) > max(FITS, z / change.inflation / 10):
            return None
    return _finding(change, change.after.write(value), was[place], now[place])


def _shares(ordered: Floats, values: Floats) -> Floats:
    """Return the share of some sorted numbers that equal each value."""
    slack = 1e-8 * np.abs(values)
    rows = ordered.searchsorted(values + slack, "right") - ordered.searchsorted(values - slack)
    return rows / len(ordered)


def _is_a_usual_default(old: Floats, value: float) -> bool:
    low, high = np.quantile(old, [0.5 - CENTRAL, 0.5 + CENTRAL])
    return value in (0, old[0], old[-1]) or bool(low <= value <= high)


def _finding(change: Change, value: str, was: float, share: float) -> Finding:
    value = privacy.shown(value, share * change.after.present + 0.5)
    before = float(was * change.before.present / change.before.rows)
    after = float(change.of_all_rows(share))
    summary = f"{_words(value)}, {wording.in_rows(after)} (was {wording.percent(before)})"
    return Finding("filled", summary, {"value": value, "before": before, "after": after})


def _words(value: str) -> str:
    return f"filled with one value, {wording.name(value)}"
