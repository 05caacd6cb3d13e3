"""A short rule for the rows in whose share the samples differ most."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gramless._types import Bools, Floats
from gramless.inference.compare import wording
from gramless.tables.columns import Numbers, Strings
from gramless.tables.encoding import CategoryEncoder, Encoded, TextEncoder

_MOST_CONDITIONS = 3
_QUANTILES = (0.5, 0.25, 0.75, 0.01, 0.025, 0.975, 0.99, *np.arange(1, 20) / 20)
_COARSE = 8
"""Of each column's conditions, how many of the first are tried in every pair."""


@dataclass(frozen=True)
class Segment:
    """A rule, and the share of each sample's held-out rows that it holds for."""

    rule: str
    before: float
    after: float


@dataclass(frozen=True)
class _Condition:
    place: int
    test: Literal["≥", "<", "=", "≠", "is missing", "mentions"]
    operand: float | str
    text: str

    def holds(self, columns: Sequence[Encoded]) -> Bools:
        column = columns[self.place].column
        if self.test == "is missing":
            return column.missing
        if isinstance(column, Strings):
            if self.test == "mentions":
                encoder = columns[self.place].encoder
                assert isinstance(encoder, TextEncoder)
                found = encoder.mentions(column)[:, [encoder.words.index(str(self.operand))]]
                return np.asarray(found.toarray()[:, 0] > 0)
            equal = np.append(column.levels == self.operand, False)[column.codes]
            return np.asarray(equal if self.test == "=" else ~equal & ~column.missing)
        compare = {"≥": np.greater_equal, "<": np.less, "=": np.equal}[self.test]
        return np.asarray(compare(column.values, self.operand))


def find(
    places: Sequence[int],
    training: tuple[Sequence[Encoded], Bools],
    held_out: tuple[Sequence[Encoded], Bools],
) -> Segment | None:
    """The best rule on the training rows, if the held-out rows bear it out."""
    columns, second = training
    target = (second - second.mean()).astype(np.float32) / np.float32(second.std())
    menus = [list(_conditions(columns[place], place, target)) for place in places]
    conditions = [condition for menu in menus for condition in menu]
    if not conditions:
        return None
    coarse = np.flatnonzero([turn < _COARSE for menu in menus for turn in range(len(menu))])
    table = np.array([condition.holds(columns) for condition in conditions], np.float32)
    rule = [conditions[k] for k in sorted(_search(table, coarse, target))]

    def excess(columns: Sequence[Encoded], second: Bools) -> tuple[float, float, float]:
        inside = np.all([condition.holds(columns) for condition in rule], axis=0)
        before, after = float(inside[~second].mean()), float(inside[second].mean())
        spread = inside.std() / second.std() / np.sqrt(len(second))
        return before, after, (after - before) / (spread or np.inf)

    before, after, z = excess(*held_out)
    if z * np.sign(excess(*training)[2]) < 2:
        return None
    return Segment(" and ".join(condition.text for condition in rule), before, after)


def _search(table: Floats, coarse: Sequence[int] | np.ndarray, target: Floats) -> list[int]:
    """Rows of `table` whose product best parts the samples. A longer rule must earn its length."""

    def chi2(moments: Floats, counts: Floats) -> Floats:
        return moments**2 / np.maximum(counts * (1 - counts / len(target)), 1)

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


def _conditions(encoded: Encoded, place: int, target: Floats) -> Iterator[_Condition]:
    column, encoder, name = encoded.column, encoded.encoder, wording.name(encoded.name)
    if column.missing.any():
        yield _Condition(place, "is missing", "", f"{name} is missing")
    if isinstance(encoder, CategoryEncoder):
        for turn, level in enumerate(encoder.cells.names[:40]):
            yield _Condition(place, "=", level, f"{name} = {wording.name(level)}")
            if turn < 3 < len(encoder.cells.names):
                yield _Condition(place, "≠", level, f"{name} ≠ {wording.name(level)}")
    elif isinstance(encoder, TextEncoder) and isinstance(column, Strings):
        mentions = encoder.mentions(column)
        telling = (target @ mentions) ** 2 / (np.ones(len(target)) @ mentions + 1)
        for word in (encoder.words[k] for k in np.argsort(-telling, kind="stable")[:4]):
            yield _Condition(place, "mentions", word, f"{name} has the word “{word}”")
    elif isinstance(column, Numbers):
        yield from _number_conditions(column, place, name)


def _number_conditions(column: Numbers, place: int, name: str) -> Iterator[_Condition]:
    present = column.values[np.isfinite(column.values)]
    distinct, counts = np.unique(present, return_counts=True)
    if len(distinct) > 2:
        cuts = np.quantile(present, _QUANTILES, method="lower").tolist()
        texts = wording.values(cuts, column.kind)
        # The rule is measured with its thresholds as they are printed.
        exact = cuts if column.kind == "time" else [float(t.replace(",", "")) for t in texts]
        for text, cut in dict(zip(texts, exact, strict=True)).items():
            yield _Condition(place, "≥", cut, f"{name} ≥ {text}")
            yield _Condition(place, "<", cut, f"{name} < {text}")
    for k in np.argsort(-counts, kind="stable")[:5]:
        if counts[k] > 2:
            number = float(distinct[k])
            yield _Condition(place, "=", number, f"{name} = {wording.value(number, column.kind)}")
