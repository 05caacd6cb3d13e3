"""From statistics under many labellings to p-values.

Every array here has one row for each labelling, with the observed one first. No function treats
that row specially until the p-value is read off, which is what keeps the level exact.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gramless.common.types import Floats

_TIE = 1e-4
"""Statistics closer than this many standard deviations are tied, so that rounding can't part them.
It is a round figure, far above single precision's 1e-7. Ties only raise a p-value.
"""
_ROUNDING = 1e-5
"""Statistics closer than this share of their size are tied too. If all labellings agree, their
standard deviation is itself only rounding."""


def pvalue(statistics: Floats) -> float:
    """Return the share of labellings, the observed one included, that are at least as extreme."""
    if not np.isfinite(statistics).all():
        raise FloatingPointError("A test statistic is not finite. This is a fault in gramless.")
    return float(np.mean(statistics >= statistics[0] - _ties(statistics[None], statistics.std())))


def surprise(statistics: Floats) -> Floats:
    """Return −log p of each labelling within each column, a common scale for all statistics.

    Past the top 1% the ranks are too coarse, so the tail is carried on as an exponential. Very
    strong evidence in one statistic can then outweigh the top rank of all the others.
    """
    count = len(statistics)
    columns = np.ascontiguousarray(statistics.reshape(count, -1).T, dtype=np.float64)
    order = np.argsort(columns, axis=1) + count * np.arange(len(columns))[:, None]
    ordered, spread = columns.take(order), columns.std(axis=1, keepdims=True)
    ties, places = _ties(ordered, spread), np.arange(count)
    below = np.zeros(ordered.shape, np.intp)
    np.multiply(ordered[:, 1:] - ordered[:, :-1] > ties, places[1:], out=below[:, 1:])
    result = np.log(count / (count - places)).take(np.maximum.accumulate(below, axis=1))
    top = max(2, count // 100)
    if count >= 20 * top:
        knee, tail = ordered[:, [-top]], ordered[:, -top:]
        scale = np.maximum((knee - ordered[:, [-10 * top]]) / np.log(10), 0.2 * spread)
        beyond = np.log(count / top) + (tail - knee) / np.where(scale > 0, scale, 1)
        np.copyto(result[:, -top:], beyond, where=tail > knee + ties)
    unsorted = np.empty(columns.size)
    unsorted[order] = result
    return unsorted.reshape(columns.shape).T.reshape(statistics.shape)


def _ties(rows: Floats, spread: Any) -> Floats:
    size = np.abs(rows.mean(axis=1, keepdims=True))
    return np.asarray(np.maximum(_TIE * spread, _ROUNDING * size))


def mixture(log_evidence: Floats, weights: Sequence[float] | Floats | None = None) -> Floats:
    """Return log Σ wₖ exp(evidenceₖ) along each row, with the weights scaled to sum to 1.

    Of surprises, this is the harmonic mean of the p-values. Of z²/2, it is close to the Bayes
    factor for "one of these changed".
    """
    prior = np.ones(log_evidence.shape[1]) if weights is None else np.asarray(weights)
    peak = log_evidence.max(axis=1)
    terms = log_evidence - peak[:, None]
    np.exp(np.maximum(terms, -60, out=terms), out=terms)
    return np.asarray(peak + np.log(terms @ (prior / prior.sum()).astype(terms.dtype)), float)


def adjusted_pvalues(surprises: Floats) -> Floats:
    """Return a p-value for each column, adjusted to control the family-wise error rate.

    This is Westfall and Young's step-down procedure, which gains from correlated statistics.
    """
    order = np.argsort(surprises[0], kind="stable")
    running = np.maximum.accumulate(surprises[:, order], axis=1)
    stepwise = (running >= surprises[0, order] - 1e-3).mean(axis=0)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(stepwise[::-1])[::-1]
    return adjusted
