"""The rows that a regression is fitted to, with what it knows of each."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.kernels._rows import Rows, pool
from gramless.models import blocks


@dataclass(frozen=True, eq=False)
class Observations:
    """Rows with their targets, which have the shape (rows,) or (rows, outputs)."""

    rows: Rows
    values: Floats
    weights: Floats
    """A row of weight 2 counts as two copies of it."""
    noises: Floats
    """The variance of each row's noise at a weight of 1, as a multiple of the model's own."""
    places: Ints
    """Where each row stood in the user's X."""

    @classmethod
    def of(
        cls, rows: Rows, values: Floats, weights: Floats | None = None, noises: Floats | None = None
    ) -> Observations:
        """Gather the rows, but for those of no weight."""
        ones = np.ones(len(rows))
        weights, noises = (ones if given is None else given for given in (weights, noises))
        found = cls(rows, values, weights, noises, np.arange(len(rows)))
        return found if weights.all() else found.take(np.flatnonzero(weights))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> Floats:
        """The targets, with the shape (rows, outputs)."""
        return self.values.reshape(len(self), -1)

    @property
    def noise_factors(self) -> Floats:
        """What the model's noise is multiplied by in each row."""
        return self.noises / self.weights

    def take(self, some: Ints | slice) -> Observations:
        arrays = self.values, self.weights, self.noises
        values, weights, noises = (array[some] for array in arrays)
        return Observations(self.rows.take(some), values, weights, noises, self.places[some])

    def followed_by(self, more: Observations) -> Observations:
        return Observations(
            pool(self.rows, more.rows),
            np.r_[self.values, more.values],
            np.r_[self.weights, more.weights],
            np.r_[self.noises, more.noises],
            np.r_[self.places, more.places],
        )

    def in_units_of(self, weight: float) -> Observations:
        return replace(self, weights=self.weights / weight)

    def merged(self) -> Observations:
        """Replace the copies of a row by one row that has all their weight."""
        first = blocks.first_copies(self.rows, self.columns, np.float64)
        kept = np.unique(first)
        return replace(
            self.take(kept), weights=np.bincount(first, self.weights)[kept].astype(float)
        )

    def standardisation(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the weighted mean of some values of these rows, and their spread or else 1."""
        shares, spans = self.weights / self.weights.sum(), np.ptp(values, axis=0)
        spans = np.where(spans > 0, spans, 1.0)
        units = (values - values[0]) / spans  # Squares of tiny or huge values would be lost.
        spreads = spans * np.sqrt(shares @ (units - shares @ units) ** 2)
        return np.array(values[0] + spans * (shares @ units)), np.where(spreads > 0, spreads, 1.0)
