"""From a Python function to machine code, once for each combination of its arguments' types."""

import ctypes
import threading
from collections.abc import Callable, Iterator, Sequence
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
_ADDRESS = np.dtype(np.uintp)
_lock = threading.Lock()


class _ArrayType(NamedTuple):
    dtype: np.dtype[Any]
    axes: int
    is_dense: bool
    """Whether the numbers lie side by side along the last axis, which lets a loop be vectorised."""


def compiled(function: Function) -> Function:
    """Compile a function when it is first called. It may return one integer.

    Positional arguments are numbers, arrays, and tuples of those. An array that is written to must
    overlap no other. Keyword arguments are constants of the code, and must be hashable.
    """
    versions: dict[Any, Function] = {}

    @wraps(function)
    def call(*arguments: Any, **constants: Any) -> Any:
        words: list[Any] = []
        types = _flatten(arguments, words)
        key = types, *constants.items()
        if key not in versions:
            with _lock:
                versions[key] = versions.get(key) or _compile(function, types, constants)
        return versions[key](*words)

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


def _flatten(argument: Any, words: list[Any]) -> Any:
    """Return the type of an argument, and append the numbers that machine code gets for it."""
    if isinstance(argument, np.ndarray):
        words += argument.ctypes.data, *argument.shape, *argument.strides
        is_dense = argument.strides[-1] == argument.itemsize or argument.shape[-1] <= 1
        return _ArrayType(argument.dtype, argument.ndim, is_dense)
    if isinstance(argument, tuple):
        return tuple([_flatten(part, words) for part in argument])
    words.append(argument)
    return np.dtype(type(argument))


def _word_types(of_argument: Any) -> list[np.dtype[Any]]:
    if isinstance(of_argument, _ArrayType):
        return [_ADDRESS, *[np.dtype(np.int64)] * (2 * of_argument.axes)]
    if isinstance(of_argument, tuple):
        return [word for part in of_argument for word in _word_types(part)]
    return [np.dtype(np.float64 if of_argument.kind == "f" else np.int64)]


def _stand_in(of_argument: Any, words: Iterator[Any]) -> Any:
    """Undo `_flatten`, on the parameters of the function that is being traced."""
    if isinstance(of_argument, _ArrayType):
        dtype, axes, is_dense = of_argument
        if not dtype.isnative:
            raise TypeError("Compiled code takes only this machine's byte order.")
        address = next(words)
        address.add_attribute("noalias")
        shape, strides = ([Value(next(words), np.int64) for _ in range(axes)] for _ in range(2))
        return Array(
            address, dtype, shape, [*strides[:-1], dtype.itemsize] if is_dense else strides
        )
    if isinstance(of_argument, tuple):
        return tuple(_stand_in(part, words) for part in of_argument)
    return Value(next(words), *_word_types(of_argument)).astype(of_argument)


def _compile(function: Function, types: Sequence[Any], constants: dict[str, Any]) -> Function:
    """Load a function's machine code. One of gramless's is traced only if the cache lacks it."""
    trace = partial(_trace, function, types, constants)
    name = f"{function.__module__}.{function.__qualname__}"
    recipe = repr((fingerprint(), name, types, constants)) if _is_ours(name) else trace()
    words = map(np.ctypeslib.as_ctypes_type, _word_types(types))
    return ctypes.CFUNCTYPE(ctypes.c_int64, *words)(machine_code.address_of(recipe, trace))


def _is_ours(name: str) -> bool:
    """Return whether the package's source settles what a function does, as it can't a closure's."""
    return name.startswith("gramless.") and "<locals>" not in name


def _trace(function: Function, types: Sequence[Any], constants: dict[str, Any]) -> str:
    """Return LLVM's intermediate code for a function."""
    words, module = _word_types(types), ir.Module()
    parameters = [ir.IntType(8).as_pointer() if w == _ADDRESS else llvm_type(w) for w in words]
    traced = ir.Function(module, ir.FunctionType(ir.IntType(64), parameters), machine_code.ENTRY)
    emit = ir.IRBuilder(traced.append_basic_block())  # This first block holds the variables.
    emit.branch(start := traced.append_basic_block())
    emit.position_at_end(start)
    token = builder.set(emit)
    try:
        result = function(*_stand_in(types, iter(traced.args)), **constants)
        emit.ret(Value.of(0 if result is None else result, np.int64).raw)
    finally:
        builder.reset(token)
    return str(module)
