"""How many rows of the second table are copies of rows of the first, beyond what chance gives.

A row's closeness is its distance to the nearest row of the first table, over that to a farther
neighbour. Without copies, it has the same distribution for new rows as for rows of the first table
that are left out in turn. The share of copies is the excess of close rows over that baseline.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramless.columns.base import Encoded
from gramless.columns.clauses import z_of_counts
from gramless.common.types import Bools, Floats, Ints
from gramless.engine.schedule import thread_count

_QUERIES = 4096
"""The rows of each table that are looked up, for a standard error of at most 0.008."""
_WIDTH, _SEARCHED, _NEIGHBOURS = 16, 8, 6
"""Rows are projected to this many dimensions, and neighbours are sought in the first of those."""
_SURE = 4.5
"""Chance gives a z-score of 3.7 at one of the six thresholds in under one run of a thousand. The
baseline counts each close pair twice, which widens the scores by √1.5."""
_COMMONEST_BY_CHANCE = 0.5
"""Where more rows than this have a twin by nature, a change of mix looks just like copying."""


class Copies(NamedTuple):
    share: float
    examples: list[tuple[int, int]]
    """The numbers of some copies, each with that of its original."""


def estimate(columns: Sequence[Encoded], second: Bools, seen: float = 1.0) -> Copies:
    """Estimate the share of copies. `seen` is the share of the first table that the rows hold."""
    rng, old, new = np.random.default_rng(0), np.flatnonzero(~second), np.flatnonzero(second)
    if not columns or (originals := _Originals(_points(columns, rng), old, rng)).are_too_few:
        return Copies(0.0, [])
    most = int(min(_QUERIES / seen, 8 * _QUERIES))
    asked = np.sort(rng.permutation(new)[:most])
    found, nearest = originals.closeness(asked, left_out=False)
    baseline, _ = originals.closeness(rng.permutation(old)[:most], left_out=True)
    share = _excess(found, baseline, _SURE)
    closest = np.argsort(found, kind="stable")[: 3 * bool(share)]
    return Copies(
        min(share / seen, 1.0),
        list(zip(asked[closest].tolist(), nearest[closest].tolist(), strict=True)),
    )


def likely_groups(columns: Sequence[Encoded], groups: Ints) -> list[int]:
    """Return the groups of one table that may hold copies, from one search for all of them.

    Their rows are close to some other row more often than the table's are. It takes less to be
    listed here than `estimate` takes to report copies.
    """
    rng, rows = np.random.default_rng(0), np.arange(len(groups))
    if not columns or (originals := _Originals(_points(columns, rng), rows, rng)).are_too_few:
        return []
    asked = rows[rng.random(len(rows)) * np.bincount(groups)[groups] < _QUERIES]
    found, owners = originals.closeness(asked, left_out=True)[0], groups[asked]
    each = ((group, owners == group) for group in np.unique(owners).tolist())
    return [group for group, own in each if _excess(found[own], found[~own], _SURE - 1)]


class _Originals:
    """Some of the points, among which the neighbours of any are looked up."""

    def __init__(self, points: Floats, rows: Ints, rng: np.random.Generator) -> None:
        from scipy.spatial import cKDTree

        # Equal rows would make one huge leaf of the tree, so each is entered once.
        _, first, self._twins = np.unique(
            np.einsum("ij,j->i", points[rows], rng.normal(size=_WIDTH)),
            return_index=True,
            return_counts=True,
        )
        self._points, self._distinct = points, rows[first]
        self._tree = cKDTree(points[self._distinct, :_SEARCHED], balanced_tree=False)
        self.are_too_few = len(first) <= _NEIGHBOURS + 1

    def closeness(self, rows: Ints, left_out: bool) -> tuple[Floats, Ints]:
        """Return each row's closeness and its nearest original, which is another if `left_out`."""
        points, distinct = self._points, self._distinct
        near = self._tree.query(
            points[rows, :_SEARCHED], _NEIGHBOURS + 1, eps=1.0, workers=thread_count()
        )[1]
        distances = np.linalg.norm(points[distinct[near]] - points[rows, None], axis=2)
        if left_out:
            distances[(distances == 0) & (self._twins[near] == 1)] = np.inf
        ordered = np.sort(distances, axis=1)
        nearest = distinct[near[np.arange(len(rows)), distances.argmin(axis=1)]]
        return ordered[:, 0] / np.maximum(ordered[:, _NEIGHBOURS // 2], 1e-30), nearest


def _excess(found: Floats, baseline: Floats, sure: float) -> float:
    """Return the share of rows that are closer than the baseline, if its z-score is `sure`."""
    apart = baseline[baseline > 0]
    cuts = [
        0.0,
        *(np.quantile(apart, [0.002, 0.01, 0.03, 0.1, 0.2], method="lower") if len(apart) else ()),
    ]
    best, surest = 0.0, 0.0
    for cut in cuts:
        close, usual = np.mean(found <= cut), np.mean(baseline <= cut)
        z = z_of_counts(usual * len(baseline), len(baseline), close * len(found), len(found))
        if z > sure and (usual < _COMMONEST_BY_CHANCE or close == 1):
            share = (close - usual) / (1 - usual)
            if (least := share * (1 - 2 / z)) > surest:
                best, surest = float(share), least
    return best


def _points(columns: Sequence[Encoded], rng: np.random.Generator) -> Floats:
    """Project the rows at random. Equal rows get equal points, and each column counts alike."""
    numbers, labels = list[Floats](), list[tuple[Ints, Floats]]()
    for encoded in columns:
        column = encoded.column
        if column.scalars is not None:
            values = np.nan_to_num(column.scalars.astype(float)).clip(-1e100, 1e100)
            numbers.append(((values - values.mean()) / (values.std() or 1)).astype(np.float32))
            numbers += [column.missing.astype(np.float32)] if column.missing.any() else []
        elif column.form == "vector":
            numbers += list(encoded.features().T)
        else:
            codes = getattr(column, "codes", encoded.cells) + 1
            labels.append((codes, rng.standard_normal((codes.max() + 1, _WIDTH), np.float32)))
    directions = rng.standard_normal((len(numbers), _WIDTH), np.float32)
    points = np.zeros((len(columns[0].cells), _WIDTH), np.float32)
    for start in range(0, len(points), _QUERIES):
        rows = slice(start, start + _QUERIES)
        if numbers:  # BLAS would round equal rows in different ways.
            points[rows] = np.einsum("kn,kw->wn", [own[rows] for own in numbers], directions).T
        for codes, table in labels:
            points[rows] += table[codes[rows]]
    return points
