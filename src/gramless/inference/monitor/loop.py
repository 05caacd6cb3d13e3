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


def play(
    scores: Any, cells: Any, shares: Any, seen: int, of_scores: Any, of_cells: Any, top: int
) -> int:
    """Settle every bet on each row in turn. Return the first row that raises an alarm, or −1.

    `shares` is each row's share of the false alarms, and `seen` rows came before these.
    `wealth.Scores` and `wealth.CellBets` describe the two tuples, which are updated in place.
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
