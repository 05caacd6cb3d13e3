"""Ridge's leave-one-out error, in closed form.

A linear smoother with leverages h has the left-out residuals rᵢ / (1 − hᵢ). One eigendecomposition
gives those for every penalty.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows
from gramless.linalg import dense
from gramless.models import blocks

_PENALTIES = np.logspace(1, -11, 49)
"""The penalties to try, in units of the weighted trace of K. There are four a decade, over a range
chosen by judgement: from a nearly constant fit to near interpolation."""


class Choice(NamedTuple):
    error: float
    penalty: float


@dataclass(frozen=True, eq=False)
class TuningSample:
    """Rows in random order, with centred targets (rows, outputs)."""

    rows: Rows
    targets: Floats
    weights: Floats
    shares: Floats
    """Each row's share in the intercept, or 0 without one."""

    def take(self, some: Ints | slice) -> TuningSample:
        return TuningSample(
            self.rows.take(some), *(v[some] for v in (self.targets, self.weights, self.shares))
        )

    def errors(self, residuals: Floats, leverages: Floats) -> Floats:
        """Σ wᵢ (left-out residual)², from (rows, outputs, penalties) and (rows, penalties)."""
        copies, together = blocks.first_copies(self.rows, self.targets), np.zeros_like(leverages)
        np.add.at(together, copies, leverages)
        left_out = residuals / np.maximum(1 - together[copies], 1e-9)[:, None]
        return np.asarray(self.weights @ (left_out**2).sum(axis=1))


def penalties(given: float | None, trace: float) -> Floats:
    if given is None:
        return _PENALTIES * (trace or 1)
    return np.array([max(given, 1e-14 * trace, 1e-300)])


def best(errors: Floats, grid: Floats) -> Choice:
    place = first_best(errors)
    return Choice(float(errors[place]), float(grid[place]))


def first_best(errors: Floats | Sequence[float]) -> int:
    """Return the place of the first error within 0.01% of the least. The simplest come first."""
    return int(np.argmax(errors <= np.min(errors) * (1 + 1e-4)))


def of_blocks(kernel: Kernel, parts: Sequence[TuningSample], penalty: float | None) -> Choice:
    """Return the leave-one-out error of this penalty, or of the best, summed over the blocks."""
    trace = parts[0].weights @ dense.within(kernel, parts[0].rows).diagonal()[0]
    grid = penalties(penalty, float(trace))

    def errors(part: TuningSample) -> Floats:
        roots = np.sqrt(part.weights)[:, None]
        gram = dense.within(kernel, part.rows).entries()[0] * roots * roots.T
        values, vectors = np.linalg.eigh(gram)
        left = grid / (values.clip(0)[:, None] + grid)  # What the fit leaves of each eigenvector.
        loadings = vectors.T @ (roots * np.column_stack([part.targets, np.ones(len(gram))]))
        residuals = np.tensordot(vectors / roots, loadings[:, :, None] * left[:, None], 1)
        leverages = 1 - vectors**2 @ left + residuals[:, -1] * part.shares[:, None]
        return part.errors(residuals[:, :-1], leverages)

    return best(np.asarray(sum(in_parallel(errors, parts))), grid)
