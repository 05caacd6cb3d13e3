"""What changed in a column or a pair of columns, in plain words and their own units."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from gramless import _wording
from gramless._types import Bools, Floats
from gramless.columns.base import Encoded, Role
from gramless.columns.clauses import WORTH_SAYING, Clause, z_of_shares
from gramless.inference.compare.families.base import Link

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


@dataclass(frozen=True)
class PairChange:
    """Two columns whose correlation changed, with a summary of the change in words."""

    columns: tuple[str, str]
    summary: str
    pvalue: float
    """The p-value, adjusted for the number of pairs."""


def columns(
    changed: Sequence[tuple[Encoded, float]], second: Bools, owners: Mapping[str, str]
) -> list[ColumnChange]:
    """Describe each column, the surest first, and of equally sure ones the largest change first."""
    found, pvalues = defaultdict[str, list[Clause]](list), dict[str, float]()
    for column, pvalue in changed:
        found[name := owners[column.name]] += _clauses(column, second)
        pvalues[name] = min(pvalue, pvalues.get(name, 1))
    ranked = []
    for name, pvalue in pvalues.items():
        clauses = sorted(found[name], key=lambda clause: -abs(clause.z))
        strongest = abs(clauses[0].z) if clauses else 0.0
        least = min(max(WORTH_SAYING, strongest / 3), strongest)
        said = [text for z, text in clauses[:_MOST_CLAUSES] if abs(z) >= least]
        ranked.append(
            (
                pvalue,
                -strongest,
                ColumnChange(name, "; ".join(said) or "distribution changed", pvalue),
            )
        )
    return [change for *_, change in sorted(ranked, key=lambda entry: entry[:2])]


def pairs(
    links: Sequence[Link], encoded: Sequence[Encoded], second: Bools, changed: Sequence[str]
) -> list[PairChange]:
    """Describe the pairs whose correlation changed, the largest change first.

    A column that changed also shifts its correlations a little, so its pairs must move by 0.1.
    """
    rng = np.random.default_rng(0)
    sides = [rng.permutation(np.flatnonzero(side))[:_ROWS_FOR_A_PAIR] for side in (~second, second)]

    @cache
    def samples(place: int) -> list[Floats]:
        return [_known_features(encoded[place].take(np.sort(rows))) for rows in sides]

    found: dict[tuple[str, str], tuple[float, PairChange]] = {}
    for (a, f), (b, g), pvalue in links:
        names = encoded[a].name, encoded[b].name
        if names in found or len(found) == 2 * _MOST_PAIRS:
            continue
        before, after = (
            _correlation(u[f], v[g]) for u, v in zip(samples(a), samples(b), strict=True)
        )
        if abs(after - before) >= (0.1 if set(names) & set(changed) else 0.005):
            plain = _wording.name(names[0]), _wording.name(names[1])
            what = (
                encoded[a].encoder.describe(f, plain[0]),
                encoded[b].encoder.describe(g, plain[1]),
            )
            of = "" if what == plain else f", of {what[0]} with {what[1]}"
            digits = 2 if abs(after - before) > 0.03 else 3
            summary = f"correlation {before:+.{digits}f} → {after:+.{digits}f}{of}"
            found[names] = abs(after - before), PairChange(names, summary, pvalue)
    return [change for _, change in sorted(found.values(), key=lambda e: -e[0])[:_MOST_PAIRS]]


def _known_features(column: Encoded) -> Floats:
    """Return an array (features, rows), with NaN where a missing value was filled in."""
    flags = np.array(column.encoder.roles)[:, None] == Role.FLAG
    return np.where(flags | (column.cells > 0), column.features().T, np.float32("nan")).copy("C")


def _correlation(u: Floats, v: Floats) -> float:
    """Return Pearson's r over the rows that have both values, or NaN if it can't be told."""
    known = ~np.isnan(u + v)
    u, v = u[known], v[known]
    return float(np.corrcoef(u, v)[0, 1]) if len(u) > 3 and np.ptp(u) and np.ptp(v) else np.nan


def _clauses(encoded: Encoded, second: Bools) -> Iterator[Clause]:
    split = encoded.split(second)
    if split.counts[:, 0].any():
        z = z_of_shares(split.shares[:, :1], split.sizes)[0]
        yield Clause(z, f"missing {_wording.shares(*split.shares[:, 0])}")
    if split.present.all():
        yield from encoded.encoder.clauses(encoded.column, split)
