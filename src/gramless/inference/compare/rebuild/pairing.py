"""Pairs of rows that are the same row, although some of its values changed. No key is needed."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from gramless.common.types import Bools, Floats, Ints
from gramless.features.sketches import Hashes, counted
from gramless.inference.compare.rebuild import edits, shared
from gramless.inference.compare.rebuild.shared import HashedRows, combined

STEADY = 0.9
"""A column is steady if it is the same in this share of the rows that both tables have."""
_QUERIES = 32
"""So many rows are looked up in the other table at a time. They miss a way of changing that a
tenth of the rows have in 3% of the rounds."""
_ROUNDS = 8
"""The rounds of looking rows up. It bounds the time where cells changed in very many ways."""
_BY_CHANCE = 1e-3
"""The chance that unrelated rows are paired, which would call a lost row a changed one."""
_CHANCE_ROWS = 2**15
"""How often unrelated rows agree is measured on this many, which have half a billion pairs."""
_NARROW = 8
"""In a table of more columns than this, the others all but always tell a changed row apart."""
_FEWEST_BY_RANK, _NEARLY_ALL = 10, 0.9
"""Rows are paired by rank only if a rule then holds for so many, and if nearly all find a pair."""


def steady_columns(before: HashedRows, after: HashedRows) -> list[str]:
    """Return the columns in which rows nearly always agree with their nearest in the other table.

    Up to half of the rows may have no counterpart, so only the nearer half are asked.
    """
    small, large = sorted((after, before), key=len)
    asked, among = ([own.cells(n).astype(np.uint16) for n in own.names] for own in (small, large))
    agreeing = _agreements(
        asked, among, np.random.default_rng(0).permutation(len(small))[:_QUERIES]
    )
    nearer = agreeing[np.argsort(-agreeing.sum(axis=1), kind="stable")[: (len(agreeing) + 1) // 2]]
    return [name for name, own in zip(before.names, nearer.T, strict=True) if own.mean() > STEADY]


def changed_rows(
    lost: HashedRows,
    new: HashedRows,
    reference: HashedRows,
    steady: Sequence[str],
    keys: Sequence[str],
) -> tuple[Ints, Ints]:
    """Pair rows that have no equal. This returns the pairs' rows of `lost`, and those of `new`.

    A few rows are looked up, to see in which columns they agree with their nearest. All the rows
    that agree in those columns are then paired, if far fewer would by chance. The `reference` is
    rows of the first table, which show what chance gives.
    """
    names, rng = lost.names, np.random.default_rng(0)
    cells = [np.array([side.cells(name) for name in names]) for side in (lost, new)]
    some = rng.permutation(len(reference))[:_CHANCE_ROWS]
    usual = np.array([reference.cells(name)[some] for name in names])
    left, found = [np.arange(len(lost)), np.arange(len(new))], [np.zeros((2, 0), int)]

    def keep(both: Sequence[Ints]) -> int:
        found.append(np.array([rows[own] for rows, own in zip(left, both, strict=True)]))
        left[:] = map(np.delete, left, both)
        return len(both[0])

    def pair_by(columns: Bools) -> int:
        hashes = [
            combined(own[columns][:, rows], len(rows))
            for own, rows in zip(cells, left, strict=True)
        ]
        *both, _ = shared.pairs(*hashes)
        expected = _repeating(combined(usual[columns], len(some))) * len(left[0]) * len(left[1])
        return keep(both) if _exceeds(len(both[0]), expected) else 0

    if len(steady) < len(names):
        pair_by(np.ones(len(names), bool))
        pair_by(np.isin(names, steady))
    for _ in range(_ROUNDS):
        if not all(map(len, left)):
            break
        short = [own[:, rows].astype(np.uint16) for own, rows in zip(cells, left, strict=True)]
        asked, among = sorted(short, key=lambda own: own.shape[1])
        agreeing = _agreements(asked, among, rng.permutation(asked.shape[1])[:_QUERIES])
        ways = Counter(tuple(own) for own in agreeing.tolist() if 2 * sum(own) >= len(names))
        strictest_first = sorted(ways, key=lambda way: (-sum(way), -ways[way]))
        if not sum(pair_by(np.array(way)) for way in strictest_first):
            break
    for name in keys:
        pair_by(np.equal(names, name))
    for place, name in enumerate(names if len(names) <= _NARROW else ()):
        numbers = lost.column(name).scalars, new.column(name).scalars
        fewer, more = sorted(map(len, left))
        if fewer >= max(_FEWEST_BY_RANK, _NEARLY_ALL * more) and name in lost.compared:
            others = (
                np.delete(own[:, rows], place, 0) for own, rows in zip(cells, left, strict=True)
            )
            keep(_by_rank(numbers, others, left))
    first, second = np.hstack(found)
    return first, second


def _by_rank(
    numbers: Sequence[Floats | None], others: Iterable[Hashes], rows: Sequence[Ints]
) -> Sequence[Ints]:
    """Pair rows whose other columns are too few to tell them apart, by the order of one column.

    There are no pairs unless a factor or a shift then explains that column exactly.
    """
    none = [np.zeros(0, int)] * 2
    if numbers[0] is None or numbers[1] is None:
        return none
    x, y = numbers[0][rows[0]].astype(float), numbers[1][rows[1]].astype(float)
    orders = x.argsort(), y.argsort()
    hashes = (combined(own, len(order))[order] for own, order in zip(others, orders, strict=True))
    first, second, _ = shared.pairs(*hashes)
    first, second = orders[0][first], orders[1][second]
    fits = len(first) >= _NEARLY_ALL * len(x) and edits.fits_exactly(x[first], y[second])
    return [first, second] if fits else none


def _agreements(asked: Iterable[Ints], among: Iterable[Ints], rows: Ints) -> Bools:
    """Return the columns in which each of some rows agrees with the row that shares the most.

    To agree in a column of many values counts for more than to agree in a flag.
    """
    columns = [(own[rows], other) for own, other in zip(asked, among, strict=True)]
    weights = [np.uint16(len(np.unique(other[:256])).bit_length()) for _, other in columns]
    found = []
    for row in range(len(rows)):
        counts = np.zeros(len(columns[0][1]), np.uint16)
        for (own, other), weight in zip(columns, weights, strict=True):
            counts += (other == own[row]) * weight
        nearest = counts.argmax()
        found.append([other[nearest] == own[row] for own, other in columns])
    return np.array(found)


def _repeating(hashes: Hashes) -> float:
    """Return the chance that two different rows have the same hash."""
    counts = counted(np.sort(hashes))[1].astype(float)
    return float(counts @ (counts - 1) / (len(hashes) * (len(hashes) - 1)))


def _exceeds(count: int, expected: float) -> bool:
    """Return whether a count is over twice its Poisson mean, and too far above it for chance."""
    from scipy.special import pdtrc

    return bool(count > 2 * expected and pdtrc(count - 1, expected) < _BY_CHANCE)
