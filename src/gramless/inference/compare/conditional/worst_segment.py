"""The search for a short rule that picks out the rows on which a model lost most."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.types import Bools, Floats, Ints
from gramless.explain.impact.regression import association
from gramless.explain.impact.scorer import ModelScorer
from gramless.explain.rules import Rule, RuleSearch

_SEARCHED_ROWS, _SEARCHED_COLUMNS = 32_768, 16
"""The rows and the columns that are searched. Both are round figures that bound the time."""
_SURE = 2.6
"""Held-out rows confirm a rule by chance, at this z-score, in under one run of a hundred."""


@dataclass(frozen=True)
class LossSegment:
    rule: str
    share: float
    """The share of the rows of `after` that the rule holds for."""
    share_of_loss: float
    """The share of the rise in the mean loss that comes from such rows."""
    before: float | None
    after: float | None
    """The metric of such rows, if it is defined. Without a target, `after` is the expected one."""


class ScoredRows(NamedTuple):
    """The rows of each table that can be scored, and arrays over all the pooled rows."""

    old: Ints
    new: Ints
    outcomes: Floats
    fitted: Floats
    guess: Floats
    has_target: bool


def find(
    columns: Sequence[Encoded], scored: ScoredRows, scorer: ModelScorer, bins: Ints
) -> LossSegment | None:
    """Search the rows of half of the `bins`, and return the rule if the others confirm it."""
    old, new, outcomes, fitted, guess, has_target = scored
    latest = outcomes if has_target else fitted
    usual = scorer.losses(fitted[old], guess[old])
    # These add up to the change in the mean loss. The old rows' own luck is left out.
    parts = [
        (usual.mean() - usual) / len(old),
        (scorer.losses(latest[new], guess[new]) - usual.mean()) / len(new),
    ]
    rows, shares = np.r_[old, new], np.concatenate(parts)
    held_out = bins[rows] % 2 == 1
    searched = np.flatnonzero(~held_out)[:: len(rows) // (2 * _SEARCHED_ROWS) + 1]
    if not (rule := _search(columns, rows[searched], shares[searched])):
        return None

    inside = rule.holds(columns)[rows]
    second = np.arange(len(rows)) >= len(old)
    excess = np.bincount(bins[rows][held_out], (shares * (inside - inside.mean()))[held_out])[1::2]
    if excess.sum() <= _SURE * np.sqrt(len(excess)) * excess.std() or shares.sum() <= 0:
        return None

    def metric(side: Bools, of: Floats) -> float | None:
        own = rows[inside & side]
        return None if np.isnan(found := scorer.value(scorer.sums(of[own], guess[own]))) else found

    return LossSegment(
        rule.text,
        float(inside[second].mean()),
        float(shares[inside].sum() / shares.sum()),
        metric(~second, outcomes),
        metric(second, latest),
    )


def _search(columns: Sequence[Encoded], rows: Ints, shares: Floats) -> Rule | None:
    """Return the rule under which the shares of the loss are most clearly high."""
    if not len(rows) or not shares.std():
        return None
    strengths = np.array([association(column, rows, shares) for column in columns])
    places = np.argsort(-strengths, kind="stable")[:_SEARCHED_COLUMNS].tolist()
    return RuleSearch([column.take(rows) for column in columns], places, shares).highest()
