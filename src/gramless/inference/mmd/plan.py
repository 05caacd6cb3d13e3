"""The power of the linear and the block test, before the rows are gathered."""

from dataclasses import dataclass
from math import ceil, inf, sqrt
from statistics import NormalDist

from gramless.common import checks
from gramless.common.errors import InputError

_NORMAL = NormalDist()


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
