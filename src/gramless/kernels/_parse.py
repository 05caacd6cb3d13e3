"""Kernels from text, such as ``gaussian * periodic(period=1) + linear``. Nothing in it is run."""

import ast
import inspect
import operator
from collections.abc import Callable
from difflib import get_close_matches
from typing import Any

from gramless import kernels
from gramless.common.errors import InputError
from gramless.kernels import Kernel
from gramless.kernels._custom import as_kernel

NAMES: dict[str, type[Kernel]] = {
    "char_ngrams": kernels.CharNgrams,
    "constant": kernels.Constant,
    "delta": kernels.Delta,
    "distance": kernels.Distance,
    "exp_dot": kernels.ExpDot,
    "gaussian": kernels.Gaussian,
    "inverse_multiquadric": kernels.InverseMultiquadric,
    "laplace": kernels.Laplace,
    "linear": kernels.Linear,
    "matern": kernels.Matern,
    "periodic": kernels.Periodic,
    "polynomial": kernels.Polynomial,
    "rational_quadratic": kernels.RationalQuadratic,
    "taylor": kernels.Taylor,
    "white_noise": kernels.WhiteNoise,
    "word_ngrams": kernels.WordNgrams,
}
_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_LONGEST = 2000
"""The most characters in a kernel's text: a round figure that bounds the parser's work."""


def read_kernel(kernel: Any) -> Kernel:
    """Return the kernel that an argument stands for: a kernel, its text, or a function."""
    return parse(kernel) if isinstance(kernel, str) else as_kernel(kernel)


def parse(text: str) -> Kernel:
    if len(text) > _LONGEST:
        raise InputError(f"The kernel has {len(text):,} characters, and the limit is {_LONGEST:,}.")
    try:
        kernel = _value(ast.parse(text.strip(), mode="eval").body)
    except InputError:
        raise
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        kernel = None
    if not isinstance(kernel, Kernel):
        raise InputError(
            f"The kernel {text!r} can't be read. Write it as in "
            "\"gaussian.on(x, 'y z') * periodic(period=1) + 2 * linear\"."
        )
    return kernel


def _value(node: ast.expr) -> Any:
    match node:
        case ast.Constant(int() | float() as number):
            return number
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand)
        case ast.Tuple(items) | ast.List(items):
            return tuple(map(_value, items))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](_operand(_value(left)), _value(right))
        case ast.Name(name):
            return _kernel(name, [], [])
        case ast.Call(ast.Name(name), arguments, keywords):
            return _kernel(name, arguments, keywords)
        case ast.Call(ast.Attribute(owner, "on"), columns, []):
            if isinstance(kernel := _value(owner), Kernel):
                return kernel.on(*map(_column, columns))
        case ast.Call(ast.Attribute(owner, "fix"), names, []):
            if isinstance(kernel := _value(owner), Kernel):
                return kernel.fix(*map(_column, names))
        case ast.Call(ast.Attribute(owner, "bound"), [], bounds):
            if isinstance(kernel := _value(owner), Kernel):
                return kernel.bound(**{str(one.arg): _value(one.value) for one in bounds})
    raise SyntaxError


def _operand(value: Any) -> Kernel | float:
    """Turn numbers into floats, which overflow where powers of integers would fill the memory."""
    return value if isinstance(value, Kernel) else float(value)


def _column(node: ast.expr) -> Any:
    match node:
        case ast.Name(name) | ast.Constant(str() as name):
            return name
    return _value(node)


def _kernel(name: str, arguments: list[ast.expr], keywords: list[ast.keyword]) -> Kernel:
    by_letters = {known.replace("_", ""): kind for known, kind in NAMES.items()}
    if (kind := by_letters.get(name.lower().replace("_", ""))) is None:
        close = (
            ["gaussian"]
            if name.lower() in ("rbf", "se")
            else get_close_matches(name.lower(), NAMES, 1)
        )
        hint = f"Did you mean {close[0]}?" if close else f"The kernels are {', '.join(NAMES)}."
        raise InputError(f"There is no kernel called {name!r}. {hint}")
    signature = inspect.signature(kind)
    values, named = list(map(_value, arguments)), {str(k.arg): _value(k.value) for k in keywords}
    try:
        signature.bind(*values, **named)
    except TypeError as error:
        takes = ", ".join(signature.parameters) or "nothing"
        raise InputError(f"{name} takes {takes}: {error}.") from None
    return kind(*values, **named)
