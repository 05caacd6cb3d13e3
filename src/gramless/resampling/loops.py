"""The inner loops of resampling. They are compiled, so this module stands alone."""

from typing import Any

import numpy as np


def shuffled(start: int, count: int, rounds: Any, rows: int) -> Any:
    """Return where a Feistel network sends `count` positions from `start` on, among `rows`.

    It permutes a square, so a position that lands beyond the rows goes through it again.
    """
    side, places = rounds.shape[1], np.empty(count, np.int64)
    high, low = divmod(start, side)
    for row in range(count):
        left, right = high, low
        while True:
            for turn in range(len(rounds)):
                moved = left + rounds[turn, np.uintp(right)]
                left, right = right, moved - side * (moved >= side)
            if left * side + right < rows:
                break
        places[row] = left * side + right
        high, low = (high, low + 1) if low + 1 < side else (high + 1, 0)
    return places


def sparse_product(counts: Any, labels: Any) -> Any:
    """Return countsᵀ labels, and spend no time on the counts that are 0."""
    found = np.zeros((counts.shape[1], labels.shape[1]), np.float32)
    for cell in range(len(found)):
        total = found[cell]
        for own in range(len(counts)):
            if counts[own, cell] != 0:
                count, row = counts[own, cell], labels[own]
                for k in range(len(total)):
                    total[k] += count * row[k]
    return found
