"""Labels are written in another case."""

import numpy as np

from gramless.common import wording
from gramless.explain.change import Change
from gramless.explain.edited import EditedValues
from gramless.explain.fault import Fault, Finding
from gramless.features.profile import CASES


class Recased(Fault):
    rank = 50

    def match(self, change: Change) -> Finding | None:
        if not change.of_labels:
            return None
        for case in CASES:
            was, share = (
                side.traits.get(f"{case} case", 0) for side in (change.before, change.after)
            )
            if change.z(was, share) > change.bar(len(CASES)) and _are_old_labels(change, case):
                return _finding(case, f" ({wording.shares(was, share)} of values)")
        return None

    def match_rows(self, values: EditedValues) -> Finding | None:
        return next((_finding(case) for case in CASES if values.follow(getattr(str, case))), None)


def _are_old_labels(change: Change, case: str) -> bool:
    """Return whether the new labels are mostly old ones in this case. Free text is always new."""
    names, old, _ = change.labels
    if change.before.is_diverse:
        return True
    known = {name.casefold() for name, rows in zip(names, old, strict=True) if rows}
    is_in_case = getattr(str, f"is{case}")
    respelt = np.array([is_in_case(name) and name.casefold() in known for name in names], bool)
    unseen = change.labels.unseen
    return bool(unseen @ respelt > unseen.sum() / 2) if unseen.any() else change.labels.are_all_new


def _finding(case: str, figures: str = "") -> Finding:
    return Finding("case", f"changed to {case} case{figures}", {"to": case})
