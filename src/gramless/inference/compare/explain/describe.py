"""What changed in a column or a pair of columns, in plain words and their own units."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import combinations
from typing import Any

import numpy as np

from gramless.columns import fault_words
from gramless.columns.base import Encoded, Role
from gramless.columns.clauses import CLAUSE_LEVEL, Clause, Split, z_of_shares
from gramless.common import wording
from gramless.common.types import Floats
from gramless.engine.schedule import in_parallel
from gramless.inference.compare.explain import faults, localise
from gramless.inference.compare.explain.effect import Effect
from gramless.inference.compare.explain.explanation import Explanation
from gramless.inference.compare.families.base import Link

UNEXPLAINED = "distribution changed, in a way that no single clause explains"
_MOST_CLAUSES = 3
_MOST_PAIRS = 20
"""The most clauses about one column, and the most pairs. Both were chosen to stay readable."""
_MOST_EXAMINED = 24
"""The changed columns that are searched for a fault. It is a round figure that bounds the time."""
_OF_ALL_ROWS = "capped", "rounded", "cut", "renamed", "repeats"
"""These faults show only in some values, and so would seem to lie in those values' segment."""
_ROWS_FOR_A_PAIR = 30_000
"""The rows a side for a correlation. It is a round figure, with a standard error under 0.006."""


@dataclass(frozen=True)
class Finding:
    """One statement about a column, which has passed a test of its own."""

    kind: str
    summary: str
    details: dict[str, Any]
    segment: dict[str, str] | None
    """The `column` and the `value` of the rows that it is about, or None if it is about all."""


@dataclass(frozen=True)
class ColumnChange:
    """A column whose own distribution changed, with a summary of the change in words."""

    column: str
    summary: str
    pvalue: float
    """The p-value, adjusted for the number of columns."""
    effect: Effect
    """How well this column alone tells the tables apart."""
    findings: list[Finding]


@dataclass(frozen=True)
class PairChange:
    """Two columns whose correlation changed, with a summary of the change in words."""

    columns: tuple[str, str]
    summary: str
    pvalue: float
    """The p-value, adjusted for the number of pairs."""
    effect: Effect
    """How well these two columns together tell the tables apart."""


def columns(changed: Mapping[int, float], about: Explanation) -> list[ColumnChange]:
    """Describe the columns at these places, the surest first, and then the largest change first."""
    level = CLAUSE_LEVEL / max(len(changed), 1)
    splits = {place: about.split(place, level) for place in changed}
    plain = {place: list(_clauses(about, place, splits[place])) for place in changed}
    strength = {place: max((abs(c.z) for c in plain[place]), default=0) for place in changed}
    ranked = sorted(changed, key=lambda place: (changed[place], -strength[place]))
    examined, dividers = ranked[:_MOST_EXAMINED], localise.dividers(about.columns)
    swaps = dict(_swaps(about, {place: splits[place] for place in examined}))

    def findings(place: int) -> list[Finding]:
        if place in examined and place not in swaps:
            return _with_a_fault(about.columns[place], splits[place], dividers, plain[place])
        return swaps.get(place) or _worth_saying(plain[place])

    def change(name: str) -> ColumnChange:
        each = (_worded(one, place, about) for place in places[name] for one in findings(place))
        said = list(each)[:_MOST_CLAUSES]
        summary = "; ".join(one.summary for one in said) or UNEXPLAINED
        effect = about.effect_of(places[name])
        return ColumnChange(name, summary, changed[places[name][0]], effect, said)

    places = defaultdict[str, list[int]](list)
    for place in ranked:
        places[about.pooled.owners[about.columns[place].name]].append(place)
    return list(in_parallel(change, list(places)))


def _worded(finding: Finding, place: int, about: Explanation) -> Finding:
    if about.columns[place].name not in about.pooled.stepped or finding.kind == "missing":
        return finding
    return replace(finding, summary=f"steps from row to row: {finding.summary}")


def _finding(clause: Clause, where: localise.Place | None = None) -> Finding:
    if where is None:
        return Finding(clause.kind, clause.text, dict(clause.details), None)
    # The figures are those of the segment, so it is named before them.
    fault, bracket, figures = clause.text.partition(" (")
    text = f"{fault} {fault_words.where(where.column, where.level)}{bracket}{figures}"
    segment = {"column": where.column, "value": where.level}
    return Finding(clause.kind, text, dict(clause.details), segment)


def _worth_saying(clauses: Sequence[Clause], where: localise.Place | None = None) -> list[Finding]:
    ranked = sorted(clauses, key=lambda clause: -abs(clause.z))
    return [_finding(one, where) for one in ranked if abs(one.z) >= abs(ranked[0].z) / 3]


def _fault(column: Encoded, split: Split) -> Clause | None:
    return faults.find(column.column.take(~split.second), column.column.take(split.second), split)


def _with_a_fault(
    column: Encoded, split: Split, dividers: Sequence[Encoded], plain: Sequence[Clause]
) -> list[Finding]:
    """Name the fault of the whole column, or of one segment. Failing that, say what moved."""
    fault, where, clauses = _fault(column, split), None, plain
    of_all_rows = fault and fault.kind in _OF_ALL_ROWS
    if not of_all_rows and (place := localise.find(column, dividers, split)):
        part, second = column.take(np.flatnonzero(place.rows)), split.second[place.rows]
        own = replace(split, second=second, counts=part.split(second).counts)
        within, moved = _fault(part, own), list(_of_values(part, own, split.inflation))
        if within or moved:
            fault, where, clauses = within, place, moved
    if fault is None or _is_due_to_a_fill(fault, clauses):
        return _worth_saying(clauses, where)
    missing = [clause for clause in clauses if clause.kind == "missing"]
    return [_finding(clause, where) for clause in (fault, *missing)]


def _is_due_to_a_fill(fault: Clause, clauses: Sequence[Clause]) -> bool:
    """Rows that share one value also repeat, and move the others a little."""
    strongest = max(clauses, key=lambda clause: abs(clause.z), default=None)
    if strongest is None or strongest.kind != "filled":
        return False
    if fault.kind == "repeats":
        lost = (fault.details["before"] - fault.details["after"]) / fault.details["rows"]
        return bool(strongest.details["after"] - strongest.details["before"] > lost / 3)
    return fault.kind in ("factor", "shift") and abs(fault.z) <= abs(strongest.z)


def _swaps(about: Explanation, splits: Mapping[int, Split]) -> Iterator[tuple[int, list[Finding]]]:
    """Yield the columns whose old values each pass for the new values of the other."""

    @cache
    def side(place: int, second: bool) -> Any:
        rows = np.flatnonzero(about.second == second)
        return about.columns[place].column.take(rows[:: len(rows) // 5000 + 1])

    def passes(old: int, new: int) -> bool:
        return faults.passes_for(side(old, False), side(new, True), splits[new])

    for a, b in combinations(splits, 2):
        if passes(a, b) and passes(b, a) and not passes(a, a) and not passes(b, b):
            for one, other in (a, about.columns[b].name), (b, about.columns[a].name):
                yield one, [Finding("swapped", fault_words.swapped(other), {"with": other}, None)]


def pairs(links: Sequence[Link], about: Explanation, changed: Sequence[str]) -> list[PairChange]:
    """Describe the pairs whose correlation changed, the largest change first.

    A column that changed also shifts its correlations a little, so its pairs must move by 0.1.
    """
    rng, encoded, second = np.random.default_rng(0), about.columns, about.second
    sides = [rng.permutation(np.flatnonzero(side))[:_ROWS_FOR_A_PAIR] for side in (~second, second)]

    @cache
    def samples(place: int) -> list[Floats]:
        return [_known_features(encoded[place].take(np.sort(rows))) for rows in sides]

    found: dict[tuple[str, str], tuple[float, str, Link]] = {}
    for link in links:
        (a, f), (b, g), _ = link
        names = encoded[a].name, encoded[b].name
        if names in found or len(found) == 2 * _MOST_PAIRS:
            continue
        before, after = (
            _correlation(u[f], v[g]) for u, v in zip(samples(a), samples(b), strict=True)
        )
        if abs(after - before) >= (0.1 if set(names) & set(changed) else 0.005):
            plain = wording.name(names[0]), wording.name(names[1])
            what = (
                encoded[a].encoder.describe(f, plain[0]),
                encoded[b].encoder.describe(g, plain[1]),
            )
            of = "" if what == plain else f", of {what[0]} with {what[1]}"
            digits = 2 if abs(after - before) > 0.03 else 3
            summary = f"correlation {before:+.{digits}f} → {after:+.{digits}f}{of}"
            found[names] = abs(after - before), summary, link
    largest = sorted(found.items(), key=lambda entry: -entry[1][0])[:_MOST_PAIRS]
    about.links.update((names, link) for names, (*_, link) in largest)
    places = [[link.first[0], link.second[0]] for _, (*_, link) in largest]
    effects = in_parallel(partial(about.effect_of, related=True), places)
    return [
        PairChange(names, summary, link.pvalue, effect)
        for (names, (_, summary, link)), effect in zip(largest, effects, strict=True)
    ]


def _known_features(column: Encoded) -> Floats:
    """Return an array (features, rows), with NaN where a missing value was filled in."""
    flags = np.array(column.encoder.roles)[:, None] == Role.FLAG
    return np.where(flags | (column.cells > 0), column.features().T, np.float32("nan")).copy("C")


def _correlation(u: Floats, v: Floats) -> float:
    """Return Pearson's r over the rows that have both values, or NaN if it can't be told."""
    known = ~np.isnan(u + v)
    u, v = u[known], v[known]
    return float(np.corrcoef(u, v)[0, 1]) if len(u) > 3 and np.ptp(u) and np.ptp(v) else np.nan


def _clauses(about: Explanation, place: int, split: Split) -> Iterator[Clause]:
    return _of_values(about.columns[place], split, about.inflation(place, missing=True))


def _of_values(encoded: Encoded, split: Split, inflation_of_missing: float) -> Iterator[Clause]:
    z = z_of_shares(split.shares[:, :1], split.sizes)[0]
    if abs(z) > replace(split, inflation=inflation_of_missing).bar():
        before, after = split.shares[:, 0].tolist()
        text = f"missing {wording.shares(before, after)}"
        yield Clause(z, text, "missing", {"before": before, "after": after})
    present = np.bincount(split.second[encoded.cells > 0], minlength=2)
    if split.present.all() and present.all():
        yield from encoded.encoder.clauses(encoded.column, split)
