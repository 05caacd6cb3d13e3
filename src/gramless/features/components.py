"""Sums of a column of vectors or of documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gramless.columns.base import Encoded
from gramless.common.types import Matrix
from gramless.features.bins import Bins, Tally
from gramless.features.landmarks import LandmarkProbe

_FOLDED = 4096
"""Folded to this many features, a document's sums by bins take 4 MB."""


@dataclass(frozen=True, eq=False)
class VectorProbe:
    place: int
    kernels: LandmarkProbe

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        column = columns[self.place]
        points: Any = column.encoder.points(column.column)
        sums = {"components": bins.sums(column.features()), "points": bins.sums(points)}
        return sums | self.kernels.of_points(points, bins)


@dataclass(frozen=True, eq=False)
class DocumentProbe:
    place: int
    whole: bool
    """Whether all rows come at once. If they don't, words share features to keep the sums small."""

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        column = columns[self.place]
        points: Any = column.encoder.points(column.column)
        summed = bins.sums(points := points if self.whole else _folded(points))
        return {
            "components": bins.sums(column.features()),
            "points": summed if self.whole else summed.toarray(),
            "own": bins.sums((points * points).sum(axis=1)),
            "mentions": bins.sums(column.encoder.coordinates(column.column)).toarray(),
        }


def _folded(features: Matrix) -> Matrix:
    parts = features.data, features.indices % _FOLDED, features.indptr
    folded = type(features)(parts, shape=(features.shape[0], _FOLDED))
    folded.sum_duplicates()
    return folded
