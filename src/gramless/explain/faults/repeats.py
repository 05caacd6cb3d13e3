"""The same values come again and again, as when rows are copied or a cache goes stale."""

import numpy as np

from gramless.explain.change import FITS, Change
from gramless.explain.edited import EditedValues
from gramless.explain.fault import Fault, Finding
from gramless.features.profile import Profile

_FEWEST_LABELS = 100
"""Fewer labels than this repeat by their nature, and their shares say how they changed."""


class Repeats(Fault):
    rank = 75  # Among values that repeat, one may well seem to be filled in.

    def match(self, change: Change) -> Finding | None:
        """Compare the numbers of distinct values among equally many values of each side."""
        before, after = change.before, change.after
        many_labels = change.of_labels and before.distinct_values >= _FEWEST_LABELS
        if not (change.of_numbers or many_labels) or after.distinct_values < 2:
            return None
        size = min(before.present, after.present)
        (old, old_variance), (new, new_variance) = _distinct(before, size), _distinct(after, size)
        # Values beyond a range that has narrowed are gone, but those within it repeat as before.
        kept = _share_within(before, after) if change.of_numbers else 1
        # The same holds for the values whose place one single value has taken.
        grown = max(
            (share - before.common.get(v, 0) for v, share in after.common.items()), default=0
        )
        z = (old * kept * (1 - max(grown, 0)) - new) / np.sqrt(old_variance + new_variance)
        if z < change.bar() / change.inflation or kept < 0.5:
            return None
        # Repeated rows are a smaller sample, and so depart further from the old distribution.
        if change.of_numbers and change.distance > 1.5 * FITS * np.sqrt(old / new):
            return None
        if grown * size > max(20, (old - new) / 3):
            return None
        about = "about " * (max(before.frequencies[1], after.frequencies[1]) > 1)
        counts = f"{about}{round(old):,} → {round(new):,} distinct values in {size:,} rows"
        details = {"before": round(old), "after": round(new), "rows": size}
        return Finding("repeats", f"values repeat more: {counts}", details)

    def match_rows(self, values: EditedValues) -> Finding | None:
        return None  # It is no rule by which one value becomes another.


def _distinct(profile: Profile, size: int) -> tuple[float, float]:
    """Return how many distinct values a random `size` of the values have, and its variance.

    This is the rarefaction of Hurlbert (1971).
    """
    counts, weight = profile.frequencies
    drawn = size / profile.present
    seen = 1 - (1 - drawn) ** counts
    distinct = min(float(seen.sum() * weight), size)
    if weight > 1:  # The values are a sample, whose rows give a second estimate of how many.
        distinct = float(seen.sum() / counts.sum() * profile.present + distinct) / 2
    # It varies no more than the number of values that came once or twice.
    scarce = min(float(seen @ (counts * drawn <= 2) * weight), max(size - distinct, 0)) + 1
    return distinct, scarce + (distinct**2 / len(counts) / 2 if weight > 1 else 0)


def _share_within(before: Profile, after: Profile) -> float:
    """Return the share of the old distinct numbers that lie within the range of the new ones."""
    low, high = after.numbers.ends
    inside = np.mean((before.ordered >= low) & (before.ordered <= high))
    if inside > 0.95:
        return 1.0
    old = np.unique(before.ordered)
    return float(np.mean((old >= low) & (old <= high)))
