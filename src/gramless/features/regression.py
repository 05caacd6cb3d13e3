"""The regression of each column on all the others, whose residuals show a broken relation."""

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.linalg.factors import left_out_residuals


def standardised(features: Floats) -> Floats:
    """Give each feature a mean of 0 and a variance of 1. One that is constant becomes 0."""
    centred = features - features.mean(axis=0)
    spreads = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    return np.asarray(centred / np.where(spreads > 0, spreads, 1))


def excess_chi2(codes: Ints, target: Floats) -> float:
    """Return the χ² of a target on some categories, less what chance gives."""
    unit, counts = (target - target.mean()) / (target.std() or 1), np.bincount(codes)
    return float(np.sum(np.bincount(codes, unit) ** 2 / counts.clip(1)) - np.count_nonzero(counts))


def with_bends(features: Floats, scores: Floats) -> Floats:
    """Append a square and a kink of each normal score, for relations that bend."""
    return np.hstack([features, scores * scores / 2, np.abs(scores)])


def to_residuals(basis: Floats, owners: Ints, owners_of_scores: Ints) -> Floats:
    """Return the matrix that takes a `with_bends` basis to each feature's residual.

    The owners are the columns that the features and the scores come from. The ridge penalty grows
    as features approach the rows in number, which keeps a small table from fitting its own noise.
    """
    (rows, width), centred = basis.shape, basis - basis.mean(axis=0)
    blocks, ridge = np.r_[owners, owners_of_scores, owners_of_scores], 1e-4 + (width / rows) ** 2
    return left_out_residuals(centred.T @ centred / rows, blocks, ridge)[:, : len(owners)]
