"""What a kind of column must be able to do. To add a kind, subclass one and list it in `kinds`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from gramless.columns.cells import Cells
from gramless.columns.clauses import Clause, Split
from gramless.columns.raw import RawColumn
from gramless.common.types import Bools, Floats, Ints, Matrix

Sides: TypeAlias = Sequence[RawColumn]
"""One column of each of the tables that are read together."""
Style: TypeAlias = Mapping[str, Any]
"""What a kind has learnt of how a column is written, as plain values that can be saved."""
Rows: TypeAlias = Ints | Bools | slice

SAMPLE = 4096
"""Encoders learn from this many rows, which settles a normal spread to 1/√(2 × 4096), or 1%."""
DIRT = 0.05
"""The share of cells that may be words in a column of numbers or dates. It is set by judgement."""
FEW_VALUES = 40
"""A column with no more distinct values than this may well hold labels. It is set by judgement."""


class Column(ABC):
    """The values of one column, in the form that its kind gives them."""

    kind: ClassVar[str]
    """The name that stored files and messages use. It never changes."""
    form: ClassVar[Literal["scalar", "label", "document", "vector"]]
    """The form in which models and monitors see a value, which is all that they know of a kind."""
    nested: ClassVar[bool] = False
    is_quantity: ClassVar[bool] = False
    """Whether the values are amounts, which can be scaled and rounded, as dates and flags can't."""

    @classmethod
    def decode(cls, side: RawColumn) -> Column | None:
        """Return the column if its Arrow data plainly holds this kind."""
        return None

    @classmethod
    def spells(cls, side: RawColumn, places: Ints) -> Bools | Sequence[bool] | bool:
        """Return which of the distinct strings at these places are values of this kind."""
        return False

    @classmethod
    def recognises(cls, sides: Sides) -> bool:
        """Return whether the column is of this kind, given that it is of no earlier one."""
        return False

    @classmethod
    def fit_styles(cls, sides: Sides) -> list[Style]:
        """Learn how each side writes its values, which a later small batch might not show."""
        return [{} for _ in sides]

    @classmethod
    @abstractmethod
    def convert(cls, side: RawColumn, style: Style) -> Column:
        """Return the column as this kind. Values that aren't of it become missing."""

    @classmethod
    def notices(cls, side: RawColumn, style: Style) -> Iterator[str]:
        """Yield what the user should know of how the column is read."""
        yield from ()

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def missing(self) -> Bools: ...

    @property
    def scalars(self) -> Floats | None:
        """One number for each row, if that is what the values are."""
        return None

    @property
    def type_name(self) -> str:
        return self.kind

    @abstractmethod
    def take(self, rows: Rows) -> Self: ...

    @abstractmethod
    def followed_by(self, other: Any) -> Self:
        """Return these rows, and then those of another column of the same kind."""

    @abstractmethod
    def identities(self) -> Floats:
        """Return a number for each row that is equal for equal values, and NaN where missing."""

    @abstractmethod
    def fit_encoder(self) -> Encoder: ...

    @abstractmethod
    def show(self, row: int) -> str:
        """Write the value of a row that isn't missing."""

    def encoded(self, name: str) -> Encoded:
        """Fit an encoder to these rows, and apply it to them."""
        return Encoded.of(name, self, self.fit_encoder())


def census(sides: Sides) -> Counter[str]:
    """Count the rows of all sides that hold each kind of value."""
    return sum((side.census for side in sides), Counter[str]())


def is_mostly(kinds: set[str], sides: Sides) -> bool:
    """Return whether all but a few stray cells are of these kinds."""
    counts = census(sides)
    dirt = sum(rows for kind, rows in counts.items() if kind not in kinds)
    return dirt <= max(1, DIRT * counts.total()) and 2 * dirt < counts.total()


class Role(IntEnum):
    """The sorts of feature that an encoder can give."""

    RANK = 0
    """A number's normal score."""
    VALUE = 1
    """The number itself, standardised, with the outer values pulled in."""
    FLAG = 2
    """1 for one category, or for a missing value."""
    AXIS = 3
    """A principal component of vectors or documents."""


class Condition(NamedTuple):
    """A statement about one column that is true of some rows, such as "age ≥ 40"."""

    text: str
    holds: Callable[[Any], Bools]


@dataclass(frozen=True, eq=False)
class Encoder(ABC):
    """An encoder turns a column into cells and features. It never sees the samples' labels."""

    cells: Cells
    """The cells of the column's values or, for vectors and documents, of their lengths."""

    @abstractmethod
    def place(self, column: Any) -> Ints:
        """Return the cell of each row."""

    @abstractmethod
    def clauses(self, column: Any, split: Split) -> Iterator[Clause]:
        """Yield what can be said of how the values differ between two samples."""

    def conditions(self, column: Any, name: str, target: Floats) -> Iterator[Condition]:
        """Yield conditions that might pick out the rows where `target` is high, plainest first."""
        yield from ()

    def points(self, column: Any) -> Matrix | None:
        """Return each value as a point with a length of about 1, if it is many numbers."""
        return None

    def coordinates(self, column: Any) -> Matrix | None:
        """Return the parts of each value that a user would know, such as a document's words."""
        return None

    @property
    def varies(self) -> bool:
        return bool(np.count_nonzero(self.cells.counts) > 1)

    @property
    def roles(self) -> list[Role]:
        return self._roles + [Role.FLAG] * bool(self.cells.counts[0])

    def describe(self, feature: int, name: str) -> str:
        """Put a feature into words, given the column's name."""
        if feature == len(self._roles):
            return f"{name} being missing"
        return f"component {feature + 1} of {name}" if self._roles[feature] == Role.AXIS else name

    def features(self, column: Column, cells: Ints) -> Floats:
        features = self._features(column, cells).astype(np.float32, copy=False)
        return np.vstack([features.T, cells == 0]).T if self.cells.counts[0] else features

    @property
    @abstractmethod
    def _roles(self) -> list[Role]: ...

    @abstractmethod
    def _features(self, column: Any, cells: Ints) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Encoded:
    """Some rows of one column, with their encoder and their cells."""

    name: str
    column: Column
    encoder: Encoder
    cells: Ints

    @classmethod
    def of(cls, name: str, column: Column, encoder: Encoder) -> Encoded:
        return cls(name, column, encoder, encoder.place(column))

    def take(self, rows: Ints | slice) -> Encoded:
        return Encoded(self.name, self.column.take(rows), self.encoder, self.cells[rows])

    def features(self, rows: Ints | slice = slice(None)) -> Floats:
        """Return an array (rows, one for each of the encoder's `roles`), in single precision.

        A number's or a label's features each lie together in memory, so that joining them is quick.
        """
        return self.encoder.features(self.column.take(rows), self.cells[rows])

    def split(self, second: Bools) -> Split:
        width = len(self.encoder.cells.counts)
        counts = [np.bincount(self.cells[side], minlength=width) for side in (~second, second)]
        return Split(second, np.array(counts))
