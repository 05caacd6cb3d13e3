"""The three ways in which a column is held, and a table of them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, Literal, Self, TypeAlias
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from gramless._errors import InputError
from gramless._types import Bools, Floats, Ints

MAX_COLUMNS = 5_000
MAX_VECTOR_LENGTH = 16_384
EXACT_INTEGERS = 2.0**53
"""Larger whole numbers, such as 64-bit keys, stay strings: a float would merge them."""

MISSING_SPELLINGS = frozenset(
    {"", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "none", "\\n"}
    | {"?", ".", "-", "--", "–", "—"}
)


@dataclass(frozen=True, eq=False)
class Numbers:
    values: Floats
    """NaN where missing. Single precision if stored so. Times are seconds since 1970."""
    kind: Literal["number", "boolean", "time"] = "number"

    def __len__(self) -> int:
        return len(self.values)

    @property
    def missing(self) -> Bools:
        return np.isnan(self.values)

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Strings:
    codes: Ints
    """Each row's place in `levels`, or −1 where missing."""
    levels: NDArray[np.object_]
    kind: Literal["string", "category", "text"] = "string"
    """A "string" column is as it was read, and may yet turn out to hold numbers or dates."""

    @classmethod
    def of(cls, cells: Iterable[Any]) -> Strings:
        """Hashable cells as trimmed strings in one Unicode form. Spellings of NA are missing."""
        places: dict[Any, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(places.__getitem__, cells), np.int32)
        texts = (normalize("NFKC", _text(cell)).strip() for cell in places)
        return cls.coded(codes, [None if t.lower() in MISSING_SPELLINGS else t for t in texts])

    @classmethod
    def coded(cls, codes: Ints, names: Iterable[str | None]) -> Strings:
        """From codes into `names`, in which a name may repeat, or be None for missing."""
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
        """The rows that have each level."""
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(self, codes=self.codes[rows])

    def spread(self, per_level: Sequence[float] | Floats) -> Floats:
        """A number for each level, as one for each row: NaN where the row is missing."""
        return np.append(np.asarray(per_level, float), np.nan)[self.codes]


@dataclass(frozen=True, eq=False)
class Vectors:
    values: Floats
    """(rows, length). A missing vector is all NaN."""
    kind: Literal["vector"] = "vector"

    def __len__(self) -> int:
        return len(self.values)

    @property
    def missing(self) -> Bools:
        return np.asarray(np.isnan(self.values).all(axis=1))

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(self, values=self.values[rows])

    def coordinates(self, prefix: str = "") -> dict[str, Column]:
        return {f"{prefix}{place}": Numbers(values) for place, values in enumerate(self.values.T)}


Column: TypeAlias = Numbers | Strings | Vectors


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    """How messages refer to the table: its file, or the argument that it came in."""
    columns: Mapping[str, Column]
    typed: bool = True
    """Whether the source stores a type for each column, as Parquet does and CSV doesn't."""
    decimal: str | None = None
    """The decimal mark for columns that don't show their own, if anything settles it."""
    point_is_usual: bool = True
    """Whether, if nothing does, 1.234 is very likely to be about one in a source of this sort."""
    notices: Sequence[str] = ()
    pieced: bool = False
    """Whether parts were read on their own, so that 007 may have been a number in some."""
    positions: Ints | None = None
    """If this is part of a larger table, where its rows are in that."""
    sampled_from: int | None = None
    """If it is a sample that stands for the larger table, the rows of that."""

    def __len__(self) -> int:
        return next(map(len, self.columns.values()), 0)

    @property
    def total(self) -> int:
        return self.sampled_from or len(self)

    def locate(self, rows: Ints) -> list[int]:
        """Where the rows are in what the user gave."""
        return [int(row) for row in (rows if self.positions is None else self.positions[rows])]

    def row(self, position: int) -> Self:
        """The row that `locate` puts at this position."""
        row = position if self.positions is None else int(self.positions.searchsorted(position))
        return self.take(slice(row, row + 1))

    def take(self, rows: Ints | Bools | slice) -> Self:
        return replace(self, columns={name: c.take(rows) for name, c in self.columns.items()})


def _text(cell: object) -> str:
    """A whole number among strings must not seem to show a decimal point."""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def listed(names: Collection[str], most: int = 6) -> str:
    shown = ", ".join(repr(name[:60]) for name in list(names)[:most])
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def plain_name(name: object) -> str:
    return normalize("NFC", str(name)).strip()


def loose(name: str) -> str:
    """The same for names that differ only in case or spacing."""
    return " ".join(name.casefold().split())


def plain_names(columns: Any) -> list[str]:
    """An argument that names no column, one, or several."""
    if isinstance(columns, str | int):
        columns = [columns]
    return [] if columns is None else [plain_name(column) for column in columns]


def column_names(raw: Sequence[Any], table: str) -> list[str]:
    """Names as trimmed strings. A column without one is named as pandas names it."""
    if len(raw) > MAX_COLUMNS:
        raise InputError(
            f"{table} has {len(raw):,} columns, and the limit is {MAX_COLUMNS:,}. Choose fewer, or "
            "if they are an embedding, store them as one list column or a .npy file."
        )
    names = [plain_name(name) or f"Unnamed: {place}" for place, name in enumerate(raw)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(
            f"{table} has more than one column named {repeated[0]!r}. Columns are matched by name, "
            "so rename one."
        )
    return names
