"""Normal scores: a rising map of any numbers to about standard normal ones."""

import numpy as np
from scipy import special

from gramless.common.types import Floats


def at_knots(ordered: Floats, count: int, reach: float, tie: float = 0) -> tuple[Floats, Floats]:
    """Return knots among sorted values, and the normal score of each knot's mid-rank.

    The knots are both ends, and up to `count` values whose scores are evenly spaced within
    ±`reach`. Values that are within `tie` of each other are one value.
    """
    places = special.ndtr(np.linspace(-reach, reach, count)) * (len(ordered) - 1)
    knots = ordered[np.r_[0, places.round(), -1].astype(int)]
    knots = knots[np.diff(knots, prepend=-np.inf) > tie]
    ranks = ordered.searchsorted(knots) + ordered.searchsorted(knots + tie, "right")
    return knots, special.ndtri(ranks / 2 / len(ordered))
