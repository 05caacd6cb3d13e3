"""The parts of a large table on which hyperparameters are chosen."""

from collections.abc import Hashable, Iterable

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows
from gramless.linalg import neighbours
from gramless.models.solvers import MOST_EXACT_ROWS

SIZE = 512
"""The rows in a block: a round figure that trades what a block can show against its cubic cost."""
COUNT = 12
"""The blocks that stand for a large table: a round figure that trades noise against time."""
FEW_COLUMNS = 4
"""Very short bandwidths are tried only up to this many columns, as rows in more dimensions lie too
far apart to resolve them. It is chosen by judgement."""


def choose(kernel: Kernel, rows: Rows, most: int, *, local: bool) -> list[Ints]:
    """Up to `most` disjoint blocks of rows that are in random order.

    The first is a random sample, which shows the long range. With `local`, the others are
    neighbourhoods at the table's full density, which show the fine detail and the noise.
    """
    if not local:
        count = min(len(rows), most * SIZE)
        return np.array_split(np.arange(count), max(1, count // (2 * SIZE)))
    points = neighbours.coordinates(kernel, rows.take(slice(MOST_EXACT_ROWS)))
    return [np.arange(SIZE), *(SIZE + b for b in neighbours.balls(points[SIZE:], SIZE, most - 1))]


def first_copies(rows: Rows, targets: Floats, precision: type = np.float32) -> Ints:
    """Return, for each row, the index of the first row of which it is a copy, or else its own.

    Copies predict each other perfectly, and would make any data look free of noise. Equal inputs
    whose targets vary are separate observations. A copy may have been through single precision.
    """
    keys: Iterable[Hashable]
    if rows.values.dtype == object:
        keys = map(tuple, rows.values.tolist())
    elif isinstance(rows.values, np.ndarray):
        with np.errstate(over="ignore"):
            keys = map(tuple, rows.values.astype(precision).tolist())
    else:
        lists = rows.values.tolil()
        keys = zip(map(tuple, lists.rows), map(tuple, lists.data), strict=True)
    seen: dict[Hashable, int] = {}
    first = np.array([seen.setdefault(key, row) for row, key in enumerate(keys)])
    varied = np.bincount(first, (targets != targets[first]).any(axis=1)) > 0
    return np.where(varied[first], np.arange(len(first)), first)
