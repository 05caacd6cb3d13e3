"""The witness and all that rests on it. Each part is computed when it is first asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gramless._types import Bools, Floats, Ints
from gramless.columns.base import Encoded
from gramless.engine.schedule import serial_blas
from gramless.features.panels import Panel
from gramless.inference.compare.explain import effect, segment
from gramless.inference.compare.explain.witness import Discriminant
from gramless.inference.compare.pooling import Pooled
from gramless.sources.table import Table

_MOST_TRAINING_ROWS = 8192
_MOST_HELD_OUT_ROWS = 65_536
"""The most rows a side that train the witness, and that judge it. Both are round figures, which
trade time against a sharper witness and narrower intervals.
"""
_MOST_COLUMNS_IN_A_RULE = 16
"""The columns searched for a segment's rule. It is a round figure, as the cost is quadratic."""


@dataclass(frozen=True, eq=False)
class Explanation:
    """The witness of a comparison, and the effect, segment and typical rows that come from it.

    Rows are numbered by their place in `order`.
    """

    pooled: Pooled
    order: Ints
    columns: Sequence[Encoded]
    panels: Sequence[Panel]
    units: Ints
    alpha: float
    seed: int

    @cached_property
    def second(self) -> Bools:
        """Whether each row belongs to the second table."""
        return self.order >= self.pooled.sizes[0]

    @cached_property
    def witness(self) -> Discriminant:
        with serial_blas():
            return Discriminant.fit(
                self._take(self.training), self.panels, self.second[self.training]
            )

    @cached_property
    def held_out_scores(self) -> Floats:
        return self.witness(self.columns, self.held_out)

    @cached_property
    def effect(self) -> effect.Effect:
        cut = effect.threshold(
            self.witness(self.columns, self.training), self.second[self.training]
        )
        rows = self.held_out
        return effect.measure(
            self.held_out_scores, self.second[rows], self.units[rows], cut, self.alpha
        )

    @cached_property
    def segment(self) -> segment.Segment | None:
        if len(np.unique(self.second[self.held_out])) < 2:
            return None
        places = list(dict.fromkeys([*self.witness.places, *range(len(self.columns))]))
        training, held_out = (
            (self._take(r), self.second[r]) for r in (self.training, self.held_out)
        )
        with serial_blas():
            return segment.find(places[:_MOST_COLUMNS_IN_A_RULE], training, held_out)

    def typical_rows(self, count: int) -> tuple[list[int], list[int]]:
        """Return the positions of each table's held-out rows that are least like the other."""
        if not self.witness.terms:
            return [], []
        rising = self.held_out[np.argsort(self.held_out_scores, kind="stable")]
        first, second = rising[~self.second[rising]], rising[self.second[rising]][::-1]
        order, offset = self.order, self.pooled.sizes[0]
        before, after = self.pooled.tables
        return before.locate(order[first[:count]]), after.locate(order[second[:count]] - offset)

    def score(self, table: Table) -> Floats:
        read = self.pooled.schema.apply(table, side=1)
        columns = [Encoded.of(c.name, read[c.name], c.encoder) for c in self.columns]
        return self.witness(columns, np.arange(len(table)))

    @property
    def training(self) -> Ints:
        return self._split[0]

    @property
    def held_out(self) -> Ints:
        return self._split[1]

    @cached_property
    def _split(self) -> tuple[Ints, Ints]:
        """Split the rows into training and held-out ones, keeping each sampling unit whole.

        Half of each side goes to training, or less if that side is large.
        """
        rng = np.random.default_rng(self.seed)
        units = np.unique(self.units, return_inverse=True)[1]
        sides = (np.bincount(units, ~self.second) > 0) + 2 * (np.bincount(units, self.second) > 0)
        trains = np.zeros(len(sides), bool)
        for where, rows in enumerate([*self.pooled.sizes, min(self.pooled.sizes)], 1):
            some = rng.permutation(np.flatnonzero(sides == where))
            share = (
                0.5 if len(some) < 64 else min(0.5, max(_MOST_TRAINING_ROWS / rows, 32 / len(some)))
            )
            trains[some[: int(np.ceil(share * len(some)))]] = True

        def draw(eligible: Bools, most: int) -> Ints:
            parts = (
                rng.permutation(np.flatnonzero(eligible & s)) for s in (~self.second, self.second)
            )
            return np.sort(np.concatenate([part[:most] for part in parts]))

        # A far larger side would teach the witness mostly its own noise.
        fewest = int(np.bincount(self.second[trains[units]], minlength=2).min())
        training = draw(trains[units], min(_MOST_TRAINING_ROWS, 4 * fewest))
        return training, draw(~trains[units], _MOST_HELD_OUT_ROWS)

    def _take(self, rows: Ints) -> list[Encoded]:
        return [column.take(rows) for column in self.columns]
