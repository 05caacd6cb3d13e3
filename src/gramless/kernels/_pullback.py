"""The chain rule from the pair quantities of a kernel back to the rows that they were read from."""

from collections.abc import Callable, Mapping
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Floats
from gramless.kernels import _base, _dot
from gramless.kernels._base import Kernel
from gramless.kernels._discrete import Delta, WhiteNoise
from gramless.kernels._expression import Expr, in_order
from gramless.kernels._pairs import row_dots
from gramless.kernels._rows import Rows
from gramless.kernels._stationary import Periodic, Stationary

Pullback: TypeAlias = Callable[[Any, Floats], Floats]
"""From a pair quantity and a gradient in its right operand, to the gradient in the rows."""


def pullbacks(kernel: Kernel, rows: Rows, expression: Expr) -> dict[Expr, Pullback]:
    """Return the leaves of the kernel's `expression` that move with the rows, and how they do.

    It raises an `InputError` if the kernel has no gradient.
    """
    leaves = [node for node in in_order([expression]) if node.pair is not None]
    each = zip(leaves, _in_order(kernel, rows), strict=True)
    if not (found := {leaf: pullback for leaf, pullback in each if pullback is not None}):
        raise _no_gradient(kernel)
    return found


def pulled_back(chain: Mapping[Expr, Pullback], gradients: Mapping[Expr, Floats]) -> Floats:
    """Return the gradient in the rows, given that in the right operand of each leaf."""
    return reduce(np.add, (own(leaf.pair, gradients[leaf]) for leaf, own in chain.items()))


def _in_order(kernel: Kernel, rows: Rows) -> list[Pullback | None]:
    """List a pullback for each pair quantity that `_express` reads, or None if it only jumps."""
    match kernel:
        case _base.Combination():
            return _in_order(kernel.left, rows) + _in_order(kernel.right, rows)
        case _base.Mapped() | _dot.FeatureMap():
            raise _no_gradient(kernel, "Apply its function to the tensors, and pass the results.")
        case _base.Wrapper():
            inner = _in_order(kernel.kernel, kernel._inner_rows(rows))
            return [own and partial(_through_wrapper, kernel, rows, own) for own in inner]
        case Stationary():
            return [lambda pair, gradient: gradient / np.asarray(kernel.bandwidth)]
        case Periodic():
            return [partial(_from_the_circle, kernel)]
        case _dot.Distance():
            return [partial(_from_the_norms, kernel, rows), _unchanged]
        case _base.Constant() | _dot.Taylor(coefficients=[_]):
            return []
        case _dot.Linear() | _dot.Polynomial() | _dot.ExpDot() | _dot.Taylor():
            return [_unchanged]
        case Delta() | WhiteNoise():
            return [None]
    raise _no_gradient(kernel)


def _unchanged(pair: Any, gradient: Floats) -> Floats:
    return gradient


def _through_wrapper(
    kernel: Kernel, rows: Rows, inner: Pullback, pair: Any, gradient: Floats
) -> Floats:
    gradient = inner(pair, gradient)
    if isinstance(kernel, _base.Standardised):
        return np.asarray(gradient / kernel.scale)
    if isinstance(kernel, _base.OnColumns):
        positions = Rows(np.arange(rows.width)[None], rows.names)
        places = kernel._inner_rows(positions).values[0].astype(int)
        whole = np.zeros((len(rows), rows.width))
        np.add.at(whole.T, places, gradient.T)  # A column may be named twice.
        return whole
    return gradient


def _from_the_circle(kernel: Periodic, pair: Any, gradient: Floats) -> Floats:
    cosines, sines = np.hsplit(np.asarray(pair.points), 2)
    of_cosines, of_sines = np.hsplit(gradient, 2)
    return np.asarray(
        (cosines * of_sines - sines * of_cosines) * (2 * np.pi / (kernel.period or 1))
    )


def _from_the_norms(kernel: _dot.Distance, rows: Rows, pair: Any, gradient: Floats) -> Floats:
    """The right operand is −‖x‖^q. At the origin, where it may have no slope, it gets 0."""
    points = np.asarray(rows.dense())
    squares = row_dots(points, points)[:, None]
    factors = -kernel.exponent * np.where(squares > 0, squares, 1) ** (kernel.exponent / 2 - 1)
    return np.asarray(gradient * factors * points)


def _no_gradient(kernel: Kernel, advice: str = "Use a kernel such as Gaussian.") -> InputError:
    return InputError(
        f"The rows require a gradient, but {kernel!r} has none. {advice} For the value alone, "
        "detach the tensors."
    )
