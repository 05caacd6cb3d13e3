"""How one column changed, in rows whose old and new values are both known."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gramless.columns import fault_words
from gramless.columns.base import Column
from gramless.columns.category import Categories
from gramless.columns.duration import Durations
from gramless.columns.number import Numbers
from gramless.columns.vector import Vectors
from gramless.common import privacy, wording
from gramless.common.types import Bools, Floats

_MOST = 0.8
"""A rule must hold for this share of the changed values. The others may be rounded or edited."""
_FEWEST_FOR_A_RULE = 3
"""Any two changes of a number have some factor or shift nearly in common too often."""
_SINGLE_PRECISION = 1e-5
"""Vectors are mostly computed in single precision, in which a long sum keeps five digits."""
_CLOSE = 0.1
"""A factor or a shift fits a value if it leaves this share of the value's change, as rounding does.
"""
_EXACT = 0.02
"""Where only their ranks pair the values, the fit must be this close. Two samples of under some
thousands of rows differ by more."""
_SLIGHT = 0.3
"""Values that moved by less than this share of their spread keep a correlation of 0.95 with the
old ones. They are the same values with noise, and no new measurement."""
_SAME_BY_CHANCE = 0.02
"""Values that are drawn afresh may pass for the old ones in another order this often, at most."""


class Rule(NamedTuple):
    """What turned the old values into the new ones, as a kind of finding and in words."""

    kind: str
    text: str
    details: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Edit:
    """The values of one column that changed, in rows that both tables have."""

    column: str
    old: Column
    new: Column
    rule: Rule | None
    rows: int
    """The rows in which the column changed. Of many, `old` and `new` may hold only a sample."""
    share: float
    """The share of the first table's rows that those are."""
    segment: dict[str, str] | None

    @property
    def summary(self) -> str:
        what = self.rule.text if self.rule else "changed"
        where = f" {fault_words.where(*self.segment.values())}" if self.segment else ""
        rows = "about " * (self.rows > len(self.old)) + wording.counted(self.rows, "row")
        return f"{what}{where}, in {rows} ({wording.percent(self.share)})"


def differ(old: Column, new: Column, usual: Column) -> Bools | bool:
    """Return which numbers differ by more than the errors of arithmetic and of printing."""
    if isinstance(old, Vectors) and isinstance(new, Vectors):
        size = np.fmax.reduce(np.abs(old.values), axis=1, keepdims=True, initial=0)
        with np.errstate(invalid="ignore", over="ignore"):
            moved = np.abs(new.values - old.values) > _SINGLE_PRECISION * size
        return np.asarray((moved | (np.isnan(old.values) != np.isnan(new.values))).any(axis=1))
    if old.scalars is None or new.scalars is None or usual.scalars is None:
        return True
    finite = usual.scalars[np.abs(usual.scalars) < 1e150].astype(float)
    spread = float(np.median(np.abs(finite - np.median(finite)))) if len(finite) else 0.0
    # pandas writes ten decimals to JSON, and a spreadsheet keeps fifteen digits.
    noise = max(1e-9 * spread, min(1e-10, 1e-3 * spread))
    with np.errstate(invalid="ignore", over="ignore"):
        whole = (old.scalars == np.floor(old.scalars)) & (new.scalars == np.floor(new.scalars))
        return np.asarray(whole | ~np.isclose(old.scalars, new.scalars, rtol=1e-12, atol=noise))


def rule_of(old: Column, new: Column, usual: Column) -> Rule | None:
    """Return the plainest rule that turns most of the old values into the new ones."""
    if new.missing.mean() >= _MOST:
        return Rule("missing", "became missing", {})
    if len(old) < _FEWEST_FOR_A_RULE:
        return None
    if isinstance(old, Numbers) and isinstance(new, Numbers):
        return next(_of_numbers(old, new), None)
    if isinstance(old, Categories) and isinstance(new, Categories):
        known = usual.levels[usual.counts > 0] if isinstance(usual, Categories) else ()
        return next(_of_labels(old, new, set(known)), None)
    return None


def _commonest(values: Any) -> tuple[int, int]:
    """Return a row that has the commonest value, and how many have it."""
    _, first, counts = np.unique(values, return_index=True, return_counts=True)
    return int(first[counts.argmax()]), int(counts.max())


def _filled(new: Column) -> Iterator[Rule]:
    row, count = _commonest(new.identities())
    if count >= _MOST * len(new):
        value = privacy.shown(new.show(row), count)
        yield Rule("filled", fault_words.filled(wording.name(value)), {"value": value})


def _of_numbers(old: Numbers, new: Numbers) -> Iterator[Rule]:
    known = (np.abs(old.values) < 1e150) & (np.abs(new.values) < 1e150)
    x, y = old.values[known].astype(float), new.values[known].astype(float)
    if len(x) < _MOST * len(old):
        yield from _filled(new)
        return
    for rule in _filled(new):
        limit = y[_commonest(y)[0]]
        for upper in (side for side in (True, False) if np.all((x > limit) == side)):
            # Values that were filled in lay anywhere, and those that were capped lay just beyond.
            if np.abs(x - limit).min() < np.ptp(x) / 4 and limit:
                text = fault_words.capped(rule.details["value"], upper)
                yield Rule("capped", text, {"upper" if upper else "lower": rule.details["value"]})
        yield rule
    if old.kind != "time":
        yield from _rounded(x, y)
    yield from _moved(x, y, old)
    yield from _shuffled(x, y)
    moves = y - x
    if np.abs(moves).mean() < _SLIGHT * np.abs(x - np.median(x)).mean():
        size = _amount(float(np.median(np.abs(moves))), old)
        yield Rule("noise", f"moved by about {size}", {})


def _rounded(x: Floats, y: Floats) -> Iterator[Rule]:
    furthest = np.abs(y - x).max()
    for step in (10.0 ** np.floor(np.log10(furthest)) * np.array([50, 10, 5, 2.5, 1])).tolist():
        on_the_grid = [np.abs(v / step - np.round(v / step)) < 1e-6 for v in (x, y)]
        if step / 20 < furthest < step and on_the_grid[1].all() and not on_the_grid[0].any():
            down = bool(np.all(np.abs(y) < np.abs(x)) and furthest > 0.501 * step)
            yield Rule("rounded", fault_words.rounded(step, down), {"step": step})


def _moved(x: Floats, y: Floats, column: Numbers) -> Iterator[Rule]:
    """Yield a shift or a factor, whichever fits better, if it fits."""
    amount, rules = float(np.median(y - x)), []
    text = fault_words.shift(_amount(abs(amount), column), amount > 0)
    rules.append((np.abs(y - x - amount), Rule("shift", text, {"amount": amount})))
    if column.kind != "time" and x.any() and (ratio := float(np.median(y[x != 0] / x[x != 0]))):
        text = fault_words.factor(ratio) if ratio > 0 else f"multiplied by about {ratio:.3g}"
        rules.append((np.abs(y - x * ratio), Rule("factor", text, {"factor": ratio})))
    errors, rule = min(rules, key=lambda pair: float(np.quantile(pair[0], _MOST)))
    if np.mean(errors <= _CLOSE * np.abs(y - x)) >= _MOST:
        yield rule


def _amount(size: float, column: Numbers) -> str:
    return (Durations if column.kind == "time" else column).write(float(f"{size:.3g}"), 3)


def _of_labels(old: Categories, new: Categories, known: Collection[str]) -> Iterator[Rule]:
    x, y = (np.append(side.levels, "")[side.codes] for side in (old, new))

    def holds(change: Callable[[str], str]) -> bool:
        return bool(np.mean([change(a) == b for a, b in zip(x[:1000], y, strict=False)]) >= _MOST)

    for case in "upper", "lower", "title":
        if holds(getattr(str, case)):
            yield Rule("case", fault_words.recased(case), {"to": case})
    length = max(map(len, y))
    if holds(lambda text: text[:length].strip()):
        yield Rule("cut", fault_words.cut(length), {"length": length})
    (row, count), (other, others) = _commonest(old.codes), _commonest(new.codes)
    if min(count, others) >= _MOST * len(x) and x[row]:
        before, after = privacy.shown(x[row], count), privacy.shown(y[other], others)
        text = f"{wording.name(after)} in place of {wording.name(before)}"
        text = text if y[other] in known else f"new {new.noun} {text}"
        yield Rule("renamed", text, {"before": before, "after": after})
    yield from _filled(new)
    yield from _shuffled(x, y)
    # Labels that are drawn afresh would go several ways, unless one label has most of the rows.
    ways, labels = len(set(zip(x, y, strict=True))), len(set(x))
    if ways == labels == len(set(y)) and 2 < labels <= len(x) / 4 and 2 * count < len(x):
        yield Rule("renamed", f"{labels:,} labels are replaced by others", {"labels": labels})


def fits_exactly(x: Floats, y: Floats) -> bool:
    """Return whether one factor or one shift turns most of x into y, but for rounding."""
    with np.errstate(all="ignore"):
        guesses = x + np.median(y - x), x * np.median(y / x)
        return any(np.mean(np.abs(y - own) < _EXACT * np.abs(y - x)) >= _MOST for own in guesses)


def _shuffled(x: Any, y: Any) -> Iterator[Rule]:
    """Yield a shuffle if the values are the same ones, and too varied to be so by chance."""
    counts = np.unique(x, return_counts=True)[1]
    # Each count but one would have to match, which it does about once in √(4π count) draws.
    chance = -np.log(4 * np.pi * np.sort(counts)[:-1]).sum() / 2
    if chance < np.log(_SAME_BY_CHANCE) and np.array_equal(np.sort(x), np.sort(y)):
        yield Rule("shuffled", "moved to other rows", {})
