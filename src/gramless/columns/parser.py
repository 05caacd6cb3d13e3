"""One column of one table, as it is stored and before its kind is settled."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gramless.columns.base import Column, Sides
from gramless.columns.category import Categories
from gramless.columns.kinds import KINDS, kind_of
from gramless.columns.number import Numbers
from gramless.common.cached import cached_property
from gramless.common.errors import InputError
from gramless.common.privacy import Quoting
from gramless.common.types import Array, Bools, Floats
from gramless.common.wording import listed
from gramless.kernels._rows import LARGEST
from gramless.sources import arrow, memory
from gramless.sources.options import NA_SPELLINGS
from gramless.sources.parse_numbers import without_na
from gramless.sources.table import Table

_STARTS_A_LIST = re.compile(r"\[[-\d'\"\]]")
_ITEM = re.compile(r'"((?:[^"\\]|\\.)*)"|([^{},"\s]+)', re.DOTALL)
_IN_BRACES = re.compile(
    rf"\{{+(?:(?:{_ITEM.pattern})(?:\}}*,\{{*(?:{_ITEM.pattern}))*+)?\}}+", re.DOTALL
)
"""An array as PostgreSQL writes it."""


class ColumnParser:
    """A parser decodes one column once, and each of its distinct strings at most once."""

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name, self.memo = table, name, dict[Any, Any]()
        self.where = f"Column {name!r} of {table.name}"
        self.declared = bool(pa.types.is_dictionary(table.columns[name].type))
        self.untyped = name in table.untyped
        self.siblings = partial(_siblings, table, name)
        self._raw = arrow.undictionaried(table.columns[name])
        self.has_text = arrow.is_text(self._raw)

    @classmethod
    def of(cls, table: Table, name: str) -> ColumnParser:
        """Return a parser that is kept for as long as the table is."""
        if name not in table.memo:  # It holds a copy of the table, so that no cycle forms.
            table.memo[name] = cls(replace(table), name)
        found: ColumnParser = table.memo[name]
        return found

    @cached_property
    def array(self) -> Array:
        """The Arrow data. Strings that are all lists, as [1, 2] and {a,b} are, are parsed."""
        first = (
            self._raw[:20].drop_null().to_pylist() if self.has_text and not self.declared else []
        )
        if any(map(_STARTS_A_LIST.match, first)):
            with suppress(ValueError, SyntaxError, RecursionError, TypeError):
                cells = without_na(self._raw, NA_SPELLINGS).to_pylist()
                lists = [
                    cell and ast.literal_eval(re.sub(r"\bnan\b", "None", cell)) for cell in cells
                ]
                if all(isinstance(cell, list | None) for cell in lists):
                    return memory.as_array([*lists, None], self.where)[:-1]
        if any(map(_IN_BRACES.fullmatch, first)) and set(first) - {"{}", ""}:
            cells = without_na(self._raw, NA_SPELLINGS).to_pylist()
            if all(cell is None or _IN_BRACES.fullmatch(cell) for cell in cells):
                return _of_arrays(cells)
        return self._raw

    @cached_property
    def _decoded(self) -> Column | None:
        found = (kind.decode(self) for kind in KINDS.values())
        return next((column for column in found if column is not None), None)

    @property
    def is_decoded(self) -> bool:
        """Whether the column is plainly of one kind, so that no string needs to be looked at."""
        return self._decoded is not None

    @property
    def stored(self) -> Column:
        return self.strings if self._decoded is None else self._decoded

    @cached_property
    def strings(self) -> Categories:
        """The values as trimmed strings in one Unicode form, with spellings of NA still there."""
        if isinstance(self._decoded, Numbers) and not self.has_text:
            return self._decoded.as_categories()
        coded = arrow.whole(pc.dictionary_encode(arrow.as_text(self._raw)))
        texts = (normalize("NFKC", text).strip() for text in coded.dictionary.to_pylist())
        texts = (re.sub(r"\r\n?", "\n", text) if "\r" in text else text for text in texts)
        if self._decoded is not None:  # pandas writes whole numbers as 7.0 beside a missing one.
            texts = (re.sub(r"^(-?\d+)\.0+$", r"\1", text) for text in texts)
        names = (text.lower() if text.lower() in ("true", "false") else text for text in texts)
        return Categories.coded(arrow.to_numpy(coded.indices.fill_null(-1)), names)

    def has_cell(self, text: str) -> bool:
        return self.has_text and bool(pc.any(pc.equal(self._raw, text)).as_py())

    def is_na(self, text: str) -> bool:
        """Return whether this source itself takes a string for a missing value."""
        return self.table.options.is_na(text) if self.untyped else not text

    @cached_property
    def blank(self) -> Bools:
        """For each distinct string, whether it may stand for a missing value."""
        texts = self.strings.levels
        return np.array([text.lower() in NA_SPELLINGS or self.is_na(text) for text in texts], bool)

    def without_na_numbers(self, values: Floats) -> Floats:
        """Return the values, with NaN for the numbers that this source takes for missing."""
        numbers = self.table.options.na_numbers if self.untyped else []
        return np.where(np.isin(values, numbers), np.nan, values) if numbers else values

    @property
    def missing(self) -> Bools:
        """For each row, whether it has no value or one that may stand for none."""
        if self._decoded is not None:
            return self._decoded.missing
        return np.asarray(np.append(self.blank, True)[self.strings.codes])

    @cached_property
    def level_kinds(self) -> list[str | None]:
        """The kind of each distinct string. Words are "category", and blanks are None."""
        found, free = np.array([None] * len(self.blank), object), np.flatnonzero(~self.blank)
        for name in "number", *KINDS:  # Numbers are the commonest, and the quickest to rule out.
            claimed = np.full(len(free), KINDS[name].spells(self, free), np.bool_)
            found[free[claimed]], free = name, free[~claimed]
        found[free] = Categories.kind
        if (found == "time").any():  # Among dates, infinity is one too.
            found[np.isin(self.strings.levels, ["infinity", "-infinity"])] = "time"
        return list(found)

    @cached_property
    def census(self) -> Counter[str]:
        """The number of rows that hold each kind of value."""
        if self._decoded is not None:
            return +Counter({self._decoded.kind: int((~self._decoded.missing).sum())})
        counts = Counter[str]()
        for kind, rows in zip(self.level_kinds, self.strings.counts.tolist(), strict=True):
            counts[kind or ""] += rows * bool(kind)
        return +counts

    @property
    def kind(self) -> str | None:
        """The kind of most values, if there are any."""
        return next((kind for kind, _ in self.census.most_common(1)), None)

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.stored.identities()[~self.missing]))

    def texts_other_than(self, *kinds: str) -> list[str]:
        pairs = [] if self.is_decoded else zip(self.strings.levels, self.level_kinds, strict=True)
        return [text for text, kind in pairs if kind and kind not in kinds]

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

    def rows_of(self, texts: Collection[str]) -> Counter[str]:
        """Count the rows that have each of some strings."""
        if not len(texts):
            return Counter()
        rows = dict(zip(self.strings.levels, self.strings.counts.tolist(), strict=True))
        return Counter({text: rows[text] for text in texts})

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
        if (huge := np.abs(values) >= LARGEST).any():
            raise InputError(
                f"{self.where} has {values[huge][0]} in row {huge.argmax() + 1:,}. Values must be "
                "finite and below 1e150, or missing."
            )
        return values


def read_as(kind: type[Column], sides: Sides) -> Any:
    """Return the rows of all the sides as one column of this kind."""
    return reduce(kind.followed_by, map(kind.convert, sides, kind.fit_styles(sides)))


def _of_arrays(cells: list[str | None]) -> Array:
    """Parse PostgreSQL's arrays, into lists of numbers if that is what all their items are."""

    def item(quoted: str, bare: str) -> str | None:
        return None if bare == "NULL" else bare or re.sub(r"\\(.)", r"\1", quoted, flags=re.DOTALL)

    lists = [cell and [item(*found) for found in _ITEM.findall(cell)] for cell in cells]
    texts = pa.array(lists, pa.large_list(arrow.TEXT))
    with suppress(pa.ArrowInvalid):
        return texts.cast(pa.large_list(pa.float64()))
    return texts


def _siblings(table: Table, name: str) -> Iterator[ColumnParser]:
    """Yield the other columns of a text file. Those of a source with types say nothing of text."""
    others = table.untyped if name in table.untyped else ()
    return (
        ColumnParser(table, other) for other in table.columns if other in others and other != name
    )
