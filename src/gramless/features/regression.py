"""The regression of each column on all the others, whose residuals show a broken relation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gramless.common.types import Bools, Floats, Ints
from gramless.linalg.factors import left_out_residuals


@dataclass(frozen=True, eq=False)
class ColumnRegression:
    """Ridge regressions of each feature on the features of all the other columns.

    One inverse of the features' covariance fits them all, in time cubic in the features.
    """

    to_residuals: Floats
    """The matrix that takes a row of the basis to the residual of each feature."""
    offsets: Floats
    """The centre of each residual."""
    scales: Floats
    """The root mean square of each residual, about that centre."""
    to_misfits: Floats
    """An array (features, columns) that is 1 where a feature comes from a column."""

    def residuals(self, basis: Floats) -> Floats:
        """Return what the other columns fail to predict of each feature, as (rows, features)."""
        found = _product(basis, self.to_residuals)
        found -= self.offsets.astype(found.dtype, copy=False)
        return found

    def misfits(self, residuals: Floats) -> Floats:
        """Return the sum of the squared residuals of each column, as (rows, columns)."""
        return _product(residuals * residuals, self.to_misfits)


def fit(
    basis: Floats,
    owners: Ints,
    owners_of_bends: Ints | tuple[()] = (),
    *,
    ridge: float | None = None,
    on_median: Bools | bool = False,
    rounded: Callable[[Floats], Floats] = np.asarray,
) -> tuple[ColumnRegression, Floats]:
    """Return the regressions, and the residuals of the rows that they were fitted to.

    `basis` holds standardised features, and `owners` numbers the column of each. If it comes
    from `with_bends`, `owners_of_bends` numbers the column of each normal score.

    The default `ridge` grows as the features approach the rows in number, which keeps a small
    table from fitting its own noise. Residuals are centred on their mean, or on their median
    where `on_median` is true. The coefficients go through `rounded` before they are used.
    """
    (rows, width), centred = basis.shape, basis - basis.mean(axis=0)
    ridge = 1e-4 + (width / rows) ** 2 if ridge is None else ridge
    blocks = np.concatenate([owners, owners_of_bends, owners_of_bends])
    of_basis = left_out_residuals(centred.T @ centred / rows, blocks, ridge)
    to_residuals = rounded(of_basis[:, : len(owners)])
    residuals = basis @ to_residuals
    offsets = residuals.mean(axis=0)
    if np.any(on_median):
        offsets = np.where(on_median, np.median(residuals, axis=0), offsets)
    residuals -= offsets
    scales = np.sqrt((residuals**2).mean(axis=0))
    to_misfits = 1.0 * (owners[:, None] == np.unique(owners))
    return ColumnRegression(to_residuals, offsets, scales, to_misfits), residuals


def with_bends(features: Floats, scores: Floats) -> Floats:
    """Append a square and a kink of each normal score, for relations that bend."""
    return np.hstack([features, scores * scores / 2, np.abs(scores)])


def standardised(features: Floats) -> Floats:
    """Give a vector, or each column of a matrix, mean 0 and variance 1. A constant becomes 0."""
    centred = features - features.mean(axis=0)
    spreads = np.sqrt(np.einsum("i...,i...->...", centred, centred) / len(centred))
    return np.asarray(centred / np.where(spreads > 0, spreads, 1))


def correlations(features: Floats) -> Floats:
    """Return the correlation of each pair of features, in single precision. A constant has none."""
    unit = standardised(features).astype(np.float32, copy=False)
    return np.asarray(unit.T @ unit / len(unit))


def _product(rows: Floats, matrix: Floats) -> Floats:
    """Multiply in the precision of the rows, and keep their layout in memory."""
    out = np.empty_like(rows, shape=(len(rows), matrix.shape[1]))
    return np.asarray(np.matmul(rows, matrix.astype(rows.dtype, copy=False), out=out))
