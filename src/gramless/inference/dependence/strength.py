"""How strong a dependence is, on the scale of a correlation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gramless.common.types import Floats, Ints
from gramless.engine import code_cache
from gramless.inference.dependence import loops
from gramless.inference.dependence.replicates import products
from gramless.inference.dependence.spectrum import Spectrum

_FOLDS = 4
"""The folds of cross-validation. It is a round figure: more would fit better, and take longer."""
_REGULARISATIONS = np.array([3, 0.1, 0.003])
"""Regularisations of kernel CCA, from nearly COCO to nearly the maximal correlation. They are a
coarse geometric grid, chosen by judgement.
"""
_MOST_STEPS = 40
"""The most steps of power iteration. Where it takes longer, the first two singular values are
within a few percent, and a mix of their vectors serves as well."""


class WitnessPair(NamedTuple):
    """A function of each variable, fitted so that the two correlate as strongly as they can."""

    strength: float
    """The correlation of f(x) with g(y), on rows that f and g were not fitted to."""
    f: Floats
    g: Floats
    """Each function's coefficients on its variable's features, fitted to all rows."""


def folds_of(units: Ints) -> list[Ints]:
    """Return the rows of each fold of cross-validation, which keeps the units whole."""
    return [np.flatnonzero(units % _FOLDS == k) for k in range(_FOLDS)]


def witness(x: Spectrum, y: Spectrum, folds: Sequence[Ints]) -> WitnessPair:
    """Fit the witness functions by kernel CCA, and measure them by cross-validation.

    Each fold is held out in turn, and the regularisation that does best is kept.
    """
    if len(folds := [fold for fold in folds if len(fold)]) < 2:
        return WitnessPair(0.0, np.zeros(x.width), np.zeros(y.width))
    sizes = np.array(list(map(len, folds)))[:, None, None]
    counts = [np.array([v.counts(fold) for fold in folds]) for v in (x, y)]
    sums = [own @ v.table for own, v in zip(counts, (x, y), strict=True)]
    together = np.array([products(x, y, fold) for fold in folds])
    each = (together - sums[0][:, :, None] * sums[1][:, None] / sizes).astype(np.float32)
    whole = each.sum(axis=0)
    ridges = _REGULARISATIONS[:, None] / 4
    left, right = (np.sqrt(v.importance / (v.importance + ridges), dtype="f4") for v in (x, y))
    fits = np.concatenate([whole - each, whole[None]])[:, None]
    f, g = _leading_pair(fits * (left[:, :, None] * right[:, None]))
    f, g = f * left, g * right

    (of_f, of_ff), (of_g, of_gg) = _moments(x, f[:-1], counts[0]), _moments(y, g[:-1], counts[1])
    rows, of_fg = sizes.sum(), ((f[:-1] @ together) * g[:-1]).sum(axis=(0, 2))
    spreads = [
        (sq - s * s / rows) * (s * s / rows < (1 - 1e-9) * sq)
        for s, sq in ((of_f, of_ff), (of_g, of_gg))
    ]
    strengths = _ratio(of_fg - of_f * of_g / rows, *spreads)
    best = int(strengths.argmax())
    return WitnessPair(max(float(strengths[best]), 0.0), f[-1, best], g[-1, best])


def _moments(variable: Spectrum, functions: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Return the sums of the functions and of their squares, each fold with its own functions."""
    flat = variable.table @ functions.reshape(-1, variable.width).T
    values = flat.T.reshape(*functions.shape[:2], -1).astype(float)
    weighted = values * counts[:, None]
    return weighted.sum(axis=(0, 2)), (weighted * values).sum(axis=(0, 2))


def correlation(x: Floats, y: Floats) -> Floats:
    """Return Pearson's r of each column of x with that of y, or 0 where either is constant."""
    x, y = x - x.mean(axis=0, dtype=float), y - y.mean(axis=0, dtype=float)
    return _ratio(*(np.einsum("i...,i...->...", a, b) for a, b in ((x, y), (x, x), (y, y))))


def _ratio(xy: Floats, xx: Floats, yy: Floats) -> Floats:
    return np.asarray(np.clip(xy / np.where(xx * yy > 0, np.sqrt(xx * yy), np.inf), -1, 1))


def _leading_pair(matrices: Floats) -> tuple[Floats, Floats]:
    """Return each matrix's first singular vectors, with signs that agree with the last one's."""
    flat = np.ascontiguousarray(matrices.reshape(-1, *matrices.shape[-2:]))
    found = code_cache.compiled(loops.leading_pairs)(flat, _MOST_STEPS)
    f, g = (vectors.reshape(*matrices.shape[:-2], -1) for vectors in found)
    flipped = (f * f[-1]).sum(axis=-1, keepdims=True) < 0
    return np.where(flipped, -f, f), np.where(flipped, -g, g)
