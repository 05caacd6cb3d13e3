"""The power of the linear and the block test, before the rows are gathered."""

from dataclasses import dataclass
from math import ceil, sqrt
from statistics import NormalDist

from gramless import _checks
from gramless._errors import InputError

_NORMAL = NormalDist()


@dataclass(frozen=True)
class PowerPlan:
    """A test whose terms h have mean η = `mmd` (the squared MMD) and deviation σ = `spread`.

    A term takes `block_size` rows a side, which is 2 in the linear test. There, the Type II error
    at m rows a side is Φ(Φ⁻¹(1 − α) − η √m / (σ √2)).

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
        """The chance of rejecting, with this many rows a side and the kernel fixed beforehand."""
        terms = _checks.whole("rows", rows) // self.block_size
        return _NORMAL.cdf(self.mmd / self.spread * sqrt(terms) + _NORMAL.inv_cdf(self.alpha))

    def rows(self, power: float = 0.8) -> int:
        """The fewest rows a side that give this power."""
        gap = _NORMAL.inv_cdf(_checks.share("power", power)) - _NORMAL.inv_cdf(self.alpha)
        if gap > 0 and self.mmd < 1e-100 * self.spread:
            raise InputError("The MMD is 0, so no number of rows gives more power than alpha.")
        return self.block_size * (ceil((gap * self.spread / self.mmd) ** 2) if gap > 0 else 1)
