"""A label has a new name."""

import numpy as np

from gramless.columns.category import Categories
from gramless.common import privacy, wording
from gramless.explain.change import Change
from gramless.explain.edited import MOST, EditedValues, mode_of
from gramless.explain.fault import Fault, Finding


class Renamed(Fault):
    rank = 70

    def match(self, change: Change) -> Finding | None:
        """Match the commonest label that is gone with the commonest one that is new."""
        if not change.of_labels or change.after.distinct_values < 2 or not change.labels.names:
            return None
        names, old, new = change.labels
        gone, came = old * (new == 0), new * (old == 0)
        first, second = int(gone.argmax()), int(came.argmax())
        if gone[first] <= gone.sum() / 2 or came[second] <= came.sum() / 2:
            return None
        was, share = gone[first] / change.before.sampled, came[second] / change.after.sampled
        z, bar = min(-change.z(was, 0), change.z(0, share)), change.bar(len(names))
        if z < bar or not change.is_steady(was, share, 0.6 * z):
            return None
        if np.abs(change.z_of_labels)[(old > 0) & (new > 0)].max(initial=0) > max(bar, z):
            return None  # Among larger changes, two labels may come and go by coincidence.
        before = privacy.shown(names[first], was * change.before.present)
        after = privacy.shown(names[second], share * change.after.present)
        rows = wording.in_rows(change.of_all_rows(share))
        summary = f"{wording.name(before)} renamed to {wording.name(after)}, {rows}"
        return Finding("renamed", summary, {"before": before, "after": after})

    def match_rows(self, values: EditedValues) -> Finding | None:
        if values.labels is None or not isinstance(values.usual, Categories):
            return None
        old, new = values.labels
        (row, count), (other, others) = mode_of(old), mode_of(new)
        if min(count, others) >= MOST * len(old) and old[row]:
            before, after = privacy.shown(old[row], count), privacy.shown(new[other], others)
            summary = f"{wording.name(after)} in place of {wording.name(before)}"
            if new[other] not in set(values.usual.levels[values.usual.counts > 0]):
                summary = f"new {values.usual.noun} {summary}"
            return Finding("renamed", summary, {"before": before, "after": after})
        # Labels that are drawn afresh would go several ways, unless one has most of the rows.
        ways, labels = len(set(zip(old, new, strict=True))), len(set(old))
        if ways == labels == len(set(new)) and 2 < labels <= len(old) / 4 and 2 * count < len(old):
            return Finding(
                "renamed", f"{labels:,} labels are replaced by others", {"labels": labels}
            )
        return None
