"""The witness and all that rests on it. Each part is computed when it is first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gramless.columns.base import Encoded
from gramless.columns.clauses import CLAUSE_LEVEL, Split
from gramless.common.cached import cached_property
from gramless.common.types import Bools, Floats, Ints
from gramless.engine.schedule import serial_blas
from gramless.explain.rules import RuleSearch
from gramless.features.panels import Panel
from gramless.inference.compare.describing import copies, effect
from gramless.inference.compare.describing.witness import Discriminant
from gramless.inference.compare.families.base import Link
from gramless.inference.compare.pooling import Pooled
from gramless.sources.table import Table

_MOST_TRAINING_ROWS = 8192
_MOST_HELD_OUT_ROWS = 65_536
"""The most rows a side that train the witness, and that judge it. Both are round figures, which
trade time against a sharper witness and narrower intervals.
"""
_MOST_COLUMNS_IN_A_RULE = 16
"""The columns searched for a segment's rule. It is a round figure, as the cost is quadratic."""


@dataclass(frozen=True)
class Segment:
    """A rule, and the share of each sample's rows that it holds for."""

    rule: str
    before: float
    after: float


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
    counts: Sequence[Floats]
    """For each column, the test's own array (bins, cells) of rows."""
    bin_is_second: Bools
    dependent: bool
    """Whether the rows come in groups or stretches."""
    streamed: bool
    """Whether `counts` covers more rows than `columns` does."""
    weight: float = 1.0
    """The share of the whole tables that these rows are, if they are only the lost or new ones."""
    may_have_copies: bool = True
    """It is false for a sample that stands for tables which are known to have none."""
    links: dict[tuple[str, str], Link] = field(default_factory=dict)
    """The two features that the summary of each changed pair is about."""

    def split(self, place: int, level: float = CLAUSE_LEVEL) -> Split:
        """Return a column's counts over all the rows, also where `columns` are only a sample."""
        counts = self.columns[place].split(self.second).counts
        if self.streamed:
            sides = ~self.bin_is_second, self.bin_is_second
            counts = np.array([self.counts[place][side].sum(axis=0) for side in sides], np.int64)
        return Split(self.second, counts, level, self.inflation(place), self.weight < 1)

    def inflation(self, place: int, missing: bool = False) -> float:
        """Return the root of a column's design effect, from how much its bins differ."""
        if not self.dependent or self.columns[place].name in self.pooled.moved:
            return 1.0
        counts = self.counts[place].astype(float)
        if missing:
            counts = np.column_stack([counts[:, 0], counts[:, 1:].sum(axis=1)])
        else:  # Cells are joined into quarters, as a drift moves neighbouring cells together.
            quarters = 4 * counts[:, 1:].sum(axis=0).cumsum() // (counts[:, 1:].sum() + 1)
            counts = counts[:, 1:] @ (quarters[:, None] == np.arange(4))
        chi2 = freedom = 0.0
        for own in counts[~self.bin_is_second], counts[self.bin_is_second]:
            own = own[own.any(axis=1)][:, own.any(axis=0)]
            if own.size:
                expected = np.outer(own.sum(axis=1), own.sum(axis=0)) / own.sum()
                chi2 += np.sum((own - expected) ** 2 / expected)
                freedom += (len(own) - 1) * (own.shape[1] - 1)
        return float(np.sqrt(max(chi2 / max(freedom, 1), 1)))

    def effect_of(self, places: Sequence[int], related: bool = False) -> effect.Effect:
        """Measure the effect of some columns alone, on the rows and the scale of the table's."""
        columns, second = [self.columns[place] for place in places], self.second[self.training]
        training = [column.take(self.training) for column in columns]
        panels = [Panel(training, list(range(len(columns))))] if related else []
        witness = Discriminant.fit(training, panels, second, quick=True)
        return self._measured(witness, columns, self._held_out_for_columns)

    def _measured(
        self,
        witness: Discriminant,
        columns: Sequence[Encoded],
        rows: Ints,
        scores: Floats | None = None,
    ) -> effect.Effect:
        cut = effect.threshold(witness(columns, self.training), self.second[self.training])
        scores = witness(columns, rows) if scores is None else scores
        found = effect.measure(scores, self.second[rows], self.units[rows], cut, self.alpha)
        return found.of_a_part(self.weight)

    @cached_property
    def _held_out_for_columns(self) -> Ints:
        sides = (self.held_out[self.second[self.held_out] == side] for side in (False, True))
        return np.concatenate([rows[:: len(rows) // _MOST_TRAINING_ROWS + 1] for rows in sides])

    @cached_property
    def second(self) -> Bools:
        """Whether each row belongs to the second table."""
        return self.order >= self.pooled.sizes[0]

    @cached_property
    @serial_blas()
    def witness(self) -> Discriminant:
        return Discriminant.fit(self._take(self.training), self.panels, self.second[self.training])

    @cached_property
    def held_out_scores(self) -> Floats:
        return self.witness(self.columns, self.held_out)

    @cached_property
    @serial_blas()
    def effect(self) -> effect.Effect:
        return self._measured(self.witness, self.columns, self.held_out, self.held_out_scores)

    @cached_property
    @serial_blas()
    def segment(self) -> Segment | None:
        """The best rule on the training rows, or None unless the held-out rows confirm it."""
        if len(np.unique(self.second[self.held_out])) < 2:
            return None
        places = list(dict.fromkeys([*self.witness.places, *range(len(self.columns))]))
        training, second = self._take(self.training), self.second[self.training]
        search = RuleSearch(training, places[:_MOST_COLUMNS_IN_A_RULE], second.astype(float))
        rule = search.between(second)
        if rule is None:
            return None
        inside = rule.holds(self.columns)
        trained, judged = (
            _excess(inside[rows], self.second[rows]) for rows in (self.training, self.held_out)
        )
        if judged * np.sign(trained) < 2:
            return None
        shares = (float(inside[side].mean()) for side in (~self.second, self.second))
        return Segment(rule.text, *shares)

    @cached_property
    @serial_blas()
    def copies(self) -> copies.Copies:
        """The share of copies, and the positions of some of them and of their originals."""
        if not self.may_have_copies:
            return copies.Copies(0.0, [])
        (before, after), offset = self.pooled.tables, self.pooled.sizes[0]
        columns, order = self.columns, self.order
        if len(order) < sum(self.pooled.sizes):
            columns, order = self.pooled.encoded, np.arange(sum(self.pooled.sizes))
        found = copies.estimate(columns, order >= offset, len(before) / before.total)
        rows = order[np.array(found.examples, int).reshape(-1, 2)]
        positions = zip(after.locate(rows[:, 0] - offset), before.locate(rows[:, 1]), strict=True)
        return found._replace(examples=list(positions))

    def typical_rows(self, count: int) -> tuple[list[int], list[int]]:
        """Return the positions of each table's held-out rows that are least like the other."""
        if not self.witness.terms:
            return [], []
        rows, scores, later = self.held_out, self.held_out_scores, self.second[self.held_out]
        first = self.witness.typical(self.columns, rows[~later], -scores[~later], count)
        second = self.witness.typical(self.columns, rows[later], scores[later], count)
        order, offset = self.order, self.pooled.sizes[0]
        before, after = self.pooled.tables
        return before.locate(order[first]), after.locate(order[second] - offset)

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
            if self.dependent and len(some) < 16:  # A few groups have rows enough to learn from.
                share = 1 / 3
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


def _excess(inside: Bools, second: Bools) -> float:
    """Return the z-score of how much more of the second sample's rows are `inside`."""
    spread = inside.std() / second.std() / np.sqrt(len(second))
    return float((inside[second].mean() - inside[~second].mean()) / (spread or np.inf))
