"""Helpers that reduce Arrow's many types to one for each sort of value."""

import json
import uuid
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from gramless.common.types import Array

TEXT = pa.large_string()


def is_text(array: Array) -> bool:
    return bool(pa.types.is_string(array.type) or pa.types.is_large_string(array.type))


def is_list(array: Array) -> bool:
    return isinstance(array.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def whole(array: Array) -> Array:
    """Return the array as one chunk, without a copy if it already is."""
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def empty(schema: Any) -> Any:
    """Return a table without rows. `Schema.empty_table` fails for a list of an extension type."""
    return pa.table([pa.nulls(0, field.type) for field in schema], schema=schema)


def to_numpy(array: Array) -> Any:
    return array.to_numpy(zero_copy_only=False)


def undictionaried(array: Array) -> Array:
    return array.cast(array.type.value_type) if pa.types.is_dictionary(array.type) else array


def as_text(array: Array) -> Array:
    """Spell each value so that `gramless.columns` reads it back as that value."""
    array = undictionaried(array)
    if is_text(array) or pa.types.is_null(array.type):
        return array.cast(TEXT)
    if pa.types.is_integer(array.type) or pa.types.is_decimal(array.type):
        return pc.replace_substring_regex(array.cast(TEXT), r"\.0+$", "")
    if pa.types.is_floating(array.type):
        floats = array.cast(pa.float32()) if array.type == pa.float16() else array
        return pc.if_else(pc.is_nan(floats), None, floats).cast(TEXT)
    if pa.types.is_timestamp(array.type):
        return pc.replace_substring_regex(array.cast(TEXT), r"\.0+(\D|$)", r"\1")
    return _spelt(array, str)


def leaves(name: str, array: Array, field: Any = None) -> Iterator[tuple[str, Array]]:
    """Yield the column in a plain type or, if it holds records, each field as "outer.inner"."""
    array = _without_extension(array, field)
    kind = array.type
    if pa.types.is_struct(kind):
        for child, values in zip(kind, array.flatten(), strict=True):
            yield from leaves(f"{name}.{child.name}", values, child)
    elif pa.types.is_run_end_encoded(kind):
        yield from leaves(name, pc.run_end_decode(array))
    elif pa.types.is_dictionary(kind):
        coded = whole(array)
        values = [values for _, values in leaves(name, coded.dictionary)]
        if len(values) != 1 or is_list(values[0]):
            values = [_spelt(coded.dictionary, str)]
        yield name, pa.DictionaryArray.from_arrays(coded.indices, whole(values[0]))
    elif pa.types.is_map(kind):
        yield name, _spelt(array, lambda pairs: [f"{k}={v}" for k, v in pairs], pa.list_(TEXT))
    elif pa.types.is_list_view(kind) or pa.types.is_large_list_view(kind):
        yield name, pa.array(array.to_pylist(), pa.large_list(kind.value_type))
    elif is_list(array) and not _is_plain(kind.value_type):
        yield name, _with_plain_items(whole(array))
    elif pa.types.is_string_view(kind):
        yield name, array.cast(TEXT)
    elif "binary" in str(kind).partition("<")[0]:
        yield name, _spelt(array, _of_bytes)
    else:
        yield name, _spelt(array, str) if pa.types.is_union(kind) else array


def _is_plain(kind: Any) -> bool:
    """Return whether a list's items are of a type that needs nothing of `leaves`."""
    if isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        return _is_plain(kind.value_type)
    return not (isinstance(kind, pa.BaseExtensionType) or "binary" in str(kind))


def _with_plain_items(lists: Array) -> Array:
    items = [values for _, values in leaves("", lists.flatten())]
    plain = items[0] if len(items) == 1 else _spelt(lists.flatten(), str)
    ends = to_numpy(pc.list_value_length(lists).fill_null(0)).cumsum()
    return pa.LargeListArray.from_arrays([0, *ends.tolist()], whole(plain), mask=lists.is_null())


def _of_bytes(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def _without_extension(array: Array, field: Any) -> Array:
    """Return plain values for an extension type, which may show only in the field's metadata."""
    notes = (field is not None and field.metadata) or {}
    name = notes.get(b"ARROW:extension:name", b"").decode()
    settings = notes.get(b"ARROW:extension:metadata")
    if isinstance(array.type, pa.BaseExtensionType):
        name, settings = array.type.extension_name, getattr(array.type, "freq", None)
        settings, array = json.dumps({"freq": settings}), whole(array).storage
    if name == "arrow.uuid":
        return _spelt(array, lambda raw: str(uuid.UUID(bytes=raw)))
    if name == "pandas.period":
        from pandas import Period

        frequency = json.loads(settings or "{}")["freq"]
        return _spelt(array, lambda ordinal: str(Period(ordinal=ordinal, freq=frequency)))
    return array.cast(pa.bool_()) if name == "arrow.bool8" else array


def _spelt(array: Array, spell: Any, kind: Any = TEXT) -> Array:
    return pa.array([None if cell is None else spell(cell) for cell in array.to_pylist()], kind)
