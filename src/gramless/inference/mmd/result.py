"""What `mmd_test` returns, and the power that it promises before more rows are gathered."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import ceil, inf, sqrt
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from gramless.common import checks
from gramless.common.errors import InputError
from gramless.common.types import Bools, Floats
from gramless.engine.gram import Gram
from gramless.kernels import Kernel
from gramless.kernels._rows import Rows, as_rows, pool

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NORMAL = NormalDist()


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


@dataclass(frozen=True)
class PowerPlan:
    """The power of the linear or the block test, for planning how many rows to gather.

    In the linear test, the Type II error at m rows a side is Φ(Φ⁻¹(1 − α) − η √m / (σ √2)).
    `LinearMMDResult.plan` gives the plan for a test that has been run.

    Parameters
    ----------
    mmd : float
        η, the squared MMD, which is the mean of the test's terms h. An estimate may be below 0.
    spread : float
        σ, the standard deviation of one term.
    alpha : float, default 0.05
        The level of the test.
    block_size : int, default 2
        The rows a side in one term, which is 2 in the linear test.
    error : float, default 0
        The standard error of `mmd`, if that was estimated from a pilot. A pilot that is too small
        to reject knows next to nothing of the rows that would, which `rows_interval` shows.

    References
    ----------
    .. [1] A. Gretton, B. Sriperumbudur, D. Sejdinovic, H. Strathmann, S. Balakrishnan, M. Pontil
       and K. Fukumizu, "Optimal kernel choice for large-scale two-sample tests", NIPS, 2012. It
       derives the Type II error of the linear test.
    .. [2] W. Zaremba, A. Gretton and M. Blaschko, "B-test: a non-parametric, low variance kernel
       two-sample test", NIPS, 2013.

    Examples
    --------
    >>> plan = PowerPlan(mmd=0.01, spread=0.5)
    >>> round(plan.power(10_000), 2), plan.rows(0.9)
    (0.41, 42820)
    """

    mmd: float
    spread: float
    alpha: float = 0.05
    block_size: int = 2
    error: float = 0.0

    def __post_init__(self) -> None:
        checks.positive("error", self.error, or_zero=True)
        checks.positive("mmd", abs(self.mmd) if self.error else self.mmd, or_zero=True)
        checks.positive("spread", self.spread)
        checks.share("alpha", self.alpha)
        checks.whole("block_size", self.block_size, least=2)

    def power(self, rows: int) -> float:
        """Return the power of the test, with a kernel that is fixed beforehand.

        Parameters
        ----------
        rows : int
            The number of rows a side.

        Returns
        -------
        float
            The chance of rejecting.
        """
        terms = checks.whole("rows", rows) // self.block_size
        return _NORMAL.cdf(
            max(self.mmd, 0) / self.spread * sqrt(terms) + _NORMAL.inv_cdf(self.alpha)
        )

    def rows(self, power: float = 0.8) -> float:
        """Return the size of sample that a given power needs, if the squared MMD is `mmd`.

        Parameters
        ----------
        power : float, default 0.8
            The wanted chance of rejecting, between 0 and 1.

        Returns
        -------
        int or float
            The fewest rows a side, with a kernel that is fixed beforehand. It is infinite if a
            pilot's estimate isn't above 0.
        """
        if (found := self._rows(self.mmd, power)) == inf and not self.error:
            raise InputError("The MMD is 0, so no number of rows gives more power than alpha.")
        return found

    def rows_interval(self, power: float = 0.8) -> tuple[float, float]:
        """Return the range of sizes that the pilot leaves open, at confidence 1 − `alpha`.

        Parameters
        ----------
        power : float, default 0.8
            The wanted chance of rejecting, between 0 and 1.

        Returns
        -------
        fewest, most : int or float
            The rows a side at each end of the squared MMD's interval. The most is infinite if that
            interval reaches 0, as the samples may then not differ at all.
        """
        margin = -_NORMAL.inv_cdf(self.alpha / 2) * self.error
        return self._rows(self.mmd + margin, power), self._rows(self.mmd - margin, power)

    def __repr__(self) -> str:
        known = f"mmd={self.mmd:.3g}, spread={self.spread:.3g}, alpha={self.alpha:g}"
        if not self.error:
            return f"PowerPlan({known}, block_size={self.block_size})"
        fewest, most = self.rows_interval()
        rows = f"{fewest:,} to {most:,} rows" if most < inf else f"{fewest:,} rows or any more"
        return f"PowerPlan({known}, error={self.error:.3g}: a power of 0.8 takes {rows})"

    def _rows(self, mmd: float, power: float) -> float:
        gap = _NORMAL.inv_cdf(checks.share("power", power)) - _NORMAL.inv_cdf(self.alpha)
        if gap <= 0:
            return self.block_size
        if mmd < 1e-100 * self.spread:
            return inf
        return self.block_size * ceil((gap * self.spread / mmd) ** 2)
