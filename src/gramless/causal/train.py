"""Rebuilds the shipped classifiers: ``python -m gramless.causal.train [FILE]``.

The networks go to that file, and the forest beside it.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.utils.parallel import Parallel, delayed

from gramless.causal import features, rcc, synthetic
from gramless.causal.features import DirectionEvidence, Frequencies
from gramless.causal.model import FORMAT, PATH, CauseClassifier, Network
from gramless.causal.variable import CausalVariable
from gramless.common.types import Floats

SEED = 0
_PAIRS_A_TASK = 250
"""A round figure for one parallel task. Each has its own seed, so a change gives another model."""
_NETWORKS = 4
"""The networks that each classifier averages: a round figure that trades variance against file
size."""
_ROWS_A_LEAF = 5
"""Leaves of this many pairs or more keep the forest's file under 3 MB."""


def train(pairs: int = 30_000, epochs: int = 14) -> CauseClassifier:
    """Train the classifiers and calibrate each method, on synthetic pairs.

    Each stage has pairs of its own, so that none trusts an earlier one's training fit.
    """
    frequencies = Frequencies.draw(np.random.default_rng(SEED))
    found = _of_pairs(partial(_embeddings, frequencies), 2 * pairs, stage=1)
    model = CauseClassifier(*frequencies, _networks(found, (192, 96), epochs), [], {})
    found = _of_pairs(partial(_summaries, model), pairs, stage=2)
    model = replace(model, combination=_networks(found, (128, 64), epochs))
    scores = _of_pairs(partial(_scores, model), pairs // 10, stage=3)
    # On the pairs at large, a noise model alone is no better than a coin, and would get no slope.
    tidy = _of_pairs(partial(_scores, model), pairs // 20, stage=4, draw=synthetic.additive_pair)
    judged = {"combined": scores, "embedding": scores}
    judged |= dict.fromkeys(("anm", "location_scale"), tidy + scores[: len(tidy)])
    return replace(model, slopes={m: _slope([s[m] for s in some]) for m, some in judged.items()})


def train_forest(pairs: int = 10_000, trees: int = 300) -> rcc.Classifier:
    """Train the forest of the causation coefficient, on each pair in both directions."""
    embedding = rcc.Embedding.draw(np.random.default_rng(SEED))
    inputs = np.vstack(_of_pairs(embedding.both_ways, pairs, 5, synthetic.spline_pair, np.asarray))
    centres, spreads = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(1e-6)
    forest = RandomForestClassifier(
        trees, min_samples_leaf=_ROWS_A_LEAF, n_jobs=-1, random_state=SEED
    ).fit(
        np.asfortranarray(rcc.in_half_precision(inputs, centres, spreads), np.float32),
        [1, 0] * pairs,
    )
    return rcc.Classifier(embedding, centres, spreads, rcc.Forest.of(forest))


def _embeddings(frequencies: Frequencies, x: CausalVariable, y: CausalVariable) -> list[Floats]:
    return [features.embeddings(x, y, frequencies), features.embeddings(y, x, frequencies)]


def _summaries(model: CauseClassifier, x: CausalVariable, y: CausalVariable) -> list[Floats]:
    both = DirectionEvidence.of(x, y), DirectionEvidence.of(y, x)
    return features.combined(*both, model.embedding_score(x, y))


def _scores(model: CauseClassifier, x: CausalVariable, y: CausalVariable) -> dict[str, float]:
    return model.scores(DirectionEvidence.of(x, y), DirectionEvidence.of(y, x))


def _of_pairs(
    function: Callable[[Any, Any], Any],
    count: int,
    stage: int,
    draw: Callable[[np.random.Generator], tuple[Floats, Floats]] = synthetic.pair,
    prepare: Callable[[Floats], Any] = CausalVariable.of,
) -> list[Any]:
    def task(first: int) -> list[Any]:
        rng, some = np.random.default_rng([SEED, stage, first]), min(_PAIRS_A_TASK, count - first)
        return [function(*map(prepare, draw(rng))) for _ in range(some)]

    parts = Parallel(-1)(map(delayed(task), range(0, count, _PAIRS_A_TASK)))
    return [found for part in parts for found in part]


def _networks(found: list[Any], layers: tuple[int, ...], epochs: int) -> list[Network]:
    """Train networks to tell each pair's features in its true direction from those in the other."""
    inputs = np.reshape(found, (2 * len(found), -1))
    centre, scale = inputs.mean(axis=0), inputs.std(axis=0)
    inputs, labels = (inputs - centre) / scale, np.tile([1, 0], len(found))

    def network(seed: int) -> Network:
        net = MLPClassifier(layers, alpha=0.02, batch_size=256, random_state=seed, warm_start=True)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            for rate, share in (1e-3, 0.7), (1e-4, 0.3):
                net.set_params(learning_rate_init=rate, max_iter=max(1, round(share * epochs)))
                net.fit(inputs, labels)
        first = net.coefs_[0] / scale[:, None]
        return Network(
            [first, *net.coefs_[1:]], [net.intercepts_[0] - centre @ first, *net.intercepts_[1:-1]]
        )

    return list(Parallel(-1)(delayed(network)(SEED + k) for k in range(_NETWORKS)))


def _slope(scores: list[float]) -> float:
    both, labels = np.r_[scores, np.negative(scores)], np.repeat([1, 0], len(scores))
    return float(LogisticRegression(fit_intercept=False).fit(both[:, None], labels).coef_[0, 0])


if __name__ == "__main__":
    path = Path(sys.argv[1]) if sys.argv[1:] else PATH
    FORMAT.save(train(), path)
    rcc.FORMAT.save(train_forest(), path.with_name(rcc.PATH.name))
