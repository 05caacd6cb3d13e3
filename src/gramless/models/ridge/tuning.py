"""The search for ridge's bandwidth and penalty of least leave-one-out error."""

from collections.abc import Callable
from functools import cache

import numpy as np

from gramless.engine.schedule import in_parallel
from gramless.kernels import Gaussian, Kernel
from gramless.kernels._base import Scaled
from gramless.linalg.pivoted import Factor
from gramless.models import blocks
from gramless.models.processes.learning import HyperparameterSearch
from gramless.models.ridge import leave_one_out, primal
from gramless.models.ridge.leave_one_out import Choice, TuningSample
from gramless.models.scaling import Scaling

MOST_WHOLE_ROWS = 2000
"""Up to here, leave-one-out uses all rows. It is a round figure that trades accuracy against a
cubic eigendecomposition for each bandwidth."""
_PIVOTS, _ROWS_A_PIVOT = 768, 32
"""The size of the small Nyström model on which a very large table is tuned. They are round figures
that trade its likeness to the full model against time."""


def search(
    kernel_at: Callable[[float], Kernel],
    sample: TuningSample,
    penalty: float | None,
    *,
    local: bool,
) -> tuple[Kernel, float]:
    """Return the kernel and the penalty of least leave-one-out error.

    `kernel_at` takes a factor for the bandwidths, which moves in steps of √2. A large table is
    judged on neighbourhoods of its rows if the solver is `local`, and otherwise by a smaller model
    of Nyström features.
    """
    fixed, step, large = kernel_at(1) == kernel_at(2), 0, len(sample.rows) > MOST_WHOLE_ROWS
    if fixed and penalty is not None:
        return kernel_at(1), penalty
    parts = [sample]
    if large and local:
        # Only at the table's full density is a row's left-out error what it would be in the whole.
        chosen = blocks.choose(kernel_at(1), sample.rows, blocks.COUNT, local=True)
        parts = list(map(sample.take, chosen[1:]))
    if not fixed:
        some = [part.take(slice(blocks.SIZE)) for part in parts[:2]]
        steps = range(6, -25 if sample.rows.width <= blocks.FEW_COLUMNS else -9, -2)
        kernels = [kernel_at(2 ** (step / 2)) for step in steps]
        choices = in_parallel(lambda own: leave_one_out.of_blocks(own, some, penalty), kernels)
        step = steps[leave_one_out.first_best([choice.error for choice in choices])]

    @cache
    def at(step: int) -> Choice:
        kernel = kernel_at(2 ** (step / 2))
        if large and not local:
            return _of_features(kernel, sample, penalty)
        return leave_one_out.of_blocks(kernel, parts, penalty)

    stride = 2 if large and not local else 1
    if not (fixed or large):  # One block keeps only one thread busy, so the steps share them.
        list(in_parallel(at, [step - 1, step, step + 1]))
    for way in () if fixed else (-stride, stride):
        while -30 < step + way < 12 and at(step + way).error < at(step).error * (1 - 1e-3):
            step += way
    return kernel_at(2 ** (step / 2)), at(step).penalty if penalty is None else penalty


def with_relevances(kernel: Kernel, sample: TuningSample) -> Kernel:
    """A Gaussian kernel, with each column's bandwidth from a Gaussian process on some of the rows.

    A large table can then spend its resolution on the columns that matter.
    """
    if not (isinstance(kernel, Gaussian) and isinstance(kernel.bandwidth, tuple)):
        return kernel
    some = sample.take(slice(2 * blocks.SIZE))
    scaling = Scaling(some.rows, some.weights, by_column=True)
    found, _ = HyperparameterSearch(
        Gaussian(), None, scaling, some.targets, local=False, regularised=True
    ).run()
    assert isinstance(found, Scaled)
    # A few rows can't rule out a slight effect, so no column is dropped altogether.
    stretches = np.divide(found.kernel.bandwidth, kernel.bandwidth)  # type: ignore[attr-defined]
    return Gaussian(tuple(kernel.bandwidth * stretches.clip(max=20 * stretches.min())))


def _of_features(kernel: Kernel, sample: TuningSample, penalty: float | None) -> Choice:
    some = sample.take(slice(_PIVOTS * _ROWS_A_PIVOT))
    factor = Factor.among(kernel, some.rows.take(slice(_PIVOTS)), _PIVOTS, tolerance=1e-10)
    explicit = primal.ExplicitKernel(primal.NystromKernel(factor), np.zeros(len(factor.pivots)))
    return primal.Decomposition(explicit, some).choice(penalty)
