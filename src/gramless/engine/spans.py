"""Runs of rows, and the bins that they fall into."""

from collections.abc import Iterator

import numpy as np

from gramless.common.types import Ints
from gramless.engine.schedule import stop_if_cancelled


def length(run: slice) -> int:
    return int(run.stop - run.start)


def moved(run: slice, step: int) -> slice:
    return slice(run.start + step, run.stop + step)


def runs(span: slice, step: int) -> Iterator[slice]:
    for start in range(span.start, span.stop, step):
        stop_if_cancelled()
        yield slice(start, min(start + step, span.stop))


def bin_of_each(edges: Ints) -> Ints:
    return np.repeat(np.arange(len(edges) - 1), np.diff(edges))
