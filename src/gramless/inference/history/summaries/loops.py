"""The compiled steps from a period's sample to its summary. This module stands alone.

Each takes all the columns at once, as arrays (columns, rows). The distinct values of all the
columns lie in turn in flat arrays, and `edges` says where each column's start.
"""

from typing import Any

import numpy as np


def sort_keys(hashes: Any, numbers: Any) -> tuple[Any, Any]:
    """Return what to sort each column by, with infinity for no value, and which are numeric."""
    keys, numeric = np.empty(numbers.shape), np.empty(len(numbers), np.bool_)
    for column in range(len(keys)):
        own, hashed, surplus = numbers[column], hashes[column], 0
        for row in range(len(own)):
            surplus += 2 * (own[row] == own[row]) - (hashed[row] != 0)
        numeric[column] = surplus > 0
        for row in range(len(own)):
            label = np.float64(np.int64(hashed[row])) if hashed[row] else np.nan
            key = own[row] if surplus > 0 else label
            keys[column, row] = key if key == key else np.inf
    return keys, numeric


def rank(keys: Any, order: Any) -> tuple[Any, Any, Any, Any, Any]:
    """Find the distinct values, and put the rows of each in rising order within `order`.

    It returns each row's distinct value, or −1, and then each distinct value's start in its
    column's order and its count, their edges, and how many rows of each column have a value.
    """
    columns, rows = keys.shape
    codes, present = np.full((columns, rows), -1, np.int64), np.zeros(columns, np.int64)
    starts, counts = np.empty(keys.size, np.int64), np.zeros(keys.size, np.int64)
    edges, used = np.zeros(columns + 1, np.int64), 0
    for column in range(columns):
        last = np.inf
        for k in range(rows):
            row = np.uintp(order[column, k])
            if keys[column, row] == np.inf:
                break
            if keys[column, row] != last:
                starts[used], last, used = k, keys[column, row], used + 1
            codes[column, row], present[column] = used - 1, k + 1
        edges[column + 1] = used
        for k in range(rows):
            if codes[column, k] >= 0:
                code = np.uintp(codes[column, k])
                order[column, np.uintp(starts[code] + counts[code])] = k
                counts[code] += 1
    return codes, starts[:used].copy(), counts[:used].copy(), edges, present


def peaks(counts: Any, edges: Any) -> tuple[Any, Any]:
    """Return three greatest heights in each column, and the place of the value that has each.

    They are a value's share, its excess over its four neighbours, and that near the median.
    """
    heights = np.zeros((len(edges) - 1, 3))
    places = np.zeros((len(edges) - 1, 3), np.int64)
    for column in range(len(heights)):
        own, rows, below = counts[edges[column] : edges[column + 1]], 0, 0
        for count in own:
            rows += count
        for k in range(len(own)):
            around = -own[k]
            for near in range(max(k - 2, 0), min(k + 3, len(own))):
                around += own[near]
            share, excess = own[k] / rows, 0.0
            # Values often pile up at an end, which the greatest share follows.
            if 0 < k < len(own) - 1 and own[k] > around / 4 + 0.5:
                excess = (np.sqrt(own[k]) - np.sqrt(around / 4 + 0.5)) ** 2 / rows
            # Gaps are mostly filled with the mean or the median, where little else piles up.
            in_the_middle = abs((below + own[k] / 2) / rows - 0.5) < share / 2 + 0.05
            for measure, height in enumerate((share, excess, excess * in_the_middle)):
                if height > heights[column, measure]:
                    heights[column, measure], places[column, measure] = height, k
            below += own[k]
    return heights, places


def gaps(ranks: Any, order: Any, present: Any, codes: Any, numeric: Any) -> tuple[Any, Any, Any]:
    """Add up the gaps in `ranks`, an array (rows, targets), between neighbours in each column.

    It returns the sums and the numbers of known gaps, which count for at most 1 each, and the
    number of pairs of neighbours. Labels have no order, so only equal ones are neighbours.
    """
    totals = np.zeros((len(order), ranks.shape[1]), np.float32)
    known, pairs = np.zeros(totals.shape, np.float32), np.zeros(len(order), np.int32)
    zero, one = np.float32(0), np.float32(1)
    for column in range(len(order)):
        for k in range(1, present[column]):
            a, b = np.uintp(order[column, k - 1]), np.uintp(order[column, k])
            if numeric[column] or codes[column, a] == codes[column, b]:
                pairs[column] += 1
                for target in range(np.uintp(ranks.shape[1])):
                    gap = abs(ranks[a, target] - ranks[b, target])
                    totals[column, target] += (gap if gap < one else one) if gap == gap else zero
                    known[column, target] += one if gap == gap else zero
    return totals, known, pairs


def middle_rows(segments: Any, order: Any, present: Any, known: Any) -> Any:
    """Return the row of each column's median in each segment, as an array (segments, columns).

    Each row of `segments` gives every row's segment, or one past the last. `known` counts the
    values of each column in each segment.
    """
    found = np.zeros((len(known) + 1, len(order)), np.int64)
    left = np.zeros(len(known) + 1, np.int64)
    for column in range(len(order)):
        for k in range(len(known)):
            left[k] = (known[k, column] + 1) // 2
        for own in segments:
            for row in order[column, : present[column]]:
                segment = np.uintp(own[np.uintp(row)])
                left[segment] -= 1
                if left[segment] == 0:
                    found[segment, column] = row
    return found[:-1]
