"""Decides whether single precision leaves about three digits of every kernel value."""

import numpy as np

from gramless.common.device import is_dense
from gramless.kernels._formula import Formula
from gramless.kernels._pairs import PairDistance

WIDEST_FOR_DIFFERENCES = 16
"""With more columns, a float64 distance comes from a dot product. It is a round figure: differences
keep more digits, but take twice the instructions."""
# The reach at which float32 still resolves about a thousandth of a bandwidth. Differences lose
# digits in proportion to the reach, and ‖u‖² + ‖v‖² − 2⟨u, v⟩ in proportion to its square.
REACH, EXPANDED_REACH = 2.0**14, 2.0**7.5


def fits_single(formula: Formula) -> bool:
    for pair in formula.pairs:
        limit = REACH
        if isinstance(pair, PairDistance):
            if not is_dense(pair.points):
                return False
            if pair.power == 2 and pair.points.shape[1] > 2 * WIDEST_FOR_DIFFERENCES:
                limit = EXPANDED_REACH
        if pair.reach > limit:
            return False
    if any(0 < abs(step.literal) < np.finfo(np.float32).tiny for step in formula.steps):
        return False  # Such a floor keeps a slope finite, and float32 would round it to 0.
    # Only translation-invariant kernels get here, so one row shows how large their values get.
    # Their slopes are set to 0 there.
    sizes = np.array([*formula.parameters, *formula.diagonal(slice(0, 1), slice(0, 1))[:, 0]])
    return bool((((sizes > 1e-2) & (sizes < 1e2)) | (sizes == 0)).all())
