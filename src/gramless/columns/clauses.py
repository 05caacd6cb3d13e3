"""Helpers with which each kind says how a column differs between two samples."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from gramless.columns.cells import Intervals
from gramless.common import wording
from gramless.common.cached import cached_property
from gramless.common.privacy import FEWEST_ROWS
from gramless.common.types import Bools, Floats, Ints

_CUTS = 30
"""The largest z-score over all cuts of a column is about that of this many independent ones."""
CLAUSE_LEVEL = 0.01
"""The chance that noise passes for one sort of clause. A column has about four sorts to choose
from, which keeps false clauses under 5% of runs."""
KINDS = (
    "missing", "median", "spread", "tail", "share", "new", "gone", "prefix", "word", "centre",
    "distribution",
)  # fmt: skip
"""What a clause can be about. A finding of any other kind names a fault."""


class Clause(NamedTuple):
    """A statement about a column, which has passed a test of its own."""

    z: float
    """A z-score, by which the clauses of a column are ranked."""
    text: str
    kind: str = "distribution"
    details: Mapping[str, Any] = MappingProxyType({})


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of a column, split into two samples."""

    second: Bools
    counts: Ints
    """An array (2, cells) of each sample's rows in each cell. Of a streamed table, it counts all
    the rows, and `second` only those of the sample."""
    level: float = CLAUSE_LEVEL
    inflation: float = 1.0
    """How many times larger a z-score's spread is than if the rows were independent."""
    of_a_part: bool = False
    """Whether a sample is only some rows of its table, so that what it lacks isn't new or gone."""

    def bar(self, rivals: float = 1) -> float:
        """Return the z-score that the largest of this many must pass."""
        return bar(self.level, rivals) * self.inflation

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


def bar(level: float, rivals: float = 1) -> float:
    """Return the size that the largest of many z-scores passes with at most this chance."""
    return -NormalDist().inv_cdf(level / 2 / max(rivals, 1))


def z_of_shares(shares: Floats, sizes: Floats) -> Floats:
    """Score the difference between two rows of shares, on Anscombe's arcsine scale."""
    angles = np.arcsin(np.sqrt(np.clip((shares * sizes + 0.375) / (sizes + 0.75), 0, 1)))
    moved = np.sign(shares[1] - shares[0]) == np.sign(angles[1] - angles[0])
    return np.asarray(2 * moved * (angles[1] - angles[0]) / np.sqrt((1 / sizes).sum()))


def z_of_counts(before: float, rows: float, after: float, other_rows: float) -> float:
    """Score the difference between two shares, which are given as counts."""
    sizes = np.array([[rows], [other_rows]], float).clip(1)
    return float(z_of_shares(np.array([[before], [after]]) / sizes, sizes)[0])


def of_quantiles(
    values: Floats,
    cells: Intervals,
    split: Split,
    of: str = "",
    write: Callable[[float, int], str] = wording.value,
) -> Iterator[Clause]:
    """Yield clauses on the median, the spread and one tail. `of` says what the numbers are."""

    def written(numbers: Floats) -> list[str]:
        digits = wording.digits_for(numbers.tolist())
        return [write(number, digits) for number in numbers.tolist()]

    sides = [values[s & ~np.isnan(values)].astype(float) for s in (~split.second, split.second)]
    low, median, high = np.array([np.quantile(s, [0.1, 0.5, 0.9], method="lower") for s in sides]).T
    shares, scores = split.counts[:, 1:] / split.present, cells.scores[1:]
    unit, means = np.sqrt((1 / split.present).sum()), shares @ scores
    spreads = np.sqrt(np.maximum(shares @ scores**2 - means**2, 1e-6))
    location = (means[1] - means[0]) / (unit * spreads.mean())
    spread = np.log(spreads[1] / spreads[0]) * np.sqrt(2) / unit
    said = 0.0
    if abs(location) > split.bar() and np.sign(location) == np.sign(median[1] - median[0]):
        said, details = abs(location), dict(zip(("before", "after"), median.tolist(), strict=True))
        text = "median{} {} → {}".format(of and f" {of}", *written(median))
        yield Clause(location, text, "median", details)
    if abs(spread) > split.bar() and (low[0], high[0]) != (low[1], high[1]):
        # A wide spread is a detail of a large shift, and must not be said before it.
        spread = min(abs(spread), 0.9 * said) if said > abs(spread) / 2 else spread
        said, ends = max(said, abs(spread)), written(np.array([low, high]).T.ravel())
        text = "middle 80%{} from {}…{} to {}…{}".format(of and f" of {of}s", *ends)
        yield Clause(spread, text, "spread")
    below = split.counts[:, 1:-1].cumsum(axis=1)
    if not below.size:
        return
    z = np.abs(z_of_shares(below / split.present, split.present))
    # Neighbouring cuts are so alike that they count as few. Gaps were picked without the labels.
    bars = np.full(len(z), split.bar(min(len(z), _CUTS)))
    bars[cells.gaps - 2] = np.minimum(bars[0], split.bar(len(cells.gaps)))
    if (z := z * (z > bars)).max() > 1.3 * said:
        cut = int(z.argmax())
        upper = (below[:, cut] / split.present[:, 0]).mean() > 0.5
        rows = split.present[:, 0] - below[:, cut] if upper else below[:, cut]
        value = write(_plainest_cut(values, cells, cut + 1), 6)
        where = f"{value} or more" if upper else f"below {value}"
        text = f"{of} {where} in {wording.shares(*rows / split.sizes[:, 0])} of rows".strip()
        few = f" ({rows[0]:.0f} → {rows[1]:.0f} rows)" * bool(rows.max() < 100)
        yield Clause(0.9 * z[cut], text + few, "tail", {"from" if upper else "below": value})


def _plainest_cut(values: Floats, cells: Intervals, cell: int) -> float:
    """Return the start of a cell or, if few rows have that value, a round number just below it."""
    start = float(cells.lows[cell])
    if np.count_nonzero(values == start) >= FEWEST_ROWS or not np.isfinite(start) or not start:
        return start
    below = float(values[values < start].max(initial=-np.inf))
    grains = 10.0 ** (np.floor(np.log10(abs(start))) - np.arange(6))
    return next((float(cut) for cut in np.floor(start / grains) * grains if cut > below), start)
