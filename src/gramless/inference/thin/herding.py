"""Kernel herding (Chen, Welling and Smola, 2010), and then exchanges of single rows."""

from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine.gram import Gram
from gramless.engine.schedule import in_parallel, stop_if_cancelled
from gramless.kernels._expression import Expr, total
from gramless.kernels._ladder import Ladder

_PICKS_A_PART = 512
"""More rows are picked from separate parts of the points, so that time grows only in proportion."""
_CANDIDATES = 8192
"""The rows of a part that may be picked. Time is proportional to it, and more gain little."""
_SWEEPS = 3
"""The times that each pick is reconsidered. By then, few are still exchanged."""
_RUNGS = {0: 9 / 13, 2: 3 / 13, 4: 1 / 13}
"""The weights of Gaussian kernels whose bandwidths are the median distance, its half and its
quarter. They are about those in the Matérn kernel with nu = 1.5. With only the widest, picks would
match little but means and covariances. With equal weights, they would chase fine detail."""


class Herd(NamedTuple):
    picks: Ints
    mmd: float
    """The squared MMD between the picks and all the points."""
    variance: float
    """The mean squared distance of a point from the mean embedding, in the kernel's space."""


def herd(points: Floats, count: int, backend: str) -> Herd:
    """Pick `count` of the points, which are in random order, so that their MMD to all is small."""
    ladder, parts = Ladder.spanning(points), -(-count // _PICKS_A_PART)

    def of_part(part: int) -> Herd:
        own = points[part::parts].astype(float)
        rungs = ladder.express(own)
        kernel = total(weight * rungs[rung] for rung, weight in _RUNGS.items())
        picks = len(range(part, count, parts))
        found = _of_one_part(kernel, len(own), picks, backend)
        return found._replace(picks=part + parts * found.picks)

    picks, mmds, variances = zip(*in_parallel(of_part, range(parts)), strict=True)
    # The errors of the parts are independent, so they average out.
    return Herd(np.concatenate(picks), float(np.mean(mmds)) / parts, float(np.mean(variances)))


def _of_one_part(kernel: Expr, rows: int, count: int, backend: str) -> Herd:
    """Pick rows for a kernel with k(x, x) = 1.

    With t rows in all, the best row to add is the x with the least Σ k(pick, x) − t μ(x), where μ
    is the mean embedding of all the rows.
    """
    candidates = slice(0, min(rows, _CANDIDATES))
    gram = Gram([kernel], slice(0, rows), candidates, backend=backend, rough=True)
    embedding = gram.bin_products([np.ones((1, rows))], np.array([0, rows]))[0][0, 0] / rows
    picks, near = np.zeros(count, int), np.zeros((count, len(embedding)), np.float32)
    sums, taken = np.zeros(len(embedding)), np.zeros(len(embedding))
    for step in range((1 + _SWEEPS) * count):
        stop_if_cancelled()
        place, again = step % count, step >= count
        if again:
            sums -= near[place]
            taken[picks[place]] = 0
        best = np.argmin(sums + taken - min(step + 1, count) * embedding)
        if not again or best != picks[place]:
            picks[place], near[place] = best, gram.row(int(best))[0]
        sums += near[place]
        taken[best] = np.inf
    # The witness is near 0 everywhere, so the candidates give its mean as well as all rows would.
    witness = sums / count - embedding
    mmd = witness[picks].mean() - witness.mean()
    return Herd(picks, max(float(mmd), 0.0), max(1 - float(embedding.mean()), 0.0))
