"""The old and the new values of the same rows, as a rebuilt table shows them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gramless.columns.base import Column
from gramless.columns.category import Categories
from gramless.columns.number import Numbers
from gramless.common.cached import cached_property
from gramless.common.limits import can_be_squared
from gramless.common.types import Floats
from gramless.explain.change import Change
from gramless.features.profile import Profile

MOST = 0.8
"""A fault must account for this share of the changed values. The others may have been edited."""
_TRIED_LABELS = 1000
"""A rule for labels is tried on this many rows, which gives its share to within about 1%."""


@dataclass(frozen=True, eq=False)
class EditedValues:
    """One column in the rows where it changed. Row k of `old` became row k of `new`."""

    name: str
    old: Column
    new: Column
    usual: Column
    """A sample of the column in all the old rows."""

    @cached_property
    def numbers(self) -> tuple[Floats, Floats] | None:
        """The old and the new numbers, if most rows have both."""
        if not (isinstance(self.old, Numbers) and isinstance(self.new, Numbers)):
            return None
        known = can_be_squared(self.old.values) & can_be_squared(self.new.values)
        if known.mean() < MOST:
            return None
        return self.old.values[known].astype(float), self.new.values[known].astype(float)

    @cached_property
    def labels(self) -> tuple[Any, Any] | None:
        """The old and the new labels, with an empty string where one is missing."""
        if not (isinstance(self.old, Categories) and isinstance(self.new, Categories)):
            return None
        old, new = (np.append(side.levels, "")[side.codes] for side in (self.old, self.new))
        return old, new

    @cached_property
    def single_new_value(self) -> tuple[int, int] | None:
        """If most rows now have one value, a row that has it, and how many do."""
        if self.new.form == "vector":
            return None
        row, count = mode_of(self.new.identities())
        return (row, count) if count >= MOST * len(self.new) else None

    @cached_property
    def change(self) -> Change:
        """The same values as two profiles, in which no row is known any more."""
        return Change(Profile.of(self.name, self.old), Profile.of(self.name, self.new))

    def follow(self, rule: Callable[[str], str]) -> bool:
        """Return whether a rule turns most of the old labels into the new ones."""
        if self.labels is None:
            return False
        pairs = zip(self.labels[0][:_TRIED_LABELS], self.labels[1], strict=False)
        return bool(np.mean([rule(old) == new for old, new in pairs]) >= MOST)


def mode_of(values: Any) -> tuple[int, int]:
    """Return a row that has the commonest value, and how many have it."""
    _, first, counts = np.unique(values, return_index=True, return_counts=True)
    return int(first[counts.argmax()]), int(counts.max())
