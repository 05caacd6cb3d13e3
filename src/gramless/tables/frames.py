"""Data in memory as a table: any data frame, an array, or a dict of columns."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from gramless._device import on_host
from gramless._errors import InputError
from gramless.tables.columns import (
    EXACT_INTEGERS,
    MAX_VECTOR_LENGTH,
    Column,
    Numbers,
    Strings,
    Table,
    Vectors,
    column_names,
)

EMBEDDING = "embedding"
NARROWEST_EMBEDDING = 32
"""An array of numbers at least this wide is one column of vectors. Narrower ones are tables."""
_WORTH_ENCODING = 500


def from_memory(data: Any, name: str) -> Table:
    data = on_host(data, name)
    if isinstance(data, Mapping):
        table = _assemble(list(data), list(data.values()), name)
        return replace(table, notices=index_notices(data))
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        keys = list({key: None for row in data for key in row})
        return _assemble(keys, [[row.get(key) for row in data] for key in keys], name)
    if isinstance(data, np.ndarray | list | tuple | range):
        return _from_array(data, name)

    import narwhals as nw

    if nw.dependencies.is_pandas_like_dataframe(data):
        data = data.set_axis(column_names(data.columns, name), axis="columns")
    frame = nw.from_native(data, allow_series=True, pass_through=True)
    if frame is data and hasattr(data, "__arrow_c_stream__") and hasattr(data, "schema"):
        frame = nw.from_arrow(data, backend="pyarrow")
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.Series):
        return _assemble([0], [frame], name)
    if isinstance(frame, nw.DataFrame):
        return _assemble(frame.columns, list(frame.iter_columns()), name)
    if _is_categorical(data):
        return _assemble([0], [data], name)
    if hasattr(data, "__array__"):
        return _from_array(data, name)
    raise InputError(
        f"{name} must be a data frame, a dense array, a dict of columns or the path of a file, "
        f"but is of type {type(data).__name__}."
    )


def as_column(cells: Any, where: str) -> Column:
    """One column from an array, a list or a narwhals series. `where` names it in errors."""
    if hasattr(cells, "to_native"):
        return _from_series(cells, where)
    if _is_categorical(cells):
        return replace(Strings.of(cells), kind="category")
    values = _as_array(on_host(cells, where))
    if values.ndim == 0:
        raise InputError(f"{where} must hold a value for each row, but is {cells!r}.")
    if values.ndim > 1:
        numeric = values.dtype.kind in "biuf"
        return _vectors(values, where) if numeric else _from_lists(list(values), where)
    kind = values.dtype.kind
    if kind == "c":
        raise InputError(f"{where} holds complex numbers. Split it into two real columns.")
    if kind in "Mm":
        since = values - np.datetime64(0, "s") if kind == "M" else values
        return Numbers(since / np.timedelta64(1, "s"), "time" if kind == "M" else "number")
    if kind in "bf" or (kind in "iu" and (np.abs(values, dtype=float) < EXACT_INTEGERS).all()):
        return Numbers(_floats(values), "boolean" if kind == "b" else "number")
    return _from_objects(values.tolist(), where)


def index_notices(named: Mapping[Any, Any]) -> list[str]:
    """For pandas objects that pandas would have aligned."""
    indexes = {str(name): getattr(data, "index", None) for name, data in named.items()}
    indexes = {name: index for name, index in indexes.items() if hasattr(index, "equals")}
    first: Any = next(iter(indexes.values()), None)
    index: Any
    for name, index in indexes.items():
        if not first.equals(index) and first.isin(index).all():
            return [
                f"The index of {name!r} is in another order than that of {next(iter(indexes))!r}. "
                "Rows are matched by position, and not by index."
            ]
    return []


def _is_categorical(data: Any) -> bool:
    return str(getattr(data, "dtype", "")) in ("category", "Categorical")


def _assemble(raw_names: Sequence[Any], cells: Sequence[Any], name: str) -> Table:
    names = column_names(raw_names, name)
    columns = {
        n: as_column(c, f"Column {n!r} of {name}") for n, c in zip(names, cells, strict=True)
    }
    if len(lengths := {len(column) for column in columns.values()}) > 1:
        raise InputError(f"The columns of {name} differ in length: {sorted(lengths)}.")
    return Table(name, columns)


def _from_array(data: Any, name: str) -> Table:
    values = _as_array(data)
    if fields := values.dtype.names:
        return _assemble(fields, [values[field] for field in fields], name)
    if values.ndim not in (1, 2):
        raise InputError(
            f"{name} must have one observation a row (1 or 2 dimensions), but has {values.ndim}."
        )
    if values.ndim == 1:
        return _assemble([0], [values], name)
    if values.shape[1] >= NARROWEST_EMBEDDING and values.dtype.kind in "biuf":
        return _assemble([EMBEDDING], [values], name)
    return _assemble(range(values.shape[1]), list(values.T), name)


def _as_array(data: Any) -> Any:
    if isinstance(data, np.ma.MaskedArray):
        blank: Any = np.nan if data.dtype.kind in "biuf" else None
        return np.where(np.ma.getmaskarray(data), blank, data)
    if not isinstance(data, list | tuple):
        return np.asarray(data)
    # Through objects, or NumPy would turn the numbers beside a string into strings.
    values = np.array(data, dtype=object)
    plain = values.ndim == 2 and all(isinstance(cell, Real) for cell in values.flat)
    return np.array(data) if plain else values


def _from_series(series: Any, where: str) -> Column:
    import narwhals as nw

    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        strings = Strings.of(series.to_list())
        return Strings(strings.codes, strings.levels, "category")
    if dtype == nw.String and len(series) > _WORTH_ENCODING and not _is_object(series):
        coded = series.to_arrow().dictionary_encode(null_encoding="encode")
        coded = coded.combine_chunks() if hasattr(coded, "combine_chunks") else coded
        return Strings.of(coded.dictionary.to_pylist()).take(coded.indices.to_numpy())
    if dtype == nw.Datetime and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype.is_float() or dtype in (nw.Datetime, nw.Duration, nw.Array):
        return as_column(series.to_numpy(), where)
    if (dtype.is_integer() or dtype == nw.Boolean) and not series.null_count():
        return as_column(series.to_numpy(), where)
    return _from_objects(series.to_list(), where)


def _is_object(series: Any) -> bool:
    """Such a series may hold anything, though its first cells are strings."""
    return str(getattr(series.to_native(), "dtype", "")) == "object"


def _from_objects(cells: list[Any], where: str) -> Column:
    absent = {t for t in set(map(type, cells)) if t.__name__ in ("NoneType", "NAType", "NaTType")}
    types = set(map(type, cells)) - absent
    if any(issubclass(t, list | tuple | np.ndarray) for t in types):
        return _from_lists(cells, where)
    if all(issubclass(t, Real | Decimal | np.bool_) for t in types):
        try:
            values = np.array([np.nan if type(cell) in absent else cell for cell in cells], float)
        except OverflowError:
            raise InputError(f"{where} holds a whole number that is too large to use.") from None
        whole = all(issubclass(t, Integral) for t in types)
        if not (whole and (np.abs(values) >= EXACT_INTEGERS).any()):
            return Numbers(values, "boolean" if types and types <= {bool, np.bool_} else "number")
    return Strings.of(cells if all(t.__hash__ is not None for t in types) else map(str, cells))


def _from_lists(cells: list[Any], where: str) -> Column:
    """Lists of numbers, all of one length, are vectors. Any others are compared as strings."""
    present = [isinstance(cell, list | tuple | np.ndarray) and len(cell) > 0 for cell in cells]
    lengths = Counter(len(cell) for cell, there in zip(cells, present, strict=True) if there)
    for usual, rows in lengths.most_common(1):
        if usual > 3 and 0.9 * sum(present) <= rows < sum(present):
            row = next(k for k, cell in enumerate(cells) if present[k] and len(cell) != usual)
            raise InputError(
                f"{where} holds lists of {usual}, but row {row + 1:,} has {len(cells[row])}."
            )
    try:
        some = np.array([cell for cell, there in zip(cells, present, strict=True) if there])
        some = some.astype(float) if some.dtype == object else some
    except (TypeError, ValueError):
        some = np.array([])
    if some.ndim < 2 or some.dtype.kind not in "biuf":
        return Strings.of(str(c.tolist() if isinstance(c, np.ndarray) else c) for c in cells)
    vectors = _vectors(some, where).values
    values = np.full((len(cells), vectors.shape[1]), np.nan, vectors.dtype)
    values[present] = vectors
    return Vectors(values)


def _vectors(values: Any, where: str) -> Vectors:
    length = int(np.prod(values.shape[1:]))
    if not 0 < length <= MAX_VECTOR_LENGTH:
        raise InputError(
            f"{where} holds vectors of length {length:,}, and the limit is {MAX_VECTOR_LENGTH:,}. "
            "If each row is a variable, transpose the array."
        )
    return Vectors(_floats(values.reshape(len(values), length)))


def _floats(values: Any) -> Any:
    single = values.dtype.kind == "f" and values.dtype.itemsize <= 4
    return values.astype(np.float32 if single else np.float64, copy=False)
