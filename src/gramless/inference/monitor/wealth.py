"""The bets' winnings, and why an alarm is rare if nothing has changed.

Let φ ≥ 0 be a function of one row, and μᵢ its mean over the rows so far, row i included. A bet with
stake a multiplies its wealth by Eᵢ = 1 − a + a φ(rowᵢ) / μᵢ. If the rows are exchangeable, any of
them is as likely to be the last. So Eᵢ has a mean of at most 1, given which rows there are and all
later ones: it is a conformal e-value (Vovk, Nouretdinov and Gammerman, "Conformal e-testing").

Take weights w over bets that sum to 1, and shares π over rows up to N. Then

    Rₛ = Σ_bets w Σ_{n ≥ s} πₙ Eₛ ⋯ Eₙ  +  Σ_{n < s} πₙ

is a supermartingale as s runs backwards, from Σπ. By Ville's inequality, it reaches 1 with a chance
of at most Σπ. Each bet keeps one start s, which moves on when its wealth falls below 1, and adds up
the inner sum as its *area*. An alarm is w × area ≥ 1, and so implies Rₛ ≥ 1.

With Σπ = α over all time, that bounds the chance of any false alarm. With π = 1 / (2L), one comes
within N rows with a chance of at most N / (2L), so the mean wait is at least L.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.inference.monitor import loop
from gramless.inference.monitor.bets import TOP, Bets

_STAKES = np.array([0.05, 0.15, 0.4, 0.85], np.float32)
_CELL_STAKES = np.array([0.015, 0.05, 0.2, 0.7], np.float32)
"""The stakes of the bets on scores, and on cells. They are roughly geometric grids, chosen by
judgement: small stakes win on slight changes, and large ones win fast on large changes.
"""
_DECAYS = (1 - _CELL_STAKES.astype(float)) ** np.arange(2048)[:, None]
_DECAYS = np.where(_DECAYS > 1e-13, _DECAYS, 0).astype(np.float32)
"""What is left of a cell's wealth after so many idle rows. It ends with 0, and has no denormals."""
_HALF_SPENT = 2000
"""The row by which half of alpha is spent, a round figure that trades early power for late."""


class ScoreBets(NamedTuple):
    """The arrays of the bets on scores, as the compiled loop takes them."""

    stakes: Floats
    weights: Floats
    totals: Floats
    wealth: Floats
    """(stakes, bets on a rise and then on a fall), as are the next two."""
    areas: Floats
    ages: Floats
    """The rows since each bet's start."""


class CellBets(NamedTuple):
    """The arrays of the bets on cells, as the compiled loop takes them."""

    stakes: Floats
    weights: Floats
    decays: Floats
    counts: Ints
    lasts: Ints
    """The number of rows that there were when each cell last had one."""
    bets: Floats
    """(cells, 3, stakes): the wealth, area and age at that time."""


class Standing(NamedTuple):
    """How each bet on a rise, a fall or a cell stands, under its best stake."""

    areas: Floats
    """Each bet's area times its weight, so that 1 is an alarm."""
    odds: Floats
    """Weighted wealth: the evidence that this has changed."""
    ages: Ints


@dataclass(eq=False)
class Wealth:
    """The running state of all bets: the totals of the rows so far, and each bet's winnings."""

    seen: int
    """The number of rows that new ones are compared with."""
    totals: Floats
    score_bets: Floats
    counts: Ints
    lasts: Ints
    cell_bets: Floats

    @classmethod
    def empty(cls, bets: Bets) -> Wealth:
        scores, cells = map(len, bets.weights)
        return cls(
            0,
            np.zeros(scores),
            np.zeros((3, len(_STAKES), 2 * scores), np.float32),
            np.zeros(cells, np.int64),
            np.zeros(cells, np.int64),
            np.zeros((cells, 3, loop.CELL_STAKES), np.float32),
        )

    def learn(self, scores: Any, cells: Ints) -> None:
        """Take in rows of the reference, without betting on them."""
        self.seen += len(scores)
        self.totals += scores.sum(axis=0)
        self.counts += np.bincount(cells.ravel(), minlength=len(self.counts))

    def play(
        self, tables: tuple[ScoreBets, CellBets], scores: Any, cells: Ints, shares: Floats
    ) -> int | None:
        """Take in rows up to the first that raises an alarm, if one does, and return its place."""
        room = np.empty(2 * len(self.totals), np.float32)
        row: int = loop.play(scores, cells, shares, self.seen, *tables, room, TOP)
        self.seen += len(scores) if row < 0 else row + 1
        return None if row < 0 else row

    def tables(self, bets: Bets) -> tuple[ScoreBets, CellBets]:
        """Return views of this state for the compiled loop, with the weights of the bets."""
        of_scores, of_cells = bets.weights
        both_ways = np.tile(of_scores / (2 * len(_STAKES)), 2).astype(np.float32)
        return (
            ScoreBets(_STAKES, both_ways, self.totals, *self.score_bets),
            CellBets(
                _CELL_STAKES,
                (of_cells / len(_CELL_STAKES)).astype(np.float32),
                _DECAYS,
                self.counts,
                self.lasts,
                self.cell_bets,
            ),
        )

    def standing(self, bets: Bets) -> Standing:
        scores, cells = self.tables(bets)
        weights, idle = np.r_[scores.weights, cells.weights], self.seen - cells.lasts
        wealth, areas, ages = np.concatenate(
            [self.score_bets, np.moveaxis(cells.bets, 0, 2)], axis=2
        ).astype(float)
        wealth[:, len(scores.weights) :] *= _DECAYS[idle.clip(0, len(_DECAYS) - 1)].T
        best = areas.argmax(axis=0), np.arange(len(weights))
        return Standing(areas[best] * weights, wealth.max(axis=0) * weights, ages[best].astype(int))


def shares(first: int, count: int, run_length: int | None, alpha: float | None) -> Floats:
    """Return π, each row's share of the false alarms, for `count` rows after the `first`."""
    if alpha is None:
        assert run_length is not None
        return np.full(count, 0.5 / run_length)
    shifted = np.arange(first, first + count, dtype=float) + _HALF_SPENT
    return np.asarray(alpha * _HALF_SPENT / (shifted * (shifted + 1)))
