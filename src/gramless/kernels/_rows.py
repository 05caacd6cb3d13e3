"""The one validator of array-like input."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from gramless.common.cached import cached_property
from gramless.common.device import OnDevice, is_dense, on_host, resident
from gramless.common.errors import InputError
from gramless.common.limits import LARGEST_TO_SQUARE
from gramless.common.types import Floats, Ints, Matrix


@dataclass(frozen=True, eq=False)
class Rows:
    """A sample with no missing values: float64 on the host or a GPU, a CSR array, or objects."""

    values: Matrix
    names: tuple[Any, ...] | None = None
    """A name is repeated if one column of a table became several, as a category does."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", self.names and tuple(self.names))

    def __len__(self) -> int:
        return int(self.values.shape[0])

    @property
    def width(self) -> int:
        return int(self.values.shape[1])

    def take(self, indices: Ints | slice) -> Rows:
        return Rows(self.values[indices], self.names)

    def on_host(self) -> Rows:
        away = isinstance(self.values, OnDevice)
        return Rows(np.asarray(self.values), self.names) if away else self

    def runs(self, most: int) -> Iterator[tuple[slice, Rows]]:
        """Yield the rows in runs of up to `most`, each after its slice."""
        for start in range(0, len(self), most):
            yield (run := slice(start, start + most)), self.take(run)

    def select(self, columns: Sequence[int | str]) -> Rows:
        if len(self) and isinstance(self.values[0, 0], Bag):
            raise InputError("Choose a bag's columns in its base, as in SetKernel(Linear().on(0)).")
        places = [place for column in columns for place in self._places(column)]
        names = self.names and tuple(self.names[place] for place in places)
        return Rows(_narrow(self.values[:, places]), names)

    def numbers(self) -> Matrix:
        """The values, for a kernel that does arithmetic on them. They may be sparse."""
        if self.values.dtype == object:
            row, column = _first(~_each(lambda v: isinstance(v, Real | np.bool_), self.values))
            if isinstance(self.values[row, column], Bag):
                raise InputError(
                    "The rows differ in length, or have lists in their cells. For bags of rows, "
                    "use a kernel of gramless.bags. Chunks of rows must come from an iterator."
                )
            raise InputError(
                f"This kernel needs numbers, but column {self._label(column)} holds "
                f"{self.values[row, column]!r}. Use Delta for categories or WordNgrams for "
                "documents, and give each kernel its columns with .on(...)."
            )
        return self.values

    def dense(self) -> Floats:
        values = self.numbers()
        if not is_dense(values):
            raise InputError("This kernel needs a dense array, but the input is sparse.")
        return values  # type: ignore[no-any-return]

    def bags(self) -> list[Bag]:
        """Return the rows as bags. A plain row of numbers is a bag of those numbers."""
        if self.values.dtype != object:
            return [Bag(Rows(row[:, None])) for row in self.on_host().dense()]
        if self.width > 1 or not isinstance(self.values[0, 0], Bag):
            raise InputError("This kernel needs a list of bags, each an array or a data frame.")
        return list(self.values[:, 0])

    def _label(self, column: int) -> str:
        return repr(self.names[column]) if self.names else str(column)

    def _places(self, column: int | str) -> list[int]:
        if isinstance(column, str):
            if column not in (self.names or ()):
                known = f"the columns are {list(self.names)}" if self.names else "none has a name"
                raise InputError(f"The kernel asks for column {column!r}, but {known}.")
            return [place for place, name in enumerate(self.names or ()) if name == column]
        if not -self.width <= column < self.width:
            raise InputError(f"The kernel asks for column {column}, but there are {self.width}.")
        return [column]


@dataclass(frozen=True, eq=False)
class Bag:
    """A sample that is itself one observation."""

    rows: Rows

    @cached_property
    def memo(self) -> dict[object, Any]:
        """A cache of what kernels have computed for this bag. It isn't pickled."""
        return {}

    def __getstate__(self) -> dict[str, Any]:
        return {"rows": self.rows}


def are_bags(data: Any) -> bool:
    """Return whether the items are bags: tables, or 1-D sequences of unequal lengths."""
    if isinstance(data, np.ndarray) and data.dtype != object:
        return data.ndim == 3
    if not isinstance(data, list | tuple | np.ndarray) or not len(data):
        return False
    if len(getattr(first := data[0], "shape", ())) == 2:
        return True
    if not (isinstance(first, list | tuple) or np.ndim(first) == 1):
        return False
    nested = any(isinstance(item, list | tuple | np.ndarray) for item in first[:1])
    return nested or any(isinstance(item, Sized) and len(item) != len(first) for item in data)


def as_bags(data: Iterable[Any], name: str) -> Rows:
    bags = [Bag(as_rows(bag, f"Bag {place} of {name}")) for place, bag in enumerate(data)]
    if not bags:
        raise InputError(f"{name} has no bags.")
    return Rows(np.array(bags, object)[:, None])


def as_rows(data: Any, name: str, *, least: int = 1, stay: bool = False) -> Rows:
    """Validate the argument called `name`. A 1-D input is one column.

    Rows that lie on a GPU are copied to the host, unless they may `stay`.
    """
    if isinstance(data, Rows):
        return data
    data = (resident if stay else on_host)(data, name)
    names = tuple(data.columns) if hasattr(data, "columns") else None
    names = tuple(getattr(data, "column_names", ())) or names  # Arrow's `columns` are the data.
    rows = as_bags(data, name) if are_bags(data) else Rows(_as_matrix(data, name), names)
    if len(rows) < least:
        raise InputError(f"{name} needs at least {least} row(s), but has {len(rows)}.")
    if rows.width == 0:
        raise InputError(f"{name} has no columns.")
    if (place := _first_unusable(rows.values)) is not None:
        row, column = place
        raise InputError(
            f"{name} has {rows.values[row, column]} in row {row}, column {rows._label(column)}. "
            "Values must be present, finite and below 1e150. Drop or fill it, or use "
            "a function that takes tables, such as gramless.compare, or hsic without a kernel."
        )
    return rows


def pool(x: Rows, y: Rows, names: tuple[str, str] = ("x", "y")) -> Rows:
    """Return the rows of x, followed by those of y."""
    return stack([x, aligned(x, y, names)])


def aligned(x: Rows, y: Rows, names: tuple[str, str]) -> Rows:
    """Return y with its columns in the order of x's, matched by name where both have names."""
    if x.names and y.names and x.names != y.names:
        if odd := sorted(map(str, set(x.names) ^ set(y.names))):
            raise InputError(f"Columns {odd} are in only one of {names[0]} and {names[1]}.")
        y = y.select([y.names.index(name) for name in x.names])
    if x.width != y.width:
        raise InputError(
            f"{names[0]} has {x.width} column(s) and {names[1]} has {y.width}. "
            "Both need the same columns, with one observation a row."
        )
    return y


def stack(parts: Sequence[Rows]) -> Rows:
    if all(is_dense(part.values) for part in parts):
        names = next((part.names for part in parts if part.names), None)
        return Rows(np.concatenate([part.values for part in parts]), names)
    from scipy import sparse

    blocks = [sparse.csr_array(part.on_host().numbers()) for part in parts]
    return Rows(sparse.vstack(blocks, format="csr"))


def _as_matrix(data: Any, name: str) -> Matrix:
    if isinstance(data, OnDevice):
        return data
    if hasattr(data, "tocsr"):
        from scipy.sparse import csr_array

        return csr_array(data, dtype=np.float64)
    if isinstance(data, np.ma.MaskedArray):
        data = np.where(np.ma.getmaskarray(data), None, data.data)  # type: ignore[call-overload]
    # Lists go through objects, or NumPy would turn the numbers beside a string into strings.
    values = np.asarray(data, dtype=object if isinstance(data, list | tuple) else None)
    if values.ndim not in (1, 2):
        raise InputError(
            f"{name} must have one observation a row (1 or 2 dimensions), but has {values.ndim}."
        )
    if values.dtype.kind not in "biufOUST":
        raise InputError(f"{name} holds {values.dtype} values. Convert them to real numbers.")
    values = values[:, None] if values.ndim == 1 else values
    values = _narrow(values if values.dtype.kind in "biuf" else values.astype(object))
    if values.dtype == object and _each(lambda v: np.ndim(v) > 0, values).any():
        raise InputError(f"{name} has lists in some of its cells.")
    return values


def _narrow(values: Matrix) -> Matrix:
    """Convert to float64, if every value is a number."""
    if not isinstance(values, np.ndarray):
        return values
    kinds = set(map(type, values.flat)) if values.dtype == object else set()
    if all(issubclass(kind, Real | np.bool_) for kind in kinds):
        return np.ascontiguousarray(values, dtype=np.float64)
    return values


def _first_unusable(values: Matrix) -> tuple[int, int] | None:
    if not is_dense(values):
        entries = values.tocoo()
        bad = np.flatnonzero(~(np.abs(entries.data) < LARGEST_TO_SQUARE))
        return (int(entries.row[bad[0]]), int(entries.col[bad[0]])) if bad.size else None
    if values.dtype == object:
        unusable = _each(_is_missing, values)
        return _first(unusable) if unusable.any() else None
    if 0 in values.shape or (
        values.min() > -LARGEST_TO_SQUARE and values.max() < LARGEST_TO_SQUARE
    ):
        return None
    return _first(~(np.abs(values) < LARGEST_TO_SQUARE))


def _is_missing(value: object) -> bool:
    if isinstance(value, Real):
        return not math.fabs(value) < LARGEST_TO_SQUARE
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _each(test: Any, values: Matrix) -> Any:
    return np.fromiter(map(test, values.flat), bool, values.size).reshape(values.shape)


def _first(mask: Any) -> tuple[int, int]:
    return divmod(int(mask.argmax()), int(mask.shape[1]))
