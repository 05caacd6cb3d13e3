"""Labels or texts have been cut at some length."""

from gramless.common import wording
from gramless.explain.change import Change
from gramless.explain.edited import EditedValues
from gramless.explain.fault import Fault, Finding


class Cut(Fault):
    rank = 60

    def match(self, change: Change) -> Finding | None:
        before, after = change.before.lengths, change.after.lengths
        if not (change.of_labels and before and after) or change.after.distinct_values < 2:
            return None  # One value is a fill-in, however short it is.
        length = int(after.ends[1])
        old, new = before.bounds[1], after.bounds[1]
        # A value that is cut after a space loses that too.
        was_at, beyond = (
            before.counts @ rows / before.total
            for rows in (abs(old - length + 0.5) < 1, old > length)
        )
        at = after.counts @ (new >= length - 1) / after.total
        z = min(change.z(was_at, at), -change.z(beyond, 0))
        if z < change.bar() or not change.is_steady(was_at + beyond, at, z):
            return None
        if not (change.before.is_diverse or _are_starts_of_old_labels(change, length)):
            return None
        share = change.of_all_rows(after.counts[-1] / after.total)
        return _finding(length, f", {wording.in_rows(share)}")

    def match_rows(self, values: EditedValues) -> Finding | None:
        length = max(map(len, values.labels[1])) if values.labels else 0
        return _finding(length) if values.follow(lambda text: text[:length].strip()) else None


def _are_starts_of_old_labels(change: Change, length: int) -> bool:
    names, old, _ = change.labels
    starts = {name[:length].strip() for name, rows in zip(names, old, strict=True) if rows}
    unseen = change.labels.unseen * [length - 1 <= len(name) <= length for name in names]
    return bool(unseen @ [name in starts for name in names] > unseen.sum() / 2)


def _finding(length: int, figures: str = "") -> Finding:
    return Finding(
        "cut", f"cut at {wording.counted(length, 'character')}{figures}", {"length": length}
    )
