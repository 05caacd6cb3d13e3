"""What a fault is, and the catalogue of all those in the folder `faults`."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from typing import Any, ClassVar

from gramless.common import wording
from gramless.explain import faults
from gramless.explain.change import Change
from gramless.explain.edited import EditedValues

MOST_EXAMINED = 24
"""The columns that are searched for a fault. It is a round figure that bounds the time."""


@dataclass(frozen=True)
class Finding:
    """One statement about a column, which has passed a test of its own.

    Attributes
    ----------
    kind : str
        The fault, such as "capped", or else what moved, such as "median".
    summary : str
        The statement in words.
    details : dict
        Its figures.
    segment : dict or None
        The `column` and the `value` of the rows that it is about, or None if it is about all.
    """

    kind: str
    summary: str
    details: dict[str, Any] = field(default_factory=dict)
    segment: dict[str, str] | None = None

    def within(self, segment: dict[str, str] | None) -> Finding:
        """Say the same of one segment. Its name comes before any figures, which are its own."""
        if segment is None:
            return self
        statement, bracket, figures = self.summary.partition(" (")
        summary = f"{statement} {wording.where(**segment)}{bracket}{figures}"
        return replace(self, summary=summary, segment=segment)


class Fault:
    """One usual way in which a column breaks, as a model of how old values become new ones.

    A fault is named if the column plainly changed, and the old values pass for the new ones once
    the fault is applied to them. To add one, define a subclass in a new module of `faults`.
    """

    rank: ClassVar[int] = 0
    """Faults are tried in the order of their ranks, and the first that fits is named. One that
    explains more kinds of change therefore needs a higher rank."""
    shows_in_every_row: ClassVar[bool] = False
    """Whether it changes all the values that it hits. A cap doesn't, and would seem to lie in the
    segment that has the largest values, so no segment is sought for such a fault."""
    moves_whole_columns: ClassVar[bool] = False
    """Whether it moves a column as a whole, and so accounts for its missing values too."""

    def match(self, change: Change) -> Finding | None:
        """Return the finding if this fault turned one profile of a column into the other."""
        return None

    def match_rows(self, values: EditedValues) -> Finding | None:
        """Return the finding if this fault made the edits. Knowing the rows, it may need fewer."""
        return self.match(values.change)


def matches(change: Change) -> Iterator[tuple[Fault, Finding]]:
    """Yield the faults that account for a change with their findings, the plainest first."""
    for fault in catalogue():
        if finding := fault.match(change):
            yield fault, finding


def find(change: Change) -> Finding | None:
    """Return the finding of the plainest fault that accounts for a change."""
    return next((finding for _, finding in matches(change)), None)


def find_in_rows(values: EditedValues) -> Finding | None:
    """Return the finding of the plainest fault that turns most old values into the new ones."""
    return next(filter(None, (fault.match_rows(values) for fault in catalogue())), None)


@cache
def catalogue() -> list[Fault]:
    """Return one of each fault that a module in `faults` defines, in the order of their ranks."""
    for module in pkgutil.iter_modules(faults.__path__):
        import_module(f"{faults.__name__}.{module.name}")
    ranked = sorted(Fault.__subclasses__(), key=lambda kind: (kind.rank, kind.__name__))
    return [kind() for kind in ranked]
