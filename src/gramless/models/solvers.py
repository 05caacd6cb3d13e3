"""The weights of a kernel regression, (K + diag(noise))⁻¹ y, by the method that suits its size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isqrt
from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows
from gramless.linalg import conjugate, dense, falkon
from gramless.linalg.pivoted import Factor
from gramless.linalg.vecchia import Preconditioner

MOST_DENSE_ROWS = 8_000
"""The most rows for which "auto" takes Cholesky. As a memory budget, the matrix takes 512 MB."""
MOST_EXACT_ROWS = 100_000
"""The most rows for which "auto" takes "cg". It is a round figure, at which the preconditioner
takes 700 MB and each iteration covers 10¹⁰ pairs."""
_MOST_PIVOTS = 4096
"""A memory budget: each square matrix on this many pivots takes 134 MB."""
_SAMPLE_A_PIVOT = 4
"""The rows a pivot in Falkon's preconditioner: a round figure that trades set-up for iterations."""
_ROWS_AT_ONCE = 65_536
"""The rows predicted at once: a round figure that bounds the memory for their scaled copies."""


@dataclass(frozen=True, eq=False)
class Expansion:
    """The functions Σ weightsᵢ k(centresᵢ, ·)."""

    kernel: Kernel
    centres: Rows
    weights: Floats

    def __call__(self, rows: Rows) -> Floats:
        parts = rows.runs(_ROWS_AT_ONCE)
        grams = (dense.between(self.kernel, part, self.centres) for _, part in parts)
        return np.concatenate([gram.product(self.weights)[0] for gram in grams])


class KernelSystem(NamedTuple):
    """A system to solve. The rows are in random order, and the targets are (rows, outputs)."""

    kernel: Kernel
    rows: Rows
    targets: Floats
    noise: Floats
    held_out: int = 0
    """How many of the last rows to predict from the others too, within the same passes."""

    def both_ways(self, height: int) -> tuple[Floats, Floats]:
        """Return right-hand sides of `height` rows, and a mask of the rows that each may use.

        If rows are held out, the targets come twice, and the second copy masks those rows.
        """
        count, outputs = self.targets.shape
        targets = np.pad(
            np.tile(self.targets, 1 + bool(self.held_out)), [(0, height - count), (0, 0)]
        )
        used = np.ones_like(targets)
        used[count:] = used[count - self.held_out :, outputs:] = 0
        return targets, used


class Solved(NamedTuple):
    mean: Expansion
    misfit: float
    """Σ yᵀ (K + noise)⁻¹ y over the outputs."""
    log_determinant: float
    held_out_errors: Floats
    lower: Floats | None = None
    """The Cholesky factor, of K + noise or of the precision of the Nyström features."""
    sample: Rows | None = None
    """The rows from which that precision was estimated."""
    iterations: int = 0
    converged: bool = True


def choose(name: str, count: int) -> str:
    """Return the solver that `name` stands for, or raise if it can't fit in memory."""
    if name == "cholesky":
        dense.require_room(count, count, "The solver 'cholesky'", "Use 'auto', 'cg' or 'nystrom'.")
    if name == "cg":
        dense.require_room(count, 1024, "The solver 'cg'", "Use 'auto' or 'nystrom'.")
    if name != "auto":
        return name
    if count <= MOST_DENSE_ROWS:
        return "cholesky"
    return "cg" if count <= MOST_EXACT_ROWS else "nystrom"


def cholesky(system: KernelSystem) -> Solved:
    """Solve exactly by a Cholesky factor, in O(n³) time and O(n²) memory."""
    kernel, rows, targets, noise, held_out = system
    lower = dense.cholesky(dense.within(kernel, rows), noise)
    white, last = dense.forward(lower, targets), slice(len(rows) - held_out, None)
    mean = Expansion(kernel, rows, dense.backward(lower, white))
    errors = lower[last, last] @ white[last]
    return Solved(mean, float(np.vdot(white, white)), dense.log_determinant(lower), errors, lower)


def cg(system: KernelSystem) -> Solved:
    """Solve by conjugate gradients, in O(n²) time an iteration and O(n) memory."""
    return nested_cg([system])[0]


def nested_cg(systems: Sequence[KernelSystem]) -> list[Solved]:
    """Solve systems whose rows all come first in the last one, in the same passes over those."""
    kernel, rows, _, noise, _ = systems[-1]
    sides = [system.both_ways(len(rows)) for system in systems]
    right, used = map(np.hstack, zip(*sides, strict=True))
    gram, counts = dense.within(kernel, rows), used.sum(axis=0).astype(int)
    inverse = Preconditioner(kernel, rows, noise, counts.tolist())
    # The residual is in the targets' units, and must be slight beside a typical predictive spread.
    slight = np.exp(inverse.log_determinant(len(rows)) / len(rows) / 2) / 10
    found = conjugate.solve(
        lambda v: used * (gram.symmetric_product(v) + noise[:, None] * v),
        lambda r: inverse(r, counts),
        used * right,
        lambda residual, _: np.sqrt(np.mean(residual**2, axis=0)) / slight,
    )

    def solved(system: KernelSystem, weights: Floats) -> Solved:
        count = len(system.rows)
        mean, errors = _split(system, system.rows, weights[:count])
        misfit = float(np.vdot(system.targets, mean.weights))
        return Solved(mean, misfit, inverse.log_determinant(count), errors, None, None, *found[1:])

    ends = np.cumsum([targets.shape[1] for targets, _ in sides])
    return list(map(solved, systems, np.split(found.solution, ends[:-1], axis=1)))


def nystrom(system: KernelSystem) -> Solved:
    """Solve with K projected on m pivots, in O(nm) time an iteration and O(n + m²) memory."""
    kernel, rows, _, noise, _ = system
    most = min(max(4 * isqrt(len(rows)), 2048), _MOST_PIVOTS)
    factor = Factor.among(kernel, rows.take(slice(most)), most, tolerance=1e-10)
    sample = rows.take(slice(_SAMPLE_A_PIVOT * most))
    # No noise at all would be an infinite weight.
    noise = np.maximum(noise, 1e-10 * factor.lower[0, 0] ** 2)
    lower = falkon.precision(factor, sample, len(rows) / len(sample) / noise)
    right, used = system.both_ways(len(rows))
    found = falkon.solve(factor, lower, rows, right, used / noise[:, None])
    mean, errors = _split(system, factor.pivots, factor.dual(found.solution))
    misfit = float(np.vdot(system.targets / noise[:, None], system.targets - mean(rows)))
    log_determinant = dense.log_determinant(lower) + float(np.log(noise).sum())
    return Solved(mean, misfit, log_determinant, errors, lower, sample, *found[1:])


def _split(system: KernelSystem, centres: Rows, weights: Floats) -> tuple[Expansion, Floats]:
    """Return the fit to all rows, and the held-out errors of the fit that didn't see them."""
    kernel, rows, targets, _, held_out = system
    whole, partial = np.split(weights, [targets.shape[1]], axis=1)
    errors = targets[len(rows) - held_out :]
    if held_out:
        errors = errors - Expansion(kernel, centres, partial)(rows.take(slice(-held_out, None)))
    return Expansion(kernel, centres, np.ascontiguousarray(whole)), errors


SOLVERS: dict[str, Callable[[KernelSystem], Solved]] = {
    f.__name__: f for f in (cholesky, cg, nystrom)
}
