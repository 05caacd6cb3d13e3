"""The monitor's work for each row, which is compiled."""

from typing import Any

import numpy as np

from gramless.engine.jit import Array, Value, Variable, compiled, elementwise, loop, repeat

CELL_STAKES = 4
"""The number of stakes on each cell. It is a constant so that the loop over them is unrolled."""


@compiled
def interpolate(numbers: Array, knots: Array, scores: Array, outside: Value, out: Array) -> None:
    """Interpolate each channel like `np.interp`, from (channels, rows) to (rows, channels).

    NaN goes to 0. The number of knots is a power of 2, which lets the search go without branches.
    """
    last = knots.shape[1] - 1
    for k in loop(numbers.length):
        low, high = knots[k, 0], knots[k, last]
        # There is room for an end that comes back in single precision.
        least, most = low - 2e-7 * abs(low), high + 2e-7 * abs(high)
        for row in loop(numbers.shape[1]):
            number, below, step = numbers[k, row], Variable(0), Variable(knots.shape[1] >> 1)
            with repeat() as only_while:
                only_while(step > 0)
                below += step * (knots[k, below + step] <= number)
                step >>= 1
            above, score = np.minimum(below + 1, last), scores[k, below]
            part = (number - knots[k, below]) / (knots[k, above] - knots[k, below])
            between = score + part * (scores[k, above] - score)
            beyond = np.where(number < low, -outside, np.where(number > low, outside, 0))
            at_an_end = np.where((least <= number) & (number <= most), score, beyond)
            out[row, k] = np.where((low <= number) & (number < high), between, at_an_end)


@elementwise(np.float64)
def on_grid(value: Value, most: Value) -> Any:
    """Clip numbers to ±`most`, and round them to steps of 2⁻¹⁰."""
    # Beside this constant, float64 has no finer digits.
    return (value.clip(-most, most) + 1.5 * 2**42) - 1.5 * 2**42


@compiled
def quantise(scores: Array, top: Value, out: Array) -> None:
    """Write scores from 0 to 1 as whole numbers up to `top`."""
    for row in loop(scores.length):
        for k in loop(scores.shape[1]):
            out[row, k] = np.rint(scores[row, k].clip(0, 1) * top)


@elementwise(np.int64)
def keys_of_numbers(value: Value) -> Any:
    """Return 1 more than the bits of each number in single precision, or 0 for NaN."""
    single = value.astype(np.float32) + 0
    return (single.view(np.uint32).astype(np.int64) + 1) * ~np.isnan(single)


@compiled
def play(
    scores: Array,
    cells: Array,
    shares: Array,
    seen: Value,
    of_scores: tuple[Array, ...],
    of_cells: tuple[Array, ...],
    ratios: Array,
    top: Value,
) -> Any:
    """Settle every bet on each row in turn. Return the first row that raises an alarm, or −1.

    `shares` is each row's share of the false alarms, and `seen` rows came before these.
    `wealth.ScoreBets` and `wealth.CellBets` describe the two tuples, which are updated in place.
    `ratios` is room for an e-value of each bet on a rise or a fall.
    """
    row, won = Variable(0), Variable(False)
    with repeat() as only_while:
        only_while((row < scores.length) & ~won)
        count, share = seen + row + 1, shares[row].astype(np.float32)
        won |= _settle_scores(scores[row], count, share, of_scores, ratios, top)
        won |= _settle_cells(cells[row], count, share, of_cells)
        row += 1
    return np.where(won, row - 1, -1)


def _settle_scores(
    scores: Array, count: Any, share: Any, bets: tuple[Array, ...], ratios: Array, top: Value
) -> Value:
    stakes, weights, totals, wealth, areas, ages = bets
    rows, won = count.astype(np.float32), Variable(False)
    for k in loop(totals.length):
        score = scores[k].astype(np.float32)
        totals[k] = total = totals[k] + score
        rest, fall = (top * count - total).astype(np.float32), top.astype(np.float32) - score
        ratios[k] = score * rows / np.maximum(total.astype(np.float32), 1)
        ratios[totals.length + k] = fall * rows / np.maximum(rest, 1)
    for s in loop(stakes.length):
        for k in loop(ratios.length):
            going, stake = wealth[s, k] >= 1, stakes[s]
            wealth[s, k] = now = np.maximum(wealth[s, k], 1) * (1 - stake + stake * ratios[k])
            areas[s, k] = swept = going * areas[s, k] + share * now
            ages[s, k] = going * ages[s, k] + 1
            won |= swept * weights[k] >= 1
    return won


def _settle_cells(cells: Array, count: Any, share: Any, bets: tuple[Array, ...]) -> Value:
    """Only the cells that a row falls in are touched. What they lost while idle is settled then."""
    stakes, weights, decays, counts, lasts, cell_bets = bets
    won = Variable(False)
    for cell in cells:
        idle = np.minimum(count - 1 - lasts[cell], decays.length - 1)
        counts[cell] += 1
        lasts[cell] = count
        ratio = count.astype(np.float32) / counts[cell].astype(np.float32)
        wealth, areas, ages = (cell_bets[cell, part] for part in range(3))
        for s in range(CELL_STAKES):
            stake, was = stakes[s], wealth[s]
            left = was * decays[idle, s]
            going = left >= 1
            wealth[s] = now = np.maximum(left, 1) * (1 - stake + stake * ratio)
            while_idle = share * (was - left) * ((1 - stake) / stake)
            areas[s] = swept = going * (areas[s] + while_idle) + share * now
            ages[s] = going * (ages[s] + idle.astype(np.float32)) + 1
            won |= swept * weights[cell] >= 1
    return won
