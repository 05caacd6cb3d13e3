"""The compiled steps from rows to sums by bins."""

import numpy as np

from gramless.engine.jit import Array, Value, Variable, compiled, loop, when

_LANES = 8
"""Numbers are added up this many at a time, so that no addition waits for the one before."""


@compiled
def sort_by_bin(bins: Array, starts: Array, order: Array) -> None:
    """Write the stable order of the rows by their bins. Each bin's start moves to its end."""
    for row in loop(bins.length):
        order[starts[bins[row]]] = row
        starts[bins[row]] += 1


@compiled
def count_cells(bins: Array, cells: Array, counts: Array) -> None:
    """Add each row to the count of its bin and its cell."""
    for row in loop(cells.length):
        counts[bins[row], cells[row]] += 1


@compiled
def add_up_runs(features: Array, edges: Array, sums: Array) -> None:
    """Add up a contiguous (features, rows) between the edges, to (bins, features)."""
    for k in loop(features.length):
        for own in loop(sums.length):
            run, totals = features[k, edges[own] : edges[own + 1]], Variable(0.0, lanes=_LANES)
            whole = run.length & -_LANES
            for row in loop(0, whole, _LANES):
                totals += run[row:].load(_LANES)
            total = Variable(totals.sum())
            for value in run[whole:]:
                total += value
            sums[own, k] = total


@compiled
def add_log_ratios(
    features: Array, residuals: Array, fitted: Array, owners: Array, most: Value, out: Array
) -> None:
    """Add to each owner's row of `out` the log of a feature's Gaussian density over its residual's.

    Features are (features, rows), and an owner of −1 is none. The rows of `fitted` have each
    feature's centre and inverse spread, and its residual's precision and log variance. No feature
    counts for more than `most`.
    """
    for k in loop(features.length):
        with when(owners[k] >= 0):
            centre, scale, precision, offset = (fitted[part, k] for part in range(4))
            for row in loop(out.shape[1]):
                unit, residual = (features[k, row] - centre) * scale, residuals[k, row]
                each = (residual * residual * precision - unit * unit + offset) * 0.5
                out[owners[k], row] += each.clip(-most, most)


@compiled
def find_shares_off_grids(
    values: Array, counts: Array, edges: Array, scales: Array, shares: Array
) -> None:
    """Write the share of each run of counted numbers that each scale fails to make whole."""
    for run in loop(shares.length):
        for turn in loop(scales.length):
            off, total = Variable(0), Variable(0)
            for k in loop(edges[run], edges[run + 1]):
                scaled = values[k].clip(-1e15, 1e15) * scales[turn]
                off += counts[k] * (abs(scaled - np.rint(scaled)) > 1e-9 * abs(scaled))
                total += counts[k]
            shares[run, turn] = off / np.maximum(total, 1)
