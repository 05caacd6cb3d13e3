"""Ridge regression on Nyström features, never stored (Rudi, Carratino and Rosasco, 2017)."""

import numpy as np

from gramless.common.types import Floats
from gramless.engine.gram import Gram
from gramless.kernels._rows import Rows
from gramless.linalg import conjugate, dense
from gramless.linalg.pivoted import Factor


def precision(factor: Factor, sample: Rows, weights: Floats) -> Floats:
    """Return the Cholesky factor of Φᵀ diag(weights) Φ + I, for the sample's features Φ."""
    total, start = np.eye(len(factor.pivots)), 0
    for features in factor.features(sample):
        features *= np.sqrt(weights[start : start + len(features), None])
        dense.add_gram(total, features)
        start += len(features)
    return dense.factor_of_precision(total)


def solve(
    factor: Factor, lower: Floats, rows: Rows, targets: Floats, weights: Floats
) -> conjugate.IterativeSolution:
    """β = (ΦᵀWΦ + I)⁻¹ ΦᵀWy for each column of the targets, with that column's weights.

    `lower` is the `precision` of a sample that stands for the rows. Falkon itself takes the pivots
    alone for that; a few times as many rows save most of its iterations.
    """
    gram = dense.between(factor.kernel, rows, factor.pivots)
    return gram.guarded(lambda: _solved(gram, factor, lower, targets, weights))


def _solved(
    gram: Gram, factor: Factor, lower: Floats, targets: Floats, weights: Floats
) -> conjugate.IterativeSolution:
    weights, targets = gram.to_device(weights), gram.to_device(targets)

    def system(beta: Floats) -> Floats:
        dual = gram.to_device(factor.dual(beta))
        image = gram.summed(lambda run, k: k[0].T @ (weights[run] * (k[0] @ dual)))
        return dense.forward(factor.lower, image) + beta

    moments = gram.summed(lambda run, k: k[0].T @ (weights[run] * targets[run]))
    right = dense.forward(factor.lower, moments)

    def inverse(residual: Floats) -> Floats:
        return dense.backward(lower, dense.forward(lower, residual))

    # In this norm, an error of 1 moves no prediction by more than its posterior spread.
    return conjugate.solve(system, inverse, right, lambda _, squares: np.sqrt(squares))
