"""Quick scores of how much each column changed, which say where to look for a root.

They are log Bayes factors from the rows themselves, with no permutations, and prove nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramless.columns.base import Encoded, Role
from gramless.common.types import Bools, Floats, Ints
from gramless.features.panels import Panel
from gramless.resampling import evidence
from gramless.resampling.contrast import log_odds

_ROWS = 20_000
"""Relations are scored on this many rows. It is a round figure that bounds the time."""
_OCCAM_PENALTY = np.log(10) / 2
"""What `log_odds` leaves out of the log Bayes factor: half the log of 1 + the prior variance."""


class Clues(NamedTuple):
    own: Floats
    """For each column, the evidence that its own distribution changed."""
    related: Floats
    """The evidence that its relations to the other columns changed."""


def propensities(strata: Ints, second: Bools) -> Floats:
    """Return the second table's share of each row's stratum. Rows in none get their own label."""
    shares = np.bincount(strata + 1, second) / np.bincount(strata + 1).clip(1)
    return np.where(strata < 0, second, shares[strata + 1])


def of_margin(column: Encoded, second: Bools, chances: Floats) -> float:
    """Score a column's change, beyond what the `chances` of being in the second table explain."""
    cells, width = column.encoder.cells, len(column.encoder.cells.counts)
    excess = np.bincount(column.cells, second - chances, width)
    variance = np.bincount(column.cells, chances * (1 - chances), width)
    each, rows = np.arange(width)[:, None], int(np.sum(second != chances))

    def z(functions: Floats | Bools) -> Floats:
        centred = functions - variance @ functions / max(variance.sum(), 1e-9)
        return np.asarray(excess @ centred / np.sqrt(variance @ centred**2 + 0.05))

    def of_one(scores: Floats) -> float:
        return _one_changed(_likelihood_ratio(scores**2, rows)) if len(scores) else -_OCCAM_PENALTY

    alone = z(np.eye(width)[:, 1:][:, (cells.single & (variance > 0.5))[1:]])
    ways = [of_one(z(each == 0))] * bool(cells.counts[0]) + [of_one(alone)]
    if len(alone) > 2 and (not cells.ordered or width < 64):
        chi2 = np.sum(excess**2 / (variance + 0.05))
        ways.append(_all_changed(_likelihood_ratio(chi2, rows), len(alone) - 1))
    if cells.ordered and width > 3:
        waves = z(cells.waves(4))
        smooth = z(np.column_stack([cells.scores, cells.scores**2, cells.ranks]))
        ways += [of_one(smooth[:2]), of_one(smooth[::2]), of_one(z(each > each[1:].T))]
        ways.append(_all_changed(_likelihood_ratio(waves @ waves, rows), 4))
    if column.column.form in ("vector", "document"):
        features = column.features() - column.features().mean(axis=0)
        spreads = np.sqrt((chances * (1 - chances)) @ features**2 + 1e-9)
        chi2 = np.sum(((second - chances) @ features / spreads) ** 2)
        ways.append(_all_changed(_likelihood_ratio(chi2, rows), len(spreads)))
    return float(evidence.mixture(np.array([ways]))[0])


def of_relations(
    columns: Sequence[Encoded], panels: Sequence[Panel], second: Bools, chances: Floats
) -> tuple[Floats, Floats]:
    """Score the change in each pair's correlations (columns, columns), and in each one's misfit."""
    pairs, misfits = np.zeros((len(columns), len(columns))), np.zeros(len(columns))
    rows = np.flatnonzero(second != chances)
    rows = rows[:: len(rows) // _ROWS + 1]
    weights, sides = np.abs(second - chances)[rows], (~second[rows], second[rows])
    if min(map(np.sum, sides)) < 4:
        return pairs, misfits
    for panel in (panel for panel in panels if len(panel.places) > 1):
        features = panel.features(columns, rows)
        plain, sizes = features[:, panel.roles != Role.VALUE], panel.misfit(features).sizes
        (old, u), (new, v) = (_correlations(plain[side], weights[side]) for side in sides)
        odds = log_odds((new - old) / np.sqrt(u + v + 1e-5)) - _OCCAM_PENALTY
        owners = panel.owners[panel.roles != Role.VALUE]
        starts, counts = np.unique(owners, return_index=True, return_counts=True)[1:]
        for axis in 0, 1:
            odds = np.logaddexp.reduceat(odds, starts, axis)
        odds -= np.log(np.outer(counts, counts))
        pairs[np.ix_(np.unique(owners), np.unique(owners))] = np.logaddexp(0, odds) - np.log(2)
        excess = (second - chances)[rows]
        centred = sizes - np.average(sizes, axis=0, weights=weights)
        z = excess @ centred / np.sqrt(excess**2 @ centred**2 + 1e-9)
        misfits[list(panel.places)] = np.logaddexp(0, log_odds(z) - _OCCAM_PENALTY) - np.log(2)
    np.fill_diagonal(pairs, 0)
    return pairs, misfits


def _correlations(features: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return weighted correlations, and their variances from their influence functions."""
    weights = (weights / weights.sum()).astype(np.float32)[:, None]
    centred = features - (weights * features).sum(axis=0)
    unit = centred / np.sqrt((weights * centred**2).sum(axis=0) + 1e-3)
    squares, r = unit * unit, (weights * unit).T @ unit
    fourth, skew = (weights**2 * squares).T @ squares, (weights**2 * squares * unit).T @ unit
    own = np.diag(fourth)
    variance = fourth - r * (skew + skew.T) + r * r * (own[:, None] + own + 2 * fourth) / 4
    # Two rare flags that never meet in a sample would seem to have no error at all.
    return r, np.maximum(variance, (1 - r * r) ** 2 * np.sum(weights**2))


def _likelihood_ratio(chi2: Floats | float, rows: int) -> Floats:
    """Turn a score statistic, which can't exceed the rows, into about the likelihood ratio's."""
    return np.asarray(-rows * np.log(np.maximum(1 - chi2 / max(rows, 1), 1e-3)))


def _one_changed(chi2: Floats) -> float:
    """Return the log Bayes factor for a change in one of some features."""
    return float(evidence.mixture((chi2 / 2 - np.log1p(chi2.clip(9)) / 2)[None])[0])


def _all_changed(chi2: Floats, freedom: int) -> float:
    """Return the log Bayes factor for a change in all of some features, of the likeliest size."""
    ratio = max(float(chi2) / freedom, 1.5)
    return float(chi2 * (1 - 1 / ratio) / 2 - freedom * np.log(ratio) / 2 - 1)
