"""Spreads that vary with the inputs, learnt from the errors on rows that a process didn't see."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from gramless.common.types import Floats, Ints
from gramless.features.regression import standardised
from gramless.kernels._rows import Rows
from gramless.models.processes.warping import is_significant
from gramless.models.scaling import numeric_places

FEWEST_ROWS = 200
"""With fewer errors, a 95% interval would rest on under five at each end."""
FEWEST_ROWS_OF_COUNTS = 50
"""The spread of a count surely varies, so a rough factor beats none from about this many rows."""
_MOST_COLUMNS, _KNOTS = 48, 8
"""The inputs that the spread may follow, and the knots of each. Both are round figures."""
_PENALTIES, _FOLDS = (3.0, 30.0, 300.0), 4
"""Cross-validation chooses among this coarse grid of ridge penalties."""


class HeldOutErrors(NamedTuple):
    """Predictions for rows that they didn't rest on."""

    rows: Rows
    means: Floats
    variances: Floats
    errors: Floats


@dataclass(frozen=True, eq=False)
class VaryingNoise:
    """A factor on a process's spread, and the law of its errors once they are divided by both.

    The factor's logarithm is a sum of broken lines: one of the process's mean, one of its variance,
    and one of each of some inputs. Each is level beyond the rows that it was fitted to.
    """

    columns: Ints
    knots: list[Floats]
    weights: Floats
    scores: Floats
    quantiles: Floats
    """The quantile of those errors at each of the normal `scores`. Their mean square is 1."""

    @classmethod
    def fit(cls, seen: HeldOutErrors, *, surely: bool = False) -> VaryingNoise | None:
        """Return None unless the factor surely raises the cross-validated likelihood.

        If the noise `surely` varies, as that of counts does, any gain is enough.
        """
        surprises = seen.errors / np.sqrt(seen.variances)
        fewest = FEWEST_ROWS_OF_COUNTS if surely else FEWEST_ROWS
        if len(surprises) < fewest or not (size := np.abs(surprises).mean()):
            return None
        sizes = np.abs(surprises) / size
        columns = _strongest(seen.rows, sizes)
        inputs = _inputs(seen.rows, columns, seen.means, seen.variances)
        levels = np.linspace(0.005, 0.995, _KNOTS)
        knots = [np.unique(np.quantile(own, levels)) for own in inputs]
        basis = _hats(inputs, knots)
        tried = {penalty: _cross_fitted(basis, sizes, penalty) for penalty in _PENALTIES}
        penalty = max(tried, key=lambda own: _likelihoods(tried[own], sizes).mean())
        gains = _likelihoods(tried[penalty], sizes) + sizes
        if not (gains.mean() > 0 if surely else is_significant(gains)):
            return None
        left, weights = surprises / np.exp(tried[penalty]), _log_linear(basis, sizes, penalty)
        weights[0] += np.log(spread := np.sqrt(np.mean(left**2)))
        scores = np.linspace(-1, 1, 33) * -special.ndtri(4 / len(left))
        quantiles = np.quantile(left / spread, special.ndtr(scores), method="weibull")
        return cls(columns, knots, weights, scores, quantiles)

    def factors(self, rows: Rows, means: Floats, variances: Floats) -> Floats:
        inputs = _inputs(rows, self.columns, means, variances)
        each = np.split(self.weights[1:], np.cumsum(list(map(len, self.knots)))[:-1])
        lines = map(np.interp, inputs, self.knots, each)
        return np.asarray(np.exp(self.weights[0] + sum(lines)))

    def quantile(self, scores: Floats) -> Floats:
        """Beyond the errors that were seen, quantiles grow with the square of the score."""
        inside = scores.clip(self.scores[0], self.scores[-1])
        beyond = np.maximum(np.abs(scores) / self.scores[-1], 1) ** 2
        return np.asarray(np.interp(inside, self.scores, self.quantiles) * beyond)


def _strongest(rows: Rows, sizes: Floats) -> Ints:
    """Return the columns whose values, or distances from their mean, go most with the errors."""
    if not isinstance(rows.values, np.ndarray) or not len(numeric := numeric_places(rows)):
        return np.zeros(0, int)
    values, target = rows.values[:, numeric].astype(float), sizes - sizes.mean()
    unit = standardised(values - values[0])  # A constant becomes exactly 0.
    far = standardised(np.abs(unit) - np.abs(unit[0]))
    strengths = np.hypot(target @ unit, target @ far) * unit.any(axis=0)
    return np.sort(
        numeric[np.argsort(-strengths)[: min(_MOST_COLUMNS, np.count_nonzero(strengths))]]
    )


def _inputs(rows: Rows, columns: Ints, means: Floats, variances: Floats) -> list[Floats]:
    given = rows.values[:, columns] if len(columns) else np.zeros((len(rows), 0))
    given = given if isinstance(given, np.ndarray) else given.toarray()
    return [means, np.log(variances), *given.astype(float).T]


def _hats(inputs: list[Floats], knots: list[Floats]) -> Floats:
    pairs = zip(inputs, knots, strict=True)
    hats = [np.interp(own, at, unit) for own, at in pairs for unit in np.eye(len(at))]
    return np.column_stack([np.ones(len(inputs[0])), *hats])


def _likelihoods(logs: Floats, sizes: Floats) -> Floats:
    return np.asarray(-sizes * np.exp(-logs) - logs)


def _log_linear(basis: Floats, sizes: Floats, penalty: float) -> Floats:
    """Fit the log of the mean size by Fisher's scoring, in which the curvature never changes."""
    ridge, weights = np.r_[0, np.full(basis.shape[1] - 1, penalty)], np.zeros(basis.shape[1])
    inverse = np.linalg.inv(basis.T @ basis + np.diag(ridge))
    for _ in range(20):
        pulls = (sizes * np.exp(-basis @ weights)).clip(max=12) - 1  # No one row pulls without end.
        weights += inverse @ (pulls @ basis - ridge * weights)
    return weights


def _cross_fitted(basis: Floats, sizes: Floats, penalty: float) -> Floats:
    logs, folds = np.empty(len(sizes)), np.arange(len(sizes)) % _FOLDS
    for own in (folds == fold for fold in range(_FOLDS)):
        logs[own] = basis[own] @ _log_linear(basis[~own], sizes[~own], penalty)
    return logs
