"""Evidence from a column of vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from gramless.columns.base import Encoded
from gramless.features import landmarks
from gramless.features.bins import Bins, Tally
from gramless.features.landmarks import LandmarkProbe
from gramless.inference.compare.families import whole_rows
from gramless.inference.compare.families.base import (
    Context,
    Family,
    FamilyEvidence,
    Signals,
    Tallies,
    surprises,
)
from gramless.resampling import evidence
from gramless.resampling.contrast import Contrast, log_odds


@dataclass(frozen=True, eq=False)
class VectorProbe:
    """Adds up a column of vectors: its components, its coordinates and its kernels."""

    place: int
    kernels: LandmarkProbe

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        column = columns[self.place]
        points: Any = column.encoder.points(column.column)
        sums = {"components": bins.sums(column.features()), "points": bins.sums(points)}
        return sums | self.kernels.of_points(points, bins)


class VectorFamily(Family):
    """Finds a change in one coordinate, in the mean, or in the whole shape of an embedding."""

    def __init__(self, context: Context) -> None:
        self.weights = {
            "vector ladder": 3,
            "mean": 2,
            "components": 2,
            "coordinate": 1,
            "vector local": 1,
        }
        self.probes: list[VectorProbe] = []
        for place, column in enumerate(context.columns):
            if column.column.form == "vector":
                some: Any = column.encoder.points(
                    column.column.take(landmarks.chosen(len(column.cells)))
                )
                kernels = LandmarkProbe(some, context.rows, context.exact, context.backend)
                self.probes.append(VectorProbe(place, kernels))

    def examine(self, tally: Tallies, contrast: Contrast) -> FamilyEvidence:
        def signals(probe: VectorProbe) -> Signals:
            sums = tally(probe)
            z = contrast.z(sums["points"])
            found = {"coordinate": evidence.mixture(log_odds(z)), "mean": (z**2).sum(axis=1)}
            of_kernels = whole_rows.statistics(probe.kernels, sums, contrast)
            found |= {f"vector {way}": statistic for way, statistic in of_kernels.items()}
            # Hotelling's test of the leading components, in which the first don't drown the rest.
            return surprises(
                found | {"components": (contrast.z(sums["components"]) ** 2).sum(axis=1)}
            )

        return FamilyEvidence(of_columns={probe.place: signals(probe) for probe in self.probes})
