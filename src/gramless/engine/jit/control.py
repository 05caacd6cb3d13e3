"""Loops and branches that are taken at run time. Python runs the body of each once, to trace it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np

from gramless.engine.jit.values import Value, Variable, builder


def loop(*bounds: Any) -> Iterator[Any]:
    """Count upwards, with the arguments of `range`."""
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    index, end = Variable(start, np.int64), Value.of(stop, np.int64)
    with repeat() as only_while:
        only_while(index < end)
        yield Value.of(index)
        index += step


@contextmanager
def repeat() -> Iterator[Callable[[Any], None]]:
    """Repeat the body of a `with` statement, until the function that it is given gets a false."""
    emit = builder.get()
    top, after = emit.append_basic_block(), emit.append_basic_block()

    def only_while(condition: Any) -> None:
        emit.cbranch(Value.of(condition, bool).raw, rest := emit.append_basic_block(), after)
        emit.position_at_end(rest)

    emit.branch(top)
    emit.position_at_end(top)
    yield only_while
    emit.branch(top)
    emit.position_at_end(after)


def when(condition: Any) -> AbstractContextManager[None]:
    """Run the body of a `with` statement only if a condition holds."""
    branch: AbstractContextManager[None] = builder.get().if_then(Value.of(condition, bool).raw)
    return branch
