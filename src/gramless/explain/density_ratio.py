"""How much more common each row's sort is among some new rows than among some old ones."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.types import Floats, Ints
from gramless.explain.impact.regression import log_density_ratio


class DensityRatio(NamedTuple):
    """The density of the new rows over that of the old, at each row of both."""

    at_old: Floats
    at_new: Floats

    @classmethod
    def fit(
        cls, columns: Sequence[Encoded], old: Ints, new: Ints, rng: np.random.Generator
    ) -> DensityRatio:
        second = np.arange(len(old) + len(new)) >= len(old)
        ratios = np.exp(log_density_ratio(columns, np.r_[old, new], second, rng).clip(-30, 30))
        return cls(ratios[~second], ratios[second])

    @property
    def cap(self) -> float:
        """The greatest weight, which keeps any one row from deciding an estimate."""
        return float(np.sqrt(len(self.at_old)) / 2)

    @property
    def weights(self) -> Floats:
        """The weights that make the old rows stand for the new."""
        return np.minimum(self.at_old, self.cap)

    @property
    def uncovered(self) -> float:
        """The share of the new rows that the cap leaves out."""
        return float(np.mean((1 - self.cap / self.at_new).clip(0)))
