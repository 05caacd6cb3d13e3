"""Evidence from Gaussian kernels on whole rows."""

from collections.abc import Sequence
from functools import partial
from itertools import islice

import numpy as np

from gramless._types import Floats, Ints
from gramless.engine.gram import Gram
from gramless.inference import evidence
from gramless.inference.compare.bins import Bins, Tally
from gramless.inference.compare.contrast import Contrast, log_odds
from gramless.inference.discrepancy import from_landmarks, over_ladder
from gramless.kernels import _scales
from gramless.kernels._ladder import Ladder
from gramless.tables.encoding import Encoded, Role

MOST_EXACT_ROWS = 20_000
LANDMARKS = 512
_MOST_NEIGHBOURHOODS = 1024
_MOST_DIMENSIONS = 128


def points_of(columns: Sequence[Encoded]) -> Floats:
    """Rows as points: standardised numbers and flags. Too many are projected at random."""
    kept = [np.array(column.encoder.roles) != Role.RANK for column in columns]
    parts = (column.features()[:, some] for column, some in zip(columns, kept, strict=True))
    if sum(map(np.count_nonzero, kept)) <= _MOST_DIMENSIONS:
        return np.hstack(list(parts))
    rng, points = (
        np.random.default_rng(0),
        np.zeros((len(columns[0].cells), _MOST_DIMENSIONS), "f4"),
    )
    while batch := list(islice(parts, 32)):
        features = np.hstack(batch)
        points += features @ rng.standard_normal((features.shape[1], _MOST_DIMENSIONS), np.float32)
    return points


def landmarks(rows: int) -> Ints:
    return np.asarray(_scales.sample(np.arange(rows), LANDMARKS))


class Joint:
    """If `exact`, it visits every pair of rows, and otherwise each row with the landmarks."""

    def __init__(self, landmarks: Floats, rows: int, exact: bool, backend: str) -> None:
        self._landmarks, self._ladder = landmarks, Ladder.spanning(landmarks, rows)
        self._exact, self._gram = exact, partial(Gram, backend=backend, rough=True)
        self._each = np.arange(len(landmarks) + 1)

    def tally(self, columns: Sequence[Encoded], bins: Bins) -> Tally:
        return self.of_points(points_of(columns), bins)

    def of_points(self, points: Floats, bins: Bins) -> Tally:
        rows, marks = slice(0, len(points)), slice(len(points), len(points) + len(self._landmarks))
        kernels = self._ladder.express(np.concatenate([points, self._landmarks]))
        found = {"near": self._gram(kernels, rows, marks).bin_sums(bins.edges, self._each)}
        if self._exact:
            found["pairs"] = self._gram(kernels, rows, rounded=True).bin_sums(bins.edges)
        return found

    def statistics(self, tally: Tally, contrast: Contrast) -> dict[str, Floats]:
        """The MMD over a ladder of bandwidths, and a scan of the landmarks' neighbourhoods."""
        if self._exact:
            statistic = over_ladder(tally["pairs"], contrast.design)
        else:
            gram = self._gram(self._ladder.express(self._landmarks), slice(0, len(self._landmarks)))
            between = gram.bin_sums(self._each, self._each)
            sums = from_landmarks(tally["near"], between, contrast.bin_sizes)
            statistic = over_ladder(sums, contrast.design, own=0)
        return {"ladder": statistic, "local": self._scan(np.hstack(list(tally["near"])), contrast)}

    @staticmethod
    def _scan(near: Floats, contrast: Contrast) -> Floats:
        """Whether the rows close to any one landmark are mostly of one sample.

        A neighbourhood counts for more if its kernel values are nearly all 0 or 1, as they are
        round a tight cluster.
        """
        mass = near.sum(axis=0)
        filled = (near**2).sum(axis=0) / np.maximum(mass, 1)
        usable = (mass > 4) & (mass < contrast.rows / 8)
        weights = usable * np.minimum(filled / (1 + mass / len(near)), 1) ** 4 / np.sqrt(mass)
        kept = np.argsort(-weights, kind="stable")[: min(usable.sum(), _MOST_NEIGHBOURHOODS)]
        if not len(kept):
            return np.zeros(len(contrast.design.labels))
        return evidence.mixture(log_odds(contrast.z(near[:, kept])), weights[kept])
