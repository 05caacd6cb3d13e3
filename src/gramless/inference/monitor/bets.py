"""What the monitor bets on. Any function of one row is fair, if other rows taught it.

A *score* runs from 0 to 255, and is bet to rise and to fall. A *partition* puts each row in one of
many cells, and each cell is bet to grow.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gramless._types import Bools, Floats, Ints
from gramless.columns.base import Column
from gramless.inference.monitor import exact, relations
from gramless.inference.monitor.margins import OUTSIDE, Margins, Scored
from gramless.inference.monitor.relations import Related, Relations

TOP = 255
_KEY_BITS, _HASH_BITS = 9, 10
_BANDS = int(4 * OUTSIDE) + 1
_MISSING_SHARE = 0.2
"""Of the weight on a column's keys."""

Scope = Literal["column", "relation", "rows"]


class Meaning(NamedTuple):
    scope: Scope
    columns: tuple[int, ...]
    rises: str
    falls: str = ""


class Family(NamedTuple):
    share: float
    """Of the prior weight. Any shares keep the guarantee, and delays vary with their logarithms."""
    meanings: list[Meaning]
    of: Callable[[Scored, Related], NDArray[Any]]
    """Scores from 0 to 1, or cells."""
    cells: Floats = np.ones(1)
    """The weight of each cell of a partition."""


@dataclass(frozen=True, eq=False)
class Bets:
    margins: Margins
    relations: Relations

    @cached_property
    def scores(self) -> list[Family]:
        families = [*self._of_columns(), *(self._of_relations() if self._joint else ())]
        return [family for family in families if family.meanings]

    @cached_property
    def partitions(self) -> list[Family]:
        names = [source.name for source in self.margins.sources]
        by_key = np.r_[_MISSING_SHARE, _even(2**_KEY_BITS) * (1 - _MISSING_SHARE)]
        families = [
            Family(
                0.22,
                [
                    Meaning("column", (k,), f"one value of {n} is more common")
                    for k, n in enumerate(names)
                ],
                lambda rows, _: (rows.keys != 0) * (1 + _mixed(rows.keys, _KEY_BITS)),
                by_key,
            ),
            Family(
                0.05,
                [
                    Meaning("column", (k,), f"{n} is more often in one range")
                    for k, n in self.margins.channels
                ],
                lambda rows, _: np.rint(2 * (rows.scores + OUTSIDE)).astype(int),
                _even(_BANDS),
            ),
            Family(
                0.1,
                [Meaning("rows", (), "many rows are nearly alike")]
                * relations.HASHES
                * self._joint,
                lambda _, related: _mixed(related.hashes, _HASH_BITS),
                _even(2**_HASH_BITS),
            ),
        ]
        return [family for family in families if family.meanings]

    @cached_property
    def meanings(self) -> tuple[list[Meaning], list[Meaning]]:
        """Of each score, and of each partition."""
        scores, partitions = (
            [meaning for family in kind for meaning in family.meanings]
            for kind in (self.scores, self.partitions)
        )
        return scores, partitions

    @cached_property
    def weights(self) -> tuple[Floats, Floats]:
        """Of each score and of each cell. Together they sum to 1."""
        total = sum(family.share for family in (*self.scores, *self.partitions))

        def spread(families: Sequence[Family]) -> Floats:
            parts = (np.kron(_even(len(f.meanings)), f.cells) * f.share for f in families)
            return np.concatenate([np.zeros(0), *(part / total for part in parts)])

        return spread(self.scores), spread(self.partitions)

    @cached_property
    def first_cells(self) -> Ints:
        """The cells are numbered through all partitions. This ends with their number."""
        return np.cumsum([0, *(len(f.cells) for f in self.partitions for _ in f.meanings)])

    def evaluate(self, columns: Sequence[Column]) -> tuple[NDArray[np.uint8], Ints]:
        """(rows, scores) and (rows, partitions)."""
        rows = self.margins.apply(columns)
        related = self.relations.apply(rows)
        scores = [np.zeros((len(rows.keys), 0), np.uint8)]
        for family in self.scores:
            found = family.of(rows, related)
            scaled = (
                found * np.uint8(TOP) if found.dtype == bool else np.rint(found.clip(0, 1) * TOP)
            )
            scores.append(scaled.astype(np.uint8, copy=False))
        cells = np.hstack([family.of(rows, related) for family in self.partitions])
        return np.hstack(scores), np.ascontiguousarray(cells + self.first_cells[:-1], np.int64)

    @property
    def _joint(self) -> bool:
        return len(self.relations.owners) > 1

    def _of_columns(self) -> Iterator[Family]:
        def numbers(rises: str, falls: str) -> list[Meaning]:
            channels = self.margins.channels
            return [Meaning("column", (k,), f"{n} {rises}", f"{n} {falls}") for k, n in channels]

        yield Family(0.08, numbers("is higher", "is lower"), lambda r, _: 0.5 + r.scores / 4)
        yield Family(0.04, numbers("varies more", "varies less"), lambda r, _: r.scores**2 / 5)
        yield Family(
            0.04,
            numbers("is more often high", "is less often high")
            + numbers("is more often low", "is less often low"),
            lambda r, _: np.hstack([r.scores - 0.9, -r.scores - 0.9]),
        )
        flags = []
        for place, category in self.margins.flags:
            name, value = (
                self.margins.sources[place].name,
                repr(category) if category else "missing",
            )
            rises, falls = (f"{name} is {word} often {value}" for word in ("more", "less"))
            flags.append(Meaning("column", (place,), rises, falls))
        yield Family(0.06, flags, lambda r, _: r.flags)

    def _of_relations(self) -> Iterator[Family]:
        names, fitted = [source.name for source in self.margins.sources], self.relations
        yield Family(
            0.04,
            [Meaning("rows", (), *["rows lie in other regions"] * 2)] * len(fitted.landmarks),
            lambda _, r: 2 / (1 + r.distances) ** 2,
        )
        if len(regressed := np.unique(fitted.owners).tolist()) < 2:
            return
        channels = (self.margins.channels[k] for k in fitted.channels)
        yield Family(
            0.05,
            [
                Meaning(
                    "relation",
                    (k,),
                    *(f"{n} is {w} than the other columns suggest" for w in ("higher", "lower")),
                )
                for k, n in channels
            ],
            lambda _, r: 0.5 + r.residuals / 3,
        )
        fits = [
            Meaning(
                "relation",
                (k,),
                *(f"{names[k]} fits the other columns {w}" for w in ("worse", "better")),
            )
            for k in regressed
        ]
        _, usual, rare = fitted.misfit_levels
        yield Family(
            0.15,
            fits * 2,
            lambda _, r: np.hstack([_ramp(r.misfits, usual), _ramp(r.misfits, 2 * rare)]),
        )
        yield Family(
            0.04,
            [
                Meaning(
                    "rows",
                    (),
                    "the columns fit each other worse",
                    "the columns fit each other better",
                )
            ]
            * 2,
            lambda _, r: _overall(r.misfits),
        )
        pairs = [
            Meaning("relation", (a, b), *[f"{names[a]} and {names[b]} relate differently"] * 2)
            for a, b in fitted.owners[fitted.pairs].T.tolist()
        ]
        yield Family(0.13, pairs * 4, lambda _, r: _quadrants(r.high, fitted.pairs))


def _quadrants(high: Bools, pairs: Ints) -> Bools:
    first, second = (high.take(side, axis=1) for side in pairs)
    return np.hstack([a & b for a, b in product((first, ~first), (second, ~second))])


def _ramp(misfits: Floats, level: Floats) -> Floats:
    return np.asarray(1.5 * (misfits / (misfits + level)) ** 2)


def _overall(misfits: Floats) -> Floats:
    each = exact.value(misfits / (misfits + 2) - 0.37)
    total = each.sum(axis=1, keepdims=True) / np.sqrt(misfits.shape[1]) / 0.25
    return np.hstack([0.5 + total / 4, (total - 1) / 2])


def _mixed(keys: Ints, bits: int) -> Ints:
    """Knuth's multiplicative hash."""
    mixed = keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed >> np.uint64(64 - bits)).astype(np.int64)


def _even(count: int) -> Floats:
    return np.full(count, 1 / count)
