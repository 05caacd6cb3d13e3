"""Kernels bound to their rows and flattened to straight-line code: what a back end runs."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.kernels._expression import Expr, in_order
from gramless.kernels._pairs import PairQuantity


class Step(NamedTuple):
    op: str
    args: tuple[int, ...]
    """Earlier steps; for a ``pair`` or ``parameter`` leaf, its place in the formula's list."""
    literal: float = 0.0


class Formula:
    """One or more expressions over the same rows.

    `steps` and `outputs` are the structure, by which compiled code is cached. `pairs` and
    `parameters` are the run-time data.
    """

    def __init__(self, expressions: Sequence[Expr]) -> None:
        self.steps: list[Step] = []
        self.pairs: list[PairQuantity] = []
        self.parameters: list[float] = []
        places: dict[Expr, int] = {}
        for node in in_order(expressions):
            places[node] = len(self.steps)
            if node.pair is not None:
                self.steps.append(Step("pair", (len(self.pairs),)))
                self.pairs.append(node.pair)
            elif node.op == "parameter":
                self.steps.append(Step("parameter", (len(self.parameters),)))
                self.parameters.append(node.value)
            else:
                self.steps.append(Step(node.op, tuple(places[a] for a in node.args), node.value))
        self.outputs = [places[expression] for expression in expressions]

    def on_host(self) -> Self:
        """Return a copy in which any rows on a GPU are copied to the host."""
        other = copy(self)
        other.pairs = [pair.on_host() for pair in self.pairs]
        return other

    def block(self, rows: slice, columns: slice) -> Floats:
        """Evaluate every output between two runs of rows, in float64: (outputs, rows, columns)."""
        shape = (rows.stop - rows.start, columns.stop - columns.start)
        return self._evaluate(lambda pair: pair.block(rows, columns), shape)

    def diagonal(self, rows: slice, columns: slice) -> Floats:
        """The diagonal of `block`, for runs of one length: (outputs, rows)."""
        return self._evaluate(lambda pair: pair.diagonal(rows, columns), (rows.stop - rows.start,))

    def _evaluate(self, read: Callable[[PairQuantity], Floats], shape: tuple[int, ...]) -> Floats:
        values: list[Any] = []
        with np.errstate(over="ignore", invalid="ignore"):  # reported by `finite`
            for op, args, literal in self.steps:
                if op == "literal":
                    values.append(literal)
                elif op == "parameter":
                    values.append(self.parameters[args[0]])
                elif op == "pair":
                    values.append(read(self.pairs[args[0]]))
                else:  # Primitives are named as NumPy names them. `equal` needs the cast.
                    values.append(np.asarray(getattr(np, op)(*(values[a] for a in args)), float))
        return np.stack([np.broadcast_to(values[output], shape) for output in self.outputs])


def finite(values: Floats) -> Floats:
    """Return the values, or raise if the kernel overflowed, before that can become a verdict."""
    if not np.isfinite(values).all():
        raise InputError(
            "The kernel overflows on this data. Scale the inputs down, or use a bounded kernel "
            "such as Gaussian."
        )
    return values
