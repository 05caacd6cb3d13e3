"""A score for any row: how much more like the second sample it is than like the first.

It is a least-squares discriminant on a few of the test's features, chosen in stages. Each stage
looks at what the ones before it leave unexplained. It sees labels, so it is fitted to training
rows and judged on others.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.types import Bools, Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.features.panels import Panel
from gramless.inference.compare.describing.terms import (
    Terms,
    Unexplained,
    best_guesses,
    bumps,
    coordinates,
    curves,
    products,
)

_ROWS_AT_ONCE = 8192
"""The rows that one thread scores at once. It is a round figure that bounds memory."""
_CANDIDATES = 4
"""Each typical row is picked from this many with high scores, so most of them must agree."""
_RIDGE = 8.0
"""The fixed part of the ridge penalty on standardised terms. It is a round figure, chosen by
judgement to steady a fit to few rows without biasing one to many.
"""


@dataclass(frozen=True, eq=False)
class Discriminant:
    """The witness: a weighted sum of terms, which is 0 midway between the two samples' means."""

    terms: Sequence[Terms]
    weights: Floats
    offset: float

    @classmethod
    def fit(
        cls, columns: Sequence[Encoded], panels: Sequence[Panel], second: Bools, quick: bool = False
    ) -> Discriminant:
        """Fit a witness. A `quick` one does without the kernels on whole rows."""
        target = np.where(second, 1.0, -1.0)
        left = Unexplained(target - target.mean())
        terms: list[Terms] = []
        features: Floats = np.zeros((len(second), 0))
        weights: Floats = np.zeros(0)
        for stage in curves, coordinates, products, *[bumps] * (not quick), best_guesses:
            if not (stage is best_guesses and terms) and (
                found := list(stage(columns, panels, left))
            ):
                terms += found
                features = np.hstack([features, *(t(columns) for t in found)])
                weights = _ridge(features, target)
                unexplained = target - features @ weights
                left = Unexplained(unexplained - unexplained.mean())
        scores = features @ weights
        return cls(terms, weights, (scores[second].mean() + scores[~second].mean()) / 2)

    def __call__(self, columns: Sequence[Encoded], rows: Ints) -> Floats:
        def score(some: Ints) -> Floats:
            return self._features(columns, some) @ self.weights - self.offset

        if not self.terms or not len(rows):
            return np.zeros(len(rows))
        return np.concatenate(
            list(in_parallel(score, np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))))
        )

    def typical(self, columns: Sequence[Encoded], rows: Ints, scores: Floats, count: int) -> Ints:
        """Return some of the rows with the highest `scores`, which are high for the same reasons.

        One wild value can give a row the very highest score, although no other row is like it.
        """
        best = np.argsort(-scores, kind="stable")[: _CANDIDATES * count]
        if len(best) <= count:
            return rows[best]
        last = scores[best[count - 1]]
        best = best[scores[best] >= min(last, last / 2)]
        reasons = self._features(columns, rows[best]) * self.weights
        distances = np.linalg.norm(reasons - np.median(reasons, axis=0), axis=1)
        nearest = np.sort(np.argsort(distances, kind="stable")[:count])
        return np.asarray(rows[best[nearest]])

    def _features(self, columns: Sequence[Encoded], rows: Ints) -> Floats:
        part = [column.take(rows) for column in columns]
        return np.hstack([terms(part) for terms in self.terms])

    @property
    def places(self) -> list[int]:
        return list(dict.fromkeys(place for terms in self.terms for place in terms.places))


def _ridge(features: Floats, target: Floats) -> Floats:
    spread = np.maximum(features.std(axis=0), 1e-9)
    unit = (features - features.mean(axis=0)) / spread
    normal = unit.T @ unit + (_RIDGE + len(spread) / 4) * np.eye(len(spread))
    return np.asarray(np.linalg.solve(normal, unit.T @ target) / spread)
