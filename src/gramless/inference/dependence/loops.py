"""The compiled inner loops of a test of one pair."""

import numpy as np

from gramless.engine.jit import Array, Value, Variable, compiled, loop, repeat


@compiled
def add_blocks(blocks: Array, orders: Array, sums: Array) -> None:
    """For each order, add up the blocks that pair each bin of x with its bin of y."""
    whole = blocks.length & -4
    # The sums of 32 orders, and a few bins' blocks, stay in the cache.
    for first in loop(0, orders.length, 32):
        last = np.minimum(first + 32, orders.length)
        for own in loop(0, whole, 4):  # Four blocks at once take a quarter of the stores.
            for turn in loop(first, last):
                a, b, c, d = (blocks[own + step, orders[turn, own + step]] for step in range(4))
                for k in loop(sums.shape[1]):
                    sums[turn, k] += (a[k] + b[k]) + (c[k] + d[k])
        for own in loop(whole, blocks.length):
            for turn in loop(first, last):
                for k in loop(sums.shape[1]):
                    sums[turn, k] += blocks[own, orders[turn, own], k]


@compiled
def iterate_to_leading_pairs(
    matrices: Array, transposes: Array, most_steps: Value, left: Array, right: Array
) -> None:
    """Write the first singular vectors of each matrix, by power iteration from those in `left`."""
    for k in loop(matrices.length):
        steps, last, is_rising = Variable(0), Variable(0.0), Variable(True)
        with repeat() as only_while:
            only_while(is_rising & (steps < most_steps))
            _unit_product(left[k], matrices[k], right[k])
            squares = _unit_product(right[k], transposes[k], left[k])
            is_rising.set(squares - last > 1e-5 * squares)
            last.set(squares)
            steps += 1


def _unit_product(vector: Array, matrix: Array, out: Array) -> Value:
    """Write vector @ matrix, scaled to a length of 1, and return its squared length before that."""
    for j in loop(out.length):
        out[j] = 0
    for i in loop(vector.length):
        for j in loop(out.length):
            out[j] += vector[i] * matrix[i, j]
    squares = Variable(1e-300)
    for value in out:
        squares += value.astype(np.float64) * value
    scale = np.minimum(1 / np.sqrt(squares), 1e30).astype(np.float32)
    for j in loop(out.length):
        out[j] *= scale
    return Value.of(squares)
