"""What changed in a column or a pair of columns, in plain words and their own units."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from gramless.columns import key
from gramless.columns.base import Encoded, Role
from gramless.columns.clauses import CLAUSE_LEVEL, Clause, Split, z_of_shares
from gramless.columns.number import Numbers
from gramless.common import wording
from gramless.common.types import Floats
from gramless.engine.schedule import each_column, in_parallel
from gramless.explain import fault, segments
from gramless.explain.change import Change, side_by_side
from gramless.explain.fault import Finding
from gramless.features.profile import Profile
from gramless.inference.compare.describing.effect import Effect
from gramless.inference.compare.describing.explanation import Explanation
from gramless.inference.compare.families.base import Link

UNEXPLAINED = "distribution changed, in a way that no single clause explains"
_MOST_CLAUSES = 3
_MOST_PAIRS = 20
"""The most clauses about one column, and the most pairs. Both were chosen to stay readable."""
_ROWS_FOR_A_PAIR = 30_000
"""The rows a side for a correlation. It is a round figure, with a standard error under 0.006."""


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


def column_changes(changed: Mapping[int, float], about: Explanation) -> list[ColumnChange]:
    """Describe the columns at these places, the surest first, and then the largest change first."""
    level = CLAUSE_LEVEL / max(len(changed), 1)
    splits = {place: about.split(place, level) for place in changed}
    each = each_column(lambda k: list(_clauses(about, k, splits[k])), [*changed], len(about.order))
    plain = dict(zip(changed, each, strict=True))
    strength = {place: max((abs(c.z) for c in plain[place]), default=0) for place in changed}
    ranked = sorted(changed, key=lambda place: (changed[place], -strength[place]))
    examined, dividers = ranked[: fault.MOST_EXAMINED], segments.dividers(about.columns)
    profiled = in_parallel(lambda place: _change(about.columns[place], splits[place]), examined)
    changes = side_by_side({one.after.column: one for one in profiled})

    def findings(place: int) -> list[Finding]:
        column = about.columns[place]
        if column.name not in changes:
            return _worth_saying(plain[place])
        return _with_a_fault(column, changes[column.name], splits[place], dividers, plain[place])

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


def _finding(clause: Clause) -> Finding:
    return Finding(clause.kind, clause.text, dict(clause.details))


def _worth_saying(clauses: Sequence[Clause]) -> list[Finding]:
    ranked = sorted(clauses, key=lambda clause: -abs(clause.z))
    return [_finding(one) for one in ranked if abs(one.z) >= abs(ranked[0].z) / 3]


def _change(column: Encoded, split: Split) -> Change:
    before, after = (
        Profile.of(column.name, column.column.take(rows)) for rows in (~split.second, split.second)
    )
    return Change(before, after, split.level, split.inflation)


def _with_a_fault(
    column: Encoded,
    change: Change,
    split: Split,
    dividers: Sequence[Encoded],
    plain: Sequence[Clause],
) -> list[Finding]:
    """Name the fault of the whole column, or of one segment. Failing that, say what moved."""
    named, finding = next(fault.matches(change), (None, None))
    is_whole = named is not None and not named.shows_in_every_row
    return (not is_whole and _in_a_segment(column, split, dividers)) or _said(finding, plain)


def _in_a_segment(column: Encoded, split: Split, dividers: Sequence[Encoded]) -> list[Finding]:
    """Return what can be said of one segment, if the other rows show next to no change."""
    others = {other.name: other for other in dividers if other.name != column.name}
    candidates = [
        one
        for other in others.values()
        for one in segments.of_two_samples(column, other, split.second)
    ]
    cells, whole = len(column.encoder.cells.counts), column.split(split.second).counts
    clear = max(split.bar(len(candidates) * cells), 1.1 * segments.largest_z(whole, column))
    found = segments.locate(candidates, clear, split.bar(cells))
    if found is None:
        return []
    rows = np.flatnonzero(segments.rows_of(others[found.column], found.value))
    part, second = column.take(rows), split.second[rows]
    own = replace(split, second=second, counts=part.split(second).counts)
    said = _said(fault.find(_change(part, own)), list(_of_values(part, own, split.inflation)))
    return [finding.within(found.segment) for finding in said]


def _said(finding: Finding | None, clauses: Sequence[Clause]) -> list[Finding]:
    """A fault accounts for all that moved, but for the values that are missing."""
    if finding is None:
        return _worth_saying(clauses)
    return [finding, *(_finding(clause) for clause in clauses if clause.kind == "missing")]


def pair_changes(
    links: Sequence[Link], about: Explanation, changed: Sequence[str]
) -> list[PairChange]:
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
            if any(key.is_identifier(encoded[k].name, encoded[k].column) for k in (a, b)):
                summary = "other values go together"  # Labels have no correlation.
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
    if isinstance(encoded.column, Numbers) and key.is_identifier(
        encoded.name, encoded.column.take(~split.second)
    ):
        encoded = encoded.column.as_categories().encoded(encoded.name)
        split = replace(split, counts=encoded.split(split.second).counts)
    if split.present.all() and present.all():
        yield from encoded.encoder.clauses(encoded.column, split)
