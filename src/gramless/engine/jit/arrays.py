"""Stand-ins for NumPy arrays, whose elements are loaded and stored at run time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from gramless.engine.jit.control import loop
from gramless.engine.jit.values import Value, builder, llvm_type


class Array:
    """A view of memory. Indices are never negative, and slices have no step."""

    def __init__(
        self, address: Any, dtype: np.dtype[Any], shape: Sequence[Any], strides: Sequence[Any]
    ) -> None:
        self._address, self._strides = address, tuple(strides)
        self.dtype, self.shape = dtype, tuple(shape)

    @property
    def length(self) -> Any:
        """What `len` would give, had it not to return one of Python's own integers."""
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return (self[place] for place in loop(self.length))

    def __getitem__(self, key: Any) -> Any:
        part = self._part(key)
        return part if part.shape else part.load(1)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._part(key).store(value)

    def load(self, lanes: int) -> Any:
        """Return the first `lanes` numbers, which must lie side by side, as one vector."""
        raw = builder.get().load(self._pointer(lanes), align=1)
        return Value(raw, self._in_memory).astype(self.dtype)

    def store(self, value: Any) -> None:
        """Write a number, or the lanes of a vector, at the start."""
        stored = Value.of(value, self.dtype).astype(self._in_memory)
        builder.get().store(stored.raw, self._pointer(stored.lanes), align=1)

    @property
    def _in_memory(self) -> np.dtype[Any]:
        return np.dtype(np.uint8) if self.dtype.kind == "b" else self.dtype

    def _pointer(self, lanes: int) -> Any:
        return builder.get().bitcast(self._address, llvm_type(self._in_memory, lanes).as_pointer())

    def _part(self, key: Any) -> Array:
        keys = key if isinstance(key, tuple) else (key,)
        address, shape, strides = self._address, [], []
        for axis, own in enumerate(keys):
            start = own
            if isinstance(own, slice):
                start = 0 if own.start is None else own.start
                shape.append((self.shape[axis] if own.stop is None else own.stop) - start)
                strides.append(self._strides[axis])
            offset: Any = Value.of(start, np.int64) * self._strides[axis]
            address = builder.get().gep(address, [offset.raw])
        rest = slice(len(keys), None)
        shape, strides = [*shape, *self.shape[rest]], [*strides, *self._strides[rest]]
        return Array(address, self.dtype, shape, strides)
