"""The monitor's work for each row. This module is compiled, so it imports nothing of gramless."""

from typing import Any

import numpy as np

CELL_STAKES = 4
"""The number of stakes on each cell. It is a constant so that the loop over them is unrolled."""


def interpolate(numbers: Any, knots: Any, scores: Any, outside: float) -> Any:
    """Interpolate each channel like `np.interp`, from (channels, rows) to (rows, channels).

    NaN goes to 0. The number of knots is a power of 2, which lets the search go without branches.
    """
    found, last = np.empty(numbers.shape[::-1]), knots.shape[1] - 1
    for k in range(len(numbers)):
        low, high = knots[k, 0], knots[k, last]
        # There is room for an end that comes back in single precision.
        least, most = low - 2e-7 * abs(low), high + 2e-7 * abs(high)
        for row in range(numbers.shape[1]):
            number, below, step = numbers[k, row], np.uint64(0), np.uint64((last + 1) // 2)
            while step:
                below += step * np.uint64(knots[k, below + step] <= number)
                step >>= np.uint64(1)
            above, score = min(below + np.uint64(1), np.uint64(last)), scores[k, below]
            if low <= number < high:
                part = (number - knots[k, below]) / (knots[k, above] - knots[k, below])
                score += part * (scores[k, above] - score)
            elif not least <= number <= most:
                score = 0.0 if np.isnan(number) else np.sign(number - low) * outside
            found[row, k] = score
    return found


def on_grid(values: Any, most: float) -> Any:
    """Clip a flat array to ±`most`, and round it to steps of 2⁻¹⁰."""
    found = np.empty(len(values))
    for k in range(len(values)):
        value = most if values[k] > most else -most if values[k] < -most else values[k]
        found[k] = (value + 1.5 * 2**42) - 1.5 * 2**42  # Beside it, float64 has no finer digits.
    return found


def quantise(scores: Any, top: int, out: Any, start: int) -> None:
    """Write scores from 0 to 1 as whole numbers up to `top`, in the columns from `start` on."""
    for row in range(len(scores)):
        own, target = scores[row], out[row, start:]
        for k in range(len(own)):
            target[k] = np.rint(min(max(own[k], 0.0), 1.0) * top)


def keys_of_numbers(values: Any) -> Any:
    """Return 1 more than the bits of each number in single precision, or 0 for NaN."""
    keys = np.empty(len(values), np.int64)
    for row in range(len(values)):
        single = np.float32(np.float32(values[row]) + np.float32(0))
        keys[row] = (np.int64(single.view(np.uint32)) + 1) * (single == single)
    return keys


def play(
    scores: Any, cells: Any, shares: Any, seen: int, of_scores: Any, of_cells: Any, top: int
) -> int:
    """Settle every bet on each row in turn. Return the first row that raises an alarm, or −1.

    `shares` is each row's share of the false alarms, and `seen` rows came before these.
    `wealth.ScoreBets` and `wealth.CellBets` describe the two tuples, which are updated in place.
    """
    stakes, weights, totals, wealth, areas, ages = of_scores
    cell_stakes, cell_weights, decays, counts, lasts, cell_bets = of_cells
    width, one = len(totals), np.float32(1)
    ratios = np.empty((2, width), np.float32)
    both_ways = ratios.reshape(2 * width)
    idle_areas = (one - cell_stakes) / cell_stakes
    for row in range(len(scores)):
        count, share, won = seen + row + 1, np.float32(shares[row]), False
        rows, most = np.float32(count), float(top * count)
        for k in range(width):
            score = np.float32(scores[row, k])
            totals[k] = total = totals[k] + score
            ratios[0, k] = score * rows / max(np.float32(total), one)
            ratios[1, k] = (np.float32(top) - score) * rows / max(np.float32(most - total), one)
        for s in range(len(stakes)):
            stake, held, area, age = stakes[s], wealth[s], areas[s], ages[s]
            for k in range(2 * width):
                going = np.float32(held[k] >= one)
                held[k] = now = max(held[k], one) * (one - stake + stake * both_ways[k])
                area[k] = swept = going * area[k] + share * now
                age[k] = going * age[k] + one
                won |= swept * weights[k] >= one

        # Only the cell that a row falls in is touched. What it lost while idle is settled then.
        for partition in range(cells.shape[1]):
            cell = np.uint64(cells[row, partition])
            idle = np.uint64(min(count - 1 - lasts[cell], len(decays) - 1))
            counts[cell] += 1
            lasts[cell] = count
            ratio, weight = rows / np.float32(counts[cell]), cell_weights[cell]
            for s in range(CELL_STAKES):
                stake, was = cell_stakes[s], cell_bets[cell, 0, s]
                left = was * decays[idle, s]
                going = np.float32(left >= one)
                now = max(left, one) * (one - stake + stake * ratio)
                swept = going * (cell_bets[cell, 1, s] + share * (was - left) * idle_areas[s])
                cell_bets[cell, 0, s] = now
                cell_bets[cell, 1, s] = swept = swept + share * now
                cell_bets[cell, 2, s] = going * (cell_bets[cell, 2, s] + np.float32(idle)) + one
                won |= swept * weight >= one
        if won:
            return row
    return -1
