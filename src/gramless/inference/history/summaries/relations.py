"""How the columns of one period relate to each other, measured on a sample of its rows.

Ranks and regressions are the period's own. So a season that moves a whole column leaves its
relations alone, and nothing has to be fitted again as the table moves on.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gramless.columns.cells import commonest
from gramless.common.types import Bools, Floats, Ints
from gramless.features import landmarks, regression
from gramless.inference.history.summaries import loops
from gramless.inference.history.summaries.ranking import Ranked, Ranking
from gramless.linalg.factors import left_out_residuals

FEWEST_ROWS = 20
"""Fewer rows show nothing of a relation."""
SEGMENT_ROWS, SEGMENT_SHARE, MOST_SEGMENTS = 5, 0.015, 64
"""A segment needs enough rows for a median. The limit keeps a panel's segments under 25 kB."""
MOST_MISSING = 0.25
"""A column that is missing more often would take most rows with it, so regressions leave it out."""
_LINE_RIDGE = 1e-9
"""It only keeps a linear regression solvable where one column is a sum of others."""
_FLAGS = 6
"""The commonest labels of a column that help to predict the others."""
CROWD_ROWS = 768
"""The rows among which a crowd is sought. All their pairs take about a millisecond."""
_CROWD_WIDTH = 0.04
"""The kernel's squared bandwidth, over the rows' variance. At 0.1, real rows crowd anyway."""
_BITS = np.float32(0.7) * (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32)
"""A label is a point, by eight bits of its hash. Unequal ones lie as far apart as numbers do."""


@dataclass(frozen=True, eq=False)
class Relations:
    """The relations among one panel of columns. An entry is NaN where it can't be measured."""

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
    panel: str = ""
    """The label of the panel. Residuals and crowds are only comparable under the same label."""
    crowd_width: float = 0.1
    """Crowds are only comparable at the same width too. Up to version 3, it was the default."""

    @classmethod
    def of(cls, ranking: Ranking, names: list[str], panel: str) -> Relations:
        ranked = [ranking.columns[name] for name in names]
        places = np.array([one.place for one in ranked])
        numeric, missing = ranking.numeric[places], ranking.hashes[places] == 0
        scores = ranking.spread(ranking.scores, places)
        known = scores == scores
        scores[~known] = 0
        unit = regression.standardised(scores.T)
        correlations = np.where(numeric & numeric[:, None], unit.T @ unit / len(unit), np.nan)
        both_missing = (flags := missing.astype(np.float32)) @ flags.T
        return cls(
            names,
            *gaps(ranking, places, places),
            correlations,
            _unexplained(ranking, ranked, scores, known),
            lone_missing(both_missing, len(unit)),
            *_segments(ranking, names, scores, known, missing),
            _crowd(ranking.hashes[places, :CROWD_ROWS], numeric, unit[:CROWD_ROWS, numeric]),
            panel,
            _CROWD_WIDTH,
        )


def gaps(ranking: Ranking, places: Ints, targets: Ints) -> tuple[Floats, Ints]:
    """Return `Relations.gaps` of some columns in some targets, and the pairs of neighbours."""
    # Labels are equal or not, so their ranks are stretched until any gap reaches the cap of 1.
    rows = ranking.codes.shape[1]
    stretched = ranking.ranks * np.where(ranking.numeric, 1, 2 * rows)[ranking.owners]
    ranks = np.zeros((rows, -(-len(targets) // 32) * 32), np.float32)  # Whole vectors are quicker.
    ranks[:, : len(targets)] = ranking.spread(stretched, targets).T
    own = ranking.order[places], ranking.present[places], ranking.codes[places]
    totals, known, pairs = loops.gaps(ranks, *own, ranking.numeric[places])
    totals, known = totals[:, : len(targets)], known[:, : len(targets)]
    found = totals / np.maximum(known, 1) / ranking.chance_gaps[targets]
    found[(known < FEWEST_ROWS) | (places[:, None] == targets)] = np.nan
    return found.astype(np.float32), pairs


def _unexplained(
    ranking: Ranking, ranked: Sequence[Ranked], scores: Floats, known: Bools
) -> Floats:
    found, size = np.full((3, len(ranked)), np.nan, np.float32), scores.shape[1]
    numeric = [k for k, one in enumerate(ranked) if one.is_numeric]
    places = np.array([k for k in numeric if 1 - ranked[k].present / size < MOST_MISSING], int)
    rows = np.flatnonzero(known[places].all(axis=0))
    if len(ranked) < 2 or not can_be_regressed(len(rows), len(places)):
        return found
    raw = ranking.numbers[[ranked[place].place for place in places]].take(rows, axis=1)
    raw = regression.standardised(raw.clip(-1e100, 1e100).T)
    found[0, places] = off_the_line(raw.T @ raw / len(raw))
    own = scores[places].take(rows, axis=1)
    features, owners = [own], places.tolist()
    for place, one in enumerate(ranked):
        if not one.is_numeric:
            levels = commonest(one.counts, _FLAGS) + ranking.edges[one.place]
            features.append(ranking.codes[one.place, rows] == levels[:, None])
            owners += [place] * len(levels)
    basis = regression.with_bends(regression.standardised(np.vstack(features).T), own.T)
    # The default ridge outweighs the rounding of single precision, which halves the time.
    _, residuals = regression.fit(basis, np.array(owners), places, rounded=_single)
    sizes = np.abs(residuals.T[: len(places)], order="C")
    sizes.partition(far := -1 - len(rows) // 50)
    found[1:, places] = sizes.mean(axis=1) * np.sqrt(np.pi / 2), sizes[:, far]
    found[:, places[~raw.any(axis=0)]] = np.nan
    return found


def _single(values: Floats) -> Floats:
    return values.astype(np.float32)


def off_the_line(correlations: Floats) -> Floats:
    """Return the spread that a linear regression on the others leaves of each column."""
    to_residuals = left_out_residuals(correlations, np.arange(len(correlations)), _LINE_RIDGE)
    return np.asarray(np.sqrt((to_residuals * (correlations @ to_residuals)).sum(axis=0).clip(0)))


def can_be_regressed(rows: float, columns: int) -> bool:
    return columns > 0 and rows >= max(FEWEST_ROWS, 4 * columns)


def lone_missing(both: Floats, rows: float) -> Floats:
    """Return `Relations.lone_missing`, given how many rows lack each pair of columns."""
    return np.asarray((both.diagonal() - (both - np.diag(both.diagonal())).max(axis=1)) / rows)


def are_segments(counts: Floats | Ints, rows: int) -> Bools:
    """Return which values of a discrete column have a fitting number of a sample's rows."""
    return np.asarray((counts >= max(SEGMENT_ROWS, SEGMENT_SHARE * rows)) & (counts <= 0.9 * rows))


def _segments(
    ranking: Ranking, names: Sequence[str], scores: Floats, known: Bools, missing: Bools
) -> tuple[list[tuple[str, str, int]], Floats]:
    ranked, rows = [ranking.columns[name] for name in names], scores.shape[1]
    few = [k for k, one in enumerate(ranked) if one.is_discrete]
    named, dividers, values = list[tuple[str, str, int]](), list[int](), list[int]()
    for k in sorted(few, key=lambda k: (ranked[k].is_numeric, len(ranked[k].counts))):
        one = ranked[k]
        levels = np.flatnonzero(are_segments(one.counts, rows))[: MOST_SEGMENTS - len(named)]
        texts, counts = one.cells.names_of(one.firsts[levels]), one.counts[levels].tolist()
        named += [(names[k], *level) for level in zip(texts, counts, strict=True)]
        dividers += [k] * len(levels)
        values += (levels + ranking.edges[one.place]).tolist()
    turns, places = np.arange(len(named)), np.array([one.place for one in ranked])
    segment_of = np.full(len(ranking.counts) + 1, len(named))
    segment_of[values] = turns
    segments = segment_of.take(ranking.codes[places[sorted(set(dividers))]])
    members = np.zeros((len(named) + 1, rows), np.float32)
    members[segments, np.arange(rows)] = 1
    counts, totals, lacking = np.hsplit(members[:-1] @ np.vstack([known, scores, missing]).T, 3)
    present = ranking.present[places] * ranking.numeric[places]
    middles = loops.middle_rows(segments, ranking.order[places], present, counts.astype(np.int64))
    found = np.empty((3, *counts.shape), np.float32)
    found[0] = ranking.numbers[places, middles].clip(-1e30, 1e30)
    found[1], found[2] = totals / np.maximum(counts, 1), lacking / ranking.counts[values, None]
    found[:, turns, dividers] = np.nan
    found[:2, counts < SEGMENT_ROWS] = np.nan
    return named, found


def _crowd(hashes: Ints, numeric: Bools, scores: Floats) -> float:
    """Return the greatest share of rows that are near one row, and not its exact copies."""
    bits = _BITS.take((hashes[~numeric] >> 1).astype(np.uint8), axis=0)
    points = np.hstack([scores, *bits], dtype=np.float32)
    points -= points.mean(axis=0)
    bandwidth = float(np.sqrt(_CROWD_WIDTH * np.square(points).sum() / len(points))) or 1
    _, rows, counts = np.unique(hashes.sum(axis=0), return_inverse=True, return_counts=True)
    near = landmarks.densities(points, bandwidth) - (counts[rows] - 1)
    return max(float(near.max()), 0) / len(points)
