"""Features to regress on: lines, curves, thresholds and the levels of categories."""

import numpy as np
from scipy import interpolate, linalg

from gramless.common.types import Floats, Ints
from gramless.features.groups import FeatureGroups, indicators, one_group
from gramless.features.scores import at_knots

_LARGEST_SCORE = 4.0
"""Curves are cosine series on normal scores of up to this size, a round figure that under one row
in 10,000 passes.
"""
_LENGTHS = np.array([1.2, 0.5, 0.15])
"""The length scales of curves in normal scores, chosen by judgement to go from smooth to rough."""
_ROUNDING = 1e-12
"""Values closer than this many spreads count as one. It is a round figure above float64's error."""


def normal_scores(values: Floats) -> Floats:
    """Map values to about standard normal ones by a smooth, rising curve. Missing ones go to 0.

    Ranks would not do: their steps are an error that every regression on them shares.
    """
    positions = _in_units_of_spread(values)
    ordered = np.sort(positions[np.isfinite(values)])
    if len(ordered) < 2 or len((knots := at_knots(ordered, 7, 2, _ROUNDING))[0]) < 2:
        return np.zeros(len(values))
    curve = interpolate.PchipInterpolator(*knots)
    scores = curve(positions.clip(knots[0][0], knots[0][-1]))
    return np.asarray(np.nan_to_num(scores).clip(-_LARGEST_SCORE, _LARGEST_SCORE))


def _in_units_of_spread(values: Floats) -> Floats:
    """Centre values on their median and scale them, so that no outlier overflows or dominates."""
    quarters = values.astype(float) / 4
    if not (present := np.isfinite(quarters)).any():
        return np.zeros(len(values))
    offsets = quarters - np.median(quarters[present])
    sizes = np.abs(offsets[present & (offsets != 0)])
    with np.errstate(over="ignore"):
        return np.asarray(offsets / (np.quantile(sizes, 0.9) if len(sizes) else 1)).clip(-1e9, 1e9)


def standardised(values: Floats) -> Floats:
    """Scale values to mean 0 and variance 1. Those that are missing or infinite go to 0."""
    present = np.isfinite(values)
    result = np.zeros(len(values))
    if present.any():
        result[present] = values[present].astype(float) / (np.abs(values[present]).max() or 1)
        result[present] -= result[present].mean()
    return np.asarray(result / (result.std() or 1))


def cosines(scores: Floats, terms: int) -> Floats:
    """cos(kθ) for k = 1 … terms, for each column in turn, by Chebyshev's recurrence."""
    first = np.cos((scores + _LARGEST_SCORE) * (np.pi / 2 / _LARGEST_SCORE))
    series = np.polynomial.chebyshev.chebvander(first, terms)[:, :, 1:]
    return np.asarray(series.reshape(len(scores), scores.shape[1] * terms))


def prior_variances(terms: int) -> Floats:
    """Return the spectrum of a Gaussian kernel of each of `_LENGTHS`, at each cosine."""
    frequencies = np.arange(1, terms + 1) * (np.pi / 2 / _LARGEST_SCORE)
    return np.asarray(np.exp(-0.5 * np.outer(_LENGTHS, frequencies) ** 2))


def curve(scores: Floats, terms: int) -> FeatureGroups:
    return FeatureGroups(lambda rows: cosines(scores[rows, None], terms), prior_variances(terms))


def line(values: Floats) -> FeatureGroups:
    return one_group(lambda rows: values[rows, None], 1)


def best_step(scores: Floats, target: Floats, rows: Ints) -> FeatureGroups:
    """Find the step in one column that adds most to a linear fit. Curves would blur it."""
    some, n = scores[rows] - scores[rows].mean(axis=0), len(rows)
    lines = linalg.orth(np.c_[np.ones(n), some])
    residuals, order = target[rows] - lines @ (lines.T @ target[rows]), some.argsort(axis=0)
    below, ordered = np.arange(1, n)[:, None], np.take_along_axis(some, order, axis=0)
    # The squared length of each step, less what a line in its own column would explain.
    along = ordered.cumsum(axis=0)[:-1] ** 2 / np.maximum((some**2).sum(axis=0), 1e-12)
    gains = residuals[order].cumsum(axis=0)[:-1] ** 2 / (below * (n - below) / n - along + 1)
    place, column = np.unravel_index((gains * (np.diff(ordered, axis=0) > 0)).argmax(), gains.shape)
    return line(1.0 * (scores[:, column] > scores[rows[order[place, column]], column]))


def levels(values: Floats | Ints) -> FeatureGroups:
    levels, codes = np.unique(values, return_inverse=True)
    return indicators(codes, np.arange(len(levels)))
