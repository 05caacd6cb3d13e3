"""Helpers with which each kind says how a column differs between two samples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gramless import _wording
from gramless._types import Bools, Floats, Ints
from gramless.columns.cells import Intervals

WORTH_SAYING = 3.0
"""The z-score from which a clause is printed. Chance gives that to one clause in about 400."""


class Clause(NamedTuple):
    z: float
    """A z-score, which only picks the clauses that are worth saying."""
    text: str


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of a column, split into two samples."""

    second: Bools
    counts: Ints
    """An array (2, cells) of each sample's rows in each cell."""

    @cached_property
    def sizes(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1, keepdims=True))

    @cached_property
    def present(self) -> Floats:
        return np.asarray(self.counts[:, 1:].sum(axis=1, keepdims=True))

    @cached_property
    def shares(self) -> Floats:
        return self.counts / self.sizes

    @cached_property
    def z(self) -> Floats:
        """The change in each cell's share of the rows that have a value.

        Clauses quote shares of all rows, so it is 0 unless those show a third of the change too.
        """
        z = np.r_[0, z_of_shares(self.counts[:, 1:] / self.present, self.present)]
        return np.where(3 * z_of_shares(self.shares, self.sizes) * np.sign(z) >= np.abs(z), z, 0)

    @property
    def telling_of_two(self) -> int:
        """The cell that says it all if there are two values: one that grew, or else that shrank."""
        return int(self.z.argmax() if self.z.max() > 0 else self.z.argmin())


def z_of_shares(shares: Floats, sizes: Floats) -> Floats:
    """Score the difference between two rows of shares, on Anscombe's arcsine scale."""
    angles = np.arcsin(np.sqrt(np.clip((shares * sizes + 0.375) / (sizes + 0.75), 0, 1)))
    moved = np.sign(shares[1] - shares[0]) == np.sign(angles[1] - angles[0])
    return np.asarray(2 * moved * (angles[1] - angles[0]) / np.sqrt((1 / sizes).sum()))


def of_quantiles(
    values: Floats,
    cells: Intervals,
    split: Split,
    of: str = "",
    write: Callable[[float, int], str] = _wording.value,
) -> Iterator[Clause]:
    """Yield clauses on the median, the spread and one tail. `of` says what the numbers are."""

    def written(numbers: Floats) -> list[str]:
        digits = _wording.digits_for(numbers.tolist())
        return [write(number, digits) for number in numbers.tolist()]

    sides = [values[s & ~np.isnan(values)].astype(float) for s in (~split.second, split.second)]
    low, median, high = np.array([np.quantile(s, [0.1, 0.5, 0.9], method="lower") for s in sides]).T
    shares, scores = split.counts[:, 1:] / split.present, cells.scores[1:]
    unit, means = np.sqrt((1 / split.present).sum()), shares @ scores
    spreads = np.sqrt(np.maximum(shares @ scores**2 - means**2, 1e-6))
    location = (means[1] - means[0]) / (unit * spreads.mean())
    spread = np.log(spreads[1] / spreads[0]) * np.sqrt(2) / unit
    said = 0.0
    if median[0] != median[1]:
        said = abs(location)
        yield Clause(location, "median{} {} → {}".format(of and f" {of}", *written(median)))
    if (low[0], high[0]) != (low[1], high[1]):
        # A wide spread is a detail of a large shift, and must not be said before it.
        spread = min(abs(spread), 0.9 * said) if said > abs(spread) / 2 else spread
        said, ends = max(said, abs(spread)), written(np.array([low, high]).T.ravel())
        yield Clause(spread, "middle 80%{} from {}…{} to {}…{}".format(of and f" of {of}s", *ends))
    above = 1 - split.counts[:, 1:-1].cumsum(axis=1) / split.present
    if above.size and np.abs(z := z_of_shares(above, split.present)).max() > 1.3 * said:
        cut = int(np.abs(z).argmax())
        upper = above[:, cut].mean() < 0.5
        beyond = _wording.shares(*(above[:, cut] if upper else 1 - above[:, cut]))
        value = write(float(cells.lows[cut + 1]), 6)
        where = f"{value} or more" if upper else f"below {value}"
        yield Clause(0.9 * z[cut], f"{of} {where} in {beyond} of rows".strip())
