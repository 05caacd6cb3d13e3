"""How strong a dependence is, on the scale of a correlation."""

from typing import NamedTuple

import numpy as np

from gramless._types import Floats, Ints
from gramless.inference.dependence.replicates import covariances
from gramless.inference.dependence.spectrum import Spectrum

_FOLDS = 4
"""The folds of cross-validation. It is a round figure: more would fit better, and take longer."""
_DAMPING = np.array([3, 0.1, 0.003])
"""Regularisations of kernel CCA, from nearly COCO to nearly the maximal correlation. They are a
coarse geometric grid, chosen by judgement.
"""
_SQUARINGS = 9
"""This many leave under 10⁻⁴ of a singular vector whose value is 1% below the first."""


class WitnessPair(NamedTuple):
    """A function of each variable, fitted so that the two correlate as strongly as they can."""

    strength: float
    """The correlation of f(x) with g(y), on rows that f and g were not fitted to."""
    f: Floats
    g: Floats
    """Each function's coefficients on its variable's features, fitted to all rows."""


def witness(x: Spectrum, y: Spectrum, rows: Ints, units: Ints) -> WitnessPair:
    """Fit the witness functions by kernel CCA, and measure them by cross-validation.

    Each fold of the units is held out in turn, and the regularisation that does best is kept.
    """
    folds = [part for k in range(_FOLDS) if len(part := rows[units[rows] % _FOLDS == k])]
    if len(folds) < 2:
        return WitnessPair(0.0, np.zeros(x.width), np.zeros(y.width))
    each = np.array([len(fold) * covariances(x, y, fold) for fold in folds])
    whole = each.sum(axis=0)
    left, right = (np.sqrt(v.worth / (v.worth + _DAMPING[:, None] / 4)) for v in (x, y))
    fits = np.concatenate([whole - each, whole[None]])[:, None]
    f, g = _leading_pair(fits * left[:, :, None] * right[:, None])
    f, g = f * left, g * right
    held_out = [
        [v.values(w[k].T, fold) for k, fold in enumerate(folds)] for v, w in ((x, f), (y, g))
    ]
    strengths = correlation(*(np.vstack(parts) for parts in held_out))
    best = int(strengths.argmax())
    return WitnessPair(max(float(strengths[best]), 0.0), f[-1, best], g[-1, best])


def correlation(x: Floats, y: Floats) -> Floats:
    """Return Pearson's r of each column of x with that of y, or 0 where either is constant."""
    x, y = x - x.mean(axis=0, dtype=float), y - y.mean(axis=0, dtype=float)
    xy, xx, yy = (np.einsum("i...,i...->...", a, b) for a, b in ((x, y), (x, x), (y, y)))
    return np.asarray(np.clip(xy / np.where(xx * yy > 0, np.sqrt(xx * yy), np.inf), -1, 1))


def _leading_pair(matrices: Floats) -> tuple[Floats, Floats]:
    """Return each matrix's first singular vectors, with signs that agree with the last one's."""
    # Repeated squaring of AAᵀ leaves its first eigenvector, far sooner than a decomposition would.
    power = matrices.astype(float) @ matrices.swapaxes(-1, -2)
    for _ in range(_SQUARINGS):
        power /= np.maximum(np.einsum("...ii", power), 1e-300)[..., None, None]
        power = power @ power
    longest = np.einsum("...ii->...i", power).argmax(axis=-1)[..., None, None]
    f = _of_length_one(np.take_along_axis(power, longest, axis=-2))
    f, g = f[..., 0, :], _of_length_one(f @ matrices)[..., 0, :]
    signs = np.where((f * f[-1]).sum(axis=-1, keepdims=True) < 0, -1, 1)
    return f * signs, g * signs


def _of_length_one(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-300))
