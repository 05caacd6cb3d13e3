"""The compiled steps from a period's sample to its summary.

Each takes all the columns at once, as arrays (columns, rows). The distinct values of all the
columns lie in turn in flat arrays, and `edges` says where each column's start.
"""

from typing import Any

import numpy as np

from gramless.common.types import Bools, Floats, Ints
from gramless.engine.jit import Array, Variable, compiled, loop, when


def sort_keys(hashes: Any, numbers: Floats) -> tuple[Floats, Bools]:
    """Return what to sort each column by, with infinity for no value, and which are numeric."""
    is_number, is_present = numbers == numbers, hashes != 0
    numeric = 2 * np.count_nonzero(is_number, axis=1) > np.count_nonzero(is_present, axis=1)
    keys = np.fmin(numbers, np.inf)
    keys[~numeric] = np.where(is_present[~numeric], hashes[~numeric].view(np.int64), np.inf)
    return keys, numeric


def rank(keys: Floats, order: Ints) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """Find the distinct values, and put the rows of each in rising order within `order`.

    It returns each row's distinct value, or −1, and then each distinct value's start in its
    column's order and its count, their edges, and how many rows of each column have a value.
    """
    codes, present = np.full(keys.shape, -1), np.count_nonzero(keys < np.inf, axis=1)
    starts, counts = np.empty(keys.size, np.int64), np.zeros(keys.size, np.int64)
    edges = np.zeros(len(keys) + 1, np.int64)
    _rank(keys, present, order, codes, starts, counts, edges)
    return codes, starts[: edges[-1]].copy(), counts[: edges[-1]].copy(), edges, present


@compiled
def _rank(
    keys: Array,
    present: Array,
    order: Array,
    codes: Array,
    starts: Array,
    counts: Array,
    edges: Array,
) -> None:
    used = Variable(0)
    for column in loop(keys.length):
        last = Variable(np.inf)
        for k in loop(present[column]):
            row = order[column, k]
            with when(keys[column, row] != last):
                starts[used] = k
                last.set(keys[column, row])
                used += 1
            codes[column, row] = used - 1
        edges[column + 1] = used
        for row in loop(keys.shape[1]):
            code = codes[column, row]
            with when(code >= 0):
                order[column, starts[code] + counts[code]] = row
                counts[code] += 1


def peaks(counts: Ints, edges: Ints) -> tuple[Floats, Ints]:
    """Return three greatest heights in each column, and the place of the value that has each.

    They are a value's share, its excess over its four neighbours, and that near the median.
    """
    heights, places = np.zeros((len(edges) - 1, 3)), np.zeros((len(edges) - 1, 3), np.int64)
    _peaks(counts, edges, heights, places)
    return heights, places


@compiled
def _peaks(counts: Array, edges: Array, heights: Array, places: Array) -> None:
    for column in loop(heights.length):
        own, rows, below = counts[edges[column] : edges[column + 1]], Variable(0), Variable(0)
        for count in own:
            rows += count
        for k in loop(own.length):
            around = Variable(-own[k])
            for count in own[np.maximum(k - 2, 0) : np.minimum(k + 3, own.length)]:
                around += count
            share, usual, excess = own[k] / rows, around / 4 + 0.5, Variable(0.0)
            # Values often pile up at an end, which the greatest share follows.
            with when((k > 0) & (k < own.length - 1) & (own[k] > usual)):
                gap = np.sqrt(own[k]) - np.sqrt(usual)
                excess.set(gap * gap / rows)
            # Gaps are mostly filled with the mean or the median, where little else piles up.
            in_the_middle = abs((below + own[k] / 2) / rows - 0.5) < share / 2 + 0.05
            for measure, height in enumerate((share, excess, excess * in_the_middle)):
                with when(height > heights[column, measure]):
                    heights[column, measure], places[column, measure] = height, k
            below += own[k]


def gaps(
    ranks: Floats, order: Ints, present: Ints, codes: Ints, numeric: Bools
) -> tuple[Floats, Floats, Ints]:
    """Add up the gaps in `ranks`, an array (rows, targets), between neighbours in each column.

    It returns the sums and the numbers of known gaps, which count for at most 1 each, and the
    number of pairs of neighbours. Labels have no order, so only equal ones are neighbours.
    """
    totals, known = np.zeros((2, len(order), ranks.shape[1]), np.float32)
    pairs = np.zeros(len(order), np.int32)
    _gaps(ranks, order, present, codes, numeric, (totals, known, pairs))
    return totals, known, pairs


@compiled
def _gaps(
    ranks: Array, order: Array, present: Array, codes: Array, numeric: Array, out: tuple[Array, ...]
) -> None:
    totals, known, pairs = out
    for column in loop(order.length):
        for k in loop(1, present[column]):
            a, b = order[column, k - 1], order[column, k]
            with when(numeric[column] | (codes[column, a] == codes[column, b])):
                pairs[column] += 1
                for target in loop(ranks.shape[1]):
                    gap = abs(ranks[a, target] - ranks[b, target])
                    totals[column, target] += np.where(np.isnan(gap), 0, np.minimum(gap, 1))
                    known[column, target] += ~np.isnan(gap)


def middle_rows(segments: Ints, order: Ints, present: Ints, known: Ints) -> Ints:
    """Return the row of each column's median in each segment, as an array (segments, columns).

    Each row of `segments` gives every row's segment, or one past the last. `known` counts the
    values of each column in each segment.
    """
    left, found = np.zeros((2, len(order), len(known) + 1), np.int64)
    left[:, :-1] = (known.T + 1) // 2
    _count_down(segments, order, present, left, found)
    return found[:, :-1].T


@compiled
def _count_down(segments: Array, order: Array, present: Array, left: Array, found: Array) -> None:
    for column in loop(order.length):
        for own in segments:
            for row in order[column, : present[column]]:
                left[column, own[row]] -= 1
                with when(left[column, own[row]] == 0):
                    found[column, own[row]] = row
