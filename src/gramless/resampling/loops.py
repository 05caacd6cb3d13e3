"""The compiled inner loops of resampling."""

from typing import Any

import numpy as np

from gramless.engine.jit import Array, Value, Variable, compiled, loop, repeat, when


@compiled
def shuffle_positions(start: Value, rounds: Array, rows: Value, halves: Array, out: Array) -> None:
    """Write where a Feistel network sends each position among the `rows`, from `start` on.

    It permutes a square, so a position that lands beyond the rows goes through it again. `halves`
    is room for the two coordinates of each position.
    """
    side, high, low = rounds.shape[1].astype(np.int32), halves[0], halves[1]

    def turn(table: Array, left: Any, right: Any) -> Any:
        moved = left + table[right].astype(np.int32)
        return moved - side * (moved >= side)

    for row in loop(out.length):
        high[row] = (start + row + 0.5) / side  # Integers divide far more slowly.
        low[row] = start + row - high[row] * rounds.shape[1]
    for table in rounds:  # A round at a time, so that no look-up waits for the one before.
        for row in loop(out.length):
            high[row], low[row] = low[row], turn(table, high[row], low[row])
    for row in loop(out.length):
        with repeat() as only_while:
            only_while(high[row] * rounds.shape[1] + low[row] >= rows)
            for table in rounds:
                high[row], low[row] = low[row], turn(table, high[row], low[row])
        out[row] = high[row] * rounds.shape[1] + low[row]


@compiled
def find_multiples(turns: Array, bins: Array, strides: Array, found: Array) -> Value:
    """Write the rows whose turn is a multiple of their bin's stride, and return their number."""
    count = Variable(0)
    for row in loop(turns.length):
        turn, stride = turns[row], strides[bins[row]]
        found[count] = row
        count += np.floor(turn / stride) * stride == turn
    return count


@compiled
def score_splits(
    counts: Array, labels: Array, table: Array, starts: Array, second: Array, out: Array
) -> None:
    """Look up a score for each cell under each labelling, by its rows in the `second` sample.

    `counts` is (cells, bins), `labels` is (bins, labellings), and the scores of a cell's total
    begin at its place in `starts`. No time goes to the counts that are 0.
    """
    for cell in loop(counts.length):
        for k in loop(second.length):
            second[k] = 0
        for own in loop(labels.length):
            with when(counts[cell, own] != 0):
                for k in loop(second.length):
                    second[k] += counts[cell, own] * labels[own, k]
        for k in loop(second.length):
            out[cell, k] = table[starts[cell] + second[k]]


@compiled
def odds_ratios_of_correlations(before: Array, after: Array, scales: Array, out: Array) -> None:
    """Write (1 + r)/(1 − r) after, over the same before, for the correlation r of each pair.

    A row of `before` or `after` has a sample's means of some features, of their squares, and of the
    products of each pair in the order of `np.triu_indices`. `scales` is room for (2, features).
    """
    width = scales.shape[1]

    def correlation(means: Array, scale: Array, i: Value, j: Value, pair: Value) -> Any:
        covariance = means[2 * width + pair] - means[i] * means[j]
        return (covariance * scale[i] * scale[j]).clip(-0.9999, 0.9999)

    for turn in loop(out.length):
        for side, means in enumerate((before[turn], after[turn])):
            for i in loop(width):
                # The small addition keeps a feature that is constant on one side from giving 0/0.
                variance = np.maximum(means[width + i] - means[i] * means[i], 0)
                scales[side, i] = 1 / np.sqrt(variance + 1e-3)
        start = Variable(0)
        for i in loop(width - 1):
            for k in loop(width - i - 1):
                r = correlation(before[turn], scales[0], i, i + 1 + k, start + k)
                s = correlation(after[turn], scales[1], i, i + 1 + k, start + k)
                out[turn, start + k] = (1 + s) * (1 - r) / ((1 - s) * (1 + r))
            start += width - i - 1
