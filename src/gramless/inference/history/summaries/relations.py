"""How the columns of one period relate to each other, measured on a sample of its rows.

Ranks and regressions are the period's own. So a season that moves a whole column leaves its
relations alone, and nothing has to be fitted again as the table moves on.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from gramless.columns.base import FEW_VALUES
from gramless.columns.cells import commonest
from gramless.common.types import Bools, Floats, Ints
from gramless.features import landmarks, regression
from gramless.features.sketches import counted
from gramless.inference.history.summaries.values import Values

PANEL = 32
"""Columns are related in runs of this many, whose pairs take 8 kB a period."""
FEWEST_ROWS = 20
"""Fewer rows show nothing of a relation."""
_SEGMENT_ROWS, _SEGMENT_SHARE, _MOST_SEGMENTS = 5, 0.015, 64
"""A segment needs enough rows for a median. The limit keeps a panel's segments under 25 kB."""
_FLAGS = 6
"""The commonest labels of a column that help to predict the others."""
_CROWD_ROWS = 768
"""The rows among which a crowd is sought. All their pairs take about two milliseconds."""


@dataclass(frozen=True, eq=False)
class Ranked:
    """One column of the sample, in the order of its values."""

    cells: Values
    is_numeric: bool
    order: Ints
    """The rows that have a value, sorted by it."""
    starts: Ints
    counts: Ints
    """Where each distinct value starts in `order`, and how many rows have it."""

    @classmethod
    def of(cls, cells: Values) -> Ranked:
        numbers, present = ~np.isnan(cells.numbers), cells.hashes > 0
        numeric = 2 * np.count_nonzero(numbers) > np.count_nonzero(present)
        rows, keys = (
            np.flatnonzero(numbers if numeric else present),
            cells.numbers if numeric else cells.hashes,
        )
        order = rows[keys[rows].argsort(kind="stable")]
        return cls(cells, bool(numeric), order, *counted(keys[order]))

    def spread(self, each: Floats) -> Floats:
        """Turn a number for each distinct value into one for each row, with NaN where missing."""
        found = np.full(len(self.cells.hashes), np.nan, np.float32)
        found[self.order] = np.repeat(each, self.counts)
        return found

    @property
    def is_discrete(self) -> bool:
        """Whether the values are labels, or a few whole numbers, and so can pick out segments."""
        few = len(self.counts) <= FEW_VALUES and self.cells.kind != "time"
        return not self.is_numeric or (few and not (self.cells.numbers[self.order] % 1).any())

    @cached_property
    def ranks(self) -> Floats:
        return np.asarray((self.starts + self.counts / 2) / len(self.order))

    @property
    def chance_gap(self) -> float:
        """The mean gap between two rows drawn at random: of ranks, or 1 for unequal labels."""
        shares, rows = self.counts / len(self.order), len(self.order)
        ranked = 2 * shares @ (self.ranks * (2 * self.ranks - 1))
        return float(ranked if self.is_numeric else 1 - shares @ shares) * rows / (rows - 1)


@dataclass(frozen=True, eq=False)
class Relations:
    """The relations among one run of columns. An entry is NaN where it can't be measured."""

    names: list[str]
    gaps: Floats
    """Entry (a, b) is the gap in b between rows that are neighbours in a, as a share of the gap
    between any two rows. For numbers, that is about 1 − ξ of Chatterjee (2021)."""
    neighbours: Ints
    """The number of pairs of neighbours in each column."""
    correlations: Floats
    """The correlation of each pair of numbers' normal scores."""
    unexplained: Floats
    """An array (3, columns) of the size of the residuals, in units of each column's spread. Its
    rows are for a linear regression of the raw numbers, for a curved one of the normal scores, and
    for the 98th percentile of the latter."""
    lone_missing: Floats
    """The share of rows that lack a column, but have the one that is most often missing with it."""
    segments: list[tuple[str, str, int]]
    """A column, one of its values, and the rows that have it."""
    in_segments: Floats
    """An array (3, segments, columns) of the median, the mean score, and the share missing."""
    crowd: float
    """The greatest share of rows that are close to one row."""

    @classmethod
    def of(cls, columns: Mapping[str, Ranked]) -> Relations:
        ranked = list(columns.values())
        numeric = np.array([one.is_numeric for one in ranked])
        ranks = np.column_stack([one.spread(one.ranks) for one in ranked])
        scores = np.column_stack([one.spread(ndtri(one.ranks)) for one in ranked])
        missing = np.column_stack([one.cells.hashes == 0 for one in ranked])
        filled = np.nan_to_num(scores) * numeric
        unit = regression.standardised(filled)
        correlations = np.where(numeric & numeric[:, None], unit.T @ unit / len(unit), np.nan)
        return cls(
            list(columns),
            *_gaps(ranked, ranks, numeric),
            correlations,
            _unexplained(ranked, filled, numeric, np.isnan(scores)),
            _lone_missing(missing),
            *_segments(columns, np.where(numeric, scores, np.nan), missing),
            _crowd(ranked, unit),
        )


def _gaps(ranked: Sequence[Ranked], ranks: Floats, numeric: Bools) -> tuple[Floats, Ints]:
    chance = np.array([one.chance_gap for one in ranked])
    found, pairs = np.full((len(ranked),) * 2, np.nan, np.float32), np.zeros(len(ranked), np.int32)
    # Labels are equal or not, so their ranks are stretched until any gap reaches the cap of 1.
    stretched = ranks * np.where(numeric, 1, 2 * len(ranks)).astype(np.float32)
    for place, one in enumerate(ranked):
        ordered = stretched.take(one.order, axis=0)
        steps = np.minimum(np.abs(ordered[1:] - ordered[:-1]), np.float32(1))
        counted_in = np.ones(len(steps), np.float32)
        if not one.is_numeric:  # Labels have no order, so only equal ones are neighbours.
            counted_in[one.starts[1:] - 1] = 0
        known, totals = counted_in @ (steps == steps), counted_in @ np.fmax(steps, np.float32(0))
        found[place] = np.where(
            known >= FEWEST_ROWS, totals / np.maximum(known, 1) / chance, np.nan
        )
        pairs[place] = counted_in.sum()
    np.fill_diagonal(found, np.nan)
    return found, pairs


def _unexplained(ranked: Sequence[Ranked], scores: Floats, numeric: Bools, absent: Bools) -> Floats:
    found, places = np.full((3, len(ranked)), np.nan, np.float32), np.flatnonzero(numeric)
    # A column that is often missing would take most rows with it, so it is left out.
    places = places[absent[:, places].mean(axis=0) < 0.25]
    rows = ~absent[:, places].any(axis=1)
    if not len(places) or len(ranked) < 2 or rows.sum() < max(FEWEST_ROWS, 4 * len(places)):
        return found
    raw = np.column_stack([ranked[place].cells.numbers[rows] for place in places])
    raw = regression.standardised(raw.clip(-1e100, 1e100))
    found[0, places] = regression.fit(raw, places, ridge=1e-9)[0].scales
    flags = [
        (place, one.cells.hashes[rows] == one.cells.hashes[one.order[one.starts[level]]])
        for place, one in enumerate(ranked)
        if not one.is_numeric
        for level in commonest(one.counts, _FLAGS)
    ]
    own = scores[rows][:, places].astype(np.float64)
    features = regression.standardised(np.column_stack([own, *(flag for _, flag in flags)]))
    owners = np.array([*places, *(place for place, _ in flags)])
    _, residuals = regression.fit(regression.with_bends(features, own), owners, places)
    sizes = np.sort(np.abs(residuals[:, : len(places)]), axis=0)
    found[1:, places] = sizes.mean(axis=0) * np.sqrt(np.pi / 2), sizes[-1 - len(sizes) // 50]
    found[:, places[~raw.any(axis=0)]] = np.nan
    return found


def _lone_missing(missing: Bools) -> Floats:
    both = missing.T.astype(np.float32) @ missing
    own = both.diagonal().copy()
    np.fill_diagonal(both, 0)
    return np.asarray((own - both.max(axis=1)) / len(missing))


def _segments(
    columns: Mapping[str, Ranked], scores: Floats, missing: Bools
) -> tuple[list[tuple[str, str, int]], Floats]:
    fewest = max(_SEGMENT_ROWS, _SEGMENT_SHARE * len(scores))
    few = [(name, one) for name, one in columns.items() if one.is_discrete]
    chosen = [
        (name, list(columns).index(name), one.order[start : start + count])
        for name, one in sorted(few, key=lambda pair: (pair[1].is_numeric, len(pair[1].counts)))
        for start, count in zip(one.starts.tolist(), one.counts.tolist(), strict=True)
        if fewest <= count <= 0.9 * len(scores)
    ][:_MOST_SEGMENTS]
    numbers = np.array([one.cells.numbers for one in columns.values()]).clip(-1e30, 1e30)
    members = np.zeros((len(chosen), len(scores)), np.float32)
    for own, (_, _, rows) in zip(members, chosen, strict=True):
        own[rows] = 1
    known, numbers = members @ (scores == scores), numbers.astype(np.float32)
    middles, each = (known.astype(int) - 1) // 2, np.arange(len(columns))
    found = np.empty((3, *known.shape), np.float32)
    found[1] = members @ np.nan_to_num(scores) / np.maximum(known, 1)
    found[2] = members @ missing / members.sum(axis=1, keepdims=True)
    for turn, (_, place, rows) in enumerate(chosen):
        found[0, turn] = np.sort(numbers.take(rows, axis=1))[each, middles[turn]]
        found[:, turn, place] = np.nan
    found[:2, known < _SEGMENT_ROWS] = np.nan
    named = [(name, columns[name].cells.name_of(rows[0]), len(rows)) for name, _, rows in chosen]
    return named, found


def _crowd(ranked: Sequence[Ranked], scores: Floats) -> float:
    """Return the greatest share of rows that are near one row, under a narrow Gaussian kernel."""
    rows = slice(_CROWD_ROWS)
    parts = [scores[rows]]
    for one in (one for one in ranked if not one.is_numeric):
        bits = (one.cells.hashes[rows, None] >> np.arange(1, 9, dtype=np.uint64)) & np.uint64(1)
        parts.append(bits * np.float32(0.7))  # Unequal labels are about as far apart as numbers.
    points = np.hstack(parts, dtype=np.float32)
    points -= points.mean(axis=0)
    bandwidth = float(np.sqrt(0.1 * np.square(points).sum(axis=1).mean())) or 1
    return max(float(landmarks.densities(points, bandwidth).max()), 0) / len(points)
