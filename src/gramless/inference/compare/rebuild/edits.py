"""How one column changed, in rows whose old and new values are both known."""

from dataclasses import dataclass, replace

import numpy as np

from gramless.columns.base import Column
from gramless.columns.vector import Vectors
from gramless.common import wording
from gramless.common.limits import can_be_squared
from gramless.common.types import Bools, Floats
from gramless.explain import fault
from gramless.explain.edited import MOST, EditedValues
from gramless.explain.fault import Finding

_FEWEST_FOR_A_RULE = 3
"""Any two changes of a number have some factor or shift nearly in common too often."""
_SINGLE_PRECISION = 1e-5
"""Vectors are mostly computed in single precision, in which a long sum keeps five digits."""
_EXACT = 0.02
"""Where only their ranks pair the values, the fit must be this close. Two samples of under some
thousands of rows differ by more."""


@dataclass(frozen=True, eq=False)
class Edit:
    """The values of one column that changed, in rows that both tables have."""

    column: str
    old: Column
    new: Column
    rule: Finding | None
    rows: int
    """The rows in which the column changed. Of many, `old` and `new` may hold only a sample."""
    share: float
    """The share of the first table's rows that those are."""
    segment: dict[str, str] | None

    @property
    def finding(self) -> Finding:
        found = (self.rule or Finding("changed", "changed")).within(self.segment)
        rows = "about " * (self.rows > len(self.old)) + wording.counted(self.rows, "row")
        summary = f"{found.summary}, in {rows} ({wording.percent(self.share)})"
        return replace(found, summary=summary, details=found.details | {"rows": self.rows})


def differ(old: Column, new: Column, usual: Column) -> Bools | bool:
    """Return which numbers differ by more than the errors of arithmetic and of printing."""
    if isinstance(old, Vectors) and isinstance(new, Vectors):
        size = np.fmax.reduce(np.abs(old.values), axis=1, keepdims=True, initial=0)
        with np.errstate(invalid="ignore", over="ignore"):
            moved = np.abs(new.values - old.values) > _SINGLE_PRECISION * size
        return np.asarray((moved | (np.isnan(old.values) != np.isnan(new.values))).any(axis=1))
    if old.scalars is None or new.scalars is None or usual.scalars is None:
        return True
    finite = usual.scalars[can_be_squared(usual.scalars)].astype(float)
    spread = float(np.median(np.abs(finite - np.median(finite)))) if len(finite) else 0.0
    # pandas writes ten decimals to JSON, and a spreadsheet keeps fifteen digits.
    noise = max(1e-9 * spread, min(1e-10, 1e-3 * spread))
    with np.errstate(invalid="ignore", over="ignore"):
        whole = (old.scalars == np.floor(old.scalars)) & (new.scalars == np.floor(new.scalars))
        return np.asarray(whole | ~np.isclose(old.scalars, new.scalars, rtol=1e-12, atol=noise))


def rule_of(values: EditedValues) -> Finding | None:
    """Return the plainest fault that turns most of the old values into the new ones."""
    enough = len(values.old) >= _FEWEST_FOR_A_RULE or values.new.missing.all()
    return fault.find_in_rows(values) if enough else None


def fits_exactly(x: Floats, y: Floats) -> bool:
    """Return whether one factor or one shift turns most of x into y, but for rounding."""
    with np.errstate(all="ignore"):
        guesses = x + np.median(y - x), x * np.median(y / x)
        return any(np.mean(np.abs(y - own) < _EXACT * np.abs(y - x)) >= MOST for own in guesses)
