"""What the monitor bets on. A bet on any function of a row is fair, if other rows chose it.

A *score* runs from 0 to 255, and is bet to rise and to fall. A *partition* puts each row in one of
many cells, and each cell is bet to grow.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramless.columns.base import Column
from gramless.common import privacy
from gramless.common.types import Bools, Floats, Ints
from gramless.inference.monitor import exact, loop, relations
from gramless.inference.monitor.margins import OUTSIDE, MarginFeatures, Margins
from gramless.inference.monitor.relations import RelationEncoder, RelationFeatures

TOP = 255
"""The highest score, so that a score fits in a byte."""
_KEY_BITS, _HASH_BITS = 9, 10
"""The bits of a cell's number, for a column's values and for whole rows. They are round figures:
more cells mean fewer collisions, but less prior weight for each.
"""
_BANDS = int(4 * OUTSIDE) + 1
"""The number of ranges, half a unit wide, that cover the normal scores."""
_MISSING_SHARE = 0.2
"""The share of the weight on a column's values that goes to being missing, chosen by judgement."""

Scope = Literal["column", "relation", "rows"]


class BetDescription(NamedTuple):
    """The columns that a bet is about, and the words for a rise and for a fall."""

    scope: Scope
    columns: tuple[int, ...]
    rises: str
    falls: str = ""


class BetFamily(NamedTuple):
    """Bets of one sort, such as on every column's spread, that share a part of the prior weight."""

    share: float
    """Its prior weight. Any shares keep the guarantee, and delays vary with their logarithms."""
    meanings: list[BetDescription]
    of: Callable[[MarginFeatures, RelationFeatures], NDArray[Any]]
    """A function from the rows' features to their scores from 0 to 1, or to their cells."""
    cells: Floats = np.ones(1)
    """The weight of each cell of a partition."""


@dataclass(frozen=True, eq=False)
class Bets:
    """All the scores and partitions that a monitor bets on, with their prior weights."""

    margins: Margins
    relations: RelationEncoder

    @cached_property
    def scores(self) -> list[BetFamily]:
        families = [*self._of_columns(), *(self._of_relations() if self._joint else ())]
        return [family for family in families if family.meanings]

    @cached_property
    def partitions(self) -> list[BetFamily]:
        names = [source.name for source in self.margins.sources]
        by_key = np.r_[_MISSING_SHARE, _even(2**_KEY_BITS) * (1 - _MISSING_SHARE)]
        families = [
            BetFamily(
                0.22,
                [
                    BetDescription("column", (k,), f"one value of {n} is more common")
                    for k, n in enumerate(names)
                ],
                lambda rows, _: (rows.keys != 0) * (1 + _mixed(rows.keys, _KEY_BITS)),
                by_key,
            ),
            BetFamily(
                0.05,
                _about("column", self.margins.channels, "is more often in one range"),
                lambda rows, _: np.rint(2 * (rows.scores + OUTSIDE)).astype(int),
                _even(_BANDS),
            ),
            BetFamily(
                0.1,
                [BetDescription("rows", (), "many rows are nearly alike")]
                * relations.HASHES
                * self._joint,
                lambda _, related: _mixed(related.hashes, _HASH_BITS),
                _even(2**_HASH_BITS),
            ),
        ]
        return [family for family in families if family.meanings]

    @cached_property
    def meanings(self) -> tuple[list[BetDescription], list[BetDescription]]:
        """The description of each score, and of each partition."""
        scores, partitions = (
            [meaning for family in kind for meaning in family.meanings]
            for kind in (self.scores, self.partitions)
        )
        return scores, partitions

    @cached_property
    def weights(self) -> tuple[Floats, Floats]:
        """The prior weight of each score and of each cell. Together they sum to 1."""
        total = sum(family.share for family in (*self.scores, *self.partitions))

        def spread(families: Sequence[BetFamily]) -> Floats:
            parts = (np.kron(_even(len(f.meanings)), f.cells) * f.share for f in families)
            return np.concatenate([np.zeros(0), *(part / total for part in parts)])

        return spread(self.scores), spread(self.partitions)

    @cached_property
    def first_cells(self) -> Ints:
        """The number of each partition's first cell, and then the number of all cells."""
        return np.cumsum([0, *(len(f.cells) for f in self.partitions for _ in f.meanings)])

    def evaluate(self, columns: Sequence[Column]) -> tuple[NDArray[np.uint8], Ints]:
        """Return the rows' scores as (rows, scores), and their cells as (rows, partitions)."""
        rows = self.margins.apply(columns)
        related = self.relations.apply(rows)
        scores, start = np.empty((len(rows.keys), len(self.meanings[0])), np.uint8), 0
        for family in self.scores:
            found, own = family.of(rows, related), scores[:, start : start + len(family.meanings)]
            if found.dtype == bool:
                np.multiply(found, np.uint8(TOP), out=own)
            else:
                loop.quantise(found, TOP, own)
            start += own.shape[1]
        cells = np.concatenate([family.of(rows, related) for family in self.partitions], axis=1)
        return scores, np.ascontiguousarray(cells + self.first_cells[:-1], np.int64)

    @property
    def _joint(self) -> bool:
        return len(self.relations.owners) > 1

    def _of_columns(self) -> Iterator[BetFamily]:
        numbers = partial(_about, "column", self.margins.channels)
        yield BetFamily(0.08, numbers("is higher", "is lower"), lambda r, _: 0.5 + r.scores / 4)
        yield BetFamily(0.04, numbers("varies more", "varies less"), lambda r, _: r.scores**2 / 5)
        yield BetFamily(
            0.04,
            numbers("is more often high", "is less often high")
            + numbers("is more often low", "is less often low"),
            lambda r, _: np.concatenate([r.scores - 0.9, -r.scores - 0.9], axis=1),
        )
        flags = []
        for place, category in self.margins.flags:
            name, value = self.margins.sources[place].name, _named(category)
            rises, falls = (f"{name} is {word} often {value}" for word in ("more", "less"))
            flags.append(BetDescription("column", (place,), rises, falls))
        yield BetFamily(0.06, flags, lambda r, _: r.flags)

    def _of_relations(self) -> Iterator[BetFamily]:
        names, fitted = [source.name for source in self.margins.sources], self.relations
        yield BetFamily(
            0.04,
            [BetDescription("rows", (), *["rows lie in other regions"] * 2)]
            * len(fitted.landmarks),
            lambda _, r: 2 / (1 + r.distances) ** 2,
        )
        if len(regressed := np.unique(fitted.owners).tolist()) < 2:
            return
        channels = [self.margins.channels[k] for k in fitted.channels]
        words = [f"is {word} than the other columns suggest" for word in ("higher", "lower")]
        yield BetFamily(
            0.05, _about("relation", channels, *words), lambda _, r: 0.5 + r.residuals / 3
        )
        words = [f"fits the other columns {word}" for word in ("worse", "better")]
        fits = _about("relation", [(k, names[k]) for k in regressed], *words)
        _, usual, rare = fitted.misfit_levels
        yield BetFamily(
            0.15,
            fits * 2,
            lambda _, r: np.concatenate(
                [_ramp(r.misfits, usual), _ramp(r.misfits, 2 * rare)], axis=1
            ),
        )
        words = [f"the columns fit each other {word}" for word in ("worse", "better")]
        overall = BetDescription("rows", (), *words)
        yield BetFamily(0.04, [overall] * 2, lambda _, r: _overall(r.misfits))
        pairs = [
            BetDescription(
                "relation", (a, b), *[f"{names[a]} and {names[b]} relate differently"] * 2
            )
            for a, b in fitted.owners[fitted.pairs].T.tolist()
        ]
        yield BetFamily(0.13, pairs * 4, lambda _, r: _quadrants(r.high, fitted.pairs))


def _about(
    scope: Scope, channels: Sequence[tuple[int, str]], rises: str, falls: str = ""
) -> list[BetDescription]:
    """Describe one bet on each channel, which comes with the place of its column."""
    return [
        BetDescription(scope, (place,), f"{name} {rises}", f"{name} {falls}")
        for place, name in channels
    ]


def _named(category: str | None) -> str:
    if not category:
        return "missing"
    return repr(category) if privacy.can_be_named(category) else privacy.RARE


def _quadrants(high: Bools, pairs: Ints) -> Bools:
    first, second = (high.take(side, axis=1) for side in pairs)
    return np.concatenate([a & b for a, b in product((first, ~first), (second, ~second))], axis=1)


def _ramp(misfits: Floats, level: Floats) -> Floats:
    return np.asarray(1.5 * (misfits / (misfits + level)) ** 2)


def _overall(misfits: Floats) -> Floats:
    each = exact.value(misfits / (misfits + 2) - 0.37)
    total = each.sum(axis=1, keepdims=True) / np.sqrt(misfits.shape[1]) / 0.25
    return np.concatenate([0.5 + total / 4, (total - 1) / 2], axis=1)


def _mixed(keys: Ints, bits: int) -> Ints:
    """Hash the keys to so many bits, by Knuth's multiplicative method."""
    mixed = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(64 - bits)).astype(np.int64)


def _even(count: int) -> Floats:
    return np.full(count, 1 / count)
