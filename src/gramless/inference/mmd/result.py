"""What `mmd_test` returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from gramless.common.types import Bools, Floats
from gramless.engine.gram import Gram
from gramless.inference.mmd.plan import PowerPlan
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows, as_rows, pool

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class MMDWitness:
    """The difference between two samples' mean embeddings, as a function of any points."""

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

    Attributes
    ----------
    statistic : float
        The squared MMD under `kernel`.
    pvalue : float
        The p-value. With a ladder of bandwidths, it is that of the whole ladder.
    reject : bool
        Whether `pvalue` is at most `alpha`.
    alpha : float
        The level of the test.
    kernel : Kernel
        The fitted kernel. Of a ladder, it is the one with the strongest evidence.
    null_distribution : ndarray
        The statistic under each permutation.

    References
    ----------
    .. [1] Gretton, Borgwardt, Rasch, Schölkopf and Smola, "A kernel two-sample test", Journal of
       Machine Learning Research, 2012.

    Examples
    --------
    >>> import gramless as gl
    >>> x, y = np.random.default_rng(0).normal(size=(2, 200))
    >>> result = gl.mmd_test(x, y + 1, rng=0)
    >>> result.reject, np.sign(result.witness([-1, 2])).tolist()
    (True, [1.0, -1.0])
    """

    statistic: float
    pvalue: float
    reject: bool
    alpha: float
    kernel: Kernel = field(repr=False)
    null_distribution: Floats = field(repr=False)
    _witness: MMDWitness = field(repr=False)

    def witness(self, points: Any) -> Floats:
        """Evaluate mean k(·, x) − mean k(·, y), which is positive where x has more mass.

        After a test in one pass, the means are over the first 8,192 rows of each side.

        Parameters
        ----------
        points : array_like
            Rows with the columns of x and y.

        Returns
        -------
        ndarray of shape (points,)
            The witness function at each point.
        """
        return self._witness(points)

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict and the number of permutations, as a dict of plain values."""
        return {
            "statistic": self.statistic,
            "pvalue": self.pvalue,
            "reject": self.reject,
            "alpha": self.alpha,
            "n_permutations": len(self.null_distribution),
        }

    def plot(self) -> Figure:
        """Return a Matplotlib figure of the statistic against its null distribution."""
        from gramless.report import figures, marks

        chart = marks.null(self.null_distribution, self.statistic, "squared MMD")
        return figures.grid([("", chart)])


@dataclass(frozen=True, eq=False)
class LinearMMDResult(MMDResult):
    """The outcome of `mmd_test` with the "linear" or the "block" method.

    It also has the attributes of `MMDResult`, where `null_distribution` holds Gaussian quantiles.

    Attributes
    ----------
    threshold : float
        The statistic above which the test rejects.
    spread : float
        σ, the standard deviation of one of the terms whose mean is the statistic.
    rows : int
        The rows of each side that were used, including those that chose the kernel.
    block_size : int
        The rows a side in one term, which is 2 in the linear test.
    kernels : list of Kernel
        The fitted kernels that the test chose among.
    weights : ndarray
        β, which sums to 1. `kernel` is the sum of `kernels` with these weights.
    plan : PowerPlan
        The power of `kernel` on new rows, with the range of sizes that this test leaves open.

    References
    ----------
    .. [1] Gretton, Sriperumbudur, Sejdinovic, Strathmann, Balakrishnan, Pontil and Fukumizu,
       "Optimal kernel choice for large-scale two-sample tests", NIPS, 2012.
    .. [2] Zaremba, Gretton and Blaschko, "B-tests: low variance kernel two-sample tests", NIPS,
       2013.

    Examples
    --------
    >>> import gramless as gl
    >>> x, y = np.random.default_rng(0).normal(size=(2, 2000, 2))
    >>> kernels = [gl.kernels.Gaussian().on(column) for column in (0, 1)]
    >>> result = gl.mmd_test(x, y + [0, 1], kernels, "linear", rng=0)
    >>> result.reject, int(result.weights.argmax())
    (True, 1)
    """

    threshold: float
    spread: float = field(repr=False)
    rows: int = field(repr=False)
    block_size: int = field(repr=False)
    kernels: list[Kernel] = field(repr=False)
    weights: Floats = field(repr=False)
    _error: float = field(repr=False)

    @property
    def plan(self) -> PowerPlan:
        """The power of `kernel` on new rows, with the range of sizes that this test leaves open."""
        return PowerPlan(self.statistic, self.spread, self.alpha, self.block_size, self._error)

    def to_dict(self) -> dict[str, Any]:
        """Return the verdict, the sizes and the weights, as a dict of plain values."""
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
