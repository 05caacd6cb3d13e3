"""Thinning a period's rows to the usual mix of the given columns.

The weights come from raking (Deming and Stephan, 1940): each column in turn is reweighted to its
usual shares. A row is then kept with a chance in proportion to its weight.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gramless.common.errors import InputError
from gramless.common.types import Bools, Floats, Ints
from gramless.features import hashing
from gramless.features.sketches import Hashes
from gramless.inference.history.conditions.value_bins import ValueBins
from gramless.inference.history.summaries.tally import RowSample
from gramless.inference.history.summaries.values import Values
from gramless.resampling.units import turns_within

_INTERVALS, _ROUNDS, _PRIOR_ROWS = 16, 8, 3
"""The intervals of a number, the rounds of raking, and the rows that are added to each bin's count
so that chance in a small one costs few rows. All are round figures."""
_CAPPED_WEIGHT, _MOST_LACKING, _LEAST_KEPT = 0.02, 0.05, 0.1
"""Capping the weights may take 2% off their total, which keeps more rows. A period can't be given
the usual mix if it lacks 5% of it, or would keep under a tenth of its rows. All are judgements."""


@dataclass(frozen=True, eq=False)
class Margin:
    """The usual shares of one given column."""

    bins: ValueBins
    shares: Floats

    @classmethod
    def of(cls, name: str, usual: RowSample) -> Margin:
        cells = usual.columns.get(name)
        if cells is None or cells.kind == "vector" or not cells.hashes.any():
            raise InputError(
                f"`given` needs numbers or categories in the first periods, and {name!r} has none."
            )
        bins = ValueBins.of(name, cells, _INTERVALS)
        counts = np.bincount(bins.place(usual.columns, len(usual.hashes)), None, len(bins))
        if counts[1] > counts.sum() / 2:
            raise InputError(f"`given` names {name!r}, whose values are too many to be matched.")
        return cls(bins, counts / counts.sum())


@dataclass(frozen=True, eq=False)
class Thinning:
    """The chance that a row is kept is the product of a factor for each given column, up to 1."""

    margins: Sequence[Margin]
    factors: Sequence[Floats]

    @classmethod
    def of(cls, margins: Sequence[Margin], sample: RowSample) -> Thinning | None:
        """Return None if the period lacks too much of the usual mix to be given it."""
        rows = len(sample.hashes)
        places = [margin.bins.place(sample.columns, rows) for margin in margins]
        factors = [1.0 * (margin.shares > 0) for margin in margins]
        for k in list(range(len(margins))) * _ROUNDS:
            shares = margins[k].shares
            factors[k] = 1.0 * (shares > 0)
            found = np.bincount(places[k], _weights(factors, places), len(shares))
            factors[k] *= (shares * found.sum() + _PRIOR_ROWS) / (found + _PRIOR_ROWS)
        weights = _weights(factors, places)
        cap = _cap(weights)
        if not cap:
            return None
        chances = np.minimum(weights / cap, 1)
        for margin, at in zip(margins, places, strict=True):
            wanted = margin.shares * chances.sum()
            short = wanted - np.bincount(at, chances, len(wanted))
            if short[short > 2.5 * np.sqrt(wanted)].sum() > _MOST_LACKING * chances.sum():
                return None
        enough = chances.mean() >= _LEAST_KEPT
        return cls(margins, [factors[0] / cap, *factors[1:]]) if enough else None

    def keeps(self, columns: Mapping[str, Values], hashes: Hashes) -> Bools:
        """Draw by each row's hash and its number among equal rows, so their order can't matter."""
        turns = turns_within(hashes).astype(np.uint64)
        places = [margin.bins.place(columns, len(hashes)) for margin in self.margins]
        chances = _weights(self.factors, places)
        return np.asarray(hashing.mixed(hashes + hashing.mixed(turns)) / 2.0**64 < chances)


def _weights(factors: Sequence[Floats], places: Sequence[Ints]) -> Floats:
    return np.asarray(np.prod([own[at] for own, at in zip(factors, places, strict=True)], axis=0))


def _cap(weights: Floats) -> float:
    """Return the least cap that takes no more than `_CAPPED_WEIGHT` off the total weight."""
    falling = np.sort(weights)[::-1]
    above = falling.cumsum() - falling * np.arange(1, len(falling) + 1)
    return float(falling[above <= _CAPPED_WEIGHT * falling.sum()].min())
