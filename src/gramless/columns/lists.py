"""The kinds of column whose values are lists of uneven length, of numbers or of tags."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self
from zlib import crc32

import numpy as np

from gramless.columns import clauses
from gramless.columns.base import Column, Encoder, Sides, Style, census
from gramless.columns.clauses import Clause, Split
from gramless.columns.number import Numbers
from gramless.columns.raw import RawColumn
from gramless.columns.text import Texts
from gramless.columns.vector import (
    MAX_VECTOR_LENGTH,
    VectorEncoder,
    Vectors,
    items_of_lists,
    numbers_in_lists,
)
from gramless.common import wording
from gramless.common.errors import InputError
from gramless.common.types import Bools, Floats
from gramless.sources import arrow

SUMMARIES = "length", "list mean", "least item", "greatest item"
_BETWEEN_TAGS = "\x1f"


class NumberLists(Vectors):
    """A list is a vector of its summaries, and then of as many items as the median list has."""

    kind = "list"

    @classmethod
    def decode(cls, side: RawColumn) -> Column | None:
        found = numbers_in_lists(side.array)
        return found and cls._summarised(*found, 0)

    @classmethod
    def recognises(cls, sides: Sides) -> bool:
        return cls.kind in census(sides) and set(census(sides)) <= {cls.kind, "vector"}

    @classmethod
    def fit_styles(cls, sides: Sides) -> list[Style]:
        lengths = np.concatenate([items_of_lists(side.array)[1] for side in sides if side.kind])
        return [{"items": min(int(np.median(lengths[lengths >= 0])), MAX_VECTOR_LENGTH)}] * len(
            sides
        )

    @classmethod
    def convert(cls, side: RawColumn, style: Style) -> Column:
        if side.kind is None:
            return cls._summarised(np.zeros(0), np.full(len(side.array), -1), style["items"])
        if (found := numbers_in_lists(side.array)) is None:
            raise InputError(
                f"{side.where} holds {side.kind} values, where lists of numbers are needed."
            )
        return cls._summarised(*found, style["items"])

    @classmethod
    def _summarised(cls, items: Floats, lengths: Any, kept: int) -> Self:
        values = np.full((len(lengths), len(SUMMARIES) + kept), np.nan)
        values[:, 0], filled = np.where(lengths < 0, np.nan, lengths), np.flatnonzero(lengths > 0)
        sizes = lengths[filled]
        starts, known = sizes.cumsum() - sizes, np.isfinite(items)
        with np.errstate(invalid="ignore", over="ignore"):
            sums = np.add.reduceat(np.where(known, items, 0), starts, dtype=float)
            values[filled, 1] = sums / np.add.reduceat(known, starts, dtype=float)
        values[filled, 2:4] = np.transpose([f.reduceat(items, starts) for f in (np.fmin, np.fmax)])
        turns = np.arange(len(items)) - np.repeat(starts, sizes)
        early = turns < kept
        values[np.repeat(filled, sizes)[early], len(SUMMARIES) + turns[early]] = items[early]
        return cls(values)

    @property
    def type_name(self) -> str:
        return self.kind

    def change_in_summaries(self, second: Bools) -> Floats:
        """Return how far the mean rank of each summary lies from ½ in the second sample."""
        columns: Any = (Numbers(values).encoded("") for values in self.values.T[: len(SUMMARIES)])
        return np.array([abs(c.encoder.cells.ranks[c.cells[second]].mean() - 0.5) for c in columns])

    def fit_encoder(self) -> Encoder:
        return ListEncoder.fit(self)

    def show(self, row: int) -> str:
        length, mean = self.values[row, :2].tolist()
        return f"{length:,.0f} number(s), mean {wording.value(mean, 3)}" if length else "[]"


@dataclass(frozen=True, eq=False, kw_only=True)
class ListEncoder(VectorEncoder):
    def lengths(self, column: Vectors) -> Floats:
        return column.values[:, 0]

    def clauses(self, column: Vectors, split: Split) -> Iterator[Clause]:
        for name, values in zip(SUMMARIES, column.values.T, strict=False):
            encoded: Any = Numbers(values).encoded(name)
            if (own := encoded.split(split.second)).present.all():
                found = clauses.of_quantiles(values, encoded.encoder.cells, own, name)
                yield from sorted(found, key=lambda clause: -abs(clause.z))[:1]


class Tags(Texts):
    """A list of labels is a document whose words are those labels, in no order."""

    kind = "tags"
    noun = "tag"
    nested = True

    @classmethod
    def decode(cls, side: RawColumn) -> Column | None:
        plain = arrow.is_list(side.array) and numbers_in_lists(side.array) is None
        return cls.convert(side, {}) if plain else None

    @classmethod
    def recognises(cls, sides: Sides) -> bool:
        return cls.kind in census(sides) and set(census(sides)) <= {cls.kind, "list", "vector"}

    @classmethod
    def fit_styles(cls, sides: Sides) -> list[Style]:
        return [{} for _ in sides]

    @classmethod
    def convert(cls, side: RawColumn, style: Style) -> Self:
        if not arrow.is_list(side.array):
            if side.kind:
                raise InputError(f"{side.where} holds {side.kind} values, where lists are needed.")
            return cls.coded(np.full(len(side.array), -1), [])
        items, lengths = items_of_lists(side.array)
        tags = arrow.as_text(items).fill_null("null").to_pylist()
        spans = pairwise([0, *lengths.clip(0).cumsum().tolist()])
        names = ("".join(tag + _BETWEEN_TAGS for tag in sorted(tags[a:b])) for a, b in spans)
        return cls.coded(np.where(lengths < 0, -1, np.arange(len(lengths))), names)

    @staticmethod
    def words(text: str) -> set[str]:
        return set(text.split(_BETWEEN_TAGS)[:-1])

    @property
    def type_name(self) -> str:
        return "list"

    def lengths(self) -> Floats:
        return self.spread([text.count(_BETWEEN_TAGS) for text in self.levels])

    def documents(self) -> Any:
        """Return each row as a text with a hashed word for each tag, so C++ and C# stay apart."""
        words = ([f"{crc32(tag.encode()):x}" for tag in sorted(self.words(t))] for t in self.levels)
        return np.array([*(" ".join(own) or "empty" for own in words), ""], object)[self.codes]

    def show(self, row: int) -> str:
        return f"[{', '.join(sorted(self.words(super().show(row))))}]"
