"""The MMD between the means of Nyström features, with a permutation test by bins."""

from typing import Any

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine.gram import Gram
from gramless.inference.mmd import candidates
from gramless.inference.mmd.candidates import Candidates
from gramless.inference.mmd.discrepancy import from_landmarks, permutation_test
from gramless.inference.mmd.result import MMDResult, MMDWitness
from gramless.inference.mmd.streams import BATCH, Stream, too_few_rows
from gramless.kernels._rows import Rows, pool
from gramless.linalg.factors import nystrom_root
from gramless.resampling import permutation

FEWEST_ROWS = 16
"""The fewest rows a side. An eighth of them become landmarks, so this gives two a side."""
_LANDMARKS_A_SIDE = 256
"""The landmark rows from each sample. It is a round figure that trades power against time, both of
which `benchmarks/one_pass.py` measures.
"""


def test(
    x: Stream,
    y: Stream,
    kernel: Any,
    count: int,
    alpha: float,
    rng: np.random.Generator,
    backend: str,
) -> MMDResult:
    """Run the Nyström test. Its landmarks are rows that are not tested, so the level is exact.

    Rows are dealt to the bins in turn while both sides have some. The rest never change sides.
    """
    first, second = x.peek(BATCH), y.peek(BATCH)
    fewest = min(len(first), len(second))
    if fewest < FEWEST_ROWS:
        raise too_few_rows(fewest, FEWEST_ROWS)
    head, aside = pool(first, second), min(_LANDMARKS_A_SIDE, fewest // 8)
    landmarks = pool(x.take(aside), y.take(aside))
    family, bins = candidates.fit(kernel, landmarks), min(permutation.BINS // 2, fewest - aside)

    near = np.zeros((2, len(family.kernels), bins + 1, len(landmarks)))
    sizes, step = np.zeros((2, bins + 1), int), BATCH // bins * bins
    while any(map(len, batch := (x.take(step), y.take(step)))):
        depth = min(map(len, batch)) // bins
        dealt = np.arange(depth * bins).reshape(depth, bins).T.ravel()
        for side, rows in enumerate(batch):
            if len(rows):
                order = np.r_[dealt, len(dealt) : len(rows)]
                edges = np.r_[depth * np.arange(bins + 1), len(rows)]
                near[side] += _sums(family, landmarks, rows.take(order), edges, backend)
                sizes[side] += np.diff(edges)

    design, filled = permutation.of_bins(sizes, count, rng)
    each = slice(0, len(landmarks))
    between = Gram(family.express(landmarks), each, backend=backend).entries()
    roots = list(map(nystrom_root, between))
    sums = from_landmarks(np.concatenate(near, axis=1)[:, filled], roots, np.diff(design.edges))
    second_side = np.arange(len(head)) >= len(first)
    witnesses = [MMDWitness(one, head, second_side, backend) for one in family.kernels]
    return permutation_test(sums, design, alpha, witnesses, own=0)


def _sums(family: Candidates, landmarks: Rows, rows: Rows, edges: Ints, backend: str) -> Floats:
    both = pool(landmarks, rows)
    marks, others = slice(0, len(landmarks)), slice(len(landmarks), len(both))
    gram = Gram(family.express(both), others, marks, backend=backend, rough=True)
    return gram.bin_sums(edges, np.arange(len(landmarks) + 1))
