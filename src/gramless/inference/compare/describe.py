"""What changed in a column or a pair of columns, in plain words and their own units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np

from gramless._types import Bools, Floats, Ints
from gramless.inference.compare import wording
from gramless.inference.compare.families import Link
from gramless.tables.cells import Categories, Intervals
from gramless.tables.columns import Numbers, Strings, Vectors
from gramless.tables.encoding import Encoded, Role, TextEncoder, VectorEncoder

_Clause: TypeAlias = tuple[float, str]
"""A z-score, which only picks the clauses worth saying, and the words."""
_WORTH_SAYING = 3.0
_MOST_CLAUSES = 3
_MOST_PAIRS = 20
_ROWS_FOR_A_PAIR = 30_000


@dataclass(frozen=True)
class ColumnChange:
    column: str
    summary: str
    pvalue: float
    """Adjusted for the number of columns."""


@dataclass(frozen=True)
class PairChange:
    columns: tuple[str, str]
    summary: str
    pvalue: float
    """Adjusted for the number of pairs."""


def columns(changed: Sequence[tuple[Encoded, float]], second: Bools) -> list[ColumnChange]:
    """Each column with its p-value, the surest first, and of equally sure ones the largest."""
    ranked = []
    for column, pvalue in changed:
        clauses = sorted(_clauses(column, second), key=lambda clause: -abs(clause[0]))
        strongest = abs(clauses[0][0]) if clauses else 0.0
        least = min(max(_WORTH_SAYING, strongest / 3), strongest)
        said = [text for z, text in clauses[:_MOST_CLAUSES] if abs(z) >= least]
        change = ColumnChange(column.name, "; ".join(said) or "distribution changed", pvalue)
        ranked.append((pvalue, -strongest, change))
    return [change for *_, change in sorted(ranked, key=lambda entry: entry[:2])]


def pairs(
    links: Sequence[Link], encoded: Sequence[Encoded], second: Bools, changed: Sequence[str]
) -> list[PairChange]:
    """The largest first. Left out are the nudges that a changed column gives its correlations."""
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
            plain = wording.name(names[0]), wording.name(names[1])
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
    """(features, rows), with NaN where a number was made up for a missing value."""
    flags = np.array(column.encoder.roles)[:, None] == Role.FLAG
    return np.where(flags | (column.cells > 0), column.features().T, np.float32("nan")).copy("C")


def _correlation(u: Floats, v: Floats) -> float:
    """NaN if either is constant."""
    known = ~np.isnan(u + v)
    u, v = u[known], v[known]
    return float(np.corrcoef(u, v)[0, 1]) if len(u) > 3 and np.ptp(u) and np.ptp(v) else np.nan


def _clauses(encoded: Encoded, second: Bools) -> Iterator[_Clause]:
    column, encoder, cells = encoded.column, encoded.encoder, encoded.encoder.cells
    counts = np.array(
        [np.bincount(encoded.cells[s], minlength=len(cells.counts)) for s in (~second, second)]
    )
    sizes = counts.sum(axis=1, keepdims=True)
    if counts[:, 0].any():
        missing = counts[:, :1] / sizes
        yield _z(missing, sizes)[0], f"missing {wording.shares(*missing[:, 0])}"
    present = counts[:, 1:].sum(axis=1, keepdims=True)
    if not present.all():
        return
    # Shares are said of all rows, but judged among those with a value.
    shares, z = counts / sizes, np.r_[0, _z(counts[:, 1:] / present, present)]
    if isinstance(cells, Categories):
        used = np.count_nonzero(cells.counts[1:])
        # Of two categories, the one that grew says it all.
        for cell in np.argsort(-z if used == 2 else -np.abs(z * cells.single))[
            : 1 if used == 2 else 3
        ]:
            if cells.single[cell]:
                yield z[cell], _category(wording.name(cells.names[cell - 1]), *shares[:, cell])
    elif isinstance(column, Numbers):
        spikes = list(_values(column, cells, shares, z))
        yield from spikes
        if len(cells.lows) > 2 and not (spikes and _only_one_cell_moved(counts, z)):
            yield from _quantiles(column, second, cells, counts, "")
    elif isinstance(encoder, TextEncoder) and isinstance(column, Strings):
        yield from _quantiles(encoder.lengths(column), second, cells, counts, " length")
        rates = (
            np.array([side @ encoder.mentions(column) for side in (~second * 1.0, second * 1.0)])
            / sizes
        )
        z = _z(rates, sizes)
        for k in np.argsort(-np.abs(z))[:3]:
            yield z[k], f"word “{encoder.words[k]}” {wording.shares(*rates[:, k])}"
    elif isinstance(encoder, VectorEncoder) and isinstance(column, Vectors):
        yield from _vectors(encoder.matrix(column), second, encoded.cells > 0)


def _z(shares: Floats, sizes: Floats) -> Floats:
    """Of the difference between the two rows of `shares`, on a variance-stabilising scale."""
    angles = np.arcsin(np.sqrt(np.clip((shares * sizes + 0.375) / (sizes + 0.75), 0, 1)))
    moved = np.sign(shares[1] - shares[0]) == np.sign(angles[1] - angles[0])
    return np.asarray(2 * moved * (angles[1] - angles[0]) / np.sqrt((1 / sizes).sum()))


def _only_one_cell_moved(counts: Ints, z: Floats) -> bool:
    """A fill-in value also drags the quantiles, and saying so would add nothing."""
    spike = int(np.abs(z).argmax())
    below = np.delete(counts, [0, spike], axis=1).cumsum(axis=1)
    rows = below[:, -1:]
    if abs(z[spike]) < _WORTH_SAYING or not rows.all():
        return False
    return bool(np.abs(_z(below / rows, rows)).max() < max(_WORTH_SAYING + 0.5, abs(z[spike]) / 4))


def _category(name: str, before: float, after: float) -> str:
    if not before:
        return f"new category {name}, {wording.percent(after)}"
    if not after:
        return f"category {name} is gone (was {wording.percent(before)})"
    return f"{name} {wording.shares(before, after)}"


def _values(column: Numbers, cells: Intervals, shares: Floats, z: Floats) -> Iterator[_Clause]:
    """The one value that stands out most, unless it only moves with its neighbours."""
    few = len(cells.lows) <= 8
    pick = z if len(cells.lows) == 2 else np.abs(z)
    cell = int((pick * cells.single).argmax())
    neighbours = z[max(cell - 2, 1) : cell + 3] * np.sign(z[cell])
    if cells.single[cell] and (few or np.sum(neighbours > abs(z[cell]) / 2) == 1):
        before, after = shares[:, cell]
        value = wording.value(float(cells.lows[cell - 1]), column.kind)
        if after > 1.5 * before and not few:
            was = wording.percent(before)
            yield z[cell], f"value {value} now in {wording.percent(after)} of rows (was {was})"
        else:
            yield z[cell], f"value {value} in {wording.shares(before, after)} of rows"


def _quantiles(
    column: Numbers, second: Bools, cells: Intervals, counts: Ints, of: str
) -> Iterator[_Clause]:
    sides = [column.values[side & ~column.missing].astype(float) for side in (~second, second)]
    low, median, high = np.array([np.quantile(s, [0.1, 0.5, 0.9], method="lower") for s in sides]).T
    present = counts[:, 1:].sum(axis=1, keepdims=True)
    shares, scores = counts[:, 1:] / present, cells.scores[1:]
    unit, means = np.sqrt((1 / present).sum()), shares @ scores
    spreads = np.sqrt(np.maximum(shares @ scores**2 - means**2, 1e-6))
    location = (means[1] - means[0]) / (unit * spreads.mean())
    spread = np.log(spreads[1] / spreads[0]) * np.sqrt(2) / unit
    said = 0.0
    if median[0] != median[1]:
        said = abs(location)
        yield location, "median{} {} → {}".format(of, *wording.values(median.tolist(), column.kind))
    if (low[0], high[0]) != (low[1], high[1]):
        # A wide spread is a detail of a large shift, and must not be said before it.
        spread = min(abs(spread), 0.9 * said) if said > abs(spread) / 2 else spread
        said = max(said, abs(spread))
        ends = wording.values(np.array([low, high]).T.ravel().tolist(), column.kind)
        yield spread, "middle 80%{} from {}…{} to {}…{}".format(of and f" of{of}s", *ends)
    above = 1 - counts[:, 1:-1].cumsum(axis=1) / present
    if above.size and np.abs(z := _z(above, present)).max() > 1.3 * said:
        cut = int(np.abs(z).argmax())
        upper = above[:, cut].mean() < 0.5
        beyond = above[:, cut] if upper else 1 - above[:, cut]
        value = wording.value(float(cells.lows[cut + 1]), column.kind)
        where = f"{value} or more" if upper else f"below {value}"
        yield 0.9 * z[cut], f"{of} {where} in {wording.shares(*beyond)} of rows".strip()


def _vectors(rows: Floats, second: Bools, present: Bools) -> Iterator[_Clause]:
    sides = rows[present & ~second], rows[present & second]
    means = [side.mean(axis=0, dtype=float) for side in sides]
    variances = [float(side.var(axis=0).sum()) + 1e-12 for side in sides]
    if min(variances) < 1e-9:
        yield _WORTH_SAYING, "the vector is constant in one table"
        return
    noise = sum(variance / len(side) for variance, side in zip(variances, sides, strict=True))
    shift = max(float(np.sum((means[1] - means[0]) ** 2)) - noise, 0)
    moved = wording.percent(np.sqrt(shift / variances[0]))
    yield 3 * np.sqrt(shift / noise), f"centre moved by {moved} of the spread"
    ratio = np.sqrt(variances[1] / variances[0])
    z = np.log(ratio) * np.sqrt(4 * min(map(len, sides)))
    yield z, f"spread {'up' if ratio > 1 else 'down'} by {wording.percent(abs(ratio - 1))}"
