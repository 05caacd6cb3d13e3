"""What the printers of Numba and of Triton source share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from textwrap import indent

from gramless.kernels._formula import Formula


def assignments(
    formula: Formula,
    prefix: str,
    literal: Callable[[float], str],
    reads: Sequence[str],
    primitive: Callable[[str, list[str]], str],
) -> Iterator[str]:
    """A line for each step, given the code of a literal, of each pair and of a primitive.

    Step n is named by the prefix and n, and parameter n is ``pn``.
    """
    for n, (op, args, value) in enumerate(formula.steps):
        if op == "literal":
            code = literal(value)
        elif op == "parameter":
            code = f"p{args[0]}"
        elif op == "pair":
            code = reads[args[0]]
        else:
            code = primitive(op, [f"{prefix}{arg}" for arg in args])
        yield f"{prefix}{n} = {code}"


def block(lines: Iterable[str], depth: int) -> str:
    return indent("\n".join(lines), "    " * depth)
