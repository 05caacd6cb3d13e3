"""How far apart the two samples are in some features, under every labelling."""

from __future__ import annotations

import numpy as np

from gramless._types import Floats, Ints
from gramless.engine import code_cache
from gramless.resampling import loops
from gramless.resampling.permutation import Labellings

_PRIOR_VARIANCE = 9.0
"""The prior variance of a real change's z-score. A spread of 3 is chosen by judgement: larger
changes are found anyway, and much smaller ones can't be.
"""
_WORTH_COMPILING = 2**15
"""A table with this many counts by bins and cells has rows enough to load Numba anyway."""


class Contrast:
    """The differences between two samples in any features, under every labelling.

    Its methods take sums by bins, (bins, features), and return arrays (labellings, features).
    Each labelling is a row of every inexact product: BLAS may round its first columns differently.
    """

    def __init__(self, design: Labellings) -> None:
        self.design = design
        self.bin_sizes = np.diff(design.edges)
        self.rows = int(design.edges[-1])
        chances = design.propensities
        share = (design.sizes[1] / self.rows)[:, None] if chances is None else chances[None]
        self._share = share.astype(np.float32)
        """The chance of the second sample: one for each labelling, or else one for each bin."""
        self._excess = (design.labels - share).astype(np.float32)
        self.root_size = np.sqrt(self._expected(self.bin_sizes[:, None], share * (1 - share)))
        """√(mn / (m + n)), which differs between labellings if groups differ in size."""
        self._weights = self._excess / self.root_size
        self._is_balanced = chances is None and not np.ptp(share)
        """Whether the samples have the same sizes under every labelling."""
        self._labels = np.ascontiguousarray(design.labels.T, np.float32)

    def means(self, sums: Floats) -> tuple[Floats, Floats]:
        """Return the mean of each feature in the first sample, and in the second."""
        sums = sums.astype(np.float32, copy=False)
        first, second = (own.astype(np.float32) @ sums for own in self.design.weights)
        return first, second

    def z(self, sums: Floats) -> Floats:
        """Return z-scores of the difference of means, for features whose size is about 1."""
        centred = sums - np.outer(self.bin_sizes, sums.sum(axis=0, dtype=float) / self.rows)
        return standardised(self._weights @ centred.astype(np.float32), 1e-5)

    def z_of_counts(self, counts: Floats) -> Floats:
        """Return z-scores for counts of rows, which are close to normal even for small counts.

        Each is the signed root of the likelihood ratio, shrunk if rows within a bin are alike.
        """
        # A rare sort of row and its common complement give the same evidence.
        common = 2 * counts.sum(axis=0, dtype=float) > self.rows
        counts = np.where(common, self.bin_sizes[:, None] - counts, counts).astype(np.float32)
        rare = counts.sum(axis=0, dtype=float).astype(np.float32)
        if self._is_balanced and 4 * np.sum(np.unique(rare) + 1) < len(rare) * len(self._excess):
            z = self._looked_up(counts, rare)
        else:
            z = self._signed_root(self._excess @ counts, self._expected(counts, self._share), rare)
        return standardised(z, 1.0, np.where(common, -1, 1))

    def _signed_root(self, excess: Floats, expected: Floats, rare: Floats) -> Floats:
        ratio = _deviance(excess, expected) + _deviance(-excess, rare - expected)
        root = np.sqrt(np.maximum(ratio, 0) * (1 + 0.7 * rare / (self.rows - rare)))
        return np.asarray(np.copysign(root, excess))

    def _looked_up(self, counts: Floats, rare: Floats) -> Floats:
        """Score each way to split each total once, as most cells share a few small totals."""
        totals, which = np.unique(rare.astype(int), return_inverse=True)
        starts = np.cumsum(totals + 1) - totals - 1
        each = np.repeat(totals, totals + 1).astype(np.float32)
        second = (np.arange(len(each)) - np.repeat(starts, totals + 1)).astype(np.float32)
        expected = each * self._share[0, 0]
        table = self._signed_root(second - expected, expected, each)
        if counts.size > _WORTH_COMPILING and 8 * np.count_nonzero(counts) < counts.size:
            sparse_product = code_cache.compiled(loops.sparse_product)
            found = sparse_product(np.ascontiguousarray(counts), self._labels)
        else:
            found = counts.T @ self._labels
        found += starts[which, None].astype(np.float32)
        return np.asarray(table.take(found.T.astype(np.intp, order="C")))

    def _expected(self, counts: Floats, share: Floats) -> Floats:
        if self.design.propensities is None:
            return np.asarray(share * counts.sum(axis=0, dtype=float), np.float32)
        return np.asarray(share @ counts, np.float32)


def standardised(differences: Floats, least: float, signs: Ints | int = 1) -> Floats:
    """Divide each column by its root mean square over the labellings, or by `least` if more."""
    spread = np.sqrt(np.einsum("pk,pk->k", differences, differences) / len(differences))
    return np.asarray(differences * (signs / np.maximum(spread, least)).astype(differences.dtype))


def log_odds(z: Floats) -> Floats:
    """Return the log Bayes factor for a change, given its z-score, up to a constant."""
    return np.asarray(z * z * np.float32(_PRIOR_VARIANCE / (2 + 2 * _PRIOR_VARIANCE)))


def _deviance(excess: Floats, expected: Floats) -> Floats:
    """Return 2 (o log(o/e) − (o − e)), in a form that stays accurate in single precision."""
    relative = np.maximum(excess / np.maximum(expected, np.float32(1e-9)), np.float32(-0.999999))
    return np.asarray(2 * ((expected + excess) * np.log1p(relative) - excess))
