"""Evidence from a column of vectors or of documents."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gramless._types import Floats, Matrix
from gramless.inference import evidence
from gramless.inference.compare import joint
from gramless.inference.compare.bins import Bins, Tally
from gramless.inference.compare.contrast import Contrast, log_odds
from gramless.inference.compare.joint import Joint
from gramless.inference.discrepancy import permuted_mmd
from gramless.tables.encoding import Encoded, TextEncoder

_FOLDED = 4096


class Block:
    """Unless all rows come at once (`whole`), words share features, so that tallies stay small."""

    def __init__(
        self, column: Encoded, place: int, rows: int, whole: bool, exact: bool, backend: str
    ) -> None:
        self._place, self._whole, self._joint = place, whole, None
        encoder: Any = column.encoder
        if not isinstance(encoder, TextEncoder):
            landmarks = encoder.matrix(column.column.take(joint.landmarks(len(column.cells))))
            self._joint = Joint(landmarks, rows, exact, backend)

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        column: Any = columns[self._place]
        points, found = (
            column.encoder.matrix(column.column),
            {"components": bins.sums(column.features())},
        )
        if self._joint is not None:
            return found | self._joint.of_points(points, bins) | {"points": bins.sums(points)}
        points = points if self._whole else _folded(points)
        summed = bins.sums(points)
        return found | {
            "points": summed if self._whole else summed.toarray(),
            "own": bins.sums((points * points).sum(axis=1)),
            "mentions": bins.sums(column.encoder.mentions(column.column)).toarray(),
        }

    def signals(self, tally: Tally, contrast: Contrast) -> dict[str, Floats]:
        """The surprise of each labelling, as `Marginal.signals` has it."""
        if self._joint is not None:
            z = contrast.z(tally["points"])
            found = {"coordinate": evidence.mixture(log_odds(z)), "mean": (z**2).sum(axis=1)}
            found |= {
                f"vector {way}": s for way, s in self._joint.statistics(tally, contrast).items()
            }
        else:
            # The kernel is a dot product of features, so the exact MMD takes linear time.
            mentions, between = tally["mentions"], tally["points"] @ tally["points"].T
            between = (between.toarray() if self._whole else between) - np.diag(tally["own"])
            odds = log_odds(contrast.z_of_counts(mentions))
            found = {
                "word": evidence.mixture(odds, np.sqrt(mentions.sum(axis=0)) + 1e-9),
                "documents": permuted_mmd(between[None], contrast.design)[:, 0],
            }
        # Hotelling's test of the leading components, in which the first don't drown the rest.
        found["components"] = (contrast.z(tally["components"]) ** 2).sum(axis=1)
        return {way: evidence.surprise(statistic) for way, statistic in found.items()}


def _folded(features: Matrix) -> Matrix:
    parts = features.data, features.indices % _FOLDED, features.indptr
    folded = type(features)(parts, shape=(features.shape[0], _FOLDED))
    folded.sum_duplicates()
    return folded
