"""The inner loops of resampling. They are compiled, so this module stands alone."""

from typing import Any

import numpy as np


def dealt(start: int, count: int, rounds: Any, rows: int, size: int, layout: Any) -> Any:
    """Return the bin of each of `count` positions from `start` on, and its place in that bin.

    A Feistel network shuffles the `rows`, which are then cut into bins of one `size`. It permutes a
    square, so a position that lands beyond the rows goes through it again.
    """
    side, bins, turns = rounds.shape[1], np.empty(count, np.int16), np.empty(count, np.int64)
    high, low = np.empty(count, np.int32), np.empty(count, np.int32)
    left, right = divmod(start, side)
    for row in range(count):
        high[row], low[row] = left, right
        left, right = (left, right + 1) if right + 1 < side else (left + 1, 0)
    for table in rounds:  # A round at a time, so that no look-up waits for the one before.
        for row in range(count):
            moved = high[row] + table[np.uint32(low[row])]
            high[row], low[row] = low[row], moved - side * (moved >= side)
    for row in range(count):
        left, right = np.int64(high[row]), np.int64(low[row])
        while left * side + right >= rows:
            for table in rounds:
                left, right = right, (left + table[right]) % side
        own = min(int((left * side + right + 0.5) / size), len(layout) - 1)
        bins[row], turns[row] = layout[np.uintp(own)], left * side + right - own * size
    return bins, turns


def multiples(turns: Any, bins: Any, strides: Any) -> Any:
    """Return the rows whose turn is a multiple of their bin's stride."""
    found, count = np.empty(len(turns), np.intp), 0
    for row in range(len(turns)):
        turn, stride = np.float64(turns[row]), np.float64(strides[np.uintp(bins[row])])
        found[np.uintp(count)] = row
        count += np.floor(turn / stride) * stride == turn  # Integers divide far more slowly.
    return found[:count]


def scores_of_splits(counts: Any, labels: Any, table: Any, starts: Any) -> Any:
    """Look up a score for each cell under each labelling, by its rows in the second sample.

    `counts` is (cells, bins), `labels` is (bins, labellings), and the scores of a cell's total
    begin at its place in `starts`. No time goes to the counts that are 0.
    """
    found = np.empty((len(counts), labels.shape[1]), np.float32)
    second = np.empty(labels.shape[1], np.uint16)
    for cell in range(len(counts)):
        second[:] = 0
        for own in range(len(labels)):
            if counts[cell, own] != 0:
                count, row = np.uint16(counts[cell, own]), labels[own]
                for k in range(len(second)):
                    second[k] += count * row[k]
        scores, out = table[starts[cell] :], found[cell]
        for k in range(len(second)):
            out[k] = scores[second[k]]
    return found


def odds_ratios_of_correlations(before: Any, after: Any, width: int) -> Any:
    """Return (1 + r)/(1 − r) after, over the same before, for the correlation r of each pair.

    A row of `before` or `after` has a sample's means of `width` features, of their squares, and of
    the products of each pair in the order of `np.triu_indices`.
    """
    found = np.empty((len(before), width * (width - 1) // 2), np.float32)
    scales, one, most = np.empty((2, width), np.float32), np.float32(1), np.float32(0.9999)
    for turn in range(len(found)):
        old, new, start = before[turn], after[turn], 0
        for side, means in enumerate((old, new)):
            for i in range(width):
                # The small addition keeps a feature that is constant on one side from giving 0/0.
                variance = max(means[width + i] - means[i] * means[i], np.float32(0))
                scales[side, i] = one / np.sqrt(variance + np.float32(1e-3))
        for i in range(width - 1):
            out, at = found[turn, start : start + width - i - 1], 2 * width + start
            for k in range(np.uintp(len(out))):
                j, pair = np.uintp(i + 1) + k, np.uintp(at) + k
                r = (old[pair] - old[i] * old[j]) * scales[0, i] * scales[0, j]
                s = (new[pair] - new[i] * new[j]) * scales[1, i] * scales[1, j]
                r, s = min(max(r, -most), most), min(max(s, -most), most)
                out[k] = (one + s) * (one - r) / ((one - s) * (one + r))
            start += len(out)
    return found
