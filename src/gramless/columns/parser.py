"""The parser, which tries every kind of column on raw cells."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import reduce
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow.compute as pc

from gramless.columns.base import Column, Sides
from gramless.columns.category import Categories
from gramless.columns.kinds import KINDS, kind_of
from gramless.columns.number import Numbers
from gramless.columns.raw import RawColumn
from gramless.common.cached import cached_property
from gramless.common.errors import InputError
from gramless.common.limits import LARGEST_TO_SQUARE
from gramless.common.privacy import Quoting
from gramless.common.types import Bools, Floats
from gramless.common.wording import listed
from gramless.sources import arrow
from gramless.sources.table import Table


class ColumnParser(RawColumn):
    """A parser decodes one column once, and each of its distinct strings at most once."""

    @classmethod
    def of(cls, table: Table, name: str) -> ColumnParser:
        """Return a parser that is kept for as long as the table is."""
        if name not in table.memo:  # It holds a copy of the table, so that no cycle forms.
            table.memo[name] = cls(replace(table), name)
        found: ColumnParser = table.memo[name]
        return found

    @cached_property
    def _decoded(self) -> Column | None:
        found = (kind.decode(self) for kind in KINDS.values())
        return next((column for column in found if column is not None), None)

    @property
    def is_decoded(self) -> bool:
        return self._decoded is not None

    @property
    def stored(self) -> Column:
        return self.strings if self._decoded is None else self._decoded

    @cached_property
    def strings(self) -> Categories:
        if isinstance(self._decoded, Numbers) and not self.has_text:
            return self._decoded.as_categories()
        coded = arrow.whole(pc.dictionary_encode(arrow.as_text(self._raw)))
        texts = (normalize("NFKC", text).strip() for text in coded.dictionary.to_pylist())
        texts = (re.sub(r"\r\n?", "\n", text) if "\r" in text else text for text in texts)
        if self._decoded is not None:  # pandas writes whole numbers as 7.0 beside a missing one.
            texts = (re.sub(r"^(-?\d+)\.0+$", r"\1", text) for text in texts)
        names = (text.lower() if text.lower() in ("true", "false") else text for text in texts)
        return Categories.coded(arrow.to_numpy(coded.indices.fill_null(-1)), names)

    @cached_property
    def level_kinds(self) -> list[str | None]:
        found, free = np.array([None] * len(self.blank), object), np.flatnonzero(~self.blank)
        for name in "number", *KINDS:  # Numbers are the commonest, and the quickest to rule out.
            claimed = np.full(len(free), KINDS[name].spells(self, free), np.bool_)
            found[free[claimed]], free = name, free[~claimed]
        found[free] = Categories.kind
        if (found == "time").any():  # Among dates, infinity is one too.
            found[np.isin(self.strings.levels, ["infinity", "-infinity"])] = "time"
        return list(found)

    def lost_in(self, converted: Column) -> Bools:
        """Return which rows had a word that had to become missing in a column of numbers."""
        if self.is_decoded or converted.scalars is None or not converted.missing.any():
            return np.zeros(len(converted), bool)
        words = np.array([*(not self.is_na(text) for text in self.strings.levels), False])
        return np.asarray(converted.missing & words[self.strings.codes])

    def loss_notices(self, converted: Column) -> list[str]:
        if not (lost := self.lost_in(converted)).any():
            return []
        words = self.rows_of(self.strings.levels[np.unique(self.strings.codes[lost])])
        start = f"{self.where} holds {converted.kind}s, except for "
        return [Quoting.of(start, words, ". Those cells count as missing.")]

    def measurements(self) -> Floats:
        """Return a column that must be numbers, in float64 and with NaN where it is missing."""
        kind = kind_of([self]) if self.kind else Numbers
        if self.kind == "number" and not self.declared and not self.texts_other_than("number"):
            kind = Numbers
        if not issubclass(kind, Numbers):
            words = (
                f", such as {listed(some[:2])}" if (some := self.texts_other_than("number")) else ""
            )
            raise InputError(
                f"{self.where} holds {kind.kind} values{words}, and must be numbers. Code two "
                "classes as 0 and 1."
            )
        values = kind.convert(self, {}).values.astype(np.float64)
        if (huge := np.abs(values) >= LARGEST_TO_SQUARE).any():
            raise InputError(
                f"{self.where} has {values[huge][0]} in row {huge.argmax() + 1:,}. Values must be "
                "finite and below 1e150, or missing."
            )
        return values


def read_as(kind: type[Column], sides: Sides) -> Any:
    """Return the rows of all the sides as one column of this kind."""
    return reduce(kind.followed_by, map(kind.convert, sides, kind.fit_styles(sides)))
