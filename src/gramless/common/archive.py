"""Dataclasses in a versioned file: a zip of plain arrays and JSON, which holds no code."""

from __future__ import annotations

import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cache, cached_property, partial
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

import numpy as np

from gramless.common import atomic
from gramless.common.errors import InputError
from gramless.common.secrets import redacted

_NO_ZIP = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError
_NO_SENSE = ValueError, TypeError, LookupError, AttributeError
_Value = TypeVar("_Value")
_LAZY, _BYTES, _SET, _TIME = "\0lazy", "\0bytes", "\0set", "\0time"
"""These keys start with a character that no column's name has. Some are called $set or $time."""
_QUICKEST = 1
"""zlib's level. The default takes three times as long, for files that are a tenth smaller."""


class Lazy(Generic[_Value]):
    """A part of a file that is only unpacked when it is used, and is written back as it came."""

    def __init__(self, make: Callable[[], _Value], content: bytes | None = None) -> None:
        self._make, self.content = make, content

    @classmethod
    def of(cls, value: _Value) -> Lazy[_Value]:
        return cls(partial(_itself, value))

    @cached_property
    def value(self) -> _Value:
        return self._make()


def _itself(value: _Value) -> _Value:
    return value


@dataclass(frozen=True)
class Archive:
    """One sort of stored file, such as a model, with what is needed to save and to load it."""

    name: str
    version: int
    holds: str
    """What such a file is, for messages."""
    tags: Mapping[str, type]
    """The only classes that are written or built, by tags that stay when code is renamed."""
    upgrades: Mapping[int, Mapping[str, Callable[..., Any]]] = field(default_factory=dict)
    """For each earlier version, what builds today's object from the fields under a tag."""
    packed: bool = False
    """Whether the arrays are many and small, and so are joined by type and compressed."""

    def save(self, state: Any, path: Path) -> None:
        atomic.write(path, self.to_bytes(state))

    def load(self, path: Path, check: Callable[[Any], None]) -> Any:
        """`check` raises ValueError if the parts of the state don't fit together."""
        try:
            with path.open("rb") as file:
                return self._read(file, path, check)
        except OSError as error:
            raise InputError(f"{redacted(str(path))} can't be read: {error.strerror}.") from None

    def from_bytes(self, content: bytes) -> Any:
        return self._read(io.BytesIO(content), Path("The file"), None)

    def to_bytes(self, state: Any) -> bytes:
        arrays, tag_of = dict[str, Any](), {kind: tag for tag, kind in self.tags.items()}
        pools, parts = dict[str, bytearray](), dict[str, bytes]()

        def plain(value: Any) -> Any:
            if type(value) in tag_of:
                named = {part.name: getattr(value, part.name) for part in fields(value)}
                return {"$class": tag_of[type(value)], **named}
            if isinstance(value, Lazy):
                parts[name := f"part {len(parts)}"] = value.content or self.to_bytes(value.value)
                return {_LAZY: name}
            if isinstance(value, bytes):
                parts[name := f"part {len(parts)}"] = value
                return {_BYTES: name}
            if isinstance(value, set):
                return {_SET: sorted(value)}
            if isinstance(value, datetime):
                return {_TIME: value.isoformat()}
            if isinstance(value, np.generic):
                return value.item()
            if hasattr(value, "indptr"):
                return {"$sparse": [value.data, value.indices, value.indptr, value.shape]}
            if not isinstance(value, np.ndarray):
                raise InputError(f"{value!r} can't be saved: the file holds no code.")
            if value.dtype == object:
                return {"$objects": value.tolist()}
            if self.packed:
                pool = pools.setdefault(value.dtype.str, bytearray())
                start = len(pool) // value.itemsize
                pool += value.tobytes()
                return {"$packed": [value.dtype.str, start, value.shape]}
            arrays[name := f"array {len(arrays)}"] = value
            return {"$array": name}

        whole = {"format": self.name, "version": self.version, "state": state}
        text = np.frombuffer(json.dumps(whole, default=plain).encode(), np.uint8)
        # The first bytes of all the numbers come first, and so on, which compresses far better.
        for kind, pool in pools.items():
            planes = np.frombuffer(pool, np.uint8).reshape(-1, np.dtype(kind).itemsize).T
            arrays[f"packed {kind[1:]}"] = np.ascontiguousarray(planes)
        method = zipfile.ZIP_DEFLATED if self.packed else zipfile.ZIP_STORED
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w", method, compresslevel=_QUICKEST) as archive:
            for name, array in {"json": text, **arrays}.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
            for name, part in parts.items():
                archive.writestr(name, part, zipfile.ZIP_STORED)
        return content.getvalue()

    def _read(self, file: IO[bytes], path: Path, check: Callable[[Any], None] | None) -> Any:
        def lazy(content: bytes) -> Lazy[Any]:
            return Lazy(partial(self._read, io.BytesIO(content), path, None), content)

        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                header = json.loads(text := arrays["json"].tobytes())
                if header["format"] != self.name:
                    raise ValueError
                if header["version"] <= self.version:
                    upgrades = self.upgrades.get(header["version"], {})
                    makers: dict[str, Any] = {**self.tags, **upgrades}
                    pool = cache(partial(_unpacked, arrays))
                    built = partial(_built, arrays, pool, lazy, makers)
                    state = json.loads(text, object_hook=built)["state"]
                    if check:
                        check(state)
                    return state
        except (*_NO_ZIP, *_NO_SENSE):
            raise InputError(f"{path} is damaged, or is not {self.holds}.") from None
        raise InputError(
            f"{path} has format version {header['version']}, and this gramless reads up to "
            f"{self.version}. Upgrade gramless."
        )


def _unpacked(arrays: Any, kind: str) -> Any:
    return arrays[f"packed {kind[1:]}"].T.flatten().view(kind)


def _built(
    arrays: Any,
    pool: Callable[[str], Any],
    lazy: Callable[[bytes], Lazy[Any]],
    makers: Mapping[str, Callable[..., Any]],
    part: dict[str, Any],
) -> Any:
    if "$packed" in part:
        kind, start, shape = part["$packed"]
        return pool(kind)[start : start + math.prod(shape)].reshape(shape)
    if "$class" in part:
        return makers[part.pop("$class")](**part)
    if "$array" in part:
        return arrays[part["$array"]]
    if "$objects" in part:
        return np.array(part["$objects"], object)
    if "$sparse" in part:
        from scipy.sparse import csr_array

        (found := csr_array(tuple(part["$sparse"][:3]), part["$sparse"][3])).check_format()
        return found
    if _LAZY in part:
        return lazy(arrays[part[_LAZY]])
    if _BYTES in part:
        return arrays[part[_BYTES]]
    if _SET in part:
        return set(part[_SET])
    return datetime.fromisoformat(part[_TIME]) if _TIME in part else part
