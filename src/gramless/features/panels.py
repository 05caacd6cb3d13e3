"""Features of related columns side by side, and what each column's relatives predict of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gramless.columns.base import Encoded, Role
from gramless.common.types import Floats, Ints
from gramless.engine.schedule import in_parallel
from gramless.features import loops, regression
from gramless.kernels import _scales

_MOST_FEATURES = 160
"""The most features in a panel. Its pairs take time in the square of this."""
_FITTED_ROWS = 8192
"""The rows that the regressions are fitted to, which is about 30 for each coefficient."""
_MOST_LOG_RATIO = 8
"""No one feature counts for more than this, as real tails are heavier than Gaussian ones."""


def panels_of(columns: Sequence[Encoded]) -> list[Panel]:
    """Fit panels that hold each column once, and that keep related columns together."""
    return list(in_parallel(lambda places: Panel(columns, places), _related_runs(columns)))


def _related_runs(columns: Sequence[Encoded]) -> list[list[int]]:
    """Return the places of the columns, in runs that each fit a panel."""
    widths = np.array([len(column.encoder.roles) for column in columns])
    if widths.sum() <= _MOST_FEATURES:
        return [list(range(len(columns)))] if columns else []
    rows = _scales.sample(np.arange(len(columns[0].cells)), _FITTED_ROWS // 4)
    leading = np.column_stack([column.features(rows)[:, 0] for column in columns])
    likeness = np.zeros((len(columns), len(columns)), np.float32)
    # Opposite correlations in the two samples cancel when pooled, but those of the squares don't.
    for features in leading, leading**2:
        np.maximum(likeness, np.abs(regression.correlations(features)), out=likeness)
    return cut_into_runs(likeness, widths, _MOST_FEATURES)


def cut_into_runs(likeness: Floats, widths: Ints, most: int) -> list[list[int]]:
    """Cut a spanning tree of columns at its weakest links, into runs of at most this width."""
    order, links = _spanning_tree_order(likeness)
    runs, start = [], 0
    while start < len(order):
        fitting = start + int(np.searchsorted(widths[order[start:]].cumsum(), most, "right"))
        earliest = (start + fitting + 1) // 2
        stop = (
            fitting
            if fitting == len(order)
            else fitting - int(links[earliest : fitting + 1][::-1].argmin())
        )
        runs.append(sorted(order[start:stop].tolist()))
        start = stop
    return runs


def _spanning_tree_order(likeness: Floats) -> tuple[Ints, Floats]:
    """Return the order in which Prim's algorithm joins the columns, and each link's strength."""
    order, links = np.zeros(len(likeness), int), np.zeros(len(likeness))
    nearest, free = np.zeros(len(likeness)), np.ones(len(likeness), bool)
    for step in range(len(likeness)):
        order[step] = place = np.where(free, nearest, -1).argmax()
        links[step], free[place] = nearest[place], False
        nearest = np.maximum(nearest, likeness[place])
    return order, links


@dataclass(frozen=True, eq=False)
class Misfit:
    """How each row departs from what its other columns predict."""

    signed: Floats
    """The residual of each number's rank and value, in units of its usual size and within ±2."""
    sizes: Floats
    """An array (rows, columns) of the log of the sum of each column's squared residuals."""


class Panel:
    """Some columns' features. The regressions among them are fitted without labels."""

    def __init__(self, columns: Sequence[Encoded], places: Sequence[int]) -> None:
        self.places = places
        roles = [columns[place].encoder.roles for place in places]
        self.roles = np.concatenate(roles)
        self.owners = np.repeat(places, list(map(len, roles)))
        """The place of each feature's column."""
        self._ranks = np.flatnonzero(self.roles == Role.RANK)
        self._numeric = np.flatnonzero(self.roles <= Role.VALUE)

        some = self.features(
            columns, _scales.sample(np.arange(len(columns[0].cells)), _FITTED_ROWS)
        )
        self.centre, self.spread = some.mean(axis=0), np.maximum(some.std(axis=0), 0.05)
        self._fit_regressions(self._basis(some).astype(np.float64))

    def features(self, columns: Sequence[Encoded], rows: Ints | slice = slice(None)) -> Floats:
        return np.vstack([columns[place].features(rows).T for place in self.places]).T

    def source(self, feature: int) -> tuple[int, int]:
        """Return the place of a feature's column, and its place among that column's features."""
        owner = self.owners[feature]
        return int(owner), int(feature - np.searchsorted(self.owners, owner))

    def misfit(self, features: Floats) -> Misfit:
        return self.misfit_of(self.residuals(features))

    def residuals(self, features: Floats) -> Floats:
        return self._regression.residuals(self._basis(features))

    def shuffle_scores(self, features: Floats, residuals: Floats) -> Floats:
        """Score how much each value looks as if it came from another row, as (rows, columns).

        It is a bounded function of the Gaussian likelihood ratio of the value alone to the value
        given its row, which is the locally best test for a share of shuffled values.
        """
        each = self.centre, 1 / self.spread, 1 / self._variances, np.log(self._variances)
        fitted = np.array(each, np.float32), self._counted_in, np.float32(_MOST_LOG_RATIO)
        log_ratios = np.zeros((len(self.places), len(features)), np.float32)
        rows = (np.ascontiguousarray(part.T) for part in (features, residuals))
        loops.add_log_ratios(*rows, *fitted, log_ratios)
        # This is tanh(log(1 + ratio / √e) / 3), in the functions that NumPy has vectorised.
        power = np.exp(np.log(1 + np.exp((log_ratios - 0.5).clip(-30, 30))) * np.float32(2 / 3))
        return np.asarray((power - 1) / (power + 1)).T

    def misfit_of(self, residuals: Floats) -> Misfit:
        scaled = residuals[:, self._numeric] / self._usual_sizes[self._numeric]
        squares = self._regression.misfits(residuals)
        return Misfit(scaled / np.sqrt(1 + scaled * scaled / 4), np.log(squares + self._floor))

    def _basis(self, features: Floats) -> Floats:
        return regression.with_bends(
            (features - self.centre) / self.spread, features[:, self._ranks]
        )

    def _fit_regressions(self, basis: Floats) -> None:
        is_flag = self.roles == Role.FLAG
        fitted, residuals = regression.fit(
            basis, self.owners, self.owners[self._ranks], on_median=~is_flag
        )
        # Of a column's features, the best predicted count most in the size of its misfit.
        precisions = 1 / (fitted.scales**2 + 1e-4)
        self._regression = replace(fitted, to_misfits=precisions[:, None] * fitted.to_misfits)
        self._usual_sizes = (np.quantile(np.abs(residuals), 0.68, axis=0) + 1e-3).astype(np.float32)
        typical = np.median(self._regression.misfits(residuals), axis=0)
        self._floor = (2 * typical + 1e-3).astype(np.float32)
        self.least_misfit = np.log(self._floor)
        self._variances = (residuals.var(axis=0) + 1e-3).astype(np.float32)
        # A number's value would repeat the evidence of its rank, so it isn't counted.
        counted = fitted.to_misfits * (self.roles != Role.VALUE)[:, None]
        self._counted_in = np.where(counted.any(axis=1), counted.argmax(axis=1), -1)
        """The index of each feature's column among the `places`, or −1 if it isn't counted."""
        unexplained = self._variances / (basis[:, : len(counted)].var(axis=0) + 1e-3)
        self.information = -np.log(unexplained.clip(0.01, 1)) @ counted / 2
        """For each column, the mutual information with the others, if all were Gaussian."""
