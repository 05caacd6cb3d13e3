"""From a Python function to machine code, once for each combination of its arguments' types."""

import ctypes
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

from gramless.common.fingerprint import fingerprint
from gramless.engine.jit import machine_code
from gramless.engine.jit.arrays import Array
from gramless.engine.jit.control import loop
from gramless.engine.jit.values import Value, builder, llvm_type

Function = Callable[..., Any]
_OBJECT, _POINTER = np.dtype(object), ir.IntType(8).as_pointer()
_SIZES = "dimensions", "strides"
_lock = threading.Lock()


class _ArrayStruct(ctypes.Structure):
    """The start of `PyArrayObject`, which is a fixed part of NumPy's binary interface."""

    _fields_ = (
        ("header", ctypes.c_byte * object.__basicsize__),
        ("data", ctypes.c_void_p),
        ("nd", ctypes.c_int),
        ("dimensions", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
    )


class _ArrayType(NamedTuple):
    dtype: np.dtype[Any]
    axes: int
    is_dense: bool
    """Whether the numbers lie side by side along the last axis, which lets a loop be vectorised."""


def compiled(function: Function) -> Function:
    """Compile a function when it is first called. It returns one integer, by default 0.

    Positional arguments are numbers, arrays, and tuples of those. An array that is written to must
    overlap no other. Keyword arguments are constants of the code, and must be hashable.
    """
    versions: dict[Any, Function] = {}

    @wraps(function)
    def call(*arguments: Any, **constants: Any) -> Any:
        leaves: list[Any] = []
        types = _flatten(arguments, leaves)
        key = types, *constants.items()
        if key not in versions:
            with _lock:
                versions[key] = versions.get(key) or _compile(function, types, constants)
        return versions[key](*leaves)

    return call


def elementwise(dtype: DTypeLike) -> Callable[[Function], Function]:
    """Compile a function of one number to one of a flat array, which returns this `dtype`.

    Any further arguments are passed on whole.
    """

    def decorate(function: Function) -> Function:
        @compiled
        @wraps(function)
        def fill(out: Array, values: Array, *others: Any) -> None:
            for place in loop(values.length):
                out[place] = function(values[place], *others)

        @wraps(function)
        def call(values: Any, *others: Any) -> Any:
            fill(out := np.empty(len(values), dtype), values, *others)
            return out

        return call

    return decorate


def _flatten(argument: Any, leaves: list[Any]) -> Any:
    """Return the type of an argument, and append the numbers and the arrays that are in it."""
    if isinstance(argument, tuple):
        return tuple([_flatten(part, leaves) for part in argument])
    leaves.append(argument)
    if isinstance(argument, np.ndarray):
        is_dense = argument.strides[-1] == argument.itemsize or argument.shape[-1] <= 1
        return _ArrayType(argument.dtype, argument.ndim, is_dense)
    return np.dtype(type(argument))


def _passed_as(of_argument: Any) -> list[np.dtype[Any]]:
    """Return the type in which each leaf reaches machine code. An array is passed as an object."""
    if isinstance(of_argument, _ArrayType):
        return [_OBJECT]
    if isinstance(of_argument, tuple):
        return [leaf for part in of_argument for leaf in _passed_as(part)]
    return [np.dtype(np.float64 if of_argument.kind == "f" else np.int64)]


def _stand_in(of_argument: Any, parameters: Iterator[Any]) -> Any:
    """Undo `_flatten`, on the parameters of the function that is being traced."""
    if isinstance(of_argument, _ArrayType):
        dtype, axes, is_dense = of_argument
        if not dtype.isnative:
            raise TypeError("Compiled code takes only this machine's byte order.")
        array, data = next(parameters), next(parameters)
        data.add_attribute("noalias")
        sizes = (Array(_field(array, name), np.dtype(np.intp), [axes], [8]) for name in _SIZES)
        shape, strides = ([own[axis] for axis in range(axes)] for own in sizes)
        return Array(data, dtype, shape, [*strides[:-1], dtype.itemsize] if is_dense else strides)
    if isinstance(of_argument, tuple):
        return tuple(_stand_in(part, parameters) for part in of_argument)
    return Value(next(parameters), *_passed_as(of_argument)).astype(of_argument)


def _field(array: Any, name: str) -> Any:
    """Load a pointer from a NumPy array's own struct, which is far quicker than asking Python."""
    emit, offset = builder.get(), getattr(_ArrayStruct, name).offset
    place = emit.gep(array, [ir.IntType(64)(offset)])
    return emit.load(emit.bitcast(place, _POINTER.as_pointer()))


def _compile(function: Function, types: Sequence[Any], constants: dict[str, Any]) -> Function:
    """Load a function's machine code. One of gramless's is traced only if the cache lacks it."""
    trace = partial(_trace, function, types, constants)
    name = f"{function.__module__}.{function.__qualname__}"
    recipe = repr((fingerprint(), name, types, constants)) if _is_ours(name) else trace()
    of_kind: dict[str, Any] = {"O": ctypes.py_object, "f": ctypes.c_double, "i": ctypes.c_int64}
    parameters = (of_kind[leaf.kind] for leaf in _passed_as(types))
    return ctypes.CFUNCTYPE(ctypes.c_int64, *parameters)(machine_code.address_of(recipe, trace))


def _is_ours(name: str) -> bool:
    """Return whether the package's source settles what a function does, as it can't a closure's."""
    return name.startswith("gramless.") and "<locals>" not in name


def _trace(function: Function, types: Sequence[Any], constants: dict[str, Any]) -> str:
    """Return LLVM's intermediate code for a function.

    Only a parameter can be promised to overlap no other. So the entry point unpacks each array's
    data, and passes it beside the array to a second function, which does the work.
    """
    module = ir.Module()
    leaves = [_POINTER if leaf == _OBJECT else llvm_type(leaf) for leaf in _passed_as(types)]
    with _writing(module, machine_code.ENTRY, leaves) as entry:
        unpacked = []
        for leaf in entry.args:
            unpacked += [leaf, _field(leaf, "data")] if leaf.type == _POINTER else [leaf]
        with _writing(module, "work", [one.type for one in unpacked]) as work:
            work.linkage = "internal"
            work.attributes.add("noinline")
            result = function(*_stand_in(types, iter(work.args)), **constants)
            builder.get().ret(Value.of(0 if result is None else result, np.int64).raw)
        builder.get().ret(builder.get().call(work, unpacked))
    return str(module)


@contextmanager
def _writing(module: Any, name: str, parameters: Sequence[Any]) -> Iterator[Any]:
    """Add a function that returns an integer, and send all instructions to it for the while."""
    added = ir.Function(module, ir.FunctionType(ir.IntType(64), parameters), name)
    emit = ir.IRBuilder(added.append_basic_block())  # This first block holds the variables.
    emit.branch(start := added.append_basic_block())
    emit.position_at_end(start)
    token = builder.set(emit)
    try:
        yield added
    finally:
        builder.reset(token)
