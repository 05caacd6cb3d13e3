"""The rule that picks out the rows whose share differs most between two tables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.types import Bools
from gramless.explain.rules import RuleSearch


@dataclass(frozen=True)
class Segment:
    """A rule, and the share of each sample's rows that it holds for."""

    rule: str
    before: float
    after: float


def find(
    places: Sequence[int],
    training: tuple[Sequence[Encoded], Bools],
    held_out: tuple[Sequence[Encoded], Bools],
    everything: tuple[Sequence[Encoded], Bools],
) -> Segment | None:
    """Return the best rule on the training rows, or None unless the held-out rows confirm it."""
    columns, second = training
    rule = RuleSearch(columns, places, second.astype(float)).between(second)
    if rule is None:
        return None

    def excess(columns: Sequence[Encoded], second: Bools) -> tuple[float, float, float]:
        inside = rule.holds(columns)
        before, after = float(inside[~second].mean()), float(inside[second].mean())
        spread = inside.std() / second.std() / np.sqrt(len(second))
        return before, after, (after - before) / (spread or np.inf)

    if excess(*held_out)[2] * np.sign(excess(*training)[2]) < 2:
        return None
    return Segment(rule.text, *excess(*everything)[:2])
