"""Evidence from rows that miss just one value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.types import Ints
from gramless.features.bins import Bins, Tally
from gramless.inference.compare.families.base import Context, Family, FamilyEvidence, Tallies
from gramless.resampling import evidence
from gramless.resampling.contrast import Contrast, log_odds

_FEWEST, _FEW = 5, 20
"""Under 5 rows can't give a p-value below 0.05. With over 20, a loss is plain at any weight."""


@dataclass(frozen=True, eq=False)
class LoneGaps:
    """Counts the rows in which one of some columns, and no other, is missing."""

    places: Sequence[int]

    def of_rows(self, columns: Sequence[Encoded]) -> Ints:
        """Number the `places` from 1, and return the only one that each row lacks, or else 0."""
        gaps, last = np.zeros((2, len(columns[0].cells)), np.int16)
        for turn, place in enumerate(self.places, 1):
            missing = columns[place].cells == 0
            gaps += missing
            last[missing] = turn
        return np.asarray(last * (gaps == 1))

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        return {"counts": bins.counts(self.of_rows(columns), len(self.places) + 1)[:, 1:]}


class GapFamily(Family):
    """Finds a few lost values, also in a column that is often missing together with others."""

    only_counts = True

    def __init__(self, context: Context) -> None:
        columns = context.columns
        probe = LoneGaps([k for k, one in enumerate(columns) if one.encoder.cells.counts[0]])
        sampled = np.bincount(probe.of_rows(columns), minlength=len(probe.places) + 1)[1:]
        counts = sampled * context.rows / len(columns[0].cells)
        # A handful of gaps in a full column is suspect, whichever table has them.
        self._prior = (counts >= _FEWEST) * np.minimum(_FEW / counts.clip(1), 1)
        self.weights = {"lone gaps": 20 * self._prior.max(initial=0)}
        self.probes: list[LoneGaps] = [probe] if self._prior.any() else []

    def examine(self, tally: Tallies, contrast: Contrast) -> FamilyEvidence:
        z = contrast.z_of_counts(tally(self.probes[0])["counts"])
        return FamilyEvidence({"lone gaps": evidence.mixture(log_odds(z), self._prior + 1e-9)})
