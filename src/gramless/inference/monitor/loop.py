"""The monitor's work for each row. This module is compiled, so it imports nothing of gramless."""

from typing import Any

import numpy as np


def play(
    scores: Any, cells: Any, shares: Any, seen: int, of_scores: Any, of_cells: Any, top: int
) -> int:
    """Settle every bet on each row in turn. Return the first row that raises an alarm, or −1.

    `shares` is each row's share of the false alarms, and `seen` rows came before these.
    `wealth.Scores` and `wealth.Cells` describe the two tuples, which are updated in place.
    """
    stakes, weights, totals, wealth, areas, ages = of_scores
    cell_stakes, cell_weights, decays, counts, lasts, cell_bets = of_cells
    width, one = len(totals), np.float32(1)
    ratios = np.empty(2 * width, np.float32)
    for row in range(len(scores)):
        count, share, won = seen + row + 1, np.float32(shares[row]), 0
        for k in range(width):
            score = float(scores[row, k])
            totals[k] += score
            ratios[k] = score * count / max(totals[k], 1.0)
            ratios[width + k] = (top - score) * count / max(top * count - totals[k], 1.0)
        for s in range(len(stakes)):
            stake, held, area, age = stakes[s], wealth[s], areas[s], ages[s]
            for k in range(2 * width):
                going = np.float32(held[k] >= one)
                held[k] = max(held[k], one) * (one - stake + stake * ratios[k])
                area[k] = going * area[k] + share * held[k]
                age[k] = going * age[k] + one
                won += area[k] * weights[k] >= one

        # Only the cell that a row falls in is touched. What it lost while idle is settled then.
        for cell in cells[row]:
            idle = min(count - 1 - lasts[cell], decays.shape[1] - 1)
            counts[cell] += 1
            lasts[cell] = count
            ratio = count / counts[cell]
            for s in range(len(cell_stakes)):
                bet, part = cell_bets[cell, s], cell_stakes[s]
                left = bet[0] * decays[s, idle]
                if left >= 1:
                    bet[1] += share * (bet[0] - left) * (1 - part) / part
                    bet[2] += idle + 1
                else:
                    left, bet[1], bet[2] = 1.0, 0.0, 1.0
                bet[0] = left * (1 - part + part * ratio)
                bet[1] += share * bet[0]
                won += bet[1] * cell_weights[cell] >= 1
        if won:
            return row
    return -1
