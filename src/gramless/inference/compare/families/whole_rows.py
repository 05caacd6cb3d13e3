"""Evidence from Gaussian kernels on whole rows."""

import numpy as np

from gramless.common.types import Floats
from gramless.features import landmarks
from gramless.features.bins import Tally
from gramless.features.landmarks import LandmarkProbe
from gramless.inference.compare.families.base import (
    MOST_COSTLY_ROWS,
    Context,
    Family,
    FamilyEvidence,
    Tallies,
)
from gramless.inference.mmd.discrepancy import from_landmarks, over_ladder
from gramless.resampling import evidence
from gramless.resampling.contrast import Contrast, log_odds

MOST_EXACT_ROWS = 20_000
"""Past this many rows, landmarks are faster than all pairs (`benchmarks/speed.py`)."""
_MOST_NEIGHBOURHOODS = 1024
"""The most neighbourhoods that are scanned. It is a round figure that bounds the time taken."""


class WholeRowFamily(Family):
    """Finds any change at all, given enough rows, and a few near copies of one row."""

    is_costly = True

    def __init__(self, context: Context) -> None:
        columns = context.columns
        # With few columns, the ladder can resolve fine structure.
        self.weights = {"ladder": max(1, 80 / len(columns) ** 2), "local": 4}
        self.probes: list[LandmarkProbe] = []
        if len(columns) > 1:
            some = landmarks.chosen(len(columns[0].cells))
            points = landmarks.points_of([column.take(some) for column in columns])
            rows = context.rows if context.whole else min(context.rows, MOST_COSTLY_ROWS)
            self.probes.append(LandmarkProbe(points, rows, context.exact, context.backend))

    def examine(self, tally: Tallies, contrast: Contrast) -> FamilyEvidence:
        (probe,) = self.probes
        return FamilyEvidence(of_table=statistics(probe, tally(probe), contrast))


def statistics(probe: LandmarkProbe, tally: Tally, contrast: Contrast) -> dict[str, Floats]:
    """Return the MMD over a ladder of bandwidths, and a scan of the landmarks' neighbourhoods."""
    if probe.exact:
        statistic = over_ladder(tally["pairs"], contrast.design)
    else:
        sums = from_landmarks(tally["near"], probe.roots, contrast.bin_sizes)
        statistic = over_ladder(sums, contrast.design, own=0)
    return {"ladder": statistic, "local": _scan(np.hstack(list(tally["near"])), contrast)}


def _scan(near: Floats, contrast: Contrast) -> Floats:
    """Test whether the rows close to any one landmark are mostly of one sample.

    A neighbourhood counts for more if its kernel values are nearly all 0 or 1, as they are
    round a tight cluster.
    """
    mass = near.sum(axis=0)
    filled = np.einsum("bl,bl->l", near, near) / np.maximum(mass, 1)
    usable = (mass > 4) & (mass < contrast.rows / 8)
    weights = usable * np.minimum(filled / (1 + mass / len(near)), 1) ** 4 / np.sqrt(mass)
    kept = np.argsort(-weights, kind="stable")[: min(usable.sum(), _MOST_NEIGHBOURHOODS)]
    if not len(kept):
        return np.zeros(len(contrast.design.labels))
    return evidence.mixture(log_odds(contrast.z(near[:, kept])), weights[kept])
