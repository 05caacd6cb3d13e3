"""What `mmd_test` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gramless._types import Bools, Floats
from gramless.engine.gram import Gram
from gramless.inference.one_pass.plan import PowerPlan
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows, as_rows, pool

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Witness:
    kernel: Kernel
    rows: Rows
    second: Bools
    backend: str

    def __call__(self, points: Any) -> Floats:
        both = pool(self.rows, as_rows(points, "points"), ("the tested data", "points"))
        old, new = slice(0, len(self.rows)), slice(len(self.rows), len(both))
        weights = np.where(self.second, -1 / self.second.sum(), 1 / (~self.second).sum())
        gram = Gram([self.kernel._express(both)], new, old, backend=self.backend)
        return np.asarray(gram.product(weights)[0])


@dataclass(frozen=True, eq=False)
class MMDResult:
    """The outcome of `mmd_test`.

    Of a ladder of bandwidths, `kernel` is the one with the strongest evidence. `statistic` (the
    squared MMD) and `null_distribution` are that kernel's; `pvalue` is the whole ladder's.
    """

    statistic: float
    pvalue: float
    reject: bool
    alpha: float
    kernel: Kernel = field(repr=False)
    null_distribution: Floats = field(repr=False)
    _witness: Witness = field(repr=False)

    def witness(self, points: Any) -> Floats:
        """mean k(·, x) − mean k(·, y) at each of `points`: positive where x has more mass.

        After a test in one pass, the means are over the first 8,192 rows of each side.
        """
        return self._witness(points)

    def to_dict(self) -> dict[str, Any]:
        return {
            "statistic": self.statistic,
            "pvalue": self.pvalue,
            "reject": self.reject,
            "alpha": self.alpha,
            "n_permutations": len(self.null_distribution),
        }

    def plot(self) -> Figure:
        """The observed statistic against its null distribution."""
        from gramless.report.figures import null_figure

        return null_figure(self.null_distribution, self.statistic, "squared MMD")


@dataclass(frozen=True, eq=False)
class LinearMMDResult(MMDResult):
    """The outcome of the linear or the block test. `null_distribution` holds Gaussian quantiles."""

    threshold: float
    """The statistic above which the test rejects."""
    spread: float = field(repr=False)
    """σ, the standard deviation of one term."""
    rows: int = field(repr=False)
    """The rows of each side that were used, those that chose the kernel included."""
    block_size: int = field(repr=False)
    kernels: list[Kernel] = field(repr=False)
    weights: Floats = field(repr=False)
    """β, which sums to 1: `kernel` is the sum of `kernels` with these weights."""

    @property
    def plan(self) -> PowerPlan:
        """The power of `kernel` on new rows, if the squared MMD is what it was here."""
        return PowerPlan(max(self.statistic, 0), self.spread, self.alpha, self.block_size)

    def to_dict(self) -> dict[str, Any]:
        names = (
            "statistic",
            "pvalue",
            "reject",
            "alpha",
            "threshold",
            "spread",
            "rows",
            "block_size",
        )
        return {name: getattr(self, name) for name in names} | {"weights": self.weights.tolist()}
