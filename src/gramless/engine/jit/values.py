"""Stand-ins for numbers, whose operations emit LLVM instructions."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np
from llvmlite import ir
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

builder: ContextVar[Any] = ContextVar("builder")
"""Where the function that is being traced takes its next instruction."""

_INSTRUCTIONS: dict[np.ufunc, tuple[str, str, str]] = {  # Of floats, of signed and of unsigned.
    np.add: ("fadd", "add", "add"),
    np.subtract: ("fsub", "sub", "sub"),
    np.multiply: ("fmul", "mul", "mul"),
    np.divide: ("fdiv", "", ""),
    np.left_shift: ("", "shl", "shl"),
    np.right_shift: ("", "ashr", "lshr"),
    np.bitwise_and: ("", "and_", "and_"),
    np.bitwise_or: ("", "or_", "or_"),
    np.bitwise_xor: ("", "xor", "xor"),
    np.negative: ("fneg", "neg", "neg"),
    np.invert: ("", "not_", "not_"),
}
_COMPARISONS: dict[np.ufunc, str] = {
    np.less: "<",
    np.less_equal: "<=",
    np.equal: "==",
    np.greater_equal: ">=",
    np.greater: ">",
}
_INTRINSICS = {np.fabs, np.floor, np.rint, np.sin, np.sqrt}
_DERIVED: dict[np.ufunc, Callable[..., Any]] = {
    np.not_equal: lambda x, y: ~(x == y),
    np.isnan: lambda x: x != x,
    np.minimum: lambda x, y: np.where(y < x, y, x),
    np.maximum: lambda x, y: np.where(y > x, y, x),
    np.absolute: lambda x: np.fabs(x) if x.dtype.kind == "f" else np.where(x < 0, -x, x),
}


class Value(NDArrayOperatorsMixin):
    """A number, or a SIMD vector of several `lanes`, that is only known at run time.

    NumPy's functions give the bits that they would on an array, with two exceptions. `np.minimum`
    and `np.maximum` pass on a NaN only from their first argument. On a vector, a product and a sum
    may be fused, and are then rounded once.
    """

    def __init__(self, raw: Any, dtype: DTypeLike) -> None:
        self._raw, self.dtype = raw, np.dtype(dtype)
        self.lanes: int = getattr(raw.type, "count", 1)

    @property
    def raw(self) -> Any:
        return self._raw

    @staticmethod
    def of(number: Any, dtype: DTypeLike | None = None, lanes: int = 1) -> Value:
        """Return a stand-in or a constant as this type. A single number goes into every lane."""
        if not isinstance(number, Value):
            constant = np.array(number, dtype)
            number = Value(llvm_type(constant.dtype)(constant.item()), constant.dtype)
        value: Value = number.astype(number.dtype if dtype is None else dtype)
        if lanes <= value.lanes:
            return value
        emit, empty = builder.get(), llvm_type(value.dtype, lanes)(None)
        first = emit.insert_element(empty, value.raw, ir.IntType(32)(0))
        return Value(emit.shuffle_vector(first, empty, llvm_type("i4", lanes)(None)), value.dtype)

    def astype(self, dtype: DTypeLike) -> Any:
        source, target = self.dtype, np.dtype(dtype)
        if source == target:
            return Value(self.raw, target)
        if target.kind == "b":
            return self != 0
        widens = source.kind == "b" or source.itemsize < target.itemsize
        if source.kind == "f" == target.kind:
            name = "fpext" if widens else "fptrunc"
        elif source.kind == "f":
            name = "fptosi" if target.kind == "i" else "fptoui"
        elif target.kind == "f":
            name = "sitofp" if source.kind == "i" else "uitofp"
        else:
            name = ("sext" if source.kind == "i" else "zext") if widens else "trunc"
        return Value(getattr(builder.get(), name)(self.raw, llvm_type(target, self.lanes)), target)

    def view(self, dtype: DTypeLike) -> Any:
        """Return the same bits as another type."""
        return Value(builder.get().bitcast(self.raw, llvm_type(dtype, self.lanes)), dtype)

    def clip(self, least: Any, most: Any) -> Any:
        return np.minimum(np.maximum(self, least), most)

    def any(self) -> Value:
        """Return whether a comparison of vectors holds in any lane."""
        bits = builder.get().bitcast(self.raw, ir.IntType(self.lanes))
        return Value(builder.get().icmp_unsigned("!=", bits, bits.type(0)), bool)

    def sum(self) -> Value:
        """Add up the lanes, of which there are a power of 2, by halves."""
        emit, raw = builder.get(), self.raw
        if self.lanes == 2:
            low, high = (emit.extract_element(raw, ir.IntType(32)(k)) for k in range(2))
            return Value.of(Value(low, self.dtype) + Value(high, self.dtype))
        halves = map(
            llvm_type("i4", self.lanes // 2), np.arange(self.lanes).reshape(2, -1).tolist()
        )
        low, high = (Value(emit.shuffle_vector(raw, raw, half), self.dtype) for half in halves)
        return Value.of(low + high).sum()

    def __bool__(self) -> bool:
        raise TypeError("This is only known at run time, so use `when`, `np.where`, & or |.")

    def __array__(self, *_: Any, **__: Any) -> NDArray[Any]:
        raise TypeError("This is only known at run time, so it can't be put in a NumPy array.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        *dtypes, result = ufunc.resolve_dtypes((*map(_type_of, inputs), None))
        if dtypes[0] != dtypes[-1] or (result.kind == "b" and ufunc in (np.add, np.multiply)):
            raise TypeError(f"{ufunc.__name__} needs one of {dtypes} to be converted first.")
        operands = _alike(inputs, dtypes[0])
        found = _DERIVED[ufunc](*operands) if ufunc in _DERIVED else _emit(ufunc, operands)
        return options["out"][0]._updated(found) if "out" in options else found

    def __array_function__(self, function: Any, types: Any, inputs: Any, options: Any) -> Any:
        if function is not np.where:
            return NotImplemented
        holds, *choices = inputs
        dtype = np.result_type(*(getattr(choice, "dtype", choice) for choice in choices))
        yes, no = _alike(choices, dtype, holds.lanes)
        return Value(builder.get().select(holds.raw, yes.raw, no.raw), dtype)

    def _updated(self, value: Value) -> Value:
        """Serve `+=` and the like, which on an element of an array is followed by a store."""
        if getattr(self.raw, "parent", None) is not builder.get().block:
            raise TypeError("Only a `Variable` keeps a change that is made in a loop or a branch.")
        return value


class Variable(Value):
    """A number that may be assigned at run time. It keeps the type of its first value."""

    def __init__(self, initial: Any, dtype: DTypeLike | None = None, lanes: int = 1) -> None:
        value = Value.of(initial, dtype, lanes)
        super().__init__(value.raw, value.dtype)
        with builder.get().goto_entry_block():  # Only there does LLVM turn it into a register.
            self._slot = builder.get().alloca(value.raw.type)
        self.set(value)

    @property
    def raw(self) -> Any:
        return builder.get().load(self._slot)

    def set(self, value: Any) -> None:
        builder.get().store(Value.of(value, self.dtype, self.lanes).raw, self._slot)

    def _updated(self, value: Value) -> Value:
        self.set(value)
        return self


def llvm_type(dtype: DTypeLike, lanes: int = 1) -> Any:
    kind, size = np.dtype(dtype).kind, np.dtype(dtype).itemsize
    if kind == "f":
        element = {4: ir.FloatType, 8: ir.DoubleType}[size]()
    else:
        element = ir.IntType({"b": 1, "i": 8 * size, "u": 8 * size}[kind])
    return element if lanes == 1 else ir.VectorType(element, lanes)


def _type_of(number: Any) -> Any:
    """Python's own integers and floats take on the precision of the other operand."""
    return np.dtype(bool) if isinstance(number, bool) else getattr(number, "dtype", type(number))


def _alike(numbers: Any, dtype: DTypeLike, lanes: int = 1) -> list[Value]:
    lanes = max(lanes, *(getattr(number, "lanes", 1) for number in numbers))
    return [Value.of(number, dtype, lanes) for number in numbers]


def _emit(ufunc: np.ufunc, operands: list[Value]) -> Value:
    emit, raws = builder.get(), [operand.raw for operand in operands]
    dtype, lanes = operands[0].dtype, operands[0].lanes
    kind = "fiu".index(dtype.kind.replace("b", "u"))
    if ufunc in _COMPARISONS:
        compare = (emit.fcmp_ordered, emit.icmp_signed, emit.icmp_unsigned)[kind]
        return Value(compare(_COMPARISONS[ufunc], *raws), bool)
    if ufunc in _INTRINSICS:
        name = f"llvm.{ufunc.__name__}.{f'v{lanes}' * (lanes > 1)}f{8 * dtype.itemsize}"
        signature = ir.FunctionType(raws[0].type, [raws[0].type])
        function = emit.module.globals.get(name) or ir.Function(emit.module, signature, name)
        return Value(emit.call(function, raws), dtype)
    # A sum may be fused but never reordered, which would undo tricks that rely on rounding.
    flags = {"flags": ["contract"]} if dtype.kind == "f" and lanes > 1 else {}
    return Value(getattr(emit, _INSTRUCTIONS[ufunc][kind])(*raws, **flags), dtype)
