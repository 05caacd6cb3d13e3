"""How large a difference is, measured on rows that the witness never saw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from gramless.common.types import Bools, Floats, Ints

_ROWS_TO_CALL_IT_TINY = 2500
"""The held-out rows a side that the size "tiny" needs, a round figure chosen by judgement. With
fewer, a witness that tells nothing apart may only have had too little to learn from.
"""
_MODERATE, _LARGE = 0.1, 0.35
"""The shares of rows at which the size word changes. They are a normal column's shift by a quarter
of its spread, and by nearly all of it."""
_FEW_GROUPS = 10
"""With fewer held-out groups a side, bounds on two shares are too wide to leave anything."""
_FINE_ENOUGH = 0.1
"""A bound that lies within this of its estimate may excuse a difference, however low the tolerance.
It takes about 800 independent rows a side."""


@dataclass(frozen=True)
class Effect:
    """Sizes of a difference that mean the same at any number of rows. They all err low."""

    auc: float
    """The chance that a row of `after` gets a higher witness score than a row of `before`."""
    auc_interval: tuple[float, float]
    """An interval for `auc`, at confidence 1 − alpha."""
    total_variation: float
    """At least this share of rows must differ, at confidence 1 − alpha."""
    size: str
    """One of "tiny", "small", "moderate" and "large", or "unclear" for want of rows or groups."""
    share: float = 0.0
    """The estimate of the share of rows that the witness tells apart."""
    share_interval: tuple[float, float] = (0.0, 1.0)
    """An interval for `share`, whose lower end is `total_variation`."""
    resolution: float = 1.0
    """How far the true share may lie above `total_variation`, with these rows or groups."""

    @classmethod
    def exactly(cls, share: float) -> Effect:
        """Return the effect of a share of rows that are known to have changed."""
        return cls(0.5, (0.5, 0.5 + share / 2), share, _size(share), share, (share, share), 0.0)

    def of_a_part(self, weight: float, changed: float = 0.0) -> Effect:
        """Return the effect on whole tables of one that was measured on this share of their rows.

        A further share of the rows may be known to have `changed`.
        """
        if weight == 1 and not changed:
            return self
        auc, low, high = (0.5 + weight * (own - 0.5) for own in (self.auc, *self.auc_interval))
        shares = self.total_variation, self.share, self.share_interval[1]
        bound, share, most = (min(weight * own + changed, 1.0) for own in shares)
        size = _size(bound) if bound else self.size
        return Effect(auc, (low, high), bound, size, share, (bound, most), weight * self.resolution)

    def is_within(self, tolerance: float) -> bool:
        """Return whether the bound is within a tolerance, and the data could have shown more."""
        could_tell = self.resolution <= min(max(tolerance, _FINE_ENOUGH), 1 - tolerance)
        return bool(tolerance) and self.total_variation <= tolerance and could_tell


def threshold(scores: Floats, second: Bools) -> float:
    """Return the score that separates the two samples most surely. Pass it training rows only."""
    cuts = np.unique(scores)
    sides = np.sort(scores[~second]), np.sort(scores[second])
    low, high = (1 - np.searchsorted(side, cuts, "right") / len(side) for side in sides)
    noise = np.sqrt(low * (1 - low) / len(sides[0])) + np.sqrt(high * (1 - high) / len(sides[1]))
    # The witness has learnt from these rows, which flatters every cut but those in the far tails.
    sure = high - low - 3 * noise
    best = int((sure if sure.max() > 3 / min(map(len, sides)) else high - low).argmax())
    return float(cuts[best : best + 2].mean())


def measure(scores: Floats, second: Bools, units: Ints, cut: float, alpha: float) -> Effect:
    """Measure the effect from held-out scores. Correlated rows of one unit count for less.

    The interval is DeLong's, in Obuchowski's form for clusters. The total variation is at least the
    difference in the share of any set, and those shares get Clopper and Pearson's bounds.
    """
    from scipy.special import stdtrit

    units = np.unique(units, return_inverse=True)[1]
    fewest = min(_count(units[side]) for side in (second, ~second))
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
    low, high = max(auc - margin, 0.0), min(auc + margin, 1.0)
    right = [(y > cut, units[second]), (x <= cut, units[~second])]
    share = float(sum(inside.mean() for inside, _ in right)) - 1
    few = fewest < _FEW_GROUPS
    least = _least_difference(right, alpha, few)
    most = -_least_difference([(~inside, own) for inside, own in right], alpha, few)
    # A witness that learnt nothing has narrow bounds, so the rows are counted as well.
    at_best = -NormalDist().inv_cdf(alpha / 2) * (len(x) ** -0.5 + len(y) ** -0.5) / 2
    resolution, bound = min(max(share - least, at_best), 1.0), max(least, 0.0)
    if high < 0.53 and bound < 0.01 and min(len(x), len(y)) >= _ROWS_TO_CALL_IT_TINY:
        size = "tiny"
    elif (low <= 0.5 and not bound) or (bound < _MODERATE and share > 2 * _MODERATE):
        size = "unclear"
    else:
        size = _size(bound)
    share = max(share, 0.0)
    return Effect(auc, (low, high), bound, size, share, (bound, max(most, share)), resolution)


def _size(share: float) -> str:
    return "small" if share < _MODERATE else "moderate" if share < _LARGE else "large"


def _least_difference(right: Sequence[tuple[Bools, Ints]], alpha: float, few: bool) -> float:
    """Return a lower bound on the sum of the shares that each side gets right, less 1.

    With `few` groups, the bound is on the mean of the two shares, which spends alpha just once.
    """
    if not few:
        return sum(_least_share(inside, units, alpha / 2) for inside, units in right) - 1
    mean = float(np.mean([inside.mean() for inside, _ in right]))
    counts = np.array([_count(units) for _, units in right])
    variance = sum(_variance(inside, units) for inside, units in right) / 4
    rows, groups = (4 / np.sum(1 / n) for n in (np.array([len(i) for i, _ in right]), counts))
    return 2 * _bound(mean, _effective(mean, variance, rows, groups, alpha), alpha) - 1


def _count(units: Ints) -> int:
    return int(np.count_nonzero(np.bincount(units)))


def _share_below(others: Floats, scores: Floats) -> Floats:
    ordered, (distinct, places) = np.sort(others), np.unique(scores, return_inverse=True)
    ranks = ordered.searchsorted(distinct, "left") + ordered.searchsorted(distinct, "right")
    return np.asarray(ranks[places] / (2 * len(others)))


def _least_share(inside: Bools, units: Ints, alpha: float) -> float:
    """Return a lower confidence bound on the share of rows that are `inside`.

    Rows in clusters get Korn and Graubard's effective sample size.
    """
    share, rows, count = float(inside.mean()), float(len(inside)), _count(units)
    if count < rows:
        rows = _effective(share, _variance(inside, units), rows, count, alpha)
    return _bound(share, rows, alpha)


def _variance(inside: Bools, units: Ints) -> float:
    deviations, count = (
        np.bincount(units, inside - inside.mean()) / len(inside),
        _count(units),
    )
    return float(deviations @ deviations) * count / (count - 1)


def _effective(share: float, variance: float, rows: float, groups: float, alpha: float) -> float:
    """A group is worth at least one row, whatever its rows have in common."""
    from scipy.special import stdtrit

    size = min(share * (1 - share) / variance, rows) if variance > 0 else 0
    return float(
        max(size * (NormalDist().inv_cdf(alpha) / stdtrit(groups - 1, alpha)) ** 2, groups)
    )


def _bound(share: float, rows: float, alpha: float) -> float:
    from scipy.special import betaincinv

    return float(betaincinv(share * rows, (1 - share) * rows + 1, alpha)) if share else 0.0
