"""The inner loops of a test of one pair. They are compiled, so this module stands alone."""

from typing import Any

import numpy as np


def sums_of_blocks(blocks: Any, orders: Any) -> Any:
    """For each order, add up the blocks that pair each bin of x with its bin of y."""
    sums = np.zeros((len(orders), blocks.shape[2]), np.float32)
    # The sums of 32 orders, and a few bins' blocks, stay in the cache.
    for first in range(0, len(orders), 32):
        last, whole = min(first + 32, len(orders)), len(blocks) // 4 * 4
        for own in range(0, whole, 4):  # Four blocks at once take a quarter of the stores.
            for turn in range(first, last):
                total, order = sums[turn], orders[turn, own:]
                a, b = blocks[own, order[0]], blocks[own + 1, order[1]]
                c, d = blocks[own + 2, order[2]], blocks[own + 3, order[3]]
                for k in range(len(total)):
                    total[k] += (a[k] + b[k]) + (c[k] + d[k])
        for own in range(whole, len(blocks)):
            for turn in range(first, last):
                total, block = sums[turn], blocks[own, orders[turn, own]]
                for k in range(len(total)):
                    total[k] += block[k]
    return sums


def leading_pairs(matrices: Any, most_steps: int) -> tuple[Any, Any]:
    """Return the first singular vectors of each matrix, by power iteration from its longest row."""
    count, height, width = matrices.shape
    left, right = np.zeros((count, height), np.float32), np.zeros((count, width), np.float32)
    for k in range(count):
        matrix, transposed, f, g = matrices[k], matrices[k].T.copy(), left[k], right[k]
        f[(matrix * matrix).sum(axis=1).argmax()], last = 1, 0.0
        for _ in range(most_steps):
            for source, rows, target in (f, matrix, g), (g, transposed, f):
                target[:] = 0
                for i in range(len(source)):
                    weight, row = source[i], rows[i]
                    for j in range(len(target)):
                        target[j] += weight * row[j]
                squares = 1e-300
                for j in range(len(target)):
                    squares += np.float64(target[j]) ** 2
                scale = np.float32(min(squares**-0.5, 1e30))
                for j in range(len(target)):
                    target[j] *= scale
            if squares - last <= 1e-5 * squares:
                break
            last = squares
    return left, right
