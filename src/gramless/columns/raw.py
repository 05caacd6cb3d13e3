"""One column of one table, as it is stored and before its kind is settled."""

import ast
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gramless.common.cached import cached_property
from gramless.common.types import Array, Bools, Floats, Ints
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


@dataclass(frozen=True, eq=False)
class Strings:
    """A column of strings, of which each distinct one is held once."""

    codes: Ints
    """Each row's place in `levels`, or −1 where it is missing."""
    levels: NDArray[np.object_]

    @classmethod
    def coded(cls, codes: Ints, names: Iterable[str | None]) -> Self:
        """Make a column from codes into `names`, where a name may repeat or be None for missing."""
        places: dict[str, int] = {}
        merged = [-1 if name is None else places.setdefault(name, len(places)) for name in names]
        return cls(np.array([*merged, -1], np.int32)[codes], np.array(list(places), object))

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def missing(self) -> Bools:
        return self.codes < 0

    @property
    def counts(self) -> Ints:
        """The number of rows that have each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def spread(self, per_level: Sequence[float] | Floats) -> Floats:
        """Turn a number for each level into one for each row, with NaN where it is missing."""
        return np.append(np.asarray(per_level, float), np.nan)[self.codes]


class RawColumn(ABC):
    """All that a kind of column may ask of the cells that it reads.

    Some answers take trying every kind on the cells. `ColumnParser` gives those, as it lies above
    the kinds.
    """

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name, self.memo = table, name, dict[Any, Any]()
        self.where = f"Column {name!r} of {table.name}"
        self.declared = bool(pa.types.is_dictionary(table.columns[name].type))
        self.untyped = name in table.untyped
        self._raw = arrow.undictionaried(table.columns[name])
        self.has_text = arrow.is_text(self._raw)

    @property
    @abstractmethod
    def is_decoded(self) -> bool:
        """Whether the column is plainly of one kind, so that no string needs to be looked at."""

    @property
    @abstractmethod
    def stored(self) -> Any:
        """The `Column` of that kind, or else of the strings."""

    @property
    @abstractmethod
    def strings(self) -> Strings:
        """The values as trimmed strings in one Unicode form, with spellings of NA still there."""

    @property
    @abstractmethod
    def level_kinds(self) -> list[str | None]:
        """The kind of each distinct string. Words are "category", and blanks are None."""

    def siblings(self) -> Iterator[Self]:
        """Yield the other columns of a text file. A source with types has none."""
        others = self.table.untyped if self.untyped else ()
        names = (name for name in self.table.columns if name in others and name != self.name)
        return (type(self)(self.table, name) for name in names)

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
        if self.is_decoded:
            return np.asarray(self.stored.missing)
        return np.asarray(np.append(self.blank, True)[self.strings.codes])

    @cached_property
    def census(self) -> Counter[str]:
        """The number of rows that hold each kind of value."""
        if self.is_decoded:
            return +Counter({self.stored.kind: int((~self.stored.missing).sum())})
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

    def rows_of(self, texts: Collection[str]) -> Counter[str]:
        """Count the rows that have each of some strings."""
        if not len(texts):
            return Counter()
        rows = dict(zip(self.strings.levels, self.strings.counts.tolist(), strict=True))
        return Counter({text: rows[text] for text in texts})


def _of_arrays(cells: list[str | None]) -> Array:
    """Parse PostgreSQL's arrays, into lists of numbers if that is what all their items are."""

    def item(quoted: str, bare: str) -> str | None:
        return None if bare == "NULL" else bare or re.sub(r"\\(.)", r"\1", quoted, flags=re.DOTALL)

    lists = [cell and [item(*found) for found in _ITEM.findall(cell)] for cell in cells]
    texts = pa.array(lists, pa.large_list(arrow.TEXT))
    with suppress(pa.ArrowInvalid):
        return texts.cast(pa.large_list(pa.float64()))
    return texts
