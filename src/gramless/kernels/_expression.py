"""The small expression language in which every kernel is written, and its derivatives."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, TypeAlias

from gramless.kernels._pairs import PairDistance, PairQuantity

Operand: TypeAlias = "Expr | float"
Derivatives: TypeAlias = "Callable[[Expr], Iterable[Derivative]]"
"""For each hyperparameter θ that a leaf depends on, ∂leaf/∂log θ.

It is passed the leaf. A closure over that would be a cycle, which keeps the rows in memory.
"""


class Derivative(NamedTuple):
    """The derivative in the logarithm of a hyperparameter, or of one for each column."""

    factor: Expr
    columns: PairDistance | None = None
    """If given, a column's derivative is `factor` times that column's term of this sum."""


def _flat(leaf: Expr) -> tuple[()]:
    return ()


@dataclass(frozen=True, eq=False)
class Expr:
    """A function of a pair of rows.

    The leaves are ``literal`` (printed into compiled code), ``parameter`` (passed at run time,
    so that one compiled function serves every value) and ``pair`` (read from the data).
    """

    op: str
    args: tuple[Expr, ...] = ()
    value: float = 0.0
    pair: PairQuantity | None = None
    slopes: Derivatives = _flat

    def __add__(self, other: Operand) -> Expr:
        return _apply("add", self, other)

    def __sub__(self, other: Operand) -> Expr:
        return self + -1.0 * other

    def __mul__(self, other: Operand) -> Expr:
        return _apply("multiply", self, other)

    def __truediv__(self, other: Operand) -> Expr:
        return _apply("divide", self, other)

    def __rtruediv__(self, other: float) -> Expr:
        return _apply("divide", other, self)

    def __neg__(self) -> Expr:
        return self * -1.0

    def __pow__(self, exponent: int) -> Expr:
        if exponent == 1:
            return self
        root = self ** (exponent // 2)
        return root * root * self if exponent % 2 else root * root

    __radd__ = __add__
    __rmul__ = __mul__


def literal(value: float) -> Expr:
    return Expr("literal", value=float(value))


def parameter(value: float) -> Expr:
    """Return a number that is passed at run time, and has no gradient."""
    return Expr("parameter", value=float(value))


def hyperparameter(value: float) -> Expr:
    """Return a run-time number that has a gradient, unless it is 0 and so has no logarithm."""
    slopes: Derivatives = (lambda leaf: [Derivative(leaf)]) if value else _flat
    return Expr("parameter", value=float(value), slopes=slopes)


def quantity(pair: PairQuantity, slopes: Derivatives = _flat) -> Expr:
    """Return the leaf that reads a pair quantity, such as a distance, from the data."""
    return Expr("pair", pair=pair, slopes=slopes)


def exp(x: Expr) -> Expr:
    return _apply("exp", x)


def log(x: Expr) -> Expr:
    return _apply("log", x)


def sqrt(x: Expr) -> Expr:
    return _apply("sqrt", x)


def sin(x: Expr) -> Expr:
    return _apply("sin", x)


def maximum(x: Expr, y: Operand) -> Expr:
    return _apply("maximum", x, y)


def equal(x: Expr, y: Operand) -> Expr:
    """1 where the two are equal, and 0 elsewhere."""
    return _apply("equal", x, y)


def distance_to_the(squared: Expr, exponent: float) -> Expr:
    """Return a distance to any positive power, given its square. It is exactly 0 where that is."""
    power = exp(parameter(exponent / 2) * log(maximum(squared, 1e-300)))
    return power - power * equal(squared, 0.0)


def total(terms: Iterable[Expr]) -> Expr:
    return reduce(Expr.__add__, terms)


def _apply(op: str, *args: Operand) -> Expr:
    return Expr(op, tuple(a if isinstance(a, Expr) else literal(a) for a in args))


def in_order(outputs: Iterable[Expr]) -> list[Expr]:
    """Return every node once, each after its arguments."""
    done: dict[Expr, None] = {}
    stack = list(outputs)[::-1]
    while stack:
        if waiting := [arg for arg in stack[-1].args if arg not in done]:
            stack += waiting[::-1]
        else:
            done[stack.pop()] = None
    return list(done)


# Keeps the slope of sqrt finite at 0. Whatever that slope multiplies is 0 there, so the product
# takes its true limit: this is what makes Matérn gradients finite on duplicated rows.
_TINY = 1e-100

# For each primitive, its partial derivatives from its own value and its arguments.
_PARTIALS: dict[str, Callable[..., tuple[Operand, ...]]] = {
    "add": lambda out, x, y: (1.0, 1.0),
    "multiply": lambda out, x, y: (y, x),
    "divide": lambda out, x, y: (1.0 / y, -out / y),
    "exp": lambda out, x: (out,),
    "log": lambda out, x: (1.0 / x,),
    "sqrt": lambda out, x: (0.5 / maximum(out, _TINY),),
    "sin": lambda out, x: (sin(x + 1.5707963267948966),),
    "maximum": lambda out, x, y: (equal(out, x), -equal(out, x) + 1.0),
    "equal": lambda out, x, y: (0.0, 0.0),
}


def adjoints(output: Expr) -> dict[Expr, Expr]:
    """∂output/∂node for each node of its graph, by reverse accumulation."""
    found = {output: literal(1.0)}
    for node in reversed(in_order([output])):
        if node.args:
            for arg, partial in zip(node.args, _PARTIALS[node.op](node, *node.args), strict=True):
                term = found[node] * partial
                found[arg] = found[arg] + term if arg in found else term
    return found


def log_gradient(output: Expr) -> list[Derivative]:
    """∂output/∂log θ for each hyperparameter θ, from left to right."""
    of = adjoints(output)
    slopes = ((of[node], slope) for node in in_order([output]) for slope in node.slopes(node))
    return [Derivative(adjoint * slope.factor, slope.columns) for adjoint, slope in slopes]
