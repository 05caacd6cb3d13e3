"""Generalised root causal inference (Strobl and Lasko, 2023), for one pair of variables.

Each way round, a spline gives the effect's mean and another its mean absolute deviation. In the
true direction, the residuals over that deviation tell least about the cause.
"""

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import digamma

from gramless.causal.variable import standardised
from gramless.common.types import Floats, Ints

_NEIGHBOURS, _MOST_GRIDS, _ROWS_A_KNOT, _FLOOR = 10, 10, 10, 0.05
"""The neighbour that estimates information, the numbers of knots that are tried, the rows for each
squared knot, and the least deviation in spreads of the residuals. They are the paper's settings."""
_TIE = 1e-7
"""Standardised values that are closer are equal, so that rounding can't part them."""


def score(x: Floats, y: Floats) -> float:
    """Return how much less the noise tells of the cause if that is x. Both are standardised."""
    return mutual_information(y, noise(y, x)) - mutual_information(x, noise(x, y))


def noise(cause: Floats, effect: Floats) -> Floats:
    """Return the effect's residuals over their expected size, standardised."""
    most = max(2, round((len(cause) / _ROWS_A_KNOT) ** 0.5))
    counts = np.unique(np.linspace(2, most, _MOST_GRIDS).round().astype(int)).tolist()
    spans = [_span(np.ones((len(cause), 1))), *(_span(_hats(cause, knots)) for knots in counts)]
    residuals, left_out = _best_fit(spans, effect)
    sizes = np.abs(left_out)
    scaled = residuals / np.maximum(sizes - _best_fit(spans, sizes)[0], _FLOOR * sizes.std() + _TIE)
    return standardised(scaled)


def _hats(values: Floats, knots: int) -> Floats:
    """Return the basis of piecewise linear splines on evenly spaced knots, as (rows, knots)."""
    places = (values - values.min()) / (np.ptp(values) or 1) * (knots - 1)
    return np.asarray(np.maximum(1 - np.abs(places[:, None] - np.arange(knots)), 0))


def mutual_information(x: Floats, y: Floats) -> float:
    """Estimate the information from nearest neighbours (Kraskov, Stögbauer and Grassberger, 2004).

    Rows that tie with the farthest neighbour count as near, so that equal values do no harm.
    """
    points = np.column_stack([x, y])
    reach = cKDTree(points).query(points, [_NEIGHBOURS + 1], p=np.inf)[0][:, 0] + _TIE

    def within_reach(values: Floats) -> Ints:
        ordered = np.sort(values)
        ends = ordered.searchsorted(values + reach, "right")
        return np.asarray(ends - ordered.searchsorted(values - reach))

    margins = digamma(within_reach(x)) + digamma(within_reach(y))
    return float(digamma(len(x)) + digamma(_NEIGHBOURS) - margins.mean())


def _span(basis: Floats) -> Floats:
    """Return orthonormal columns with the same span. Knots with no rows near them drop out."""
    vectors, sizes, _ = np.linalg.svd(basis, full_matrices=False)
    return np.asarray(vectors[:, sizes > 1e-6 * sizes[0]])


def _best_fit(spans: list[Floats], target: Floats) -> tuple[Floats, Floats]:
    """Return the plain and the leave-one-out residuals of the span that predicts best."""
    fits = []
    for span in spans:
        residuals, free = target - span @ (target @ span), 1 - np.einsum("ij,ij->i", span, span)
        if free.min() > 1e-6:  # Otherwise one row has a knot to itself, and can't be predicted.
            fits.append((residuals, residuals / free))
    return min(fits, key=lambda fit: float(fit[1] @ fit[1]))
