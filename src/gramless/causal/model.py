"""The trained classifiers, and the log odds that each method gives to "x causes y"."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from gramless.causal import features
from gramless.causal.features import DirectionEvidence, Frequencies
from gramless.causal.variable import CausalVariable
from gramless.common.archive import Archive
from gramless.common.types import Floats

PATH = Path(__file__).with_name("model.npz")
_NOISE_MODEL_WEIGHT = 0.2
"""The second classifier's share of the combined score, chosen on the real pairs of
benchmarks/causal.py. It is the better one on synthetic pairs, but leans on details of the noise
that real pairs lack."""


@dataclass(frozen=True, eq=False)
class Network:
    """A multilayer perceptron with rectified linear units and one output."""

    weights: list[Floats]
    biases: list[Floats]

    def __call__(self, inputs: Floats) -> Floats:
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            inputs = np.maximum(inputs @ weights + biases, 0)
        return np.asarray(inputs @ self.weights[-1][:, 0])


def odds(networks: list[Network], forward: Floats, backward: Floats) -> Floats:
    """Return the networks' mean log odds, which swapping the two directions negates exactly."""
    return np.asarray(sum(net(forward) - net(backward) for net in networks) / (2 * len(networks)))


@dataclass(frozen=True, eq=False)
class CauseClassifier:
    alone: Floats
    together: Floats
    embedding: list[Network]
    combination: list[Network]
    slopes: dict[str, float]
    """For each method, the factor that makes its score into calibrated log odds."""

    def embedding_score(self, x: CausalVariable, y: CausalVariable) -> float:
        frequencies = Frequencies(self.alone, self.together)
        both = (features.embeddings(*pair, frequencies) for pair in ((x, y), (y, x)))
        return float(odds(self.embedding, *both))

    def scores(self, forward: DirectionEvidence, backward: DirectionEvidence) -> dict[str, float]:
        embedding = self.embedding_score(forward.cause, backward.cause)
        additive, scaled = (backward.scores - forward.scores).tolist()
        second = float(odds(self.combination, *features.combined(forward, backward, embedding)))
        return {
            "combined": embedding + _NOISE_MODEL_WEIGHT * (second - embedding),
            "anm": additive,
            "location_scale": scaled,
            "embedding": embedding,
        }


FORMAT = Archive(
    "gramless cause and effect",
    1,
    "the model of cause and effect",
    {"Model": CauseClassifier, "Network": Network},
)


@cache
def shipped() -> CauseClassifier:
    model: CauseClassifier = FORMAT.load(PATH, lambda _: None)
    return model
