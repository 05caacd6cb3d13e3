"""A sample as rows that come in order, however they were cut into chunks."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from gramless.common.errors import InputError
from gramless.kernels._rows import Rows, aligned, as_rows, stack

BATCH = 8192
"""The rows a side that are worked on at once, a round figure that trades memory against overhead.
Whatever a kernel leaves open is fitted to the first batch.
"""


class Stream:
    """A sample that is read once: an iterator's chunks in order, or an array's rows shuffled."""

    def __init__(self, data: Any, name: str, rng: np.random.Generator) -> None:
        self._chunks = (
            _checked(data, name) if isinstance(data, Iterator) else _shuffled(data, name, rng)
        )
        self._held = next(self._chunks, Rows(np.zeros((0, 1))))

    def peek(self, count: int) -> Rows:
        """Return the next `count` rows, or as many as are left, without using them up."""
        parts, held = [self._held], len(self._held)
        while held < count and (chunk := next(self._chunks, None)) is not None:
            parts.append(chunk)
            held += len(chunk)
        self._held = stack(parts) if len(parts) > 1 else self._held
        return self._held.take(slice(count))

    def take(self, count: int) -> Rows:
        rows = self.peek(count)
        self._held = self._held.take(slice(count, None))
        return rows


def too_few_rows(rows: int, needed: int) -> InputError:
    return InputError(
        f"This test needs at least {needed:,} rows a side, but has {rows:,}. Use "
        "method='permutation', which takes any number."
    )


def _checked(chunks: Iterator[Any], name: str) -> Iterator[Rows]:
    first = None
    for number, chunk in enumerate(chunks, 1):
        where = f"Chunk {number:,} of {name}"
        if len(rows := as_rows(chunk, where, least=0)):
            first = rows.take(np.arange(1)) if first is None else first
            rows = aligned(first, rows, (f"The first chunk of {name}", f"chunk {number:,}"))
            yield Rows(rows.values.copy(), first.names)  # The source may reuse its buffer.


def _shuffled(data: Any, name: str, rng: np.random.Generator) -> Iterator[Rows]:
    rows = as_rows(data, name, least=2)
    order = rng.permutation(len(rows))
    return (rows.take(order[start : start + BATCH]) for start in range(0, len(rows), BATCH))
