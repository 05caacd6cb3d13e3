"""The search for a short rule, such as `age ≥ 40 and plan = plus`, that picks out some rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from gramless.columns import key
from gramless.columns.base import Condition, Encoded
from gramless.common import privacy, wording
from gramless.common.types import Bools, Floats
from gramless.features.regression import standardised

_MOST_CONDITIONS = 3
"""The most conditions in a rule, chosen by judgement so that the rule stays readable."""
_WIDEST = 0.55
"""A rule holds for no more of the rows. It is above a half for a table that changed as a whole."""
_CONDITIONS_TO_PAIR = 8
"""The first so many conditions of each column are tried in every pair of conditions. It is a round
figure, as the cost is quadratic in it.
"""
_BETTER = 1.1
"""A longer rule must raise χ² by this factor, on top of what the best of many gains by chance."""
_LOW_TARGET = 0.98
"""A rule and its complement have one χ². This weight on a low target breaks the tie."""


@dataclass(frozen=True)
class Rule:
    """Some conditions that all hold, each on the column at one place."""

    conditions: list[tuple[int, Condition]]

    @property
    def text(self) -> str:
        return " and ".join(condition.text for _, condition in self.conditions)

    def holds(self, columns: Sequence[Encoded]) -> Bools:
        each = [condition.holds(columns[place].column) for place, condition in self.conditions]
        return np.asarray(np.all(each, axis=0))


class RuleSearch:
    """A search for the rule under which the mean of a target stands out most, by its χ²."""

    def __init__(self, columns: Sequence[Encoded], places: Sequence[int], target: Floats) -> None:
        """The conditions are on the `columns` at these `places`. The target must vary."""
        self._target = standardised(target).astype(np.float32)
        menus = [list(_conditions_on(columns[place], self._target)) for place in places]
        self._conditions = [
            (place, one) for place, menu in zip(places, menus, strict=True) for one in menu
        ]
        turns = np.array([turn for menu in menus for turn in range(len(menu))], int)
        self._paired = np.flatnonzero(turns < _CONDITIONS_TO_PAIR)
        masks = [one.holds(columns[place].column) for place, one in self._conditions]
        self._table = np.array(masks, np.float32).reshape(len(masks), len(target))

    def between(self, second: Bools) -> Rule | None:
        """Return the rule whose share differs most between two samples, which the target marks."""
        weights = np.where(second, 0.5 / second.sum(), 0.5 / (~second).sum())
        chosen = self._best(weights, _LOW_TARGET, fewest_rows=1)
        return self._rule(self._with_its_source(chosen, second)) if chosen else None

    def highest(self) -> Rule | None:
        """Return the rule under which the target is most clearly high."""
        weights = np.full(len(self._target), 1 / len(self._target))
        chosen = self._best(weights, 0, privacy.FEWEST_ROWS)
        return self._rule(chosen) if chosen else None

    def _rule(self, chosen: Sequence[int]) -> Rule:
        return Rule([self._conditions[k] for k in sorted(chosen)])

    def _best(self, weights: Floats, low_target: float, fewest_rows: int) -> list[int]:
        """Return the conditions of the best rule. Its width is the sum of its rows' `weights`."""
        table, rows = self._table, len(self._target)
        if not len(table):
            return []
        summed = np.stack([self._target, np.ones(rows), weights]).astype(np.float32)

        def chi2(moments: Floats, counts: Floats, widths: Floats) -> Floats:
            found = moments**2 / np.maximum(counts * (1 - counts / rows), 1)
            allowed = (widths <= _WIDEST) & (counts >= fewest_rows)
            return np.asarray(found * allowed * np.where(moments > 0, 1, low_target))

        def polished(rule: list[int]) -> tuple[float, list[int]]:
            """Replace each condition in turn by the best one beside the others, twice over."""
            for _ in range(2 * len(rule)):
                found = chi2(*(table @ own for own in summed * table[rule[1:]].prod(axis=0)))
                rule = [*rule[1:], int(found.argmax())]
            return float(found.max()), rule

        best, rule = polished([0])
        # A broken relation shows in no condition alone, so pairs are searched in full.
        some = table[self._paired]
        pairs = chi2(*((some * own) @ some.T for own in summed))
        pair = self._paired[list(divmod(int(pairs.argmax()), len(pairs)))].tolist()
        starts = [[0, *rule], pair]
        for _ in range(_MOST_CONDITIONS - 1):
            score, longer = max(map(polished, starts))
            if score < _BETTER * best + 2 * np.log(len(table)):
                break
            best, rule, starts = score, longer, [[0, *longer]]
        return rule if best > 0 else []

    def _with_its_source(self, rule: list[int], second: Bools) -> list[int]:
        """Add a condition such as `carrier = WN` if nearly all rows that came or went meet it."""
        inside = np.asarray(self._table[rule].all(axis=0))
        grew = inside[second].mean() > inside[~second].mean()
        rows, used = inside & (second == grew), {self._conditions[k][0] for k in rule}
        equalities = [k for k, (_, one) in enumerate(self._conditions) if _is_equality(one)]
        others = [k for k in equalities if self._conditions[k][0] not in used]
        has_room = len(rule) < _MOST_CONDITIONS and not set(rule) & set(equalities)
        if not (has_room and others) or rows.sum() < privacy.FEWEST_ROWS:
            return rule
        met, usual = self._table[others][:, rows].mean(axis=1), self._table[others].mean(axis=1)
        best = int(np.argmin(np.where(met > 0.95, usual, 1)))
        return [*rule, others[best]] if met[best] > 0.95 and usual[best] < 0.5 else rule


def _conditions_on(encoded: Encoded, target: Floats) -> Iterator[Condition]:
    name = wording.name(encoded.name)
    if encoded.column.missing.any():
        yield Condition(f"{name} is missing", attrgetter("missing"))
    found = encoded.encoder.conditions(encoded.column, name, target)
    yield from (
        filter(_is_equality, found) if key.is_identifier(encoded.name, encoded.column) else found
    )


def _is_equality(condition: Condition) -> bool:
    return " = " in condition.text
