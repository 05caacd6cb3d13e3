"""A SIMD type for Numba, with the primitives of the expression language.

Left to itself, LLVM can't vectorise `exp`, avoids 512-bit registers, and works on one register at
a time, which waits out the latency of every step. A `Lanes` value is four registers wide, so four
independent chains are always in flight.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
_intrinsic: Decorator = intrinsic

_FEATURES = binding.get_host_cpu_features()
BYTES = 4 * (64 if _FEATURES.get("avx512f") else 32 if _FEATURES.get("avx") else 16)
SLAB_BYTES = BYTES if _FEATURES.get("avx512f") else BYTES // 2
"""The width of a matrix product's running sums, six rows of which must fit in the registers."""


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, size: int = BYTES) -> None:
        self.dtype, self.count = dtype, 8 * size // dtype.bitwidth
        super().__init__(f"Lanes({dtype} x {self.count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


class _Value:
    """An LLVM vector with Python's operators, each of which emits an instruction."""

    def __init__(self, builder: Any, raw: Any) -> None:
        self.builder, self.raw = builder, raw
        self.bits = 32 if raw.type.element in (ir.FloatType(), ir.IntType(32)) else 64

    def _emit(self, instruction: str, other: _Value | float, **options: Any) -> _Value:
        emit = getattr(self.builder, instruction)
        return _Value(self.builder, emit(self.raw, self.like(other).raw, **options))

    def _arithmetic(self, name: str, other: _Value | float) -> _Value:
        if isinstance(self.raw.type.element, ir.IntType):
            return self._emit(name, other)
        # Fused multiply-adds only: reassociation would undo the rounding trick in `exp`.
        return self._emit("f" + name, other, flags=["contract"])

    def __add__(self, other: _Value | float) -> _Value:
        return self._arithmetic("add", other)

    def __sub__(self, other: _Value | float) -> _Value:
        return self._arithmetic("sub", other)

    def __mul__(self, other: _Value | float) -> _Value:
        return self._arithmetic("mul", other)

    def __truediv__(self, other: _Value | float) -> _Value:
        return self._arithmetic("div", other)

    def __lshift__(self, places: int) -> _Value:
        return self._emit("shl", places)

    def __rshift__(self, places: int) -> _Value:
        return self._emit("ashr", places)

    def like(self, other: _Value | float) -> _Value:
        if isinstance(other, _Value):
            return other
        return _Value(self.builder, ir.Constant(self.raw.type, [other] * self.raw.type.count))

    def choose(
        self, test: str, other: _Value | float, yes: _Value | float, no: _Value | float
    ) -> _Value:
        """`yes` where ``self test other``, else `no`."""
        holds = self.builder.fcmp_ordered(test, self.raw, self.like(other).raw)
        return _Value(
            self.builder, self.builder.select(holds, self.like(yes).raw, self.like(no).raw)
        )

    def reinterpreted(self) -> _Value:
        """Floats as the integers with the same bits, and back."""
        floats = ir.FloatType() if self.bits == 32 else ir.DoubleType()
        element = ir.IntType(self.bits) if self.raw.type.element == floats else floats
        target = ir.VectorType(element, self.raw.type.count)
        return _Value(self.builder, self.builder.bitcast(self.raw, target))

    def call(self, name: str) -> _Value:
        signature = ir.FunctionType(self.raw.type, [self.raw.type])
        name = f"llvm.{name}.v{self.raw.type.count}f{self.bits}"
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return _Value(self.builder, self.builder.call(function, [self.raw]))

    def series(self, coefficients: list[float]) -> _Value:
        """Σ coefficients[n] selfⁿ, by Horner's rule."""
        value = self.like(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            value = value * self + coefficient
        return value


# 2^f = 1 + f p(f) on [−½, ½], to 2e-7. This form keeps exp(0) exactly 1.
_NODES = np.cos(np.pi * (np.arange(32) + 0.5) / 32) / 2
_EXP2 = [1.0, *np.linalg.lstsq(_NODES[:, None] ** np.arange(1, 6), 2**_NODES - 1)[0].tolist()]
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # The first ends in 21 zero bits.


def _exp(x: _Value) -> _Value:
    """eˣ = 2ⁿ eʳ, where adding a large constant leaves n = round(x / ln 2) in the low bits."""
    if x.bits == 32:
        # For x ≤ 0 only. The floor keeps the product of two such values from being a denormal.
        t = x * (1 / math.log(2))
        t = t.choose(">", -60.0, t, -60.0)
        shifted = t + 1.5 * 2**23
        power = (t - (shifted - 1.5 * 2**23)).series(_EXP2)
        return (power.reinterpreted() + (shifted.reinterpreted() << 23)).reinterpreted()
    shifted = x * (1 / math.log(2)) + 1.5 * 2**52
    n = shifted - 1.5 * 2**52
    power = (x - n * _LN2_HIGH - n * _LN2_LOW).series([1 / math.factorial(k) for k in range(13)])
    value = (power.reinterpreted() + (shifted.reinterpreted() << 52)).reinterpreted()
    return x.choose("<", -707.0, 0.0, x.choose("<", 709.7, value, math.inf))


def _log(x: _Value) -> _Value:
    """ln x = n ln 2 + 2 atanh((m − 1)/(m + 1)), with x = 2ⁿ m and m within √2 of 1."""
    places, terms = (23, 5) if x.bits == 32 else (52, 11)
    n = (x.reinterpreted() - x.like(math.sqrt(0.5)).reinterpreted()) >> places
    m = (x.reinterpreted() - (n << places)).reinterpreted()
    s = (m - 1.0) / (m + 1.0)
    whole = _Value(x.builder, x.builder.sitofp(n.raw, x.raw.type))
    return whole * math.log(2) + s * (s * s).series([2 / (2 * k + 1) for k in range(terms)])


def _primitive(rule: Callable[..., _Value]) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return rule(*(_Value(builder, arg) for arg in args)).raw

    if rule.__code__.co_argcount == 1:
        return _intrinsic(lambda context, x: (x(x), generate))
    return _intrinsic(lambda context, x, y: (x(x, x), generate))


add = _primitive(lambda x, y: x + y)
subtract = _primitive(lambda x, y: x - y)
multiply = _primitive(lambda x, y: x * y)
divide = _primitive(lambda x, y: x / y)
maximum = _primitive(lambda x, y: x.choose(">", y, x, y))
equal = _primitive(lambda x, y: x.choose("==", y, 1.0, 0.0))
absolute = _primitive(lambda x: x.call("fabs"))
sqrt = _primitive(lambda x: x.call("sqrt"))
sin = _primitive(lambda x: x.call("sin"))
exp = _primitive(_exp)
log = _primitive(_log)


def _accessors(size: int) -> tuple[Any, Any]:
    """Return `splat` and `load` for vectors of this many bytes."""

    def splat(typing_context: Any, number: Any) -> Any:
        """One number in every lane."""

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = context.get_value_type(signature.return_type)
            first = builder.insert_element(vector(None), args[0], ir.IntType(32)(0))
            zeros = ir.VectorType(ir.IntType(32), vector.count)(None)
            return builder.shuffle_vector(first, first, zeros)

        return Lanes(number, size)(number), generate

    def load(typing_context: Any, array: Any, offset: Any) -> Any:
        """The lanes at a flat offset into a C-ordered array. Unchecked: it must be padded."""

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = context.get_value_type(signature.return_type)
            return builder.load(_address(context, builder, signature, args, vector), align=4)

        return Lanes(array.dtype, size)(array, types.intp), generate

    return _intrinsic(splat), _intrinsic(load)


splat, load = _accessors(BYTES)
splat_slab, load_slab = _accessors(SLAB_BYTES)


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())


@_intrinsic
def store(typing_context: Any, array: Any, offset: Any, x: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=4)
        return context.get_dummy_value()

    return types.none(array, types.intp, x), generate
