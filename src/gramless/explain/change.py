"""Two profiles of one column, and the tests by which a fault is matched to them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from gramless.columns import clauses
from gramless.columns.clauses import CLAUSE_LEVEL, z_of_counts, z_of_shares
from gramless.common import privacy
from gramless.common.cached import cached_property
from gramless.common.types import Floats
from gramless.features import profile
from gramless.features.profile import Profile

FITS = 1.63
"""Two samples of one distribution pass this scaled Kolmogorov distance once in a hundred times."""
FEWEST_VALUES = 12
"""With fewer values than this on a side, nearly any fault would fit."""
_USUAL_DISTANCE = 0.87
"""The mean of the scaled Kolmogorov distance between two samples of one distribution."""
_CHECKED = 2048
"""The distance is taken at this many values, which misses at most 0.0005 of it."""
_FEWEST_NUMBERS = 5
"""Fewer distinct numbers than this are more like labels, and have no shape that a fault changes."""


class LabelCounts(NamedTuple):
    """The labels that either profile knows, and how many of each one's values have them."""

    names: list[str]
    old: Floats
    new: Floats

    @property
    def are_all_new(self) -> bool:
        return bool(self.new.any() and not self.new @ (self.old > 0))

    @property
    def unseen(self) -> Floats:
        """The new counts of the labels that no old row has, as far as their names are known."""
        named = [not name.startswith(privacy.ALIAS) for name in self.names]
        return np.asarray(self.new * (self.old == 0) * named)


@dataclass(frozen=True, eq=False)
class Change:
    """One column before and after, and how far the two may differ by chance."""

    before: Profile
    after: Profile
    level: float = CLAUSE_LEVEL
    """The chance with which noise may pass for one fault."""
    inflation: float = 1.0
    """How many times further apart the profiles lie by chance than samples of independent rows."""
    others: Mapping[str, Change] = field(default_factory=dict)
    """The other columns that changed, for the faults that involve two."""

    @classmethod
    def from_usual(cls, usual: Sequence[Profile], after: Profile) -> Change:
        """Set a profile against several ordinary ones, whose differences show what chance is."""
        before = sum(usual[1:], usual[0])
        distances = [
            cls(sum(rest[1:], rest[0]), one).distance
            for place, one in enumerate(usual)
            if (rest := [*usual[:place], *usual[place + 1 :]])
        ]
        typical = float(np.median(distances)) if distances else 0
        return cls(before, after, inflation=max(typical / _USUAL_DISTANCE, 1))

    def bar(self, rivals: float = 1) -> float:
        """Return the z-score that the largest of this many must pass."""
        return clauses.bar(self.level, rivals) * self.inflation

    def z(self, before: float, after: float) -> float:
        """Score the change from one share of the values to another."""
        old, new = self.before.sampled, self.after.sampled
        return z_of_counts(before * old, old, after * new, new)

    def is_steady(self, before: float, after: float, beside: float) -> bool:
        """Return whether a share hardly moved, by chance or `beside` the z-score of a fault."""
        return abs(self.z(before, after)) < max(3 * self.inflation, beside / 3)

    def of_all_rows(self, share: float) -> float:
        """Turn a share of the new values into a share of the new rows."""
        return share * self.after.present / self.after.rows

    @property
    def of_numbers(self) -> bool:
        """Whether both sides have enough numbers for a fault of numbers to be told."""
        return (
            self._is_large and self._is_numeric and self.before.distinct_values >= _FEWEST_NUMBERS
        )

    @property
    def of_labels(self) -> bool:
        """Whether both sides have enough labels for a fault of labels to be told."""
        sides = self.before, self.after
        return self._is_large and all(one.lengths and not one.is_numeric for one in sides)

    @property
    def mode_moved(self) -> bool:
        """Whether most old numbers were one value, which is gone although the others still vary.

        The value that most rows have now is then that one in disguise, and no cap or default.
        """
        old, new = self.before.ordered, self.after.ordered
        mode = old[len(old) // 2]
        return bool(np.mean(old == mode) > 0.5 and mode not in new and new[0] < new[-1])

    @cached_property
    def labels(self) -> LabelCounts:
        shares = [self.before.common, self.after.common]
        if any(name.startswith(privacy.ALIAS) for own in shares for name in own):
            naming = privacy.naming([*self.before.common_rows(), *self.after.common_rows()])
            shares = [profile.renamed(own, naming) for own in shares]
        names = list({**shares[0], **shares[1]})
        old, new = (
            np.array([own.get(name, 0) for name in names], float) * side.sampled
            for own, side in zip(shares, (self.before, self.after), strict=True)
        )
        return LabelCounts(names, old, new)

    @cached_property
    def z_of_labels(self) -> Floats:
        """The change in the share of each of the `labels`."""
        sizes = np.array([[self.before.sampled], [self.after.sampled]], float).clip(1)
        return z_of_shares(np.array(self.labels[1:]) / sizes, sizes)

    @cached_property
    def distance(self) -> float:
        """How far the profiles lie apart, on the scale of Kolmogorov's distance over its noise."""
        if self._is_numeric:
            return self.misfit(self.before.ordered)
        # A share near a half has a standard error of half of that noise.
        return float(np.abs(self.z_of_labels).max(initial=0)) / 2 / self.inflation

    def noise(self, sizes: Sequence[int] = ()) -> float:
        """Return the scale of the largest gap that chance leaves between two distributions."""
        old, new = sizes or (len(self.before.ordered), len(self.after.ordered))
        return float(np.sqrt(1 / old + 1 / new) * self.inflation)

    def misfit(self, model: Floats, slack: float = 0, new: Floats | None = None) -> float:
        """Return Kolmogorov's distance from sorted numbers to the new ones, over its noise.

        Numbers within `slack` of each other count as equal.
        """
        new = self.after.ordered if new is None else new
        slack += 1e-8 * max(abs(model[len(model) // 2]), abs(new[len(new) // 2]))
        largest = 0.0
        for a, b in (model, new), (new, model):
            ranks = np.arange(len(a) - 1, -1, -(len(a) // _CHECKED + 1))
            below = b.searchsorted(a[ranks] + slack, "right")
            largest = max(largest, float(np.max((ranks + 1) / len(a) - below / len(b))))
        return largest / self.noise([len(model), len(new)])

    def fits(self, model: Floats, slack: float = 0) -> bool:
        """Return whether a model passes for the new numbers.

        In a large table, a fault may leave a fifth of the change to ordinary drift.
        """
        return self.misfit(model, slack) < max(FITS, self.distance / 5)

    def with_after(self, other: Change) -> Change:
        """Return the change from these old values to the new values of another column."""
        return replace(self, after=other.after, inflation=max(self.inflation, other.inflation))

    @property
    def is_slight(self) -> bool:
        """Whether the new values could be those of the old column."""
        if not self._is_large:
            return False
        if self._is_numeric:
            alike = self.before.kind == self.after.kind
            return alike and self.distance < max(FITS, 0.03 / self.noise())
        known = self.labels.new @ (self.labels.old > 0)
        return self.of_labels and bool(known > 0.9 * self.labels.new.sum() > 0)

    @property
    def _is_large(self) -> bool:
        return min(self.before.sampled, self.after.sampled) >= FEWEST_VALUES

    @property
    def _is_numeric(self) -> bool:
        sides = self.before, self.after
        is_retyped = len({one.kind == "time" for one in sides}) > 1
        return not is_retyped and all(one.is_numeric and not one.has_huge_numbers for one in sides)


def side_by_side(changes: Mapping[str, Change]) -> dict[str, Change]:
    """Give the change of each column those of the rest as its `others`."""
    return {
        name: replace(change, others={key: one for key, one in changes.items() if key != name})
        for name, change in changes.items()
    }
