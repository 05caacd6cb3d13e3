"""Evidence from a column of documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.types import Matrix
from gramless.features.bins import Bins, Tally
from gramless.inference.compare.families.base import (
    Context,
    Family,
    FamilyEvidence,
    Signals,
    Tallies,
    surprises,
)
from gramless.inference.mmd.discrepancy import permuted_mmd
from gramless.resampling import evidence
from gramless.resampling.contrast import Contrast, log_odds

_HASHED_FEATURES = 4096
"""Hashed to this many features, the sums by bins of a column of documents take 4 MB."""


@dataclass(frozen=True, eq=False)
class DocumentProbe:
    """Adds up a column of documents: its components, its features and its words."""

    place: int
    whole: bool
    """Whether all rows come at once. If they don't, words share features to keep the sums small."""

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        column = columns[self.place]
        points: Any = column.encoder.points(column.column)
        points = points if self.whole else _hashed(points)
        summed = bins.sums(points)
        return {
            "components": bins.sums(column.features()),
            "points": summed if self.whole else summed.toarray(),
            "own": bins.sums((points * points).sum(axis=1)),
            "mentions": bins.sums(column.encoder.coordinates(column.column)).toarray(),
        }


def _hashed(features: Matrix) -> Matrix:
    parts = features.data, features.indices % _HASHED_FEATURES, features.indptr
    folded = type(features)(parts, shape=(features.shape[0], _HASHED_FEATURES))
    folded.sum_duplicates()
    return folded


class DocumentFamily(Family):
    """Finds a change in one word, in the topics, or in the documents as a whole."""

    def __init__(self, context: Context) -> None:
        self.weights = {"word": 2, "documents": 2, "components": 2}
        places = (k for k, column in enumerate(context.columns) if column.column.form == "document")
        self.probes: list[DocumentProbe] = [DocumentProbe(place, context.whole) for place in places]

    def examine(self, tally: Tallies, contrast: Contrast) -> FamilyEvidence:
        def signals(probe: DocumentProbe) -> Signals:
            sums = tally(probe)
            # The kernel is a dot product of features, so the exact MMD takes linear time.
            mentions, between = sums["mentions"], sums["points"] @ sums["points"].T
            between = (between.toarray() if probe.whole else between) - np.diag(sums["own"])
            odds = log_odds(contrast.z_of_counts(mentions))
            found = {
                "word": evidence.mixture(odds, np.sqrt(mentions.sum(axis=0)) + 1e-9),
                "documents": permuted_mmd(between[None], contrast.design)[:, 0],
                "components": (contrast.z(sums["components"]) ** 2).sum(axis=1),
            }
            return surprises(found)

        return FamilyEvidence(of_columns={probe.place: signals(probe) for probe in self.probes})
