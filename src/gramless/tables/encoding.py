"""Columns to numbers. An encoder is fitted without labels, and then applies to any rows."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from gramless._errors import InputError
from gramless._types import Floats, Ints, Matrix
from gramless.kernels import WordNgrams, _scales
from gramless.kernels._documents import WORD
from gramless.linalg.factors import principal_axes
from gramless.tables.cells import Categories, Cells, Intervals
from gramless.tables.columns import Column, Numbers, Strings, Vectors

_LEVELS = 12
_AXES = 16
_WORDS = 2000
_SAMPLE = 4096


class Role(IntEnum):
    """What a feature is."""

    RANK = 0
    """A number's normal score."""
    VALUE = 1
    """The number itself, standardised, with the outer values pulled in."""
    FLAG = 2
    """1 for one category, or for a missing value."""
    AXIS = 3
    """A principal component of vectors or documents."""


@dataclass(frozen=True, eq=False)
class Encoded:
    """Some rows of one column."""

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
        """(rows, one for each of the encoder's `roles`), in single precision."""
        return self.encoder.features(self.column.take(rows), self.cells[rows])


class Encoder(ABC):
    cells: Cells
    """The cells of the column's values or, for vectors and documents, of their lengths."""

    def place(self, column: Any) -> Ints:
        return self.cells.place(column)

    @property
    def varies(self) -> bool:
        return bool(np.count_nonzero(self.cells.counts) > 1)

    @property
    def roles(self) -> list[Role]:
        return self._roles + [Role.FLAG] * bool(self.cells.counts[0])

    def describe(self, feature: int, name: str) -> str:
        """A feature in words, given the column's name."""
        if feature == len(self._roles):
            return f"{name} being missing"
        if isinstance(self.cells, Categories):
            return f"{name} = {self.cells.names[feature]}"
        return f"component {feature + 1} of {name}" if self._roles[feature] == Role.AXIS else name

    def features(self, column: Column, cells: Ints) -> Floats:
        features = self._features(column, cells).astype(np.float32, copy=False)
        return np.column_stack([features, cells == 0]) if self.cells.counts[0] else features

    @property
    @abstractmethod
    def _roles(self) -> list[Role]: ...

    @abstractmethod
    def _features(self, column: Any, cells: Ints) -> Floats: ...


def fit(name: str, column: Column) -> Encoded:
    encoder: Encoder
    if isinstance(column, Numbers):
        encoder = NumberEncoder(column)
    elif isinstance(column, Vectors):
        encoder = VectorEncoder(column)
    else:
        encoder = TextEncoder(column) if column.kind == "text" else CategoryEncoder(column)
    return Encoded.of(name, column, encoder)


class NumberEncoder(Encoder):
    cells: Intervals

    def __init__(self, column: Numbers) -> None:
        self.cells = Intervals.fit(column)
        some = _scales.sample(column.values, _SAMPLE).astype(np.float64)
        some = np.sort(some[np.isfinite(some)]) if np.isfinite(some).any() else np.zeros(1)
        cut = len(some) // 200
        self._low, self._high = some[cut] / 2, some[-1 - cut] / 2  # Halves can't overflow.
        unit = self._in_unit_range(some)
        self._mean, self._spread = unit.mean(), unit.std() or 1.0

    @property
    def _roles(self) -> list[Role]:
        return [Role.RANK, Role.VALUE]

    def _features(self, column: Numbers, cells: Ints) -> Floats:
        features = np.empty((len(cells), 2), np.float32)
        features[:, 0] = self.cells.scores[cells]
        values = (self._in_unit_range(column.values) - self._mean) / self._spread
        features[:, 1] = np.where(cells == 0, 0, values)
        return features

    def _in_unit_range(self, values: Floats) -> Floats:
        halves = np.clip(np.multiply(values, 0.5, dtype=np.float64), self._low, self._high)
        return np.asarray((halves - self._low) / (self._high - self._low or 1))


class CategoryEncoder(Encoder):
    cells: Categories

    def __init__(self, column: Strings) -> None:
        self.cells = Categories.fit(column)
        common = np.count_nonzero(self.cells.counts[1:-1] >= max(2, len(column) // 200))
        self._one_hot = np.eye(
            len(self.cells.counts), min(int(common) or 1, _LEVELS), -1, np.float32
        )

    @property
    def _roles(self) -> list[Role]:
        return [Role.FLAG] * self._one_hot.shape[1]

    def _features(self, column: Strings, cells: Ints) -> Floats:
        return np.take(self._one_hot, cells, axis=0)


class BlockEncoder(Encoder):
    """For a column that is many numbers, of which the features are the leading components."""

    cells: Intervals

    def __init__(self, column: Any) -> None:
        self.cells = Intervals.fit(self.lengths(column))
        some = self.matrix(column.take(_scales.sample(np.arange(len(column)), _SAMPLE)))
        dense = isinstance(some, np.ndarray)
        self._used = slice(None) if dense else np.unique(np.r_[0, some.indices])
        some = some[:, self._used].astype(np.float64)
        axes, spreads = principal_axes(some, _AXES)
        if not len(spreads):  # Every column has a feature, if only a constant one.
            axes, spreads = np.zeros((len(axes), 1)), np.zeros(1)
        # Together they weigh as much as four columns of numbers, at most.
        self._axes = axes * np.sqrt(min(len(spreads), 4) / ((spreads**2).sum() or 1))
        self._centre = some.mean(axis=0) @ self._axes

    @abstractmethod
    def lengths(self, column: Any) -> Numbers: ...

    @abstractmethod
    def matrix(self, column: Any) -> Matrix:
        """A row for each of the column's, with lengths of about 1."""

    def place(self, column: Any) -> Ints:
        return self.cells.place(self.lengths(column))

    @property
    def varies(self) -> bool:
        return super().varies or bool(self._axes.any())

    @property
    def _roles(self) -> list[Role]:
        return [Role.AXIS] * self._axes.shape[1]

    def _features(self, column: Any, cells: Ints) -> Floats:
        starts = range(0, len(column), _SAMPLE)
        parts = (self.matrix(column.take(slice(s, s + _SAMPLE)))[:, self._used] for s in starts)
        return np.concatenate([part @ self._axes - self._centre for part in parts])


class VectorEncoder(BlockEncoder):
    def __init__(self, column: Vectors) -> None:
        some = _scales.sample(column.values, _SAMPLE // 4).astype(np.float64)
        some = np.where(np.isfinite(some), some, np.nan)
        some[:, np.isnan(some).all(axis=0)] = 0
        self._middle = np.nanmedian(some, axis=0)
        spreads = _scales.spreads(np.nan_to_num(some - self._middle).clip(-1e100, 1e100))
        # An embedding's geometry is kept, but no coordinate in other units may drown the rest.
        spreads = np.maximum(spreads / 10, np.minimum(spreads * 10, np.median(spreads)))
        self._scale = spreads * np.sqrt(len(spreads))
        super().__init__(column)

    def lengths(self, column: Vectors) -> Numbers:
        """Distances from the middle. Those from the origin may differ only by rounding."""
        rows = self.matrix(column)
        return Numbers(np.where(column.missing, np.nan, np.sqrt(np.einsum("ij,ij->i", rows, rows))))

    def matrix(self, column: Vectors) -> Floats:
        if column.values.shape[1] not in (1, len(self._middle)):
            raise InputError(
                f"These vectors have length {column.values.shape[1]}, and the compared ones "
                f"{len(self._middle)}."
            )
        rows = np.empty((len(column), len(self._middle)), np.float32)
        for start in range(0, len(rows), 256):
            part = (column.values[start : start + 256] - self._middle) / self._scale
            rows[start : start + 256] = np.where(np.isfinite(part), part.clip(-4, 4), 0)
        return rows


class TextEncoder(BlockEncoder):
    def __init__(self, column: Strings) -> None:
        from sklearn.feature_extraction.text import CountVectorizer

        super().__init__(column)
        self._counter = CountVectorizer(token_pattern=WORD, binary=True, max_features=_WORDS)
        # The added word keeps the vocabulary from being empty.
        self._counter.fit(
            [*_documents(column.take(_scales.sample(np.arange(len(column)), 5 * _SAMPLE))), "a"]
        )
        self.words: list[str] = self._counter.get_feature_names_out().tolist()

    def lengths(self, column: Strings) -> Numbers:
        return Numbers(column.spread([len(text) for text in column.levels]))

    def matrix(self, column: Strings) -> Matrix:
        """The features of the document kernel, `WordNgrams`."""
        return WordNgrams().features(_documents(column))

    def mentions(self, column: Strings) -> Matrix:
        """Sparse (rows, words): 1 where a document has one of the commonest words."""
        from scipy.sparse import csr_array

        return csr_array(self._counter.transform(_documents(column)))


def _documents(column: Strings) -> Any:
    return np.append(column.levels, "")[column.codes]
