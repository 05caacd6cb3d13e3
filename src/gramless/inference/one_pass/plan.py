"""The power of the linear and the block test, before the rows are gathered."""

from dataclasses import dataclass
from math import ceil, sqrt
from statistics import NormalDist

from gramless import _checks
from gramless._errors import InputError

_NORMAL = NormalDist()


@dataclass(frozen=True)
class PowerPlan:
    """The power of the linear or the block test, for planning how many rows to gather.

    In the linear test, the Type II error at m rows a side is Φ(Φ⁻¹(1 − α) − η √m / (σ √2)).
    `LinearMMDResult.plan` gives the plan for a test that has been run.

    Parameters
    ----------
    mmd : float
        η, the squared MMD, which is the mean of the test's terms h.
    spread : float
        σ, the standard deviation of one term.
    alpha : float, default 0.05
        The level of the test.
    block_size : int, default 2
        The rows a side in one term, which is 2 in the linear test.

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

    def __post_init__(self) -> None:
        _checks.positive("mmd", self.mmd, or_zero=True)
        _checks.positive("spread", self.spread)
        _checks.share("alpha", self.alpha)
        _checks.whole("block_size", self.block_size, least=2)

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
        terms = _checks.whole("rows", rows) // self.block_size
        return _NORMAL.cdf(self.mmd / self.spread * sqrt(terms) + _NORMAL.inv_cdf(self.alpha))

    def rows(self, power: float = 0.8) -> int:
        """Return the size of sample that a given power needs.

        Parameters
        ----------
        power : float, default 0.8
            The wanted chance of rejecting, between 0 and 1.

        Returns
        -------
        int
            The fewest rows a side, with a kernel that is fixed beforehand.
        """
        gap = _NORMAL.inv_cdf(_checks.share("power", power)) - _NORMAL.inv_cdf(self.alpha)
        if gap > 0 and self.mmd < 1e-100 * self.spread:
            raise InputError("The MMD is 0, so no number of rows gives more power than alpha.")
        return self.block_size * (ceil((gap * self.spread / self.mmd) ** 2) if gap > 0 else 1)
