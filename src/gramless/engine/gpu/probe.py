"""A trial run, which shows whether this machine's card, driver and compilers work together."""

import numpy as np
import torch

from gramless.engine.gpu.reductions import OnGpu
from gramless.kernels._formula import Formula
from gramless.kernels._ladder import Ladder

_ROWS = 300
"""Enough rows for two whole tiles of 128 and a short one."""


def lack() -> str:
    """Return a sentence on what keeps the back end from running, or "" if nothing does."""
    if not torch.cuda.is_available():
        return "PyTorch finds none." if torch.version.cuda else "PyTorch is built without CUDA."
    if torch.cuda.get_device_capability() < (8, 0):
        return f"The {torch.cuda.get_device_name()} is below compute capability 8.0."
    return "" if agrees_with_numpy() else "A trial run on it gave wrong sums."


def agrees_with_numpy() -> bool:
    points, rows = np.random.default_rng(0).normal(size=(_ROWS, 10)), slice(0, _ROWS)
    formula = Formula(Ladder(8, 3).express(points))
    engine = OnGpu(formula, rows, rows, rough=True, rounded=True, tile=128)
    expected = formula.block(rows, rows).sum(axis=(1, 2)) - formula.diagonal(rows, rows).sum(axis=1)
    return np.allclose(engine.bin_sums(np.array([0, _ROWS]), None)[:, 0, 0], expected, rtol=1e-3)
