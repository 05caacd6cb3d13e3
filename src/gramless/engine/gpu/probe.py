"""A trial run, which shows whether this machine's card, driver and compilers work together."""

import numpy as np
import torch

from gramless.engine.gpu.reductions import OnGpu
from gramless.kernels._formula import Formula
from gramless.kernels._ladder import Ladder

_ROWS = 300
"""Enough rows for two whole tiles of 128 and a short one."""
_PATHS = (10, True, True), (20, True, False), (3, True, False), (20, False, False)
"""The columns, and whether sums are rough and rows are rounded. In turn, these take one dot product
on tensor cores, a second one, differences by feature, and their unrolled loop in float64."""


def lack() -> str:
    """Return a sentence on what keeps the back end from running, or "" if nothing does."""
    if not torch.cuda.is_available():
        return "PyTorch finds none." if torch.version.cuda else "PyTorch is built without CUDA."
    if torch.cuda.get_device_capability() < (8, 0):
        return f"The {torch.cuda.get_device_name()} is below compute capability 8.0."
    return "" if agrees_with_numpy() else "A trial run on it gave wrong sums."


def agrees_with_numpy() -> bool:
    """Try each way to compute a pair, with both generated kernels: `sums` and `values`."""
    return all(_agrees(*path) for path in _PATHS)


def _agrees(width: int, rough: bool, rounded: bool) -> bool:
    points, rows = np.random.default_rng(0).normal(size=(_ROWS, width)), slice(0, _ROWS)
    formula = Formula(Ladder(3 * width**0.5, 3).express(points))
    engine, dense = OnGpu(formula, rows, rows, rough, rounded, 128), formula.block(rows, rows)
    expected = dense.sum(axis=(1, 2)) - formula.diagonal(rows, rows).sum(axis=1)
    pairs = (
        (engine.bin_sums(np.array([0, _ROWS]), None)[:, 0, 0], expected, 1e-3),
        (engine.entries(), dense, 1e-2),
        (engine.product(np.ones(_ROWS)), dense.sum(axis=2), 1e-2),
    )
    return all(
        np.allclose(found, truth, rtol=most if rough else 1e-9) for found, truth, most in pairs
    )
