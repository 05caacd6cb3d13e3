"""The ratio of the density of some new rows to that of some old ones, by logistic regression."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gramless.columns.base import Encoded
from gramless.common.types import Bools, Floats, Ints
from gramless.explain.impact.regression import FITTED_ROWS, fit, kernel_basis, predict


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


def log_density_ratio(
    columns: Sequence[Encoded], rows: Ints, second: Bools, rng: np.random.Generator
) -> Floats:
    """Estimate log(q / p) at some rows, where `second` marks those that were drawn from q."""
    sides = [
        rng.permutation(np.flatnonzero(side))[: FITTED_ROWS // 2] for side in (~second, second)
    ]
    some = np.concatenate(sides)
    target = second[some].astype(float)
    basis = kernel_basis(columns, rows[some], target)
    (model,) = fit(basis, rows[some], target[:, None], logistic=True)
    log_odds = predict(basis, [replace(model, logistic=False)], rows)[:, 0]
    return np.asarray(log_odds - np.log(len(sides[1]) / len(sides[0])))
