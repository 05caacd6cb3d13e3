"""The compiled steps from rows to sums by bins. This module stands alone."""

from typing import Any

import numpy as np


def sorted_by_bin(bins: Any, count: int) -> tuple[Any, Any]:
    """Return the stable order of the rows by their bins, and the edges of the sorted bins."""
    edges, order = np.zeros(count + 2, np.intp), np.empty(len(bins), np.intp)
    for own in bins:
        edges[np.uintp(own + 2)] += 1
    for k in range(1, len(edges)):
        edges[k] += edges[k - 1]
    for row in range(len(bins)):
        own = np.uintp(bins[row] + 1)
        order[np.uintp(edges[own])] = row
        edges[own] += 1
    return order, edges[:-1]


def count_cells(bins: Any, cells: Any, counts: Any) -> None:
    """Add each row to the count of its bin and its cell."""
    for row in range(len(cells)):
        counts[np.uintp(bins[row]), np.uintp(cells[row])] += 1


def sums_of_runs(features: Any, edges: Any) -> Any:
    """Add up (features, rows) between the edges, in double precision, to (bins, features)."""
    sums = np.empty((len(edges) - 1, len(features)))
    for k in range(len(features)):
        for own in range(len(sums)):
            run = features[k, edges[own] : edges[own + 1]]
            a = b = c = d = 0.0  # Four sums, so that no addition waits for the one before.
            for row in range(np.uintp(len(run) // 4)):
                at = np.uintp(4) * row
                a, b = a + run[at], b + run[at + np.uintp(1)]
                c, d = c + run[at + np.uintp(2)], d + run[at + np.uintp(3)]
            for row in range(len(run) // 4 * 4, len(run)):
                a += run[row]
            sums[own, k] = a + b + c + d
    return sums


def add_log_ratios(
    features: Any,
    residuals: Any,
    centres: Any,
    spreads: Any,
    left: Any,
    owners: Any,
    most: float,
    out: Any,
) -> None:
    """Add to each owner's row of `out` the log of a feature's Gaussian density over its residual's.

    Features are (features, rows), `left` is each residual's variance, and an owner of −1 is none.
    No feature counts for more than `most`.
    """
    cap, half = np.float32(most), np.float32(0.5)
    for k in range(len(features)):
        if owners[k] >= 0:
            feature, residual, total = features[k], residuals[k], out[owners[k]]
            centre, scale = np.float32(centres[k]), np.float32(1 / spreads[k])
            precision, offset = np.float32(1 / left[k]), np.float32(np.log(left[k]))
            for row in range(len(total)):
                unit = (feature[row] - centre) * scale
                each = (residual[row] * residual[row] * precision - unit * unit + offset) * half
                total[row] += min(max(each, -cap), cap)


def shares_off_grids(values: Any, counts: Any, edges: Any, scales: Any) -> Any:
    """Return the share of each run of counted numbers that each scale fails to make whole."""
    shares = np.zeros((len(edges) - 1, len(scales)))
    for run in range(len(shares)):
        own, rows = values[edges[run] : edges[run + 1]], counts[edges[run] : edges[run + 1]]
        for turn in range(len(scales)):
            off = total = 0
            for k in range(len(own)):
                scaled = min(max(own[k], -1e15), 1e15) * scales[turn]
                off += rows[k] * (abs(scaled - np.rint(scaled)) > 1e-9 * abs(scaled))
                total += rows[k]
            shares[run, turn] = off / max(total, 1)
    return shares
