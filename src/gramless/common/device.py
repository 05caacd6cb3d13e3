"""Arrays that lie on a GPU, from any library that speaks DLPack."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from gramless.common.errors import GpuMemoryError, InputError

INSTALL = "Install gramless with its gpu extra."
_CUDA, _MANAGED = 2, 13  # DLPack's codes for these kinds of memory.
_UFUNCS = {"add", "subtract", "multiply", "divide", "absolute", "cos", "sin", "matmul"}


class OnDevice(NDArrayOperatorsMixin):
    """A float64 matrix on a GPU, which NumPy code can use as it does its own.

    What kernels do to all rows stays there. Anything else works on a copy on the host, and a
    result that is no matrix, such as a number for each row, comes back as a NumPy array.
    """

    dtype = np.dtype(np.float64)

    def __init__(self, tensor: Any) -> None:
        self.tensor, self.shape = tensor, tuple(tensor.shape)

    def __len__(self) -> int:
        return int(self.shape[0])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.array(self.tensor.cpu().numpy(), dtype, copy=copy or None)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (np.asarray(self),)

    def __getitem__(self, key: Any) -> Any:
        parts = key if isinstance(key, tuple) else (key,)
        return self._apply(lambda tensor, *parts: tensor[parts], self, *parts)

    def __array_ufunc__(
        self, ufunc: Any, method: str, *inputs: Any, out: Any = None, **options: Any
    ) -> Any:
        """Nothing works in place, as the tensor may be the user's: ``x /= 2`` is ``x = x / 2``."""
        import torch

        if method == "__call__" and ufunc.__name__ in _UFUNCS and not options:
            arrays = (v if isinstance(v, OnDevice) else np.asarray(v, float) for v in inputs)
            return self._apply(getattr(torch, ufunc.__name__), *arrays)
        return getattr(ufunc, method)(*_copies(inputs), **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        import torch

        if function in (np.concatenate, np.hstack):
            join = getattr(torch, function.__name__)
            return self._apply(lambda *parts: join(parts, *args[1:], **options), *args[0])
        if function is np.sort:
            return self._apply(lambda tensor: torch.sort(tensor, *args[1:], **options)[0], self)
        if function in (np.clip, np.einsum):
            return self._apply(getattr(torch, function.__name__), *args, **options)
        return function(*_copies(args), **options)

    @property
    def T(self) -> OnDevice:
        return OnDevice(self.tensor.T)

    def max(self) -> Any:
        return self._apply(lambda tensor: tensor.max(), self)

    def min(self) -> Any:
        return self._apply(lambda tensor: tensor.min(), self)

    def sum(self, axis: int) -> Any:
        return self._apply(lambda tensor: tensor.sum(axis), self)

    def std(self, axis: int) -> Any:
        # PyTorch warns of a matrix without columns.
        return self._apply(lambda t: (t - t.mean(axis, True)).square().mean(axis).sqrt(), self)

    def _apply(self, function: Callable[..., Any], *args: Any, **options: Any) -> Any:
        with room():
            arrays = OnDevice | np.ndarray
            moved = (to(self.tensor.device, a) if isinstance(a, arrays) else a for a in args)
            found = function(*moved, **options)
        return OnDevice(found) if found.ndim == 2 else found.cpu().numpy().copy()[()]


def is_dense(matrix: Any) -> bool:
    return isinstance(matrix, np.ndarray | OnDevice)


def resident(data: Any, name: str) -> Any:
    """An `OnDevice`, if `data` is a vector or a matrix on a GPU. Other data there is copied."""
    if isinstance(data, list | tuple) and data and (_lies_on_a_gpu(data[0]) or _is_tensor(data[0])):
        return [on_host(item, name) for item in data]
    if not _lies_on_a_gpu(data):
        return _as_numpy(data)
    if find_spec("torch") is None:
        raise InputError(f"{name} lies on a GPU, and reading it needs PyTorch. {INSTALL}")
    with room():
        tensor = _as_tensor(data)
        tensor = tensor if tensor.is_complex() else tensor.double()
    if tensor.is_complex() or tensor.ndim not in (1, 2) or not tensor.numel():
        return tensor.cpu().numpy()
    return OnDevice(tensor.reshape(len(tensor), -1))


def on_host(data: Any, name: str) -> Any:
    """A NumPy array of the same shape, if `data` lies on a GPU."""
    found = resident(data, name)
    return np.asarray(found).reshape(data.shape) if isinstance(found, OnDevice) else found


def to(device: Any, array: Any) -> Any:
    """A tensor on that device. It may share the array's memory."""
    import torch

    if isinstance(array, OnDevice):
        return array.tensor.to(device)
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device)


@contextmanager
def room() -> Iterator[None]:
    import torch

    try:
        yield
    except RuntimeError as error:  # The driver says so too, where there is no room for a context.
        if not isinstance(error, torch.OutOfMemoryError) and "out of memory" not in str(error):
            raise
        raise GpuMemoryError(
            "The GPU ran out of memory. Free some, use fewer rows or columns, or pass NumPy arrays "
            "and choose the backend numba."
        ) from None


def _as_tensor(data: Any) -> Any:
    import torch

    if isinstance(data, torch.Tensor):
        return data.detach()
    if any(stride < 0 for stride in getattr(data, "strides", ())):
        data = data.copy()  # PyTorch would end the process.
    managed = data.__dlpack_device__()[0] == _MANAGED  # Its DLPack reader refuses that.
    return torch.as_tensor(data, device="cuda") if managed else torch.from_dlpack(data)


def _is_tensor(data: Any) -> bool:
    return isinstance(data, getattr(sys.modules.get("torch"), "Tensor", ()))


def _as_numpy(data: Any) -> Any:
    """NumPy refuses a tensor that records gradients, and has no bfloat16 or float8 of its own."""
    if _is_tensor(data) and not data.is_sparse:
        narrow = data.is_floating_point() and data.element_size() < 4
        return (data.float() if narrow else data).numpy(force=True)
    return np.asarray(data, np.float32) if str(getattr(data, "dtype", "")) == "bfloat16" else data


def _lies_on_a_gpu(data: Any) -> bool:
    """Arrow's arrays have the method too, and raise if they hold more than plain numbers."""
    tells = hasattr(type(data), "__dlpack_device__") and hasattr(data, "device")
    return tells and data.__dlpack_device__()[0] in (_CUDA, _MANAGED)


def _copies(args: Any) -> Any:
    if isinstance(args, list | tuple):
        return type(args)(map(_copies, args))
    return np.asarray(args) if isinstance(args, OnDevice) else args


def interpreted() -> bool:
    """Whether Triton runs its kernels in Python, which is only for tests."""
    return os.environ.get("TRITON_INTERPRET") == "1"
