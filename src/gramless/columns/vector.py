"""The kind of column whose values are equally long lists of numbers, such as embeddings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gramless.columns.base import SAMPLE, Column, Encoder, Rows, Sides, Style, census
from gramless.columns.clauses import Clause, Split
from gramless.columns.components import ComponentEncoder
from gramless.columns.raw import RawColumn
from gramless.common import wording
from gramless.common.errors import InputError
from gramless.common.types import Array, Bools, Floats, Ints
from gramless.kernels import _scales
from gramless.sources import arrow

MAX_VECTOR_LENGTH = 16_384
"""A round limit, past which a row is more likely to be a transposed column than an embedding."""


@dataclass(frozen=True, eq=False)
class Vectors(Column):
    values: Floats
    """An array (rows, length), in which a missing vector is all NaN."""

    kind: ClassVar[str] = "vector"
    form: ClassVar[Any] = "vector"
    nested: ClassVar[bool] = True

    @classmethod
    def decode(cls, side: RawColumn) -> Column | None:
        if (found := numbers_in_lists(side.array)) is None:
            return None
        items, lengths = found
        sizes = np.unique(lengths[lengths >= 0])
        return cls._of(items, lengths, side.where) if len(sizes) == 1 and sizes[0] else None

    @classmethod
    def recognises(cls, sides: Sides) -> bool:
        lengths = {side.stored.type_name for side in sides if side.kind}
        plain = set(census(sides)) <= {cls.kind} and any(s.stored.kind == cls.kind for s in sides)
        return plain and len(lengths) <= 1

    @classmethod
    def convert(cls, side: RawColumn, style: Style) -> Column:
        """Return the column as vectors, among which an empty list is missing."""
        if side.kind is None:
            return cls(np.full((len(side.array), 1), np.nan, np.float32))
        if side.stored.kind == cls.kind:
            decoded: Column = side.stored
            return decoded
        if (found := numbers_in_lists(side.array)) is None:
            raise InputError(f"{side.where} holds {side.kind} values, where vectors are needed.")
        if len(sizes := np.unique(found[1][found[1] > 0])) > 1:
            raise InputError(
                f"{side.where} has lists of {sizes[0]} and of {sizes[-1]} numbers, where vectors "
                "of one length are needed."
            )
        return cls._of(*found, side.where)

    @classmethod
    def _of(cls, items: Floats, lengths: Ints, where: str) -> Self:
        if (length := max(int(lengths.max()), 1)) > MAX_VECTOR_LENGTH:
            raise InputError(
                f"{where} holds vectors of length {length:,}, and the limit is "
                f"{MAX_VECTOR_LENGTH:,}. If each row is a variable, transpose the array."
            )
        if (present := lengths > 0).all():
            return cls(items.reshape(-1, length))
        values = np.full((len(lengths), length), np.nan, items.dtype)
        values[present] = items.reshape(-1, length)
        return cls(values)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def missing(self) -> Bools:
        return np.asarray(np.isnan(self.values).all(axis=1))

    @property
    def type_name(self) -> str:
        return f"vector of {self.values.shape[1]}"

    def take(self, rows: Rows) -> Self:
        return replace(self, values=self.values[rows])

    def followed_by(self, other: Self) -> Self:
        length = max(self.values.shape[1], other.values.shape[1])  # One may be all missing.
        parts = [np.broadcast_to(part.values, (len(part), length)) for part in (self, other)]
        return replace(self, values=np.concatenate(parts))

    def identities(self) -> Floats:
        direction = np.random.default_rng(0).standard_normal((self.values.shape[1],), np.float32)
        with np.errstate(invalid="ignore", over="ignore"):
            # BLAS would round equal rows in different ways, by where they fall in its blocks.
            found = np.einsum("ij,j->i", self.values, direction)
            holed = np.flatnonzero(np.isnan(found))
            holed = holed[~self.take(holed).missing]
            found[holed] = np.einsum("ij,j->i", np.nan_to_num(self.values[holed]), direction)
        return np.asarray(found)

    def middle_and_spreads(self) -> tuple[Floats, Floats]:
        """Return each coordinate's median and spread, whatever holes and outliers it has."""
        points = np.where(np.isfinite(self.values), self.values, np.nan).astype(np.float64)
        points[:, np.isnan(points).all(axis=0)] = 0
        middle = np.nanmedian(points, axis=0)
        return middle, _scales.spreads(np.nan_to_num(points - middle).clip(-1e100, 1e100))

    def fit_encoder(self) -> Encoder:
        return VectorEncoder.fit(self)

    def show(self, row: int) -> str:
        return f"[{', '.join(wording.value(float(v), 3) for v in self.values[row, :3])}, …]"


@dataclass(frozen=True, eq=False, kw_only=True)
class VectorEncoder(ComponentEncoder):
    middle: Floats
    scale: Floats

    @classmethod
    def fit(cls, column: Vectors) -> Self:
        some = column.take(_scales.sample(np.arange(len(column)), SAMPLE // 4))
        middle, spreads = some.middle_and_spreads()
        # An embedding's geometry is kept, but no coordinate in other units may drown the rest.
        spreads = np.maximum(spreads / 10, np.minimum(spreads * 10, np.median(spreads)))
        return cls(middle=middle, scale=spreads * np.sqrt(len(spreads))).fitted(column)

    def lengths(self, column: Vectors) -> Floats:
        """Return distances from the middle, as those from the origin may all be 1."""
        rows = self.points(column)
        return np.where(column.missing, np.nan, np.sqrt(np.einsum("ij,ij->i", rows, rows)))

    def points(self, column: Vectors) -> Floats:
        if column.values.shape[1] not in (1, len(self.middle)):
            raise InputError(
                f"These vectors have length {column.values.shape[1]}, and the compared ones "
                f"{len(self.middle)}."
            )
        rows = np.empty((len(column), len(self.middle)), np.float32)
        for start in range(0, len(rows), 256):
            part = (column.values[start : start + 256] - self.middle) / self.scale
            rows[start : start + 256] = np.where(np.isfinite(part), part.clip(-4, 4), 0)
        return rows

    def coordinates(self, column: Vectors) -> Floats:
        return np.asarray(self.points(column) * np.sqrt(column.values.shape[1]))

    def clauses(self, column: Vectors, split: Split) -> Iterator[Clause]:
        rows, present = self.points(column), ~column.missing
        sides = rows[present & ~split.second], rows[present & split.second]
        means = [side.mean(axis=0, dtype=float) for side in sides]
        variances = [float(side.var(axis=0).sum()) + 1e-12 for side in sides]
        if min(variances) < 1e-9:
            yield Clause(split.bar(), f"the {column.kind} is constant in one table")
            return
        noise = sum(variance / len(side) for variance, side in zip(variances, sides, strict=True))
        shift = max(float(np.sum((means[1] - means[0]) ** 2)) - noise, 0)
        moved = wording.percent(np.sqrt(shift / variances[0]))
        # The squared distance between the means is a weighted sum of χ², matched by its moments.
        scatter = np.cov(rows[present][:SAMPLE].T.astype(float)).reshape(rows.shape[1], -1)
        freedom = np.trace(scatter) ** 2 / np.sum(scatter**2)
        z = (np.cbrt(1 + shift / noise) - 1 + 2 / (9 * freedom)) * np.sqrt(4.5 * freedom)
        if z > split.bar():
            yield Clause(z, f"centre moved by {moved} of the spread", "centre")
        ratio = np.sqrt(variances[1] / variances[0])
        text = f"spread {'up' if ratio > 1 else 'down'} by {wording.percent(abs(ratio - 1))}"
        squares = [
            np.square(side - mean).sum(axis=1) for side, mean in zip(sides, means, strict=True)
        ]
        error = np.sqrt(sum(own.var() / own.mean() ** 2 / len(own) for own in squares)) + 1e-9
        if abs(z := 2 * np.log(ratio) / error) > split.bar():
            yield Clause(z, text, "spread")


def items_of_lists(array: Array) -> tuple[Array, Ints]:
    """Return the items of all lists, at any depth, and how many each row has or −1 if missing."""
    array = arrow.whole(array)
    lengths = arrow.to_numpy(pc.list_value_length(array).fill_null(-1)).astype(np.int64)
    if not arrow.is_list(items := array.flatten()):
        return arrow.undictionaried(items), lengths
    items, inner = items_of_lists(items)
    ends = np.r_[0, inner.clip(0).cumsum()][np.r_[0, lengths.clip(0).cumsum()]]
    return items, np.where(lengths < 0, -1, np.diff(ends))


def numbers_in_lists(array: Array) -> tuple[Floats, Ints] | None:
    """Return what `items_of_lists` does if the column holds lists of numbers, or else None."""
    if not arrow.is_list(array):
        return None
    items, lengths = items_of_lists(array)
    kind, types = items.type, pa.types
    if not (
        types.is_floating(kind)
        or types.is_integer(kind)
        or types.is_decimal(kind)
        or kind in (pa.bool_(), pa.null())
    ):
        return None
    single = kind in (pa.float16(), pa.float32())
    return arrow.to_numpy(items.cast(pa.float32() if single else pa.float64(), safe=False)), lengths
