"""Evidence from Gaussian kernels on whole rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np

from gramless._types import Floats
from gramless.engine.gram import Gram
from gramless.inference import evidence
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


@dataclass(frozen=True)
class Joint:
    contrast: Contrast
    exact: bool
    """Whether to visit every pair of rows, or only each row with some landmarks."""
    backend: str

    def statistics(self, points: Floats) -> dict[str, Floats]:
        """The MMD over a ladder of bandwidths, and a scan of the landmarks' neighbourhoods."""
        design, rows = self.contrast.design, slice(0, len(points))
        ladder, landmarks = Ladder.spanning(points), _scales.sample(points, LANDMARKS)
        marks, each = slice(rows.stop, rows.stop + len(landmarks)), np.arange(len(landmarks) + 1)
        gram = partial(Gram, backend=self.backend, rough=True)
        kernels = ladder.express(np.concatenate([points, landmarks]))
        near = gram(kernels, rows, marks).bin_sums(design.edges, each)
        if self.exact:
            statistic = over_ladder(gram(kernels, rows).bin_sums(design.edges), design)
        else:
            between = gram(ladder.express(landmarks), slice(0, len(landmarks))).bin_sums(each, each)
            sums = from_landmarks(near, between, self.contrast.bin_sizes)
            statistic = over_ladder(sums, design, own=0)
        return {"ladder": statistic, "local": self._scan(np.hstack(list(near)))}

    def _scan(self, near: Floats) -> Floats:
        """Whether the rows close to any one landmark are mostly of one sample.

        A neighbourhood counts for more if its kernel values are nearly all 0 or 1, as they are
        round a tight cluster.
        """
        mass = near.sum(axis=0)
        filled = (near**2).sum(axis=0) / np.maximum(mass, 1)
        usable = (mass > 4) & (mass < self.contrast.rows / 8)
        weights = usable * np.minimum(filled / (1 + mass / len(near)), 1) ** 4 / np.sqrt(mass)
        kept = np.argsort(-weights, kind="stable")[: min(usable.sum(), _MOST_NEIGHBOURHOODS)]
        if not len(kept):
            return np.zeros(len(self.contrast.design.labels))
        return evidence.mixture(log_odds(self.contrast.z(near[:, kept])), weights[kept])
