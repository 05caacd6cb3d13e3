"""The randomised causation coefficient of Lopez-Paz, Muandet, Schölkopf and Tolstikhin (2015).

A random forest reads the mean embeddings of x, of y and of (x, y) in random Fourier features. It
learnt from pairs in which a smooth curve of the cause has Gaussian noise added.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from gramless.common.archive import Archive
from gramless.common.types import Floats, Ints

PATH = Path(__file__).with_name("forest.npz")
_SCALES, _FREQUENCIES_A_SCALE = (0.15, 1.5, 15), 333
"""The spreads of the normal frequencies, and the number at each. They are the paper's settings."""


@dataclass(frozen=True, eq=False)
class Embedding:
    """The means of cos(w·v + b). Each array has w, and then b, in its rows."""

    alone: Floats
    together: Floats

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Embedding:
        scales = np.repeat(_SCALES, _FREQUENCIES_A_SCALE)

        def waves(width: int) -> Floats:
            rows = (
                rng.normal(0, scales, (width, len(scales))),
                rng.uniform(0, 2 * np.pi, len(scales)),
            )
            return np.vstack(rows).astype(np.float32)

        return cls(waves(1), waves(2))

    def both_ways(self, x: Floats, y: Floats) -> Floats:
        """Return the features of standardised (x, y) in one row, and those of (y, x) in another."""
        of_x, of_y = _means(self.alone, x), _means(self.alone, y)
        forward, backward = _means(self.together, x, y), _means(self.together, y, x)
        return np.array([np.r_[of_x, of_y, forward], np.r_[of_y, of_x, backward]])


def _means(waves: Floats, *variables: Floats) -> Floats:
    angles = np.column_stack([*variables, np.ones(len(variables[0]))]).astype(np.float32) @ waves
    return np.asarray(np.cos(angles, out=angles).mean(axis=0))


@dataclass(frozen=True, eq=False)
class Forest:
    """Decision trees in flat arrays, in which a node's left child comes straight after it."""

    roots: Ints
    features: Ints
    """The feature that each node looks at, or −1 for a leaf."""
    values: Floats
    """The greatest value that goes left or, at a leaf, the probability. It has half precision."""
    skips: Ints
    """How far after each node its right child comes."""

    @classmethod
    def of(cls, fitted: Any) -> Forest:
        """Flatten scikit-learn's forest, whose features had half precision."""
        trees = [one.tree_ for one in fitted.estimators_]
        features = np.concatenate([tree.feature for tree in trees]).clip(-1).astype(np.int16)
        thresholds = np.concatenate([tree.threshold for tree in trees])
        cuts = thresholds.astype(np.float16)
        cuts = np.where(cuts > thresholds, np.nextafter(cuts, np.float16(-np.inf)), cuts)
        chances = np.concatenate([tree.value[:, 0, 1] for tree in trees]).astype(np.float16)
        skips = np.concatenate([t.children_right - np.arange(t.node_count) for t in trees]).clip(0)
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        return cls(roots, features, np.where(features < 0, chances, cuts), skips.astype(np.uint16))

    def __call__(self, rows: Floats) -> Floats:
        """Return the trees' mean probability for each row."""
        nodes, each = np.tile(self.roots, (len(rows), 1)), np.arange(len(rows))[:, None]
        while (inner := self.features[nodes] >= 0).any():
            goes_left = rows[each, self.features[nodes]] <= self.values[nodes]
            nodes += inner * np.where(goes_left, 1, self.skips[nodes])
        return np.asarray(self.values[nodes].mean(axis=1, dtype=float))


@dataclass(frozen=True, eq=False)
class Classifier:
    embedding: Embedding
    centres: Floats
    spreads: Floats
    forest: Forest

    def score(self, x: Floats, y: Floats) -> float:
        """Return the forest's probability for standardised (x, y), less that for (y, x).

        It is the mean over both signs of each variable, so that their units don't matter.
        """
        turned = [self.embedding.both_ways(a, b) for a, b in product((x, -x), (y, -y))]
        chances = self.forest(in_half_precision(np.vstack(turned), self.centres, self.spreads))
        # An exact sum doesn't depend on which variable is called x.
        return math.fsum(chances[::2] - chances[1::2]) / len(turned)


def in_half_precision(features: Floats, centres: Floats, spreads: Floats) -> Floats:
    """Standardise features, after which half precision is enough, and halves the file's size."""
    return np.asarray(((features - centres) / spreads).clip(-1e4, 1e4), np.float16)


FORMAT = Archive(
    "gramless causation coefficient",
    1,
    "the forest of cause and effect",
    {"Classifier": Classifier, "Embedding": Embedding, "Forest": Forest},
    packed=True,
)


@cache
def shipped() -> Classifier:
    classifier: Classifier = FORMAT.load(PATH, lambda _: None)
    return classifier
