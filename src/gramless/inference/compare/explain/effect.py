"""How large a difference is, measured on rows that the witness never saw."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from gramless._types import Bools, Floats, Ints

_ROWS_TO_CALL_IT_TINY = 2500
"""The held-out rows a side that the size "tiny" needs, a round figure chosen by judgement. With
fewer, a witness that tells nothing apart may only have had too little to learn from.
"""


@dataclass(frozen=True)
class Effect:
    """Two sizes of a difference that mean the same at any number of rows. Both err low."""

    auc: float
    """The chance that a row of `after` gets a higher witness score than a row of `before`."""
    auc_interval: tuple[float, float]
    """An interval for `auc`, at confidence 1 − alpha."""
    total_variation: float
    """At least this share of rows must differ, at confidence 1 − alpha."""
    size: str
    """One of "tiny", "small", "moderate" and "large", or "unclear" for want of rows."""


def threshold(scores: Floats, second: Bools) -> float:
    """Return the score that separates the two samples most surely. Pass it training rows only."""
    cuts = np.unique(scores)
    sides = np.sort(scores[~second]), np.sort(scores[second])
    low, high = (1 - np.searchsorted(side, cuts, "right") / len(side) for side in sides)
    noise = np.sqrt(low * (1 - low) / len(sides[0])) + np.sqrt(high * (1 - high) / len(sides[1]))
    best = int((high - low - 2 * noise).argmax())
    return float(cuts[best : best + 2].mean())


def measure(scores: Floats, second: Bools, units: Ints, cut: float, alpha: float) -> Effect:
    """Measure the effect from held-out scores. Correlated rows of one unit count for less.

    The interval is DeLong's, in Obuchowski's form for clusters. The total variation is at least the
    difference in the share of any set, and those shares get Clopper and Pearson's bounds.
    """
    from scipy.special import stdtrit

    units = np.unique(units, return_inverse=True)[1]
    fewest = min(len(np.unique(units[side])) for side in (second, ~second))
    if fewest < 2:
        return Effect(0.5, (0.0, 1.0), 0.0, "unclear")
    x, y = scores[~second], scores[second]
    placements = np.empty(len(scores))
    placements[second], placements[~second] = _share_below(x, y), 1 - _share_below(y, x)
    auc = float(placements[second].mean())
    influence = np.bincount(units, (placements - auc) / np.where(second, len(y), len(x)))
    # The last term keeps the interval open when every pair of rows is in the same order.
    error = np.sqrt(influence @ influence * fewest / (fewest - 1)) + 0.5 / fewest
    margin = float(stdtrit(fewest - 1, 1 - alpha / 2) * error)
    least = _least_share(y > cut, units[second], alpha / 2)
    most = 1 - _least_share(x <= cut, units[~second], alpha / 2)
    low, high, bound = max(auc - margin, 0.0), min(auc + margin, 1.0), max(least - most, 0.0)
    if high < 0.53 and bound < 0.01 and min(len(x), len(y)) >= _ROWS_TO_CALL_IT_TINY:
        size = "tiny"
    elif low <= 0.5 and not bound:
        size = "unclear"
    else:
        size = "small" if auc < 0.6 else "moderate" if auc < 0.75 else "large"
    return Effect(auc, (low, high), bound, size)


def _share_below(others: Floats, scores: Floats) -> Floats:
    ordered = np.sort(others)
    ranks = np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")
    return np.asarray(ranks / (2 * len(others)))


def _least_share(inside: Bools, units: Ints, alpha: float) -> float:
    """Return a lower confidence bound on the share of rows that are `inside`.

    Rows in clusters get Korn and Graubard's effective sample size.
    """
    from scipy.special import betaincinv, stdtrit

    share, rows, count = float(inside.mean()), float(len(inside)), len(np.unique(units))
    if count < rows:
        deviations = np.bincount(units, inside - share) / rows
        variance = float(deviations @ deviations) * count / (count - 1)
        rows = min(share * (1 - share) / variance, rows) if variance > 0 else count
        rows *= (NormalDist().inv_cdf(alpha) / stdtrit(count - 1, alpha)) ** 2
    return float(betaincinv(share * rows, (1 - share) * rows + 1, alpha)) if share else 0.0
