"""Evidence from a column of vectors."""

from typing import Any

from gramless.features import landmarks
from gramless.features.components import VectorProbe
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
                kernels = landmarks.LandmarkProbe(
                    some, context.rows, context.exact, context.backend
                )
                self.probes.append(VectorProbe(place, kernels))

    def examine(self, tally: Tallies, contrast: Contrast) -> FamilyEvidence:
        def signals(probe: VectorProbe) -> Signals:
            z = contrast.z((sums := tally(probe))["points"])
            found = {"coordinate": evidence.mixture(log_odds(z)), "mean": (z**2).sum(axis=1)}
            of_kernels = whole_rows.statistics(probe.kernels, sums, contrast)
            found |= {f"vector {way}": statistic for way, statistic in of_kernels.items()}
            # Hotelling's test of the leading components, in which the first don't drown the rest.
            return surprises(
                found | {"components": (contrast.z(sums["components"]) ** 2).sum(axis=1)}
            )

        return FamilyEvidence(of_columns={probe.place: signals(probe) for probe in self.probes})
