"""Dataclasses in a versioned file: a zip of plain arrays and JSON, which holds no code."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from gramless.common import atomic
from gramless.common.errors import InputError
from gramless.common.secrets import redacted

_NO_ZIP = zipfile.BadZipFile, zlib.error, EOFError, RuntimeError
_NO_SENSE = ValueError, TypeError, LookupError, AttributeError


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
        arrays, tag_of = dict[str, Any](), {kind: tag for tag, kind in self.tags.items()}
        pools = dict[str, bytearray]()

        def plain(value: Any) -> Any:
            if type(value) in tag_of:
                named = {part.name: getattr(value, part.name) for part in fields(value)}
                return {"$class": tag_of[type(value)], **named}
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
        write = np.savez_compressed if self.packed else np.savez
        write(content := io.BytesIO(), json=text, **arrays)
        atomic.write(path, content.getvalue())

    def load(self, path: Path, check: Callable[[Any], None]) -> Any:
        """`check` raises ValueError if the parts of the state don't fit together."""
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                header = json.loads(text := arrays["json"].tobytes())
                if header["format"] != self.name:
                    raise ValueError
                if header["version"] <= self.version:
                    makers: dict[str, Any] = {
                        **self.tags,
                        **self.upgrades.get(header["version"], {}),
                    }
                    pool = cache(partial(_unpacked, arrays))
                    whole = json.loads(text, object_hook=partial(_built, arrays, pool, makers))
                    check(whole["state"])
                    return whole["state"]
        except OSError as error:
            raise InputError(f"{redacted(str(path))} can't be read: {error.strerror}.") from None
        except (*_NO_ZIP, *_NO_SENSE):
            raise InputError(f"{path} is damaged, or is not {self.holds}.") from None
        raise InputError(
            f"{path} has format version {header['version']}, and this gramless reads up to "
            f"{self.version}. Upgrade gramless."
        )


def _unpacked(arrays: Any, kind: str) -> Any:
    return np.frombuffer(arrays[f"packed {kind[1:]}"].T.tobytes(), kind)


def _built(
    arrays: Any,
    pool: Callable[[str], Any],
    makers: Mapping[str, Callable[..., Any]],
    part: dict[str, Any],
) -> Any:
    if "$packed" in part:
        kind, start, shape = part["$packed"]
        return pool(kind)[start : start + math.prod(shape)].reshape(shape)
    if "$array" in part:
        return arrays[part["$array"]]
    if "$objects" in part:
        return np.array(part["$objects"], object)
    if "$sparse" in part:
        from scipy.sparse import csr_array

        (found := csr_array(tuple(part["$sparse"][:3]), part["$sparse"][3])).check_format()
        return found
    if "$class" in part:
        return makers[part.pop("$class")](**part)
    return part
