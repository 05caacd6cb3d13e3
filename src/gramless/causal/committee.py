"""Each method's score for "x causes y", and the committee that weighs four of them.

`python benchmarks/causal.py --only fit` fits the constants here, on model-labelled pairs from
real tables. None of those is a Tübingen pair.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gramless.causal import grci, model, rcc
from gramless.causal.features import DirectionEvidence
from gramless.causal.variable import standardised
from gramless.common.types import Floats


class Member(NamedTuple):
    usual: float
    """The median size of the method's score."""
    weight: float
    """The log odds that its whole vote adds."""

    def vote(self, score: float) -> float:
        """Bound a score by ±1, so that no method outvotes the others by being sure of itself."""
        return float(np.sign(score) * np.tanh(abs(score) / self.usual / 2))


MEMBERS = {
    "combined": Member(1.394, 0.899),
    "rcc": Member(0.187, 0.453),
    "grci": Member(0.133, 0.537),
    "granularity": Member(0.816, 0.886),
}
SLOPES = {"rcc": 0.72, "grci": 0.89, "granularity": 0.7}
"""The log odds for each unit of a score, of the methods that no made pairs calibrate."""
SHRINKAGE = 0.33
"""The factor on the log odds that made pairs give the other methods, as real pairs are harder."""


def scores(
    points: Floats, evidence: tuple[DirectionEvidence, DirectionEvidence]
) -> dict[str, float]:
    """Score one sample by each method. Swapping its two columns negates every score exactly."""
    # Each is first divided by its range, as the squares of tiny values would underflow.
    x, y = (standardised((own - own[0]) / (np.ptp(own) or 1)) for own in points.T)
    first, second = np.log([own.cause.distinct for own in evidence]).tolist()
    return model.shipped().scores(*evidence) | {
        "rcc": rcc.shipped().score(x, y),
        "grci": grci.score(x, y),
        "granularity": second - first,
    }


def log_odds(found: Mapping[str, float]) -> dict[str, float]:
    """Turn the methods' scores into log odds, and put the committee's before them."""
    slopes = {name: SHRINKAGE * slope for name, slope in model.shipped().slopes.items()} | SLOPES
    votes = sum(member.weight * member.vote(found[name]) for name, member in MEMBERS.items())
    return {"committee": votes} | {name: slope * found[name] for name, slope in slopes.items()}
