"""The search for a short rule that picks out rows whose share differs between the samples."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from gramless.columns.base import Condition, Encoded
from gramless.common import wording
from gramless.common.types import Bools, Floats

_MOST_CONDITIONS = 3
"""The most conditions in a rule, chosen by judgement so that the rule stays readable."""
WIDEST = 0.55
"""A rule holds for no more of the rows. It is above a half for a table that changed as a whole."""
_CONDITIONS_TO_PAIR = 8
"""The first so many conditions of each column are tried in every pair of conditions. It is a round
figure, as the cost is quadratic in it.
"""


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
    target = (second - second.mean()).astype(np.float32) / np.float32(second.std())
    menus = [[(place, c) for c in conditions_on(columns[place], target)] for place in places]
    conditions = [condition for menu in menus for condition in menu]
    if not conditions:
        return None
    coarse = np.flatnonzero(
        [turn < _CONDITIONS_TO_PAIR for menu in menus for turn in range(len(menu))]
    )
    table = np.array([c.holds(columns[place].column) for place, c in conditions], np.float32)
    chosen = _search(table, coarse, target)
    equalities = [k for k, (_, c) in enumerate(conditions) if " = " in c.text]
    rule = [
        conditions[k]
        for k in sorted(
            _with_its_source(table, chosen, equalities, second, [p for p, _ in conditions])
        )
    ]

    def excess(columns: Sequence[Encoded], second: Bools) -> tuple[float, float, float]:
        inside = np.all([c.holds(columns[place].column) for place, c in rule], axis=0)
        before, after = float(inside[~second].mean()), float(inside[second].mean())
        spread = inside.std() / second.std() / np.sqrt(len(second))
        return before, after, (after - before) / (spread or np.inf)

    if excess(*held_out)[2] * np.sign(excess(*training)[2]) < 2:
        return None
    before, after, _ = excess(*everything)
    return Segment(" and ".join(condition.text for _, condition in rule), before, after)


def _search(table: Floats, coarse: Sequence[int] | np.ndarray, target: Floats) -> list[int]:
    """Return the conditions, as rows of `table`, that together separate the samples best.

    A longer rule is taken only if its χ² is clearly higher.
    """

    low, high = float(target.min()), float(target.max())
    after = np.count_nonzero(target > 0)

    def shared(moments: Floats, counts: Floats) -> Floats:
        """Return the mean of the shares of the two samples that a rule holds for."""
        inside = (moments - low * counts) / (high - low)
        return np.asarray((inside / after + (counts - inside) / (len(target) - after)) / 2)

    def chi2(moments: Floats, counts: Floats) -> Floats:
        found = moments**2 / np.maximum(counts * (1 - counts / len(target)), 1)
        # A rule and its complement score alike, and it is the fewer rows that came or went.
        return np.asarray(
            found * np.where(shared(moments, counts) > WIDEST, 0.0, np.where(moments > 0, 1, 0.98))
        )

    def best_with(others: list[int]) -> tuple[float, int]:
        inside = table[others].prod(axis=0)
        found = chi2(table @ (inside * target), table @ inside)
        return float(found.max()), int(found.argmax())

    def polished(rule: list[int]) -> tuple[float, list[int]]:
        for _ in range(2 * len(rule)):
            score, newest = best_with(rule[1:])
            rule = [*rule[1:], newest]
        return score, rule

    best, rule = polished([0])
    # A broken relation shows in no condition alone, so pairs are searched in full.
    some = table[coarse]
    pairs = chi2((some * target) @ some.T, some @ some.T)
    starts = [[0, *rule], [int(coarse[k]) for k in divmod(int(pairs.argmax()), len(pairs))]]
    for _ in range(_MOST_CONDITIONS - 1):
        score, longer = max(map(polished, starts))
        if score < 1.1 * best + 2 * np.log(len(table)):
            break
        best, rule, starts = score, longer, [[0, *longer]]
    return rule


def _with_its_source(
    table: Floats, rule: list[int], equalities: Sequence[int], second: Bools, places: Sequence[int]
) -> list[int]:
    """Add a condition such as `carrier = WN` if nearly all the rows that came or went meet it."""
    inside = np.asarray(table[rule].all(axis=0))
    grew = inside[second].mean() > inside[~second].mean()
    rows, used = inside & (second == grew), {places[k] for k in rule}
    others = [k for k in equalities if places[k] not in used]
    if (
        len(rule) == _MOST_CONDITIONS
        or not others
        or used & {places[k] for k in rule if k in equalities}
        or rows.sum() < 10
    ):
        return rule
    met, usual = table[others][:, rows].mean(axis=1), table[others].mean(axis=1)
    best = int(np.argmin(np.where(met > 0.95, usual, 1)))
    return [*rule, others[best]] if met[best] > 0.95 and usual[best] < 0.5 else rule


def conditions_on(encoded: Encoded, target: Floats) -> Iterator[Condition]:
    name = wording.name(encoded.name)
    if encoded.column.missing.any():
        yield Condition(f"{name} is missing", attrgetter("missing"))
    yield from encoded.encoder.conditions(encoded.column, name, target)
