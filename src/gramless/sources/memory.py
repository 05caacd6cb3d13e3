"""The reader of data in memory: a data frame, an array, a dict of columns or a list of rows."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pyarrow as pa

from gramless.common.device import on_host
from gramless.common.errors import InputError
from gramless.common.types import Array
from gramless.sources import arrow
from gramless.sources.names import column_names
from gramless.sources.options import ReadOptions
from gramless.sources.table import Table

EMBEDDING = "embedding"
NARROWEST_EMBEDDING = 32
"""An array of numbers at least this wide is one column of vectors. It is set by judgement."""
_ABSENT = "NoneType", "NAType", "NaTType"
_LISTS = list, tuple, set, frozenset, np.ndarray
_UNCONVERTIBLE = pa.ArrowException, OverflowError, TypeError, ValueError


def from_memory(data: Any, name: str, options: ReadOptions | None = None) -> Table:
    """Make a table of `data`, which messages will call `name`."""
    data, options = in_memory(data, name), options or ReadOptions()
    if hasattr(data, "__arrow_c_stream__") and isinstance(getattr(data, "schema", 0), pa.Schema):
        return Table.from_arrow(name, pa.table(data), options)
    if isinstance(data, pa.RecordBatch):
        return Table.from_arrow(name, data, options)
    named = list(_named_cells(data, name))
    names = column_names([key for key, _ in named], name)
    arrays = (
        (key, as_array(cells, f"Column {key!r} of {name}"))
        for key, (_, cells) in zip(names, named, strict=True)
    )
    notices = index_notices(data) if isinstance(data, Mapping) else []
    return Table.of(name, arrays, options=options, notices=notices)


def in_memory(data: Any, name: str) -> Any:
    """Return data on the host. A path is refused, as only `entrance` reads files."""
    if isinstance(data, str | os.PathLike):
        raise InputError(
            f"{name} must be data in memory, but is one string or path. If it names a file, read "
            "that first, with pandas.read_csv for example. If it is one value, put it in a list."
        )
    return on_host(data, name)


def as_array(cells: Any, where: str) -> Array:
    """Convert one column from a series, an array or a list. `where` names it in errors."""
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return cells
    if hasattr(cells, "to_arrow"):
        objects = str(cells.dtype) == "Object" or str(cells.dtype).endswith("Int128")
        return _of_objects(cells.to_list()) if objects else cells.to_arrow()
    if hasattr(cells, "isna") and not isinstance(getattr(cells, "dtype", None), np.dtype | None):
        return _of_pandas(cells, where)
    values = _as_numpy(on_host(cells, where))
    kind = values.dtype.kind
    if values.ndim == 0:
        raise InputError(f"{where} must hold a value for each row, but is {cells!r}.")
    if kind == "c":
        raise InputError(f"{where} holds complex numbers. Split it into two real columns.")
    if kind not in "biufMm" or (values.ndim > 1 and (kind in "Mm" or not values[:1].size)):
        return _of_objects(values.tolist())
    if kind in "Mm" and np.datetime_data(values.dtype)[0] not in ("s", "ms", "us", "ns"):
        values = values.astype(f"{kind}8[s]")
    usual = np.float64 if values.dtype.itemsize > 8 else values.dtype.newbyteorder("=")
    flat = pa.array(values.astype(usual, copy=False).ravel())
    return flat if values.ndim == 1 else pa.FixedSizeListArray.from_arrays(flat, values[0].size)


def index_notices(named: Mapping[Any, Any]) -> list[str]:
    """Warn of pandas objects whose rows pandas would have aligned in another order."""
    indexes: Any = {str(name): getattr(data, "index", None) for name, data in named.items()}
    indexes = {name: index for name, index in indexes.items() if hasattr(index, "equals")}
    first: Any = next(iter(indexes.values()), None)
    for name, index in indexes.items():
        if not first.equals(index) and first.isin(index).all():
            return [
                f"The index of {name!r} is in another order than that of {next(iter(indexes))!r}. "
                "Rows are matched by position, and not by index."
            ]
    return []


def _named_cells(data: Any, name: str) -> Iterable[tuple[Any, Any]]:
    if isinstance(data, Mapping):
        return data.items()
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        keys = {key: None for row in data for key in row}
        return [(key, [row.get(key) for row in data]) for key in keys]
    if isinstance(data, np.ndarray | list | tuple | range):
        return _columns_of_array(_as_numpy(data), name)
    if isinstance(data, pa.Array | pa.ChunkedArray) or hasattr(data, "isna"):
        return data.items() if hasattr(data, "columns") else [(0, data)]

    import narwhals as nw

    frame = nw.from_native(data, allow_series=True, pass_through=True)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    if isinstance(frame, nw.Series):
        return [(0, frame.to_native())]
    if isinstance(frame, nw.DataFrame):
        return [(series.name, series.to_native()) for series in frame.iter_columns()]
    if hasattr(data, "__array__"):
        return _columns_of_array(np.asarray(data), name)
    raise InputError(
        f"{name} must be a data frame, a dense array, a dict of columns or a list of rows, "
        f"but is of type {type(data).__name__}."
    )


def _columns_of_array(values: Any, name: str) -> Iterable[tuple[Any, Any]]:
    if fields := values.dtype.names:
        return [(field, values[field]) for field in fields]
    if values.ndim not in (1, 2):
        raise InputError(
            f"{name} must have one observation a row (1 or 2 dimensions), but has {values.ndim}."
        )
    if values.ndim == 1:
        return [(0, values)]
    if values.shape[1] >= NARROWEST_EMBEDDING and values.dtype.kind in "biuf":
        return [(EMBEDDING, values)]
    return enumerate(values.T)


def _as_numpy(data: Any) -> Any:
    if isinstance(data, np.ma.MaskedArray):
        blank: Any = np.nan if data.dtype.kind in "biuf" else None
        return np.where(np.ma.getmaskarray(data), blank, data)
    if not isinstance(data, list | tuple):
        return np.asarray(data)
    # Through objects, or NumPy would turn the numbers beside a string into strings.
    values = np.array(data, dtype=object)
    plain = values.ndim == 2 and all(isinstance(cell, Real) for cell in values.flat)
    return np.array(data) if plain else values


def _of_pandas(cells: Any, where: str) -> Array:
    """Convert a column of one of pandas' own types."""
    cells = getattr(cells, "array", cells)
    if hasattr(cells, "categories"):
        levels = cells.categories
        values = as_array(levels.astype(str) if hasattr(levels, "left") else levels, where)
        codes = pa.array(cells.codes, mask=cells.codes < 0)
        return pa.DictionaryArray.from_arrays(codes, arrow.whole(values))
    with suppress(*_UNCONVERTIBLE):
        return pa.array(cells)
    return as_array(np.asarray(cells), where)


def _of_objects(cells: Sequence[Any]) -> Array:
    """Convert Python objects. If no Arrow type holds them all, they become strings."""
    if (types := set(map(type, cells))) - {str, type(None)}:
        cells = [None if _is_absent(cell) else cell for cell in cells]
        types = set(map(type, cells))
    types -= {type(None)}
    with suppress(*_UNCONVERTIBLE):
        if types and all(issubclass(one, _LISTS) for one in types):
            return _of_lists(cells)
        if types and all(issubclass(one, Mapping) for one in types):
            keys = {key: None for cell in cells for key in cell or ()}
            fields = [_of_objects([cell.get(k) if cell else None for cell in cells]) for k in keys]
            return (
                pa.StructArray.from_arrays(fields, list(map(str, keys))) if keys else _text(cells)
            )
        if len(types) > 1 and all(issubclass(one, Real | Decimal | np.bool_) for one in types):
            plain = int if all(issubclass(one, Integral) for one in types) else float
            return pa.array([None if cell is None else plain(cell) for cell in cells])
        if len(types) <= 1 and not any(getattr(cell, "tzinfo", None) for cell in cells[:100]):
            return pa.array(cells)
    return _text(cells)


def _of_lists(cells: Sequence[Any]) -> Array:
    def items(cell: Any) -> Any:
        if isinstance(cell, set | frozenset):
            return sorted(cell, key=str)
        return cell.ravel() if isinstance(cell, np.ndarray) else cell

    lists = [items(cell) for cell in cells]
    with suppress(*_UNCONVERTIBLE):
        return pa.array(lists)
    offsets = np.cumsum([0, *(0 if cell is None else len(cell) for cell in lists)])
    flat = _of_objects([item for cell in lists if cell is not None for item in cell])
    return pa.LargeListArray.from_arrays(offsets, flat, mask=pa.array([c is None for c in lists]))


def _is_absent(cell: Any) -> bool:
    number = isinstance(cell, float | np.floating | Decimal)
    return bool(cell != cell) if number else type(cell).__name__ in _ABSENT


def _text(cells: Sequence[Any]) -> Array:
    def spell(cell: Any) -> str:
        # A whole number among strings must not seem to show a decimal point.
        text = str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
        return text.encode(errors="backslashreplace").decode()  # Arrow refuses lone surrogates.

    return pa.array([None if cell is None else spell(cell) for cell in cells], arrow.TEXT)
